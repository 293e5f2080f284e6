"""NumPy as the interpreter uses it: the same, but for its matrix product."""

from __future__ import annotations

import functools
import os
import threading
from typing import Any

import numpy as np

from tailrace.engine import Array

from . import settings

# BLAS's threads wait for each other by spinning. Where other processes have the cores, that makes
# a product a hundred times as slow, so only a large one, counted in multiply-adds, may use them.
SMALLEST_THREADED = 1 << 31
LARGEST_LEFT_ALONE = 1 << 16  # BLAS starts no threads for these.

_limiting = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child would wait for ever for another thread's product.
    os.register_at_fork(
        before=_limiting.acquire,
        after_in_parent=_limiting.release,
        after_in_child=_limiting.release,
    )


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

    def matmul(self, a: Array, b: Array) -> Array:
        if self._evenly and a.dtype == np.float32:
            return _product(a.astype(np.float64), b.astype(np.float64)).astype(np.float32)
        return _product(a, b)


def _product(a: Array, b: Array) -> Array:
    terms = a.size * b.shape[-1] if b.ndim > 1 else 0
    if terms <= LARGEST_LEFT_ALONE:
        return a @ b
    with _limiting:
        allowed = [library.num_threads for library in _libraries().lib_controllers]
        threads = min([settings.threads() if terms >= SMALLEST_THREADED else 1, *allowed])
        with _libraries().limit(limits=threads):
            return a @ b


def thread_limit() -> int | None:
    """What the user allows BLAS, as through threadpoolctl."""
    with _limiting:
        return min((library.num_threads for library in _libraries().lib_controllers), default=None)


@functools.cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
