"""Event files, which TensorBoard reads: a run of records, each with a length and checksums."""

import os
import socket
import struct
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Any, BinaryIO

from tensorboard.compat.proto.event_pb2 import Event

from .encoding import DamagedFile, checksum, fixed32
from .messages import parse

_LENGTH = struct.Struct("<Q")
_HEADER_SIZE = _LENGTH.size + 4


def encode_record(data: bytes) -> bytes:
    length = _LENGTH.pack(len(data))
    return b"".join((length, fixed32(checksum(length)), data, fixed32(checksum(data))))


def read_records(path: str) -> Iterator[bytes]:
    """A last record that is cut short is left out, since its writer may still be at work."""
    with open(path, "rb") as file:
        while len(header := file.read(_HEADER_SIZE)) == _HEADER_SIZE:
            if header[_LENGTH.size :] != fixed32(checksum(header[: _LENGTH.size])):
                raise DamagedFile("the length of a record fails its checksum")
            (length,) = _LENGTH.unpack_from(header)
            if file.tell() + length + 4 > os.fstat(file.fileno()).st_size:
                return
            data = file.read(length)
            if file.read(4) != fixed32(checksum(data)):
                raise DamagedFile("a record fails its checksum")
            yield data


def read_events(path: str) -> Iterator[Any]:
    return (parse(Event, record) for record in read_records(path))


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
                self._file = open(self.path, "ab")  # noqa: SIM115
                self._close_file = weakref.finalize(self, self._file.close)
                self._close_file.atexit = False  # A program's own exit handler may still write.
            self._file.write(record)
            self._file.flush()

    def close(self) -> None:
        with self._lock:
            self._file = None
            self._close_file()
