"""How many worker threads may run just now, beside other processes and other jobs.

Work is always split into as many shares as `settings.threads` gives, since the rounding depends on
that. What is settled here is only who does the shares, so it changes the time and never a result.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator

from . import blas, settings

# Each is called when `workers` may have changed.
watchers: list[Callable[[], None]] = []
_jobs: set[object] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_jobs.clear)


def workers() -> int:
    """The threads that may help those that call. TAILRACE_THREADS overrules other limits."""
    threads, jobs = settings.threads(), len(_jobs)
    if not os.environ.get("TAILRACE_THREADS", "").strip():
        # By this, joblib, Dask and most launchers give a process its part of the machine.
        given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        if given.isdecimal() and int(given):
            threads = min(threads, int(given))
        if 0 < jobs < threads:
            threads = min(threads, blas.thread_limit() or threads)
    return max(threads - max(jobs, 1), 0)


@contextlib.contextmanager
def job() -> Iterator[None]:
    """Work that fills its own thread, leaving one core fewer. It heeds threadpoolctl's limit."""
    _jobs.add(token := object())
    try:
        _tell_watchers()
        yield
    finally:
        _jobs.discard(token)
        _tell_watchers()


def _tell_watchers() -> None:
    for watcher in watchers:
        watcher()
