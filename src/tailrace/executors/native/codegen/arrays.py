"""Reads NumPy arrays from compiled code, which is far quicker than asking for their addresses."""

from __future__ import annotations

from tailrace.engine import Node, Program

from .. import frame
from ..planning.kernels import Role
from ..planning.memory import Memory
from .assembler import Code
from .scope import frame_word, length_of
from .values import BYTE, I32, I64, POINTER, Value

# The offsets of fields that the C APIs of CPython and of NumPy 2 fix.
HEADER = object.__basicsize__
OBJECT_TYPE, TUPLE_ITEMS = HEADER - 8, tuple.__basicsize__
DATA, RANK, LENGTHS, DTYPE, FLAGS = (HEADER + offset for offset in (0, 8, 16, 40, 48))
KIND, BYTE_ORDER, ITEM_SIZE = (HEADER + offset for offset in (8, 10, 24))
CONTIGUOUS_AND_ALIGNED = 0x101


def take_arrays(code: Code, memory: Memory, program: Program) -> None:
    """Put the feeds' and the results' addresses in the frame, or leave if a feed is unfit."""
    for buffer, place in memory.places.items():
        if buffer.role in (Role.FEED, Role.RESULT):
            item = buffer.number + (len(program.feeds) if buffer.role is Role.RESULT else 0)
            array = code.load(_field(code.arguments[1], TUPLE_ITEMS + 8 * item), POINTER)
            if buffer.role is Role.FEED:
                _check(code, array, program.feeds[buffer.number])
            code.store(code.load(_field(array, DATA), POINTER), frame_word(code, place.word))


def _field(address: Value, offset: int) -> Value:
    return address.code.offset(address, offset, BYTE)


def _check(code: Code, array: Value, feed: Node) -> None:
    """In three steps, since each makes it safe to read what the next one does."""

    def require(holds: Value) -> None:
        with code.when(~holds):
            code.leave(code.integer(frame.UNFIT_FEED))

    array_type = code.load(frame_word(code, frame.ARRAY_TYPE), POINTER)
    require(code.load(_field(array, OBJECT_TYPE), POINTER).equals(array_type))
    require(code.load(_field(array, RANK), I32).equals(feed.rank))
    dtype, lengths = (code.load(_field(array, offset), POINTER) for offset in (DTYPE, LENGTHS))
    flags = code.load(_field(array, FLAGS), I32) & CONTIGUOUS_AND_ALIGNED
    fits = (
        flags.equals(CONTIGUOUS_AND_ALIGNED)
        & code.load(_field(dtype, KIND), BYTE).equals(ord(feed.dtype.kind))
        & code.load(_field(dtype, BYTE_ORDER), BYTE).differs(ord(">"))
        & code.load(_field(dtype, ITEM_SIZE), I64).equals(feed.dtype.itemsize)
    )
    for axis, dim in enumerate(feed.shape):
        fits = fits & code.load(code.offset(lengths, axis, I64), I64).equals(length_of(code, dim))
    require(fits)
