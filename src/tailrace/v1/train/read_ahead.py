"""A runner's enqueue that takes several records from its reader at once, as a dataset would.

TensorFlow's threads read ahead too, by as much as the queue holds.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..data.functions import Opening, Transform
from ..data.streams import Item, Rows, elements, slices
from ..framework import Operation
from ..runtime.session import Session
from ..runtime.stages import steps_of
from ..runtime.steps import Element, perform

_MOST_RECORDS = 256


def enqueuer(session: Session, op: Any, capacity: int) -> Callable[[], None]:
    """Does what running the operation does."""
    if isinstance(op, Operation) and op.type == "QueueEnqueueV2" and not op.control_inputs:
        read, *_ = steps_of([op], ())
        if read.type == "ReaderReadV2" and not read.control_inputs:
            transform = Transform(op.name, read.outputs, [], list(op.inputs))
            if not steps_of(op.inputs, transform.decoders.tensors):
                return _ReadAhead(session, op, read, transform, min(capacity, _MOST_RECORDS))
    return functools.partial(session.run, op)


class _ReadAhead:
    def __init__(
        self, session: Session, op: Operation, read: Operation, transform: Transform, count: int
    ) -> None:
        self._op, self._read, self._transform = op, read, transform
        self._opening, self._count = Opening(session, {}, {}), np.array(max(count, 1))
        self._records: Item = []
        self._ready: Iterator[Element] = iter(())
        self._used = 0

    def __call__(self) -> None:
        session = self._opening.session
        while (element := self._next()) is None:
            [records] = slices(perform(self._read, session, [self._count]))
            self._start(records)
        perform(self._op, session, element)

    def _start(self, records: Item) -> None:
        self._records, self._used = records, 0
        self._ready = elements(self._transform.map(self._opening, [records]))

    def _next(self) -> Element | None:
        self._used += 1
        try:
            return next(self._ready, None)
        except BaseException:
            # A bad record fails alone, and the next enqueue goes on with those after it.
            rest = self._records[self._used :]
            if isinstance(rest, Rows) and len(rest.numbers):
                self._start(rest)
            raise
