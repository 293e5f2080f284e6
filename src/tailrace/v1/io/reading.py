"""The records of each kind of file, for datasets and readers alike."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

from tailrace.formats.compression import WINDOW_BITS, open_compressed, read_lines
from tailrace.formats.records import CutShort, read_records

from ..compat import as_text
from .gfile import using

Records: TypeAlias = Iterator[tuple[int | None, bytes]]
"""Each with the number, if any, that a reader puts in its key."""


def compression_name(compression: str | bytes) -> str:
    if (name := as_text(compression)) and name not in WINDOW_BITS:
        raise ValueError(f'the compression must be "GZIP", "ZLIB" or "", not {name!r}')
    return name


@contextlib.contextmanager
def _opened(path: Any, compression: str | bytes) -> Iterator[IO[bytes]]:
    with using("read", path) as name, open_compressed(name, compression_name(compression)) as file:
        yield file


def whole(path: Any) -> Records:
    with _opened(path, "") as file:
        yield None, file.read()


def lines(path: Any, compression: str | bytes = "", skipped: int = 0) -> Records:
    """As in TensorFlow, carriage returns are dropped wherever they stand."""
    with _opened(path, compression) as file:
        for number, line in itertools.islice(enumerate(read_lines(file), 1), skipped, None):
            yield number, line.translate(None, b"\r\n")


def tf_records(path: Any, compression: str | bytes = "") -> Records:
    with _opened(path, compression) as file:
        yield from read_records(file)


def fixed_records(
    path: Any,
    compression: str | bytes,
    size: int,
    header: int,
    footer: int,
    hop: int = 0,
    whole: bool = False,
) -> Records:
    """`whole` makes it an error if the records do not fill the space between header and footer."""
    if size <= 0 or min(header, footer, hop) < 0:
        raise ValueError("record_bytes must be positive, and the other lengths at least zero")
    with _opened(path, compression) as file:
        file.read(header)
        window, hop = file.read(size + footer), hop or size
        for number in itertools.count():
            if len(window) < size + footer:
                break
            yield number, window[:size]
            window = (window + file.read(hop))[hop:]
        if whole and len(window) != footer:
            raise CutShort(f"the record at offset {header + number * size} is cut short")
