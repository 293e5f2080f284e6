"""The other names under which programs import the API."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace.v1.paths import view_sources


def test_every_view_has_modules_behind_it():
    for path, sources in view_sources().items():
        view = importlib.import_module(f"tailrace.v1.{path}")
        assert not sources or view.__all__, path


def test_inner_modules_hold_the_public_objects():
    from tailrace.v1.contrib.learn.python.learn.datasets.mnist import read_data_sets
    from tailrace.v1.python.framework import ops, tensor_shape, tensor_util
    from tailrace.v1.python.ops.array_ops import identity

    assert (ops.reset_default_graph, identity) == (tf.reset_default_graph, tf.identity)
    assert tf.python.platform.gfile.Exists is tf.gfile.Exists
    assert read_data_sets is tf.contrib.learn.datasets.mnist.read_data_sets
    assert tensor_util.constant_value(tf.constant(3)) == 3
    assert tensor_shape.scalar() == tf.TensorShape([])
    with pytest.raises(AttributeError, match=r"does not have tf\.python\.framework\.ops\.nothing"):
        _ = ops.nothing


def test_compat_v1_is_the_package_itself():
    import tailrace.v1.compat.v1.summary as summary
    from tailrace.v1.compat.v1.train import Saver

    assert (tf.compat.v1, tf.compat.v1.compat.v1, summary) == (tf, tf, tf.summary)
    assert (Saver, summary.__name__) == (tf.train.Saver, "tailrace.v1.summary")
    with pytest.raises(ModuleNotFoundError):
        import tailrace.v1.compat.v1.nothing  # noqa: F401


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("", "estimator"),
        ("", "enable_eager_execution"),
        (".keras", "Model"),
        (".contrib.learn", "DNNClassifier"),
        (".compat", "v2"),
        (".train", "ClusterSpec"),
    ],
)
def test_what_is_out_of_scope_says_so(module, name):
    with pytest.raises(AttributeError, match="out of scope"):
        getattr(importlib.import_module(f"tailrace.v1{module}"), name)
    with pytest.raises(ImportError, match="out of scope"):
        exec(f"from tailrace.v1{module} import {name}")


def test_a_plain_program_imports_nothing_for_files():
    script = "import sys, tailrace.v1; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "tailrace.v1" in loaded
    assert not {"absl", "google.protobuf", "tailrace.formats", "tensorboard"}.intersection(loaded)


@pytest.mark.parametrize("kind", ["softmax", "sigmoid", "sparse_softmax"])
def test_a_cross_entropy_takes_the_logits_first_where_that_is_certain(session, kind):
    loss = getattr(tf.nn, f"{kind}_cross_entropy_with_logits")
    logits = tf.Variable([[1.0, 3.0]]) * 2
    labels = tf.constant([0]) if kind == "sparse_softmax" else tf.ones_like(logits) * [1, 0]
    tf.global_variables_initializer().run()
    expected = loss(labels=labels, logits=logits).eval()
    np.testing.assert_equal(loss(logits, labels).eval(), expected)
    if kind == "sigmoid":
        np.testing.assert_equal(loss(logits, targets=labels).eval(), expected)
    if kind != "sparse_softmax":
        for pair in [(labels, logits), (logits, logits)]:
            with pytest.raises(ValueError, match=r"old reading is \(logits=.*new \(labels="):
                loss(*pair)


def test_spellings_from_before_1_0(session):
    x = tf.constant([[1.0, 2.0]])
    assert tf.concat(concat_dim=0, values=[x, x]).shape == [2, 2]
    assert [y.shape for y in tf.split(split_dim=1, num_split=2, value=x)] == [[1, 1], [1, 1]]
    assert tf.reverse(x, [False, True]).eval().tolist() == [[2, 1]]
    assert tf.batch_matmul([x], [x], adj_y=True).eval().tolist() == [[[5]]]
    assert tf.inv(x).eval().tolist() == [[1, 0.5]]
    assert tf.ones_initializer([2], tf.int32).eval().tolist() == [1, 1]


def test_the_parts_of_the_mnist_loader(tmp_path):
    from tailrace.v1.contrib.learn.python.learn.datasets import base, mnist

    def opened(name):
        return tf.gfile.Open(base.maybe_download(name, tmp_path, mnist.DEFAULT_SOURCE_URL + name))

    assert mnist.extract_images(opened("t10k-images-idx3-ubyte.gz")).shape == (10000, 28, 28, 1)
    assert mnist.extract_labels(opened("t10k-labels-idx1-ubyte.gz"), True)[0, 7] == 1
    with pytest.raises(FileNotFoundError, match="downloads nothing"):
        opened("other.gz")


def test_printing_a_checkpoint(session, tmp_path, capsys):
    from tailrace.v1.python.tools.inspect_checkpoint import print_tensors_in_checkpoint_file

    session.run(tf.Variable([3], name="n").initializer)
    print_tensors_in_checkpoint_file(tf.train.Saver().save(session, tmp_path / "m"), "", True)
    assert capsys.readouterr().out == "tensor_name:  n\n[3]\n"


def test_the_treebank_reader_of_old_releases(tmp_path):
    from tailrace.v1.models.rnn.ptb import reader

    for part in "train", "valid", "test":
        (tmp_path / f"ptb.{part}.txt").write_text(" b a b \n c b a \n")
    words, _, _, size = reader.ptb_raw_data(tmp_path)
    assert (words, size) == ([0, 2, 0, 1, 3, 0, 2, 1], 4)
    expected = [[[0, 2], [3, 0]], [[2, 0], [0, 2]]]
    assert [x.tolist() for x in next(reader.ptb_iterator(words, 2, 2))] == expected
    with tf.Graph().as_default(), tf.Session() as session:
        batch, coordinator = reader.ptb_producer(words, 2, 2), tf.train.Coordinator()
        threads = tf.train.start_queue_runners(session, coordinator)
        assert [x.tolist() for x in session.run(batch)] == expected
        coordinator.request_stop()
        coordinator.join(threads)


def test_with_dependencies_runs_them_first():
    with tf.Graph().as_default(), tf.Session() as session:
        count = tf.Variable(3)
        waiting = tf.python.ops.control_flow_ops.with_dependencies([count.initializer], count)
        assert session.run(waiting) == 3
