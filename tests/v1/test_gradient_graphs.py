"""`tf.gradients`, and formulas that overflow in TensorFlow."""

import numpy as np
import pytest
from pytest import approx

import tailrace.v1 as tf


def test_unconnected_gradient_is_none_or_zero(session):
    a, b, whole = tf.constant([1.0, 2.0]), tf.constant(1.0), tf.constant(1)
    connected, *others = tf.gradients(a * 2 + tf.to_float(whole), [a, b, whole])
    assert (connected.eval().tolist(), others) == ([2, 2], [None, None])
    assert session.run(tf.gradients(a * 2, b, unconnected_gradients="zero")) == [0]


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (tf.nn.relu, 0),
        (tf.abs, 0),
        (lambda x: tf.maximum(x, 0), 1),
        (lambda x: tf.maximum(0.0, x), 0),
        (tf.sqrt, np.inf),
        (lambda x: tf.clip_by_value(x, 0, 1), 1),
        (lambda x: tf.reduce_max([x, 0, -1]), 0.5),
    ],
)
def test_slope_at_a_corner(session, function, slope):
    x = tf.constant(0.0)
    assert session.run(tf.gradients(function(x), x)) == [slope]


def test_gradient_against_an_intermediate_and_what_it_came_from(session):
    x = tf.constant(3.0)
    same = tf.identity(x)
    y = same * x
    assert session.run(tf.gradients([y, y], [same, x, y], [None, 2.0])) == [9, 18, 3]


def test_stops_hold_for_one_call_only(session):
    a = tf.constant(1.0)
    b = 2 * a
    y = a + b
    stopped, free = tf.gradients(y, [a, b], stop_gradients=[b]), tf.gradients(y, [a, b])
    assert session.run([stopped, free]) == [[1, 1], [3, 1]]


def test_gradients_of_any_order(session):
    x = tf.Variable(2.0)
    x.initializer.run()
    derivatives = [x**5]
    for _ in range(3):
        derivatives += tf.gradients(derivatives[-1], x)
    assert session.run(derivatives) == [32, 80, 160, 240]


def test_gradient_flows_upstream_of_a_fed_tensor(session):
    w, x = tf.Variable(2.0), tf.placeholder(tf.float32, [])
    w.initializer.run()
    hidden = w * x
    [gradient] = tf.gradients(hidden * hidden, w)
    assert gradient.eval({x: 3}) == 2 * 6 * 3
    assert gradient.eval({x: 3, hidden: 10}) == 2 * 10 * 3


def test_what_lies_behind_a_fed_tensor_on_the_path_has_no_effect(session):
    w, count = tf.Variable(2.0), tf.Variable(0)
    tf.global_variables_initializer().run()
    with tf.control_dependencies([count.assign_add(1)]):
        hidden = w + tf.placeholder(tf.float32, [])
    assert session.run(tf.gradients(hidden * hidden, w), {hidden: 10}) == [20]
    assert count.eval() == 0


def test_gradient_sums_over_each_value_of_a_variable(session):
    v = tf.Variable(2.0)
    v.initializer.run()
    before = v * v
    with tf.control_dependencies([before]):
        update = v.assign(v * 5)
    with tf.control_dependencies([update]):
        after = v * v
    assert session.run(tf.gradients(before + after, v)) == [2 * 2 + 2 * 10]


def test_cross_entropy_has_the_true_derivative_for_any_labels(session):
    logits = tf.constant([[1.0, 2.0]] * 2)
    losses = tf.nn.softmax_cross_entropy_with_logits_v2([[1, 1], [0, 0]], logits)
    assert losses.eval() == approx([1.6265233, 0])
    chances = np.exp([1, 2]) / np.exp([1, 2]).sum()
    assert tf.gradients(losses, logits)[0].eval() == approx(np.array([2 * chances - 1, [0, 0]]))


def test_hand_written_cross_entropy_stays_finite(session):
    z = tf.placeholder(tf.float32, [None, 2])
    chances = tf.nn.softmax(z)
    loss = -tf.reduce_sum([[1.0, 0.0], [0.0, 1.0]] * tf.log(chances))
    value, _, [gradient] = session.run([loss, chances, tf.gradients(loss, z)], {z: [[200, 0]] * 2})
    assert (value, gradient.tolist()) == (200, [[0, 0], [1, -1]])


def test_log_of_a_constant_softmax_stays_finite(session):
    assert tf.log(tf.nn.softmax([200.0, 0.0])).eval().tolist() == [0, -200]


def test_hand_written_logistic_stays_finite(session):
    z = tf.placeholder(tf.float32, [None])
    chance = 1 / (1 + tf.exp(-z))
    for loss, slopes in [(chance, [0, 0]), (tf.log(chance), [1, 0]), (tf.log(1 - chance), [0, -1])]:
        assert tf.gradients(loss, z)[0].eval({z: [-200, 200]}) == approx(slopes)


def test_rewrites_do_not_reach_across_a_fed_or_watched_tensor(session):
    chances = tf.nn.softmax([0.0, 0.0])
    logs = tf.log(chances)
    assert logs.eval({chances: [1, np.e]}) == approx([0, 1])
    assert tf.gradients(logs, chances)[0].eval() == approx([2, 2])


def test_clipped_chances_stop_the_gradient_as_written(session):
    z = tf.constant([30.0, 0.0])
    loss = -tf.reduce_sum([0.0, 1.0] * tf.log(tf.clip_by_value(tf.nn.softmax(z), 1e-10, 1)))
    assert loss.eval() == approx(23.02585)
    assert tf.gradients(loss, z)[0].eval().tolist() == [0, 0]


@tf.custom_gradient
def reversed_gradient(x):
    return tf.identity(x), tf.negative


def test_a_custom_gradient_inside_a_loop_is_refused(session):
    x = tf.constant([1.0, 2.0])
    y = tf.map_fn(reversed_gradient, x)
    assert session.run(y).tolist() == [1, 2]
    with pytest.raises(NotImplementedError, match="inside a loop"):
        tf.gradients(y, x)


def test_a_saved_graph_runs_without_its_custom_gradient_but_does_not_train(session):
    y = reversed_gradient(tf.constant(3.0, name="x")) * 2
    saved = tf.train.export_meta_graph()
    with tf.Graph().as_default() as graph, tf.Session() as other:
        tf.train.import_meta_graph(saved)
        assert other.run(y.name) == 6
        with pytest.raises(LookupError, match="custom gradient"):
            tf.gradients(graph.get_tensor_by_name(y.name), graph.get_tensor_by_name("x:0"))


def test_each_operation_between_custom_gradients_is_differentiated_once(session):
    y = x = tf.constant(1.0, tf.float64)
    for _ in range(40):
        y = y * 1.5 + reversed_gradient(y)
    [slope] = tf.gradients(y, x)
    paths = [op.attrs["path"] for op in session.graph.get_operations() if op.type == "Gradient"]
    assert sum(map(len, paths)) < 10 * 40
    assert session.run(slope) == 0.5**40
