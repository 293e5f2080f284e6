"""What the code of one kernel can see: its buffers and the current tile."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tailrace.engine import Dim

from ...storage import padded
from .. import frame
from ..planning.costs import Costs, blocks
from ..planning.kernels import (
    CHUNK,
    Access,
    Axis,
    Buffer,
    Index,
    Role,
)
from ..planning.memory import Memory
from .assembler import Code, Variable
from .values import BOOL, I32, I64, POINTER, U64, Integer, Value

# A kernel's first arguments: the frame, the chunk, the tile's start and length, and whether it is
# the chunk's first.
KERNEL_PARAMETERS = (POINTER, I64, I64, I64, BOOL)


class Span(NamedTuple):
    """The part of a loop that one call of a kernel covers."""

    start: Integer
    length: Integer
    usual: tuple[int, ...]  # The lengths that occur at the sizes planned for.
    is_certain: bool  # Whether no other length can occur.

    @property
    def stop(self) -> Integer:
        return self.start + self.length


def frame_word(code: Code, word: Integer) -> Value:
    return code.offset(code.arguments[0], word, I64)


def length_of(code: Code, dim: Dim) -> Integer:
    if isinstance(dim, int):
        return dim
    assert dim.symbols
    with code.at_top():
        sizes = [code.load(frame_word(code, frame.SIZES + symbol), I64) for symbol in dim.symbols]
        return functools.reduce(Value.__mul__, sizes) * dim.factor


def times(a: Integer, b: Integer) -> Integer:
    return 0 if 0 in (x for x in (a, b) if isinstance(x, int)) else a * b


class Scope:
    def __init__(
        self, code: Code, memory: Memory, costs: Costs, split: Axis | None, tiles: Sequence[int]
    ) -> None:
        self.code, self.memory, self.costs, self.split = code, memory, costs, split
        _, self.chunk, self._start, self._length, self.is_first = code.arguments
        self._tiles = tiles
        self.given_numbers: list[int] = []
        self._strides: dict[Buffer, list[Integer]] = {}
        self._origins: dict[Access, Value] = {}
        self._alarms: dict[tuple[int, int], Variable] = {}

    @functools.cached_property
    def nowhere(self) -> Value:
        """Room for a vector, where an index that is out of range is sent."""
        return self.code.allocate(f"[{self.code.target.lanes} x i64]")

    def given(self, number: int) -> Value:
        """A number as a further argument, so that kernels that differ only in it share code."""
        self.given_numbers.append(number)
        return self.code.add_argument(I64)

    def span(self, axis: Axis) -> Span:
        is_static = isinstance(axis.extent, int)
        if axis is self.split:
            usual = tuple(length * axis.scale for length in self._tiles)
            return Span(self._start * axis.scale, self._length * axis.scale, usual, is_static)
        usual = (self.costs.length(axis.extent),)
        return Span(0, length_of(self.code, axis.extent), usual, is_static)

    def merged_span(self, axes: Sequence[Axis]) -> Span:
        """Several loops as one. `unmerged` takes a position of it apart."""
        spans = list(map(self.span, axes))
        if len(spans) == 1:
            return spans[0]
        usual = tuple(map(math.prod, itertools.product(*(span.usual for span in spans))))
        length: Integer = functools.reduce(times, (span.length for span in spans))
        return Span(0, length, usual, all(span.is_certain for span in spans))

    def unmerged(self, axes: Sequence[Axis], position: Value) -> dict[Axis, Integer]:
        if len(axes) == 1:
            return {axes[0]: position}
        at: dict[Axis, Integer] = {}
        rest = position.viewed(U64)
        for axis in reversed(axes[1:]):
            span = self.span(axis)
            at[axis], rest = (rest % span.length).viewed(I64) + span.start, rest // span.length
        return {axes[0]: rest.viewed(I64) + self.span(axes[0]).start, **at}

    def strides(self, buffer: Buffer) -> list[Integer]:
        if buffer not in self._strides:
            shape = self.memory.places[buffer].shape
            strides = self._strides[buffer] = [1] * len(shape)
            if buffer.inner is not None and len(shape) > 1:
                with self.code.at_top():
                    stride: Any = buffer.room or length_of(self.code, shape[buffer.inner])
                    if buffer.role is Role.TEMPORARY:
                        stride = padded(stride, buffer.dtype.itemsize)
                    for dimension in reversed(range(len(shape))):
                        if dimension != buffer.inner:
                            strides[dimension] = stride
                            stride = stride * length_of(self.code, shape[dimension])
        return self._strides[buffer]

    def origin(self, access: Access) -> Value:
        """The address that an access has where every loop variable is 0."""
        if access not in self._origins:
            with self.code.at_top():
                self._origins[access] = self._find_origin(access)
        return self._origins[access]

    def _find_origin(self, access: Access) -> Value:
        code, (buffer, indices) = self.code, access
        place, strides = self.memory.places[buffer], self.strides(buffer)
        copy: Integer = self.chunk if place.cut is not None or CHUNK in access.axes else 0
        numbers = [index.offset for index in indices]
        if buffer.is_partial:
            copy, numbers[0] = copy + numbers[0], 0
        offsets: list[Integer] = [self.given(number) if number else 0 for number in numbers]
        offsets = [x + self.shift(index) for x, index in zip(offsets, indices, strict=True)]
        if place.cut is not None:
            offsets[place.cut] -= self._start * place.scale
        address = code.load(frame_word(code, self.given(place.word) + copy), POINTER)
        for offset, stride in zip(offsets, strides, strict=True):
            address = code.offset(address, times(offset, stride), buffer.dtype)
        return address

    def shift(self, index: Index) -> Integer:
        """What the trips that are under way add to an index."""
        total: Integer = 0
        with self.code.at_top():
            for block, step in index.trips:
                word = frame_word(self.code, self.given(self.memory.trip_words[block]))
                total = total + self.code.load(word, I64) * step
        return total

    def value(self, index: Index, at: Mapping[Axis, Integer]) -> Integer:
        return self.position(index, at) + index.offset + self.shift(index)

    def stride(self, access: Access, axis: Axis | None) -> Integer:
        """How many elements an access moves by for one step of a loop."""
        total: Integer = 0
        for index, stride in zip(access.indices, self.strides(access.buffer), strict=True):
            step = dict(index.terms).get(axis, 0) if axis else 0
            total = total + times(length_of(self.code, step), stride)
        return total

    def position(self, index: Index, at: Mapping[Axis, Integer]) -> Integer:
        """Without the index's offset or chunk, which `origin` accounts for."""
        total: Integer = 0
        for axis, step in index.terms:
            total = total + times(0 if axis is CHUNK else at[axis], length_of(self.code, step))
        return total

    def address(self, access: Access, at: Mapping[Axis, Integer]) -> Value:
        code, address, strides = self.code, self.origin(access), self.strides(access.buffer)
        for index, stride in zip(access.indices, strides, strict=True):
            address = code.offset(address, times(self.position(index, at), stride), access.dtype)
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

    def blocks(self, span: Span, size: int, unit: int = 1) -> Iterator[tuple[Value, int, Integer]]:
        """Write loops that cover a span in blocks of `size` units, and then in smaller ones.

        Yields in the body of each: the block's start, its units, and how many elements are left,
        which is known or may end within the block's last unit.
        """
        code = self.code
        counts = [blocks(length, unit) for length in span.usual]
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
