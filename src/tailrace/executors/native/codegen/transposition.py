"""Code that transposes in squares of vectors."""

from __future__ import annotations

from collections.abc import Iterator

from ..planning.kernels import Access, Axis, Transposition
from .loops import vectors
from .points import Point
from .scope import Scope
from .values import BOOL, Integer, Value

WIDEST_INTERLEAVED = 4  # Beyond this, picking each column from all the vectors costs more.


def write_transposition(scope: Scope, kernel: Transposition) -> None:
    [source], [target] = kernel.reads, kernel.writes
    across, down = source.contiguous_axis, target.contiguous_axis
    assert across and down
    code, width = scope.code, scope.code.target.lanes
    outer = [axis for axis in kernel.axes if axis not in (across, down)]
    columns, stride = scope.span(across).length, scope.stride(source, down)
    is_packed = isinstance(stride, int) and isinstance(columns, int) and stride == columns
    with Point(scope, {}, width).inside(outer) as point:
        if is_packed and isinstance(columns, int) and columns <= WIDEST_INTERLEAVED:
            for strip in vectors(point.moved(across, 0), down):
                _separate(strip, source, target, across, columns)
            return
        for row, _, rows_left in scope.blocks(scope.span(down), 1, width):
            for column, _, columns_left in scope.blocks(scope.span(across), 1, width):
                corner = point.moved(down, row).moved(across, column)
                left = [rows_left, columns_left]
                doubtful = [count >= width for count in left if isinstance(count, Value)]
                if doubtful:
                    is_whole = doubtful[0] & doubtful[-1]
                    with code.when(is_whole):
                        known = [width if isinstance(count, Value) else count for count in left]
                        _square(corner, source, target, *known)
                with code.when(~is_whole if doubtful else True):
                    _square(corner, source, target, *left)


def _square(corner: Point, source: Access, target: Access, rows: Integer, columns: Integer) -> None:
    scope, code, width = corner.scope, corner.code, corner.width
    across, down = source.contiguous_axis, target.contiguous_axis
    assert across and down

    def lines(count: Integer, length: Integer) -> list[Value | None]:
        """A mask for each of the first `count` lines, all of that length."""
        mask = code.first_lanes(length, width)
        if isinstance(count, int):
            return [mask] * min(count, width)
        whole = code.constant(True, BOOL, width) if mask is None else mask
        return [whole & (count > line) for line in range(width)]

    start, stride = scope.address(source, corner.at), scope.stride(source, down)
    loaded = [
        code.load(code.offset(start, stride * line, source.dtype), source.dtype, width, mask)
        for line, mask in enumerate(lines(rows, columns))
    ]
    flipped = _flip(loaded + loaded[:1] * (width - len(loaded)))
    start, stride = scope.address(target, corner.at), scope.stride(target, across)
    for line, mask in enumerate(lines(columns, rows)):
        code.store(flipped[line], code.offset(start, stride * line, target.dtype), mask)
    for value in loaded:
        scope.watch(target, value)


def interleavings(width: int) -> Iterator[tuple[int, list[int], list[int]]]:
    """For blocks of lanes ever smaller: the shuffles that take two vectors' even and odd blocks."""
    size = width // 2
    while size:
        even = [lane - size + width if lane & size else lane for lane in range(width)]
        yield size, even, [lane + size for lane in even]
        size //= 2


def _flip(rows: list[Value]) -> list[Value]:
    for size, even, odd in interleavings(len(rows)):
        rows = [
            rows[row & ~size].shuffled(odd if row & size else even, rows[row | size])
            for row in range(len(rows))
        ]
    return rows


def _separate(strip: Point, source: Access, target: Access, across: Axis, columns: int) -> None:
    """Short rows that lie end to end are read as one run, and dealt out into columns."""
    width = strip.width
    mask = strip.mask
    if mask is not None:
        mask = mask.shuffled([lane // columns for lane in range(width * columns)])
    address = strip.scope.address(source, strip.at)
    run = strip.code.load(address, source.dtype, width * columns, mask)
    for column in range(columns):
        values = run.shuffled(range(column, width * columns, columns))
        strip.moved(across, column).store(target, values)
