"""Reads IDX files, the format of MNIST and its look-alikes, gzipped or not."""

import io
import math
import os
import struct
from typing import Any

import numpy as np
from zlib_ng import zlib_ng

from tailrace import cache
from tailrace.formats.limits import LARGEST_ARRAY, most_unpacked, past_limit

GZIP_MAGIC = b"\x1f\x8b"
ELEMENT_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
LONGEST_HEADER = 4 + 4 * 255
CHUNK_SIZE = 2**18
# Smaller files unpack in under a millisecond.
SMALLEST_CACHED = 2**17


def read_idx(path: str | os.PathLike[str]) -> np.ndarray[Any, Any]:
    """The file's array, read-only. A damaged file is a ValueError that names it and the cause."""
    with open(path, "rb") as file:
        try:
            # Browsers unpack downloads and keep the name, so the suffix says nothing.
            content = _unpack(file) if file.peek(2).startswith(GZIP_MAGIC) else _read(file)
            dtype, shape, offset = _parse_header(bytes(content[:LONGEST_HEADER]))
            return np.frombuffer(content, dtype, offset=offset).reshape(shape)
        except ValueError as error:
            raise ValueError(f"cannot read {os.fspath(path)}: {error}") from None


def _unpack(file: io.BufferedReader) -> memoryview:
    """Unpacking MNIST takes 60 ms; mapping the copy that an earlier process kept takes 3 ms."""
    checksum = 0
    while chunk := file.read(CHUNK_SIZE):
        checksum = zlib_ng.crc32(chunk, checksum)
    size = file.tell()
    file.seek(max(size - 8, 0))
    # Gzip ends with a checksum of the unpacked bytes, which makes the name twice as certain.
    name = f"idx-{size}-{checksum:08x}-{file.read().hex()}"
    content = cache.view(name)
    if content is None:
        file.seek(0)
        content = _read_gzip(file, most_unpacked(size, LARGEST_ARRAY))
        if len(content) >= SMALLEST_CACHED:
            cache.write(name, content)
    return content


def _read_gzip(file: io.BufferedReader, limit: int) -> memoryview:
    from zlib_ng import gzip_ng

    try:
        with gzip_ng.open(file) as stream:  # type: ignore[no-untyped-call]
            return _read(stream, limit)
    except EOFError:
        raise ValueError("the gzip stream is cut short, as by an unfinished download") from None
    except (gzip_ng.BadGzipFile, zlib_ng.error) as error:  # type: ignore[misc]
        raise ValueError(f"the gzip stream is damaged ({error})") from None


def _read(stream: io.BufferedIOBase, limit: int | None = None) -> memoryview:
    """Read in chunks, so that neither a lying header nor an endless stream can exhaust memory."""
    content = bytearray(stream.read(LONGEST_HEADER))
    dtype, shape, offset = _parse_header(bytes(content))
    promised = dtype.itemsize * math.prod(shape)
    if limit and promised > limit:
        raise ValueError(past_limit(f"an array of shape {shape}", limit))
    while len(content) - offset <= promised and (chunk := stream.read(CHUNK_SIZE)):
        content += chunk
    found = len(content) - offset
    promise = f"its header promises {promised:,} bytes for an array of shape {shape}"
    if found < promised:
        raise ValueError(f"it is cut short: {promise}, but only {found:,} follow")
    if found > promised:
        raise ValueError(f"it is too long: {promise}, but more follow")
    return memoryview(content).toreadonly()


def _parse_header(start: bytes) -> tuple[np.dtype[Any], tuple[int, ...], int]:
    """The element type, the shape and the position of the first element."""
    if not start:
        raise ValueError("it is empty")
    if start.lstrip().startswith(b"<"):
        raise ValueError("it is an HTML or XML page, as a failed download leaves")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; `git lfs pull` fetches the data")
    if len(start) < 4 or start[:2] != b"\0\0" or start[2] not in ELEMENT_TYPES:
        raise ValueError(f"it is not an IDX file: it starts with {start[:8]!r}")
    rank = start[3]
    offset = 4 + 4 * rank
    if len(start) < offset:
        raise ValueError("it is cut short inside its header")
    return np.dtype(ELEMENT_TYPES[start[2]]), struct.unpack_from(f">{rank}I", start, 4), offset
