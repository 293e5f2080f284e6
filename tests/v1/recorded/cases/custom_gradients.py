"""Functions with gradients of their own."""

import numpy as np


def with_rule(tf, function, rule):
    return tf.custom_gradient(lambda *x: (function(*x), rule))


def clipped(tf, x):
    return with_rule(tf, tf.identity, lambda dy: tf.clip_by_value(dy, -0.3, 0.5))(x)


def stable_softplus(tf, x):
    @tf.custom_gradient
    def softplus(x):
        e = tf.exp(x)
        return tf.log(1 + e), lambda dy: dy * (1 - 1 / (1 + e)) * 2

    return softplus(x)


def residual_layers(tf, given):
    x = given(2, 3)
    for _ in range(3):
        x = x + tf.tanh(clipped(tf, tf.matmul(x, tf.Variable(given.array(3, 3))))) * x
    return x


def reversal(tf, given):
    x, strength = given(2, 3), given.value(0.25)
    return with_rule(tf, tf.identity, lambda dy: -strength * dy)(x * x) + strength


def several(tf, given):
    @tf.custom_gradient
    def pair(a, b, count):
        def rule(first, second, third):
            return [first * first + second, None, None]

        return {"first": a * b, "second": a + b, "third": count + 1}, rule

    a, b = given(3), given(3)
    return pair(a, b, 2)["first"], pair(a, a, 2)


def with_variables(tf, given):
    weights = tf.Variable(given.array(3, 2), use_resource=True)

    @tf.custom_gradient
    def binary_layer(x):
        def rule(dy, variables=None):
            assert variables == [weights]
            return tf.matmul(dy, weights, transpose_b=True), [tf.matmul(x, dy, transpose_a=True)]

        return tf.matmul(x, tf.round(weights)), rule

    return binary_layer(given(2, 3)) * weights[0]


def variable_as_argument(tf, given):
    weights = tf.Variable(given.array(3))
    return with_rule(tf, tf.sign, tf.identity)(weights) * weights


def second_order(tf, given):
    x, w = given(3), given(3)
    y = tf.tanh(stable_softplus(tf, tf.sin(stable_softplus(tf, x * w)) * w)) * x
    return tf.gradients(y, x)


def inner_tensors(tf, given):
    x = given(3)
    before = x * x
    after = clipped(tf, before)
    y = tf.exp(after) + before
    return (
        tf.gradients(y, [x, before, after]),
        tf.gradients(y, [x, after], stop_gradients=after),
        tf.gradients([y, after], before, [x, None]),
        given.run(tf.gradients(y, x), {after: np.zeros(3)}),
    )


def looked_up(tf, given):
    table = tf.Variable(given.array(4, 2))
    y = clipped(tf, tf.gather(table, [3, 0])) * tf.gather(table, [0, 0])
    return type(tf.gradients(y, table)[0]).__name__, y


def trained(tf, given):
    weights = tf.Variable(given.array(3, 2))
    outputs = tf.matmul(given(4, 3), with_rule(tf, tf.sign, lambda dy: dy)(weights))
    step = tf.train.MomentumOptimizer(0.1, 0.5).minimize(tf.reduce_sum(clipped(tf, outputs) ** 2))
    for _ in range(4):
        given.run(step)
    return given.run(weights)


def unmentioned_variable(tf, given):
    weight = tf.Variable(2.0)
    return with_rule(tf, lambda x: x * weight, lambda dy: dy)(given(2))


def values_only(case):
    return lambda tf, given: given.apart_from("name shape", case(tf, given))


CASES = {
    "clipped": lambda tf, given: clipped(tf, given(2, 3)),
    "closure": lambda tf, given: stable_softplus(tf, given(3)),
    "one inside another": lambda tf, given: with_rule(tf, lambda x: clipped(tf, x), tf.square)(
        given(3)
    ),
    "variable as argument": variable_as_argument,
    "residual layers": residual_layers,
    "reversal": reversal,
    "several": several,
    "with variables": with_variables,
    "second order": values_only(second_order),
    "inner tensors": values_only(inner_tensors),
    "looked up": values_only(looked_up),
    "trained": trained,
    "after a loop": values_only(lambda tf, given: clipped(tf, tf.map_fn(tf.square, given(3)))),
    "within one trip": values_only(
        lambda tf, given: given.apart_from(
            "gradients", tf.map_fn(lambda x: tf.gradients(clipped(tf, x) * x, x)[0], given(3))
        )
    ),
    "unmentioned variable": unmentioned_variable,
    "too few gradients": lambda tf, given: with_rule(tf, tf.add, tf.identity)(given(2), given(2)),
    "keyword": lambda tf, given: tf.custom_gradient(lambda x: (x, tf.identity))(x=given(2)),
}
