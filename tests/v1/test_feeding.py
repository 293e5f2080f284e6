"""What can be fed, and what becomes of it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tailrace.v1 as tf


def test_unfed_placeholder_is_named_with_its_type(session):
    x = tf.placeholder(tf.float32, [None, 2], name="pixels")
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r'"pixels".*float32\[\?, 2\]'
    ) as caught:
        session.run(x * 2)
    assert caught.value.op is x.op


def test_unfed_placeholder_of_unknown_rank_is_named(session):
    x = tf.placeholder(tf.float32, name="anything")
    with pytest.raises(tf.errors.InvalidArgumentError, match='"anything" needs a value'):
        session.run(tf.argmax(x * 2, 1))


def test_only_needed_placeholders_must_be_fed(session):
    x, unused = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [2])
    assert session.run(x + 1, {x: 1}) == 2
    assert session.run(tf.shape(unused)).tolist() == [2]


@pytest.mark.parametrize(
    ("shape", "value", "shapes"),
    [
        ([None, 2], [1, 2], r"\(2,\).*\(\?, 2\)"),
        ([], [1.0], r"\(1,\).*\(\)"),
        ([None, 2], np.zeros((5, 3)), r"\(5, 3\).*\(\?, 2\)"),
        ([None, 1], np.zeros(4), r"\(4,\).*\(\?, 1\)"),
    ],
)
def test_feed_of_the_wrong_shape_is_refused_even_if_unused(session, shape, value, shapes):
    x = tf.placeholder(tf.float32, shape, name="x")
    for fetch in (x, tf.constant(1)):
        with pytest.raises(ValueError, match=shapes) as caught:
            session.run(fetch, {x: value})
        assert "'x:0'" in str(caught.value)


def test_wrong_shape_is_refused_after_good_runs(session):
    x = tf.placeholder(tf.float32, [None, 2])
    total = tf.reduce_sum(x)
    assert [total.eval({x: np.ones((rows, 2))}) for rows in (3, 1, 0, 3)] == [6, 2, 0, 6]
    with pytest.raises(ValueError, match=r"\(3, 3\)"):
        total.eval({x: np.ones((3, 3))})


class Table:
    """Stands for a DataFrame, which NumPy also reads through `__array__`."""

    def __array__(self, dtype=None, copy=None):
        return np.array([1.5, np.nan], dtype)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.array([0.1]), [np.float32(0.1)]),
        (np.array([200], np.uint8), [200]),
        (np.array([True]), [1]),
        (np.array([1.5], ">f4"), [1.5]),
        (np.array([1, 2.5], object), [1, 2.5]),
        (np.arange(6)[::-2], [5, 3, 1]),
        (np.zeros(0), []),
        ([1, 2], [1, 2]),
        (["1.5"], [1.5]),
        (None, np.nan),
        (Table(), [1.5, np.nan]),
    ],
)
def test_feeds_are_cast_to_the_tensors_dtype(session, value, expected):
    x = tf.placeholder(tf.float32)
    result = session.run(x + 0, {x: value})
    assert result.dtype == np.float32
    assert_array_equal(result, expected)


@pytest.mark.parametrize("value", [["cat"], [[1], [2, 3]]])
def test_feed_that_is_no_array_of_numbers_is_refused(session, value):
    x = tf.placeholder(tf.float32, name="x")
    with pytest.raises(ValueError, match=r"cannot feed .* 'x:0'"):
        session.run(x, {x: value})


def test_floats_fed_to_integers_lose_their_fractions(session):
    x = tf.placeholder(tf.int32)
    for value in ([1.9, -1.9], np.array([1.9, -1.9])):
        assert session.run(x + 0, {x: value}).tolist() == [1, -1]
    with pytest.raises(TypeError, match="1099511627776"):
        session.run(x + 0, {x: 2**40})


def test_tensor_cannot_be_a_fed_value(session):
    x = tf.placeholder(tf.float32)
    for value in (tf.constant(1.0), [tf.constant(1.0)]):
        with pytest.raises((TypeError, ValueError), match="cannot feed"):
            session.run(x, {x: value})
    with pytest.raises(TypeError, match="not a tensor"):
        session.run(x, {x: tf.constant(1.0)})


def test_strings_are_fed_and_come_back_as_bytes(session):
    x = tf.placeholder(tf.string)
    assert session.run(tf.identity(x), {x: "é"}) == "é".encode()
    assert session.run(tf.equal(x, "a"), {x: np.array(["a", "b"])}).tolist() == [True, False]
    with pytest.raises(ValueError, match="cannot feed float64"):
        session.run(x, {x: np.ones(2)})


def test_any_tensor_can_be_fed(session):
    product = tf.constant(2.0) * 3
    assert session.run(product * 2, {product: 1}) == 2
    assert session.run(product * 2) == 12


def test_feeding_a_variable_leaves_it_as_it_was(session):
    v = tf.Variable(1.0)
    assert session.run(v * 2, {v: 5}) == 10
    v.initializer.run()
    assert session.run(v * 2, {v: 5}) == 10
    assert v.eval() == 1
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot change the fed"):
        session.run(v.assign_add(1), {v: 5})


def test_feeding_a_tensor_skips_what_lies_behind_it(session):
    counter = tf.Variable(0)
    counter.initializer.run()
    count = counter.assign_add(1)
    assert session.run(count * 2, {count: 4}) == 8
    assert counter.eval() == 0


def test_default_of_a_placeholder_yields_to_a_feed(session):
    size = tf.placeholder_with_default(2, [])
    ones = tf.ones([size])
    assert ones.shape.as_list() == [None]
    assert (len(ones.eval()), len(ones.eval({size: 3}))) == (2, 3)


def test_names_and_tuples_serve_as_keys(session):
    x, y = tf.placeholder(tf.int32, name="x"), tf.placeholder(tf.int32)
    difference = x - y
    assert session.run(difference, {"x:0": 5, y: 2}) == 3
    assert session.run(difference, {(x, (y,)): (1, [2])}) == -1
    with pytest.raises(TypeError, match="cannot feed 'x'"):
        session.run(difference, {"x": 5, y: 2})
    with pytest.raises(ValueError, match="tuple of 2"):
        session.run(difference, {(x, y): (1,)})


def test_feeds_must_be_a_dict(session):
    x = tf.placeholder(tf.int32)
    for feeds in ({x, 1}, [(x, 1)]):
        with pytest.raises(TypeError, match="must be a dict"):
            session.run(x, feeds)


def test_order_of_the_feeds_does_not_matter(session):
    x, y = tf.placeholder(tf.int32), tf.placeholder(tf.int32)
    difference = x - y
    assert [difference.eval({x: 5, y: 2}), difference.eval({y: 5, x: 2})] == [3, -3]


def test_fed_array_is_read_afresh_each_time(session):
    x, values = tf.placeholder(tf.float32, [None]), np.ones(2, np.float32)
    total = tf.reduce_sum(x)
    assert total.eval({x: values}) == 2
    values[0] = 5
    assert total.eval({x: values}) == 6


def test_row_counts_that_differ_broadcast_or_fail_when_run(session):
    x, y = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None, 2])
    total = x + y
    assert total.eval({x: np.ones((1, 2)), y: np.ones((3, 2))}).shape == (3, 2)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[2, 2\] with \[3, 2\]"):
        total.eval({x: np.ones((2, 2)), y: np.ones((3, 2))})


def test_declared_shape_is_checked_when_run(session):
    x = tf.placeholder(tf.float32)
    y = x * 2
    y.set_shape([None, 2])
    assert y.shape.as_list() == [None, 2]
    assert y.eval({x: [[1, 2]]}).tolist() == [[2, 4]]
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[1, 3\]"):
        y.eval({x: [[1, 2, 3]]})
