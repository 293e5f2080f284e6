"""Operations that change a variable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tailrace import engine
from tailrace.engine import Node

from ..framework import Symbolic, Tensor, apply, define, overloads
from .indexing import as_rows
from .slicing import sliced

__all__ = [
    "assign",
    "assign_add",
    "assign_sub",
    "scatter_add",
    "scatter_nd_add",
    "scatter_nd_sub",
    "scatter_nd_update",
    "scatter_sub",
    "scatter_update",
]


def shaped_like(variable: Node, value: Node) -> Node:
    """A variable keeps its shape, and nothing is broadcast into it."""
    return engine.expect_shape(value, variable.type.shape)


define("Assign", "ref value", writes=1)(shaped_like)
define("AssignAdd", "ref value", writes=1)(lambda ref, value: ref + shaped_like(ref, value))
define("AssignSub", "ref value", writes=1)(lambda ref, value: ref - shaped_like(ref, value))


def write(op_type: str, name: str | None, ref: Any, *arguments: Any, **attrs: Any) -> Tensor:
    """`apply`, for an operation whose first input must be a variable."""
    tensor = ref.as_graph_element() if isinstance(ref, Symbolic) else None
    if tensor is None or (tensor.variable is None and not tensor.op.op_type.writes):
        raise TypeError(f"{op_type} changes a tf.Variable, and cannot change {ref!r}")
    return apply(op_type, name, ref, *arguments, **attrs)


# Runs do not overlap, so there is nothing for `use_locking` to add.


def assign(
    ref: Any,
    value: Any,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """A value of another shape is an error even where `validate_shape` is False."""
    if isinstance(ref, Tensor) and ref.op.type == "StridedSlice":
        return write("StridedSliceAssign", name, *ref.op.inputs, value, **ref.op.attrs)
    return write("Assign", name, ref, value)


@define("StridedSliceAssign", "ref begin:index end:index strides:index value", writes=1)
def _assign_slice(
    ref: Node, begin: Node, end: Node, strides: Node, value: Node, **masks: int
) -> Node:
    """The same slice of the elements' own positions says where each value goes."""
    dims = engine.lengths(ref)
    positions = engine.reshape(engine.iota(engine.total(dims), engine.INDEX), dims)
    places = sliced(positions, begin, end, strides, **masks)
    flat = engine.SCATTER(engine.reshape(ref, [-1]), places, shaped_like(places, value))
    return engine.reshape(flat, dims)


overloads["assign"] = assign


def assign_add(
    ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None
) -> Tensor:
    return write("AssignAdd", name, ref, value)


def assign_sub(
    ref: Any, value: Any, use_locking: bool | None = None, name: str | None = None
) -> Tensor:
    return write("AssignSub", name, ref, value)


@define("ScatterAdd", "ref indices:index updates", writes=1)
def rows_added(ref: Node, indices: Node, updates: Node) -> Node:
    return engine.scatter_add(ref, indices, rows_for(ref, indices, updates))


@define("ScatterSub", "ref indices:index updates", writes=1)
def rows_subtracted(ref: Node, indices: Node, updates: Node) -> Node:
    return rows_added(ref, indices, -updates)


@define("ScatterUpdate", "ref indices:index updates", writes=1)
def _scatter_update(ref: Node, indices: Node, updates: Node) -> Node:
    """Of several updates to one row, the last is kept."""
    rows = rows_for(ref, indices, updates)
    return engine.SCATTER(ref, engine.within(indices, engine.length(ref, 0)), rows)


def by_coordinates(scatter: Callable[[Node, Node, Node], Node]) -> Callable[..., Node]:
    def compose(ref: Node, indices: Node, updates: Node) -> Node:
        rows, numbers = as_rows(ref, indices)
        return engine.reshape(scatter(rows, numbers, updates), engine.lengths(ref))

    return compose


define("ScatterNdAdd", "ref indices:index updates", writes=1)(by_coordinates(rows_added))
define("ScatterNdSub", "ref indices:index updates", writes=1)(by_coordinates(rows_subtracted))
define("ScatterNdUpdate", "ref indices:index updates", writes=1)(by_coordinates(_scatter_update))


def rows_for(ref: Node, indices: Node, updates: Node) -> Node:
    """The updates as one row for each index. A scalar serves for them all."""
    dims = [*engine.lengths(indices), *engine.lengths(ref)[1:]]
    if not updates.rank:
        return engine.broadcast(updates, dims)
    return engine.expect_shape(updates, engine.shape_from(dims))


def scatter_update(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Tensor:
    return write("ScatterUpdate", name, ref, indices, updates)


def scatter_add(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Tensor:
    return write("ScatterAdd", name, ref, indices, updates)


def scatter_sub(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Tensor:
    return write("ScatterSub", name, ref, indices, updates)


def scatter_nd_update(
    ref: Any, indices: Any, updates: Any, use_locking: bool = True, name: str | None = None
) -> Tensor:
    return write("ScatterNdUpdate", name, ref, indices, updates)


def scatter_nd_add(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Tensor:
    return write("ScatterNdAdd", name, ref, indices, updates)


def scatter_nd_sub(
    ref: Any, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Tensor:
    return write("ScatterNdSub", name, ref, indices, updates)
