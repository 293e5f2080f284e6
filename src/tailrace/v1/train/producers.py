"""Queues that are filled from a tensor, epoch after epoch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tailrace.engine import Array

from .. import errors
from ..framework import (
    GraphKeys,
    Tensor,
    control_dependencies,
    convert_to_tensor,
    dtypes,
    name_scope,
)
from ..io.files import matching_names
from ..io.queues import FIFOQueue
from ..ops import creation, shaping
from ..ops.control import identity
from ..ops.indexing import gather
from ..ops.random import random_shuffle
from ..ops.variables import Variable
from ..runtime.session import Session
from ..runtime.steps import Element, define_steps, kept, record_step
from .queue_runner import QueueRunner, add_queue_runner

__all__ = [
    "input_producer",
    "limit_epochs",
    "match_filenames_once",
    "range_input_producer",
    "slice_input_producer",
    "string_input_producer",
]

define_steps("CheckEpoch CheckNotEmpty MatchingFilesOnce")


def match_filenames_once(pattern: Any, name: str | None = None) -> Tensor:
    """Each session keeps its first answer. A variable could not, as its length is unknown."""

    def action(session: Session, patterns: Array) -> Element:
        return kept(session, action, lambda: [matching_names(patterns)])

    inputs, label = [convert_to_tensor(pattern, dtypes.string)], name or "matching_filenames"
    return record_step(
        "MatchingFilesOnce", label, action, inputs, [dtypes.string], [[None]]
    ).outputs[0]


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    """The count is a local variable, which must be initialised."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be positive, but is {num_epochs}")

    def check(_: Session, epoch: Array) -> None:
        if epoch > num_epochs:
            raise errors.OutOfRangeError(None, None, f"reached the limit of {num_epochs} epochs")

    with name_scope(name, "limit_epochs", [tensor]) as scope:
        epochs = Variable(0, False, [GraphKeys.LOCAL_VARIABLES], name="epochs", dtype=dtypes.int64)
        with control_dependencies([record_step("CheckEpoch", None, check, [epochs.assign_add(1)])]):
            return identity(tensor, scope)


def _check_not_empty(_: Session, rows: Array) -> None:
    if not rows.ndim or not len(rows):
        raise ValueError("an input producer needs at least one element: did any file match?")


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    summary_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """There is no summary of how full the queue is, so `summary_name` has no effect."""
    with name_scope(name, "input_producer", [input_tensor]) as scope:
        rows = convert_to_tensor(input_tensor, name="input_tensor")
        shape = rows.shape[1:].merge_with(element_shape)
        # With nothing to enqueue, a dequeue would ask for more for ever.
        with control_dependencies([record_step("CheckNotEmpty", None, _check_not_empty, [rows])]):
            rows = random_shuffle(rows, seed) if shuffle else identity(rows)
        queue = FIFOQueue(capacity, [rows.dtype], [shape], shared_name=shared_name, name=scope)
        fill = queue.enqueue_many([limit_epochs(rows, num_epochs)])
        add_queue_runner(QueueRunner(queue, [fill], cancel_op=cancel_op))
        rows.graph.unbuilt += 5 if shuffle else 4  # A summary, less the check here.
        return queue


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    names = convert_to_tensor(string_tensor, dtypes.string)
    if names.shape.num_elements() == 0:
        raise ValueError("string_input_producer needs at least one string: did any file match?")
    names.graph.unbuilt += 7  # An assertion.
    return input_producer(
        names, [], num_epochs, shuffle, seed, capacity, shared_name, None, name, cancel_op
    )


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    with name_scope(name, "input_producer", [limit]) as scope:
        numbers = creation.range(limit)
        return input_producer(
            numbers, [], num_epochs, shuffle, seed, capacity, shared_name, name=scope
        )


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    with name_scope(name, "input_producer", tensor_list):
        tensors = list(map(convert_to_tensor, tensor_list))
        if not tensors:
            raise ValueError("slice_input_producer needs at least one tensor")
        count = shaping.shape(tensors[0])[0]
        queue = range_input_producer(count, num_epochs, shuffle, seed, capacity, shared_name)
        index = queue.dequeue()
        return [gather(x, index) for x in tensors]
