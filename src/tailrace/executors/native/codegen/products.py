"""Code for a matrix product as a sum of outer products, in tiles that are kept in registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..planning.costs import L1_BYTES, L2_BYTES
from ..planning.kernels import Access, Axis, Product, Role
from .assembler import Variable
from .points import Point
from .values import Integer, Value


class Operand:
    """A matrix in memory, addressed along two loops from where a point stands."""

    def __init__(self, point: Point, access: Access, major: Axis, minor: Axis) -> None:
        self.code, self.dtype, self.width = point.code, access.dtype, point.width
        self._origin = point.scope.address(access, {major: 0, minor: 0, **point.at})
        self._strides = [point.scope.stride(access, axis) for axis in (major, minor)]
        self._is_ours = access.buffer.role in (Role.TEMPORARY, Role.STATE)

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

    def panel(self, major: Value, start: Value, count: int, last: Value | None) -> list[Value]:
        """Vectors side by side. Our own buffers may be read past the end, which needs no mask."""
        masks = [None] * (count - 1) + [None if self._is_ours else last]
        return [self.vector([major], [start, i * self.width], mask) for i, mask in enumerate(masks)]


class OuterProduct:
    """Adds up outer products: a few scalars of one factor times a few vectors of the other."""

    def __init__(self, point: Point, kernel: Product) -> None:
        self.point, self.kernel, self.scope, self.code = point, kernel, point.scope, point.code
        self.row, self.left, self.column, self.right = kernel.oriented(kernel.lanes)
        self.scalars = Operand(point, self.left, self.row, kernel.depth)
        self.vectors = Operand(point, self.right, kernel.depth, self.column)
        self.rows, self.columns, self.depth = (
            self.scope.span(axis) for axis in (self.row, self.column, kernel.depth)
        )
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
        self, row: Integer, column: Value, sums: Sequence[Variable], last: Value | None
    ) -> None:
        """Store one row of a tile, or hand it to the epilogue."""
        result, width = self.kernel.result, self.point.width
        for number, total in enumerate(sums):
            point = self.point.moved(self.row, row).spread(
                self.column, column + number * width, width
            )
            point.mask = last if number == len(sums) - 1 else None
            value = total.get()
            if self.scope.split is self.kernel.depth:
                value = self.code.select(self.scope.is_first, value, value + point.load(result))
            point.store(result, value)
            point.values[result] = value
            for statement in self.kernel.statements[1:]:
                point.run(statement)

    def tiles(self) -> Iterator[tuple[Value, int, Value, int, Value | None]]:
        """Write the loops over tiles, in the order that keeps the reused factor in cache."""
        scope, width, depth = self.scope, self.point.width, max(self.depth.usual)
        tile = scope.costs.outer_tile(self.rows.usual, self.columns.usual, depth, width)
        size = depth * max(self.columns.usual) * self.right.dtype.itemsize
        if size <= L1_BYTES or (size <= L2_BYTES // 2 and depth <= 32):
            for row, height, _ in scope.blocks(self.row, tile.rows):
                for column, count, left in scope.blocks(self.column, tile.vectors, width):
                    yield row, height, column, count, self.last_mask(count, left)
        else:
            for column, count, left in scope.blocks(self.column, tile.vectors, width):
                last = self.last_mask(count, left)
                for row, height, _ in scope.blocks(self.row, tile.rows):
                    yield row, height, column, count, last

    def write(self) -> None:
        for row, height, column, count, last in self.tiles():
            sums = [self.zeros(count) for _ in range(height)]
            with self.code.loop(self.depth.start, self.depth.stop) as k:
                panel = self.vectors.panel(k, column, count, last)
                for i in range(height):
                    self.accumulate(sums[i], self.scalars.scalar([row, i], [k]), panel)
            for i in range(height):
                self.finish(row + i, column, sums[i], last)
