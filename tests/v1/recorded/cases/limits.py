"""Values at the ends of an operation's range, and inputs that it must not pass over."""

import numpy as np


def values_only(case):
    return lambda tf, given: given.apart_from("name shape", case(tf, given))


def sharded(*ids):
    return lambda tf, given: tf.nn.embedding_lookup([given(3, 2), given(2, 2)], given.value(ids))


def replaced(text, pattern, rewrite="-"):
    return lambda tf, given: tf.regex_replace([text, ""], pattern, rewrite)


def diagonal_normals(tf, given):
    kinds = tf.contrib.distributions
    first, second = (kinds.MultivariateNormalDiag(given(2, 3), given(2, 3)) for _ in range(2))
    return first.log_prob(given(2, 3)), first.entropy(), first.kl_divergence(second)


def many_branches(tf, given):
    branches = [lambda i=i: tf.constant(i) for i in range(250)]
    index = given.value(0)
    chosen = tf.switch_case(index, branches)
    return [given.run(chosen, {index: i}) for i in (0, 1, 124, 125, 248, 249, 250, -1)]


def first_of_many(tf, given):
    x = given.value(0)
    chosen = tf.case([(x < i, lambda i=i: x * 0 + i) for i in range(11)], lambda: tf.constant(-1))
    return [given.run(chosen, {x: i}) for i in range(-1, 12)]


def uneven_segments(tf, given):
    ids = given.value([4, 0, 4, 4, 1, 4, 4, 1, 4])
    tied = given.value(np.round(given.array(9, 2)))
    return (
        tf.unsorted_segment_max(tied, ids, 6)[::4],
        tf.unsorted_segment_min(tied, ids, 6)[:2],
        tf.unsorted_segment_prod(given(9, 2), ids, 6),
        tf.unsorted_segment_max(tf.cast(tied, tf.int32), ids, 6),
    )


def changed_gradient(change):
    def case(tf, given):
        table = tf.Variable(given.array(4, 2))
        [rows] = tf.gradients(tf.gather(table, [1, 3, 1]), table, given.array(3, 2))
        changed = change(tf, rows, table)
        return given.run([changed.values, changed.indices])

    return case


def loss_in_another_graph(tf, given):
    with tf.Graph().as_default() as other:
        x = tf.ones([2, 2])
    tf.losses.mean_pairwise_squared_error(x, x)
    return len(other.get_collection("losses")), len(tf.losses.get_losses())


CASES = {
    "clipped rows": changed_gradient(lambda tf, rows, _: tf.clip_by_value(rows, -0.3, 0.3)),
    "scaled rows": changed_gradient(lambda tf, rows, _: tf.scalar_mul(2.0, rows)),
    "cast rows": changed_gradient(lambda tf, rows, _: tf.cast(rows, tf.float64)),
    "gated rows": changed_gradient(lambda tf, rows, _: tf.tuple([rows])[0]),
    "multiplied rows": changed_gradient(
        lambda tf, rows, x: tf.contrib.slim.learning.multiply_gradients([(rows, x)], {x: 2.0})[0][0]
    ),
    "cast sparse tensor": lambda tf, given: (
        tf.cast(tf.SparseTensor([[0]], [1], [2]), "float").values
    ),
    "loss in another graph": loss_in_another_graph,
    "shards of unknown length": sharded(4, 0, 3),
    "id past the last shard": sharded(6),
    "negative id in shards": sharded(-1),
    "moments in half precision": lambda tf, given: [
        *tf.nn.moments(tf.constant([0] * 63 + [1024], tf.float16), [0]),
        *tf.nn.weighted_moments(tf.constant([0, 512], tf.float16), [0], [3.0, 1.0]),
    ],
    "huge inverse hyperbolics": lambda tf, given: [
        tf.asinh(tf.constant([1e20, -1e30, 9e18, 1e19])),
        tf.acosh(tf.constant([1e20, 3e38])),
    ],
    "truncated remainder of floats": lambda tf, given: tf.truncatemod(
        tf.constant([1e10, -7.5, 7.5, -1e10]), [3.0, 2.0, -2.0, -3.0]
    ),
    "mask longer than its dtype": lambda tf, given: tf.sequence_mask(given.value([3], "int8"), 140),
    "roll by arrays": lambda tf, given: tf.roll(given(2, 3), np.array([1, 2]), np.array([0, 1])),
    "difference of sets": lambda tf, given: [
        tf.setdiff1d(given.value([1, 5, 2, 5, 3]), given.value([3, 1, 9, 1])),
        tf.setdiff1d([2, 2], np.zeros(0, "int32")),
        tf.setdiff1d(["b", "a", "c"], ["a"]),
    ],
    "negative number in bincount": lambda tf, given: tf.bincount(given.value([1, -1])),
    "not a permutation": lambda tf, given: tf.invert_permutation(given.value([0, 0, 2])),
    "negative sorted segment": lambda tf, given: tf.segment_sum(given(2), given.value([-1, 0])),
    "falling histogram": lambda tf, given: tf.histogram_fixed_width(
        given(2), given.value([3.0, 0.0])
    ),
    "class out of range": lambda tf, given: tf.distributions.Categorical(given(2, 3)).prob([3, 0]),
    "pairwise weights of rows": lambda tf, given: tf.losses.mean_pairwise_squared_error(
        given(3, 3), given(3, 3), given(3)
    ),
    "penalty of zero": lambda tf, given: tf.keras.regularizers.l2(0.0)(given(3)) + 1.0,
    "negative scales": diagonal_normals,
    "many branches": many_branches,
    "first of many": first_of_many,
    "uneven segments": uneven_segments,
    "pattern of anything": replaced("abc", ".*"),
    "pattern that may be empty": replaced("abxd", "x*"),
    "lazy pattern": replaced("abxd", "x*?"),
    "end before a newline": replaced("ab\n$b", "b$|[$]"),
    "end of each line": replaced("ab\nbb\n", "(?m)b$"),
    "end of the text": replaced("b\nb", r"b\z"),
    "vertical tab": replaced("a\x0bb c\x0b,", r"\s|[\s,]"),
    "case of any letter": replaced("É é ü", r"(?i)é|[Ü]|\w"),
    "class without its brackets": replaced("a:b", "[:alpha:]"),
    "class with a bracket": replaced("a]1b", "[][:digit:]]"),
    "braces without a count": replaced("aab{,2}", "b{,2}"),
    "group that took no part": replaced("ab b", "(a)?b", r"<\1\\\0>"),
}
CASES = {name: values_only(case) for name, case in CASES.items()}
