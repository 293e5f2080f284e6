"""A rough model of a core, in cycles. It only has to put alternatives in the right order."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from tailrace.engine import Dim, DType, resolve

from ...tiers import USUAL_TRIPS
from ..target import Target
from .kernels import Access, Apply, Axis, Block, Buffer, Kernel, Product, Transposition, parts

# What a kernel can count on keeping in each cache.
L1_BYTES, L2_BYTES, L3_BYTES = 32 << 10, 512 << 10, 8 << 20
FMA_LATENCY = 4
SPARSE_DENSITY = 0.2  # Assumed of a buffer that is mostly zeros.
OPERATION_CYCLES = {
    **dict.fromkeys(("divide", "sqrt", "floor_divide", "remainder"), 3.0),
    **dict.fromkeys(("exp", "expm1", "sigmoid", "tanh", "log", "sin", "cos"), 8.0),
    **dict.fromkeys(("log1p", "softplus"), 16.0),
    **dict.fromkeys(("power", "arctan2"), 300.0),
    "philox": 40.0,
}

Lengths: TypeAlias = tuple[int, ...]


class Tile(NamedTuple):
    """The block of a product that is kept in registers."""

    rows: int
    vectors: int  # For dot products, the number of columns.
    cycles: float  # For the whole product.


def blocks(length: int, size: int) -> int:
    return -(-length // size)


def arithmetic_cycles(kernel: Kernel) -> float:
    """For one vector of every statement."""
    found = {part for statement in kernel.statements for part in parts(statement.value)}
    names = [part.function for part in found if isinstance(part, Apply)]
    return sum(OPERATION_CYCLES.get(name, 0.3) for name in names) + 0.5 * len(kernel.accesses)


def streaming_cycles(size: float) -> float:
    """To pass over so many bytes, in whichever cache can hold them."""
    return (
        0
        if size <= L1_BYTES
        else size / (48 if size <= L2_BYTES else 24 if size <= L3_BYTES else 8)
    )


class Costs(NamedTuple):
    target: Target
    sizes: Lengths  # The values of the symbols that the plan is made for.

    def length(self, dim: Dim) -> int:
        return max(resolve(dim, self.sizes), 1)

    def points(self, axes: Iterable[Axis]) -> int:
        return math.prod(self.length(axis.extent) for axis in axes)

    def bytes(self, buffer: Buffer) -> int:
        return math.prod(map(self.length, buffer.shape)) * buffer.dtype.itemsize

    def touched(self, access: Access) -> int:
        """In bytes. Of a table or a sequence, that is only the rows that are read."""
        whole = self.bytes(access.buffer)
        if any(index.chosen or index.trips for index in access.indices):
            return min(whole, self.points({*access.axes}) * access.dtype.itemsize)
        return whole

    def runs(self, blocks: Iterable[Block]) -> int:
        """How often a kernel in these blocks is expected to run."""
        return math.prod(
            min(self.length(x.trips), USUAL_TRIPS) if x.condition else self.length(x.trips)
            for x in blocks
        )

    def lanes(self, dtype: DType) -> int:
        return self.target.vector_bytes // dtype.itemsize

    def vectors(self, axes: Sequence[Axis], lanes: Axis | None) -> int:
        """How many vectors it takes to cover a loop nest."""
        if lanes is None:
            return self.points(axes)
        length = self.length(lanes.extent)
        return self.points(axes) // length * blocks(length, self.target.lanes)

    def transposition(self, axes: Sequence[Axis], source: Axis, target: Axis) -> float:
        lanes, lengths = self.target.lanes, [self.length(a.extent) for a in (source, target)]
        squares = (
            self.points(axes) / math.prod(lengths) * math.prod(blocks(n, lanes) for n in lengths)
        )
        return squares * 3 * min(lanes, *lengths) + 2 * streaming_cycles(4 * self.points(axes))

    def kernel(self, kernel: Kernel, lanes: Axis | None) -> float:
        if isinstance(kernel, Product):
            return self.product(kernel, lanes)
        if isinstance(kernel, Transposition):
            source = kernel.reads[0].contiguous_axis
            assert source and lanes
            return self.transposition(kernel.axes, source, lanes)
        return self.loops(kernel, lanes)

    def loops(self, kernel: Kernel, lanes: Axis | None) -> float:
        sums_across = any(lanes not in access.axes for access in kernel.writes)
        rows = self.points(axis for axis in kernel.axes if axis is not lanes)
        per_row = 6 if sums_across else 1
        return self.vectors(kernel.axes, lanes) * max(arithmetic_cycles(kernel), 1) + rows * per_row

    def product(self, kernel: Product, lanes: Axis | None) -> float:
        _, scalars, column, _ = kernel.oriented(lanes)
        rows, columns, depth = map(self.points, (kernel.rows(lanes), [column], kernel.summed))
        width = self.lanes(kernel.result.dtype)
        if lanes is kernel.depth:
            cycles = self.dot_tile((rows,), (columns,), depth, width).cycles
        else:
            cycles = self.outer_tile((rows,), (columns,), depth, width).cycles
            if scalars.buffer.mostly_zeros and len(kernel.summed) == 1:
                cycles = min(cycles, self.sparse_product(rows, columns, depth, width))
        return cycles * self.points(kernel.batch(lanes))

    @functools.lru_cache(1024)  # noqa: B019
    def outer_tile(self, rows: Lengths, columns: Lengths, depth: int, width: int) -> Tile:
        """The best tile for products of any of these heights and widths."""
        registers = self.target.registers - 2

        def cycles(height: int, vectors: int) -> float:
            def one(height: int, vectors: int) -> float:
                # Vectors come from L2 unless the whole panel fits in L1.
                load = 0.5 if depth * vectors * self.target.vector_bytes <= L1_BYTES else 2
                busy = max(height * vectors / 2, vectors * load + height / 2, FMA_LATENCY)
                return depth * (busy + 0.1 * (vectors + height)) + height * vectors + 15

            return sum(
                tall * wide * one(h, v)
                for length in rows
                for h, tall in _pieces(length, height)
                for breadth in columns
                for v, wide in _pieces(blocks(breadth, width), vectors)
            )

        widest = min(blocks(max(columns), width), registers // 2)
        shapes = [
            (height, vectors)
            for vectors in range(1, widest + 1)
            for height in range(1, min(registers // vectors - 1, max(rows), 12) + 1)
        ]
        return min((Tile(*shape, cycles(*shape)) for shape in shapes), key=lambda tile: tile.cycles)

    @functools.lru_cache(1024)  # noqa: B019
    def dot_tile(self, rows: Lengths, columns: Lengths, depth: int, width: int) -> Tile:
        steps = blocks(depth, width)

        def cycles(height: int, breadth: int) -> float:
            def one(height: int, breadth: int) -> float:
                busy = max(height * breadth / 2, (height + breadth) * 0.7, FMA_LATENCY)
                return steps * (busy + 0.15 * (height + breadth)) + height * breadth * 1.2 + 25

            return sum(
                tall * wide * one(h, b)
                for length in rows
                for h, tall in _pieces(length, height)
                for across in columns
                for b, wide in _pieces(across, breadth)
            )

        shapes = [
            (height, breadth)
            for height in range(1, min(max(rows), 8) + 1)
            # A row's totals are picked out of two vectors.
            for breadth in range(1, min(max(columns), 8, width + 1) + 1)
            if height * breadth + min(height, breadth) + 1 <= self.target.registers
        ]
        return min((Tile(*shape, cycles(*shape)) for shape in shapes), key=lambda tile: tile.cycles)

    def sparse_product(self, rows: int, columns: int, depth: int, width: int) -> float:
        vectors = blocks(columns, width)
        per_term = max(vectors * 1.2, FMA_LATENCY) + 1
        return rows * depth * (SPARSE_DENSITY * per_term + 0.4) + depth * vectors


def _pieces(length: int, size: int) -> list[tuple[int, int]]:
    """A length cut into blocks: each size, and how many there are of it."""
    return [piece for piece in ((size, length // size), (length % size, 1)) if all(piece)]
