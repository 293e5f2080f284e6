"""Kernels that fold loops away: reductions and matrix products."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Program

from ..support import REDUCTIONS
from .indices import Indices, broadcast_indices, element, loops_over
from .kernels import (
    Access,
    Apply,
    Axis,
    Buffer,
    Expression,
    Index,
    Kernel,
    Literal,
    Product,
    Statement,
    axes_of,
)
from .sources import Source, Sources, loaded, temporary

MOST_WRITTEN_OUT = 9  # A reduction of so few vectors is an expression, which can fuse.
NARROWEST_PART = 16  # Of a product whose columns are used apart.


class Contractions(Sources):
    def __init__(
        self,
        program: Program,
        uses: Counter[Node],
        sizes: Sequence[int],
        running: Mapping[Node, Buffer],
        trips: int,
    ) -> None:
        """`running` has the buffers of the state that so many trips may add to in place."""
        super().__init__()
        self.sizes = sizes
        self.only_sliced = _only_sliced(program, uses)
        # Terms that are only added to each other go into one buffer. The last of them to be
        # computed stands for their sum, and the others are absorbed.
        self.totals: dict[Node, Buffer] = {}
        self.continuing: set[Node] = set()
        self.absorbed: set[Node] = set()
        for total, terms in _sums(program, uses).items():
            # A carried total lacks the threads' parts until its loop ends, so nothing may read it.
            start = [x for x in terms if x in running and program.updates.get(x) is total]
            start = start if uses[total] == 1 else []
            group = [*start, *(x for x in terms if self._can_run_on(x, trips if start else 1))]
            if len(group) > 1:
                self.totals |= dict.fromkeys(group, running.get(group[0]) or temporary(total))
                self.continuing.update(group[1:])
                self.absorbed.update(group[:-1])

    def _terms(self, node: Node) -> int:
        shape = node.inputs[0].shape
        return math.prod(engine.resolve(shape[axis], self.sizes) for axis in node.attrs["axes"])

    def _is_long(self, node: Node, trips: int = 1) -> bool:
        is_narrow = node.primitive is engine.SUM and node.dtype == np.float32
        return is_narrow and self._terms(node) * trips > engine.LONGEST_NARROW_SUM

    def _is_written_out(self, node: Node) -> bool:
        """Rows and the last axis may be wanted for the lanes, so they stay loops."""
        shape, axes = node.inputs[0].shape, node.attrs["axes"]
        is_inner = all(0 < i < len(shape) - 1 and isinstance(shape[i], int) for i in axes)
        return is_inner and shape[-1] != 1 and self._terms(node) <= MOST_WRITTEN_OUT

    def _can_run_on(self, node: Node, trips: int) -> bool:
        """Whether a node's kernel can add to what a buffer already holds."""
        if node.primitive is engine.SUM:
            return not self._is_long(node, trips) and not self._is_written_out(node)
        return node.primitive is engine.MATMUL

    def fold(
        self, node: Node, kind: type[Kernel], axes: Sequence[Axis], at: Indices, value: Expression
    ) -> Source:
        """The node, as a value folded over the loops that its indices leave out."""
        buffer = self.totals.get(node) or Buffer(temporary(node).shape, value.dtype)
        target, combine = element(buffer, node.shape, at), REDUCTIONS.get(node.primitive, "add")
        statement = Statement(target, value, combine, continues=node in self.continuing)
        self.kernels.append(kind(tuple(axes), (statement,)))
        return loaded(buffer, node.shape)

    def reduction(self, node: Node) -> Source:
        if self._is_written_out(node):
            return self._written_out(node)
        [x] = node.inputs
        axes, indices = loops_over(x.shape)
        kept = [index for axis, index in enumerate(indices) if axis not in node.attrs["axes"]]
        value = self.sources[x].at(indices)
        if not self._is_long(node):
            return self.fold(node, Kernel, axes, kept, value)
        total = self.fold(node, Kernel, axes, kept, Apply("cast", (value,), np.dtype(np.float64)))
        return Source(lambda at: Apply("cast", (total.at(at),), node.dtype), 1, computes=True)

    def _written_out(self, node: Node) -> Source:
        [x], axes, combine = node.inputs, node.attrs["axes"], REDUCTIONS[node.primitive]
        source, first = self.sources[x], list[Expression]()
        if combine != "multiply":  # A NaN or a -0 that came first would not be passed over.
            start = 0 if combine == "add" else engine.extreme(node.dtype, combine == "min")
            first.append(Literal(np.array(start, node.dtype).tobytes(), node.dtype))

        def term(indices: Indices, position: Sequence[int]) -> Expression:
            whole = list(indices)
            for axis, offset in zip(axes, position, strict=True):
                whole.insert(axis, Index(offset=offset))
            return source.at(whole)

        def at(indices: Indices) -> Expression:
            positions = np.ndindex(engine.concrete(tuple(x.shape[axis] for axis in axes)))
            terms = [*first, *(term(indices, position) for position in positions)]
            return functools.reduce(lambda a, b: Apply(combine, (a, b), node.dtype), terms)

        return Source(at, self._terms(node) * (source.size + 1), computes=True)

    def matmul(self, node: Node, a: Node, b: Node, first_column: int = 0) -> Source:
        """`node` may be a slice of the product's columns."""
        axes, indices = loops_over((*node.shape, a.shape[-1]))
        *batch, row, column, depth = indices
        # With a side of length 1 it is only a sum of products, which fuses with its neighbours.
        is_matrix = node.dtype.kind == "f" and all(index.terms for index in (row, column, depth))
        factors = []
        for x, last in ((a, [row, depth]), (b, [depth, column.scaled(1, first_column)])):
            place = broadcast_indices(x.shape, [*batch, *last])
            factor = self.sources[x].at(place)
            is_plain = isinstance(factor, Access) and not factor.choices
            is_plain = is_plain and {axis for i in last for axis, _ in i.terms} <= {
                *axes_of(factor)
            }
            if not is_plain and (is_matrix or self.sources[x].computes):
                factor = self.store(x).at(place)
            factors.append(factor)
        value = Apply("multiply", tuple(factors), node.dtype)
        return self.fold(node, Product if is_matrix else Kernel, axes, indices[:-1], value)


def _only_sliced(program: Program, uses: Counter[Node]) -> set[Node]:
    """The products of which some runs of columns are used, and nothing else."""
    windows: dict[Node, list[range]] = defaultdict(list)
    for node in program.nodes:
        if node.primitive is engine.SLICE and node.inputs[0].primitive is engine.MATMUL:
            window = engine.static_window(node)
            if window and node.attrs["axis"] == node.rank - 1 and len(window) >= NARROWEST_PART:
                windows[node.inputs[0]].append(window)
    return {
        product
        for product, parts in windows.items()
        if len(parts) == uses[product] and len({*itertools.chain(*parts)}) == sum(map(len, parts))
    }


def _sums(program: Program, uses: Counter[Node]) -> dict[Node, list[Node]]:
    """For each tree of additions, those of its terms that nothing else uses, in running order."""
    roots: dict[Node, Node] = {}
    terms: dict[Node, list[Node]] = defaultdict(list)
    for node in reversed(program.nodes):
        if node.primitive is engine.ADD and len({*node.inputs}) == 2:
            for x in node.inputs:
                if uses[x] == 1 and x.shape == node.shape:
                    roots[x] = roots.get(node, node)
        elif node in roots:
            terms[roots[node]].append(node)
    return {total: group[::-1] for total, group in terms.items()}
