"""What the recorded cases cannot show of optimisers, embeddings and samplers."""

import tracemalloc

import numpy as np
import pytest

import tailrace.v1 as tf

SPARSE_OPTIMIZERS = {
    "descent": lambda: tf.train.GradientDescentOptimizer(0.1),
    "momentum": lambda: tf.train.MomentumOptimizer(0.1, 0.9),
    "adagrad": lambda: tf.train.AdagradOptimizer(0.1),
    "rms_prop": lambda: tf.train.RMSPropOptimizer(0.1),
    "lazy_adam": lambda: tf.contrib.opt.LazyAdamOptimizer(0.1),
}


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


@pytest.mark.parametrize("name", SPARSE_OPTIMIZERS)
def test_a_sparse_step_never_copies_the_table(session, name):
    table, ids = tf.Variable(tf.ones([20000, 40])), tf.placeholder(tf.int32, [None])
    optimizer = SPARSE_OPTIMIZERS[name]()
    gradients, _ = tf.clip_by_global_norm(tf.gradients(tf.gather(table, ids) ** 2, table), 5)
    train = optimizer.apply_gradients([(gradients[0], table)])
    session.run(tf.global_variables_initializer())
    feeds = {ids: np.arange(100) % 70}
    session.run(train, feeds)
    tracemalloc.start()
    session.run(train, feeds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20000 * 40 * 4 / 4
    rows = session.run(table)
    assert (rows[:70] < 1).all()
    assert (rows[70:] == 1).all()


def test_many_repeated_rows_add_up(session):
    random = np.random.default_rng(0)
    ids, rows = random.integers(0, 9, (20, 5)), random.integers(0, 9, (20, 5, 30)).astype("f4")
    table = tf.Variable(tf.zeros([64, 30]))
    session.run(table.initializer)
    session.run(tf.scatter_add(table, ids, rows).op)
    expected = np.zeros((64, 30))
    np.add.at(expected, ids, rows)
    np.testing.assert_array_equal(session.run(table), expected)


def test_a_bad_index_changes_no_variable(session):
    first, second = tf.Variable([1.0, 2.0]), tf.Variable([3.0, 4.0])
    ids = tf.placeholder(tf.int32, [2])
    both = tf.group(tf.scatter_add(first, [0], [1.0]), tf.scatter_update(second, ids, [0.0, 0.0]))
    session.run(tf.global_variables_initializer())
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"index -1 is not in \[0, 2\)"):
        session.run(both, {ids: [0, -1]})
    np.testing.assert_array_equal(session.run([first, second]), [[1, 2], [3, 4]])


def test_a_row_that_turns_infinite_is_reported(session):
    table = tf.Variable([1.0, 2.0], name="table")
    session.run(table.initializer)
    with pytest.warns(tf.TailraceWarning, match="table"):
        session.run(tf.scatter_add(table, [1], [np.inf]).op)


def test_word_vectors_learn_from_noise(session):
    tf.set_random_seed(1)
    words = np.arange(40)
    vectors, weights = (tf.get_variable(name, [40, 16]) for name in ("vectors", "weights"))
    biases, inputs = tf.Variable(tf.zeros([40])), tf.nn.embedding_lookup(vectors, words)
    losses = tf.nn.nce_loss(weights, biases, (words[:, None] + 1) % 40, inputs, 10, 40)
    train = tf.train.AdagradOptimizer(1.0).minimize(tf.reduce_mean(losses))
    session.run(tf.global_variables_initializer())
    for _ in range(300):
        session.run(train)
    guesses = session.run(tf.argmax(tf.matmul(inputs, weights, transpose_b=True) + biases, 1))
    assert np.mean(guesses == (words + 1) % 40) > 0.9


def test_sampled_losses_take_the_older_order_of_arguments(session):
    tables, labels, inputs = (tf.eye(5), tf.zeros([5])), [[1], [2]], tf.eye(2, 5)
    new, old = (
        tf.nn.sampled_softmax_loss(*tables, *pair, 3, 5, seed=1)
        for pair in ((labels, inputs), (inputs, labels))
    )
    np.testing.assert_array_equal(*session.run([new, old]))


def test_samplers_follow_their_distributions(session):
    even = tf.nn.uniform_candidate_sampler([[0]], 1, 4000, False, 5, seed=1)
    fixed = tf.nn.fixed_unigram_candidate_sampler(
        [[1]], 1, 4000, False, 5, num_reserved_ids=1, unigrams=[1, 0, 6, 3], seed=1
    )
    shares = [np.bincount(x) / 4000 for x in session.run([even[0], fixed[0]])]
    np.testing.assert_allclose(shares, [[0.2] * 5, [0, 0.1, 0, 0.6, 0.3]], rtol=0.15)


def test_unique_samples_never_repeat_a_class(session):
    sampled = tf.nn.log_uniform_candidate_sampler([[0]], 1, 29, True, 30).sampled_candidates
    draws = [tuple(session.run(sampled)) for _ in range(30)]
    assert {len(set(draw)) for draw in draws} == {29}
    assert len(set(draws)) == 30
    with pytest.raises(ValueError, match="31 different classes out of 30"):
        tf.nn.log_uniform_candidate_sampler([[0]], 1, 31, True, 30)


def test_slots_are_made_even_where_the_scope_reuses(session):
    weight = tf.get_variable("w", initializer=1.0)
    tf.get_variable_scope().reuse_variables()
    train = tf.train.AdamOptimizer(0.1).minimize(weight * weight)
    session.run(tf.global_variables_initializer())
    session.run(train)
    assert session.run(weight) == pytest.approx(0.9)


def test_a_second_variable_of_one_name_points_to_the_first(session):
    tf.get_variable("w", [1])
    with pytest.raises(ValueError, match=r"already exists, from .*test_training.py:\d+.*reuse"):
        tf.get_variable("w", [1])


def test_partitioned_variables_are_refused_by_name(session):
    with pytest.raises(NotImplementedError, match="partitioner"):
        tf.get_variable("w", [4], partitioner=lambda **_: [2])
