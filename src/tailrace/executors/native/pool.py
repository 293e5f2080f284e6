"""The worker threads. They live in compiled code, and never take the interpreter's lock."""

from __future__ import annotations

import _thread
import contextlib
import ctypes
import os
import sys
import threading

import numpy as np

from .. import sharing
from ..storage import address_of, aligned_zeros
from . import frame, llvm
from .target import Target

MOST_THREADS = 256


class _Pool:
    def __init__(self, target: Target) -> None:
        self._library = llvm.Library(
            llvm.cached("runtime", target, lambda: _compile(target)), target
        )
        # Workers run this code until the process is gone, so it must never be unloaded.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))
        self.dispatch = self._library.address("dispatch")
        self._table = aligned_zeros(8 * frame.MAILBOX_WORDS * MOST_THREADS).view(np.int64)
        self.address = address_of(self._table)
        self.wanted = 0  # The workers that the widest step has shares for.
        self._forget_workers()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_workers)

    def _forget_workers(self) -> None:
        if sys.platform == "win32":
            give_way = ctypes.windll.kernel32.SwitchToThread
        else:
            give_way = ctypes.CDLL(None).sched_yield
        self._table[:] = self._started = 0
        for word, function in (
            (frame.ACQUIRE, ctypes.pythonapi.PyThread_acquire_lock),
            (frame.RELEASE, ctypes.pythonapi.PyThread_release_lock),
            (frame.YIELD, give_way),
        ):
            self._table[word] = ctypes.cast(function, ctypes.c_void_p).value or 0

    def staff(self) -> None:
        """Start the workers that may run. Any others are given nothing, and so fall asleep."""
        workers = min(self.wanted, sharing.workers(), MOST_THREADS - 1)
        if workers > self._started:
            self._grow(workers)
        self._table[frame.WORKERS] = workers

    def _grow(self, workers: int) -> None:
        new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
        work = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(
            self._library.address("work")
        )
        for worker in range(self._started + 1, workers + 1):
            lock = self._table[worker * frame.MAILBOX_WORDS + frame.LOCK] = new_lock()
            ctypes.pythonapi.PyThread_acquire_lock(ctypes.c_void_p(lock), 1)
            self._started = worker
            # Not `threading`, or a script that joins all of its threads would wait for these. If
            # the system has none to spare, the caller does that worker's share.
            with contextlib.suppress(RuntimeError):
                _thread.start_new_thread(work, (self.address, worker))


def _compile(target: Target) -> bytes:
    from .codegen.runtime import write_runtime

    return llvm.object_code(write_runtime(target), target)


_pools: list[_Pool] = []
_starting = threading.Lock()


def pool_for(threads: int, target: Target) -> tuple[int, int]:
    """The addresses of the process's pool and of its dispatch function, with workers started."""
    with _starting:
        if not _pools:
            _pools.append(_Pool(target))
            sharing.watchers.append(_restaff)
        _pools[0].wanted = max(_pools[0].wanted, threads - 1)
        _pools[0].staff()
    return _pools[0].address, _pools[0].dispatch


def _restaff() -> None:
    with _starting:
        _pools[0].staff()
