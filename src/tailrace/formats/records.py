"""Files of records, each with a length and checksums: TFRecord files and event files."""

import functools
import struct
from collections.abc import Iterator
from typing import IO

from .compression import longest_piece
from .encoding import DamagedFile, checksum, fixed32
from .limits import past_limit

_LENGTH = struct.Struct("<Q")
_HEADER_SIZE = _LENGTH.size + 4
_LARGEST_READ = 1 << 26


class CutShort(DamagedFile):
    """A file that ends within a record."""


def encode_record(data: bytes) -> bytes:
    length = _LENGTH.pack(len(data))
    return b"".join((length, fixed32(checksum(length)), data, fixed32(checksum(data))))


def read_records(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each record with its offset."""
    offset, longest = 0, longest_piece(file)
    while header := file.read(_HEADER_SIZE):
        if len(header) < _HEADER_SIZE:
            header += _read(file, _HEADER_SIZE - len(header), offset)
        if (length := _length_in(header)) is None:
            raise DamagedFile(f"the length of the record at offset {offset} fails its checksum")
        if longest and length > longest:
            raise DamagedFile(past_limit(f"the record at offset {offset}", longest))
        data = file.read(length) if length < _LARGEST_READ else b""
        if len(data) < length:
            data += _read(file, length - len(data), offset)
        stored, actual = file.read(4), fixed32(checksum(data))
        if stored != actual and stored + _read(file, 4 - len(stored), offset) != actual:
            raise DamagedFile(f"the record at offset {offset} fails its checksum")
        yield offset, data
        offset += _HEADER_SIZE + length + 4


@functools.lru_cache(4096)  # A file's records have few lengths between them.
def _length_in(header: bytes) -> int | None:
    length, stored = header[: _LENGTH.size], header[_LENGTH.size :]
    return int.from_bytes(length, "little") if stored == fixed32(checksum(length)) else None


def _read(file: IO[bytes], count: int, offset: int) -> bytes:
    """In pieces, so that a false length cannot ask for more memory than the file fills."""
    pieces = []
    while count:
        pieces.append(piece := file.read(min(count, _LARGEST_READ)))
        if not piece:
            raise CutShort(f"the record at offset {offset} is cut short")
        count -= len(piece)
    return b"".join(pieces)
