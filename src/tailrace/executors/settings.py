"""What the environment, or the code around a call, says of how to run."""

from __future__ import annotations

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from contextvars import ContextVar

EXECUTORS = ("auto", "interpreter", "native", "jax")

chosen_executor: ContextVar[str | None] = ContextVar("chosen_executor", default=None)


@contextlib.contextmanager
def using(name: str | None) -> Iterator[None]:
    """Sessions made inside keep to this executor for life. None leaves the choice as it is."""
    token = chosen_executor.set(chosen_executor.get() if name is None else _known(name, "executor"))
    try:
        yield
    finally:
        chosen_executor.reset(token)


def executor(chosen: str | None = None) -> str:
    """The executor that was chosen in code, or else by TAILRACE_EXECUTOR."""
    if chosen is not None:
        return _known(chosen, "executor")
    name = os.environ.get("TAILRACE_EXECUTOR", "").strip().lower() or "auto"
    return _known(name, "TAILRACE_EXECUTOR")


def _known(name: str, source: str) -> str:
    if name not in EXECUTORS:
        raise ValueError(f"{source} must be one of {', '.join(EXECUTORS)}, not {name!r}")
    return name


def threads() -> int:
    """The cores that this process may use, or TAILRACE_THREADS if that is fewer."""
    cap = os.environ.get("TAILRACE_THREADS", "").strip()
    if cap and not (cap.isdecimal() and int(cap) > 0):
        raise ValueError(f"TAILRACE_THREADS must be a whole number from 1 up, not {cap!r}")
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return min(cores, _quota() or cores, int(cap or cores))


@functools.cache
def _quota(root: str = "/sys/fs/cgroup") -> int | None:
    """A container's share of the processor, in cores, under either version of cgroups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):  # No such file, or "max" for no quota.
            words = []
            for name in names:
                with open(os.path.join(root, name)) as file:
                    words += file.read().split()
            quota, period = map(int, words)
            return math.ceil(quota / period) if quota > 0 else None
    return None
