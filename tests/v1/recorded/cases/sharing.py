"""Variable scopes, get_variable, templates, initialisers and regularisers."""

import numpy as np


def make(tf, name="w"):
    return tf.get_variable(name, [2], initializer=tf.ones_initializer())


def nested_names(tf, given):
    made = []
    for name in "ab":
        with tf.name_scope("ignored"), tf.variable_scope("L") as scope:
            made += [make(tf, name), tf.Variable(1.0, name="v"), scope.original_name_scope]
    tf.Variable(0.0, name="w")
    with tf.variable_scope("x"), tf.variable_scope(scope):
        made += [make(tf, "c"), tf.constant(1)]
    with tf.variable_scope("y", auxiliary_name_scope=False):
        made += [make(tf), tf.constant(1)]
    return made, make(tf), [x.name for x in scope.trainable_variables()]


def default_names(tf, given):
    names = []

    def twice():
        for _ in range(2):
            with tf.variable_scope(None, "layer") as inner:
                names.extend([inner.name, inner.original_name_scope])

    twice()
    for _ in range(2):
        with tf.variable_scope("outer") as outer:
            twice()
    for scope in (outer, outer, tf.get_variable_scope()):
        with tf.variable_scope(scope):
            twice()
    twice()
    return names


def reuse(tf, given):
    with tf.variable_scope("a") as scope:
        first = make(tf)
        scope.reuse_variables()
        found = [tf.get_variable("w")]
    with tf.variable_scope("a", reuse=tf.AUTO_REUSE):
        found.append(make(tf))
        make(tf, "new")
    with tf.variable_scope("", reuse=True), tf.variable_scope("a", reuse=False):
        found.append(make(tf))
    with tf.variable_scope(scope):
        found.append(make(tf))
    return [x is first for x in found], tf.get_variable_scope().reuse


def scope_defaults(tf, given):
    settings = {
        "initializer": tf.constant_initializer(3),
        "regularizer": tf.contrib.layers.l2_regularizer(0.1),
        "dtype": tf.float64,
    }
    with tf.variable_scope("a", **settings), tf.variable_scope("b"):
        made = [tf.get_variable("w", [2]), tf.get_variable("u", 1, regularizer=tf.no_regularizer)]
    return made, tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)


def kinds_of_initializer(tf, given):
    return (
        tf.get_variable("array", initializer=np.arange(3.0)),
        tf.get_variable("number", initializer=2, trainable=False),
        tf.get_variable("function", initializer=lambda: [1.0]),
        tf.get_variable("class", [2], initializer=tf.ones_initializer),
        tf.get_variable("integers", [2], tf.int32, trainable=False),
        tf.get_local_variable("local", [], initializer=tf.zeros_initializer()),
    )


def custom_getters(tf, given):
    def doubled(getter, name, *args, **kwargs):
        return getter(name, *args, **kwargs) * 2

    def shifted(getter, *args, **kwargs):
        return getter(*args, **kwargs) + 1

    with tf.variable_scope("a", custom_getter=doubled):
        with tf.variable_scope("b", custom_getter=shifted):
            inner = make(tf)
        return inner, make(tf)


def templates(tf, given):
    x = given(2)
    late = tf.make_template("t", lambda x, by: x * make(tf) * by, by=2)
    early = tf.make_template("t", lambda x: x + make(tf), create_scope_now_=True)
    with tf.variable_scope("first"):
        results = [late(x), early(x)]
    return results, late(x), early(x), [v.name for v in late.trainable_variables]


def template_with_plain_variable(tf, given):
    template = tf.make_template("t", lambda: tf.Variable(1.0))
    return template(), template()


def second_use(*args, **settings):
    def case(tf, given):
        make(tf)
        with tf.variable_scope("", **settings):
            return tf.get_variable(*args)

    return case


def initializer(build, shapes=([], [3], [2, 3], [2, 1, 2, 3])):
    def case(tf, given):
        given.ignore("gradients")
        return [tf.get_variable(f"w{len(x)}", x, initializer=build(tf)) for x in shapes]

    return case


def regularizers(tf, given):
    layers, x = tf.contrib.layers, given(2, 3)
    return (
        layers.l1_regularizer(0.5)(x),
        layers.l2_regularizer(given.value(0.25))(x),
        layers.l1_l2_regularizer(0.5, 2.0)(x),
        layers.l2_regularizer(0.0)(x),
        given.run([tf.keras.regularizers.l1()(x), tf.keras.regularizers.l2(0.5)(x)]),
        layers.apply_regularization(layers.l1_regularizer(0.1), [x, make(tf)]),
        len(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)),
    )


INITIALIZERS = {
    "constant": lambda tf: tf.constant_initializer(0.5),
    "uniform": lambda tf: tf.random_uniform_initializer(-1, 2, seed=1),
    "normal": lambda tf: tf.random_normal_initializer(1, 2, seed=1),
    "truncated": lambda tf: tf.truncated_normal_initializer(stddev=0.1, seed=1),
    "unit_scaling": lambda tf: tf.uniform_unit_scaling_initializer(1.4, seed=1),
    "fan_out": lambda tf: tf.variance_scaling_initializer(3, "fan_out", "untruncated_normal", 1),
    "glorot_uniform": lambda tf: tf.glorot_uniform_initializer(1),
    "glorot_normal": lambda tf: tf.glorot_normal_initializer(1),
    "he_normal": lambda tf: tf.initializers.he_normal(1),
    "lecun_uniform": lambda tf: tf.initializers.lecun_uniform(1),
    "keras_uniform": lambda tf: tf.keras.initializers.RandomUniform(seed=1),
    "keras_truncated": lambda tf: tf.keras.initializers.TruncatedNormal(seed=1),
    "xavier": lambda tf: tf.contrib.layers.xavier_initializer(seed=1),
    "contrib_scaling": lambda tf: tf.contrib.layers.variance_scaling_initializer(seed=1),
}

CASES = {
    **{
        case.__name__: case
        for case in (
            nested_names,
            default_names,
            reuse,
            scope_defaults,
            kinds_of_initializer,
            custom_getters,
            templates,
            template_with_plain_variable,
            regularizers,
        )
    },
    **{name: initializer(build) for name, build in INITIALIZERS.items()},
    "short_constant": initializer(lambda tf: tf.constant_initializer([1, 2]), [[2, 2]]),
    "orthogonal": initializer(lambda tf: tf.orthogonal_initializer(2, 1), [[2, 3], [2, 2, 3]]),
    "identity": initializer(lambda tf: tf.initializers.identity(2.0), [[2, 3]]),
    "exists": second_use("w", [2]),
    "missing": second_use("other", [2], reuse=True),
    "other_shape": second_use("w", [3], reuse=True),
    "other_dtype": second_use("w", [2], "float64", reuse=True),
    "no_shape": second_use("other"),
    "value_and_shape": second_use("other", [1], None, [1.0]),
}
