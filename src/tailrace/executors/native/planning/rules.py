"""Each primitive as kernels.

A node is a function from indices to an expression. Views change the indices, and arithmetic that
is used once is inlined. Everything else is computed into a buffer by a kernel of its own.
"""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Program, Shape

from ..support import REDUCTIONS, data_operands, without_ones
from .contractions import Contractions
from .convolutions import convolve_in_place, pays_to_skip
from .costs import OPERATION_CYCLES
from .indices import (
    Indices,
    element,
    loops_over,
    merged_indices,
    under_slice,
    under_window,
)
from .kernels import (
    Access,
    Apply,
    Buffer,
    Expression,
    Index,
    Kernel,
    Literal,
    Position,
    Scattering,
    Statement,
    parts,
    zero_of,
)
from .sources import Source, loaded, temporary

LARGEST_INLINED = 32  # Operations in one expression. It bounds recursion and register pressure.
LARGEST_REPEATED = 20  # A scalar this cheap is worked out again rather than passed between cores.
MOST_REPEATED_STEPS = 3  # On one array, such as a scale, a shift and a ReLU.


class Rules(Contractions):
    """A method for each primitive that is not elementwise, by its name."""

    def __init__(
        self, program: Program, sizes: Sequence[int], running: Mapping[Node, Buffer], trips: int
    ) -> None:
        self.uses = _count_uses(program)
        super().__init__(program, self.uses, sizes, running, trips)
        self.read_back = _read_back(program, self.uses)
        self.given: dict[Node, Source] = {}
        self.sparse: set[Node] = set()

    def add(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            if _is_sparse(node, self.sparse):
                self.sparse.add(node)
            source = self.translate(node)
            if engine.count(node.shape) == 1:
                source = source._replace(is_uniform=True)
            self.sources[node] = source
            is_shared = self.uses[node] > 1 and source.computes and not self.is_repeatable(node)
            if is_shared or source.size > LARGEST_INLINED:
                self.store(node)

    def is_repeatable(self, node: Node) -> bool:
        """Whether to work a value out for each use costs less than to store and load it."""
        source = self.sources[node]
        if source.is_uniform or source.size > LARGEST_REPEATED:
            return source.size <= LARGEST_REPEATED
        axes, indices = loops_over(node.shape)
        if len(axes) <= 2:
            return False
        found = set(parts(source.at(indices)))
        functions = [x.function for x in found if isinstance(x, Apply)]
        if len(functions) > MOST_REPEATED_STEPS or any(x in OPERATION_CYCLES for x in functions):
            return False
        loads = [x for x in found if isinstance(x, Access) and len(x.axes) >= len(axes)]
        return len(loads) == 1 and not loads[0].choices and loads[0].dtype == node.dtype

    def translate(self, node: Node) -> Source:
        primitive, dtype = node.primitive, node.dtype
        if node.value is not None and node.rank == 0:
            literal = Literal(node.value.tobytes(), dtype)
            return Source(lambda indices: literal)
        if node in self.given:
            return self.given[node]
        if primitive is engine.EXTENT:
            return Source(lambda indices: Position(node.attrs["size"], dtype))
        if primitive is engine.IOTA:
            return Source(lambda indices: Position(indices[0], dtype))
        if primitive is engine.ADD and not self.absorbed.isdisjoint(node.inputs):
            rest = [x for x in node.inputs if x not in self.absorbed]
            self.absorbed.update([] if rest else [node])
            return self.repeated(rest[0], node.shape) if rest else self.sources[node.inputs[0]]
        if primitive.elementwise:
            return self.elementwise(node)
        if primitive in REDUCTIONS:
            return self.reduction(node)
        source: Source = getattr(self, primitive.name)(node, *data_operands(node))
        return source

    def elementwise(self, node: Node) -> Source:
        sources = {x: self.repeated(x, node.shape) for x in node.inputs}

        def at(indices: Indices) -> Expression:
            values = {x: source.at(indices) for x, source in sources.items()}
            return Apply(node.primitive.name, tuple(values[x] for x in node.inputs), node.dtype)

        # Repeated operands count each time, because comparing expressions visits each of them.
        size = 1 + sum(sources[x].size - 1 for x in node.inputs)
        return Source(at, size, True, all(source.is_uniform for source in sources.values()))

    def convolution(self, node: Node, *operands: Node) -> Source:
        _, filter, response = engine.sides(node)
        skips = response is not node and response in self.sparse and pays_to_skip(filter)
        if not skips and (source := convolve_in_place(self, node)):
            return source
        stand_ins = {engine.parameter(x.type): self.sources[x] for x in operands}
        self.sources |= stand_ins
        self.sparse.update(
            x for x, y in zip(stand_ins, operands, strict=True) if y in self.sparse and skips
        )
        product = engine.as_product(node.primitive, *stand_ins, *node.inputs[2:], **node.attrs)
        self.add(engine.topological_order([product], self.sources.__contains__))
        return self.sources[product]

    transposed_convolution = filter_gradient = convolution

    def transpose(self, node: Node, x: Node) -> Source:
        order = np.argsort(node.attrs["order"])
        return self.view(x, lambda indices: [indices[axis] for axis in order])

    def broadcast(self, node: Node, x: Node) -> Source:
        return self.repeated(x, node.shape)

    def slice(self, node: Node, x: Node, *window: Node) -> Source:
        if window:
            table = self.in_buffer(x)
            locate = self.moving_window(node, node, x)
            return Source(lambda at: table.at(locate(at)), self.sources[window[0]].size + 3, True)
        if x in self.only_sliced:
            first = engine.resolve(engine.dim_of(node.inputs[1]), ())
            return self.matmul(node, x.inputs[0], x.inputs[1], first)
        return self.view(x, lambda indices: under_slice(node, indices))

    def spread(self, node: Node, x: Node, *window: Node) -> Source:
        locate = (
            self.moving_window(node, x, node) if window else functools.partial(under_slice, node)
        )
        buffer, (axes, indices) = self.zeros(node.shape, node.dtype), loops_over(x.shape)
        target, value = element(buffer, node.shape, locate(indices)), self.sources[x].at(indices)
        self.kernels.append((Scattering if window else Kernel)(axes, (Statement(target, value),)))
        return loaded(buffer, node.shape)

    def moving_window(self, node: Node, part: Node, whole: Node) -> Callable[[Indices], Indices]:
        """Where the elements of a slice lie, if only the run can tell that they lie inside."""
        start, axis, step = node.inputs[1], node.attrs["axis"], node.attrs["step"]
        size, end = (engine.as_node(engine.length(x, axis)) for x in (part, whole))
        last = start + (size - 1) * step
        fits = engine.EQUAL(size, 0) | (start >= 0) & (start < end) & (last >= 0) & (last < end)
        self.add(engine.topological_order([fits], self.sources.__contains__))
        self.check(node, start, fits)
        first = self.sources[start]

        def locate(indices: Indices) -> Indices:
            moved = Position(indices[axis].scaled(step), engine.INDEX)
            chosen = Index(chosen=Apply("add", (first.at([]), moved), engine.INDEX))
            return engine.replaced(indices, axis, chosen)

        return locate

    def concat(self, node: Node, *pieces: Node) -> Source:
        buffer, axis, start = temporary(node), node.attrs["axis"], 0
        for piece in pieces:
            axes, indices = loops_over(piece.shape)
            moved = engine.replaced(indices, axis, indices[axis].scaled(1, start))
            self.emit(axes, element(buffer, node.shape, moved), self.sources[piece].at(indices))
            start += engine.resolve(piece.shape[axis], ())
        return loaded(buffer, node.shape)

    def reshape(self, node: Node, x: Node) -> Source:
        """Splitting dimensions is a view. To merge them is to store through a split view."""
        old, new = without_ones(x.shape), without_ones(node.shape)
        # An index with symbolic multiples cannot be moved on, so it must lead straight to memory.
        is_rigid = old != new and any(isinstance(dim, engine.Size) for dim in (*old[1:], *new[1:]))
        if merged_indices(x.shape, node.shape, [Index()] * node.rank) is not None:
            if is_rigid:
                self.in_buffer(x)
            source = self.view(x, lambda at: merged_indices(x.shape, node.shape, at) or [])
        elif merged_indices(node.shape, x.shape, [Index()] * x.rank) is None:
            source = self.merged(x, (engine.count(node.shape),), node.shape)
        elif x.primitive is engine.WINDOWS:
            # Windows are many times the size of their image. Copied anew for each use, they are
            # only ever held a tile at a time.
            return Source(lambda at: self.merged(x, node.shape, node.shape).at(at))
        else:
            return self.merged(x, node.shape, node.shape)
        self.sources[node] = source
        return self.store(node) if is_rigid else source

    def merged(self, x: Node, stored: Shape, wanted: Shape) -> Source:
        """`x`, copied into a shape whose dimensions are runs of its own and of the wanted ones."""
        axes, indices = loops_over(x.shape)
        buffer = Buffer(without_ones(stored), x.dtype, mostly_zeros=x in self.sparse)
        target = element(buffer, stored, merged_indices(stored, x.shape, indices) or [])
        self.emit(axes, target, self.sources[x].at(indices))
        if stored == wanted:
            return loaded(buffer, stored)
        return Source(lambda at: element(buffer, stored, merged_indices(stored, wanted, at) or []))

    def windows(self, node: Node, x: Node) -> Source:
        if engine.count(node.shape) != engine.count(x.shape):
            self.computed(x)
        return self.view(x, lambda indices: under_window(node, indices))

    def overlap_add(self, node: Node, patches: Node) -> Source:
        window = engine.concrete(patches.shape[node.rank - 1 : -1])
        spans = map(engine.span, window, node.attrs["dilations"])
        overlaps = any(map(operator.gt, spans, node.attrs["strides"]))
        is_covered = not overlaps and engine.count(patches.shape) == engine.count(node.shape)
        buffer = temporary(node) if is_covered else self.zeros(node.shape, node.dtype)
        axes, indices = loops_over(patches.shape)
        target = element(buffer, node.shape, under_window(node, indices))
        value = self.sources[patches].at(indices)
        if overlaps:
            total = Apply("add", (target, value), node.dtype)
            self.kernels.append(Scattering(axes, (Statement(target, total),)))
        else:
            zero = zero_of(node.dtype)  # Added to it, -0 becomes 0.
            self.emit(axes, target, Apply("add", (value, zero), node.dtype))
        return loaded(buffer, node.shape)

    def cumulative_sum(self, node: Node, x: Node) -> Source:
        buffer, axis = temporary(node), node.attrs["axis"]
        self.copy(node.shape, self.sources[x], buffer)
        if steps := engine.resolve(node.shape[axis], ()) - 1:
            axes, indices = loops_over(engine.replaced(node.shape, axis, steps))
            moved = engine.replaced(indices, axis, indices[axis].scaled(1, 1))
            before, target = (element(buffer, node.shape, at) for at in (indices, moved))
            total = Apply("add", (before, target), node.dtype)
            self.kernels.append(Scattering(axes, (Statement(target, total),)))
        return loaded(buffer, node.shape)

    def gather(self, node: Node, x: Node, rows: Node) -> Source:
        table, chosen = self.in_buffer(x), self.sources[rows]

        def at(indices: Indices) -> Expression:
            return table.at([Index(chosen=chosen.at(indices[: rows.rank])), *indices[rows.rank :]])

        return Source(at, chosen.size + 1, computes=True)

    def scatter(self, node: Node, x: Node, rows: Node, values: Node) -> Source:
        buffer = temporary(node)
        if node not in self.read_back:
            self.copy(node.shape, self.sources[x], buffer)
        self.store_rows(node, buffer)
        return loaded(buffer, node.shape)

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


def _count_uses(program: Program) -> Counter[Node]:
    """How many expressions would repeat each node's arithmetic, were it inlined."""
    uses = Counter([*program.results, *program.updates.values()])
    for node in program.nodes:
        uses.update(set(data_operands(node)))
    return uses


def _is_sparse(node: Node, sparse: Container[Node]) -> bool:
    """Whether a value is likely to be mostly zeros, as the gradient of a maximum is.

    A wrong guess costs little, since the code counts the zeros before it skips any.
    """
    match node:
        case Node(engine.SELECT, [Node(engine.EQUAL), _, zero]) if (
            not zero.rank and zero.value == 0
        ):
            return True
        case Node(engine.SELECT, [_, *values]) | Node(engine.ADD, values):
            return all(x in sparse or (x.rank == 0 and x.value == 0) for x in values)
        case Node(engine.MULTIPLY | engine.OVERLAP_ADD | engine.SLICE | engine.TRANSPOSE, values):
            return any(x in sparse for x in values)
    return False


def _read_back(program: Program, uses: Counter[Node]) -> set[Node]:
    """The scatters of which only the rows that they store are read. The rest need no value."""
    gathers = (node.inputs for node in program.nodes if node.primitive is engine.GATHER)
    return {
        x
        for x, rows in gathers
        if x.primitive is engine.SCATTER
        and x.inputs[1] is rows
        and uses[x] == 1
        and x.shape[0] != 1
    }
