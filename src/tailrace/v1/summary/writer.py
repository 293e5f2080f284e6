"""`tf.summary.FileWriter`."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog, TaggedRunMetadata
from tensorboard.compat.proto.summary_pb2 import HistogramProto, Summary, SummaryMetadata

from tailrace.executors import peers
from tailrace.formats.events import EventFile, read_events

from ..file_errors import as_op_errors
from ..framework import Graph, either, get_default_graph, refuse_arguments
from ..framework.serialization import GraphDef

__all__ = [
    "Event",
    "FileWriter",
    "FileWriterCache",
    "HistogramProto",
    "SessionLog",
    "Summary",
    "SummaryMetadata",
    "TaggedRunMetadata",
]


class FileWriter:
    """Writes each event at once, so there is no queue for `max_queue` and `flush_secs` to bound."""

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        refuse_arguments("tf.summary.FileWriter", session=session)
        self._logdir = os.fsdecode(logdir)
        with as_op_errors(f"write summaries to {self._logdir}"):
            self._file = (
                EventFile(self._logdir, filename_suffix or "") if peers.is_first() else None
            )
        self._run_tags: set[str] = set()
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        return self._logdir

    def add_event(self, event: Any) -> None:
        if self._file:
            self._file.write(event)

    def _add(self, event: Any, global_step: Any) -> None:
        event.wall_time = time.time()
        if global_step is not None:
            event.step = int(global_step)
        FileWriter.add_event(self, event)

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """`summary` is a tf.Summary, or the bytes that running a summary gave."""
        event = Event()
        if isinstance(summary, bytes):
            try:
                event.summary.MergeFromString(summary)
            except DecodeError:
                raise ValueError(f"these bytes are not a summary: {summary[:40]!r}") from None
        elif isinstance(summary, Summary):
            event.summary.CopyFrom(summary)
        elif summary is not None:
            raise TypeError(f"add_summary takes what running a summary gives, not {summary!r}")
        self._add(event, global_step)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        graph = either(graph=graph, graph_def=graph_def)
        message = graph.as_graph_def(add_shapes=True) if isinstance(graph, Graph) else graph
        if not isinstance(message, GraphDef):
            raise TypeError(f"expected a tf.Graph or a tf.GraphDef, but got {graph!r}")
        self._add(Event(graph_def=message.SerializeToString()), global_step)

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        self._add(Event(meta_graph_def=meta_graph_def.SerializeToString()), global_step)

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        self._add(Event(session_log=session_log), global_step)

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        if tag in self._run_tags:
            raise ValueError(f"this writer has run metadata with the tag {tag!r} already")
        self._run_tags.add(tag)
        tagged = TaggedRunMetadata(tag=tag, run_metadata=run_metadata.SerializeToString())
        self._add(Event(tagged_run_metadata=tagged), global_step)

    def flush(self) -> None:
        """Nothing is ever waiting."""

    def close(self) -> None:
        if self._file:
            self._file.close()

    def reopen(self) -> None:
        """The next event does that."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


class FileWriterCache:
    """One writer for each folder."""

    _writers: ClassVar[dict[str, FileWriter]] = {}

    @classmethod
    def get(cls, logdir: str) -> FileWriter:
        if logdir not in cls._writers:
            cls._writers[logdir] = FileWriter(logdir, get_default_graph())
        return cls._writers[logdir]

    @classmethod
    def clear(cls) -> None:
        while cls._writers:
            cls._writers.popitem()[1].close()


def summary_iterator(path: str | os.PathLike[str]) -> Iterator[Any]:
    """The Events in a file."""
    with as_op_errors(f"read the events in {path}"):
        yield from read_events(os.fsdecode(path))
