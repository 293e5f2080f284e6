import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from recorded.record_checkpoints import FOLDER, values
from tailrace.v1.core.framework.variable_pb2 import VariableDef

import tailrace.v1 as tf


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def weights(session):
    variable = tf.Variable([1.0, 2.0], name="w")
    session.run(variable.initializer)
    return variable


@pytest.mark.parametrize("name", ["plain", "sharded", "single_file_partitioned"])
@pytest.mark.parametrize("version", [tf.train.SaverDef.V1, tf.train.SaverDef.V2])
def test_restores_tensorflows_files_and_saves_them_again(session, name, version):
    variables = {
        key: tf.Variable(np.full_like(x, b"" if x.dtype.hasobject else 0), name=key)
        for key, x in values().items()
    }
    saver = tf.train.Saver(write_version=version)
    saver.restore(session, FOLDER / name)
    reader = tf.train.NewCheckpointReader(saver.save(session, Path("again")))
    expected = {key: x[()] for key, x in values().items()}
    np.testing.assert_equal(session.run(variables), expected)
    np.testing.assert_equal({key: reader.get_tensor(key) for key in variables}, expected)


def test_training_resumes_where_it_stopped():
    x = np.random.RandomState(0).rand(30, 40).astype("float32")
    w = tf.Variable(np.ones((40, 3), "float32"))
    step = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_mean(tf.square(tf.matmul(x, w))))
    saver = tf.train.Saver()
    with tf.Session() as first, tf.Session() as second:
        first.run(tf.global_variables_initializer())
        first.run(step)
        prefix = saver.save(first, "m")
        for session in (first, second, first):
            saver.restore(session, prefix)
            session.run(step)
        np.testing.assert_allclose(first.run(w), second.run(w))
        assert first.run(w).max() < 0.85


@pytest.mark.parametrize("suffix", ["", ".index", ".meta", ".data-00000-of-00001"])
def test_restore_takes_any_file(session, weights, suffix):
    tf.train.Saver().save(session, "a/b/c/m")
    other = tf.Variable([0.0, 0.0])
    tf.train.Saver({"w": other.op.outputs[0]}).restore(session, f"a/b/c/m{suffix}")
    assert other.eval().tolist() == [1, 2]


def test_a_mismatch_lists_both_sides_and_changes_nothing(session, weights):
    tf.train.Saver({"w": weights, "old": weights}).save(session, "m")
    weights.load([5, 6])
    new = tf.Variable([[0.0], [0.0]], name="new")
    with pytest.raises(tf.errors.NotFoundError, match=r"not saved: new\n.*not wanted: old\n"):
        tf.train.Saver().restore(session, "m")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"old: .*\[2\], .*\[2, 1\]"):
        tf.train.Saver({"w": weights, "old": new}).restore(session, "m")
    assert weights.eval().tolist() == [5, 6]
    tf.train.Saver({"old": new}, reshape=True).restore(session, "m")
    assert new.eval().tolist() == [[1], [2]]


@pytest.mark.parametrize("name", ["m.index", "m.data-00000-of-00001", "checkpoint"])
@pytest.mark.parametrize("content", [b"", b"12345678"])
def test_damaged_files_are_named(session, weights, name, content):
    saver = tf.train.Saver()
    saver.save(session, "m")
    Path(name).write_bytes(content)
    with pytest.raises(tf.errors.DataLossError, match=name):
        saver.restore(session, tf.train.latest_checkpoint("."))


def test_a_failed_save_keeps_the_older_checkpoints(session, weights):
    saver = tf.train.Saver(max_to_keep=1)
    saver.save(session, "m", 1)
    os.mkdir("m-2.index")
    with pytest.raises(tf.errors.OpError, match="cannot save the checkpoint m-2"):
        saver.save(session, "m", 2)
    assert tf.train.load_variable(".", "w").tolist() == [1, 2]


def test_two_spellings_of_a_path_are_one_checkpoint(session, weights):
    saver = tf.train.Saver(max_to_keep=1)
    saver.save(session, "m")
    saver.save(session, "./m")
    assert tf.train.checkpoint_exists("m")


def test_recovered_checkpoints_count_and_spaced_ones_are_kept(session, weights):
    tf.train.Saver().save(session, "m", 1)
    saver = tf.train.Saver(max_to_keep=1)
    saver.recover_last_checkpoints(["m-0", "m-1"])
    saver.save(session, "m", 2)
    keeper = tf.train.Saver(max_to_keep=1, keep_checkpoint_every_n_hours=-1)
    for step in (3, 4):
        keeper.save(session, "m", step)
    assert sorted(x.stem for x in Path().glob("*.index")) == ["m-2", "m-3", "m-4"]


def test_a_moved_folder_still_has_a_latest_checkpoint(session, weights, tmp_path):
    tf.train.Saver().save(session, tmp_path / "here" / "m")
    shutil.move("here", "there")
    assert tf.train.latest_checkpoint("there") == os.path.join("there", "m")
    os.remove("there/m.index")
    with pytest.warns(tf.TailraceWarning, match="missing"):
        assert tf.train.latest_checkpoint("there") is None


def test_misuse_is_refused(session, weights):
    with pytest.raises(TypeError, match="takes variables"):
        tf.train.Saver([weights * 2])
    with pytest.raises(ValueError, match="lists the folder's checkpoints"):
        tf.train.Saver().save(session, "checkpoint")
    with pytest.raises(ValueError, match="latest_checkpoint"):
        tf.train.Saver().restore(session, ".")
    with pytest.raises(ValueError, match="another graph"):
        saver = tf.train.Saver()
        saver.restore(tf.Session(graph=tf.Graph()), saver.save(session, "m"))
    with pytest.raises(tf.errors.FailedPreconditionError):
        saver.save(tf.Session(), "m")


def test_the_meta_file_follows_the_graph(session, weights):
    saver = tf.train.Saver()
    saver.save(session, "m")
    x = tf.placeholder(tf.float32, [None, 2], "x")
    with tf.control_dependencies([weights.initializer]):
        tf.add_to_collection("outputs", tf.negative(tf.unstack(x, axis=1)[1], "y"))
    tf.add_to_collection("sizes", 3)
    tf.add_to_collection("objects", object())
    saver.save(session, "m")
    meta = tf.MetaGraphDef.FromString(Path("m.meta").read_bytes())
    nodes, collections = {node.name: node for node in meta.graph_def.node}, meta.collection_def
    assert meta.saver_def.restore_op_name in nodes
    names = [name for name in nodes if not name.startswith("save/")]
    assert names == [op.name for op in session.graph.get_operations()]
    assert (nodes["y"].op, nodes["y"].input) == ("Neg", ["unstack:1", "^w/Assign"])
    assert [dim.size for dim in nodes["x"].attr["shape"].shape.dim] == [-1, 2]
    assert nodes["w/initial_value"].attr["value"].tensor.tensor_content == weights.eval().tobytes()
    assert collections["outputs"].node_list.value == ["y:0"]
    assert collections["sizes"].int64_list.value == [3]
    assert "objects" not in collections
    saved = VariableDef.FromString(collections["variables"].bytes_list.value[0])
    assert (saved.variable_name, saved.snapshot_name) == ("w:0", "w/read:0")


def test_write_graph(session, weights):
    text = tf.train.write_graph(session.graph, "new", "graph.pbtxt")
    assert 'op: "VariableV2"' in Path(text).read_text()
    binary = tf.io.write_graph(session.graph_def, "new", "graph.pb", as_text=False)
    assert tf.GraphDef.FromString(Path(binary).read_bytes()) == session.graph.as_graph_def()


@pytest.mark.parametrize(("most", "left"), [(None, 8), (7, 7), (2, 2)])
def test_an_imported_saver_keeps_as_many_checkpoints(session, weights, most, left):
    tf.train.Saver(max_to_keep=most).save(session, "first")
    with tf.Graph().as_default(), tf.Session() as other:
        saver = tf.train.import_meta_graph("first.meta")
        saver.restore(other, "first")
        for step in range(8):
            saver.save(other, "m", step)
    assert len(tf.gfile.Glob("m-*.index")) == left
