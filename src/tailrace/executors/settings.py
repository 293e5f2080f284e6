"""What the environment says of how to run."""

from __future__ import annotations

import contextlib
import functools
import math
import os

EXECUTORS = ("auto", "interpreter", "native")


def executor() -> str:
    name = os.environ.get("TAILRACE_EXECUTOR", "").strip().lower() or "auto"
    if name not in EXECUTORS:
        raise ValueError(f"TAILRACE_EXECUTOR must be one of {', '.join(EXECUTORS)}, not {name!r}")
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
