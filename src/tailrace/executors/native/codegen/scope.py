"""What the code of one kernel can see: buffers, the current tile, and values at a point."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tailrace.engine import Dim, Size

from ...storage import padded
from .. import frame
from ..planning.costs import Costs
from ..planning.kernels import (
    CHUNK,
    Access,
    Apply,
    Axis,
    Buffer,
    Expression,
    Index,
    Literal,
    Role,
    Statement,
    axes_of,
)
from ..planning.memory import Memory
from . import arithmetic
from .assembler import BOOL, I32, I64, POINTER, U64, Code, Integer, Value, Variable

# A kernel's arguments: the frame, the chunk, the tile's start and length, and whether it is first.
KERNEL_PARAMETERS = (POINTER, I64, I64, I64, BOOL)


class Span(NamedTuple):
    """The part of a loop that one call of a kernel covers."""

    start: Integer
    length: Integer
    usual: Sequence[int]  # The lengths that occur at the sizes planned for.
    is_certain: bool  # Whether no other length can occur.

    @property
    def stop(self) -> Integer:
        return self.start + self.length


def frame_word(code: Code, word: Integer) -> Value:
    return code.offset(code.arguments[0], word, I64)


def length_of(code: Code, dim: Dim) -> Integer:
    if isinstance(dim, int):
        return dim
    assert dim.symbol is not None
    with code.at_top():
        return code.load(frame_word(code, frame.SIZES + dim.symbol), I64) * dim.factor


def times(a: Integer, b: Integer) -> Integer:
    return 0 if 0 in (x for x in (a, b) if isinstance(x, int)) else a * b


class Scope:
    def __init__(
        self, code: Code, memory: Memory, costs: Costs, split: Axis | None, tiles: Sequence[int]
    ) -> None:
        self.code, self.memory, self.costs, self.split = code, memory, costs, split
        _, self.chunk, self._start, self._length, self.is_first = code.arguments
        self._tiles = tiles
        self._located: dict[Buffer, tuple[Value, list[Integer]]] = {}
        self._alarms: dict[tuple[int, int], Variable] = {}

    @functools.cached_property
    def nowhere(self) -> Value:
        """Room for a vector, where an index that is out of range is sent."""
        return self.code.allocate(f"[{self.code.target.lanes} x i64]")

    def span(self, axis: Axis) -> Span:
        is_static = isinstance(axis.extent, int)
        if axis is self.split:
            usual = [length * axis.scale for length in self._tiles]
            return Span(self._start * axis.scale, self._length * axis.scale, usual, is_static)
        usual = [self.costs.length(axis.extent)]
        return Span(0, length_of(self.code, axis.extent), usual, is_static)

    def located(self, buffer: Buffer) -> tuple[Value, list[Integer]]:
        """The address of a buffer's element 0, and its strides."""
        if buffer not in self._located:
            with self.code.at_top():
                self._located[buffer] = self._locate(buffer)
        return self._located[buffer]

    def _locate(self, buffer: Buffer) -> tuple[Value, list[Integer]]:
        code, (word, shape, cut) = self.code, self.memory.places[buffer]
        base = code.load(frame_word(code, word if cut is None else self.chunk + word), POINTER)
        strides: list[Integer] = [1] * len(shape)
        if buffer.inner is not None and len(shape) > 1:
            stride = buffer.room or length_of(code, shape[buffer.inner])
            if buffer.role is Role.TEMPORARY:
                stride = padded(stride, buffer.dtype.itemsize)  # type: ignore[arg-type]
            for dimension in reversed(range(len(shape))):
                if dimension != buffer.inner:
                    strides[dimension] = stride
                    stride = stride * length_of(code, shape[dimension])
        if cut is not None:
            start = self._start * Axis(buffer.shape[cut]).scale
            base = code.offset(base, 0 - start * strides[cut], buffer.dtype)
        return base, strides

    def stride(self, access: Access, axis: Axis | None) -> Integer:
        """How many elements an access moves by for one step of a loop."""
        total: Integer = 0
        for index, stride in zip(access.indices, self.located(access.buffer)[1], strict=True):
            total = total + times(dict(index.terms).get(axis, 0) if axis else 0, stride)
        return total

    def position(self, index: Index, at: Mapping[Axis, Integer]) -> Integer:
        total: Integer = index.offset
        for axis, step in index.terms:
            total = total + (self.chunk if axis is CHUNK else at[axis]) * step
        return total

    def address(self, access: Access, at: Mapping[Axis, Integer]) -> Value:
        address, strides = self.located(access.buffer)
        for index, stride in zip(access.indices, strides, strict=True):
            address = self.code.offset(
                address, times(self.position(index, at), stride), access.dtype
            )
        return address

    def alarm(self, word: int, bits: Value) -> None:
        """Have the frame's word set when the kernel ends, if any of these bits is."""
        key = (word, bits.lanes)
        if key not in self._alarms:
            with self.code.at_top():
                self._alarms[key] = Variable(self.code.constant(0, I32, bits.lanes))
        self._alarms[key].set(self._alarms[key].get() | bits)

    def watch(self, target: Access, value: Value) -> None:
        """Raise the alarm if a value that is stored as state is not finite."""
        if target.buffer.role is Role.STATE and value.dtype.kind == "f":
            doubt = value - value  # NaN for NaN and infinity; otherwise no bit of it is set.
            bits = doubt.viewed(I32) if doubt.dtype.itemsize == 4 else doubt.differs(0).resized(I32)
            self.alarm(frame.NON_FINITE, bits)

    def finish(self) -> None:
        for (word, _), bits in self._alarms.items():
            with self.code.when(bits.get().differs(0).any()):
                self.code.store(self.code.integer(1), frame_word(self.code, word))

    def blocks(self, axis: Axis, size: int, unit: int = 1) -> Iterator[tuple[Value, int, Integer]]:
        """Write loops that cover a span in blocks of `size` units, and then in smaller ones.

        Yields in the body of each: the block's start, its units, and how many elements are left,
        which is known or may end within the block's last unit.
        """
        code, span = self.code, self.span(axis)
        counts = [-(-length // unit) for length in span.usual]
        sizes = {size for count in counts if count >= size} | {count % size for count in counts}
        sizes |= set() if span.is_certain else {size, 1}
        is_whole = span.is_certain and not any(length % unit for length in span.usual)
        position, stop = Variable(code.integer(span.start)), span.stop
        for units in sorted(sizes - {0}, reverse=True):
            with code.loop(position.get(), stop - (units - 1) * unit, units * unit) as start:
                position.set(start + units * unit)
                left = units * unit if is_whole or unit == 1 else stop - start
                if isinstance(span.length, int) and units == counts[0]:
                    left = span.length
                yield start, units, left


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

    def hoist(self, statements: Iterable[Statement]) -> None:
        pending = [statement.value for statement in statements]
        while pending:
            expression = pending.pop()
            if all(axis in self.at for axis in axes_of(expression)):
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
        if isinstance(expression, Apply):
            operands = [self.value(operand) for operand in expression.operands]
            return arithmetic.apply(expression.function, operands, dtype)
        if isinstance(expression.of, Size):
            return arithmetic.cast(code.integer(length_of(code, expression.of)), dtype)
        narrow = I32 if dtype == I32 else I64
        position = code.integer(self.scope.position(expression.of, self.at)).resized(narrow)
        if self.lanes and (step := dict(expression.of.terms).get(self.lanes)):
            position = position + code.vector(range(0, step * self.width, step), narrow)
        return arithmetic.cast(position, dtype)

    def _pointers(self, access: Access) -> Value:
        address = self.scope.address(access, self.at)
        if self.lanes in access.axes and access.contiguous_axis is not self.lanes:
            steps = self.code.vector(range(self.width), I64) * self.scope.stride(access, self.lanes)
            address = self.code.offset(address, steps, access.dtype)
        strides = self.scope.located(access.buffer)[1]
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

    def load(self, access: Access) -> Value:
        pointers = self._pointers(access)
        if self.lanes not in access.axes:
            return self.code.load(pointers, access.dtype)
        return self.code.load(pointers, access.dtype, self.width, self.mask)

    def store(self, access: Access, value: Value) -> None:
        is_vector = self.lanes in access.axes
        value = value.repeated(self.width if is_vector else 0)
        if access.buffer in self.scope.memory.places:
            self.code.store(value, self._pointers(access), self.mask if is_vector else None)
        if access.buffer.role is Role.STATE:
            self.scope.watch(access, self.where_used(value, 0))

    def where_used(self, value: Value, otherwise: float) -> Value:
        value = value.repeated(self.width if self.lanes else 0)
        return value if self.mask is None else self.code.select(self.mask, value, otherwise)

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
