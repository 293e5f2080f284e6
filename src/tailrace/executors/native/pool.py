"""The worker threads. They live in compiled code, and never take the interpreter's lock."""

from __future__ import annotations

import _thread
import contextlib
import ctypes
import os
import sys
import threading

import numpy as np

from .. import forking, sharing
from ..storage import address_of, aligned_zeros
from . import frame, llvm
from .target import Target

MOST_THREADS = 256

_new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
_take_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)
_keep_for_ever = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


class _Pool:
    def __init__(self, target: Target) -> None:
        code = llvm.cached("runtime", target, lambda: _compile(target))
        self.library = llvm.Library(code, target, ["dispatch", "work", "ring", "alarm"])
        _keep_for_ever(self)  # Workers run this code until the process is gone.
        self.dispatch = self.library.addresses["dispatch"]
        self._table = aligned_zeros(8 * frame.MAILBOX_WORDS * MOST_THREADS).view(np.int64)
        self.address = address_of(self._table)
        self.wanted = 0  # The workers that the widest step has shares for.
        self._started = 0
        if sys.platform == "win32":
            give_way = ctypes.windll.kernel32.SwitchToThread
        else:
            give_way = ctypes.CDLL(None).sched_yield
        for word, function in (
            (frame.ACQUIRE, ctypes.pythonapi.PyThread_acquire_lock),
            (frame.RELEASE, ctypes.pythonapi.PyThread_release_lock),
            (frame.YIELD, give_way),
        ):
            self._table[word] = ctypes.cast(function, ctypes.c_void_p).value or 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_workers)

    def _forget_workers(self) -> None:
        """Most children never run a step, so the first step that wants workers asks for them."""
        self._table[frame.BUSY :] = self._table[frame.WORKERS] = self._started = 0
        self._table[frame.FORKED] = 1

    def staff(self) -> None:
        """Start the workers that may run. Any others are given nothing, and so fall asleep."""
        workers = min(self.wanted, sharing.workers(), MOST_THREADS - 1)
        if workers > self._started:
            self._grow(workers)
        self._table[[frame.WORKERS, frame.FORKED]] = workers, 0

    def _grow(self, workers: int) -> None:
        work = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(
            self.library.addresses["work"]
        )
        for worker in range(self._started + 1, workers + 1):
            lock = self._table[worker * frame.MAILBOX_WORDS + frame.LOCK] = _new_lock()
            _take_lock(lock, 1)
            self._started = worker
            # Not `threading`, or a script that joins all of its threads would wait for these. If
            # the system has none to spare, the caller does that worker's share.
            with contextlib.suppress(RuntimeError):
                _thread.start_new_thread(work, (self.address, worker))


def _compile(target: Target) -> bytes:
    from .codegen.runtime import write_runtime

    return llvm.object_code(write_runtime(target), target)


_pools: list[_Pool] = []
_starting = forking.guarded(threading.RLock(), forking.POOL)


def _pool(target: Target) -> _Pool:
    with _starting:
        if not _pools:
            _pools.append(_Pool(target))
            sharing.watchers.append(_restaff)
        return _pools[0]


def runtime(target: Target) -> llvm.Library:
    """The code that all steps share."""
    return _pool(target).library


def pool_for(threads: int, target: Target) -> tuple[int, int]:
    """The addresses of the process's pool and of its dispatch function, with workers started."""
    with _starting:
        pool = _pool(target)
        pool.wanted = max(pool.wanted, threads - 1)
        pool.staff()
    return pool.address, pool.dispatch


def _restaff() -> None:
    with _starting:
        _pools[0].staff()
