"""Code for a matrix product as a tile of dot products at a time."""

from __future__ import annotations

from collections.abc import Iterator

from ..planning.costs import L2_BYTES
from ..planning.kernels import Product, Role
from .assembler import Code, Variable
from .loops import vectors
from .points import Point
from .products import Operand, with_earlier_terms
from .scope import Span
from .transposition import interleavings
from .values import Value

SHORTEST_STRETCH = 512  # Terms. Each stretch ends by adding across the lanes.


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

    def write_tile(terms: Span, i: Value, height: int, j: Value, breadth: int) -> None:
        zero = code.constant(0, result.dtype, point.width)
        sums = [[Variable(zero) for _ in range(breadth)] for _ in range(height)]
        for step in vectors(point, kernel.depth, terms):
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
            total = with_earlier_terms(place, kernel, values)
            if terms is not whole:
                total = code.select(
                    code.integer(terms.start) > whole.start, values + place.load(result), total
                )
            place.store(result, total)

    whole, again = scope.span(kernel.depth), min(map(max, spans[:2])) * result.dtype.itemsize
    for terms in _stretches(code, whole, max(L2_BYTES // again, SHORTEST_STRETCH)):
        if is_tall:
            for i, height, _ in scope.blocks(scope.span(row), tile.rows):
                for j, breadth, _ in scope.blocks(scope.span(column), tile.vectors):
                    write_tile(terms, i, height, j, breadth)
        else:
            for j, breadth, _ in scope.blocks(scope.span(column), tile.vectors):
                for i, height, _ in scope.blocks(scope.span(row), tile.rows):
                    write_tile(terms, i, height, j, breadth)


def _stretches(code: Code, whole: Span, most: int) -> Iterator[Span]:
    """Write a loop over parts of a long sum, so that the factor that is reused stays in cache."""
    if not isinstance(whole.length, int) or whole.length <= 2 * most:
        yield whole
        return
    step = most // SHORTEST_STRETCH * SHORTEST_STRETCH
    with code.loop(0, whole.length, step) as start:
        usual = tuple({step, whole.length % step} - {0})
        yield Span(start, code.least(whole.length - start, step), usual, True)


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
