"""Writes LLVM IR as text. Values carry a NumPy dtype, and take Python's operators."""

from __future__ import annotations

import contextlib
import functools
import itertools
import struct
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from tailrace.engine import DType

from ..target import Target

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


class Variable:
    """A value that changes, as across a loop. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._model = initial
        self._slot = initial.code.allocate(initial.type)
        self.set(initial)

    def get(self) -> Value:
        model = self._model
        return model.code.emit(f"load {model.type}, {self._slot}", model.dtype, model.lanes)

    def set(self, value: Number) -> None:
        self._model.code.do(f"store {self._model.code.alike(self._model, value)[1]}, {self._slot}")


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.declarations: dict[str, None] = {}
        self._functions: list[str] = []
        self._shared: dict[str, str] = {}

    @contextlib.contextmanager
    def function(
        self, name: str, parameters: Sequence[DType], result: DType | None = None
    ) -> Iterator[Code]:
        """A function with a result must end with `leave`."""
        yield (code := Code(self, parameters))
        code.do("unreachable" if result else "ret void")
        self._functions.append(f"define {scalar_name(result) if result else 'void'} @{name}{code}")

    def shared(self, name: str, code: Code) -> str:
        """Define a function, unless there is one just like it. Returns the name to call."""
        code.do("ret void")
        if self._shared.setdefault(text := str(code), name) == name:
            self._functions.append(f"define void @{name}{text}")
        return self._shared[text]

    def __str__(self) -> str:
        width = f'"prefer-vector-width"="{8 * self.target.vector_bytes}"'
        attributes = f'attributes #0 = {{ nounwind "min-legal-vector-width"="512" {width} }}'
        return "\n".join([*self.declarations, *self._functions, attributes])


class Code:
    """The body of one function, written from top to bottom."""

    def __init__(self, module: Module, parameters: Sequence[DType]) -> None:
        self.module, self.target = module, module.target
        self.arguments = [Value(self, f"%a{i}", dtype) for i, dtype in enumerate(parameters)]
        self.head: list[str] = []
        self.lines: list[str] = []
        self._numbers = itertools.count()

    def __str__(self) -> str:
        return "\n".join(
            [f"({', '.join(map(str, self.arguments))}) #0 {{", *self.head, *self.lines, "}"]
        )

    def add_argument(self, dtype: DType) -> Value:
        self.arguments.append(Value(self, f"%a{len(self.arguments)}", dtype))
        return self.arguments[-1]

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def emit(self, instruction: str, dtype: DType, lanes: int = 0) -> Value:
        name = f"%v{next(self._numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return Value(self, name, dtype, lanes)

    @contextlib.contextmanager
    def at_top(self) -> Iterator[None]:
        """Write at the start of the function, where every later line can use the values."""
        lines, self.lines = self.lines, self.head
        yield
        self.lines = lines

    def allocate(self, type: str) -> Value:
        with self.at_top():
            return self.emit(f"alloca {type}, align 64", POINTER)

    def constant(self, number: float, dtype: DType, lanes: int = 0) -> Value:
        if dtype.kind == "f":
            text = "0x" + struct.pack(">d", dtype.type(number)).hex()
        elif dtype.kind == "b":
            text = "true" if number else "false"
        else:
            half = 1 << 8 * dtype.itemsize - 1
            text = str((int(number) + half) % (2 * half) - half)
        return Value(self, text, dtype).repeated(lanes)

    def vector(self, numbers: Sequence[int], dtype: DType) -> Value:
        listed = ", ".join(f"{scalar_name(dtype)} {number}" for number in numbers)
        return Value(self, f"<{listed}>", dtype, len(numbers))

    def integer(self, number: Integer) -> Value:
        return number if isinstance(number, Value) else self.constant(number, I64)

    def alike(self, *operands: Number) -> list[Value]:
        """The operands with the first value's dtype, and as vectors if any of them is one."""
        values = [x for x in operands if isinstance(x, Value)]
        lanes = max(x.lanes for x in values)
        return [
            x.repeated(lanes) if isinstance(x, Value) else self.constant(x, values[0].dtype, lanes)
            for x in operands
        ]

    def select(self, condition: Value, if_true: Number, if_false: Number) -> Value:
        a, b = (x.repeated(condition.lanes) for x in self.alike(if_true, if_false))
        return self.emit(f"select {condition}, {a}, {b}", a.dtype, a.lanes)

    def least(self, a: Integer, b: Integer) -> Integer:
        return min(a, b) if isinstance(a, int) and isinstance(b, int) else self.select(a < b, a, b)  # type: ignore[arg-type]

    def call(self, name: str, arguments: Sequence[Value], like: Value | None = None) -> Value:
        """Call a function from outside the module. Its result has the type of `like`."""
        result = "void" if like is None else like.type
        types = ", ".join(x.type for x in arguments)
        self.module.declarations[f"declare {result} @{name}({types})"] = None
        return self.invoke(f"@{name}", arguments, like)

    def invoke(self, callee: str, arguments: Sequence[Value], like: Value | None = None) -> Value:
        """Call a function of the module (@name), or one whose address is in a register."""
        listed = ", ".join(map(str, arguments))
        if like is not None:
            return self.emit(f"call {like.type} {callee}({listed})", like.dtype, like.lanes)
        self.do(f"call void {callee}({listed})")
        return self.integer(0)

    def intrinsic(self, name: str, *operands: Number) -> Value:
        values = self.alike(*operands)
        return self.call(f"llvm.{name}.{values[0].suffix}", values, values[0])

    def fma(self, a: Number, b: Number, c: Number) -> Value:
        return self.intrinsic("fmuladd", a, b, c)

    def offset(self, pointer: Value, count: Integer, dtype: DType) -> Value:
        """The address so many elements on. A vector of counts gives a vector of addresses."""
        if isinstance(count, int) and count == 0:
            return pointer
        steps = self.integer(count)
        element = scalar_name(BYTE if dtype == BOOL else dtype)
        return self.emit(f"getelementptr {element}, {pointer}, {steps}", POINTER, steps.lanes)

    def load(
        self, pointer: Value, dtype: DType, lanes: int = 0, mask: Value | None = None
    ) -> Value:
        """Lanes outside the mask read as zero. A vector of pointers gathers."""
        if dtype == BOOL:
            return self.load(pointer, BYTE, lanes, mask).differs(0)
        if mask is None and not pointer.lanes:
            text = f"load {type_name(dtype, lanes)}, {pointer}, align {dtype.itemsize}"
            return self.emit(text, dtype, lanes)
        zeros = self.constant(0, dtype, lanes)
        name = f"{'gather' if pointer.lanes else 'load'}.{zeros.suffix}.{pointer.suffix}"
        return self.call(
            f"llvm.masked.{name}", [pointer, *self._masking(zeros, mask), zeros], zeros
        )

    def store(self, value: Value, pointer: Value, mask: Value | None = None) -> None:
        value = value.resized(BYTE) if value.dtype == BOOL else value
        if mask is None and not pointer.lanes:
            return self.do(f"store {value}, {pointer}, align {value.dtype.itemsize}")
        name = f"{'scatter' if pointer.lanes else 'store'}.{value.suffix}.{pointer.suffix}"
        self.call(f"llvm.masked.{name}", [value, pointer, *self._masking(value, mask)])

    def _masking(self, value: Value, mask: Value | None) -> list[Value]:
        everything = self.constant(True, BOOL, value.lanes)
        return [self.constant(value.dtype.itemsize, I32), everything if mask is None else mask]

    def prefetch(self, pointer: Value, level: int = 1) -> None:
        options = [self.constant(option, I32) for option in (0, 4 - level, 1)]
        self.call("llvm.prefetch.p0", [pointer, *options])

    def first_lanes(self, count: Integer, lanes: int) -> Value | None:
        """A mask of the first `count` lanes, or None if that is sure to be all of them."""
        if isinstance(count, int):
            listed = [int(lane < count) for lane in range(lanes)]
            return None if count >= lanes else self.vector(listed, BOOL)
        return self.vector(range(lanes), I32) < self.integer(self.least(count, lanes)).resized(I32)

    def _label(self) -> str:
        return f"b{next(self._numbers)}"

    @contextlib.contextmanager
    def when(self, condition: Value | bool) -> Iterator[None]:
        condition = self.constant(condition, BOOL) if isinstance(condition, bool) else condition
        inside, after = self._label(), self._label()
        self.lines += [f"br {condition}, label %{inside}, label %{after}", f"{inside}:"]
        yield
        self.lines += [f"br label %{after}", f"{after}:"]

    @contextlib.contextmanager
    def repeat(self) -> Iterator[Variable]:
        """Run the body, and again for as long as it leaves the variable true."""
        again, top, after = Variable(self.constant(True, BOOL)), self._label(), self._label()
        self.lines += [f"br label %{top}", f"{top}:"]
        yield again
        self.lines += [f"br {again.get()}, label %{top}, label %{after}", f"{after}:"]

    @contextlib.contextmanager
    def loop(self, start: Integer, stop: Integer, step: Integer = 1) -> Iterator[Value]:
        counter = Variable(self.integer(start))
        with self.when(start < stop), self.repeat() as again:
            index = counter.get()
            yield index
            counter.set(following := index + step)
            again.set(following < stop)

    def leave(self, result: Value | None = None) -> None:
        self.lines += [f"ret {'void' if result is None else result}", f"{self._label()}:"]
