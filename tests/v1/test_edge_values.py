"""Integer division, NaN, empty batches, assertions and randomness."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx

import tailrace.v1 as tf


def test_integer_division(session):
    seven = tf.constant(7)
    results = session.run([seven / 2, -seven // 2, tf.div(-7, 2), -seven % 2, seven.__div__(2)])
    assert results == [3.5, -4, -4, 1, 3]
    assert [x.dtype for x in results[:2]] == [np.float64, np.int32]
    with pytest.raises(tf.errors.InvalidArgumentError, match="division by zero"):
        session.run(seven // 0)


def test_floats_overflow_without_an_error(session):
    zero = tf.constant(0.0)
    results = session.run([1 / zero, tf.log(zero), zero * tf.log(zero)])
    assert_array_equal(results, [np.inf, -np.inf, np.nan])


def test_mean_of_integers_is_rounded_towards_zero(session):
    assert session.run([tf.reduce_mean(x) for x in ([1, 2], [-1, -2], [1, 0, 1])]) == [1, -1, 0]


def test_argmax_takes_the_first_tie_along_the_first_axis(session):
    assert tf.argmax([1.0, 3, 3]).eval() == 1
    assert tf.argmax([[1, 5], [7, 2]]).eval().tolist() == [1, 0]


def test_extremes_skip_nan_but_elementwise_bounds_keep_it(session):
    nan = np.nan
    skipping = [tf.argmax([nan, 1, 2]), tf.argmax([nan, nan]), tf.reduce_max([nan, 1])]
    assert session.run(skipping) == [2, 0, 1]
    keeping = [tf.nn.relu(nan), tf.maximum(nan, 0), tf.clip_by_value(nan, 0, 1)]
    assert np.isnan(session.run(keeping)).all()


def test_empty_batch(session):
    x, w = tf.placeholder(tf.float32, [None, 2]), tf.Variable(tf.ones([2, 3]))
    w.initializer.run()
    feed, scores = {x: np.zeros((0, 2))}, tf.matmul(x, w)
    arrays = session.run([scores, tf.nn.softmax(x), tf.argmax(x, 1)], feed)
    assert [array.shape for array in arrays] == [(0, 3), (0, 2), (0,)]
    scalars = [tf.reduce_sum(x), tf.reduce_mean(x), tf.reduce_max(x), tf.losses.log_loss(x, x)]
    assert_array_equal(session.run(scalars, feed), [0, np.nan, -np.inf, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="axis 0 is empty"):
        tf.argmax(x, 0).eval(feed)
    tf.train.GradientDescentOptimizer(1).minimize(tf.reduce_mean(scores)).run(feed)
    assert (w.eval() == 1).all()


def test_axis_first_spellings_of_concat_and_split(session):
    x = tf.constant([[1, 2]])
    assert tf.concat(1, [x, x]).eval().tolist() == [[1, 2, 1, 2]]
    assert session.run(tf.split(1, 2, x)) == [[[1]], [[2]]]


def test_names_from_before_version_one(session):
    a, b = tf.unpack(tf.pack([5, 3]))
    results = [tf.mul(a, b), tf.sub(a, b), tf.neg(a), tf.select(a < b, a, b)]
    assert session.run(results) == [15, 2, -5, 3]


def test_einsum_with_an_ellipsis(session):
    a, b = np.arange(12.0).reshape(2, 2, 3), np.arange(6.0).reshape(2, 3)
    equation = "...ij,...j->...i"
    assert_array_equal(tf.einsum(equation, a, b).eval(), np.einsum(equation, a, b))


def test_assertion_guards_what_depends_on_it(session):
    x = tf.placeholder(tf.float32, [None])
    with tf.control_dependencies([tf.assert_positive(x, message="{rates}")]):
        total = tf.reduce_sum(x)
    assert total.eval({x: [1, 2]}) == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"{rates} .* -2\.0 > 0\.0"):
        total.eval({x: [1, -2]})


def test_assertion_shows_its_data(session):
    x = tf.placeholder(tf.int32, [4])
    check = tf.Assert(x[0] > 0, ["x is", x], summarize=2)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"x is \[0 5 \.\.\.\]"):
        check.run({x: [0, 5, 6, 7]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="1 == 2"):
        tf.assert_equal(1, 2)


def test_check_numerics_runs_for_its_effect(session):
    x = tf.placeholder(tf.float32)
    checked = tf.check_numerics(x, "input")
    assert checked.eval({x: 1}) == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="input: there is NaN"):
        tf.group(checked).run({x: np.inf})


def test_random_operation_draws_once_a_run(session):
    r = tf.random_uniform([])
    assert len(set(session.run([r, r, r + 0]))) == 1
    assert len({r.eval(), r.eval(), tf.Session().run(r), tf.Session().run(r)}) > 2


def test_seeded_stream_restarts_with_each_session(session):
    r, twin = tf.random_uniform([], seed=1), tf.random_uniform([], seed=1)
    assert [r.eval(), r.eval(), twin.eval()] == approx([0.2390374, 0.22267115, 0.2390374])
    assert tf.Session().run(r) == approx(0.2390374)


def test_initializing_again_draws_the_next_numbers(session):
    v = tf.Variable(tf.random_uniform([], seed=1))
    assert [(v.initializer.run(), v.eval())[1] for _ in range(2)] == approx([0.2390374, 0.22267115])


def test_graph_seed_makes_later_operations_repeatable():
    earlier = tf.random_uniform([4])
    tf.set_random_seed(1)
    fetches = [earlier, tf.random_uniform([4]), tf.random_uniform([4])]
    first, second = (np.array(tf.Session().run(fetches)).tolist() for _ in range(2))
    assert first[0] != second[0]
    assert first[1:] == second[1:]
    assert first[1] != first[2]


def test_truncated_normal_is_cut_at_two_and_not_rescaled(session):
    values = tf.truncated_normal([200_000], seed=0).eval()
    assert 1.999 < abs(values).max() < 2
    assert values.std() == approx(0.8796, abs=0.005)


def test_shuffle_permutes_rows(session):
    rows = np.arange(40).reshape(20, 2).tolist()
    shuffled = tf.random_shuffle(rows, seed=1).eval().tolist()
    assert shuffled != rows
    assert sorted(shuffled) == rows


def test_multinomial_follows_each_rows_chances(session):
    logits = [[0, np.log(3), -np.inf], [-np.inf, 0, 0]]
    samples = tf.multinomial(logits, 5000, seed=1).eval()
    shares = [np.bincount(row, minlength=3) / 5000 for row in samples]
    assert samples.dtype == np.int64
    assert np.array(shares) == approx(np.array([[0.25, 0.75, 0], [0, 0.5, 0.5]]), abs=0.02)
