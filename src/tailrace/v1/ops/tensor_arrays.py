"""`tf.TensorArray`. Its flow is the buffer itself: all the elements, stacked.

Until the first write, when the elements' shape may still be open, it is an unwritten buffer.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tailrace import engine
from tailrace.engine import UNKNOWN, Length, Node, Type

from ..framework import (
    DType,
    Operation,
    Tensor,
    TensorShape,
    apply,
    as_dtype,
    constant_value,
    convert_to_tensor,
    define,
    define_special,
    name_scope,
    nest,
    record,
    refuse_arguments,
)
from .shaping import shape as shape_of
from .shaping import with_rank

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering

__all__ = ["TensorArray"]


@define_special("TensorArray", "size:index", lambda size, dtype: Type(dtype.numpy, None))
def _create(lowering: Lowering, op: Operation) -> Node:
    [size] = lowering.inputs(op)
    return engine.broadcast(engine.constant(b"", engine.UNWRITTEN), [with_rank(size, 0)])


def _pieces(buffer: Node) -> list[Node] | None:
    """The elements of a short buffer, each with a first axis of 1, where they are at hand.

    Written and read through these, an unrolled loop never builds the buffers in between.
    """
    size = buffer.shape[0]
    if buffer.primitive is engine.CONCAT and not buffer.attrs["axis"]:
        return list(buffer.inputs) if all(x.shape[0] == 1 for x in buffer.inputs) else None
    is_filled = buffer.primitive is engine.BROADCAST or buffer.value is not None
    if is_filled and isinstance(size, int) and size <= engine.MOST_UNROLLED_NODES:
        return [engine.take(buffer, 0, index, 1) for index in range(size)]
    return None


def _holding(buffer: Node, rows: Node, needed: Length | None) -> Node:
    """The buffer, with elements that are shaped like the rows, and at least as long as needed."""
    buffer = engine.fitted(buffer, rows.type)
    engine.unify_shapes(buffer.shape[1:], rows.shape[1:])
    for axis in range(1, rows.rank):
        if UNKNOWN in (buffer.shape[axis], rows.shape[axis]):
            old, new = (engine.as_node(engine.length(x, axis)) for x in (buffer, rows))
            fits = engine.EQUAL(old, 0) | engine.EQUAL(old, new)
            buffer = engine.check(buffer, fits, "has elements of length {}, not {}", old, new)
            buffer = engine.spread(buffer, axis, 0, new)
    if needed is None:
        return buffer
    size = engine.length(buffer, 0)
    room = engine.as_length(engine.MAXIMUM(engine.as_node(size), engine.as_node(needed)))
    if not (isinstance(size, int) and isinstance(room, int)):
        return engine.spread(buffer, 0, 0, room)
    empty = engine.full([1, *engine.lengths(rows)[1:]], engine.blank(rows.type), rows.dtype)
    return engine.concat(
        [*(_pieces(buffer) or [buffer] * bool(size)), *[empty] * (room - size)] or [buffer], 0
    )


@define("TensorArrayWrite", "flow index:index value")
def _write(buffer: Node, index: Node, value: Node, *, grows: bool) -> Node:
    place, row = engine.as_length(with_rank(index, 0)), engine.expand_dims(value, 0)
    buffer = _holding(buffer, row, place + 1 if grows else None)
    if isinstance(place, int) and (pieces := _pieces(buffer)) and 0 <= place < len(pieces):
        return engine.concat(engine.replaced(pieces, place, row), 0)
    index = engine.within(index, engine.length(buffer, 0))
    return engine.SELECT(engine.EQUAL(engine.positions(buffer, 0, index.dtype), index), row, buffer)


@define("TensorArrayScatter", "flow indices:index value")
def _scatter(buffer: Node, indices: Node, rows: Node, *, grows: bool) -> Node:
    highest = engine.MAXIMUM(engine.reduce(engine.MAX, with_rank(indices, 1)), -1)
    buffer = _holding(buffer, rows, highest + 1 if grows else None)
    untouched = engine.full([engine.length(buffer, 0)], 0, indices.dtype)
    hits = engine.scatter_add(untouched, indices, engine.full_like(indices, 1))
    new = engine.SCATTER_ADD(engine.full_like(buffer, 0), indices, rows)
    return engine.SELECT(engine.expand_dims(hits > 0, range(1, buffer.rank)), new, buffer)


@define("TensorArrayUnstack", "flow value")
def _unstack(buffer: Node, rows: Node, *, grows: bool) -> Node:
    count = engine.length(rows, engine.positive_axis(0, rows.rank))
    if buffer.shape[0] == rows.shape[0] != UNKNOWN or (grows and buffer.shape[0] == 0):
        return rows
    buffer = _holding(buffer, rows, count if grows else None)
    return engine.concat([rows, engine.take(buffer, 0, count, engine.length(buffer, 0) - count)], 0)


@define("TensorArrayStack", "flow")
def _stack(buffer: Node, *, element: Type) -> Node:
    if buffer.dtype != engine.UNWRITTEN:
        return buffer
    if element.shape is None or not (buffer.shape[0] == 0 or engine.is_static(element.shape)):
        raise ValueError("reads a TensorArray that has neither an element nor a full element_shape")
    return engine.fitted(buffer, Type(element.dtype, (UNKNOWN, *element.shape)))


@define("TensorArrayRead", "flow indices:index")
def _read(buffer: Node, indices: Node, *, element: Type) -> Node:
    buffer = _stack(buffer, element=element)
    if indices.rank or indices.value is None or (place := int(indices.value)) < 0:
        return engine.gather(buffer, indices)
    pieces = _pieces(buffer) or []
    return engine.squeeze(
        pieces[place] if place < len(pieces) else engine.take(buffer, 0, place, 1), 0
    )


@define("TensorArrayConcat", "flow")
def _concat(buffer: Node, *, element: Type) -> Node:
    buffer = _stack(buffer, element=element)
    engine.positive_axis(0, buffer.rank - 1)
    count, size, *rest = engine.lengths(buffer)
    return engine.reshape(buffer, [count * size, *rest])


class TensorArray:
    """Elements of one shape. Reading clears none of them, so `clear_after_read` has no use."""

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Any = None,
        flow: Any = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        refuse_arguments("tf.TensorArray", handle=handle, flow=flow)
        if size is None:
            raise ValueError("tf.TensorArray needs a size")
        self.dtype: DType = as_dtype(dtype).base_dtype
        self.dynamic_size, self._infers_shape = bool(dynamic_size), infer_shape
        self._shape = [TensorShape(element_shape)]  # Shared with the arrays that writes give.
        self._count = None if dynamic_size else constant_value(size)
        self.flow = apply("TensorArray", name, size, dtype=self.dtype)

    @property
    def element_shape(self) -> TensorShape:
        return self._shape[0]

    def _with_flow(self, flow: Tensor) -> TensorArray:
        result = copy.copy(self)
        result.flow = flow
        return result

    def _put(
        self, op_type: str, name: str | None, value: Any, skipped: int, *where: Any
    ) -> TensorArray:
        with name_scope(name, op_type, [self.flow]) as scope:
            value = convert_to_tensor(value, self.dtype, "value")
            if self._infers_shape:
                self._shape[0] = self.element_shape.merge_with(value.shape[skipped:])
            return self._with_flow(
                apply(op_type, scope, self.flow, *where, value, grows=self.dynamic_size)
            )

    def _get(self, op_type: str, name: str | None, shape: TensorShape, *where: Any) -> Tensor:
        element = Type(self.dtype.numpy, self.element_shape.to_engine())
        result = apply(op_type, name, self.flow, *where, element=element)
        result.set_shape(shape)
        return result

    def write(self, index: Any, value: Any, name: str | None = None) -> TensorArray:
        return self._put("TensorArrayWrite", name, value, 0, index)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> TensorArray:
        return self._put("TensorArrayScatter", name, value, 1, indices)

    def unstack(self, value: Any, name: str | None = None) -> TensorArray:
        return self._put("TensorArrayUnstack", name, value, 1)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        return self._get("TensorArrayRead", name, self.element_shape, index)

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        shape = TensorShape([None]).concatenate(self.element_shape)
        return self._get("TensorArrayRead", name or "TensorArrayGather", shape, indices)

    def stack(self, name: str | None = None) -> Tensor:
        shape = TensorShape([self._count]).concatenate(self.element_shape)
        return self._get("TensorArrayStack", name, shape)

    def concat(self, name: str | None = None) -> Tensor:
        shape = TensorShape([None]).concatenate(self.element_shape[1:])
        return self._get("TensorArrayConcat", name, shape)

    def size(self, name: str | None = None) -> Tensor:
        with name_scope(name, "TensorArraySize", [self.flow]):
            return (
                shape_of(self.flow)[0]
                if self._count is None
                else convert_to_tensor(int(self._count))
            )

    def identity(self) -> TensorArray:
        return self._with_flow(apply("Identity", None, self.flow))

    def close(self, name: str | None = None) -> Operation:
        """A buffer is freed as soon as a run has no more use for it."""
        return record("NoOp", name or "TensorArrayClose")


def flow_of(value: Any) -> Any:
    """What passes through a loop or a branch for a value."""
    return value.flow if isinstance(value, TensorArray) else value


def with_flows(structure: Any, tensors: Sequence[Tensor]) -> Any:
    """The reverse of `flow_of`, for all the leaves of a structure that are not None."""
    remaining = iter(tensors)

    def restored(leaf: Any) -> Any:
        if isinstance(leaf, TensorArray):
            return leaf._with_flow(next(remaining))
        return None if leaf is None else next(remaining)

    return nest.map_structure(restored, structure)
