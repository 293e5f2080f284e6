"""Memory for state that lasts from run to run, laid out to suit vector code."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from tailrace.engine import Array, DType

LINE = 64  # Bytes in a cache line, and in the widest vector.


def padded(length: int, itemsize: int) -> int:
    """The room for a row, such that rows start on a cache line and spread over the cache's sets."""
    if length * itemsize <= LINE:
        return length
    lines = -(-length * itemsize // LINE)
    return (lines + (lines % 8 == 0)) * LINE // itemsize


def stored_shape(shape: Sequence[int], dtype: DType) -> tuple[int, ...]:
    """A Cell's shape with its padding. Only matrices are padded."""
    return (shape[0], padded(shape[1], dtype.itemsize)) if len(shape) == 2 else tuple(shape)


def aligned_zeros(size: int) -> Array:
    """Bytes that start on a cache line."""
    raw = np.zeros(size + LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % LINE
    return raw[start : start + size]


class Cell:
    """One piece of state, zero at first. Compiled code holds its address, so it never moves.

    `on_non_finite` is called, once, when a run first stores NaN or infinity here.
    """

    def __init__(
        self, shape: Sequence[int], dtype: DType, on_non_finite: Callable[[], None] | None = None
    ) -> None:
        self.on_non_finite = on_non_finite if dtype.kind == "f" else None
        if dtype.hasobject:
            self.array = np.full(shape, b"", dtype)
            return
        room = stored_shape(shape, dtype)
        whole = aligned_zeros(math.prod(room) * dtype.itemsize).view(dtype).reshape(room)
        self.array = whole[:, : shape[1]] if len(shape) == 2 else whole

    def report_if_non_finite(self) -> None:
        if self.on_non_finite and not np.isfinite(self.array).all():
            report, self.on_non_finite = self.on_non_finite, None
            report()
