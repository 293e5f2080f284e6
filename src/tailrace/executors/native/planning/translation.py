"""Turns a Program's nodes into kernels.

A node is a function from indices to an expression. Views change the indices, and arithmetic that
is used once is inlined. Everything else is computed into a buffer by a kernel of its own.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Program, Shape

from ...row_updates import row_updates
from ...storage import inner_dimension, row_room
from ..manifest import Outlook
from ..support import REDUCTIONS, data_operands, without_ones
from .indices import (
    Indices,
    broadcast_indices,
    element,
    loops_over,
    merged_indices,
    under_slice,
    under_window,
)
from .kernels import (
    Access,
    Apply,
    Axis,
    Buffer,
    Expression,
    Index,
    Kernel,
    Literal,
    Position,
    Product,
    Role,
    Scattering,
    Statement,
    axes_of,
    parts,
)

LARGEST_INLINED = 32  # Operations in one expression. It bounds recursion and register pressure.
LARGEST_REPEATED = 20  # A scalar this cheap is worked out again rather than passed between cores.


class Source(NamedTuple):
    at: Callable[[Indices], Expression]
    size: int = 0  # How many operations and views lie between this and memory.
    computes: bool = False
    is_uniform: bool = False  # Whether it is the same at all indices.
    is_buffer: bool = False  # Whether its indices are a buffer's own.


def translate(program: Program, outlook: Outlook) -> list[Kernel]:
    """The kernels, in a right order."""
    kernels = _without_unused(_Translation(program, outlook).kernels)
    # Windows are copied out where they are used, but must not see state that has been updated.
    return sorted(kernels, key=lambda x: any(y.buffer.role is Role.STATE for y in x.writes))


def _without_unused(kernels: Sequence[Kernel]) -> list[Kernel]:
    kept, used = [], set[Buffer]()
    for kernel in reversed(kernels):
        written = (access.buffer for access in kernel.writes)
        if kernel.checks or any(x.role is not Role.TEMPORARY or x in used for x in written):
            kept.append(kernel)
            used.update(kernel.buffers)
    return kept[::-1]


class _Translation:
    def __init__(self, program: Program, outlook: Outlook) -> None:
        self.sizes = outlook.sizes
        self.kernels: list[Kernel] = []
        self.sources: dict[Node, Source] = {}
        self.given = {
            x: _external(x, role, number)
            for role, nodes in (
                (Role.CONSTANT, program.arrays),
                (Role.FEED, program.feeds),
                (Role.STATE, program.state),
            )
            for number, x in enumerate(nodes)
            if role is not Role.FEED or x in program.reads
        }
        for feed in program.reads & {program.feeds[number] for number in outlook.mostly_zeros}:
            self.given[feed].mostly_zeros = True
        self.in_place = row_updates(program)
        deferred = {node for nodes in self.in_place.values() for node in nodes}
        self.add([node for node in program.nodes if node not in deferred], _count_uses(program))
        for number, node in enumerate(program.results):
            self.copy(node.shape, self.sources[node], _external(node, Role.RESULT, number))
        self.store_updates(program)

    def add(self, nodes: Sequence[Node], uses: Counter[Node]) -> None:
        for node in nodes:
            source = self.translate(node)
            if engine.count(node.shape) == 1:
                source = source._replace(is_uniform=True)
            self.sources[node] = source
            repeatable = source.is_uniform and source.size <= LARGEST_REPEATED
            is_shared = uses[node] > 1 and source.computes and not repeatable
            if is_shared or source.size > LARGEST_INLINED:
                self.sources[node] = self.stored(node)

    def translate(self, node: Node) -> Source:
        primitive, dtype = node.primitive, node.dtype
        if node.value is not None and node.rank == 0:
            literal = Literal(node.value.tobytes(), dtype)
            return Source(lambda indices: literal)
        if node in self.given:
            return _loaded(self.given[node], node.shape)
        if primitive is engine.EXTENT:
            return Source(lambda indices: Position(node.attrs["size"], dtype))
        if primitive is engine.IOTA:
            return Source(lambda indices: Position(indices[0], dtype))
        if primitive.elementwise:
            return self.elementwise(node)
        if primitive in REDUCTIONS:
            return self.reduction(node)
        source: Source = getattr(self, primitive.name)(node, *data_operands(node))
        return source

    def copy(self, shape: Shape, source: Source, target: Buffer) -> None:
        axes, indices = loops_over(shape)
        self.emit(axes, element(target, shape, indices), source.at(indices))

    def emit(
        self,
        axes: Sequence[Axis],
        target: Access | None,
        value: Expression,
        combine: str | None = None,
    ) -> None:
        self.kernels.append(Kernel(tuple(axes), (Statement(target, value, combine),)))

    def stored(self, node: Node) -> Source:
        buffer = _temporary(node)
        self.copy(node.shape, self.sources[node], buffer)
        return _loaded(buffer, node.shape)

    def zeros(self, node: Node) -> Buffer:
        buffer, zero = _temporary(node), Literal(bytes(node.dtype.itemsize), node.dtype)
        self.copy(node.shape, Source(lambda indices: zero), buffer)
        return buffer

    def view(self, x: Node, locate: Callable[[Indices], Indices]) -> Source:
        source = self.sources[x]
        return Source(
            lambda at: source.at(locate(at)), source.size + 1, source.computes, source.is_uniform
        )

    def repeated(self, x: Node, shape: Shape) -> Source:
        """`x`, broadcast. Its arithmetic is done first, rather than once for each repeat."""
        source = self.sources[x]
        if (
            source.computes
            and not source.is_uniform
            and engine.count(x.shape) != engine.count(shape)
        ):
            self.sources[x] = self.stored(x)
        return self.view(x, lambda indices: broadcast_indices(x.shape, indices))

    def elementwise(self, node: Node) -> Source:
        sources = {x: self.repeated(x, node.shape) for x in node.inputs}

        def at(indices: Indices) -> Expression:
            values = {x: source.at(indices) for x, source in sources.items()}
            return Apply(node.primitive.name, tuple(values[x] for x in node.inputs), node.dtype)

        # Repeated operands count each time, because comparing expressions visits each of them.
        size = 1 + sum(sources[x].size - 1 for x in node.inputs)
        return Source(at, size, True, all(source.is_uniform for source in sources.values()))

    def reduction(self, node: Node) -> Source:
        [x], buffer = node.inputs, _temporary(node)
        axes, indices = loops_over(x.shape)
        kept = [index for axis, index in enumerate(indices) if axis not in node.attrs["axes"]]
        target = element(buffer, node.shape, kept)
        value, total = self.sources[x].at(indices), _loaded(buffer, node.shape)
        terms = math.prod(engine.resolve(x.shape[axis], self.sizes) for axis in node.attrs["axes"])
        is_long = node.primitive is engine.SUM and terms > engine.LONGEST_NARROW_SUM
        if not (is_long and node.dtype == np.float32):
            self.emit(axes, target, value, REDUCTIONS[node.primitive])
            return total
        buffer.dtype = np.dtype(np.float64)
        self.emit(axes, target, Apply("cast", (value,), buffer.dtype), "add")
        return Source(lambda at: Apply("cast", (total.at(at),), node.dtype), 1, computes=True)

    def matmul(self, node: Node, a: Node, b: Node) -> Source:
        buffer = _temporary(node)
        axes, indices = loops_over((*node.shape, a.shape[-1]))
        *batch, row, column, depth = indices
        # With a side of length 1 it is only a sum of products, which fuses with its neighbours.
        is_matrix = node.dtype.kind == "f" and all(index.terms for index in (row, column, depth))
        factors = []
        for x, place in ((a, [*batch, row, depth]), (b, [*batch, depth, column])):
            place = broadcast_indices(x.shape, place)
            factor = self.sources[x].at(place)
            is_plain = isinstance(factor, Access) and not factor.choices
            is_plain = is_plain and {index.axis for index in place[-2:]} <= {*axes_of(factor)}
            if not is_plain and (is_matrix or self.sources[x].computes):
                self.sources[x] = self.stored(x)
                factor = self.sources[x].at(place)
            factors.append(factor)
        target = element(buffer, node.shape, indices[:-1])
        statement = Statement(target, Apply("multiply", tuple(factors), node.dtype), "add")
        self.kernels.append((Product if is_matrix else Kernel)(axes, (statement,)))
        return _loaded(buffer, node.shape)

    def convolution(self, node: Node, *operands: Node) -> Source:
        stand_ins = {engine.parameter(x.type): self.sources[x] for x in operands}
        self.sources |= stand_ins
        product = engine.as_product(node.primitive, *stand_ins, *node.inputs[2:], **node.attrs)
        self.add(engine.topological_order([product], self.sources.__contains__), Counter())
        return self.sources[product]

    transposed_convolution = filter_gradient = convolution

    def transpose(self, node: Node, x: Node) -> Source:
        order = np.argsort(node.attrs["order"])
        return self.view(x, lambda indices: [indices[axis] for axis in order])

    def broadcast(self, node: Node, x: Node) -> Source:
        return self.repeated(x, node.shape)

    def slice(self, node: Node, x: Node) -> Source:
        return self.view(x, lambda indices: under_slice(node, indices))

    def spread(self, node: Node, x: Node) -> Source:
        buffer = self.zeros(node)
        axes, indices = loops_over(x.shape)
        target = element(buffer, node.shape, under_slice(node, indices))
        self.emit(axes, target, self.sources[x].at(indices))
        return _loaded(buffer, node.shape)

    def concat(self, node: Node, *pieces: Node) -> Source:
        buffer, axis, start = _temporary(node), node.attrs["axis"], 0
        for piece in pieces:
            axes, indices = loops_over(piece.shape)
            moved = engine.replaced(indices, axis, indices[axis].scaled(1, start))
            self.emit(axes, element(buffer, node.shape, moved), self.sources[piece].at(indices))
            start += engine.resolve(piece.shape[axis], ())
        return _loaded(buffer, node.shape)

    def reshape(self, node: Node, x: Node) -> Source:
        """Splitting dimensions is a view. To merge them is to store through a split view."""
        if merged_indices(x.shape, node.shape, [Index()] * node.rank) is not None:
            return self.view(x, lambda indices: merged_indices(x.shape, node.shape, indices) or [])
        shape = node.shape
        if merged_indices(shape, x.shape, [Index()] * x.rank) is None:
            shape = (engine.count(shape),)

        def merged() -> Source:
            axes, indices = loops_over(x.shape)
            buffer = Buffer(without_ones(shape), node.dtype)
            target = element(buffer, shape, merged_indices(shape, x.shape, indices) or [])
            self.emit(axes, target, self.sources[x].at(indices))
            return Source(
                lambda at: element(buffer, shape, merged_indices(shape, node.shape, at) or [])
            )

        # Windows are many times the size of their image. Copied anew for each use, they are
        # only ever held a tile at a time.
        return Source(lambda at: merged().at(at)) if x.primitive is engine.WINDOWS else merged()

    def windows(self, node: Node, x: Node) -> Source:
        if self.sources[x].computes and engine.count(node.shape) != engine.count(x.shape):
            self.sources[x] = self.stored(x)
        return self.view(x, lambda indices: under_window(node, indices))

    def overlap_add(self, node: Node, patches: Node) -> Source:
        buffer = self.zeros(node)
        axes, indices = loops_over(patches.shape)
        target = element(buffer, node.shape, under_window(node, indices))
        total = Apply("add", (target, self.sources[patches].at(indices)), node.dtype)
        self.kernels.append(Scattering(axes, (Statement(target, total),)))
        return _loaded(buffer, node.shape)

    def gather(self, node: Node, x: Node, rows: Node) -> Source:
        if not self.sources[x].is_buffer:
            self.sources[x] = self.stored(x)
        table, chosen = self.sources[x], self.sources[rows]

        def at(indices: Indices) -> Expression:
            return table.at([Index(chosen=chosen.at(indices[: rows.rank])), *indices[rows.rank :]])

        return Source(at, chosen.size + 1, computes=True)

    def scatter(self, node: Node, x: Node, rows: Node, values: Node) -> Source:
        buffer = _temporary(node)
        self.copy(node.shape, self.sources[x], buffer)
        self.store_rows(node, buffer)
        return _loaded(buffer, node.shape)

    scatter_add = scatter

    def store_rows(self, node: Node, buffer: Buffer) -> None:
        _, rows, values = node.inputs
        axes, indices = loops_over(values.shape)
        row = Index(chosen=self.sources[rows].at(indices[: rows.rank]))
        target = element(buffer, node.shape, [row, *indices[rows.rank :]])
        value = self.sources[values].at(indices)
        if node.primitive is engine.SCATTER_ADD:
            value = Apply("add", (target, value), node.dtype)
        self.kernels.append(Scattering(axes, (Statement(target, value),)))

    def check(self, node: Node, x: Node, holds: Node) -> Source:
        axes, indices = loops_over(holds.shape)
        self.emit(axes, None, self.sources[holds].at(indices))
        return self.sources[x]

    def random_words(self, node: Node, stream: Node) -> Source:
        words = [self.sources[stream].at([Index(offset=i)]) for i in range(3)]
        stride = Literal(np.int64(node.attrs["stride"]).tobytes(), engine.INDEX)

        def at(indices: Indices) -> Expression:
            return Apply("philox", (*words, stride, Position(indices[0], engine.INDEX)), node.dtype)

        return Source(at, 1 + 3 * self.sources[stream].size, computes=True)

    def store_updates(self, program: Program) -> None:
        """State is overwritten last. A value that reads what is gone by then is computed early."""
        whole = {old: new for old, new in program.updates.items() if old not in self.in_place}
        overwritten: set[Buffer] = set()
        for old, new in whole.items():
            own = element(self.given[old], old.shape, indices := loops_over(old.shape)[1])
            overwritten.add(own.buffer)
            self.keep_from(new, indices, overwritten, own)
        overwritten.update(self.given[old] for old in self.in_place)
        for scatters in self.in_place.values():
            for x in (x for scatter in scatters for x in scatter.inputs[1:]):
                self.keep_from(x, loops_over(x.shape)[1], overwritten)
        for old, new in whole.items():
            self.copy(old.shape, self.sources[new], self.given[old])
        for old, scatters in self.in_place.items():
            for scatter in scatters:
                self.store_rows(scatter, self.given[old])

    def keep_from(
        self, x: Node, indices: Indices, overwritten: set[Buffer], but: Access | None = None
    ) -> None:
        reads = (part for part in parts(self.sources[x].at(indices)) if isinstance(part, Access))
        if any(access.buffer in overwritten and access != but for access in reads):
            self.sources[x] = self.stored(x)


def _count_uses(program: Program) -> Counter[Node]:
    """How many expressions would repeat each node's arithmetic, were it inlined."""
    uses = Counter([*program.results, *program.updates.values()])
    for node in program.nodes:
        uses.update(set(data_operands(node)))
    return uses


def _external(node: Node, role: Role, number: int) -> Buffer:
    shape = without_ones(node.shape)
    buffer = Buffer(shape, node.dtype, role, len(shape) - 1, number)
    if role is Role.STATE and len(shape) == node.rank == 2:
        stored = engine.concrete(shape)
        buffer.inner, buffer.room = inner_dimension(stored), row_room(stored, node.dtype.itemsize)
    return buffer


def _temporary(node: Node) -> Buffer:
    return Buffer(without_ones(node.shape), node.dtype)


def _loaded(buffer: Buffer, shape: Shape) -> Source:
    return Source(
        lambda at: element(buffer, shape, at), is_uniform=not buffer.shape, is_buffer=True
    )
