"""Collects the nodes of one ONNX graph."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from tailrace import engine
from tailrace.engine import INDEX, Type


def stored(dtype: DTypeLike) -> np.dtype[Any]:
    """Of an unwritten buffer only the length matters."""
    if np.dtype(dtype).hasobject:
        raise NotImplementedError("strings")
    return np.dtype(np.uint8 if dtype == engine.UNWRITTEN else dtype)


def element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(stored(dtype))


def value_info(name: str, type: Type) -> Any:
    dims = None if type.shape is None else [x if isinstance(x, int) else None for x in type.shape]
    return helper.make_tensor_value_info(name, element_type(type.dtype), dims)


class Builder:
    """Values are names. Calling the builder adds a node, and gives the name of its output."""

    def __init__(self, outer: Builder | None = None) -> None:
        self.nodes: list[Any] = []
        # The body of a loop or a branch sees every name and every constant around it.
        self._numbers: Iterator[int] = outer._numbers if outer else itertools.count()
        self.constants: dict[object, Any] = outer.constants if outer else {}

    def name(self, stem: str) -> str:
        """No tensor of TensorFlow's has such a name, so the inputs and outputs can keep theirs."""
        return f"{stem}#{next(self._numbers)}"

    def several(self, count: int, op_type: str, *inputs: str, **attrs: Any) -> list[str]:
        outputs = [self.name(op_type) for _ in range(count)]
        self.nodes.append(helper.make_node(op_type, inputs, outputs, **attrs))
        return outputs

    def __call__(self, op_type: str, *inputs: str, **attrs: Any) -> str:
        return self.several(1, op_type, *inputs, **attrs)[0]

    def constant(self, value: ArrayLike, dtype: DTypeLike = INDEX) -> str:
        array = np.asarray(value)
        array = (array.view(np.uint8) if array.dtype.kind == "V" else array).astype(stored(dtype))
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, self.name("constant"))
        return str(self.constants[key].name)

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self("Cast", x, to=element_type(dtype))

    def vector(self, scalars: Sequence[str]) -> str:
        """int64 scalars as one vector."""
        parts = [self("Unsqueeze", x, self.constant([0])) for x in scalars]
        return self("Concat", *parts, axis=0) if parts else self.constant([])

    def length(self, x: str, axis: int) -> str:
        return self("Gather", self("Shape", x), self.constant(axis))

    def steps(self, start: str, count: str, step: int = 1) -> str:
        """`count` positions, `step` apart."""
        # ONNX Runtime turns a Gather of a Range into a Slice, and gets a negative step wrong.
        numbers = self("Range", self.constant(0), count, self.constant(1))
        return self("Add", start, self("Mul", numbers, self.constant(step)))

    def graph(
        self, name: str, inputs: Sequence[Any], outputs: Sequence[tuple[str, Any]], **more: Any
    ) -> Any:
        """`outputs` pairs each value with the description of the output that it becomes."""
        copies = [helper.make_node("Identity", [value], [info.name]) for value, info in outputs]
        infos = [info for _, info in outputs]
        return helper.make_graph([*self.nodes, *copies], name, inputs, infos, **more)
