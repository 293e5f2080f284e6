"""Random operations give TensorFlow's numbers, from their own seed or the graph's."""


def drawn(build):
    def case(tf, given):
        tensor = build(tf, given)
        return given.run(tensor), tensor

    return case


def with_graph_seed(tf, given):
    tf.set_random_seed(1)
    return tf.random_uniform([2], seed=1)


def after(build):
    """What is drawn in and after a piece of graph, which TensorFlow seeds by its own count."""

    def case(tf, given):
        tf.set_random_seed(777)
        built = build(tf, given)
        last = tf.random_normal([2])
        return given.run([last, tf.trainable_variables(), [] if built is None else built])

    return case


def by_hand(tf, given):
    x = given(4, 3)
    for width in (5, 2):
        weights = tf.Variable(tf.truncated_normal([int(x.shape[1]), width], stddev=0.1))
        x = tf.nn.leaky_relu(tf.matmul(x, weights) + tf.Variable(tf.zeros([width])))
        tf.summary.histogram("weights", weights), tf.summary.histogram("x", x)
        x = tf.nn.dropout(tf.nn.dropout(x, 0.75), keep_prob=given.value(0.5))
    tf.ones([999]), tf.ones([1000]), tf.train.get_or_create_global_step()
    tf.get_variable("bias", [3], initializer=tf.constant_initializer(0.1))
    return x * tf.random_uniform(tf.shape(x))


def by_layers(tf, given):
    x = tf.layers.conv2d(given(2, 4, 4, 1), 2, 3, padding="same", activation=tf.nn.relu)
    x = tf.layers.flatten(tf.layers.max_pooling2d(x, 2, 2))
    x = tf.layers.dropout(tf.layers.dense(x, 3), 0.25, training=given.value(True))
    tf.layers.flatten(tf.zeros([2, 2, 2]))
    return tf.contrib.layers.fully_connected(x, 2)


def reading(shuffle):
    def build(tf, given):
        names = tf.train.string_input_producer(["rows.csv"], shuffle=shuffle)
        row = tf.decode_csv(tf.TextLineReader().read(names)[1], [[0.0], [0.0]])
        tf.train.shuffle_batch([row], 2, 8, 2) if shuffle else tf.train.batch([row[:1], row[1:]], 2)

    return build


CASES = {
    "graph seed, layers by hand": after(by_hand),
    "graph seed, library layers": after(by_layers),
    "graph seed, after a reader": after(reading(shuffle=False)),
    "graph seed, after a shuffling reader": after(reading(shuffle=True)),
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
