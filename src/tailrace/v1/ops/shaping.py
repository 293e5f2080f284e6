"""A tensor's shape as a value, and the same elements in another shape."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import UNKNOWN, Length, Node, Type

from ..framework import (
    DType,
    Tensor,
    TensorShape,
    apply,
    as_dtype,
    define,
    dtypes,
    either,
    integer,
    integers,
)

__all__ = [
    "broadcast_to",
    "ensure_shape",
    "expand_dims",
    "rank",
    "reshape",
    "shape",
    "shape_n",
    "size",
    "squeeze",
    "transpose",
]

MOST_LENGTHS = 10_000  # Each becomes a node, and a saved graph could ask for billions.


def lengths_in(shape: Node) -> list[Length]:
    """The lengths in a shape input. A bare number counts as a vector of one."""
    if shape.dtype.kind not in "iu":
        raise TypeError(f"needs a shape of integers, but got {shape.dtype}")
    if any(isinstance(count, int) and count > MOST_LENGTHS for count in shape.type.shape or ()):
        raise ValueError(f"needs at most {MOST_LENGTHS:,} lengths, but got {shape.type}")
    if shape.value is not None and shape.rank <= 1:
        return list(integers(shape))
    return engine.from_vector(shape if shape.rank else engine.reshape(shape, [1]))


def with_rank(x: Node, rank: int) -> Node:
    """`x`, whose rank is known from here on."""
    if x.type.shape is not None and x.rank != rank:
        raise ValueError(f"needs rank {rank}, but got the shape {engine.show(x.shape)}")
    return engine.expect_shape(x, (UNKNOWN,) * rank)


def without_column_axis(x: Node, rank: int) -> Node:
    """`x` without a last axis of length 1, if it has one axis too many."""
    is_column = x.rank == rank + 1 and engine.unify(x.shape[-1], 1) is not None
    return engine.squeeze(x, -1) if is_column else x


@define("Shape", "input")
def _shape(input: Node, *, out_type: DType) -> Node:
    return engine.cast(engine.shape_of(input), out_type.numpy)


def shape(input: Any, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    return apply("Shape", name, input, out_type=as_dtype(out_type))


def shape_n(input: Any, out_type: Any = dtypes.int32, name: str | None = None) -> list[Tensor]:
    return [shape(tensor, name or "ShapeN", out_type) for tensor in input]


@define("Size", "input")
def _size(input: Node, *, out_type: DType) -> Node:
    return engine.cast(engine.as_node(engine.element_count(input)), out_type.numpy)


def size(input: Any, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    return apply("Size", name, input, out_type=as_dtype(out_type))


@define("Rank", "input", types=lambda input: Type(np.dtype(np.int32), ()))
def _rank(input: Node) -> Node:
    return engine.constant(input.rank, np.int32)


def rank(input: Any, name: str | None = None) -> Tensor:
    return apply("Rank", name, input)


@define("EnsureShape", "input")
def _ensure_shape(input: Node, *, shape: TensorShape) -> Node:
    return engine.expect_shape(input, shape.to_engine())


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Tensor:
    return apply("EnsureShape", name, x, shape=TensorShape(shape))


@define("Reshape", "tensor shape:index")
def _reshape(tensor: Node, shape: Node) -> Node:
    dims = lengths_in(shape)
    if 0 in dims and -1 in dims and engine.count(tensor.shape) == 0:
        # Any length would fit. TensorFlow takes the one that the lengths other than 0 leave.
        whole = engine.total(n for n in engine.lengths(tensor) if n != 0)
        dims[dims.index(-1)] = whole // engine.total(n for n in dims if n not in (0, -1))
    return engine.reshape(tensor, dims)


def reshape(tensor: Any, shape: Any, name: str | None = None) -> Tensor:
    return apply("Reshape", name, tensor, shape)


@define("ExpandDims", "input dim:index")
def _expand_dims(input: Node, dim: Node) -> Node:
    return engine.expand_dims(input, integer(dim))


def expand_dims(input: Any, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    return apply("ExpandDims", name, input, either(axis=axis, dim=dim))


@define("Squeeze", "input")
def _squeeze(input: Node, *, squeeze_dims: list[int]) -> Node:
    if squeeze_dims:
        for axis in engine.positive_axes(squeeze_dims, input.rank):
            if engine.unify(input.shape[axis], 1) is None:
                raise ValueError(f"cannot drop axis {axis} of {engine.show(input.shape)}")
        return engine.squeeze(input, squeeze_dims)
    if UNKNOWN in input.shape:
        raise engine.RankUnknown
    if not engine.is_static(input.shape):
        raise engine.SizeNeeded  # A batch of one row loses that axis too.
    return engine.squeeze(input, [axis for axis, dim in enumerate(input.shape) if dim == 1])


def squeeze(
    input: Any, axis: Any = None, name: str | None = None, squeeze_dims: Any = None
) -> Tensor:
    axes = either(axis=axis, squeeze_dims=squeeze_dims)
    listed = [] if axes is None else np.ravel(axes).tolist()
    return apply("Squeeze", name, input, squeeze_dims=listed)


@define("Transpose", "x *perm:index")
def _transpose(x: Node, perm: Node | None = None) -> Node:
    return engine.transpose(x, reversed(range(x.rank)) if perm is None else integers(perm))


def transpose(a: Any, perm: Any = None, name: str = "transpose", conjugate: bool = False) -> Tensor:
    """Every dtype here is real, and so its own conjugate."""
    return apply("Transpose", name or "transpose", a, [] if perm is None else [perm])


@define("BroadcastTo", "input shape:index")
def _broadcast_to(input: Node, shape: Node) -> Node:
    result = engine.broadcast(input, lengths_in(shape))
    if input.type.shape is None:
        return result
    return engine.expect_shape(result, engine.broadcast_shapes(input.shape, result.shape))


def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Tensor:
    return apply("BroadcastTo", name, input, shape)
