"""NumPy as the interpreter uses it: the same, but for its matrix product and its long sums."""

from __future__ import annotations

import functools
import math
import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from tailrace.engine import Array

from . import forking, settings

# BLAS's threads wait for each other by spinning. Where other processes have the cores, that makes
# a product a hundred times as slow, so only a large one, counted in multiply-adds, may use them.
SMALLEST_THREADED = 1 << 31
LARGEST_LEFT_ALONE = 1 << 16  # BLAS starts no threads for these.
LONGEST_UNBROKEN, FEWEST_ROWS = 1 << 32, 128  # Ctrl-C waits for a call to BLAS to end.
LONGEST_PLAIN_SUM = 1024

_limiting = forking.guarded(threading.RLock(), forking.LAST)


class Arrays:
    """`evenly` has float32 products worked out in float64.

    BLAS rounds equal columns differently, and training would grow that into a real difference:
    units that start out the same must stay the same.
    """

    def __init__(self, evenly: bool = False) -> None:
        self._evenly = evenly

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, value := getattr(np, name))
        return value

    def sum(self, x: Array, axes: tuple[int, ...] | None, dtype: DTypeLike) -> Any:
        """Down a column NumPy adds one term at a time, and a million of them drift by 1%."""
        terms = x.size if axes is None else math.prod(x.shape[axis] for axis in axes)
        is_long = terms > LONGEST_PLAIN_SUM and x.dtype in (np.float16, np.float32)
        return x.sum(axes, np.float64).astype(dtype) if is_long else x.sum(axes, dtype)

    def matmul(self, a: Array, b: Array) -> Array:
        if self._evenly and a.dtype == np.float32:
            return _product(a.astype(np.float64), b.astype(np.float64)).astype(np.float32)
        return _product(a, b)


def _product(a: Array, b: Array) -> Array:
    terms = a.size * b.shape[-1] if b.ndim > 1 else 0
    if terms <= LARGEST_LEFT_ALONE:
        return a @ b
    rows = max(a.shape[-2] * LONGEST_UNBROKEN // terms, FEWEST_ROWS) if a.ndim > 1 else 0
    most = settings.threads() if terms >= SMALLEST_THREADED else 1
    with _limiting:
        # Not threadpoolctl's `limit`, which Ctrl-C could leave in force before its block begins.
        allowed = {x: count for x in _libraries() if (count := x.num_threads)}
        try:
            for library in allowed:
                library.set_num_threads(min(most, *allowed.values()))
            if not 0 < rows < a.shape[-2 % a.ndim]:
                return a @ b
            starts = range(0, a.shape[-2], rows)
            return np.concatenate([a[..., i : i + rows, :] @ b for i in starts], axis=-2)
        finally:
            for library, count in allowed.items():
                library.set_num_threads(count)


def thread_limit() -> int | None:
    """What the user allows BLAS, as through threadpoolctl."""
    with _limiting:
        return min(filter(None, (library.num_threads for library in _libraries())), default=None)


@functools.cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
