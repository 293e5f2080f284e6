"""tf.layers."""

import numpy as np


def layer(function, image, *args, ignore=(), **options):
    def case(tf, given):
        given.ignore(*ignore)
        outputs = getattr(tf.layers, function)(given(*image), *args, **options)
        given.fill_variables()
        return outputs

    return case


def names(items):
    return [item.name for item in items]


def scopes_and_reuse(tf, given):
    x = given(2, 3)

    def network(reuse):
        with tf.variable_scope("net", reuse=reuse):
            return tf.layers.dense(tf.layers.dense(x, 2, tf.nn.relu), 1)

    outputs = [network(False), network(True), tf.layers.dense(x, 1, name="last")]
    outputs += [tf.layers.dense(x, 1, name="last", reuse=True), tf.layers.dense(x, 1)]
    outputs.append(tf.layers.dense(x, 1, reuse=True))
    with tf.name_scope("ignored"):
        outputs.append(tf.layers.dense(x, 1, name="auto", reuse=tf.AUTO_REUSE))
    given.fill_variables()
    return outputs


def same_name_twice(tf, given):
    return [tf.layers.dense(given(1, 2), 1, name="twice") for _ in range(2)]


def classes(tf, given):
    first, second = tf.layers.Dense(2, "tanh"), tf.layers.Dense(2, name="own", trainable=False)
    third = tf.layers.Dense(1, name="own", kernel_initializer="ones")
    with tf.variable_scope("outer"):
        y = first(given(2, 3))
    outputs = [y, first.apply(given(1, 3)), third(y)]
    second(y)
    given.fill_variables()
    facts = [first.name, second.name, first.scope_name, second.scope_name, first.dtype]
    facts += [first.count_params(), str(first.compute_output_shape([5, 3]))]
    return outputs, facts, names(first.trainable_weights), names(second.non_trainable_variables)


def subclass(tf, given):
    class ScaledBy2D(tf.layers.Layer):
        def build(self, shape):
            self.factor = self.add_variable("factor", [shape[-1]], initializer=tf.ones_initializer)
            self.built = True

        def call(self, inputs, offset=0.0):
            return inputs * self.factor + tf.get_variable("late", []) + offset

    scaled = ScaledBy2D()
    outputs = scaled(given(2, 3)), scaled(given(2, 3), offset=1.0)
    given.fill_variables()
    return outputs


def regularizers(tf, given):
    l2, x = tf.contrib.layers.l2_regularizer(0.1), given(2, 3)
    for reuse in (False, True):
        options = {"kernel_regularizer": l2, "activity_regularizer": l2, "reuse": reuse}
        tf.layers.dense(x, 2, name="hidden", **options)
    given.fill_variables()
    return given.run(tf.losses.get_regularization_losses())


def scope_initializer(tf, given):
    with tf.variable_scope("outer", initializer=tf.constant_initializer(0.5)):
        return tf.layers.dense(given(2, 3), 2), tf.global_variables()


def dropout(tf, given):
    x, training = given(3, 4), tf.placeholder_with_default(False, [])
    switched = tf.layers.dropout(x, 0.3, seed=1, training=training)
    by_rows = tf.layers.dropout(x, 0.5, [None, 1], seed=2, training=True)
    trained = given.run([switched, tf.gradients(switched, x)], {training: True})
    return trained, given.run([switched, by_rows]), tf.layers.dropout(x), str(switched.shape)


def batch_normalization(*image, **options):
    def case(tf, given):
        given.ignore("name")
        x, training = given(*image), given.value(True)
        y = tf.layers.batch_normalization(x, momentum=0.8, training=training, **options)
        given.fill_variables()
        updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
        given.run(updates)
        given.run(updates, {training: False})
        inferred = given.run([y, tf.gradients(y, x)], {training: False})
        return y, inferred, len(updates), given.run(tf.global_variables())

    return case


def batch_normalization_flags(tf, given):
    given.ignore("name")
    x, counts = given(4, 2), []
    for options in ({}, {"training": True}, {"training": True, "trainable": False}):
        x = tf.layers.batch_normalization(x, **options) ** 2
        counts.append(len(tf.get_collection(tf.GraphKeys.UPDATE_OPS)))
    return x, counts, names(tf.trainable_variables())


def training_step(tf, given):
    x = tf.layers.conv2d(given(3, 4, 4, 1), 2, 3, padding="same", use_bias=False)
    x = tf.nn.relu(tf.layers.batch_normalization(x, training=given.value(True)))
    scores = tf.layers.dense(tf.layers.flatten(tf.layers.max_pooling2d(x, 2, 2)), 2)
    loss = tf.losses.sparse_softmax_cross_entropy(given.value([0, 1, 1]), scores)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    given.fill_variables()
    return [given.run([step, loss])[1] for _ in range(3)], given.run(tf.global_variables())


def transposed_open_sizes(tf, given):
    y = tf.layers.conv2d_transpose(given(1, 2, 2, 1, shape=[None, None, None, 1]), 1, 3, 2)
    given.fill_variables()
    return y


IMAGE = (1, 4, 4, 2)
CASES = {
    "dense": layer("dense", (2, 3), 2),
    "dense of sequences": layer("dense", (2, 2, 3), 2, "relu"),
    "dense of a vector": layer("dense", (3,), 2),
    "dense of an array": lambda tf, given: str(tf.layers.dense(np.ones((2, 3)), 2)),
    "dense of open features": lambda tf, given: tf.layers.dense(given(1, 2, shape=[1, None]), 2),
    "dense of integers": lambda tf, given: tf.layers.dense(given.value([[1, 2]]), 2),
    "dense with a misspelt argument": layer("dense", (2, 3), 2, kernel_initialiser=None),
    "scopes and reuse": scopes_and_reuse,
    "same name twice": same_name_twice,
    "classes": classes,
    "subclass": subclass,
    "regularizers": regularizers,
    "scope initializer": scope_initializer,
    "conv1d": layer("conv1d", (2, 5, 2), 2, 3, 2, "same"),
    "conv1d causal": layer("conv1d", (1, 5, 1), 2, 2, padding="causal", dilation_rate=2),
    "conv2d": layer("conv2d", IMAGE, 2, [3, 2], activation="relu"),
    "conv2d dilated": layer("conv2d", IMAGE, 1, 2, padding="SAME", dilation_rate=2, name="wide"),
    "conv2d of rows": layer("conv2d", (2, 16), 2, 3),
    "conv3d": layer("conv3d", (1, 2, 3, 3, 1), 2, 2),
    "conv2d_transpose": layer("conv2d_transpose", (2, 2, 2, 2), 1, 3, 2, "same"),
    "conv2d_transpose valid": layer("conv2d_transpose", (1, 2, 2, 1), 2, (3, 1), 2),
    "conv2d_transpose of open sizes": transposed_open_sizes,
    "separable_conv1d": layer(
        "separable_conv1d", (1, 5, 2), 2, 3, depth_multiplier=2, ignore=["name"]
    ),
    "separable_conv2d": layer("separable_conv2d", IMAGE, 3, 3, 2, "same"),
    "max_pooling1d": layer("max_pooling1d", (2, 5, 2), 2, 2, "same", ignore=["name"]),
    "max_pooling2d": layer("max_pooling2d", IMAGE, 2, 2),
    "average_pooling2d": layer("average_pooling2d", IMAGE, 3, 2, "same"),
    "pooling of one name twice": lambda tf, given: [
        tf.layers.max_pooling2d(given(1, 2, 2, 1), 2, 2, name="pool") for _ in range(2)
    ],
    "flatten": layer("flatten", (2, 2, 3)),
    "flatten channels first": layer("flatten", (1, 2, 3), data_format="channels_first"),
    "dropout": dropout,
    "batch normalization of rows": batch_normalization(4, 3),
    "batch normalization of images": batch_normalization(2, 2, 2, 2),
    "batch normalization unfused": batch_normalization(2, 2, 2, 2, fused=False, scale=False),
    "batch normalization of axis 1": batch_normalization(3, 2, 2, axis=1, center=False),
    "batch normalization of two axes": batch_normalization(3, 2, 2, axis=[1, 2]),
    "batch normalization flags": batch_normalization_flags,
    "training step": training_step,
}
