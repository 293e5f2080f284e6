"""Primitives that work on each element alone, after broadcasting.

Gradients here have the result's shape; the backward pass undoes the broadcast.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .node import Node, Operand, Primitive
from .types import DType, Shape, broadcast_shapes

FLOATS, NUMBERS, ORDERED, ANY = "f", "fiu", "fiub", "fiubO"
KIND_NAMES = {FLOATS: "floats", NUMBERS: "numbers", ORDERED: "numbers or booleans"}


def common_dtype(inputs: Sequence[Node], kinds: str = ANY) -> DType:
    """Operands are never promoted: they have one dtype, of one of the kinds."""
    dtype = inputs[0].dtype
    for other in inputs[1:]:
        if other.dtype != dtype:
            raise TypeError(f"needs operands of one dtype, but got {dtype} and {other.dtype}")
    if dtype.kind not in kinds:
        raise TypeError(f"needs {KIND_NAMES.get(kinds, 'another dtype')}, but got {dtype}")
    return dtype


def _broadcast(*inputs: Node, **_: Any) -> Shape:
    return functools.reduce(broadcast_shapes, (x.shape for x in inputs))


def _elementwise(
    name: str,
    kinds: str,
    gradient: Callable[..., Sequence[Node | None]] | None = None,
    *,
    evaluate: Callable[..., Any] | None = None,
    result: DTypeLike | None = None,
    on_sizes: bool = False,
) -> Primitive:
    """Without `evaluate`, the meaning is the array function of the same name."""

    def dtype(*inputs: Node) -> DTypeLike:
        common = common_dtype(inputs, kinds)
        return common if result is None else result

    evaluate = evaluate or (lambda xp, *arrays: getattr(xp, name)(*arrays))
    return Primitive(
        name,
        shape=_broadcast,
        dtype=dtype,
        evaluate=evaluate,
        gradient=gradient,
        on_sizes=evaluate if on_sizes else None,
        elementwise=True,
    )


def _flat(grad: Node, out: Node, *inputs: Node) -> list[Node | None]:
    """A staircase passes no gradient."""
    return [None]


NEGATIVE = _elementwise("negative", NUMBERS, lambda grad, out, x: [-grad])
ABS = _elementwise("abs", NUMBERS, lambda grad, out, x: [grad * SIGN(x)])
SIGN: Primitive = _elementwise("sign", NUMBERS, lambda grad, out, x: [SELECT(x < x, grad, 0)])
FLOOR = _elementwise("floor", FLOATS, _flat)
RINT = _elementwise("rint", FLOATS, _flat)
SQRT = _elementwise("sqrt", FLOATS, lambda grad, out, x: [grad * 0.5 / out])
EXP = _elementwise("exp", FLOATS, lambda grad, out, x: [grad * out])
EXPM1 = _elementwise("expm1", FLOATS, lambda grad, out, x: [grad * EXP(x)])
LOG = _elementwise("log", FLOATS, lambda grad, out, x: [grad / x])
LOG1P = _elementwise("log1p", FLOATS, lambda grad, out, x: [grad / (1 + x)])
SIN = _elementwise("sin", FLOATS, lambda grad, out, x: [grad * COS(x)])
COS: Primitive = _elementwise("cos", FLOATS, lambda grad, out, x: [-grad * SIN(x)])
TANH = _elementwise("tanh", FLOATS, lambda grad, out, x: [grad * (1 - out * out)])
SIGMOID = _elementwise(
    "sigmoid",
    FLOATS,
    lambda grad, out, x: [grad * (out * (1 - out))],
    evaluate=lambda xp, x: 1 / (1 + xp.exp(-x)),
)
SOFTPLUS = _elementwise(
    "softplus",
    FLOATS,
    lambda grad, out, x: [grad * SIGMOID(x)],
    evaluate=lambda xp, x: xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x))),
)

ADD = _elementwise("add", NUMBERS, lambda grad, out, x, y: [grad, grad], on_sizes=True)
SUBTRACT = _elementwise("subtract", NUMBERS, lambda grad, out, x, y: [grad, -grad], on_sizes=True)
MULTIPLY = _elementwise(
    "multiply", NUMBERS, lambda grad, out, x, y: [grad * y, grad * x], on_sizes=True
)
DIVIDE = _elementwise("divide", FLOATS, lambda grad, out, x, y: [grad / y, -(grad / y * out)])
FLOOR_DIVIDE = _elementwise("floor_divide", NUMBERS, _flat, on_sizes=True)
REMAINDER = _elementwise("remainder", NUMBERS, lambda grad, out, x, y: [grad, -grad * (x // y)])
ARCTAN2 = _elementwise(
    "arctan2",
    FLOATS,
    lambda grad, out, y, x: [grad * x / (x * x + y * y), -grad * y / (x * x + y * y)],
)
POWER: Primitive = _elementwise(
    "power",
    NUMBERS,
    lambda grad, out, x, y: [
        grad * y * POWER(x, SELECT(EQUAL(y, 0), 1, y - 1)),
        grad * out * LOG(SELECT(x > 0, x, 1)),
    ],
)


def _to_first_where(first: Node, grad: Node) -> list[Node | None]:
    return [SELECT(first, grad, 0), SELECT(first, 0, grad)]


def _first_of_ties(xp: Any, x: Any, y: Any, chosen: Any) -> Any:
    """NumPy leaves the choice between 0 and -0 to the processor."""
    return xp.where(x == y, x, chosen) if chosen.dtype.kind == "f" else chosen


# Both keep NaN, and give a tie and its gradient to the first operand. On booleans: or, and.
MAXIMUM = _elementwise(
    "maximum",
    ORDERED,
    lambda grad, out, x, y: _to_first_where(x >= y, grad),
    evaluate=lambda xp, x, y: _first_of_ties(xp, x, y, xp.maximum(x, y)),
)
MINIMUM = _elementwise(
    "minimum",
    ORDERED,
    lambda grad, out, x, y: _to_first_where(x <= y, grad),
    evaluate=lambda xp, x, y: _first_of_ties(xp, x, y, xp.minimum(x, y)),
)

EQUAL: Primitive = _elementwise("equal", ANY, result=bool)
LESS = _elementwise("less", NUMBERS, result=bool)
LESS_EQUAL = _elementwise("less_equal", NUMBERS, result=bool)


def _select_dtype(condition: Node, x: Node, y: Node) -> DType:
    if condition.dtype != bool:
        raise TypeError(f"needs a boolean condition, but got {condition.dtype}")
    return common_dtype([x, y])


SELECT: Primitive = Primitive(
    "select",
    shape=_broadcast,
    dtype=_select_dtype,
    evaluate=lambda xp, condition, x, y: xp.where(condition, x, y),
    gradient=lambda grad, out, condition, x, y: [None, *_to_first_where(condition, grad)],
    elementwise=True,
)
CAST = Primitive(
    "cast",
    shape=_broadcast,
    dtype=lambda x, dtype: dtype,
    evaluate=lambda xp, x, dtype: xp.asarray(x).astype(dtype),
    gradient=lambda grad, out, x, dtype: [cast(grad, x.dtype)],
    on_sizes=lambda xp, x, dtype: x,
    elementwise=True,
)


def cast(x: Node, dtype: DTypeLike) -> Node:
    return x if x.dtype == dtype else CAST(x, dtype=np.dtype(dtype))


def is_nan(x: Node) -> Node:
    return ~EQUAL(x, x)


def is_finite(x: Node) -> Node:
    return ABS(x) < math.inf


def clip(x: Node, low: Operand, high: Operand) -> Node:
    return MAXIMUM(MINIMUM(x, high), low)
