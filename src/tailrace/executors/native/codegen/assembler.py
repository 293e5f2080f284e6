"""Writes LLVM IR as text: modules, functions, memory access and control flow."""

from __future__ import annotations

import contextlib
import itertools
import struct
from collections.abc import Iterator, Sequence

from tailrace.engine import DType

from ..target import Target
from .values import BOOL, BYTE, I32, I64, POINTER, Integer, Number, Value, scalar_name, type_name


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
        if isinstance(a, int) and isinstance(b, int):
            return min(a, b)
        return self.select(self.integer(a) < b, a, b)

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

    def prefetch(self, pointer: Value) -> None:
        """Data, for reading, into the nearest cache."""
        options = [self.constant(option, I32) for option in (0, 3, 1)]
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
