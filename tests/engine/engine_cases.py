"""One table of small graphs. It holds every gradient to finite differences, and every executor
to the interpreter. N stands for the number of rows."""

from typing import NamedTuple

import numpy as np

from tailrace import engine as e
from tailrace.engine import factorizations as f

N = e.Size(0)


class Input(NamedTuple):
    shape: tuple
    dtype: str = "float"  # Whichever float the test asks for, or a NumPy dtype.
    low: float = -2
    high: float = 2
    density: float = 1

    def type(self, float_dtype):
        return e.Type(np.dtype(float_dtype if self.dtype == "float" else self.dtype), self.shape)

    def draw(self, random, rows, float_dtype):
        shape = e.concrete(self.shape, [rows])
        values = random.uniform(self.low, self.high, shape) * (random.random(shape) < self.density)
        values = values > 0 if self.dtype == "?" else values
        return np.asarray(values).astype(self.type(float_dtype).dtype)


def positive(*shape):
    return Input(shape, low=0.2, high=3)


def whole(*shape, dtype="i4", low=-9, high=9):
    return Input(shape, dtype, low, high)


def sparse(*shape):
    return Input(shape, density=0.15)


def rows(x):
    return e.length(x, 0)


def total(x, axes=None):
    return e.reduce(e.SUM, x, axes)


def flipped(x):
    return e.swap_last_axes(x)


def nonzero(x):
    return e.SELECT(e.EQUAL(x, 0), 1, x)


def data_sized(x):
    """The same values, with a row count that only the run will tell."""
    return e.gather(x, e.reshape(e.NONZERO(e.full([rows(x)], True, bool)), [-1]))


def definite(x):
    square = x @ flipped(x)
    return square + f.identity_like(square)


def squared(x):
    """For vectors whose signs are arbitrary."""
    return x * x


def recurrence(x, start, w):
    def step(given):
        state, row, w = given
        return e.Outcome([e.TANH(state * 0.3 + row * w), state * row])

    last, stacked = e.scan(step, [start], [x], [w]).results
    return stacked + last


def network(x, w, b, reverse=False):
    """A recurrence along the second axis, whose weight gradients are summed over rows and trips."""

    def step(given):
        state, row, w, b = given
        gates = e.TANH(e.concat([row, state], 1) @ (w * 0.1) + b)
        state = e.take(gates, 1, 0, 16) * state + e.take(gates, 1, 16, 16)
        return e.Outcome([state, state * e.constant(np.arange(16), x.dtype)])

    start = e.full([rows(x), 16], 0.5, x.dtype)
    last, stacked = e.scan(step, [start], [x], [w, b], 1, reverse, may_unroll=False).results
    return stacked + e.expand_dims(last, 1)


def nested(x, w):
    """The outer loop swaps what it carries, and the inner one is in a branch."""

    def inner(given):
        state, row, w = given
        return e.Outcome([e.SIN(state @ w + row)])

    def looping(given):
        state, rows, w = given
        return e.scan(inner, [state], [rows], [w], 1, may_unroll=False)

    def outer(given):
        a, b, rows, flag, w = given
        [a] = e.cond(flag, looping, lambda given: e.Outcome([-given[0]]), [a, rows, w]).results
        return e.Outcome([b, a])

    start, flags = total(x, [1, 2]), e.constant([True, False, True])
    ends = e.scan(
        outer, [start, -start], [e.transpose(x, [1, 0, 2, 3]), flags], [w], may_unroll=False
    )
    return ends.results[0] * ends.results[1]


def with_constants(x, start):
    """What is carried and what is stacked each use arrays of their own, in a branch too."""

    def scaled(x, *factors):
        return x * e.constant(factors, x.dtype)

    def turned(*factors):
        return lambda given: e.Outcome([scaled(e.CUMULATIVE_SUM(given[0], axis=1), *factors)])

    def step(given):
        state, row, flag = given
        [new] = e.cond(flag, turned(0.1, 0.2, 0.3), turned(-0.3, 0.4, 0.1), [state]).results
        [shown] = e.cond(flag, turned(4, 5, 6), turned(3, 2, 1), [row]).results
        return e.Outcome([scaled(new, 1, -1, 2) + row, scaled(state, 7, 8, 9) + shown])

    flags = e.constant([True, False, False, True])
    last, stacked = e.scan(step, [start], [x, flags], [], may_unroll=False).results
    return scaled(stacked + last, 0.5, 0.25, 1)


def filled(x, count):
    """A loop that adds to one row of what it carries at each trip."""

    def trip(given):
        _, left, table = given
        row = e.gather(table, left % 5)
        return e.Outcome([left > 1, left - 1, e.scatter_add(table, (left + 2) % 5, row * 0.5)])

    return e.while_loop(trip, [count > 0, count, x], []).results[2]


def one_sum(x, y, w):
    """Products and sums that go into one total, and a product of which only a part is used."""
    wide = e.take(x @ w, 1, 3, 17)
    return (
        flipped(x) @ wide
        + flipped(y) @ wide
        + flipped(x * y) @ (wide * 2)
        + (total(wide, 0) + total(wide * wide, 0))
    )


def repeated(x, count):
    def trip(given):
        _, left, y, x = given
        return e.Outcome([left > 1, left - 1, e.SIN(y) * x])

    return e.while_loop(trip, [count > 0, count, x], [x]).results[2]


def branched(x, w):
    def product(given):
        return e.Outcome([e.TANH(given[0] @ given[1])])

    def square(given):
        return e.Outcome([given[0] * given[0]])

    return sum(
        e.cond(flag, product, square, [x, w]).results[0] for flag in (total(w) > 0, total(w) <= 0)
    )


def rows_reversed(x):
    return e.cast(e.as_node(rows(x) - 1), "i4") - e.iota(rows(x))


HALVING = {"strides": (2, 2), "dilations": (1, 1), "padding": ((1, 1), (0, 1))}


def convolution(strides, *padding, dilation=1):
    steps = {"strides": tuple(strides), "dilations": (dilation,) * len(strides)}
    return lambda image, filter: e.CONVOLUTION(image, filter, padding=padding, **steps)


def convolved(x, filters):
    patches = e.windows(e.spread(x, 1, 1, x.shape[1] + 2), [3, 3], [1, 1], [1, 1])
    return e.reshape(
        e.reshape(patches, [-1, filters.shape[0]]) @ filters, [*e.lengths(patches)[:3], -1]
    )


UNARY = [
    "NEGATIVE",
    "ABS",
    "SIGN",
    "FLOOR",
    "RINT",
    "EXP",
    "EXPM1",
    "SIN",
    "COS",
    "TANH",
    "SIGMOID",
    "SOFTPLUS",
]
BINARY = [
    "ADD",
    "SUBTRACT",
    "MULTIPLY",
    "MAXIMUM",
    "MINIMUM",
    "ARCTAN2",
    "EQUAL",
    "LESS",
    "LESS_EQUAL",
]
REDUCTIONS = ["SUM", "PRODUCT", "MAX", "MIN"]

CASES = {
    **{name.lower(): (getattr(e, name), (N, 7)) for name in UNARY},
    **{name.lower(): (getattr(e, name), positive(N, 19)) for name in ("SQRT", "LOG", "LOG1P")},
    **{name.lower(): (getattr(e, name), (N, 1), (N, 18)) for name in BINARY},
    "divide": (e.DIVIDE, (N, 3, 5), positive(3, 1)),
    "power": (e.POWER, positive(N, 3), (3,)),
    "small power": (lambda x: e.POWER(x, 3), (N, 3)),
    "floor divide": (e.FLOOR_DIVIDE, (N, 3), positive(3)),
    "remainder": (e.REMAINDER, (N, 3), positive(3)),
    "select": (e.SELECT, Input((N, 1), "?"), (N, 5), (5,)),
    "cast and back": (lambda x: e.cast(e.cast(x, "f8") * 3, x.dtype), (N, 5)),
    "cast to integers": (lambda x: e.cast(e.cast(x * 50, "i2"), "u1"), (N, 5)),
    "cast from bytes": (lambda x: e.cast(x, "f4"), whole(N, 40, dtype="u1", low=0, high=255)),
    "integer division": (
        lambda a, b: a // nonzero(b) * 100 + a % nonzero(b),
        whole(N, 5),
        whole(5),
    ),
    "integer signs": (lambda a: e.ABS(a) * e.SIGN(a - 3), whole(N, 5, dtype="i8")),
    "logic": (lambda a, b: ~(a & b) | (a & ~b), Input((N, 20), "?"), Input((20,), "?")),
    "any": (lambda a: e.reduce(e.MAX, a > 1.5, 1), (N, 5)),
    **{
        f"{name.lower()} over {axes}": (
            lambda x, name=name, axes=axes: e.reduce(getattr(e, name), x, axes),
            Input((N, 3, 17), low=0.99, high=1.01) if name == "PRODUCT" else (N, 3, 17),
        )
        for name in REDUCTIONS
        for axes in (0, 1, 2, (0, 2), None)
    },
    "product with zeros": (lambda x: e.reduce(e.PRODUCT, x, 1), Input((N, 4), density=0.7)),
    "integer sum": (total, whole(N, 33)),
    "argmax": (lambda x: e.arg_extremum(x, 1, True), (N, 10)),
    "softmax": (e.softmax, (N, 10)),
    "log softmax": (e.log_softmax, (N, 100)),
    "centred rows": (lambda x: x - total(x, 0) * 0.001, (N, 40)),
    "matmul": (e.MATMUL, (N, 37), (37, 83)),
    "matmul, skinny": (e.MATMUL, (N, 130), (130, 3)),
    "matmul, long dots": (lambda x, w: x @ flipped(w * 0.01), (130, 2300), (129, 2300)),
    "convolution, one output": (convolution([1, 2], (1, 1), (1, 1)), (N, 4, 8, 16), (3, 4, 16, 1)),
    "matmul, narrow": (e.MATMUL, (N, 3), (3, 5)),
    "matmul, one column": (e.MATMUL, (N, 21), (21, 1)),
    "matmul, one term": (e.MATMUL, (N, 1), (1, 21)),
    "matmul, transposed": (lambda a, b: a @ flipped(b), (N, 70), (45, 70)),
    "matmul over rows": (lambda a, b: flipped(a) @ b, (N, 70), (N, 45)),
    "matmul over rows, narrow": (lambda a, b: flipped(a) @ b, (N, 3), (N, 2)),
    "matmul of rows by rows": (lambda a: a @ flipped(a), (N, 5)),
    "matmul, batched": (e.MATMUL, (N, 3, 20), (N, 20, 18)),
    "matmul, broadcast": (e.MATMUL, (N, 3, 5), (5, 4)),
    "matmul, sparse": (e.MATMUL, sparse(N, 150), (150, 300)),
    "matmul over rows, sparse": (lambda a, b: flipped(a) @ b, sparse(N, 75), (N, 140)),
    "matmul of integers": (e.MATMUL, whole(N, 5), whole(5, 4)),
    "transpose": (lambda x: e.transpose(x, [1, 0]), (N, 21)),
    "transpose, three axes": (lambda x: e.transpose(x, [2, 0, 1]), (N, 3, 18)),
    "reshape, split": (lambda x: e.reshape(x, [rows(x), 3, 8]), (N, 24)),
    "reshape, merged": (lambda x: e.reshape(x * 2, [rows(x) * 3, 8]), (N, 3, 8)),
    "reshape, regrouped": (lambda x: e.reshape(x, [rows(x), 4, 6]), (N, 3, 8)),
    "reshape, rows inside": (lambda x: e.reshape(x, [4, rows(x)]), (N, 4)),
    "broadcast": (lambda x, y: e.broadcast(y, [rows(x), 3, 5]), (N,), (3, 1)),
    "slice": (lambda x: e.take(x, 1, 3, 17), (N, 24)),
    "slice, backwards": (lambda x: e.take(x, 1, 20, 7, -3), (N, 24)),
    "slice of rows": (lambda x: e.flip(x, 0), (N, 3)),
    "spread": (lambda x: e.spread(x, 1, 2, 40, 2), (N, 17)),
    "concat": (lambda a, b: e.concat([a, b * 2, a], 1), (N, 3), (N, 18)),
    "concat of rows": (lambda a, b: e.concat([a, b], 0), (N, 3), (N, 3)),
    "stack": (lambda a, b: e.stack([a, b], 1), (N, 20), (N, 20)),
    "iota": (lambda x: x * e.positions(x, 0, x.dtype) + e.positions(x, 1, x.dtype), (N, 5)),
    "gather": (e.gather, (9, 20), whole(N, 2, low=0)),
    "gather scalars": (e.gather, (9,), whole(N, low=0)),
    "scatter add": (e.scatter_add, (9, 20), whole(N, low=0), (N, 20)),
    "scatter": (
        e.SCATTER,
        whole(9, 20),
        whole(N, low=0),
        whole(N, 20),
    ),
    "solve": (lambda a, b: f.SOLVE(definite(a) + a, b), positive(N, 3, 3), (N, 3, 2)),
    "determinant": (f.DETERMINANT, (3, 3)),
    "log determinant": (lambda x: f.LOG_ABS_DETERMINANT(x) * f.DETERMINANT_SIGN(x), (2, 3, 3)),
    "cholesky": (lambda x: f.CHOLESKY(definite(x)), (N, 3, 3)),
    "eigenvalues": (lambda x: f.EIGENVALUES(f.mirrored(x)), (2, 3, 3)),
    "eigenvectors": (lambda x: squared(f.EIGENVECTORS(f.mirrored(x))), (3, 3)),
    "tall basis": (lambda x: f.ORTHONORMAL(x, full=False) + x, (2, 4, 2)),
    "wide basis": (lambda x: f.ORTHONORMAL(x, full=True) @ x * x, (3, 4)),
    "singular values": (f.SINGULAR_VALUES, (2, 3, 4)),
    "left vectors": (lambda x: squared(f.SINGULAR_VECTORS(x, axis=0, full=False)), (4, 3)),
    "right vectors": (lambda x: squared(f.SINGULAR_VECTORS(x, axis=1, full=False)), (4, 3)),
    "scatter add scalars": (e.scatter_add, (9,), whole(N, low=0), (N,)),
    "scatter add to one row": (
        lambda x, y: e.scatter_add(x, e.full([rows(y)], 2, "i4"), y),
        (9, 20),
        (N, 20),
    ),
    "scatter add to one element": (
        lambda x, y: e.scatter_add(x, e.full([rows(y)], 0, "i4"), y),
        (1,),
        (N,),
    ),
    "scatter add one row over": (
        lambda x, i: e.scatter_add(x, i, e.full([rows(i), 20], 1, x.dtype)),
        (1, 20),
        whole(N, low=0, high=1),
    ),
    "gather, each from its own offset": (
        lambda x, offsets: e.GATHER(x, offsets + e.iota(rows(offsets), "i8")),
        whole(1020),  # With a gradient, the indices would be stored for their second use.
        whole(N, dtype="i8", low=0),
    ),
    "gather rows": (lambda x: e.gather(x * 2, rows_reversed(x)), (N, 5)),
    "windows": (lambda x: e.windows(x, [2, 3], [2, 1], [1, 2]), (N, 5, 7, 3)),
    "pooling": (
        lambda x: e.reduce(e.MAX, e.windows(x, [2, 2], [2, 2], [1, 1]), [3, 4]),
        (N, 4, 6, 17),
    ),
    "convolution": (convolution([1, 1], (1, 1), (2, 0)), (N, 5, 6, 18), (3, 3, 18, 20)),
    "convolution, strided": (convolution([2, 3], (0, 1), (1, 1)), (N, 6, 8, 9), (4, 2, 9, 17)),
    "convolution, dilated": (convolution([1], (1, 2), dilation=2), (N, 9, 16), (3, 16, 8)),
    "convolution, one channel": (convolution([1, 2], (1, 1), (0, 0)), (N, 5, 7, 1), (3, 2, 1, 32)),
    "convolution, few outputs": (convolution([2, 1], (1, 0), (0, 0)), (N, 5, 4, 10), (2, 2, 10, 2)),
    "convolution, in space": (
        convolution([1, 2, 1], (0, 0), (1, 0), (0, 1)),
        (N, 2, 4, 3, 3),
        (2, 1, 2, 3, 8),
    ),
    "convolution, sparse gradient": (
        lambda x, w, picks: e.SELECT(
            e.EQUAL(picks, 0), convolution([1, 1], (1, 1), (1, 1))(x, w), 0
        ),
        (N, 3, 4, 16),
        (3, 3, 16, 24),
        whole(N, 3, 4, 24, low=0, high=7),
    ),
    "transposed convolution": (
        lambda y, w: e.TRANSPOSED_CONVOLUTION(y, w, *map(e.as_node, (5, 6)), **HALVING),
        (N, 3, 3, 10),
        (3, 3, 12, 10),
    ),
    "filter gradient": (
        lambda x, y: e.FILTER_GRADIENT(x, y, window=(3, 3), **HALVING),
        (N, 5, 6, 3),
        (N, 3, 3, 16),
    ),
    "product of windows": (convolved, (N, 5, 6, 18), (3 * 3 * 18, 20)),
    "product of windows, one channel": (convolved, (N, 6, 20, 1), (3 * 3, 5)),
    "cumulative sum": (lambda x: e.CUMULATIVE_SUM(x * x, axis=1) * x, (N, 5)),
    "argsort": (e.ARGSORT, (N, 5)),
    "size from data": (lambda x, y: data_sized(x) * y + 1, (N, 4), (4,)),
    "expect shape": (lambda x: e.expect_shape(flipped(data_sized(flipped(x))), (N, 4)), (N, 4)),
    "check": (lambda x: e.check(x, x < 5, "too large") * 2, (N, 4)),
    "scan": (recurrence, (N, 4), (4,), (4,)),
    "while": (repeated, (N, 4), whole(low=1, high=4)),
    "scan, network": (network, (N, 5, 3), (19, 32), (32,)),
    "scan, backwards": (
        lambda *inputs: network(*inputs, reverse=True),
        (N, 3, 17),
        (33, 32),
        (32,),
    ),
    "scan, nested": (nested, (N, 3, 2, 4), Input((4, 4), low=-0.5, high=0.5)),
    "scan, with constants": (with_constants, (4, N, 3), (N, 3)),
    "while, filling rows": (filled, (5, 18), whole(low=0, high=8)),
    "sum of products": (one_sum, (N, 20), (N, 20), (20, 24)),
    "rows folded in": (
        lambda x: e.reshape(e.SIN(e.reshape(flipped(x), [-1])), [rows(x), 5]),
        (N, 5),
    ),
    "rows by rows": (
        lambda x: total(e.reshape(e.SIN(e.reshape(x @ flipped(x), [-1, 1])), [rows(x), -1]), 0),
        (N, 2),
    ),
    "gather from a large table": (
        lambda x, i: e.gather(x, i) * 2,
        (4200, 33),
        whole(N, 2, low=0, high=4200),
    ),
    "moving slice": (
        lambda x, start: e.take(x * x, 1, start, 17, 2),
        (N, 40),
        whole(low=0, high=8),
    ),
    "moving slice, backwards": (lambda x: e.flip(x, 0) * x, (N, 3)),
    "cond": (branched, (N, 4), (4, 4)),
    "watch": (lambda x: e.WATCH(x) * x, (N, 4)),
    "random words": (
        lambda x, stream: e.reshape(e.random_words(stream, rows(x) * 7, 3), [rows(x), 7]),
        (N,),
        whole(3, dtype="i8", low=0, high=2**62),
    ),
}


def build(name, float_dtype):
    """The case's inputs, their parameters, and its result."""
    function, *listed = CASES[name]
    inputs = [x if isinstance(x, Input) else Input(x) for x in listed]
    parameters = [e.parameter(x.type(float_dtype)) for x in inputs]
    return inputs, parameters, function(*parameters)
