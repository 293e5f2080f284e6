"""Files that may be compressed as a whole, in the ways that TensorFlow names."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from typing import IO, Any, cast

from .encoding import DamagedFile

WINDOW_BITS = {"ZLIB": zlib.MAX_WBITS, "GZIP": zlib.MAX_WBITS + 16}


@contextlib.contextmanager
def open_compressed(path: str, compression: str) -> Iterator[IO[bytes]]:
    """For reading. `compression` is "GZIP", "ZLIB" or empty."""
    try:
        with open(path, "rb") as file:
            if compression == "GZIP":
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
            else:
                yield io.BufferedReader(_Inflater(file)) if compression else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DamagedFile(str(error)) from None


class _Inflater(io.RawIOBase):
    """The standard library has no file object for a bare zlib stream."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._state = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._state.eof:
            packed = self._state.unconsumed_tail or self._file.read(io.DEFAULT_BUFFER_SIZE)
            data = self._state.decompress(packed, len(buffer))
            if not packed and not data:
                raise EOFError("the compressed data is cut short")
        buffer[: len(data)] = data
        return len(data)
