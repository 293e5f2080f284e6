"""Tensors that come from no other: constants, placeholders, fills and ranges."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Type

from ..framework import (
    DType,
    Operation,
    Symbolic,
    Tensor,
    TensorShape,
    apply,
    as_dtype,
    convert_to_tensor,
    define,
    define_special,
    dtypes,
    name_scope,
    refuse_arguments,
)
from ..framework.literals import as_array
from .casting import cast
from .shaping import lengths_in, with_rank

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering

__all__ = [
    "constant",
    "eye",
    "fill",
    "lin_space",
    "linspace",
    "ones",
    "ones_like",
    "placeholder",
    "placeholder_with_default",
    "range",
    "zeros",
    "zeros_like",
]


def constant(
    value: Any,
    dtype: Any = None,
    shape: Any = None,
    name: str = "Const",
    verify_shape: bool = False,
) -> Tensor:
    """A value with too few elements for `shape` is filled out with its last one."""
    if isinstance(value, Symbolic):
        raise TypeError(f"tf.constant needs a value, but {value!r} has none until the graph runs")
    array = as_array(value, None if dtype is None else as_dtype(dtype))
    if shape is not None:
        dims = tuple(map(int, TensorShape(shape)))
        missing = math.prod(dims) - array.size
        if verify_shape and dims != array.shape:
            raise TypeError(f"expected a value of shape {dims}, but got {array.shape}")
        if missing < 0:
            raise ValueError(f"the shape {dims} has no room for {array.size} elements")
        last = array.flat[-1] if array.size else _zero(as_dtype(array.dtype))
        array = np.append(array, np.full(missing, last, array.dtype)).reshape(dims)
    return apply("Const", name, value=array)


def _declared_type(*_: Node, dtype: DType, shape: TensorShape) -> Type:
    return Type(dtype.numpy, shape.to_engine())


@define_special("Placeholder", "", _declared_type)
def _placeholder(lowering: Lowering, op: Operation) -> Node:
    """Nothing was fed. That is an error only if more than the static shape is needed."""
    return engine.parameter(op.outputs[0].node.type)


def placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> Tensor:
    return apply("Placeholder", name, dtype=as_dtype(dtype).base_dtype, shape=TensorShape(shape))


def _default_type(input: Node, *, shape: TensorShape) -> Type:
    engine.unify_shapes(input.type.shape, shape.to_engine())
    return Type(input.dtype, shape.to_engine())


@define_special("PlaceholderWithDefault", "input", _default_type)
def _placeholder_with_default(lowering: Lowering, op: Operation) -> list[Node]:
    """Special only so that the default is not taken for the tensor's static value."""
    return lowering.inputs(op)


def placeholder_with_default(input: Any, shape: Any, name: str | None = None) -> Tensor:
    return apply("PlaceholderWithDefault", name, input, shape=TensorShape(shape))


@define("Fill", "dims:index value", types=lambda dims, value: Type(value.dtype, None))
def _fill(dims: Node, value: Node) -> Node:
    return engine.broadcast(with_rank(value, 0), lengths_in(dims))


def fill(dims: Any, value: Any, name: str | None = None) -> Tensor:
    return apply("Fill", name, dims, value)


def _zero(dtype: DType) -> Any:
    return np.array(b"" if dtype.numpy.hasobject else 0, dtype.numpy)


def shape_argument(shape: Any) -> Any:
    """TensorFlow takes whole floats as lengths, and programs ported from Python 2 give them."""
    if isinstance(shape, list | tuple):
        return [int(x) if isinstance(x, float) and x.is_integer() else x for x in shape]
    return shape


def _filled(shape: Any, value: Any, name: str) -> Tensor:
    result = fill(shape_argument(shape), value, name)
    count = result.shape.num_elements()
    if not isinstance(shape, Symbolic) and count is not None and count < 1000:
        result.graph.unbuilt -= 2  # TensorFlow makes it one constant.
    return result


def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    return _filled(shape, _zero(as_dtype(dtype)), name or "zeros")


def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    return _filled(shape, np.ones((), as_dtype(dtype).numpy), name or "ones")


def _like_type(x: Node, *, dtype: DType | None = None) -> Type:
    return Type(x.dtype if dtype is None else dtype.numpy, None)


@define("ZerosLike", "x", types=_like_type, differentiable=False)
def _zeros_like(x: Node, *, dtype: DType | None = None) -> Node:
    return engine.broadcast(engine.constant(_zero(dtype or as_dtype(x.dtype))), engine.lengths(x))


@define("OnesLike", "x", types=_like_type, differentiable=False)
def _ones_like(x: Node, *, dtype: DType | None = None) -> Node:
    return engine.full(engine.lengths(x), 1, x.dtype if dtype is None else dtype.numpy)


def zeros_like(
    tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    dtype = None if dtype is None else as_dtype(dtype)
    return apply("ZerosLike", name or "zeros_like", tensor, dtype=dtype)


def ones_like(
    tensor: Any, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    dtype = None if dtype is None else as_dtype(dtype)
    return apply("OnesLike", name or "ones_like", tensor, dtype=dtype)


@define("Range", "start limit delta", differentiable=False)
def _range(start: Node, limit: Node, delta: Node) -> Node:
    start, limit, delta = (with_rank(x, 0) for x in (start, limit, delta))
    if delta.value is not None and delta.value == 0:
        raise ValueError("cannot count in steps of 0")
    if start.dtype.kind == "i" and engine.dim_of(start) == 0 and engine.dim_of(delta) == 1:
        return engine.iota(engine.as_length(limit), start.dtype)
    delta = engine.check(delta, ~engine.EQUAL(delta, 0), "cannot count in steps of 0")
    # A true quotient, since 1 // 0.1 is 9.
    steps = engine.FLOOR((start - limit) / delta) if start.dtype.kind == "f" else None
    count = engine.cast(-((start - limit) // delta if steps is None else steps), engine.INDEX)
    count = engine.check(count, count >= 0, "cannot get from {} to {} that way", start, limit)
    return start + engine.iota(count, start.dtype) * delta


def range(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: str = "range"
) -> Tensor:
    """Unlike other operations, this one promotes its arguments to the widest dtype."""
    if limit is None:
        start, limit = 0, start
    with name_scope(name, "Range", [start, limit, delta]) as scope:
        named = {"start": start, "limit": limit, "delta": delta}
        bounds = [convert_to_tensor(x, name=key, dtype_hint=dtype) for key, x in named.items()]
        if dtype is None:
            dtype = max((x.dtype for x in bounds), key=lambda x: (x.is_floating, x.size))
        return apply("Range", scope, *(cast(x, dtype) for x in bounds))


@define("LinSpace", "start stop num:index", differentiable=False)
def _linspace(start: Node, stop: Node, num: Node) -> Node:
    start, stop, num = (with_rank(x, 0) for x in (start, stop, num))
    index, last = engine.iota(num, start.dtype), engine.cast(num - 1, start.dtype)
    last = engine.MAXIMUM(last, 1)
    return engine.SELECT(index < last, start + index * ((stop - start) / last), stop)


def linspace(start: Any, stop: Any, num: Any, name: str | None = None) -> Tensor:
    return apply("LinSpace", name, start, stop, num)


lin_space = linspace


@define("Eye", "shape:index", types=lambda shape, dtype: Type(dtype.numpy, None))
def _eye(shape: Node, *, dtype: DType) -> Node:
    dims = lengths_in(shape)
    diagonal = engine.EQUAL(engine.expand_dims(engine.iota(dims[-2]), 1), engine.iota(dims[-1]))
    return engine.broadcast(engine.cast(diagonal, dtype.numpy), dims)


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    if isinstance(batch_shape, Symbolic):
        refuse_arguments("tf.eye, as a tensor", batch_shape=batch_shape)
    batch = [] if batch_shape is None else batch_shape
    shape = [*batch, num_rows, num_rows if num_columns is None else num_columns]
    with name_scope(name, "eye", shape):
        return apply("Eye", "diag", shape, dtype=as_dtype(dtype))
