"""Nothing recurses along a graph, which may be deeper than Python's stack."""

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace.executors import profile, tiers

DEPTH = 1200


def chain():
    """Views, arithmetic and control edges. For a symmetric x, it gives DEPTH / 4 + 1 times x."""
    x = y = tf.placeholder(tf.float32, [2, 2], name="x")
    for _ in range(DEPTH // 4):
        with tf.control_dependencies([y]):
            y = -tf.transpose(-y) + x
    return x, tf.identity(y, name="y")


FED, TIMES = np.array([[1, 2], [2, 3]], "f4"), DEPTH // 4 + 1


def test_it_is_differentiated_and_run(executor, session):
    x, y = chain()
    found = session.run([y, *tf.gradients(y, x)], {x: FED})
    np.testing.assert_array_equal(found, [FED * TIMES, np.full((2, 2), TIMES)])


def test_it_is_saved_and_imported_in_any_order():
    chain()
    backwards = tf.GraphDef(node=reversed(tf.get_default_graph().as_graph_def().node))
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(backwards, name="")
        np.testing.assert_array_equal(session.run("y:0", {"x:0": FED}), FED * TIMES)


def test_it_is_exported(session):
    runtime = pytest.importorskip("onnxruntime")
    from tailrace.exporting.sessions import from_graph

    x, y = chain()
    model = from_graph(session, {"x": x}, {"y": y}).SerializeToString()
    [found] = runtime.InferenceSession(model).run(None, {"x": FED})
    np.testing.assert_array_equal(found, FED * TIMES)


def test_assignments_may_follow_one_another(executor, session):
    counter = latest = tf.Variable(0)
    for _ in range(DEPTH):
        latest = tf.assign_add(latest, 2)
    session.run(counter.initializer)
    assert session.run(latest) == counter.eval() == 2 * DEPTH


def test_past_a_limit_it_is_not_compiled(native, session, monkeypatch):
    monkeypatch.setattr(tiers, "MOST_NODES", 100)
    monkeypatch.setattr(profile, "_records", [])
    x, y = chain()
    np.testing.assert_array_equal(session.run(y, {x: FED}), FED * TIMES)
    assert "more than 100 nodes" in profile.report() and "native" not in profile.report()
