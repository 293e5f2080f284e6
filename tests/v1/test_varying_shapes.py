"""Feeds of many shapes share a Program until one of the shapes proves common."""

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


def test_training_on_many_lengths_lowers_few_times(session, traced):
    x, w = tf.placeholder(tf.float64, [None, None, 3]), tf.Variable(np.zeros(3))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean((x - w) ** 2))
    random, wanted = np.random.default_rng(0), np.zeros(3)
    w.initializer.run()
    for length in [*range(1, 100), *[99] * RARE_CALLS]:
        values = random.random((1 + length % 4, length, 3))
        step.run({x: values})
        wanted += 0.2 / 3 * (values.mean((0, 1)) - wanted)
    np.testing.assert_allclose(w.eval(), wanted, rtol=1e-6)
    assert traced[FEW_PROGRAMS:] == ["float64[?, ?, 3]", "float64[n0, 99, 3]"]
    with pytest.raises(ValueError, match=r"cannot feed a value of shape \(2, 50, 1\)"):
        step.run({x: np.zeros((2, 50, 1))})


def test_a_run_that_needs_its_lengths_still_gets_them(session, traced):
    x = tf.placeholder(tf.float32, [1, None])
    total = tf.reduce_sum(tf.ones([2, 3]), tf.shape(x)[1] % 2)
    for length in range(1, 2 * FEW_PROGRAMS):
        assert total.eval({x: np.zeros((1, length))}).tolist() == [[2] * 3, [3] * 2][length % 2]
    assert traced.count("float64[1, ?]") == 1
