"""The processes that run one script together. Alone, each function here does the plain thing.

They keep in step by meeting: each says what it is about to do, and all must say the same.
"""

from __future__ import annotations

import os
import random
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tailrace.engine import Array

STEP, WRITING, DECIDING, LEAVING = range(4)
_DOINGS = ("is running a step", "is writing a file", "is reading the clock", "has ended")


class OutOfStep(RuntimeError):
    """The processes of a job no longer do the same thing."""


@dataclass
class _Job:
    number: int
    exchange: Callable[[Sequence[int]], Array]  # Gives each process's words, in a row for each.
    random: random.Random
    checksum: int = 0
    is_broken: bool = False


_job: _Job | None = None


def join(number: int, exchange: Callable[[Sequence[int]], Array]) -> None:
    """From here on, what is left to chance comes out the same in every process."""
    global _job
    _job = _Job(number, exchange, random.Random())
    seed = as_first(_job.random.getrandbits(32))
    _job.random.seed(f"operations {seed}")
    random.seed(seed)
    np.random.seed(seed)


def leave() -> None:
    """Tell those that would otherwise wait for this process's next step."""
    if _job and not _job.is_broken:
        _job.exchange([LEAVING, 0])


def is_first() -> bool:
    return _job is None or _job.number == 0


def entropy(size: int) -> bytes:
    return _job.random.randbytes(size) if _job else os.urandom(size)


def as_first(value: int) -> int:
    """What the first process makes of something that each would see differently."""
    return int(_meet(_job, DECIDING, value)[0]) if _job else value


def write_once(write: Callable[[], object]) -> None:
    """The first process writes. The others wait until it has, and fail if it does."""
    if _job is None:
        write()
        return
    _meet(_job, WRITING, 0)  # The others may still be reading what is to be replaced.
    has_failed = True
    try:
        if is_first():
            write()
        has_failed = False
    finally:
        has_failed = _meet(_job, WRITING, has_failed)[0]
    if has_failed:
        raise OSError("process 0 could not write the file, and has said why")


def note(*arrays: Array) -> None:
    """Count these among what must be the same everywhere at the next `agree`."""
    if _job:
        for array in arrays:
            _job.checksum = zlib.crc32(np.ascontiguousarray(array).data, _job.checksum)


def agree() -> None:
    """Call before a step that the processes take together."""
    if _job:
        checksum, _job.checksum = _job.checksum, 0
        checksums = _meet(_job, STEP, checksum)
        if (odd := np.flatnonzero(checksums != checksums[0])).size:
            raise OutOfStep(
                f"processes 0 and {odd[0]} differ in this run's feeds, variables or graph. Each "
                "must be fed the whole of the same batch: look for a generator that has no seed, "
                "input threads, or a use of the clock or of the order of files."
            )


def _meet(job: _Job, doing: int, value: int) -> Array:
    if job.is_broken:
        raise OutOfStep("the processes have already parted")
    job.is_broken = True  # Unless this meeting ends well.
    doings, values = job.exchange([doing, value]).T
    if (odd := np.flatnonzero(doings != doing)).size:
        raise OutOfStep(
            f"process {job.number} {_DOINGS[doing]}, but process {odd[0]} {_DOINGS[doings[odd[0]]]}"
        )
    job.is_broken = False
    found: Array = values
    return found
