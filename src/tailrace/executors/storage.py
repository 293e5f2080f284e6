"""Memory for state that lasts from run to run, laid out to suit vector code."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np

from tailrace.engine import SCATTER, Array, DType, Primitive, add_rows

LINE = 64  # Bytes in a cache line, and in the widest vector.
TALLEST_TRANSPOSED = 4096  # A taller matrix is likely a table, which is read a row at a time.


def padded(length: int, itemsize: int) -> int:
    """The room for a row, such that rows start on a cache line and spread over the cache's sets.

    The same arithmetic runs on compiled values.
    """
    lines = (length * itemsize + LINE - 1) // LINE
    return (lines + (lines % 8 + 7) % 8 // 7) * (LINE // itemsize)


def row_room(shape: Sequence[int], itemsize: int) -> int | None:
    """The padded length of a Cell's inner dimension. Only matrices with long rows are padded."""
    length = shape[inner_dimension(shape)] if len(shape) == 2 and 1 not in shape else 0
    return padded(length, itemsize) if length * itemsize > LINE else None


def inner_dimension(shape: Sequence[int]) -> int:
    """A Cell's contiguous dimension. A narrow matrix lies transposed, where it fills vectors."""
    if len(shape) != 2 or min(shape) <= 1 or shape[0] > TALLEST_TRANSPOSED:
        return len(shape) - 1
    return 0 if fills_vectors(shape[0]) and not fills_vectors(shape[1]) else 1


def fills_vectors(length: int) -> bool:
    """Whether a row of this length leaves few lanes idle, in the widest vectors."""
    return -length % 16 <= 0.15 * length


def address_of(array: Array) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def aligned_zeros(size: int) -> Array:
    """Bytes that start on a cache line. A vector load may run past their end."""
    raw = np.zeros(size + 2 * LINE, np.uint8)
    start = -address_of(raw) % LINE
    return raw[start : start + size]


class Scratch:
    """Working memory for compiled steps that never run at once. It keeps nothing between calls."""

    def __init__(self) -> None:
        self._block = aligned_zeros(0)

    def room(self, size: int) -> Array:
        """At least so many bytes. Outgrown blocks may still be held, so it grows by doubling."""
        if size > len(self._block):
            self._block = aligned_zeros(max(size, 2 * len(self._block)))
        return self._block


class Rows(NamedTuple):
    """New values for part of a Cell."""

    where: Array | EllipsisType
    values: Array


class Cell:
    """One piece of state, zero at first. Compiled code holds its address, so it never moves.

    `on_non_finite` is called, once, when a run first stores NaN or infinity here.
    While `on_device` is not None it is the value, and asking for `array` brings it back.
    """

    def __init__(
        self, shape: Sequence[int], dtype: DType, on_non_finite: Callable[[], None] | None = None
    ) -> None:
        self.on_non_finite = on_non_finite if dtype.kind == "f" else None
        self.on_device: Any = None
        self.is_unchecked = False  # Whether that may hold NaN or infinity that is not reported yet.
        if dtype.hasobject:
            # A view, like every Cell's array: that is how executors know to copy it.
            self._array = np.full(shape, b"", dtype)[...]
            return
        is_transposed = len(shape) == 2 and inner_dimension(shape) == 0
        stored, room = shape[::-1] if is_transposed else shape, row_room(shape, dtype.itemsize)
        whole = (stored[0], room) if room else stored
        array = aligned_zeros(math.prod(whole) * dtype.itemsize).view(dtype).reshape(whole)
        array = array[:, : stored[1]] if room else array
        self._array = array.T if is_transposed else array

    @property
    def array(self) -> Array:
        if self.on_device is not None:
            self._array[...], self.on_device = self.read(), None
        return self._array

    def read(self) -> Array:
        """The value, which must not be changed. If it is on a device, it stays there."""
        if self.on_device is None:
            return self._array
        value, is_unchecked, self.is_unchecked = np.array(self.on_device), self.is_unchecked, False
        if is_unchecked and self.on_non_finite:
            self._report_among(value)
        return value

    def scattered(self, scatters: Sequence[tuple[Primitive, Array, Array]]) -> Rows:
        """What SCATTERs and SCATTER_ADDs would make of their rows, at the cost of those alone."""
        listed = [indices.astype(np.intp).ravel() for _, indices, _ in scatters]
        distinct = np.unique(np.concatenate(listed))
        touched = self.array[distinct]
        for scatter, indices, rows in scatters:
            places = np.asarray(distinct.searchsorted(indices.astype(np.intp)))
            if scatter is SCATTER:
                touched[places] = rows
            else:
                with np.errstate(all="ignore"):
                    add_rows(touched, places, rows)
        return Rows(distinct, touched)

    def report_if_non_finite(self, where: Array | EllipsisType = ...) -> None:
        if self.on_non_finite:
            self._report_among(self.array[where])

    def _report_among(self, values: Array) -> None:
        if self.on_non_finite and not np.isfinite(values).all():
            report, self.on_non_finite = self.on_non_finite, None
            report()


def store_together(updates: Mapping[Cell, Array | Rows], reports: bool = True) -> None:
    """Store all or none. It is one call into C, since a signal's handler may run between two."""
    parts = {cell: x if isinstance(x, Rows) else Rows(..., x) for cell, x in updates.items()}
    list(itertools.starmap(operator.setitem, [(cell.array, *x) for cell, x in parts.items()]))
    for cell, part in parts.items() if reports else ():
        cell.report_if_non_finite(part.where)
