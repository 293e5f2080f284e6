"""Registers of LLVM IR. They carry a NumPy dtype, and take Python's operators."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from tailrace.engine import DType

if TYPE_CHECKING:
    from .assembler import Code

BOOL, BYTE, I32, I64, U32, U64, F32 = map(np.dtype, ("?", "u1", "i4", "i8", "u4", "u8", "f4"))
POINTER = np.dtype(object)

Number: TypeAlias = "Value | float"
Integer: TypeAlias = "Value | int"

# The instruction for floats, for signed integers and for unsigned ones.
INSTRUCTIONS = {
    "+": ("fadd", "add", "add"),
    "-": ("fsub", "sub", "sub"),
    "*": ("fmul", "mul", "mul"),
    "/": ("fdiv", "sdiv", "udiv"),
    "%": ("frem", "srem", "urem"),
    ">>": ("", "ashr", "lshr"),
    "<<": ("", "shl", "shl"),
    "&": ("", "and", "and"),
    "|": ("", "or", "or"),
    "^": ("", "xor", "xor"),
    "<": ("fcmp olt", "icmp slt", "icmp ult"),
    "<=": ("fcmp ole", "icmp sle", "icmp ule"),
    "==": ("fcmp oeq", "icmp eq", "icmp eq"),
    "!=": ("fcmp une", "icmp ne", "icmp ne"),
}


@functools.cache
def scalar_name(dtype: DType) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return {"O": "ptr", "b": "i1"}.get(dtype.kind) or f"i{8 * dtype.itemsize}"


@functools.cache
def type_name(dtype: DType, lanes: int) -> str:
    return f"<{lanes} x {scalar_name(dtype)}>" if lanes else scalar_name(dtype)


class Value:
    """A register or a constant: a scalar if `lanes` is 0, else a vector.

    A scalar that meets a vector is repeated. `//` and `%` truncate, as the hardware does.
    """

    __slots__ = ("code", "dtype", "lanes", "name")

    def __init__(self, code: Code, name: str, dtype: DType, lanes: int = 0) -> None:
        self.code, self.name, self.dtype, self.lanes = code, name, dtype, lanes

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("a compiled value is not known while its code is being written")

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.lanes)

    @property
    def suffix(self) -> str:
        """The type as an intrinsic's name spells it."""
        scalar = {"float": "f32", "double": "f64", "ptr": "p0"}.get(name := scalar_name(self.dtype))
        return f"v{self.lanes}{scalar or name}" if self.lanes else scalar or name

    def _apply(self, operator: str, left: Number, right: Number) -> Value:
        a, b = self.code.alike(left, right)
        instruction = INSTRUCTIONS[operator][{"f": 0, "i": 1}.get(a.dtype.kind, 2)]
        dtype = BOOL if "cmp" in instruction else a.dtype
        return self.code.emit(f"{instruction} {a}, {b.name}", dtype, a.lanes)

    def __add__(self, other: Number) -> Value:
        return self if type(other) is int and other == 0 else self._apply("+", self, other)

    def __mul__(self, other: Number) -> Value:
        return self if type(other) is int and other == 1 else self._apply("*", self, other)

    def __sub__(self, other: Number) -> Value:
        return self if type(other) is int and other == 0 else self._apply("-", self, other)

    def __rsub__(self, other: float) -> Value:
        return self._apply("-", other, self)

    def __truediv__(self, other: Number) -> Value:
        return self._apply("/", self, other)

    def __rtruediv__(self, other: float) -> Value:
        return self._apply("/", other, self)

    def __rfloordiv__(self, other: int) -> Value:
        return self._apply("/", other, self)

    def __mod__(self, other: Number) -> Value:
        return self._apply("%", self, other)

    def __rshift__(self, other: Integer) -> Value:
        return self._apply(">>", self, other)

    def __lshift__(self, other: Integer) -> Value:
        return self._apply("<<", self, other)

    def __and__(self, other: Integer) -> Value:
        return self._apply("&", self, other)

    def __or__(self, other: Integer) -> Value:
        return self._apply("|", self, other)

    def __xor__(self, other: Integer) -> Value:
        return self._apply("^", self, other)

    def __lt__(self, other: Number) -> Value:
        return self._apply("<", self, other)

    def __le__(self, other: Number) -> Value:
        return self._apply("<=", self, other)

    def __gt__(self, other: Number) -> Value:
        return self._apply("<", other, self)

    def __ge__(self, other: Number) -> Value:
        return self._apply("<=", other, self)

    def equals(self, other: Number) -> Value:
        return self._apply("==", self, other)

    def differs(self, other: Number) -> Value:
        return self._apply("!=", self, other)

    def __neg__(self) -> Value:
        is_float = self.dtype.kind == "f"
        return self.code.emit(f"fneg {self}", self.dtype, self.lanes) if is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    __radd__, __rmul__, __floordiv__ = __add__, __mul__, __truediv__

    def repeated(self, lanes: int) -> Value:
        if self.lanes or not lanes:
            return self
        if not self.name.startswith("%"):
            return Value(self.code, f"splat ({self})", self.dtype, lanes)
        single = f"insertelement {type_name(self.dtype, 1)} poison, {self}, i32 0"
        return self.code.emit(single, self.dtype, 1).shuffled([0] * lanes)

    def shuffled(self, order: Sequence[int], second: Value | None = None) -> Value:
        """Lanes picked from this vector followed by the second."""
        other = second if second is not None else f"{self.type} poison"
        text = f"shufflevector {self}, {other}, {self.code.vector(order, I32)}"
        return self.code.emit(text, self.dtype, len(order))

    def lane(self, index: int) -> Value:
        return self.code.emit(f"extractelement {self}, i32 {index}", self.dtype)

    def converted(self, instruction: str, dtype: DType) -> Value:
        text = f"{instruction} {self} to {type_name(dtype, self.lanes)}"
        return self.code.emit(text, dtype, self.lanes)

    def viewed(self, dtype: DType) -> Value:
        """The same bits as another dtype."""
        return self.converted("bitcast", dtype)

    def resized(self, dtype: DType) -> Value:
        """An integer or a boolean as an integer of another width."""
        if self.dtype.kind != "b" and dtype.itemsize <= self.dtype.itemsize:
            return self.converted(
                "trunc" if dtype.itemsize < self.dtype.itemsize else "bitcast", dtype
            )
        return self.converted("sext" if self.dtype.kind == "i" else "zext", dtype)

    def mask_bits(self) -> Value:
        """A vector of booleans as the low bits of an int64."""
        bits = self.code.emit(f"bitcast {self} to i{self.lanes}", I64)
        widen = "bitcast" if self.lanes == 64 else "zext"
        return self.code.emit(f"{widen} i{self.lanes} {bits.name} to i64", I64)

    def any(self) -> Value:
        return self.mask_bits().differs(0) if self.lanes else self
