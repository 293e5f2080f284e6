"""Feeds of many shapes share a Program."""

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace.executors.function import FEW_PROGRAMS, RARE_CALLS
from tailrace.v1.runtime.plan import Plan


@pytest.fixture
def traced(monkeypatch):
    """The shapes of the first feed in each lowering."""
    monkeypatch.delenv("TAILRACE_EXECUTOR", raising=False)
    shapes, trace = [], Plan._trace

    def noting(plan, types):
        shapes.extend(str(x) for x in types[:1])
        return trace(plan, types)

    monkeypatch.setattr(Plan, "_trace", noting)
    return shapes


@pytest.mark.parametrize("executor", ["interpreter", "native"])
def test_a_recurrence_over_many_lengths_has_one_program(traced, executor, monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", executor)
    x, random = tf.placeholder(tf.float64, [None, None, 3]), np.random.default_rng(0)
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(4), x, dtype=tf.float64)
    fetches = [outputs[:, -1], tf.reshape(outputs, [-1, 4])]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        kernel, bias = session.run(tf.trainable_variables())
        for length in (2, 3, 4, 1, 9, 17, 40):
            values, states = random.random((18, length, 3)), [np.zeros((18, 4))]
            for row in values.swapaxes(0, 1):
                states.append(np.tanh(np.hstack([row, states[-1]]) @ kernel + bias))
            last, flat = session.run(fetches, {x: values})
            np.testing.assert_allclose(last, states[-1])
            np.testing.assert_allclose(flat, np.stack(states[1:], 1).reshape(-1, 4))
    assert traced == ["float64[n0, 2, 3]", "float64[n0, 3, 3]", "float64[n0, n1, 3]"]


def test_lengths_that_symbols_cannot_follow_are_lowered_few_times(session, traced):
    x, w = tf.placeholder(tf.float64, [None, None, 3]), tf.Variable(np.zeros(3))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean((x[:, 1:] - w) ** 2))
    random, wanted = np.random.default_rng(0), np.zeros(3)
    w.initializer.run()
    for length in [*range(5, 100), *[99] * RARE_CALLS]:
        values = random.random((1 + length % 4, length, 3))
        step.run({x: values})
        wanted += 0.2 / 3 * (values[:, 1:].mean((0, 1)) - wanted)
    np.testing.assert_allclose(w.eval(), wanted, rtol=1e-6)
    assert len(traced) <= FEW_PROGRAMS + 2
    assert traced[-2:] == ["float64[?, ?, 3]", "float64[n0, 99, 3]"]
    with pytest.raises(ValueError, match=r"cannot feed a value of shape \(2, 50, 1\)"):
        step.run({x: np.zeros((2, 50, 1))})


def test_a_run_that_needs_its_lengths_still_gets_them(session, traced):
    x = tf.placeholder(tf.float32, [1, None])
    total = tf.reduce_sum(tf.ones([2, 3]), tf.shape(x)[1] % 2)
    for length in range(1, 2 * FEW_PROGRAMS):
        assert total.eval({x: np.zeros((1, length))}).tolist() == [[2] * 3, [3] * 2][length % 2]
    assert traced.count("float64[1, ?]") == 1
