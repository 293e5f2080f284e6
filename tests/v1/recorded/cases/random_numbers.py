"""Random operations with a seed of their own give TensorFlow's numbers, run after run."""


def drawn(build):
    def case(tf, given):
        tensor = build(tf, given)
        return given.run(tensor), tensor

    return case


def with_graph_seed(tf, given):
    tf.set_random_seed(1)
    return tf.random_uniform([2], seed=1)


CASES = {
    "uniform": drawn(lambda tf, given: tf.random_uniform([2, 3], -1, 3, seed=1)),
    "uniform scalar": drawn(lambda tf, given: tf.random_uniform([], seed=1)),
    "uniform doubles": drawn(lambda tf, given: tf.random.uniform([3], dtype=tf.float64, seed=2)),
    "uniform halves": drawn(lambda tf, given: tf.random.uniform([3], dtype=tf.float16, seed=2)),
    "uniform int32": drawn(lambda tf, given: tf.random_uniform([5], -3, 100, tf.int32, seed=3)),
    "uniform int64": drawn(lambda tf, given: tf.random_uniform([3], 0, 2**40, tf.int64, seed=3)),
    "uniform like a feed": drawn(
        lambda tf, given: tf.random_uniform(tf.shape(given(3, 2)), seed=4)
    ),
    "uniform integers without a bound": lambda tf, given: tf.random_uniform([1], dtype=tf.int32),
    "normal": drawn(lambda tf, given: tf.random_normal([7], 1, 2, seed=1)),
    "normal doubles": drawn(lambda tf, given: tf.random.normal([3], dtype=tf.float64, seed=1)),
    "truncated": drawn(lambda tf, given: tf.truncated_normal([9, 7], 1, 0.5, seed=5)),
    "truncated doubles": drawn(lambda tf, given: tf.truncated_normal([41], dtype="double", seed=5)),
    "graph seed and own seed": drawn(with_graph_seed),
}
