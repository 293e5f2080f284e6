"""Lookups, scatters, candidate samplers and sampled losses."""

import numpy as np


def lookups(tf, given):
    table, ids = tf.Variable(given.array(5, 2)), given.value([[4, 0], [4, 1]])
    return tf.nn.embedding_lookup(table, ids), tf.nn.embedding_lookup(table, 3, name="one")


def limited_and_sharded(tf, given):
    given.ignore("name")
    shards, ids = [tf.Variable(given.array(n, 2)) for n in (3, 2)], given.value([4, 0, 1, 3, 2])
    return (
        tf.nn.embedding_lookup(shards[0], [[0, 1], [2, 2]], max_norm=1.0),
        tf.nn.embedding_lookup(shards, ids),
        tf.nn.embedding_lookup(shards, ids, "div"),
    )


def scatters(tf, given):
    table, states = tf.Variable(given.array(3, 2)), []
    for update in (
        tf.scatter_update(table, given.value([2, 0, 2]), given(3, 2)),
        tf.scatter_add(table, [1, 1], given(2, 2)),
        tf.scatter_sub(table, 0, [1, 2]),
        tf.scatter_update(table, [0, 1], table[1:]),
        tf.scatter_nd_update(table, [[0, 1], [2, 0]], [5, 6]),
        tf.scatter_nd_add(table, [[1], [1]], given(2, 2)),
        tf.scatter_nd_sub(table, [[1, 1]], [3]),
    ):
        given.run(update.op)
        states.append(given.run(table))
    return states


def log_uniform(unique, count, classes):
    return lambda tf, given: given.run(
        tf.nn.log_uniform_candidate_sampler([[0, 3], [5, 1]], 2, count, unique, classes, seed=3)
    )


def expected_counts(tf, given):
    options = {"distortion": 0.5, "num_reserved_ids": 1, "unigrams": [1, 4, 9]}
    fixed = tf.nn.fixed_unigram_candidate_sampler([[1, 3]], 2, 5, False, 4, **options)
    return fixed.true_expected_count, tf.nn.uniform_candidate_sampler([[1]], 1, 3, False, 8)[2]


def sampled_loss(name, num_true, **options):
    def case(tf, given):
        given.ignore("name")
        weights, biases = tf.Variable(given.array(6, 3)), tf.Variable(given.array(6))
        labels = given.value(np.array([[1, 4], [5, 0]])[:, :num_true])
        counts = given.array(2, num_true, low=0.1), given.array(3, low=0.1)
        loss = getattr(tf.nn, name)(
            weights, biases, labels, given(2, 3), 3, 6, num_true, ([4, 1, 2], *counts), **options
        )
        return loss

    return case


def seeded_loss(tf, given):
    tables = given.array(30, 2), given.array(30)
    return given.run(
        tf.nn.sampled_softmax_loss(*tables, given.value([[2]]), given(1, 2), 8, 30, seed=1)
    )


CASES = {
    "lookups": lookups,
    "limited_and_sharded": limited_and_sharded,
    "id_out_of_range": lambda tf, given: tf.nn.embedding_lookup(given(2, 2), given.value([2])),
    "scatters": scatters,
    "log_uniform": log_uniform(False, 9, 1000),
    "log_uniform_without_repeats": log_uniform(True, 2, 1000),
    "log_uniform_with_repeats": log_uniform(True, 12, 20),
    "log_uniform_of_all": log_uniform(True, 6, 6),
    "expected_counts": expected_counts,
    "nce": sampled_loss("nce_loss", 1),
    "nce_of_two": sampled_loss("nce_loss", 2, remove_accidental_hits=True),
    "softmax": sampled_loss("sampled_softmax_loss", 1),
    "softmax_of_two": sampled_loss("sampled_softmax_loss", 2, remove_accidental_hits=False),
    "seeded_loss": seeded_loss,
}
