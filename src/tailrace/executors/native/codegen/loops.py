"""Code for plain loop nests: arithmetic, copies and reductions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..planning.costs import L2_BYTES
from ..planning.kernels import CHUNK, Access, Axis, Kernel, Role, Statement, axes_of, parts
from .arithmetic import RULES, across_lanes, start_of
from .assembler import Variable
from .points import Point
from .scope import Scope, Span

FEW_VECTORS = 4
ROWS_AHEAD = 8


def write_loops(scope: Scope, kernel: Kernel) -> None:
    origin = Point(scope, {}, scope.code.target.lanes)
    for statement in kernel.statements:
        _clear(origin, statement)
    if kernel.lanes is None:
        with origin.inside(kernel.axes, kernel.statements) as point:
            for statement in kernel.statements:
                point.run(statement)
    else:
        _nest(origin, _loop_order(scope, kernel, kernel.lanes), kernel.lanes, kernel.statements, {})


def _loop_order(scope: Scope, kernel: Kernel, lanes: Axis) -> list[Axis]:
    """The lanes go innermost, unless the loop before them does better there."""
    outer = [axis for axis in kernel.axes if axis is not lanes]
    updates = any(access.buffer.role is Role.STATE for access in kernel.writes)
    is_shared = scope.split is lanes and len(outer) == 1 and scope.memory.chunks > 1
    if updates and is_shared and not any(s.combine for s in kernel.statements):
        # Going along its part of each row, a core would prefetch the part that another writes.
        return [lanes, *outer]
    totals = [s.target.axes for s in kernel.statements if s.target and s.combine]
    is_summed = outer and totals and all(outer[-1] not in axes for axes in totals)
    is_summed = is_summed and any(lanes in axes for axes in totals)
    if is_summed and max(scope.span(lanes).usual) <= FEW_VECTORS * scope.code.target.lanes:
        return [*outer[:-1], lanes, outer[-1]]  # In memory, each sum would wait for the last.
    return [*outer, lanes]


def _clear(origin: Point, statement: Statement) -> None:
    """Start a reduction. One over the split loop goes on from tile to tile."""
    scope, (target, _, combine, continues) = origin.scope, statement
    if target is None or combine is None or continues:
        return
    lanes = target.contiguous_axis
    start = scope.code.constant(start_of(combine, target.dtype), target.dtype)
    outer = [axis for axis in target.axes if axis not in (lanes, CHUNK)]
    with (
        scope.code.when(scope.split in target.axes or scope.is_first),
        origin.inside(outer) as point,
    ):
        for inner in vectors(point, lanes) if lanes else [point]:
            inner.store(target, start)


def vectors(point: Point, lanes: Axis, span: Span | None = None) -> Iterator[Point]:
    """Write a loop over whole vectors, and then the masked rest. Yields in the body of each."""
    code, span, width = point.code, span or point.scope.span(lanes), point.width
    rest = span.length & width - 1
    end = span.stop - rest
    if not span.is_certain or max(span.usual) >= width:
        with code.loop(span.start, end, width) as position:
            yield point.spread(lanes, position, width)
    if not span.is_certain or any(length % width for length in span.usual):
        with code.when(rest > 0):
            yield point.spread(lanes, end, rest)


def _nest(
    point: Point,
    axes: Sequence[Axis],
    lanes: Axis,
    statements: Sequence[Statement],
    sums: dict[int, Variable],
) -> None:
    """A reduction over all the loops that are left is kept in a register until they end."""
    code = point.code
    if not axes:
        for number, statement in enumerate(statements):
            if number in sums and (combine := statement.combine):
                value = point.value(statement.value)
                value = point.where_used(value, start_of(combine, value.dtype))
                sums[number].set(RULES[combine](sums[number].get(), value))
            else:
                point.run(statement)
        return
    begun = {
        number: Variable(code.constant(start_of(combine, target.dtype), target.dtype, point.width))
        for number, (target, _, combine, _) in enumerate(statements)
        if target and combine and number not in sums and not {*axes} & {*target.axes}
    }
    if axes[0] is lanes:
        point.hoist(statements)
        for inner in vectors(point, lanes):
            _fetch_rows_ahead(inner, statements)
            _nest(inner, axes[1:], lanes, statements, sums | begun)
    else:
        with point.inside(axes[:1], statements) as inner:
            _nest(inner, axes[1:], lanes, statements, sums | begun)
    for number, variable in begun.items():
        (target, _, combine, _), total = statements[number], variable.get()
        assert target and combine
        point.combine(
            target, combine, total if lanes in target.axes else across_lanes(combine, total)
        )


def _fetch_rows_ahead(point: Point, statements: Sequence[Statement]) -> None:
    """The hardware cannot foresee which rows of a large table will be read."""
    scope, found = point.scope, (x for statement in statements for x in parts(statement.value))
    for access in dict.fromkeys(x for x in found if isinstance(x, Access) and x.choices):
        rows = [axis for choice in access.choices for axis in axes_of(choice)]
        is_along = point.lanes is access.contiguous_axis and {*access.axes} <= {*point.at}
        if rows and is_along and scope.costs.bytes(access.buffer) > L2_BYTES:
            later = scope.code.least(point.at[rows[-1]] + ROWS_AHEAD, scope.span(rows[-1]).stop - 1)
            scope.code.prefetch(Point(scope, {**point.at, rows[-1]: later}, 0).pointers(access))
