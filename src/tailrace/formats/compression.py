"""Files that may be compressed as a whole, in the ways that TensorFlow names."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any

from zlib_ng import zlib_ng

from .encoding import DamagedFile
from .limits import LARGEST_TEXT, most_unpacked, past_limit

WINDOW_BITS = {"ZLIB": zlib_ng.MAX_WBITS, "GZIP": zlib_ng.MAX_WBITS + 16}
_FLUSHED = b"\0\0\xff\xff"  # How a stream ends whose writer has flushed it, and may add more.
_CHUNK_SIZE = 2**16


@contextlib.contextmanager
def open_compressed(path: str, compression: str) -> Iterator[IO[bytes]]:
    """For reading. `compression` is "GZIP", "ZLIB" or empty."""
    with open(path, "rb", _CHUNK_SIZE) as file:
        yield _Unpacked(file, WINDOW_BITS[compression]) if compression else file


def longest_piece(file: IO[bytes]) -> int | None:
    """The limit on one record or line. A file that is not compressed is its own limit."""
    return file.longest if isinstance(file, _Unpacked) else None


def read_lines(file: IO[bytes]) -> Iterator[bytes]:
    longest = longest_piece(file)
    while line := file.readline(longest or -1):
        if len(line) == longest:
            raise DamagedFile(past_limit("a line", longest))
        yield line


class _Unpacked(io.BufferedReader):
    def __init__(self, file: IO[bytes], window_bits: int) -> None:
        super().__init__(_Inflater(file, window_bits), _CHUNK_SIZE)
        self.longest = most_unpacked(os.fstat(file.fileno()).st_size, LARGEST_TEXT)


class _Inflater(io.RawIOBase):
    """The standard library's file objects read neither bare zlib nor a stream that is unfinished.

    Files that were joined are read one after the other.
    """

    def __init__(self, file: IO[bytes], window_bits: int) -> None:
        self._file, self._window_bits = file, window_bits
        self._state = zlib_ng.decompressobj(window_bits)
        self._pending, self._ending = b"", _FLUSHED

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            if not (packed := self._pending):
                packed = self._file.read(_CHUNK_SIZE)
                self._ending = (self._ending + packed[-4:])[-4:]
            if self._state.eof:
                if not packed:
                    return 0
                if not (packed := packed.lstrip(b"\0")):  # Tapes and some archivers pad.
                    self._pending = b""
                    continue
                self._state = zlib_ng.decompressobj(self._window_bits)
            try:
                data = self._state.decompress(packed, min(len(buffer), 16 * _CHUNK_SIZE))
            except zlib_ng.error as error:  # type: ignore[misc]
                raise DamagedFile(f"it is not compressed as was said ({error})") from None
            state = self._state
            self._pending = state.unused_data if state.eof else state.unconsumed_tail
            if data or not packed:
                break
        if not (data or state.eof or self._ending == _FLUSHED):
            raise DamagedFile("the compressed data is cut short")
        buffer[: len(data)] = data
        return len(data)
