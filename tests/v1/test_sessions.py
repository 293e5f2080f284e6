"""Fetches, and the life of a session."""

import collections
import threading

import numpy as np
import pytest

import tailrace.v1 as tf

Pair = collections.namedtuple("Pair", "first second")


def test_fetch_by_name(session):
    tf.multiply(tf.placeholder(tf.float32, name="x"), 2, name="y")
    assert session.run("y:0", {"x:0": 2}) == 4
    assert session.run("y", {"x:0": 2}) is None
    with pytest.raises(ValueError, match="no operation named 'z'"):
        session.run("z:0")


def test_types_of_results(session):
    x = tf.placeholder(tf.float32)
    assert type(session.run(x, {x: 3})) is np.ndarray
    assert type(session.run(x + 0, {x: 3})) is np.float32
    assert type(session.run(x > 0, {x: 3})) is np.bool_
    assert session.run(tf.constant("a")) == b"a"
    fed = np.ones(2, np.float32)
    assert session.run(x, {x: fed}) is fed
    assert session.run([x + 0, x], {x: np.ones(2)})[1].dtype == np.float32


def test_results_are_copies(session):
    v, c = tf.Variable([1.0, 2.0]), tf.constant([1.0])
    v.initializer.run()
    before = session.run(v)
    session.run(v)[0] = 9
    session.run(c)[0] = 9
    session.run(v.assign_add([1, 1]))
    assert (before.tolist(), v.eval().tolist(), c.eval().tolist()) == ([1, 2], [2, 3], [1])


def test_constant_does_not_follow_the_array_it_was_made_from(session):
    array = np.ones(100)
    total = tf.reduce_sum(tf.constant(array))
    array[0] = 5
    assert total.eval() == 100


def test_results_have_the_structure_of_the_fetches(session):
    a, b = tf.constant(1), tf.constant(2)
    result = session.run({"k": [a, (b, tf.no_op())], "n": Pair(a, b)})
    assert result == {"k": [1, (2, None)], "n": (1, 2)}
    ordered = session.run(collections.OrderedDict(z=a, a=b))
    assert list(ordered.items()) == [("z", 1), ("a", 2)]
    for fetches in ([a, b], (a, b), Pair(a, b), [], (), {}, ordered.fromkeys("x", a)):
        assert type(session.run(fetches)) is type(fetches)
    assert session.run({"a": a, "b": b}.values()) == [1, 2]


@pytest.mark.parametrize("fetch", [None, 1.0, np.float32(1), np.ones(2), {1}])
def test_fetch_that_is_no_part_of_a_graph_is_refused(session, fetch):
    one = tf.constant(1)
    for fetches in (fetch, [one, fetch]):
        with pytest.raises(TypeError, match="cannot fetch"):
            session.run(fetches)


def test_empty_graph_cannot_run(session):
    with pytest.raises(RuntimeError, match="empty"):
        session.run("x:0")


def test_closed_session_cannot_run():
    one, session = tf.constant(1), tf.Session()
    assert session.run(one) == 1
    session.close()
    session.close()
    with pytest.raises(RuntimeError, match="closed"):
        session.run(one)


def test_eval_needs_a_session():
    one, session = tf.constant(1), tf.Session()
    with pytest.raises(ValueError, match="no default session"):
        one.eval()
    assert one.eval(session=session) == 1
    with session.as_default():
        assert one.eval() == 1
    assert tf.get_default_session() is None


def test_interactive_session_is_the_default_until_closed():
    with tf.Session():
        interactive = tf.InteractiveSession()
    assert tf.get_default_session() is interactive
    assert tf.constant(1).eval() == 1
    interactive.close()
    assert tf.get_default_session() is None


def test_session_block_makes_its_graph_the_default():
    graph = tf.Graph()
    with tf.Session(graph=graph):
        assert tf.constant(1).graph is graph
        with pytest.raises(AssertionError, match="cannot reset"):
            tf.reset_default_graph()
    assert tf.get_default_graph() is not graph


def test_graph_may_grow_between_runs(session):
    assert [session.run(tf.constant(1)), session.run(tf.constant(2) + 1)] == [1, 3]


def test_tensor_of_another_graph_is_refused(session):
    with tf.Graph().as_default():
        stranger = tf.constant(1)
    assert (stranger + 1).graph is stranger.graph
    with pytest.raises(ValueError, match="another graph"):
        tf.constant(1) + stranger
    with pytest.raises(ValueError, match="another graph"):
        session.run(stranger)


def test_deep_graph_needs_no_recursion(session):
    x = y = tf.placeholder(tf.float32, [])
    for _ in range(1500):
        y = y + x
    assert session.run([y, *tf.gradients(y, x)], {x: 2}) == [3002, 1501]


def test_threads_lose_no_update(session):
    counter = tf.Variable(0)
    counter.initializer.run()
    step = counter.assign_add(1)
    threads = [
        threading.Thread(target=lambda: [session.run(step) for _ in range(200)]) for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counter.eval() == 600


def test_configuration_and_devices_are_accepted():
    config = tf.ConfigProto(allow_soft_placement=True, gpu_options=tf.GPUOptions(allow_growth=True))
    config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_1
    assert tf.ConfigProto().graph_options.optimizer_options.global_jit_level == 0
    with tf.device("/gpu:0"):
        one = tf.constant(1)
    assert tf.Session(config=config).run(one) == 1
    with pytest.raises(AttributeError, match="no field 'allow_grwth'"):
        config.gpu_options.allow_grwth = True
