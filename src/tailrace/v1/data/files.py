"""Datasets that read files."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from tailrace.engine import Array

from ..framework import convert_to_tensor, dtypes, nest
from ..io import reading
from . import sources
from .datasets import Dataset
from .functions import Opening
from .streams import Stream, elements, interleave, of_records

__all__ = ["FixedLengthRecordDataset", "TFRecordDataset", "TextLineDataset"]


class _FileDataset(Dataset):
    """`read(path, compression, *counts)` gives a file's records. Names may be a dataset too."""

    def __init__(
        self,
        read: Callable[..., reading.Records],
        filenames: Any,
        compression_type: Any,
        num_parallel_reads: Any,
        counts: Sequence[Any] = (),
    ) -> None:
        if not isinstance(filenames, Dataset):
            names = nest.map_structure(_spelled, filenames)
            filenames = Dataset.from_tensors(convert_to_tensor(names, dtypes.string))
        if filenames.structure.dtypes != [dtypes.string]:
            raise TypeError(f"expected a dataset of file names, but got {filenames!r}")

        def records(arguments: Sequence[Any], path: bytes) -> Stream:
            return of_records(read(path, *arguments))

        def start(opening: Opening, at_once: Array, *arguments: Array) -> Stream:
            paths = (path for (x,) in elements(filenames.stream(opening)) for path in x.flat)
            files = map(functools.partial(records, [x.item() for x in arguments]), paths)
            return interleave(files, int(at_once), 1) if at_once > 1 else chain.from_iterable(files)

        at_once = 1 if num_parallel_reads is None else num_parallel_reads
        compression = "" if compression_type is None else compression_type
        arguments = [*filenames._counts(at_once), compression, *filenames._counts(*counts)]
        super().__init__(sources.STRINGS, start, arguments, [filenames])


def _spelled(name: Any) -> Any:
    return os.fspath(name) if isinstance(name, os.PathLike) else name


class TextLineDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        super().__init__(reading.lines, filenames, compression_type, num_parallel_reads)


class TFRecordDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        super().__init__(reading.tf_records, filenames, compression_type, num_parallel_reads)


class FixedLengthRecordDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        counts = [record_bytes, *(0 if x is None else x for x in (header_bytes, footer_bytes))]
        read = functools.partial(reading.fixed_records, whole=True)
        super().__init__(read, filenames, compression_type, num_parallel_reads, counts)
