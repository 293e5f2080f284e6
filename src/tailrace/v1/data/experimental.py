"""`tf.data.experimental`: shorthands for what `Dataset` can do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ..framework import DType, as_dtype, either, refuse_missing_names
from ..io.decoding import decode_csv
from ..ops.creation import zeros
from .datasets import AUTOTUNE, Dataset
from .files import TextLineDataset

__all__ = [
    "AUTOTUNE",
    "CsvDataset",
    "map_and_batch",
    "parallel_interleave",
    "shuffle_and_repeat",
    "unbatch",
]

Transformation: TypeAlias = Callable[[Dataset], Dataset]


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    either(num_parallel_batches=num_parallel_batches, num_parallel_calls=num_parallel_calls)
    return lambda dataset: dataset.map(map_func, num_parallel_calls).batch(
        batch_size, drop_remainder
    )


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> Transformation:
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length)


def unbatch() -> Transformation:
    return Dataset.unbatch


def CsvDataset(
    filenames: Any,
    record_defaults: Sequence[Any],
    compression_type: Any = None,
    buffer_size: Any = None,
    header: bool = False,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> Dataset:
    """One record a line. A dtype among the defaults stands for a column that must be filled."""

    def lines(path: Any) -> Dataset:
        return TextLineDataset(path, compression_type).skip(int(header))

    def fields(line: Any) -> Any:
        defaults = [zeros([0], as_dtype(x)) if isinstance(x, DType) else x for x in record_defaults]
        return decode_csv(line, defaults, field_delim, use_quote_delim, None, na_value, select_cols)

    paths = Dataset.from_tensors(filenames)
    paths = paths.unbatch() if paths.output_shapes.rank else paths
    return paths.flat_map(lines).map(fields)


refuse_missing_names(__name__)
