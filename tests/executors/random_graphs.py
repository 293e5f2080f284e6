"""Random Programs, with state, and arrays to run them on. `graph_steps` has what they are made of.

Every choice comes from a `random.Random`, which Hypothesis can supply and shrink.
"""

import math

import numpy as np
from graph_steps import FLOATS, IMAGE_STEPS, INTEGERS, LAYERS, STEPS, M, N, total
from hypothesis import strategies

from tailrace import engine as e
from tailrace.engine.bundles import substitute

LENGTHS = (2, 1, 3, 1, 4, 6, 17, 32, 2, 3, 4, 5, 9, 16, 0)
WIDTHS = (2, 1, 3, 5, 10, 16, 17, 33, 48, 64, 75, 100, 130)  # Enough for tiles and threads.
MOST_ELEMENTS = 6000  # In a value, when there are ten rows.
ODD_FLOATS = (0.0, -0.0, 0.0, -0.0, 1, -1, 0.5, 2.5, 100, -100, np.inf, -np.inf, np.nan)
DEEPEST = 2  # Bodies within bodies.


class Graph:
    """Grows from one feed. A `network` has wide layers and a training step; others have anything.

    `numbers` says what is fed: "whole" keeps sums exact at any length, "real" shows rounding, and
    "odd" adds NaN, infinities, signed zeros and the ends of the integers' ranges. A graph that
    `is_smooth` is in float64, and has only operations whose gradient is their derivative.
    """

    def __init__(self, random, is_smooth=False, outer=None):
        self.random, self.is_smooth = random, is_smooth
        self.feeds, self.state, self.values = [], [], []
        self.depth = outer.depth + 1 if outer else 0
        if outer:
            self.is_network, self.numbers, self.arrays = False, outer.numbers, outer.arrays
            self.density, self.steps = outer.density, STEPS
            return
        self.steps = self.pick([*[STEPS] * 7, IMAGE_STEPS, LAYERS])
        self.is_network = self.steps is LAYERS
        self.numbers = "real" if is_smooth else self.pick(["whole", "real", "odd"])
        self.density = 0.1 if not is_smooth and self.maybe(2 if self.is_network else 8) else 1
        self.arrays = np.random.default_rng(random.randrange(2**16))
        if self.steps is not STEPS:
            dtype = "f8" if is_smooth or self.maybe(6) else "f4"
            self.values.append(self.feed([self.pick([N, N, N, 17, 100]), self.dim()], dtype))
        else:
            shape = [self.pick([N, N, N, 1, 35, 3]), *self.dims(self.pick([1, 0, 1, 2, 3]))]
            self.values.append(self.feed(shape if self.fits(shape) else shape[:2], self.dtype()))
        self.grow(self.pick(range(1, 3) if self.steps is IMAGE_STEPS else range(2, 7)))
        self.results, self.updates = self.trained() if self.is_network else self.assigned()

    def __repr__(self):
        return f"{self.numbers} numbers for\n{self.program()}"

    def _repr_pretty_(self, printer, cycle):
        """How Hypothesis shows a graph that fails."""
        printer.text(repr(self))

    # Choices

    def pick(self, options):
        return options[self.random.randrange(len(options))]

    def maybe(self, among=2, times=1):
        return self.random.randrange(among) >= among - times

    def axis(self, x):
        return 1 if self.is_network else self.pick(range(x.rank))

    def dim(self):
        return self.pick(WIDTHS if self.is_network else LENGTHS)

    def dims(self, rank):
        return [self.dim() for _ in range(rank)]

    def factor(self, length):
        return self.pick([n for n in (2, 1, 3, 4, 5) if length % n == 0])

    def dtype(self):
        dtype = np.dtype(self.pick(self.pick([FLOATS] * 5 + [INTEGERS] * 2 + [["?"]])))
        return np.dtype("f8") if self.is_smooth else dtype

    def lengths(self, shape):
        return [dim if isinstance(dim, int) else e.extent(dim) for dim in shape]

    # Operands

    def feed(self, shape, dtype):
        self.feeds.append(e.parameter(e.Type(np.dtype(dtype), tuple(shape))))
        return self.feeds[-1]

    def variable(self, shape, dtype):
        type = e.Type(np.dtype(dtype), tuple(shape))
        if self.depth or not e.is_static(type.shape):
            return self.feed(shape, dtype)
        if (alike := [x for x in self.state if x.type == type]) and self.maybe():
            return self.pick(alike)
        self.state.append(e.parameter(type))
        return self.state[-1]

    def fresh(self, shape, dtype):
        """A feed, a variable, a constant, something repeated, or an earlier value."""
        type, kind = e.Type(np.dtype(dtype), tuple(shape)), self.pick(range(8))
        if kind == 1:
            return e.full(self.lengths(shape), self.pick([2, 1, 0]), dtype)
        if kind == 2 and shape:
            less = [self.pick([dim, 1]) for dim in shape]
            return e.broadcast(self.fresh(less, dtype), self.lengths(shape))
        if kind in (3, 4) and (alike := [x for x in self.values if x.shape == type.shape]):
            return e.cast(self.pick(alike), dtype)
        if kind == 5 and e.is_static(type.shape):
            return e.constant(self.array(type, ()))
        return self.variable(shape, dtype) if kind > 5 else self.feed(shape, dtype)

    def beside(self, x):
        """An operand that broadcasts to `x`."""
        first = self.pick([0, 0, *range(x.rank + 1)])
        return self.fresh([self.pick([n, n, n, 1]) for n in x.shape[first:]], x.dtype)

    def rows_for(self, x):
        """Indices into `x`, now and then out of range, and a maker of as many rows."""
        batch = [N] if self.is_network else self.pick([[N], [], [M], self.dims(1), self.dims(2)])
        indices = self.fresh(batch, self.pick(["i4", "i8"]))
        if self.is_smooth or not self.maybe(20):
            indices = (
                indices * 5 + (e.positions(indices, 0, indices.dtype) if batch else 0)
            ) % x.shape[0]
        return indices, lambda: self.fresh([*batch, *x.shape[1:]], x.dtype)

    def activated(self, x):
        """Small again, and still whole if it was."""
        if self.numbers == "whole":
            return self.pick([lambda: e.clip(x, -3, 3), lambda: x % 5 - 2])()
        return self.pick([e.TANH, e.SIGMOID, lambda x: e.MAXIMUM(x, 0)])(x * 0.125)

    def body(self, x):
        """A random function from something like `x` and some invariants to the like of `x`."""
        inner = Graph(self.random, self.is_smooth, outer=self)
        inner.values.append(first := inner.feed(x.shape, x.dtype))
        inner.grow(self.pick([1, 2, 3]) if inner.depth <= DEEPEST else 0)
        result = e.cast(inner.values[-1], x.dtype)
        if result.shape != x.shape:
            result = e.MAXIMUM(first, e.reduce(e.MAX if x.dtype == bool else e.SUM, result))

        def body(given):
            return substitute([result], dict(zip(inner.feeds, given, strict=True)))[0]

        return body, [self.fresh(y.shape, y.dtype) for y in inner.feeds[1:]]

    # Growth

    def fits(self, shape):
        if not e.is_determined(tuple(shape)) or len(shape) > 5:
            return False
        size = math.prod(max(n, 1) for n in e.concrete(shape, [10, 10]))
        return size <= MOST_ELEMENTS * (1 if self.steps is STEPS else 3)

    def grow(self, count):
        wanted = len(self.values) + count
        for _ in range(4 * count):
            x = self.pick([self.values[-1], *self.values[:-4:-1]])
            try:
                y = self.pick(self.steps)(self, x)
            except e.SizeNeeded:
                continue
            if y is None or not self.fits(y.shape):
                continue
            if self.is_network and y.rank != 2:
                y = e.reshape(y, [e.length(y, 0), e.total(e.lengths(y)[1:])])
            if sum(not isinstance(n, int) for n in y.shape) < 2 and not (
                self.is_network and 0 in y.shape
            ):
                self.values.append(y)
            if len(self.values) == wanted:
                return

    def trained(self):
        """A loss, and a step that may have momentum, and may move another variable's value."""
        loss = sum(total(x * self.beside(x)) for x in self.values[-2:])
        variables, updates = [x for x in self.state if x.dtype == loss.dtype], {}
        for old, step in zip(variables, e.gradients([loss], variables), strict=True):
            step = e.full_like(old, 1) if step is None else step
            if self.maybe(3):
                slot = self.variable(old.shape, old.dtype)
                step = updates[slot] = slot * 0.5 + step
            updates[old] = (
                self.pick([old, *(x for x in self.state if x.type == old.type)]) - step * 0.25
            )
        return [loss, self.pick(self.values)][: self.pick([2, 1, 0] if updates else [2])], updates

    def assigned(self):
        updates = {}
        for old in list(self.state):
            if old.rank and old.shape[0] and old.dtype != bool and self.maybe(3):
                indices, rows = self.rows_for(old)
                scatter = e.SCATTER_ADD if self.is_smooth or self.maybe() else e.SCATTER
                updates[old] = scatter(old, e.within(indices, old.shape[0]), rows())
            elif self.maybe(4, times=3):
                new = self.fresh(old.shape, old.dtype)
                updates[old] = new if old.dtype == bool or self.maybe() else old + new
        return [self.values[-1], self.pick(self.values)], updates

    # Running

    def program(self):
        return e.Program.simplified(self.feeds, self.state, self.results, self.updates)

    def array(self, type, sizes):
        shape, dtype, random = e.concrete(type.shape, sizes), type.dtype, self.arrays
        if dtype.kind == "f" and self.numbers != "whole":
            array = random.standard_normal(shape)
        else:
            array = random.integers(
                -3 if dtype.kind in "fi" else 0, 2 if dtype.kind == "b" else 5, shape
            )
        array = np.array(array, dtype)
        if self.density < 1 and len(shape) > 1:
            array[random.random(shape, np.float32) > self.density] = 0
        if self.numbers == "odd" and dtype.kind != "b" and array.size:
            ends = [e.extreme(dtype, False), e.extreme(dtype, True), 0, 1]
            odd = np.array(ODD_FLOATS if dtype.kind == "f" else ends, dtype)
            count = random.choice([0, 1, 3, array.size // 2 + 1])
            array.flat[random.integers(array.size, size=count)] = random.choice(odd, count)
        return array


def graphs(is_smooth=False):
    return strategies.randoms(use_true_random=False).map(lambda random: Graph(random, is_smooth))
