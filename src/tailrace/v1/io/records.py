"""TFRecord files, written and read from Python."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Iterator
from typing import IO, Any, Self

from tailrace.formats.compression import WINDOW_BITS
from tailrace.formats.records import encode_record

from .. import errors
from ..compat import as_bytes
from ..framework import refuse_arguments
from .gfile import using
from .reading import compression_name, tf_records

__all__ = ["TFRecordCompressionType", "TFRecordOptions", "TFRecordWriter", "tf_record_iterator"]


class TFRecordCompressionType:
    NONE, ZLIB, GZIP = range(3)


class TFRecordOptions:
    """Buffer sizes cannot change a file, and have no effect."""

    def __init__(
        self,
        compression_type: Any = None,
        flush_mode: int | None = None,
        input_buffer_size: int | None = None,
        output_buffer_size: int | None = None,
        window_bits: int | None = None,
        compression_level: int | None = None,
        compression_method: int | None = None,
        mem_level: int | None = None,
        compression_strategy: int | None = None,
    ) -> None:
        refuse_arguments(
            "tf.io.TFRecordOptions",
            flush_mode=flush_mode,
            window_bits=window_bits,
            compression_method=compression_method,
            mem_level=mem_level,
            compression_strategy=compression_strategy,
        )
        self.get_compression_type_string(compression_type)
        self.compression_type, self.compression_level = compression_type, compression_level

    @classmethod
    def get_compression_type_string(cls, options: Any) -> str:
        kind = options.compression_type if isinstance(options, cls) else options
        names = {None: "", 0: "", 1: "ZLIB", 2: "GZIP"}
        return compression_name(names.get(kind, kind))


class TFRecordWriter:
    """A writer that is never closed still finishes its file, when it is dropped or at exit."""

    def __init__(self, path: Any, options: Any = None) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        level = getattr(options, "compression_level", None)
        self._packer = None
        if compression:
            self._packer = zlib.compressobj(
                -1 if level is None else level, wbits=WINDOW_BITS[compression]
            )
        with using("write", path) as self._path:
            self._file = open(self._path, "wb")  # noqa: SIM115
        self._finish = weakref.finalize(self, _finish, self._file, self._packer)

    def write(self, record: bytes | str) -> None:
        data = encode_record(as_bytes(record))
        self._check_open()
        with using("write", self._path):
            self._file.write(self._packer.compress(data) if self._packer else data)

    def flush(self) -> None:
        self._check_open()
        with using("write", self._path):
            self._file.write(self._packer.flush(zlib.Z_SYNC_FLUSH) if self._packer else b"")
            self._file.flush()

    def _check_open(self) -> None:
        if self._file.closed:
            raise errors.FailedPreconditionError(
                None, None, f"the writer of {self._path} is closed"
            )

    def close(self) -> None:
        with using("write", self._path):
            self._finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


def _finish(file: IO[bytes], packer: Any) -> None:
    with file:
        file.write(packer.flush() if packer else b"")


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    compression = TFRecordOptions.get_compression_type_string(options)
    return (record for _, record in tf_records(path, compression))
