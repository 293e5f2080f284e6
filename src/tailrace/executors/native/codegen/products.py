"""Code for a matrix product as a sum of outer products, in tiles that are kept in registers."""

from __future__ import annotations

import contextlib
import copy
import functools
import math
from collections.abc import Iterator, Mapping, Sequence

from ..planning.costs import L1_BYTES, L2_BYTES
from ..planning.kernels import Access, Axis, Product, Role
from .assembler import Variable
from .points import Point
from .scope import times
from .values import Integer, Value

MOST_UNROLLED = 5  # Terms of a sum's innermost loop, where it is one of several.


class Operand:
    """A matrix in memory, addressed along two loops from where a point stands."""

    def __init__(self, point: Point, access: Access, major: Axis, minor: Axis) -> None:
        self.code, self.dtype, self.width = point.code, access.dtype, point.width
        self._origin = point.scope.address(access, {**dict.fromkeys(access.axes, 0), **point.at})
        self._stride = functools.partial(point.scope.stride, access)
        self._strides = [self._stride(major), self._stride(minor)]
        self._is_ours = access.buffer.role in (Role.TEMPORARY, Role.STATE)

    def moved(self, steps: Mapping[Axis, Integer]) -> Operand:
        """The matrix that lies so far along other loops."""
        moved = copy.copy(self)
        for axis, count in steps.items():
            moved._origin = self.code.offset(
                moved._origin, times(count, self._stride(axis)), self.dtype
            )
        return moved

    def address(self, major: Sequence[Integer], minor: Sequence[Integer]) -> Value:
        """Each position is a sum, whose constant terms end up as displacements."""
        terms = [
            term * stride
            for position, stride in zip((major, minor), self._strides, strict=True)
            for term in position
            if not (isinstance(term, int) and term == 0)
        ]
        address = self._origin
        for term in sorted(terms, key=lambda term: isinstance(term, int)):
            address = self.code.offset(address, term, self.dtype)
        return address

    def scalar(self, major: Sequence[Integer], minor: Sequence[Integer]) -> Value:
        return self.code.load(self.address(major, minor), self.dtype).repeated(self.width)

    def vector(
        self, major: Sequence[Integer], minor: Sequence[Integer], mask: Value | None
    ) -> Value:
        return self.code.load(self.address(major, minor), self.dtype, self.width, mask)

    def panel(self, major: Integer, start: Value, count: int, last: Value | None) -> list[Value]:
        """Vectors side by side. Our own buffers may be read past the end, which needs no mask."""
        masks = [None] * (count - 1) + [None if self._is_ours else last]
        return [self.vector([major], [start, i * self.width], mask) for i, mask in enumerate(masks)]


def with_earlier_terms(point: Point, kernel: Product, value: Value) -> Value:
    """Adds what earlier tiles, or earlier kernels, have left in the result."""
    if kernel.statements[0].continues:
        return value + point.load(kernel.result)
    if point.scope.split in kernel.summed:
        return point.code.select(point.scope.is_first, value, value + point.load(kernel.result))
    return value


class OuterProduct:
    """Adds up outer products: a few scalars of one factor times a few vectors of the other."""

    def __init__(self, point: Point, kernel: Product) -> None:
        self.point, self.kernel, self.scope, self.code = point, kernel, point.scope, point.code
        self.row, self.left, self.column, self.right = kernel.oriented(kernel.lanes)
        self.scalars = Operand(point, self.left, self.row, kernel.depth)
        self.vectors = Operand(point, self.right, kernel.depth, self.column)
        self.row_axes = kernel.rows(kernel.lanes)
        self.rows = self.scope.merged_span(self.row_axes)
        self.columns, self.depth = self.scope.span(self.column), self.scope.span(kernel.depth)
        point.hoist(kernel.statements[1:])

    def zeros(self, count: int) -> list[Variable]:
        zero = self.code.constant(0, self.left.dtype, self.point.width)
        return [Variable(zero) for _ in range(count)]

    def last_mask(self, count: int, left: Integer) -> Value | None:
        return self.code.first_lanes(left - (count - 1) * self.point.width, self.point.width)

    def accumulate(self, sums: Sequence[Variable], scalar: Value, panel: Sequence[Value]) -> None:
        for total, vector in zip(sums, panel, strict=True):
            total.set(self.code.fma(scalar, vector, total.get()))

    def finish(
        self,
        row: Mapping[Axis, Integer],
        column: Value,
        sums: Sequence[Variable],
        last: Value | None,
    ) -> None:
        """Store one row of a tile, or hand it to the epilogue."""
        result, width, start = self.kernel.result, self.point.width, self.point
        for axis, position in row.items():
            start = start.moved(axis, position)
        for number, total in enumerate(sums):
            point = start.spread(self.column, column + number * width, width)
            point.mask = last if number == len(sums) - 1 else None
            value = with_earlier_terms(point, self.kernel, total.get())
            point.store(result, value)
            point.values[result] = value
            for statement in self.kernel.statements[1:]:
                point.run(statement)

    def tiles(self) -> Iterator[tuple[Value, int, Value, int, Value | None]]:
        """Write the loops over tiles, in the order that keeps the reused factor in cache."""
        scope, width = self.scope, self.point.width
        depth = math.prod(max(scope.span(axis).usual) for axis in self.kernel.summed)
        tile = scope.costs.outer_tile(self.rows.usual, self.columns.usual, depth, width)
        size = depth * max(self.columns.usual) * self.right.dtype.itemsize
        if size <= L1_BYTES or (size <= L2_BYTES // 2 and depth <= 32):
            for row, height, _ in scope.blocks(self.rows, tile.rows):
                for column, count, left in scope.blocks(self.columns, tile.vectors, width):
                    yield row, height, column, count, self.last_mask(count, left)
        else:
            for column, count, left in scope.blocks(self.columns, tile.vectors, width):
                last = self.last_mask(count, left)
                for row, height, _ in scope.blocks(self.rows, tile.rows):
                    yield row, height, column, count, last

    def terms(self) -> Iterator[tuple[dict[Axis, Integer], Integer]]:
        """Write the summed loops. Yields where the outer ones stand, and the innermost."""
        code, depth = self.code, self.depth
        with contextlib.ExitStack() as loops:
            outer: dict[Axis, Integer] = {}
            for axis in self.kernel.summed[:-1]:
                span = self.scope.span(axis)
                outer[axis] = loops.enter_context(code.loop(span.start, span.stop))
            if outer and isinstance(depth.length, int) and depth.length <= MOST_UNROLLED:
                yield from ((outer, k) for k in range(depth.length))
            else:
                yield outer, loops.enter_context(code.loop(depth.start, depth.stop))

    def write(self) -> None:
        for row, height, column, count, last in self.tiles():
            sums = [self.zeros(count) for _ in range(height)]
            rows = [self.scope.unmerged(self.row_axes, row + i) for i in range(height)]
            # Rows of one loop lie evenly apart, and need no register each.
            lines: list[tuple[Operand, list[Integer]]] = [
                (self.scalars.moved(at), []) if len(at) > 1 else (self.scalars, [row, i])
                for i, at in enumerate(rows)
            ]
            for outer, k in self.terms():
                panel = self.vectors.moved(outer).panel(k, column, count, last)
                for totals, (line, position) in zip(sums, lines, strict=True):
                    self.accumulate(totals, line.moved(outer).scalar(position, [k]), panel)
            for at, totals in zip(rows, sums, strict=True):
                self.finish(at, column, totals, last)
