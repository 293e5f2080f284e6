"""`tf.train.batch` and its siblings: a queue, a runner that fills it, and a batch from it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tailrace.engine import Array

from ..framework import TensorShape, constant_value, name_scope, nest
from ..io.queues import FIFOQueue, QueueBase, RandomShuffleQueue
from ..io.stacking import stacked
from ..io.structure import as_components
from ..runtime.session import Session
from ..runtime.steps import Element, record_step
from .queue_runner import QueueRunner, add_queue_runner

__all__ = ["batch", "batch_join", "shuffle_batch", "shuffle_batch_join"]


def _batch(
    name: str,
    make_queue: Callable[..., QueueBase],
    sources: Sequence[Any],
    batch_size: Any,
    enqueue_many: bool,
    shapes: Any,
    pads: bool,
    up_to: bool,
) -> Any:
    """Each source is a list or a dict of tensors, and they take turns."""
    if not sources or not all(nest.is_sequence(x) and len(x) for x in sources):
        raise ValueError(f"{name} needs a list or a dict with at least one tensor")
    with name_scope(name, values=nest.flatten(sources)) as scope:
        converted = [as_components(x if isinstance(x, Mapping) else tuple(x)) for x in sources]
        structure = converted[0][0]
        for other, _ in converted:
            structure.require_same_types(other)
        if enqueue_many:
            structure.require_dense("enqueue_many")
            structure = structure.reshaped(lambda shape: shape.with_rank_at_least(1)[1:])
        if shapes is not None:
            structure = structure.with_shapes(map(TensorShape, shapes))
        queue = make_queue(dtypes=structure.dtypes, shapes=structure.shapes)
        enqueue = queue.enqueue_many if enqueue_many else queue.enqueue
        add_queue_runner(QueueRunner(queue, [enqueue(tensors) for _, tensors in converted]))

        def action(session: Session, count: Array) -> Element:
            if count <= 0:
                raise ValueError(f"the batch size must be positive, but is {count}")
            return stacked(queue.take(session, int(count), up_to), structure.sparse, pads)

        rows = TensorShape([None if up_to else constant_value(batch_size)])
        batched = structure.reshaped(rows.concatenate)
        op_type = "QueueDequeueUpToV2" if up_to else "QueueDequeueManyV2"
        op = record_step(op_type, scope, action, [batch_size], batched.dtypes, batched.shapes)
        op.graph.unbuilt += 11 if isinstance(queue, RandomShuffleQueue) else 7  # A summary.
        result = batched.pack(op.outputs)
    if isinstance(result, Mapping):
        return result
    return result[0] if len(result) == 1 else list(result)


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch, shared_name
    return batch_join([tensors], batch_size, capacity, *options, name or "batch")


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    queue = functools.partial(FIFOQueue, capacity, shared_name=shared_name)
    options = enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch
    return _batch(name or "batch_join", queue, tensors_list, batch_size, *options)


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    options = seed, enqueue_many, shapes, allow_smaller_final_batch, shared_name
    return shuffle_batch_join(
        [tensors], batch_size, capacity, min_after_dequeue, *options, name or "shuffle_batch"
    )


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    queue = functools.partial(
        RandomShuffleQueue, capacity, min_after_dequeue, seed=seed, shared_name=shared_name
    )
    options = enqueue_many, shapes, False, allow_smaller_final_batch
    return _batch(name or "shuffle_batch_join", queue, tensors_list, batch_size, *options)
