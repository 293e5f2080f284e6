"""Readers, which take file names from a queue and give the files' records with their keys."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from tailrace.engine import Array
from tailrace.executors import forking

from .. import errors
from ..framework import Operation, Tensor, dtypes, get_default_graph
from ..runtime.hosted import one_string
from ..runtime.session import Session
from ..runtime.steps import Element, define_steps, kept, record_step, string
from . import reading
from .queues import QueueBase
from .records import TFRecordOptions

__all__ = [
    "FixedLengthRecordReader",
    "IdentityReader",
    "ReaderBase",
    "TFRecordReader",
    "TextLineReader",
    "WholeFileReader",
]

define_steps(
    "ReaderNumRecordsProducedV2 ReaderNumWorkUnitsCompletedV2 ReaderReadUpToV2 ReaderReadV2 "
    "ReaderResetV2"
)


class _Progress:
    def __init__(self) -> None:
        self.lock = forking.reopened(threading.RLock())
        self.path = b""
        self.records: reading.Records | None = None
        self.record_count = self.file_count = 0


class ReaderBase:
    def __init__(self, records_of: Callable[[bytes], reading.Records]) -> None:
        self._records_of, self._graph = records_of, get_default_graph()
        self._graph.unbuilt += 1

    def _take(self, session: Session, queue: QueueBase, count: int) -> list[tuple[bytes, bytes]]:
        """At least one record, and no more than the file has left."""
        if count <= 0:
            raise ValueError(f"cannot read {count} records")
        progress, found = kept(session, self, _Progress), list[tuple[bytes, bytes]]()
        with progress.lock:
            while not found:
                if progress.records is None:
                    progress.path = one_string(queue.take(session, 1)[0][0])
                    progress.records = self._records_of(progress.path)
                path = progress.path
                try:
                    for number, value in itertools.islice(progress.records, count):
                        found.append((path if number is None else b"%s:%d" % (path, number), value))
                except errors.OpError as error:
                    if not found:
                        raise
                    progress.records = _failing(error)  # The records before the fault are good.
                else:
                    if len(found) < count:
                        progress.records, progress.file_count = None, progress.file_count + 1
            progress.record_count += len(found)
        return found

    def _several(self, session: Session, queue: QueueBase, count: Array) -> Element:
        return list(np.array(self._take(session, queue, int(count)), object).T)

    def read(self, queue: QueueBase, name: str | None = None) -> tuple[Tensor, ...]:
        def action(session: Session, count: Array | None = None) -> Element:
            if count is not None:  # A queue runner is reading ahead.
                return self._several(session, queue, count)
            return list(map(string, self._take(session, queue, 1)[0]))

        with _of_names(queue).graph.as_default():
            return record_step("ReaderReadV2", name, action, (), [dtypes.string] * 2).values()

    def read_up_to(
        self, queue: QueueBase, num_records: Any, name: str | None = None
    ) -> tuple[Tensor, ...]:
        def action(session: Session, count: Array) -> Element:
            return self._several(session, queue, count)

        outputs = [dtypes.string] * 2, [[None]] * 2
        with _of_names(queue).graph.as_default():
            return record_step("ReaderReadUpToV2", name, action, [num_records], *outputs).values()

    def _count(self, op_type: str, name: str | None, attribute: str) -> Tensor:
        def action(session: Session) -> Element:
            return [np.array(getattr(kept(session, self, _Progress), attribute), np.int64)]

        with self._graph.as_default():
            return record_step(op_type, name, action, (), [dtypes.int64]).outputs[0]

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return self._count("ReaderNumRecordsProducedV2", name, "record_count")

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return self._count("ReaderNumWorkUnitsCompletedV2", name, "file_count")

    def reset(self, name: str | None = None) -> Operation:
        def action(session: Session) -> None:
            session.state.resources.pop(self, None)

        with self._graph.as_default():
            return record_step("ReaderResetV2", name, action)


def _failing(error: Exception) -> reading.Records:
    yield from ()
    raise error


def _of_names(queue: QueueBase) -> QueueBase:
    if not isinstance(queue, QueueBase) or queue.dtypes != [dtypes.string]:
        raise TypeError(f"a reader needs a queue of file names, not {queue!r}")
    return queue


class WholeFileReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(reading.whole)


class IdentityReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(lambda work: iter([(None, work)]))


class TextLineReader(ReaderBase):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(functools.partial(reading.lines, skipped=int(skip_header_lines or 0)))


class TFRecordReader(ReaderBase):
    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        super().__init__(lambda path: reading.tf_records(path, compression))


class FixedLengthRecordReader(ReaderBase):
    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        compression = reading.compression_name(encoding or "")
        lengths: list[Any] = [
            int(x or 0) for x in (record_bytes, header_bytes, footer_bytes, hop_bytes)
        ]
        super().__init__(lambda path: reading.fixed_records(path, compression, *lengths))
