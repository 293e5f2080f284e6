"""Code for matrix products, in tiles that are kept in registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..planning.costs import L1_BYTES, L2_BYTES
from ..planning.kernels import Access, Axis, Product, Role
from .assembler import Integer, Value, Variable
from .loops import vectors
from .points import Point
from .transposition import interleavings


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


def write_dot_products(point: Point, kernel: Product) -> None:
    """Both factors are read as vectors along the summed loop, so narrow results waste no lanes."""
    scope, code, result = point.scope, point.code, kernel.result
    row, left, column, right = kernel.oriented(result.contiguous_axis)
    spans = [scope.span(axis).usual for axis in (row, column, kernel.depth)]
    tile = scope.costs.dot_tile(spans[0], spans[1], max(spans[2]), point.width)
    lefts, rights = (
        Operand(point, left, row, kernel.depth),
        Operand(point, right, column, kernel.depth),
    )

    # The larger factor is passed over once, and the smaller again and again. A feed is likely
    # to come from main memory, in more streams than the hardware follows.
    is_tall = max(spans[0]) >= max(spans[1])
    is_fed = (left if is_tall else right).buffer.role is Role.FEED
    streamed = (lefts if is_tall else rights) if is_fed else None

    def write_tile(i: Value, height: int, j: Value, breadth: int) -> None:
        zero = code.constant(0, result.dtype, point.width)
        sums = [[Variable(zero) for _ in range(breadth)] for _ in range(height)]
        for step in vectors(point, kernel.depth):
            k = [step.at[kernel.depth]]
            loaded: dict[tuple[Operand, int], Value] = {}
            # The shorter side stays in registers while the longer passes through one.
            pairs = [(a, b) for a in range(height) for b in range(breadth)]
            for a, b in pairs if breadth <= height else sorted(pairs, key=lambda pair: pair[1]):
                for operand, start, number in ((lefts, i, a), (rights, j, b)):
                    if (operand, number) not in loaded:
                        loaded[operand, number] = operand.vector([start, number], k, step.mask)
                        if operand is streamed:
                            ahead = height if operand is lefts else breadth
                            code.prefetch(operand.address([start, number + ahead], k))
                sums[a][b].set(code.fma(loaded[lefts, a], loaded[rights, b], sums[a][b].get()))
        for a, values in enumerate(_totals([[total.get() for total in line] for line in sums])):
            place = Point(scope, {**point.at, row: i + a}, breadth).spread(column, j, breadth)
            if scope.split is kernel.depth:
                values = code.select(scope.is_first, values, values + place.load(result))
            place.store(result, values)

    if is_tall:
        for i, height, _ in scope.blocks(row, tile.rows):
            for j, breadth, _ in scope.blocks(column, tile.vectors):
                write_tile(i, height, j, breadth)
    else:
        for j, breadth, _ in scope.blocks(column, tile.vectors):
            for i, height, _ in scope.blocks(row, tile.rows):
                write_tile(i, height, j, breadth)


def _totals(lines: list[list[Value]]) -> list[Value]:
    """For each line of vectors, one short vector of their sums across lanes.

    Each round adds the halves of two vectors and packs them into one, so that no lane idles.
    """
    values = [value for line in lines for value in line]
    width = values[0].lanes
    owners = [[number] * width for number in range(len(values))]
    for _, low, high in interleavings(width):
        pairs = [(i, min(i + 1, len(values) - 1)) for i in range(0, len(values), 2)]
        values = [
            values[a].shuffled(low, values[b]) + values[a].shuffled(high, values[b])
            for a, b in pairs
        ]
        owners = [[(owners[a] + owners[b])[lane] for lane in low] for a, b in pairs]
    flat, breadth = [owner for line in owners for owner in line], len(lines[0])
    totals = []
    for first in range(0, len(lines) * breadth, breadth):
        part = first // width
        lanes = [flat.index(first + i) - part * width for i in range(breadth)]
        totals.append(values[part].shuffled(lanes, values[min(part + 1, len(values) - 1)]))
    return totals
