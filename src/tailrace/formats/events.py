"""Event files, which TensorBoard reads: a run of records, each an Event."""

import contextlib
import os
import socket
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any, BinaryIO

from tensorboard.compat.proto.event_pb2 import Event

from .messages import parse
from .records import CutShort, encode_record, read_records


def read_events(path: str) -> Iterator[Any]:
    """A last record that is cut short is left out, since its writer may still be at work."""
    with open(path, "rb") as file, contextlib.suppress(CutShort):
        yield from (parse(Event, record) for _, record in read_records(file))


class EventFile:
    """A new file in a folder. Each event is handed to the system at once, so a kill loses none."""

    def __init__(self, folder: str, suffix: str = "") -> None:
        os.makedirs(folder or ".", exist_ok=True)
        now = time.time_ns()
        # TensorBoard reads a folder's files in the order of their names.
        name = f"events.out.tfevents.{now // 10**9}.{socket.gethostname()}.{now % 10**9:09}{suffix}"
        self.path = os.path.abspath(os.path.join(folder, name))
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()
        self.write(Event(wall_time=now / 1e9, file_version="brain.Event:2"))

    def write(self, event: Any) -> None:
        """A file that was closed is opened again."""
        record = encode_record(event.SerializeToString())
        with self._lock:
            if self._file is None:
                self._file = open(self.path, "ab", buffering=0)  # noqa: SIM115
                self._close_file = weakref.finalize(self, self._file.close)
                self._close_file.atexit = False  # A program's own exit handler may still write.
            _append(self._file, record)

    def close(self) -> None:
        with self._lock:
            self._file = None
            self._close_file()


def _append(file: BinaryIO, record: bytes) -> None:
    """A part of a record, left by a full disk, would hide all the events that came after it."""
    written = 0
    try:
        while written < len(record):
            written += file.write(record[written:])
    except OSError:
        if written:
            file.truncate(file.tell() - written)
        raise
