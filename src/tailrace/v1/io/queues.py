"""`tf.FIFOQueue` and its siblings."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tailrace.engine import Array

from ..framework import (
    Dimension,
    DType,
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    constant_value,
    convert_to_tensor,
    get_default_graph,
    nest,
    refuse_arguments,
    user_location,
)
from ..framework.dtypes import bool as boolean
from ..framework.dtypes import int32
from ..ops.random import seeds
from ..runtime.session import Session
from ..runtime.steps import Element, define_steps, generator_of, kept, record_step
from .stacking import row_count, stacked
from .waiting import Contents

__all__ = ["FIFOQueue", "PaddingFIFOQueue", "QueueBase", "RandomShuffleQueue"]

_LABELS = {
    "QueueEnqueueV2": "enqueue",
    "QueueEnqueueManyV2": "EnqueueMany",
    "QueueDequeueV2": "Dequeue",
    "QueueDequeueManyV2": "DequeueMany",
    "QueueDequeueUpToV2": "DequeueUpTo",
    "QueueCloseV2": "Close",
    "QueueIsClosedV2": "Is_Closed",
    "QueueSizeV2": "Size",
}
define_steps(" ".join(_LABELS))

_UNBOUNDED_FILL = 1024  # How far the runners of a queue without a capacity work ahead.


class QueueBase:
    """Its operations are steps, on the `Contents` that each session has for it."""

    _pads = False
    _reserve = 0
    _seeds: Mapping[str, int] | None = None

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any,
        shared_name: str | None,
        name: str,
    ) -> None:
        refuse_arguments(f"tf.{type(self).__name__}", shared_name=shared_name or None)
        self.dtypes = [as_dtype(x).base_dtype for x in nest.flatten(dtypes)]
        self.names = None if names is None else nest.flatten(names)
        self.shapes = _shape_list(shapes, len(self.dtypes))
        if len({len(self.dtypes), len(self.shapes), len(self.names or self.dtypes)}) > 1:
            raise ValueError("a queue needs as many shapes and names as dtypes")
        self._capacity = math.inf if capacity < 0 else int(capacity)
        self.lookahead = _UNBOUNDED_FILL if capacity < 0 else int(capacity)
        self.graph = get_default_graph()
        self.name = self.graph.claim_name(name)
        self.graph.unbuilt += 1
        self.has_runner = False

    def contents(self, session: Session) -> Contents:
        def make() -> Contents:
            random = None if self._seeds is None else generator_of(**self._seeds)
            return Contents(self.name, self._capacity, self._reserve, random)

        return kept(session, self, make)

    def take(self, session: Session, count: int, up_to: bool = False) -> list[Element]:
        if count < 0:
            raise ValueError(f"cannot dequeue {count} elements")
        return self.contents(session).take(session, count, up_to, self.has_runner)

    def _step(
        self, op_type: str, name: str | None, action: Callable[..., Any], *rest: Any
    ) -> Operation:
        label = f"{self.name.rpartition('/')[2]}_{_LABELS[op_type]}"
        with self.graph.as_default():
            return record_step(op_type, name or label, action, *rest)

    def _tensors(self, vals: Any, leading: list[None]) -> list[Tensor]:
        if isinstance(vals, Mapping) != bool(self.names):
            raise ValueError("a queue takes a dict if, and only if, it was given names")
        if self.names:
            if sorted(vals) != sorted(self.names):
                raise ValueError(f"the queue has the names {self.names}, but got {list(vals)}")
            vals = [vals[key] for key in self.names]
        listed = vals if isinstance(vals, list | tuple) else [vals]
        if len(listed) > len(self.dtypes):  # TensorFlow takes this, so programs do it.
            user_location().warn(
                f"an enqueue takes one value for each of its {len(self.dtypes)} dtypes, and "
                f"leaves out the rest of these {len(listed)}. Put a single list in another list."
            )
        with self.graph.as_default():
            tensors = list(map(convert_to_tensor, listed, self.dtypes))
        if len(tensors) < len(self.dtypes):
            raise ValueError(f"the queue has {len(self.dtypes)} components, but got {len(tensors)}")
        for tensor, shape in zip(tensors, self.shapes, strict=True):
            tensor.shape.assert_is_compatible_with(TensorShape(leading).concatenate(shape))
        return tensors

    def _checker(self) -> Callable[[Element], Element]:
        """Comparing with a TensorShape is slow, and nearly every element is like the last."""
        accepted: list[tuple[int, ...]] = []

        def check(element: Element) -> Element:
            if (found := [x.shape for x in element]) != accepted:
                if not all(map(TensorShape.is_compatible_with, self.shapes, found)):
                    wanted = ", ".join(map(str, self.shapes))
                    raise ValueError(f"the queue holds the shapes [{wanted}], but got {found}")
                accepted[:] = found
            return element

        return check

    def enqueue(self, vals: Any, name: str | None = None) -> Operation:
        def action(session: Session, *element: Array) -> None:
            self.contents(session).put(session, [check(element)])

        check = self._checker()
        return self._step("QueueEnqueueV2", name, action, self._tensors(vals, []))

    def enqueue_many(self, vals: Any, name: str | None = None) -> Operation:
        def action(session: Session, *columns: Array) -> None:
            rows = [check([x[row, ...] for x in columns]) for row in range(row_count(columns))]
            self.contents(session).put(session, rows)

        check = self._checker()
        return self._step("QueueEnqueueManyV2", name, action, self._tensors(vals, [None]))

    def _packed(self, op: Operation) -> Any:
        if self.names:
            return dict(zip(self.names, op.outputs, strict=True))
        return op.outputs[0] if len(op.outputs) == 1 else list(op.outputs)

    def dequeue(self, name: str | None = None) -> Any:
        def action(session: Session) -> Element:
            return self.take(session, 1)[0]

        return self._packed(
            self._step("QueueDequeueV2", name, action, (), self.dtypes, self.shapes)
        )

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        return self._several("QueueDequeueManyV2", name, n, False)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        return self._several("QueueDequeueUpToV2", name, n, True)

    def _several(self, op_type: str, name: str | None, n: Any, up_to: bool) -> Any:
        def action(session: Session, count: Array) -> Element:
            if taken := self.take(session, int(count), up_to):
                return stacked(taken, pads=self._pads)
            return list(map(_no_rows, self.dtypes, self.shapes))

        rows = TensorShape([None if up_to else constant_value(n)])
        shapes = list(map(rows.concatenate, self.shapes))
        return self._packed(self._step(op_type, name, action, [n], self.dtypes, shapes))

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Operation:
        return self._step(
            "QueueCloseV2", name, lambda x: self.contents(x).close(cancel_pending_enqueues)
        )

    def is_closed(self, name: str | None = None) -> Tensor:
        def action(session: Session) -> Element:
            return [np.array(self.contents(session).is_closed)]

        return self._step("QueueIsClosedV2", name, action, (), [boolean]).outputs[0]

    def size(self, name: str | None = None) -> Tensor:
        def action(session: Session) -> Element:
            return [np.array(self.contents(session).size(self.lookahead), np.int32)]

        return self._step("QueueSizeV2", name, action, (), [int32]).outputs[0]


def _no_rows(dtype: DType, shape: TensorShape) -> Array:
    return np.empty([0, *(x.value or 0 for x in shape.dims or ())], dtype.numpy)


def _shape_list(shapes: Any, count: int) -> list[TensorShape]:
    """One shape may stand for a list of it."""
    if shapes is None:
        return [TensorShape(None)] * count
    is_one = isinstance(shapes, TensorShape) or all(
        isinstance(x, int | np.integer | Dimension | None) for x in shapes
    )
    listed: Sequence[Any] = [shapes] if is_one else shapes
    return list(map(TensorShape, listed))


class FIFOQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = "fifo_queue",
    ) -> None:
        super().__init__(capacity, dtypes, shapes, names, shared_name, name or "fifo_queue")


class PaddingFIFOQueue(QueueBase):
    _pads = True

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str | None = "padding_fifo_queue",
    ) -> None:
        super().__init__(capacity, dtypes, shapes, names, shared_name, name or "padding_fifo_queue")


class RandomShuffleQueue(QueueBase):
    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str | None = "random_shuffle_queue",
    ) -> None:
        name = name or "random_shuffle_queue"
        super().__init__(capacity, dtypes, shapes, names, shared_name, name)
        if not 0 <= min_after_dequeue < self._capacity:
            raise ValueError(
                f"min_after_dequeue must be from 0 to below the capacity {capacity}, "
                f"but is {min_after_dequeue}"
            )
        self._reserve, self._seeds = int(min_after_dequeue), seeds(seed)
