"""Elementwise operations, operators, casts, reductions and products."""

import operator

import numpy as np


def unary(name, low=-2, high=2):
    return lambda tf, given: getattr(tf.math, name)(given(2, 3, low=low, high=high))


def binary(name, low=-2):
    return lambda tf, given: getattr(tf.math, name)(given(2, 3, low=low), given(3, shape=[3]))


def on_integers(name):
    return lambda tf, given: getattr(tf, name)(given.value([7, -7, 7, -7]), [2, 2, -2, -2])


def python_operator(name):
    def case(tf, given):
        function, x = getattr(operator, name), given(3, low=0.5)
        return function(x, 2), function(2, x), function(np.full(3, 1.5), x), function(x, x)

    return case


def reduction(name):
    def case(tf, given):
        reduce, x = getattr(tf, name), given(2, 3, 2)
        return reduce(x), reduce(x, -1), reduce(x, reduction_indices=[0, 2], keep_dims=True)

    return case


def second_derivative(tf, given):
    given.ignore("name", "shape")
    x = given(3)
    return tf.gradients(tf.tanh(x) * tf.nn.softmax(x), x)


UNARY = """abs negative sign square reciprocal exp expm1 sigmoid log_sigmoid sin cos tan atan sinh
    cosh tanh asinh floor ceil rint round"""
BINARY = """add subtract multiply divide truediv floordiv mod maximum minimum squared_difference
    divide_no_nan equal not_equal less less_equal greater greater_equal xdivy"""
ODD_NUMBERS = [0.0, np.nan, np.inf, -np.inf, 2.5, -0.5]

CASES = {
    "floor division of floats": lambda tf, given: given.value([1.0, 0.5, float("inf")]) // 0.1,
    "truncation of the lowest integer": lambda tf, given: [
        divide(given.value([-(2**31), -7, 7, -6]), 5) for divide in (tf.truncatediv, tf.truncatemod)
    ],
    "arcsine at its ends": lambda tf, given: [
        f(given.value([-1.0, 1])) for f in (tf.asin, tf.acos)
    ],
    "sign of NaN": lambda tf, given: tf.sign(given.value([float("nan"), -2] * 9)),
    "leak in doubles": lambda tf, given: given.run(
        tf.nn.leaky_relu(given.value([-1e9], "float64")) + 2e8
    ),
    "digamma at its poles": lambda tf, given: given.run(tf.digamma(given.value([0.0, -1, -30]))),
    **{name: unary(name) for name in UNARY.split()},
    **{name: unary(name, 1.1, 3) for name in ["sqrt", "rsqrt", "log", "log1p", "acosh"]},
    **{name: unary(name, -0.9, 0.9) for name in ["asin", "acos", "atanh"]},
    **{name: binary(name) for name in BINARY.split()},
    **{
        "integer " + name: on_integers(name)
        for name in ["div", "floordiv", "floor_div", "mod", "truncatediv", "truncatemod", "truediv"]
    },
    **{
        "operator " + name: python_operator(name)
        for name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "ge"]
    },
    **{name: reduction(name) for name in ["reduce_sum", "reduce_mean", "reduce_prod"]},
    **{name: reduction(name) for name in ["reduce_max", "reduce_min"]},
    "reduce_logsumexp": lambda tf, given: given.apart_from(
        "name", tf.reduce_logsumexp(given(2, 3), 1)
    ),
    "reduce_std": lambda tf, given: given.apart_from("name", tf.math.reduce_std(given(3, 2), 0)),
    "reduce_variance": lambda tf, given: given.apart_from(
        "name", tf.math.reduce_variance(given(3, 2))
    ),
    "reduce without a rank": lambda tf, given: tf.reduce_mean(given(2, 3, shape=None)),
    "reduce an axis without a rank": lambda tf, given: tf.reduce_sum(given(2, 3, shape=None), 1),
    "reduce no axes": lambda tf, given: tf.reduce_sum(given(2), []),
    "reduce a missing axis": lambda tf, given: tf.reduce_sum(given(2), 1),
    "reduce booleans": lambda tf, given: [
        reduce(given(2, 3) > 0, 1) for reduce in (tf.reduce_any, tf.reduce_all)
    ],
    "count_nonzero": lambda tf, given: given.apart_from(
        "name", tf.count_nonzero(given.value([[0, 1], [2, 3]]), 0)
    ),
    "argmax": lambda tf, given: [
        tf.argmax(given(3, 4)),
        tf.argmin(given(3, 4), dimension=1, output_type=tf.int32),
        tf.arg_max(given(3, 4), -1),
        tf.arg_min(given(3, 4), 0),
    ],
    "cumsum": lambda tf, given: [
        tf.cumsum(given(2, 3), 1, exclusive, reverse)
        for exclusive in (False, True)
        for reverse in (False, True)
    ],
    "atan2": lambda tf, given: tf.atan2(given(2, 3), given(2, 3)),
    "pow": lambda tf, given: tf.pow(given(2, 3, low=0.1), given(3, shape=[3])),
    "pow of a negative": lambda tf, given: tf.pow(given.value([-2.0, 0.0, 3.0]), 2),
    "pow of integers": lambda tf, given: tf.pow(given.value([2, -3]), 3),
    "xlogy": lambda tf, given: tf.math.xlogy(given.value([3.0, 2.0]), given.value([1.0, 3.0])),
    "div_no_nan by zero": lambda tf, given: tf.div_no_nan(given(2), given.value([0.0, 2.0])),
    "tests of odd numbers": lambda tf, given: [
        test(given.value(ODD_NUMBERS)) for test in (tf.is_nan, tf.is_inf, tf.is_finite, tf.round)
    ],
    "logic": lambda tf, given: [
        function(given.value([True, True, False]), [True, False, False])
        for function in (tf.logical_and, tf.logical_or, tf.logical_xor, operator.and_, operator.or_)
    ],
    "logical_not": lambda tf, given: ~given.value([True, False]),
    "logic on floats": lambda tf, given: tf.logical_not(given(2)),
    "add_n": lambda tf, given: tf.add_n([given(2, 2), given(2, 2, shape=None), given(2, 2)]),
    "add_n does not broadcast": lambda tf, given: tf.add_n([given(2, 2), given(2)]),
    "scalar_mul": lambda tf, given: given.apart_from("name", tf.scalar_mul(3, given(2))),
    "clip_by_value": lambda tf, given: tf.clip_by_value(given(2, 3), -0.5, 0.5),
    "casts": lambda tf, given: [
        tf.cast(given(3), tf.int32),
        tf.cast(given(3), "bool"),
        tf.cast(given(3), np.float64),
        tf.to_float(given.value([True, False])),
        tf.to_int64(given(3)),
        tf.cast(given(3), tf.float32),
    ],
    "matmul": lambda tf, given: tf.matmul(given(2, 3), given(3, 4)),
    "matmul transposed": lambda tf, given: tf.matmul(given(3, 2), given(4, 3), True, True),
    "matmul of batches": lambda tf, given: tf.matmul(given(2, 2, 3), given(2, 3), transpose_b=True),
    "matmul without a rank": lambda tf, given: tf.matmul(given(2, 3, shape=None), given(3, 2)),
    "matmul operator": lambda tf, given: np.ones((1, 2)) @ given(2, 3),
    "matmul of integers": lambda tf, given: tf.matmul(given.value([[1, 2]]), [[3], [4]]),
    "tensordot": lambda tf, given: [
        tf.tensordot(given(2, 3, 2), given(2, 3), 1),
        tf.tensordot(given(2, 3, 2), given(4, 2, 3), [[1, 2], [2, 1]]),
        tf.tensordot(given(2), given(3), 0),
        tf.tensordot(given(2, 3), given(2, 3), [1, -1]),
    ],
    "einsum": lambda tf, given: given.apart_from(
        "name",
        [
            tf.einsum("bij,bjk->bik", given(2, 2, 3), given(2, 3, 2)),
            tf.einsum("ij,kj", given(2, 3), given(2, 3)),
            tf.einsum("ij->j", given(2, 3)),
            tf.einsum("bi,ij,bj->b", given(2, 3), given(3, 2), given(2, 2)),
        ],
    ),
    "norm": lambda tf, given: given.apart_from(
        "name",
        [
            tf.norm(given(2, 3)),
            tf.norm(given(2, 3), 1, 1),
            tf.norm(given(2, 3), np.inf, 0, True),
            tf.norm(given(2, 3), 3, -1),
            tf.norm(given(2, 3), "fro", (0, 1)),
            tf.norm(given(2, 3), 1, (0, 1)),
        ],
    ),
    "second derivative": second_derivative,
    "stop_gradient": lambda tf, given: given(2) * tf.stop_gradient(given(2)),
}
