"""Sparse feeds, tables in sessions, callables, and the accuracy of the special functions."""

import math

import numpy as np
import pytest

import tailrace.v1 as tf


def test_a_sparse_feed_may_change_its_count_and_be_empty(session):
    x = tf.sparse_placeholder(tf.float32)
    results = [tf.sparse_tensor_to_dense(x), tf.sparse_tensor_dense_matmul(x, tf.ones([3, 1]))]
    for count in (2, 0, 3, 1):
        dense = np.eye(3, dtype=np.float32) * (np.arange(3) < count)
        found = session.run(results, {x: (np.argwhere(dense), np.ones(count), [3, 3])})
        np.testing.assert_array_equal(found[0], dense)
        np.testing.assert_array_equal(found[1], dense.sum(1, keepdims=True))


def test_a_dense_value_for_a_sparse_tensor_is_explained(session):
    x = tf.sparse_placeholder(tf.float32)
    with pytest.raises(ValueError, match="SparseTensorValue"):
        session.run(x, {x: np.eye(3)})


def test_each_session_initialises_its_own_tables(session):
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
    ids = table.lookup(["b", "c"])
    with tf.control_dependencies([tf.tables_initializer()]):
        assert session.run(table.lookup("a")) == 0
    assert session.run(ids).tolist() == [1, -1]
    with pytest.raises(tf.errors.FailedPreconditionError, match="tables_initializer"):
        tf.Session().run(ids)


def test_several_buckets_are_refused(session):
    with pytest.raises(NotImplementedError, match="num_oov_buckets=2"):
        tf.contrib.lookup.index_table_from_tensor(["a"], num_oov_buckets=2)


def test_a_graph_with_strings_and_tables_can_be_saved(session, tmp_path):
    table = tf.contrib.lookup.index_table_from_file("words.txt")
    table.lookup(tf.string_split([tf.string_join(["a", "b"], " ")]))
    weight = tf.Variable(2.0)
    session.run(weight.initializer)
    path = tf.train.Saver().save(session, str(tmp_path / "model"))
    assert tf.train.load_variable(path, "Variable") == 2


def test_a_callable_feeds_in_order(session):
    x, y = tf.placeholder(tf.float32), tf.placeholder(tf.float32, name="y")
    call = session.make_callable({"difference": x - y}, [x, "y:0"])
    assert call(5, 2) == {"difference": 3}
    with pytest.raises(TypeError, match="expected 2 values"):
        call(5)


def test_cumprod_has_a_gradient_at_zero(session):
    x = tf.constant([2.0, 0.0, 3.0])
    assert session.run(tf.gradients(tf.cumprod(x), x))[0].tolist() == [1, 8, 0]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("name", ["erf", "erfc", "lgamma"])
def test_special_functions_agree_with_the_standard_library(session, name, dtype, tolerance):
    points = np.concatenate([np.linspace(-8.003, 8.003, 2000), [1e-20, 1e20]]).astype(dtype)
    expected = list(map(getattr(math, name), points.tolist()))
    found = session.run(getattr(tf, name)(points))
    np.testing.assert_allclose(found, expected, tolerance, tolerance * (name == "lgamma"))


def test_special_functions_at_their_ends(session):
    ends = [-np.inf, np.inf, np.nan]
    np.testing.assert_array_equal(session.run(tf.erf(ends)), [-1, 1, np.nan])
    np.testing.assert_array_equal(session.run(tf.erfc(ends)), [2, 0, np.nan])
    assert session.run(tf.lgamma([0.0, -3.0, np.inf])).tolist() == [np.inf] * 3


def test_one_long_segment_among_many_costs_only_its_rows(session):
    ids = np.maximum(np.arange(200_000) - 100_000, 0)
    values = np.random.default_rng(0).normal(size=len(ids)).astype(np.float32)
    found = session.run(tf.segment_max(values, ids))
    np.testing.assert_array_equal(found, [values[:100_001].max(), *values[100_001:]])


def test_long_lists_are_not_compared_pair_by_pair(session):
    numbers = np.arange(400_000)
    found = session.run(tf.setdiff1d(numbers, numbers[::2]).out)
    np.testing.assert_array_equal(found, numbers[1::2])


def test_many_draws_from_many_classes(session):
    logits = np.full((2, 100_000), -np.inf, np.float32)
    logits[0, [0, 99_999]], logits[1, 777] = np.log([1, 3]), 0
    first, second = session.run(tf.multinomial(logits, 200_000, seed=1))
    assert set(first) == {0, 99_999}
    assert set(second) == {777}
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.005)


def test_a_negative_count_of_repeats_is_an_error(session):
    with pytest.raises(tf.errors.InvalidArgumentError, match="-1 times"):
        session.run(tf.repeat([1, 2, 3], [2, -1, 2]))
