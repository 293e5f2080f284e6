"""Initialisation, and which value of a variable each read sees."""

import numpy as np
import pytest
from pytest import approx

import tailrace.v1 as tf


def initialized(*values, **options):
    variables = [tf.Variable(value, **options) for value in values]
    tf.variables_initializer(variables).run()
    return variables


def descend(loss, **options):
    return tf.train.GradientDescentOptimizer(0.1).minimize(loss, **options)


def test_variable_must_be_initialized_in_each_session(session):
    w = tf.Variable(1.0, name="w")
    for fetch in (w, w * 2, w.assign_add(1)):
        with pytest.raises(tf.errors.FailedPreconditionError, match='"w" is not initialized'):
            session.run(fetch)
    tf.initialize_all_variables().run()
    assert session.run(w) == 1
    with pytest.raises(tf.errors.FailedPreconditionError):
        tf.Session().run(w)


def test_assignment_initializes(session):
    v = tf.Variable(1.0)
    assert session.run([tf.is_variable_initialized(v), tf.shape(v)])[0] == np.False_
    report = tf.report_uninitialized_variables()
    assert report.eval().tolist() == [b"Variable"]
    v.assign(3).eval()
    assert (v.eval(), report.eval().tolist()) == (3, [])


def test_failed_run_changes_and_initializes_nothing(session):
    (counter,), v, index = initialized(0), tf.Variable(0.0), tf.placeholder(tf.int32, [])
    step = tf.group(counter.assign_add(1), v.assign(tf.gather([5.0], index)))
    with pytest.raises(tf.errors.InvalidArgumentError):
        step.run({index: 1})
    assert session.run([counter, tf.is_variable_initialized(v)]) == [0, False]
    step.run({index: 0})
    assert session.run([counter, v]) == [1, 5]


def test_initializer_sees_initial_values_and_resets(session):
    v = tf.Variable(tf.random_uniform([]))
    w, copy = tf.Variable(v * 2), tf.Variable(v.initialized_value())
    initialize = tf.global_variables_initializer()
    for _ in range(2):
        initialize.run()
        assert (w.eval(), copy.eval()) == (2 * v.eval(), v.eval())
        v.load(7)
        assert v.eval() == 7


def test_initial_value_may_be_fed_or_called_for(session):
    x = tf.placeholder(tf.float32, [2])
    fed, called = tf.Variable(x), tf.Variable(lambda: tf.ones([1]))
    tf.global_variables_initializer().run({x: [1, 2]})
    assert (fed.eval().tolist(), called.eval().tolist()) == ([1, 2], [1])
    with pytest.raises(ValueError, match="fully known shape"):
        tf.Variable(tf.placeholder(tf.float32, [None]))


def test_variable_keeps_its_shape(session):
    (v,), x = initialized([1.0, 2.0]), tf.placeholder(tf.float32)
    with pytest.raises(ValueError, match=r"\[\] and \[2\]"):
        v.assign(1.0)
    update = v.assign(x)
    assert update.eval({x: [3, 4]}).tolist() == [3, 4]
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[3\] and \[2\]"):
        update.eval({x: [1, 2, 3]})


def test_only_a_variable_can_be_assigned():
    with pytest.raises(TypeError, match=r"changes a tf.Variable"):
        tf.assign(tf.constant(1), 2)


def test_each_operation_runs_once_a_call(session):
    (v,) = initialized(0)
    update = v.assign_add(1)
    assert session.run([update, update, update + 0]) == [1, 1, 1]


def test_loss_is_from_before_the_step_and_a_variable_from_after(session):
    (v,) = initialized(1.0)
    loss = v * v
    step, other = descend(loss), tf.nn.l2_loss(v)
    for order in (1, -1):
        v.initializer.run()
        assert session.run([step, loss, other, v][::order])[::order] == [None, 1, 0.5, approx(0.8)]


def test_resource_variable_comes_back_as_it_was(session):
    (v,) = initialized(1.0, use_resource=True)
    assert session.run([v, v.assign_add(1.0)]) == [1, 2]


def test_updates_are_simultaneous(session):
    a, b = initialized(2.0, 3.0)
    descend(a * b).run()
    assert session.run([a, b]) == approx([1.7, 2.8])
    session.run([a.assign(b), b.assign(a)])
    assert session.run([a, b]) == approx([2.8, 1.7])


def test_read_sees_the_writes_it_depends_on(session):
    (v,) = initialized(1)
    first = v.assign_add(1)
    by_data, independent = first * 10 + v, v + 0
    with tf.control_dependencies([first]):
        by_control = tf.identity(v)
        with tf.control_dependencies(None):
            lifted = v + 0
    later = v.assign_add(100)
    assert session.run([by_data, by_control, independent, lifted, later]) == [22, 2, 1, 1, 102]


def test_variable_made_under_dependencies_does_not_inherit_them(session):
    with tf.control_dependencies([tf.placeholder(tf.float32) + tf.Variable(1.0).assign_add(1)]):
        v = tf.Variable(2.0)
    v.initializer.run()
    assert v.eval() == 2


def test_step_and_clip_fetched_together_both_take_effect(session):
    (v,) = initialized([1.0, 10.0])
    step, clip = descend(tf.reduce_sum(v * v)), v.assign(tf.clip_by_value(v, -5, 5))
    session.run([clip, step])
    assert v.eval() == approx([0.8, 5])


def test_tuple_waits_for_all_its_members(session):
    (v,) = initialized(0)
    one, nothing, _ = tf.tuple([tf.constant(1), None, v.assign_add(1)])
    assert (one.eval(), nothing, v.eval()) == (1, None, 1)


def test_scatter_changes_only_the_chosen_rows(session):
    (v,) = initialized([[1, 1], [2, 2], [3, 3]])
    assert tf.scatter_add(v, [0, 0], [[1, 2], [3, 4]]).eval().tolist() == [[5, 7], [2, 2], [3, 3]]
    assert tf.scatter_sub(v, 1, 1).eval().tolist() == [[5, 7], [1, 1], [3, 3]]
    update = tf.scatter_update(v, [2, 0, 2], [[7, 7], [8, 8], [9, 9]])
    assert update.eval().tolist() == [[8, 8], [1, 1], [9, 9]]
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"index 3 is not in \[0, 3\)"):
        tf.scatter_update(v, [3], [[0, 0]]).eval()


def test_gradient_descent_counts_its_steps(session):
    (w,), (count,) = initialized(1.0), initialized(0, trainable=False)
    step = descend(w * w, global_step=count)
    assert step.name == "GradientDescent"
    assert [(session.run(step), w.eval(), count.eval()) for _ in range(3)] == [
        (None, approx(value), steps) for steps, value in enumerate([0.8, 0.64, 0.512], 1)
    ]


def test_only_listed_and_connected_variables_are_trained(session):
    a, b, unconnected = initialized(2.0, 3.0, 4.0)
    descend(a * b, var_list=[b, unconnected]).run()
    assert session.run([a, b, unconnected]) == approx([2, 2.8, 4])


def test_gradients_can_be_changed_or_fed_before_they_are_applied(session):
    (w,), rate = initialized(1.0), tf.placeholder(tf.float32)
    optimizer = tf.train.GradientDescentOptimizer(rate)
    [(gradient, variable)] = optimizer.compute_gradients(w * tf.placeholder(tf.float32))
    optimizer.apply_gradients([(gradient * 2, variable)]).run({gradient: 3, rate: 0.5})
    assert w.eval() == -2


def test_constraint_applies_after_the_step(session):
    (w,) = initialized([1.0, 0.05], constraint=tf.nn.relu)
    descend(tf.reduce_sum(w)).run()
    assert w.eval() == approx([0.9, 0])


def test_minimize_says_why_there_is_nothing_to_do():
    with pytest.raises(ValueError, match="no variables to train"):
        descend(tf.constant(1.0))
    w = tf.Variable([1.0, 2.0], name="w")
    for loss in (tf.constant(1.0), tf.to_float(tf.argmax(w)), tf.round(w)):
        with pytest.raises(ValueError, match=r"no gradients for any of \['w:0'\]"):
            descend(loss)
    with pytest.raises(ValueError, match="must be a float"):
        descend(tf.argmax(w))
