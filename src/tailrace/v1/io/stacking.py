"""Joins elements into a batch, for datasets and queues alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailrace.engine import Array, DType

from .. import errors


def joined(parts: Sequence[Array]) -> Array:
    """Runs of rows, one after another."""
    if len(parts) == 1:
        return parts[0]
    try:
        return np.concatenate(parts)
    except ValueError:
        other = next(x for x in parts if x.shape[1:] != parts[0].shape[1:])
        raise ValueError(
            f"cannot batch the shapes {list(parts[0].shape[1:])} and {list(other.shape[1:])}: "
            "give the elements one shape, or pad them"
        ) from None


def row_count(columns: Sequence[Array]) -> int:
    lengths = {len(x) if x.ndim else -1 for x in columns}
    if len(lengths) != 1 or -1 in lengths:
        shapes = ", ".join(str(list(x.shape)) for x in columns)
        raise ValueError(f"needs tensors with equally many rows, but got the shapes {shapes}")
    return lengths.pop()


def filled(shape: Sequence[int], dtype: DType, filler: Any = None) -> Array:
    """The filler is zero or the empty string, unless one is given."""
    array = np.empty(shape, dtype)
    array[...] = (b"" if dtype.hasobject else 0) if filler is None else filler
    return array


def padded(values: Sequence[Array], shape: Sequence[int], filler: Any = None) -> Array:
    """A length of -1 is that of the longest value."""
    for value in values:
        if value.ndim != len(shape) or any(map(_exceeds, value.shape, shape)):
            problem = f"cannot pad the shape {list(value.shape)} to {list(shape)}"
            raise errors.DataLossError(None, None, problem)
    longest = map(max, zip(*(value.shape for value in values), strict=True))
    dims = [most if wanted < 0 else wanted for wanted, most in zip(shape, longest, strict=True)]
    batch = filled((len(values), *dims), values[0].dtype, filler)
    for row, value in enumerate(values):
        corner: Any = (row, *map(slice, value.shape), ...)
        batch[corner] = value
    return batch


def _exceeds(length: int, limit: int) -> bool:
    return 0 <= limit < length


def stacked(
    elements: Sequence[Sequence[Array]], sparse: Sequence[int] = (), pads: bool = False
) -> list[Array]:
    """`sparse` says where the three parts of each sparse component start."""
    columns, batch = list(zip(*elements, strict=True)), list[Array]()
    while (at := len(batch)) < len(columns):
        if at in sparse:
            batch += stacked_sparse(*columns[at : at + 3])
        elif pads:
            batch.append(padded(columns[at], [-1] * columns[at][0].ndim))
        else:
            batch.append(joined([x[None] for x in columns[at]]))
    return batch


def stacked_sparse(
    indices: Sequence[Array], values: Sequence[Array], shapes: Sequence[Array]
) -> list[Array]:
    """The parts of a sparse tensor with one more axis, as wide as the widest element."""
    rows = np.repeat(np.arange(len(values)), list(map(len, values)))
    shape = np.array([len(values), *np.max(shapes, axis=0)], np.int64)
    return [np.column_stack([rows, np.concatenate(indices)]), np.concatenate(values), shape]
