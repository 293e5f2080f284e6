"""Elements chosen or placed by indices and masks."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import INDEX, SELECT, Node, Type

from ..framework import (
    Tensor,
    apply,
    as_dtype,
    convert_to_tensor,
    define,
    dtypes,
    integer,
    integers,
    name_scope,
)
from ..framework.building import first_dtype
from .shaping import lengths_in, with_rank

__all__ = [
    "batch_gather",
    "boolean_mask",
    "gather",
    "gather_nd",
    "one_hot",
    "scatter_nd",
    "where",
    "where_v2",
]


def gather_along(params: Node, indices: Node, axis: int) -> Node:
    if not axis:
        return engine.gather(params, indices)
    rows = engine.gather(engine.transpose(params, _moved(params.rank, axis)), indices)
    before = range(indices.rank, indices.rank + axis)
    return engine.transpose(rows, [*before, *range(indices.rank), *range(before.stop, rows.rank)])


def _moved(rank: int, axis: int) -> list[int]:
    """The order of axes that puts one first."""
    return [axis, *engine.replaced(range(rank), axis)]


def gather_in_batches(params: Node, indices: Node, batch_dims: int) -> Node:
    """The leading axes of both go together; the indices choose along the next of `params`."""
    params = engine.expect_shape(params, (*indices.shape[:batch_dims], *params.shape[batch_dims:]))
    dims = engine.lengths(params)
    batch, size, rest = dims[:batch_dims], dims[batch_dims], dims[batch_dims + 1 :]
    indices = engine.expect_shape(
        indices, (*params.shape[:batch_dims], *indices.shape[batch_dims:])
    )
    starts = engine.iota(engine.total(batch), INDEX) * size
    starts = engine.reshape(starts, [*batch, *[1] * (indices.rank - batch_dims)])
    rows = engine.reshape(params, [engine.total(batch) * size, *rest])
    return engine.GATHER(rows, starts + engine.cast(engine.within(indices, size), INDEX))


@define("GatherV2", "params indices:index axis:index")
def _gather(params: Node, indices: Node, axis_input: Node, *, batch_dims: int = 0) -> Node:
    axis = engine.positive_axis(integer(axis_input), params.rank)
    if not batch_dims:
        return gather_along(params, indices, axis)
    if axis != batch_dims:
        raise ValueError(f"supports batch_dims={batch_dims} only with the same axis, not {axis}")
    return gather_in_batches(params, indices, batch_dims)


def gather(
    params: Any,
    indices: Any,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: Any = None,
    batch_dims: int = 0,
) -> Tensor:
    """Indices are always checked, as they are on TensorFlow's CPU."""
    axis = batch_dims if axis is None else axis
    return apply("GatherV2", name, params, indices, axis, batch_dims=batch_dims)


@define("BatchGather", "params indices:index")
def _batch_gather(params: Node, indices: Node) -> Node:
    return gather_in_batches(params, indices, indices.rank - 1)


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Tensor:
    return apply("BatchGather", name, params, indices)


def as_rows(x: Node, indices: Node, batch_dims: int = 0) -> tuple[Node, Node]:
    """`x` with the axes that the coordinates address merged, and the coordinates as row numbers."""
    depth = indices.shape[engine.positive_axis(-1, indices.rank)]
    if not isinstance(depth, int):
        raise engine.RankUnknown
    if batch_dims + depth > x.rank:
        raise ValueError(f"has {depth} coordinates for the shape {engine.show(x.shape)}")
    dims = engine.lengths(x)
    addressed = dims[batch_dims : batch_dims + depth]
    numbers = engine.full(engine.lengths(indices)[:-1], 0, INDEX)
    for position, size in enumerate(addressed):
        coordinate = engine.squeeze(engine.take(indices, -1, position, 1), -1)
        numbers = numbers * size + engine.cast(engine.within(coordinate, size), INDEX)
    merged = [*dims[:batch_dims], engine.total(addressed), *dims[batch_dims + depth :]]
    return engine.reshape(x, merged), numbers


@define("GatherNd", "params indices:index")
def _gather_nd(params: Node, indices: Node, *, batch_dims: int = 0) -> Node:
    rows, numbers = as_rows(params, indices, batch_dims)
    return (
        gather_in_batches(rows, numbers, batch_dims) if batch_dims else engine.GATHER(rows, numbers)
    )


def gather_nd(params: Any, indices: Any, name: str | None = None, batch_dims: int = 0) -> Tensor:
    return apply("GatherNd", name, params, indices, batch_dims=batch_dims)


def _scattered_type(indices: Node, updates: Node, shape: Node) -> Type:
    return Type(updates.dtype, None if shape.value is None else tuple(integers(shape)))


@define("ScatterNd", "indices:index updates shape:index", types=_scattered_type)
def _scatter_nd(indices: Node, updates: Node, shape: Node) -> Node:
    dims = lengths_in(shape)
    rows, numbers = as_rows(engine.full(dims, 0, updates.dtype), indices)
    return engine.reshape(engine.SCATTER_ADD(rows, numbers, updates), dims)


def scatter_nd(indices: Any, updates: Any, shape: Any, name: str | None = None) -> Tensor:
    return apply("ScatterNd", name, indices, updates, shape)


def _selected_type(condition: Node, t: Node, e: Node) -> Type:
    return Type(t.dtype, engine.unify_shapes(t.type.shape, e.type.shape))


@define("Select", "condition:any t e", types=_selected_type)
def _select(condition: Node, t: Node, e: Node) -> Node:
    """Nothing is broadcast, but a vector of conditions chooses whole rows."""
    shape = engine.unify_shapes(t.type.shape, e.type.shape)
    t, e = engine.expect_shape(t, shape), engine.expect_shape(e, shape)
    if condition.rank == 1 and t.rank > 1:
        engine.unify_shapes(condition.shape, t.shape[:1])
        condition = engine.expand_dims(condition, range(1, t.rank))
    elif condition.rank:
        shape = engine.unify_shapes(condition.shape, shape)
    return engine.expect_shape(SELECT(condition, t, e), shape)


define("SelectV2", "condition:any t e")(SELECT)
define("Where", "input")(engine.NONZERO)


def _where(op_type: str, condition: Any, x: Any, y: Any, name: str | None) -> Tensor:
    if x is None and y is None:
        return apply("Where", name, condition)
    if x is None or y is None:
        raise ValueError("tf.where needs both x and y, or neither")
    return apply(op_type, name, condition, x, y)


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    return _where("Select", condition, x, y, name)


def where_v2(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Tensor:
    return _where("SelectV2", condition, x, y, name)


@define("BooleanMask", "tensor mask:any")
def _boolean_mask(tensor: Node, mask: Node, *, axis: int) -> Node:
    if not mask.rank:
        raise ValueError("needs a mask with at least one axis")
    dims, end = engine.lengths(tensor), axis + mask.rank
    engine.unify_shapes(tensor.shape[axis:end], mask.shape)
    merged = engine.reshape(tensor, [*dims[:axis], engine.total(dims[axis:end]), *dims[end:]])
    chosen = engine.squeeze(engine.NONZERO(engine.reshape(mask, [-1])), 1)
    return gather_along(merged, chosen, axis)


def boolean_mask(
    tensor: Any, mask: Any, name: str = "boolean_mask", axis: int | None = None
) -> Tensor:
    with name_scope(name, "boolean_mask", [tensor, mask]):
        return apply("BooleanMask", "GatherV2", tensor, mask, axis=axis or 0)


@define(
    "OneHot",
    "indices:index depth:index on_value off_value",
    types=lambda indices, depth, on, off, axis: Type(on.dtype, None),
    differentiable=False,
)
def _one_hot(indices: Node, depth: Node, on: Node, off: Node, *, axis: int) -> Node:
    """An index that is out of range gives a row of `off`, which programs use for padding."""
    if indices.dtype.kind not in "iu":
        raise TypeError(f"needs integer indices, but got {indices.dtype}")
    axis = engine.positive_axis(axis, indices.rank + 1)
    dtype = INDEX if indices.dtype.itemsize == 8 else np.dtype(np.int32)
    classes = engine.iota(engine.as_length(with_rank(depth, 0)), dtype)
    classes = engine.expand_dims(classes, range(1, indices.rank + 1 - axis))
    is_on = engine.EQUAL(engine.expand_dims(engine.cast(indices, dtype), axis), classes)
    return SELECT(is_on, with_rank(on, 0), with_rank(off, 0))


def one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "one_hot", [indices, depth, on_value, off_value]) as scope:
        given = [convert_to_tensor(x) for x in (on_value, off_value) if x is not None]
        dtype = (first_dtype(given) or dtypes.float32) if dtype is None else as_dtype(dtype)
        on, off = (
            convert_to_tensor(np.array(default) if value is None else value, dtype)
            for value, default in ((on_value, 1), (off_value, 0))
        )
        return apply("OneHot", scope, indices, depth, on, off, axis=-1 if axis is None else axis)
