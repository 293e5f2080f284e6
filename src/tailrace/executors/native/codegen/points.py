"""Evaluates expressions and statements at one point of a loop nest."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tailrace.engine import Size, replaced

from .. import frame
from ..planning.kernels import (
    Access,
    Apply,
    Axis,
    Expression,
    Index,
    Literal,
    Position,
    Role,
    Statement,
    axes_of,
    parts,
)
from . import arithmetic
from .scope import Scope, length_of
from .values import I32, I64, U64, Integer, Value


class Point:
    """The values of expressions where the loops stand `at`, with `width` lanes along `lanes`."""

    def __init__(self, scope: Scope, at: Mapping[Axis, Integer], width: int) -> None:
        self.scope, self.code, self.at, self.width = scope, scope.code, at, width
        self.lanes: Axis | None = None
        self.mask: Value | None = None
        self.values: dict[Expression, Value] = {}

    def moved(self, axis: Axis, position: Integer) -> Point:
        point = Point(self.scope, {**self.at, axis: position}, self.width)
        point.lanes, point.mask, point.values = self.lanes, self.mask, dict(self.values)
        return point

    def spread(self, axis: Axis, position: Integer, count: Integer) -> Point:
        """The next `count` positions along an axis, as far as a vector reaches."""
        point = self.moved(axis, position)
        point.lanes, point.mask = axis, self.code.first_lanes(count, self.width)
        return point

    @contextlib.contextmanager
    def inside(self, axes: Sequence[Axis], statements: Sequence[Statement] = ()) -> Iterator[Point]:
        """Write loops, with as much of the statements as possible worked out before each."""
        with contextlib.ExitStack() as loops:
            point = self
            for axis in axes:
                point.hoist(statements)
                span = self.scope.span(axis)
                point = point.moved(
                    axis, loops.enter_context(self.code.loop(span.start, span.stop))
                )
            yield point

    def hoist(self, statements: Sequence[Statement]) -> None:
        """Work out all that the inner loops cannot change."""
        written = {statement.target.buffer for statement in statements if statement.target}
        pending = [statement.value for statement in statements]
        while pending:
            expression = pending.pop()
            changes = any(isinstance(x, Access) and x.buffer in written for x in parts(expression))
            if not changes and all(axis in self.at for axis in axes_of(expression)):
                self.value(expression)
            elif isinstance(expression, Apply):
                pending += dict.fromkeys(expression.operands)

    def value(self, expression: Expression) -> Value:
        if expression not in self.values:
            self.values[expression] = self._compute(expression)
        return self.values[expression]

    def _compute(self, expression: Expression) -> Value:
        code, dtype = self.code, expression.dtype
        if isinstance(expression, Access):
            return self.load(expression)
        if isinstance(expression, Literal):
            return code.constant(np.frombuffer(expression.bits, dtype).item(), dtype)
        if isinstance(expression, Apply) and (first := self._first_word(expression)) is not None:
            stream = [self.value(operand) for operand in expression.operands[:-1]]
            return arithmetic.philox_run(stream, code.integer(first), self.width)
        if isinstance(expression, Apply):
            operands = [self.value(operand) for operand in expression.operands]
            return arithmetic.apply(expression.function, operands, dtype)
        if isinstance(expression.of, Size):
            return arithmetic.cast(code.integer(length_of(code, expression.of)), dtype)
        narrow = I32 if dtype == I32 else I64
        position = code.integer(self.scope.value(expression.of, self.at))
        position = position.resized(narrow)
        if self.lanes and (step := dict(expression.of.terms).get(self.lanes)):
            assert isinstance(step, int)
            position = position + code.vector(range(0, step * self.width, step), narrow)
        return arithmetic.cast(position, dtype)

    def _first_word(self, expression: Apply) -> Integer | None:
        """Where the lanes start, if they hold random words that follow each other."""
        match expression:
            case Apply("philox", (*_, Position(Index() as index))) if self.width >= 4:
                if (self.lanes, 1) in index.terms:
                    return self.scope.value(index, self.at)
        return None

    def pointers(self, access: Access, shift: Integer = 0) -> Value:
        address = self.code.offset(self.scope.address(access, self.at), shift, access.dtype)
        if self.lanes in access.axes and access.contiguous_axis is not self.lanes:
            steps = self.code.vector(range(self.width), I64) * self.scope.stride(access, self.lanes)
            address = self.code.offset(address, steps, access.dtype)
        strides = self.scope.strides(access.buffer)
        for index, dim, stride in zip(access.indices, access.buffer.shape, strides, strict=True):
            if index.chosen is not None:
                row = self.value(index.chosen).resized(I64).repeated(address.lanes)
                is_inside = row.viewed(U64) < self.code.integer(length_of(self.code, dim)).viewed(
                    U64
                )
                inside = self.code.offset(address, row * stride, access.dtype)
                address = self.code.select(
                    is_inside, inside, self.scope.nowhere.repeated(inside.lanes)
                )
        return address

    def _load_window(self, access: Access) -> Value | None:
        """A slice at a computed offset lies in one run, which is much quicker than a gather."""
        inner, lanes = access.buffer.inner, self.lanes
        if inner is None or access.axes.count(lanes) != 1:
            return None
        match access.indices[inner].chosen:
            # A gather's indices may look alike, but start anew in each lane, or wrap round.
            case Apply("add", (start, Position(Index() as moved)), dtype) if (
                (lanes, 1) in moved.terms and lanes not in axes_of(start) and dtype == I64
            ):
                first = self.value(start) + self.scope.value(moved, self.at)
            case _:
                return None
        end = self.code.integer(length_of(self.code, access.buffer.shape[inner]))
        inside = (first + self.code.vector(range(self.width), I64)).viewed(U64) < end.viewed(U64)
        line = Access(access.buffer, tuple(replaced(access.indices, inner, Index())))
        mask = inside if self.mask is None else inside & self.mask
        return self.code.load(self.pointers(line, first), access.dtype, self.width, mask)

    def load(self, access: Access) -> Value:
        if self.lanes and (window := self._load_window(access)) is not None:
            return window
        pointers = self.pointers(access)
        if self.lanes not in access.axes:
            return self.code.load(pointers, access.dtype)
        return self.code.load(pointers, access.dtype, self.width, self.mask)

    def store(self, access: Access, value: Value) -> None:
        is_vector = self.lanes in access.axes
        value = value.repeated(self.width if is_vector else 0)
        if access.buffer in self.scope.memory.places:
            self.code.store(value, self.pointers(access), self.mask if is_vector else None)
        if access.buffer.role is Role.STATE:
            self.scope.watch(access, self.where_used(value, 0))

    def where_used(self, value: Value, otherwise: float) -> Value:
        value = value.repeated(self.width if self.lanes else 0)
        if self.mask is None:
            return value
        if value.dtype.kind == "f":
            # LLVM 22 takes 0 / 0 in an idle lane for 0, and would drop the select.
            value = self.code.intrinsic("arithmetic.fence", value)
        return self.code.select(self.mask, value, otherwise)

    def run(self, statement: Statement) -> None:
        target, value = statement.target, self.value(statement.value)
        if target is None:
            self.scope.alarm(frame.FAILED, self.where_used(~value, False).resized(I32))
        elif statement.combine:
            self.combine(target, statement.combine, value)
        else:
            self.store(target, value)
            self.values[target] = value

    def combine(self, target: Access, combine: str, value: Value) -> None:
        self.store(target, arithmetic.RULES[combine](self.load(target), value))
