"""Seeded random Programs with state, and a harness that runs one under an arbitrary plan."""

import ctypes
import mmap

import numpy as np

from tailrace import engine as e
from tailrace.executors import Cell
from tailrace.executors.interpreter import Interpreter
from tailrace.executors.native.planning import costs, schedule, tiling
from tailrace.executors.native.regions import NativeProgram

N, F32 = e.Size(0), np.dtype("f4")
WIDTHS = (1, 2, 3, 5, 10, 16, 17, 33, 48, 64, 75, 100, 130)


class Network:
    """Grows a network at random. Every step is smooth, so that rounding cannot flip a result."""

    def __init__(self, random):
        self.random, self.feeds, self.state = random, [], []
        self.values = [self.feed(self.pick([N, N, N, 17, 100]), self.width())]

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def draw(self, x, rows, density=1):
        shape = e.concrete(x.shape, [rows])
        values = self.random.normal(size=shape) * (self.random.random(shape) < density)
        return np.asarray(values, F32)

    def width(self):
        return self.pick(WIDTHS)

    def feed(self, *shape):
        self.feeds.append(e.parameter(e.Type(F32, shape)))
        return self.feeds[-1]

    def variable(self, *shape):
        alike = [x for x in self.state if x.shape == shape]
        if alike and self.random.random() < 0.5:
            return self.pick(alike)
        self.state.append(e.parameter(e.Type(F32, shape)))
        return self.state[-1]

    def weights(self, inputs, outputs):
        if self.random.random() < 0.3:
            return e.swap_last_axes(self.variable(outputs, inputs))
        return self.variable(inputs, outputs)

    def grow(self):
        x = self.pick(self.values[-3:])
        width, rows = x.shape[1], e.length(x, 0)
        others = [y for y in self.values if y.shape[0] == x.shape[0]]
        other, start = self.pick(others), int(self.random.integers(width))
        factor = self.pick([n for n in (1, 2, 3, 4, 5) if width % n == 0])
        cube = e.reshape(x, [rows, factor, -1])
        window = self.pick(range(1, factor + 1))
        patches = e.reshape(e.windows(cube, [window], [1], [1]), [-1, window * width // factor])
        steps = [
            *[lambda: e.TANH(x @ self.weights(width, self.width()) * width**-0.5)] * 4,
            lambda: x + self.variable(width),
            lambda: e.SIGMOID(x) * self.feed(x.shape[0], self.pick([1, width])),
            lambda: x * self.pick([y for y in others if y.shape[1] in (1, width)]),
            lambda: x * self.variable(),
            lambda: e.softmax(x),
            lambda: x - e.reduce(e.SUM, x, 0) / (e.cast(e.as_node(rows), F32) + 1),
            lambda: e.TANH(e.reduce(e.SUM, cube, self.pick([1, 2]))),
            lambda: e.concat([x, other], 1),
            lambda: e.take(x, 1, start, (width - start + 1) // 2, 2),
            lambda: e.spread(x, 1, 1, width + 3),
            lambda: e.reshape(e.swap_last_axes(cube), [rows, width]),
            lambda: e.reshape(x, [rows * factor, width // factor]),
            lambda: e.TANH(x @ (e.swap_last_axes(x) @ other) * 1e-3),
            lambda: e.TANH(
                e.reshape(patches @ self.variable(patches.shape[1], 6), [rows, -1]) / width
            ),
            lambda: e.CUMULATIVE_SUM(x, axis=1) / width,
            lambda: e.gather(self.variable(7, width), e.iota(rows) % 7) + x,
        ]
        self.values.append(self.pick(steps)())

    def program(self):
        for _ in range(self.random.integers(2, 8)):
            self.grow()
        loss = sum(e.reduce(e.SUM, e.SOFTPLUS(x)) for x in self.values[-2:])
        updates = {}
        for old, grad in zip(list(self.state), e.gradients([loss], self.state), strict=True):
            step = e.full_like(old, 1) if grad is None else e.TANH(grad * 0.01)
            if self.random.random() < 0.3:
                slot = self.variable(*old.shape)
                step = updates[slot] = slot * 0.5 + step
            updates[old] = self.pick([x for x in self.state if x.shape == old.shape]) - step * 0.1
        results = [loss, self.pick(self.values)][: self.random.integers(3)]
        return e.Program.simplified(self.feeds, self.state, results, updates)


class Jumble(Network):
    """Any primitives on any ranks and dtypes. Values are small whole numbers, so all is exact."""

    def __init__(self, random):
        self.random, self.feeds, self.state, self.values = random, [], [], []
        self.values.append(self.fresh([self.pick([N, N, 1, 35]), *self.dims(random.integers(4))]))

    def draw(self, x, rows, density=1):
        shape = e.concrete(x.shape, [rows])
        values = self.random.integers(0, 5, shape) * (self.random.random(shape) < density)
        return np.asarray(values).astype(x.dtype)

    def dims(self, rank):
        return [self.pick([1, 1, 2, 3, 4, 6, 17, 32]) for _ in range(rank)]

    def fresh(self, shape, dtype=None):
        """A feed, a variable, a constant, something repeated, or an earlier value."""
        type = e.Type(np.dtype(dtype or self.pick(["f4", "f4", "f8", "i4", "i8"])), tuple(shape))
        lengths = [dim if isinstance(dim, int) else e.extent(dim) for dim in shape]
        kind, alike = self.random.integers(6), [x for x in self.values if x.shape == type.shape]
        if kind == 0:
            return e.full(lengths, 2, type.dtype)
        if kind == 1 and shape:
            return e.broadcast(
                self.fresh([self.pick([1, dim]) for dim in shape], type.dtype), lengths
            )
        if kind == 2 and alike:
            return e.cast(self.pick(alike), type.dtype)
        if kind == 3 and e.is_static(type.shape):
            return e.constant(self.draw(e.parameter(type), 0))
        owners = self.state if kind == 4 and e.is_static(type.shape) else self.feeds
        owners.append(e.parameter(type))
        return owners[-1]

    def grow(self):
        x = self.pick(self.values[-3:])
        x = x if x.rank else e.reshape(x, [1])
        axis, lengths = int(self.random.integers(x.rank)), e.lengths(x)
        other = self.fresh(
            [self.pick([1, n, n]) for n in x.shape[self.pick([0, 0, axis]) :]], x.dtype
        )
        binary = [e.ADD, e.SUBTRACT, e.MULTIPLY, e.MAXIMUM, e.MINIMUM]
        batch = self.pick([[], [x.shape[0]], self.dims(1), self.dims(2)])

        def indices():
            return self.fresh(batch, "i4") % e.cast(e.as_node(lengths[0]), "i4")

        def rows():
            return self.fresh([*batch, *x.shape[1:]], x.dtype)

        steps = [
            *[lambda: self.pick(binary)(x, other)] * 3,
            lambda: e.SELECT(x < other, other, x + e.positions(x, axis, x.dtype)),
            lambda: e.cast(e.cast(x, self.pick(["?", "i1", "i2", "f4", "i8"])), x.dtype),
            lambda: e.reduce(
                e.SUM,
                x,
                [n for n in range(x.rank) if self.random.random() < 0.5],
                self.pick([0, 1]),
            ),
            lambda: e.MAXIMUM(e.reduce(e.MAX, x, axis, self.pick([0, 1])), -9),
            lambda: e.transpose(x, self.random.permutation(x.rank)),
            lambda: e.expand_dims(x, axis),
            lambda: e.reshape(
                x, [*lengths[:axis], e.total(lengths[axis : axis + 2]), *lengths[axis + 2 :]]
            ),
            lambda: e.concat([x, self.fresh(x.shape, x.dtype), x], axis),
            lambda: e.stack([x, x + 1], axis),
            lambda: x @ self.fresh([x.shape[-1], *self.dims(1)], x.dtype) if x.rank > 1 else x,
        ]
        if isinstance(size := lengths[axis], int):
            steps += [
                lambda: e.take(x, axis, size - 1, (size + 1) // 2, -2),
                lambda: e.take(x, axis, size // 2, self.pick([1, size - size // 2])),
                lambda: e.spread(x, axis, 1, 2 * size + 1, self.pick([1, 2])),
            ]
        if isinstance(lengths[0], int) and e.is_static(x.shape):
            steps += [
                lambda: e.gather(x, indices()),
                lambda: e.scatter_add(x, indices(), rows()),
                lambda: e.SCATTER(x, indices(), rows()),
            ]
        if x.rank == 3 and isinstance(lengths[1], int) and lengths[1] > 1:
            strides = [self.pick([1, 2])]
            patches = e.windows(x, [2], strides, [1])
            steps += [
                lambda: patches,
                lambda: e.overlap_add(patches * 2, [lengths[1]], strides, [1]),
            ]
        y = self.pick(steps)()
        is_small = e.is_determined(y.shape) and np.prod(e.concrete(y.shape, [10])) < 5000
        if is_small and sum(not isinstance(dim, int) for dim in y.shape) < 2:
            self.values.append(e.clip(y, -20, 20) if self.random.random() < 0.5 else y % 11)

    def program(self):
        for _ in range(self.random.integers(2, 10)):
            self.grow()
        updates = {old: self.fresh(old.shape, old.dtype) + old for old in list(self.state)}
        for old in list(updates):
            if old.rank and self.random.random() < 0.4:
                indices = self.fresh([N], "i4") % old.shape[0]
                updates[old] = e.scatter_add(
                    old, indices, self.fresh([N, *old.shape[1:]], old.dtype)
                )
        results = [self.values[-1], self.pick(self.values)]
        return e.Program.simplified(self.feeds, self.state, results, updates)


def against_a_guard_page(array):
    """A copy that ends where unreadable memory begins."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE), np.uint8)
    guard = ctypes.c_void_p(pages.ctypes.data + room)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = pages[room - array.nbytes : room].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def check_random_graph(kind, seed, patch):
    """Small graphs would all get one thread and one tile, so the cost model is made arbitrary."""
    graph = kind(np.random.default_rng(seed))
    program, pick, strategies = graph.program(), graph.pick, schedule._strategies
    program.check()
    patch.setenv("TAILRACE_VECTOR_BITS", pick(["512", "512", "256", "128"]))
    patch.setattr(schedule, "_strategies", lambda *given: [pick(list(strategies(*given)))])
    patch.setattr(schedule, "BARRIER_CYCLES", pick([1, 1, 4500]))
    patch.setattr(schedule, "CYCLES_PER_SHARED_BYTE", 0)
    patch.setattr(schedule, "L1_BYTES", 0)
    patch.setattr(tiling, "CYCLES_PER_SHARED_ROW", 0)
    patch.setattr(tiling, "LONG_TILE", pick([48, 288]))
    patch.setattr(costs, "SPARSE_DENSITY", pick([0, 0.2]))
    density, draw = pick([1, 0.1]), graph.draw

    ours, theirs = ([Cell(x.shape, x.dtype) for x in program.state] for _ in range(2))
    sample = [draw(x, 50, density) for x in program.feeds]
    native = NativeProgram(program, ours, [pick([1, 7, 100, 3000])], sample, pick([1, 2, 3, 5]))
    for rows in (pick([0, 1, 3]), pick([15, 17, 100]), pick([301, 1003])):
        for x, a, b in zip(program.state, ours, theirs, strict=True):
            a.array[...] = b.array[...] = draw(x, 0)
        feeds = [against_a_guard_page(draw(x, rows, density)) for x in program.feeds]
        actual = [*native.bind([rows])(feeds), *(cell.array for cell in ours)]
        expected = [*Interpreter(program, theirs)([rows], feeds), *(cell.array for cell in theirs)]
        for got, wanted in zip(actual, expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-3, strict=True)
