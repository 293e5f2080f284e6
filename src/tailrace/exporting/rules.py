"""Each primitive in ONNX's operators: rule(builder, node, *operands) -> value."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tailrace import engine
from tailrace.engine import INDEX, Node, Primitive

from .builder import Builder

Rule: TypeAlias = Callable[..., Any]
RULES: dict[Primitive, Rule] = {}


def rule(*primitives: Primitive) -> Callable[[Rule], Rule]:
    def enter(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(primitives, function))
        return function

    return enter


def _operator(op_type: str, on_booleans: str | None = None) -> Rule:
    def apply(b: Builder, node: Node, *operands: str) -> str:
        return b(on_booleans if on_booleans and node.dtype == bool else op_type, *operands)

    return apply


for _name, _op_type in {
    **{x.lower(): x for x in ("Abs", "Add", "Cos", "Equal", "Exp", "Floor", "Less", "Log")},
    **{x.lower(): x for x in ("MatMul", "Shape", "Sigmoid", "Sign", "Sin", "Sqrt", "Tanh")},
    "divide": "Div",
    "less_equal": "LessOrEqual",
    "multiply": "Mul",
    "negative": "Neg",
    "power": "Pow",
    "rint": "Round",
    "softplus": "Softplus",
    "subtract": "Sub",
}.items():
    RULES[engine.PRIMITIVES[_name]] = _operator(_op_type)
RULES[engine.MAXIMUM], RULES[engine.MINIMUM] = _operator("Max", "Or"), _operator("Min", "And")


@rule(engine.CHECK, engine.EXPECT_SHAPE, engine.STOP_GRADIENT, engine.WATCH)
def _unchanged(b: Builder, node: Node, x: str, *_: str) -> str:
    """ONNX has no assertions."""
    return x


@rule(engine.CONSTANT)
def _constant(b: Builder, node: Node) -> str:
    assert node.value is not None
    return b.constant(node.value, node.dtype)


@rule(engine.CAST)
def _cast(b: Builder, node: Node, x: str) -> str:
    return b.cast(x, node.dtype)


@rule(engine.SELECT)
def _select(b: Builder, node: Node, condition: str, x: str, y: str) -> str:
    if node.dtype == bool:  # ONNX Runtime has no Where for booleans.
        return b("Or", b("And", condition, x), b("And", b("Not", condition), y))
    return b("Where", condition, x, y)


@rule(engine.EXPM1)
def _expm1(b: Builder, node: Node, x: str) -> str:
    """tanh(x / 2) (exp(x) + 1), which loses no digits near 0."""
    half, one = b.constant(0.5, node.dtype), b.constant(1, node.dtype)
    return b("Mul", b("Tanh", b("Mul", x, half)), b("Add", b("Exp", x), one))


@rule(engine.LOG1P)
def _log1p(b: Builder, node: Node, x: str) -> str:
    """Near 0, the ratio of x to what is left of it after adding 1 makes up for the rounding."""
    one = b.constant(1, node.dtype)
    total = b("Add", x, one)
    corrected = b("Mul", b("Log", total), b("Div", x, b("Sub", total, one)))
    near = b("Where", b("Equal", total, one), x, corrected)
    return b("Where", b("Less", b("Abs", x), one), near, b("Log", total))


@rule(engine.FLOOR_DIVIDE)
def _floor_divide(b: Builder, node: Node, x: str, y: str) -> str:
    if node.dtype.kind == "f":
        return b("Floor", b("Div", x, y))
    return b("Div", b("Sub", x, b("Mod", x, y)), y)


@rule(engine.REMAINDER)
def _remainder(b: Builder, node: Node, x: str, y: str) -> str:
    if node.dtype.kind == "f":
        return b("Sub", x, b("Mul", _floor_divide(b, node, x, y), y))
    return b("Mod", x, y)


@rule(engine.ARCTAN2)
def _arctan2(b: Builder, node: Node, y: str, x: str) -> str:
    zero, ahead, back = (b.constant(value, node.dtype) for value in (0, math.pi, -math.pi))
    angle = b("Where", b("Equal", y, zero), zero, b("Atan", b("Div", y, x)))
    turn = b("Where", b("Less", y, zero), back, ahead)
    return b("Where", b("Less", x, zero), b("Add", angle, turn), angle)


# Shapes


@rule(engine.LENGTH)
def _length(b: Builder, node: Node, x: str) -> str:
    return b.length(x, node.attrs["axis"])


def _dims(b: Builder, node: Node, dims: Sequence[str]) -> str:
    shape = node.type.shape
    return b.constant(engine.concrete(node.shape)) if engine.is_static(shape) else b.vector(dims)


@rule(engine.RESHAPE)
def _reshape(b: Builder, node: Node, x: str, *dims: str) -> str:
    return b("Reshape", x, _dims(b, node, dims), allowzero=1)


@rule(engine.BROADCAST)
def _broadcast(b: Builder, node: Node, x: str, *dims: str) -> str:
    return b("Expand", x, _dims(b, node, dims))


@rule(engine.TRANSPOSE)
def _transpose(b: Builder, node: Node, x: str) -> str:
    return b("Transpose", x, perm=node.attrs["order"]) if node.attrs["order"] else x


@rule(engine.CONCAT)
def _concat(b: Builder, node: Node, *parts: str) -> str:
    return b("Concat", *parts, axis=node.attrs["axis"])


@rule(engine.IOTA)
def _iota(b: Builder, node: Node, size: str) -> str:
    return b.cast(b.steps(b.constant(0), size), node.dtype)


@rule(engine.SLICE)
def _slice(b: Builder, node: Node, x: str, start: str, size: str) -> str:
    axis, step = node.attrs["axis"], node.attrs["step"]
    if step != 1:
        return b("Gather", x, b.steps(start, size, step), axis=axis)
    return b("Slice", x, b.vector([start]), b.vector([b("Add", start, size)]), b.constant([axis]))


def _placed(b: Builder, node: Node, x: str, axis: int, places: str, size: str, rank: int) -> str:
    """Zeros that are `size` long on an axis, with the elements of `x` added at these places."""
    shape = b("Shape", x)
    dims = b("ScatterElements", shape, b.constant([axis]), b.vector([size]))
    zeros = b("Expand", b.constant(0, node.dtype), dims)
    column = b("Reshape", places, b.constant([-1, *[1] * (rank - axis - 1)]))
    return b("ScatterElements", zeros, b("Expand", column, shape), x, axis=axis, reduction="add")


@rule(engine.SPREAD)
def _spread(b: Builder, node: Node, x: str, start: str, size: str) -> str:
    axis, step = node.attrs["axis"], node.attrs["step"]
    if step != 1:
        return _placed(b, node, x, axis, b.steps(start, b.length(x, axis), step), size, node.rank)
    after = b("Sub", b("Sub", size, start), b.length(x, axis))
    return b("Pad", x, b.vector([start, after]), "", b.constant([axis]))


# Reductions


def _reduction(op_type: str) -> Rule:
    def apply(b: Builder, node: Node, x: str) -> str:
        axes = [] if node.attrs["axes"] is None else [b.constant(node.attrs["axes"])]
        if node.dtype == bool:
            return b.cast(b(op_type, b.cast(x, np.uint8), *axes, keepdims=0), bool)
        return b(op_type, x, *axes, keepdims=0)

    return apply


RULES[engine.SUM], RULES[engine.PRODUCT] = _reduction("ReduceSum"), _reduction("ReduceProd")
RULES[engine.MAX], RULES[engine.MIN] = _reduction("ReduceMax"), _reduction("ReduceMin")


@rule(engine.SUM_TO)
def _sum_to(b: Builder, node: Node, x: str, *dims: str) -> str:
    padded = b.vector([*[b.constant(1)] * (node.inputs[0].rank - len(dims)), *dims])
    axes = b("Reshape", b("NonZero", b("Equal", padded, b.constant(1))), b.constant([-1]))
    return b(
        "Reshape", b("ReduceSum", x, axes, noop_with_empty_axes=1), b.vector(dims), allowzero=1
    )


@rule(engine.CUMULATIVE_SUM)
def _cumulative_sum(b: Builder, node: Node, x: str) -> str:
    return b("CumSum", x, b.constant(node.attrs["axis"]))


# Indices


@rule(engine.GATHER)
def _gather(b: Builder, node: Node, x: str, indices: str) -> str:
    return b("Gather", x, b.cast(indices, INDEX))


@rule(engine.SCATTER, engine.SCATTER_ADD)
def _scatter(b: Builder, node: Node, x: str, indices: str, rows: str) -> str:
    """Not ScatterND, which ONNX Runtime shares among threads even where indices repeat."""
    column = b("Reshape", b.cast(indices, INDEX), b.constant([-1, *[1] * (node.rank - 1)]))
    shape = b("Concat", b("Shape", column, end=1), b("Shape", x, start=1), axis=0)
    reduction = "add" if node.primitive is engine.SCATTER_ADD else "none"
    rows = b("Reshape", rows, shape, allowzero=1)
    return b("ScatterElements", x, b("Expand", column, shape), rows, reduction=reduction)


@rule(engine.ARGSORT)
def _argsort(b: Builder, node: Node, x: str) -> str:
    return b.several(2, "TopK", x, b("Shape", x, start=-1), largest=0)[1]


@rule(engine.NONZERO)
def _nonzero(b: Builder, node: Node, x: str) -> str:
    return b("Transpose", b("NonZero", x))


@rule(engine.RANDOM_WORDS)
def _random_words(b: Builder, node: Node, stream: str, size: str) -> str:
    """From the runtime's own generator, which has no place for a stream."""
    like = b("Expand", b.constant(0, np.float64), b.vector([size]))
    return b.cast(b("RandomUniformLike", like, high=float(2**32)), node.dtype)


# Windows


def _window_positions(b: Builder, node: Node, axis: int, places: str, size: int) -> str:
    """[places, size]: where each element of each window lies along a spatial axis."""
    starts = b.steps(b.constant(0), places, node.attrs["strides"][axis])
    offsets = b.constant(np.arange(size) * node.attrs["dilations"][axis])
    return b("Add", b("Unsqueeze", starts, b.constant([1])), offsets)


def _unpaired(count: int) -> list[int]:
    """From [rows, place, element, place, element ..., channels] to the engine's order."""
    return [0, *range(1, 2 * count, 2), *range(2, 2 * count + 1, 2), 2 * count + 1]


@rule(engine.WINDOWS)
def _windows(b: Builder, node: Node, x: str) -> str:
    window = node.attrs["window"]
    for axis, size in reversed(list(enumerate(window))):
        stride, span = node.attrs["strides"][axis], engine.span(size, node.attrs["dilations"][axis])
        if isinstance(count := node.shape[1 + axis], int):
            places = b.constant(count)
        else:
            room = b("Add", b.length(x, 1 + axis), b.constant(stride - span))
            places = b("Div", room, b.constant(stride))
        x = b("Gather", x, _window_positions(b, node, axis, places, size), axis=1 + axis)
    return b("Transpose", x, perm=_unpaired(len(window)))


@rule(engine.OVERLAP_ADD)
def _overlap_add(b: Builder, node: Node, patches: str, *spatial: str) -> str:
    count = len(spatial)
    window = engine.concrete(node.inputs[0].shape[1 + count : -1])
    x = b("Transpose", patches, perm=np.argsort(_unpaired(count)).tolist())
    for axis, size in enumerate(window):
        places = _window_positions(b, node, axis, b.length(x, 1 + axis), size)
        parts = b("Shape", x, end=1 + axis), b("Shape", b("Flatten", places, axis=0), start=1)
        joined = b("Concat", *parts, b("Shape", x, start=3 + axis), axis=0)
        x = b("Reshape", x, joined, allowzero=1)
        x = _placed(b, node, x, 1 + axis, places, spatial[axis], 2 * count + 1 - axis)
    return x
