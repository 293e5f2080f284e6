"""The steps by which a random graph grows. Each gives a new value, or None if `x` does not suit."""

import numpy as np

from tailrace import engine as e
from tailrace.engine import factorizations as f

N, M = e.Size(0), e.Size(1)
FLOATS = ["f4"] * 6 + ["f8", "f8", "f2"]
INTEGERS = ["i4", "i4", "i4", "i8", "i8", "i1", "i2", "u1", "u2", "u4", "u8"]
STEPS = []  # For any rank and dtype.
LAYERS = []  # For wide float matrices, as in a network.
IMAGE_STEPS = []  # They have so many cases that they get graphs of their own.


def step(kinds="fiub", ranks=range(7), weight=1, layer=0, image=0):
    def register(function):
        def guarded(g, x):
            return function(g, x) if x.dtype.kind in kinds and x.rank in ranks else None

        STEPS.extend([guarded] * weight)
        LAYERS.extend([guarded] * layer)
        IMAGE_STEPS.extend([guarded] * image)
        return function

    return register


def total(x, axes=None, keepdims=False):
    return e.reduce(e.SUM, x, axes, keepdims)


ARRAYS = range(1, 7)

# Arithmetic


@step("f", weight=4)
def function(g, x):
    if g.maybe(3):
        return g.pick([e.LOG, e.SQRT, e.LOG1P])(x * x + 0.5 if g.is_smooth or g.maybe() else x)
    steep = [e.EXP, e.EXPM1, e.SOFTPLUS, e.FLOOR, e.RINT]
    return g.pick([e.TANH, e.SIGMOID, e.SIN, e.COS, *steep])(x)


@step("fiu", weight=2)
def signed(g, x):
    return g.pick([e.NEGATIVE, e.ABS, e.SIGN, lambda x: e.MAXIMUM(x, 0)])(x)


@step("fiu", weight=5, layer=3)
def arithmetic(g, x):
    primitive = g.pick([e.ADD, e.SUBTRACT, e.MULTIPLY, e.MULTIPLY, e.MAXIMUM, e.MINIMUM])
    other = g.beside(x)
    other = -other if g.maybe(5) else other
    return primitive(x, other) if g.maybe() else primitive(other, x)


@step("fiu", weight=3)
def division(g, x):
    for_floats = [e.DIVIDE, e.DIVIDE, e.ARCTAN2] * (x.dtype.kind == "f")
    primitive, divisor = g.pick([e.FLOOR_DIVIDE, e.REMAINDER, *for_floats]), g.beside(x)
    # A small one would put many jumps within a finite difference.
    return primitive(x, divisor + e.SIGN(divisor) if g.is_smooth else divisor)


@step("fiu")
def power(g, x):
    if g.maybe():
        return e.POWER(x, g.pick(range(6)))
    return e.POWER(e.ABS(x) if g.maybe() else x, g.beside(x) % 4)


@step(weight=3)
def choice(g, x):
    if x.dtype == bool:
        return g.pick([e.MINIMUM, e.MAXIMUM, e.EQUAL])(x, ~g.beside(x))
    holds = g.pick([e.LESS, e.LESS_EQUAL, e.EQUAL])(x, g.beside(x))
    return holds if g.maybe(4) else e.SELECT(holds, g.beside(x), x)


@step(weight=3)
def conversion(g, x):
    other = e.cast(x, g.dtype())
    return e.cast(other, x.dtype) if g.maybe() else other


@step("f", ARRAYS, weight=3, layer=1)
def formula(g, z):
    """What people write by hand, and near misses of it that must be left as they are."""
    one = g.pick([lambda: 1, lambda: 1, lambda: e.full_like(z, 1), lambda: g.beside(z)])
    other = z if g.maybe(4, times=3) else g.fresh(z.shape, z.dtype)
    axis, keepdims = g.axis(z), z.rank > 1 or g.maybe()
    formulas = [
        lambda: one() / (one() + e.EXP(-z)),
        lambda: e.EXP(other) / (e.EXP(z) + one()),
        lambda: e.LOG(e.SIGMOID(z)),
        lambda: e.LOG(one() - e.SIGMOID(z)),
        lambda: e.LOG(one() + e.EXP(z)),
        lambda: e.LOG1P(e.EXP(z)),
        lambda: e.EXP(other) / total(e.EXP(z), axis, keepdims),
        lambda: e.LOG(e.EXP(z) / total(e.EXP(z), 0)),
        lambda: e.LOG(e.softmax(z, axis)),
        lambda: e.log_softmax(z, axis),
    ]
    return g.pick(formulas)()


# Along axes


@step(ranks=ARRAYS, weight=5)
def reduction(g, x):
    primitive = g.pick([e.MAX, e.MIN, *[e.SUM, e.SUM, e.PRODUCT] * (x.dtype != bool)])
    axes = {g.axis(x) for _ in range(g.pick([1, 1, 2, 3]))}
    return e.reduce(primitive, x, axes, keepdims=g.maybe())


@step("fiu", ARRAYS, layer=1)
def centred(g, x):
    return x - total(x, g.axis(x), keepdims=True) * (2**-6 if x.dtype.kind == "f" else 1)


@step("fiu", ARRAYS, layer=1)
def running(g, x):
    axis = g.axis(x)
    return e.CUMULATIVE_SUM(x, axis=axis) if g.maybe() else x + e.positions(x, axis, x.dtype)


@step("fiu", ARRAYS)
def ranking(g, x):
    if g.maybe() or not isinstance(x.shape[-1], int) or not x.shape[-1]:
        return e.ARGSORT(x)
    return e.arg_extremum(x, -1, g.maybe())


@step(ranks=ARRAYS, weight=2)
def transposed(g, x):
    axes = list(range(x.rank))
    return e.transpose(x, [axes.pop(g.pick(range(len(axes)))) for _ in range(x.rank)])


@step(ranks=ARRAYS, weight=2)
def reshaped(g, x):
    axis, lengths = g.axis(x), e.lengths(x)
    if g.maybe(4):
        return e.expand_dims(x, axis)
    if isinstance(lengths[axis], int) and g.maybe():
        factor = g.factor(lengths[axis])
        return e.reshape(x, e.replaced(lengths, axis, factor, lengths[axis] // factor))
    return e.reshape(x, [*lengths[:axis], e.total(lengths[axis : axis + 2]), *lengths[axis + 2 :]])


@step(ranks=[2], weight=0, layer=3)
def regrouped(g, x):
    rows, width = e.lengths(x)
    factor = g.factor(width)
    cube = e.reshape(x, [rows, factor, width // factor])
    ways = [
        lambda: total(cube, g.pick([1, 2])),
        lambda: e.reshape(e.swap_last_axes(cube), [rows, width]),
        lambda: e.reshape(x, [rows * factor, width // factor]),
    ]
    return g.pick(ways)()


@step()
def repeated(g, x):
    return e.broadcast(x, g.lengths([*g.dims(1), *(g.dim() if n == 1 else n for n in x.shape)]))


@step(ranks=ARRAYS, weight=2, layer=1)
def joined(g, x):
    axis = g.axis(x)
    if g.maybe(4):
        return e.stack([x, g.fresh(x.shape, x.dtype)], axis)
    shape = e.replaced(x.shape, axis, g.dim()) if isinstance(x.shape[axis], int) else x.shape
    return e.concat([x, g.fresh(shape, x.dtype), x][: g.pick([2, 3])], axis)


@step(ranks=ARRAYS, weight=3, layer=1)
def sliced(g, x):
    axis = g.axis(x)
    size, stride = e.length(x, axis), g.pick([1, 1, 1, 2, 3, -1, -2])
    if not isinstance(size, int) or not size:
        return e.flip(x, axis)
    window = range(size)[g.pick(range(size)) :: stride]
    return e.take(x, axis, window.start, g.pick([len(window), len(window) // 2, 1]), stride)


@step(ranks=ARRAYS, layer=1)
def padded(g, x):
    axis, start, stride = g.axis(x), g.pick([0, 1, 2]), g.pick([1, 1, 2])
    if not isinstance(size := x.shape[axis], int):
        return None
    return e.spread(x, axis, start, start + size * stride + g.pick([0, 3]), stride)


@step(ranks=ARRAYS, weight=4, layer=1)
def indexed(g, x):
    x = g.variable([7, *x.shape[1:]], x.dtype) if not isinstance(x.shape[0], int) else x
    if not (e.is_static(x.shape) and x.shape[0]):
        return None
    indices, rows = g.rows_for(x)
    ways = [lambda: e.gather(x, indices)] * 2
    ways += [lambda: e.scatter_add(x, indices, rows())] * (x.dtype != bool)
    ways += [lambda: e.SCATTER(x, e.within(indices, x.shape[0]), rows())] * (not g.is_smooth)
    return g.pick(ways)()


# Products and windows


@step("fiu", range(2, 5), weight=3)
def product(g, x):
    batch = [g.pick([1, n]) for n in x.shape[g.pick([0, x.rank - 2]) : -2]]
    if g.maybe():
        return x @ g.fresh([*batch, x.shape[-1], g.dim()], x.dtype)
    return g.fresh([*batch, g.dim(), x.shape[-2]], x.dtype) @ x


@step("f", [2], weight=0, layer=9)
def dense(g, x):
    shape = [x.shape[1], g.dim()]
    weights = g.variable(shape, x.dtype) if g.maybe(3, 2) else None
    weights = e.swap_last_axes(g.variable(shape[::-1], x.dtype)) if weights is None else weights
    return g.activated(x @ weights)


@step("f", [2], layer=1)
def across_rows(g, x):
    return g.activated(x @ (e.swap_last_axes(x) @ g.fresh([x.shape[0], g.dim()], x.dtype)))


def _image(g, x):
    """Something like `x` as [rows, *spatial, channels], and a window that fits it."""
    if x.rank < 3 or not e.is_static(x.shape[1:]) or 0 in x.shape[1:-1] or g.maybe(3):
        spatial = [g.pick([4, 1, 6, 7, 12]) for _ in range(g.pick([1, 1, 2, 2, 2, 3]))]
        rows = g.pick([x.shape[0], N])
        x = g.fresh([rows, *spatial, g.pick([1, 2, 3, 5, 8, 16, 17])], x.dtype)
    window = [g.pick([n for n in (1, 2, 3, 3, 5) if n <= size]) for size in x.shape[1:-1]]
    dilations = [
        g.pick([n for n in (1, 1, 2, 3) if e.span(length, n) <= size])
        for length, size in zip(window, x.shape[1:-1], strict=True)
    ]
    strides = [g.pick([1, 1, 2, 2, 3]) for _ in window]
    if g.maybe():  # As networks have them: no gaps between windows, and no stride with a dilation.
        strides = [
            1 if d > 1 else min(s, n) for s, n, d in zip(strides, window, dilations, strict=True)
        ]
    return x, window, strides, dilations


@step("fiu", range(1, 5), weight=2, image=1)
def windowed(g, x):
    x, window, strides, dilations = _image(g, x)
    patches, inner = e.windows(x, window, strides, dilations), range(x.rank - 1, 2 * x.rank - 3)
    ways = [
        lambda: e.reduce(g.pick([e.MAX, e.SUM]), patches, inner),
        lambda: e.overlap_add(patches * g.beside(patches), x.shape[1:-1], strides, dilations),
    ]
    return g.pick(ways)()


@step("fi", range(1, 5), weight=2, layer=3, image=6)
def convolution(g, x):
    x, window, strides, dilations = _image(g, x)
    padding = tuple((g.pick([0, n // 2, 2]), g.pick([0, n // 2, 1])) for n in window)
    attrs = {"strides": tuple(strides), "dilations": tuple(dilations), "padding": padding}
    filter = g.variable([*window, x.shape[-1], g.pick([1, 3, 6, 16, 19, 33])], x.dtype)
    y = e.CONVOLUTION(x, filter, **attrs)
    spatial = map(e.as_node, x.shape[1:-1])
    ways = [
        lambda: y,
        lambda: e.MAXIMUM(0, y + g.variable(y.shape[-1:], y.dtype)),
        lambda: e.TRANSPOSED_CONVOLUTION(g.fresh(y.shape, y.dtype), filter, *spatial, **attrs),
        lambda: e.FILTER_GRADIENT(x, g.fresh(y.shape, y.dtype), window=tuple(window), **attrs),
    ]
    return g.pick(ways[:3] if g.is_network else [*ways, ways[2]])()


@step("f", range(1, 5), layer=1)
def product_of_windows(g, x):
    x, window, strides, dilations = _image(g, x)
    patches, depth = e.windows(x, window, strides, dilations), e.count(window) * x.shape[-1]
    places = e.lengths(patches)[: x.rank - 1]
    filters = g.variable([depth, g.pick([1, 3, 6, 16, 19])], x.dtype)
    flat = e.reshape(patches, [e.total(places), depth]) @ filters
    return e.reshape(flat, [*places, filters.shape[1]])


@step("f")
def factorised(g, x):
    dtype, side = "f4" if x.dtype == "f2" else x.dtype, g.pick([1, 2, 3])
    # LAPACK may never return from an infinity.
    a = e.SIN(
        e.SELECT(e.is_finite(a := g.feed([*g.dims(g.pick([0, 1])), side, side], dtype)), a, 1)
    )
    a = e.cast(e.cast(a * 64, "i4"), dtype) / 64 if not g.is_smooth else a
    definite = a @ e.swap_last_axes(a) + f.identity_like(a) * (e.positions(a, -1, dtype) + 1)
    ways = [
        lambda: f.SOLVE(definite, a),
        lambda: f.DETERMINANT(definite) + f.LOG_ABS_DETERMINANT(a) * f.DETERMINANT_SIGN(a),
        lambda: f.CHOLESKY(definite) + f.ORTHONORMAL(definite, full=False),
        lambda: e.POWER(f.EIGENVECTORS(definite), 2) * e.expand_dims(f.EIGENVALUES(definite), -1),
        lambda: e.POWER(f.SINGULAR_VECTORS(definite, axis=g.pick([0, 1]), full=False), 2),
        lambda: f.SINGULAR_VALUES(definite),
    ]
    return g.pick(ways)()


# What only a run can tell


@step("fiu", ARRAYS)
def data_sized(g, x):
    chosen = e.reshape(e.NONZERO(g.feed(x.shape[:1], bool)), [-1])
    rows = e.expect_shape(e.gather(x, chosen), (e.UNKNOWN, *x.shape[1:]))
    return total(rows * (e.gather(g.feed(x.shape, x.dtype), chosen) + 1), 0) + x


@step("fiu", ARRAYS)
def any_rank(g, x):
    """A call to Python that keeps its result's rank to itself."""
    if g.is_smooth:
        return None
    copy = e.host(np.array, e.Type(x.dtype, None), x)
    is_whole = e.EQUAL(e.element_count(copy), e.as_node(e.element_count(x)))
    return e.check(e.expect_shape(copy, x.shape), is_whole, "lost elements")


@step()
def marked(g, x):
    return e.WATCH(x) if g.is_smooth or g.maybe() else e.STOP_GRADIENT(x)


@step(ranks=ARRAYS)
def noise(g, x):
    stream = g.fresh(e.STREAM.shape, e.STREAM.dtype)
    words = e.random_words(stream, e.element_count(x), g.pick([1, 3]))
    return e.SELECT(e.reshape(words, e.lengths(x)) % 3 < 1, x, g.beside(x))


@step("f", weight=3, image=3)
def gradient(g, x):
    sources = [y for y in (*g.values, *g.feeds, *g.state) if y.dtype.kind == "f" and y is not x]
    found = e.gradients([x], sources, [g.fresh(x.shape, x.dtype)])
    found = [y for y in found if y is not None]
    return g.pick(found) if found else None


@step(weight=2)
def branch(g, x):
    (first, some), (second, others) = g.body(x), g.body(x)
    predicate = g.feed([], bool) if g.maybe() or x.dtype == bool else total(x) > 0
    return e.cond(
        predicate,
        lambda given: e.Outcome([first(given[: 1 + len(some)])]),
        lambda given: e.Outcome([second([given[0], *given[1 + len(some) :]])]),
        [x, *some, *others],
    ).results[0]


@step()
def loop(g, x):
    body, invariants = g.body(x)
    count = e.constant(g.pick(range(3)), "i4") if g.maybe(3) else g.feed([], "i4") % 4

    def trip(given):
        return e.Outcome([given[1] > 1, given[1] - 1, body(given[2:])])

    return e.while_loop(trip, [count > 0, count, x], invariants).results[2]


@step("fiu", ARRAYS, weight=2)
def scanned(g, x):
    axis = g.axis(x)
    if not isinstance(x.shape[axis], int) or x.shape[axis] > 4:
        return None
    start = g.fresh(e.replaced(x.shape, axis), x.dtype)
    body, invariants = g.body(start)

    def trip(given):
        state, row, *rest = given
        return e.Outcome([body([state + row, *rest]), state * row])

    last, stacked = e.scan(trip, [start], [x], invariants, axis, g.maybe(), g.maybe()).results
    return g.pick([last, stacked, stacked + e.expand_dims(last, axis)])


@step("f", [2], layer=2)
def recurrence(g, x):
    """A recurrent layer, over a fixed number of steps or as many as are fed."""
    if not isinstance(width := x.shape[1], int):
        return None
    inputs, weights = g.feed([g.pick([3, M]), *x.shape], x.dtype), g.variable([width] * 2, x.dtype)

    def trip(given):
        state, row, weights = given
        total = state @ weights + row
        new = e.clip(total, -1, 1) if g.numbers == "whole" else e.TANH(total / (width + 1))
        return e.Outcome([new, new])

    last, stacked = e.scan(trip, [x], [inputs], [weights], 0, g.maybe(), g.maybe()).results
    return last + total(stacked, 0) if g.maybe() else last
