"""Summaries, as TensorBoard's own reader finds them."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tailrace.v1 as tf
from tailrace import engine
from tailrace.v1.contrib.tensorboard.plugins import projector


@pytest.fixture
def writer(tmp_path):
    with tf.summary.FileWriter(tmp_path / "logs") as writer:
        yield writer


def board(writer):
    """What TensorBoard sees now, though the writer has been neither flushed nor closed."""
    return EventAccumulator(writer.get_logdir(), {"histograms": 0}).Reload()


def test_a_training_run(session, writer, monkeypatch):
    w = tf.Variable(1.0)
    step = tf.train.GradientDescentOptimizer(0.25).minimize(w * w)
    tf.summary.scalar("w", w)
    tf.summary.histogram("spread", w * [1, 2, 3])
    merged = tf.summary.merge_all()
    session.run(w.initializer)
    monkeypatch.setattr(engine, "host", None)  # Such a node would split the native step.
    for number in range(3):
        writer.add_summary(session.run([step, merged])[1], np.int32(number))
    assert [(x.step, x.value) for x in board(writer).Scalars("w")] == [(0, 1), (1, 0.5), (2, 0.25)]
    assert [x.histogram_value.sum for x in board(writer).Histograms("spread")] == [6, 3, 1.5]


def test_a_summary_is_an_ordinary_tensor_too(session):
    w, x = tf.Variable(1.0), tf.placeholder(tf.float32)
    summary = tf.summary.scalar("x", x)
    with tf.control_dependencies([w.assign(2)]):
        late = tf.summary.merge([tf.summary.scalar("w", w)])
    session.run(w.initializer)
    found = session.run({"a": summary, "b": tf.identity(summary), "late": late}, {x: 3})
    shown = {key: tf.Summary.FromString(x).value[0].simple_value for key, x in found.items()}
    assert shown == {"a": 3, "b": 3, "late": 2}
    assert session.run(tf.summary.merge([summary, b""]), {summary: found["late"]}) == found["late"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="one number for each tag"):
        session.run(tf.identity(summary), {x: [1, 2]})


@pytest.mark.parametrize(
    ("values", "pixels"),
    [
        ([[0.0], [1.0], [2.0]], [0, 127, 255]),
        ([[-2.0], [0.0], [1.0]], [1, 128, 191]),
        ([[0.0], [0.0]], [0, 0]),
        (np.uint8([[1, 2, 3, 4]]), [[1, 2, 3, 4]]),
        ([[0, 1, 0], [np.nan, 5, 5]], [[0, 255, 0], [255, 0, 0]]),
    ],
)
def test_images(session, writer, values, pixels):
    writer.add_summary(tf.summary.image("x", tf.constant(values)[None, None]).eval())
    (image,) = board(writer).Images("x/image/0")
    assert np.array(Image.open(io.BytesIO(image.encoded_image_string))).tolist() == [pixels]


def test_text(session, writer):
    writer.add_summary(tf.summary.text("note", tf.constant("héllo")).eval())
    assert board(writer).Tensors("note")[0].tensor_proto.string_val == ["héllo".encode()]
    assert list(board(writer).PluginTagToContent("text")) == ["note"]


def test_the_graph(tmp_path):
    x = tf.placeholder(tf.float32, [None, 4, 4, 1])
    loss = tf.reduce_mean(tf.layers.conv2d(x, 2, 3, activation=tf.nn.relu)[:, 1:])
    tf.train.AdamOptimizer().minimize(loss)
    graph = tf.get_default_graph()
    shown = board(tf.summary.FileWriter(tmp_path, graph)).Graph()
    assert [(x.name, x.op) for x in shown.node] == [
        (x.name, x.type) for x in graph.get_operations()
    ]
    sources = {name.lstrip("^").partition(":")[0] for node in shown.node for name in node.input}
    assert {"Placeholder", "conv2d/kernel"} <= sources <= {node.name for node in shown.node}


def test_run_metadata(session, writer):
    options, metadata = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), tf.RunMetadata()
    assert session.run(tf.constant(2), options=options, run_metadata=metadata) == 2
    writer.add_run_metadata(metadata, "step1", 1)
    assert len(board(writer).RunMetadata("step1").step_stats.dev_stats) == 1
    with pytest.raises(NotImplementedError, match="timeout_in_ms"):
        session.run(tf.constant(2), options=tf.RunOptions(timeout_in_ms=5))


def test_no_event_is_lost(writer):
    summary = tf.Summary(value=[tf.Summary.Value(tag="a", simple_value=np.float32(0.5))])
    writer.close()
    writer.add_summary(summary, 1)
    tf.summary.FileWriter(writer.get_logdir()).add_summary(summary.SerializeToString(), 2)
    assert [x.step for x in board(writer).Scalars("a")] == [1, 2]


def test_summary_iterator(writer):
    writer.add_summary(tf.Summary(), 7)
    (path,) = Path(writer.get_logdir()).iterdir()
    whole = path.read_bytes()
    assert [event.step for event in tf.train.summary_iterator(path)] == [0, 7]
    path.write_bytes(whole[:-1])
    assert [event.step for event in tf.train.summary_iterator(path)] == [0]
    path.write_bytes(b"\xff" * 8 + whole[8:])
    with pytest.raises(tf.errors.DataLossError, match="checksum"):
        list(tf.train.summary_iterator(path))


def test_spellings_from_before_1_0(session, tmp_path):
    with tf.name_scope("ignored"):
        tf.scalar_summary("loss (raw)", 1.0)
        tf.scalar_summary(["a", "b"], [2.0, 3.0])
        tf.histogram_summary("h", [1.0])
        tf.image_summary("i", tf.zeros([2, 1, 1, 1]), max_images=1)
    writer = tf.train.SummaryWriter(tmp_path, graph_def=session.graph_def)
    writer.add_summary(tf.merge_all_summaries().eval())
    tags = board(writer).Tags()
    assert tags["scalars"] + tags["histograms"] == ["loss (raw)", "a", "b", "h"]
    assert (tags["images"], tags["graph"]) == (["i/image"], True)


def test_misuse_is_refused(writer):
    with pytest.raises(TypeError, match="what running a summary gives"):
        writer.add_summary(tf.summary.scalar("a", 1))
    with pytest.raises(ValueError, match="not a summary"):
        writer.add_summary(b"\xff")
    with pytest.raises(TypeError, match="needs numbers"):
        tf.summary.scalar("a", True)
    with pytest.raises(ValueError, match="needs strings"):
        tf.summary.text("a", tf.constant(1))


def test_the_projector_config(writer):
    config = projector.ProjectorConfig()
    config.embeddings.add(tensor_name="words:0").sprite.single_image_dim.extend([28, 28])
    projector.visualize_embeddings(writer, config)
    written = Path(writer.get_logdir(), "projector_config.pbtxt").read_text()
    assert written == str(config)
    assert 'tensor_name: "words:0"' in written


@pytest.mark.parametrize("count", [5, 500])
def test_a_histogram_counts_each_value_below_its_limit(session, count):
    values = np.random.default_rng(0).standard_cauchy(count)
    values[:3] = 0, 1e-12, np.finfo(float).max
    found = tf.Summary.FromString(tf.summary.histogram("h", values).eval()).value[0].histo
    wanted, _ = np.histogram(values, [-np.inf, *found.bucket_limit])
    assert list(found.bucket) == wanted.tolist()
    assert (found.min, found.max, found.num) == (values.min(), values.max(), count)
