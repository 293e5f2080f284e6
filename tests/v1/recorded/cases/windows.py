"""Convolution, pooling, dropout and normalisation in tf.nn."""

import numpy as np


def unnamed(case):
    def wrapped(tf, given):
        given.ignore("name")
        return case(tf, given)

    return wrapped


def filled(given, *dims):
    return given(*dims, shape=dims)


def conv2d(*args, image=(2, 5, 4, 2), window=(3, 2, 2, 2), **options):
    return lambda tf, given: tf.nn.conv2d(given(*image), filled(given, *window), *args, **options)


def transposed(places, output_shape, *args):
    def case(tf, given):
        x, kernel = given(2, *places, 2), filled(given, 3, 3, 1, 2)
        return tf.nn.conv2d_transpose(x, kernel, output_shape, *args)

    return case


def pool(name, *args, image=(2, 5, 4, 2)):
    return lambda tf, given: getattr(tf.nn, name)(given(*image), *args)


def channels_first(function):
    """TensorFlow has these for GPUs only, so there the answer comes by way of transposes."""

    def case(tf, given):
        given.ignore("name")
        x, kernel = given(1, 2, 5, 4), filled(given, 3, 2, 2, 2)
        if tf.__name__ != "tensorflow":
            return function(tf, x, kernel, [1, 1, 2, 1], "NCHW")
        y = function(tf, tf.transpose(x, [0, 2, 3, 1]), kernel, [1, 2, 1, 1], "NHWC")
        return tf.transpose(y, [0, 3, 1, 2])

    return case


def open_sizes(tf, given):
    x = given(1, 5, 4, 1, shape=[None, None, None, 1])
    y = tf.nn.conv2d(x, filled(given, 3, 3, 1, 2), [1, 2, 2, 1], "SAME")
    return y, tf.nn.max_pool(y, 2, 2, "SAME"), tf.nn.avg_pool(y, 2, 1, "SAME")


def transposed_with_open_rows(tf, given):
    given.ignore("shape")
    x = given(2, 2, 2, 1)
    sizes = tf.stack([tf.shape(x)[0], 4, 3, 2])
    return tf.nn.conv2d_transpose(x, filled(given, 3, 3, 2, 1), sizes, [1, 2, 2, 1])


def transposed_with_fed_sizes(tf, given):
    given.ignore("shape")
    sizes = given.value([1, 4, 3, 2], shape=[4])
    return tf.nn.conv2d_transpose(given(1, 2, 2, 1), filled(given, 3, 3, 2, 1), sizes, 2)


def ties(tf, given):
    x = given.value(np.round(given.array(1, 5, 5, 2, low=-3, high=-1)))
    return tf.nn.max_pool(x, 2, 2, "SAME"), tf.nn.max_pool(x, 3, 1, "SAME")


def second_derivative(tf, given):
    given.ignore("name", "shape")
    x = given(1, 4, 4, 1, low=-0.3, high=0.3)
    y = tf.tanh(tf.nn.conv2d(x, filled(given, 3, 3, 1, 2), 1, "SAME"))
    return tf.gradients(tf.square(tf.nn.max_pool(y, 2, 2, "VALID")), x)


def dropout(tf, given):
    x = given(3, 4)
    return [
        tf.nn.dropout(x, 0.7, seed=1),
        tf.nn.dropout(x, rate=given.value(0.25), seed=2),
        tf.nn.dropout(x, 0.5, noise_shape=[1, 4], seed=3),
        tf.nn.dropout(x, given.value(1.0)),
        tf.nn.dropout(x, given.value(2.0)),
        tf.nn.dropout(x, 1.0) is x,
    ]


def dropout_values(tf, given):
    given.ignore("gradients")  # They come from another run, and so from other masks.
    return dropout(tf, given)


def dropout_gradient(tf, given):
    x = given(3, 4)
    y = tf.nn.dropout(x, 0.7, seed=1)
    return [given.run([y, tf.gradients(y * y, x)]) for _ in range(2)]


def batch_normalization(tf, given):
    x = given(4, 3)
    mean, variance = tf.nn.moments(x, [0])
    normalized = tf.nn.batch_normalization(x, mean, variance, given(3), given(3), 1e-3)
    return mean, variance, normalized, tf.nn.batch_normalization(x, mean, variance, None, None, 1)


def fused(tf, given):
    x, scale, offset = given(2, 2, 2, 3), filled(given, 3), filled(given, 3)
    y, mean, variance = tf.nn.fused_batch_norm(x, scale, offset)
    known = np.float32([0, 1, 2]), np.float32([1, 2, 3])
    inferred = tf.nn.fused_batch_norm(x, scale, offset, *known, is_training=False)[0]
    return y, inferred, given.run([mean, variance])


CASES = {
    "conv2d same": conv2d([1, 1, 1, 1], "SAME"),
    "conv2d strided": conv2d([1, 2, 3, 1], "SAME"),
    "conv2d valid": conv2d(2, "VALID"),
    "conv2d explicit": conv2d(2, [[0, 0], [2, 0], [1, 1], [0, 0]]),
    "conv2d pointwise": conv2d(2, "SAME", window=(1, 1, 2, 3)),
    "conv2d wrong channels": conv2d(1, "SAME", window=(3, 3, 3, 1)),
    "conv2d window too large": conv2d(1, "VALID", window=(7, 7, 2, 1)),
    "conv2d wrong rank": conv2d(1, "SAME", image=(2, 5, 2)),
    "conv2d lower-case padding": conv2d(1, "same"),
    "conv2d channels first": channels_first(
        lambda tf, x, kernel, strides, form: tf.nn.conv2d(x, kernel, strides, "SAME", True, form)
    ),
    "pool channels first": channels_first(
        lambda tf, x, kernel, strides, form: tf.nn.max_pool(x, 2, strides, "SAME", form)
    ),
    "open sizes": open_sizes,
    "open rank": lambda tf, given: tf.nn.conv2d(
        given(1, 3, 3, 1, shape=None), filled(given, 2, 2, 1, 2), 1, "VALID"
    ),
    "conv1d": unnamed(
        lambda tf, given: tf.nn.conv1d(given(2, 7, 2), filled(given, 3, 2, 2), 2, "SAME")
    ),
    "conv3d": lambda tf, given: tf.nn.conv3d(
        given(1, 3, 3, 3, 1), filled(given, 2, 2, 2, 1, 2), [1, 1, 2, 1, 1], "SAME"
    ),
    "convolution": lambda tf, given: tf.nn.convolution(
        given(1, 4, 4, 1), filled(given, 2, 2, 1, 2), "VALID", [2, 1]
    ),
    "atrous": unnamed(
        lambda tf, given: tf.nn.atrous_conv2d(
            given(1, 5, 6, 1), filled(given, 3, 2, 1, 2), 2, "SAME"
        )
    ),
    "depthwise": lambda tf, given: tf.nn.depthwise_conv2d(
        given(1, 4, 4, 2), filled(given, 3, 3, 2, 2), [1, 2, 2, 1], "SAME"
    ),
    "separable": lambda tf, given: tf.nn.separable_conv2d(
        given(1, 5, 5, 2),
        filled(given, 2, 2, 2, 2),
        filled(given, 1, 1, 4, 3),
        [1, 1, 1, 1],
        "VALID",
        [2, 2],
    ),
    "transposed same": transposed((3, 2), [2, 5, 4, 1], [1, 2, 2, 1]),
    "transposed valid": transposed((2, 2), [2, 6, 5, 1], [1, 2, 2, 1], "VALID"),
    "transposed with open rows": transposed_with_open_rows,
    "transposed with fed sizes": transposed_with_fed_sizes,
    "transposed 1-D": unnamed(
        lambda tf, given: tf.nn.conv1d_transpose(
            given(1, 3, 2), filled(given, 3, 1, 2), [1, 6, 1], 2
        )
    ),
    "transposed atrous": unnamed(
        lambda tf, given: tf.nn.atrous_conv2d_transpose(
            filled(given, 1, 4, 4, 1), filled(given, 3, 3, 1, 1), [1, 4, 4, 1], 2, "SAME"
        )
    ),
    "max_pool": pool("max_pool", [1, 2, 2, 1], [1, 2, 2, 1], "SAME"),
    "max_pool overlapping": pool("max_pool", [1, 3, 2, 1], [1, 2, 1, 1], "VALID"),
    "max_pool ties": ties,
    "max_pool across channels": lambda tf, given: given.run(
        tf.nn.max_pool(given(1, 2, 2, 4), [1, 1, 1, 2], [1, 1, 1, 2], "VALID")
    ),
    "avg_pool": pool("avg_pool", 3, 2, "SAME"),
    "avg_pool valid": pool("avg_pool", [2, 3], 1, "VALID"),
    "max_pool1d": unnamed(pool("max_pool1d", 3, 2, "SAME", image=(2, 6, 2))),
    "avg_pool3d": pool("avg_pool3d", 2, 2, "SAME", image=(1, 3, 3, 3, 1)),
    "pool": unnamed(pool("pool", [2, 2], "MAX", "VALID", [2, 1])),
    "depth_to_space": lambda tf, given: tf.depth_to_space(given(1, 2, 1, 8), 2),
    "space_to_depth": lambda tf, given: tf.nn.space_to_depth(given(1, 2, 4, 2), 2),
    "space_to_depth of odd sizes": lambda tf, given: tf.space_to_depth(given(1, 3, 4, 1), 2),
    "extract_image_patches": lambda tf, given: tf.extract_image_patches(
        filled(given, 1, 4, 3, 2), [1, 2, 2, 1], [1, 2, 2, 1], [1, 2, 1, 1], "SAME"
    ),
    "second derivative": second_derivative,
    "dropout": dropout_values,
    "dropout gradient": dropout_gradient,
    "dropout of nothing kept": lambda tf, given: tf.nn.dropout(given(2), 0.0),
    "dropout of integers": lambda tf, given: tf.nn.dropout([1, 2], 0.5),
    "batch_normalization": batch_normalization,
    "moments kept": lambda tf, given: tf.nn.moments(given(2, 3, 2), [0, 1], keep_dims=True),
    "weighted_moments": unnamed(
        lambda tf, given: tf.nn.weighted_moments(given(3, 2), [0], given(3, 1, low=0.5))
    ),
    "fused_batch_norm": fused,
    "lrn": lambda tf, given: tf.nn.lrn(given(1, 2, 2, 6), 2, bias=1.5, alpha=0.3, beta=0.75),
    "lrn defaults": lambda tf, given: tf.nn.local_response_normalization(given(1, 1, 2, 4)),
}
