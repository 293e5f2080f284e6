"""The processes that run one script together. Alone, each function here does the plain thing.

They keep in step by meeting: each says what it is about to do, and all must say the same. Only
main threads meet, since nothing orders the work of the others.
"""

from __future__ import annotations

import contextlib
import errno
import os
import random
import threading
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from tailrace.engine import Array

Result = TypeVar("Result")

STEP, DECIDING, LEAVING, WRITING = range(4)
_DOINGS = ("is running a step", "is reading the clock", "has ended")


class OutOfStep(RuntimeError):
    """The processes of a job no longer do the same thing, or one of them is lost."""


@dataclass
class _Job:
    number: int
    exchange: Callable[[Sequence[int]], Array]  # Gives the words of every process, a row each.
    random: random.Random = field(default_factory=random.Random)
    checksum: int = 0
    has_parted: bool = False  # They met, and were not all doing the same.
    is_torn: bool = (
        False  # A meeting or a step was cut short, so others may still be waiting in it.
    )

    def say(self, doing: int, value: int) -> Array:
        self.is_torn = True
        words = self.exchange([doing, value])
        self.is_torn = False
        return words


_job: _Job | None = None


def join(number: int, exchange: Callable[[Sequence[int]], Array]) -> None:
    """From here on, what is left to chance comes out the same in every process."""
    global _job
    _job = _Job(number, exchange)
    seed = as_first(_job.random.getrandbits(32))
    _job.random.seed(f"operations {seed}")
    random.seed(seed)
    np.random.seed(seed)


def leave() -> bool:
    """Wait for the others to end, or to fail at their next step. False if they cannot be told."""
    assert _job
    with contextlib.suppress(OutOfStep):
        _meet(_job, LEAVING, 0)
    return not _job.is_torn


def is_first() -> bool:
    return _job is None or _job.number == 0


def is_joined() -> bool:
    return _job is not None


def is_aside() -> bool:
    """Whether this thread belongs to a job, but takes no part in its meetings."""
    return is_joined() and threading.current_thread() is not threading.main_thread()


def entropy(size: int) -> bytes:
    return _job.random.randbytes(size) if _job else os.urandom(size)


def as_first(value: int) -> int:
    """What the first process makes of something that each may see differently."""
    return int(_meet(_job, DECIDING, value)[0]) if _job and not is_aside() else value


def write_once(write: Callable[[], object]) -> None:
    """The first process writes. Those that have come to the same point wait, and fail with it."""
    if _job is None or _job.has_parted or _job.is_torn or is_aside():
        if is_first():
            write()
        return
    _job.say(WRITING, 0)  # The others may still be reading what is to be replaced.
    failure = 0
    try:
        if is_first():
            write()
    except BaseException as error:
        failure = getattr(error, "errno", None) or errno.EIO
        raise
    finally:
        doing, failure = map(int, _job.say(WRITING, failure)[0])
    if doing == WRITING and failure:
        raise OSError(failure, f"{os.strerror(failure)}, in process 0")


def note(*arrays: Array) -> None:
    """Count these among what must be the same everywhere at the next step."""
    if _job:
        for array in arrays:
            _job.checksum = zlib.crc32(np.ascontiguousarray(array).data, _job.checksum)


def in_step(launch: Callable[[], Result]) -> Result:
    """Launch a step that the processes take together, if all have noted the same."""
    if _job is None:
        return launch()
    checksum, _job.checksum = _job.checksum, 0
    checksums = _meet(_job, STEP, checksum)
    if (odd := np.flatnonzero(checksums != checksums[0])).size:
        raise OutOfStep(
            f"processes 0 and {odd[0]} differ in this run's feeds, variables or graph. Each must "
            "be fed the whole of the same batch: look for a generator that has no seed, input "
            "threads, or a use of the clock or of the order of files."
        )
    _job.is_torn = True
    result = launch()
    _job.is_torn = False
    return result


def _meet(job: _Job, doing: int, value: int) -> Array:
    """A script may save by the clock, so a process that is writing is simply waited for."""
    if job.has_parted or job.is_torn:
        raise OutOfStep("the processes have parted, so no more steps can be run")
    while WRITING in (words := job.say(doing, value))[:, 0]:
        pass
    if (odd := np.flatnonzero(words[:, 0] != doing)).size:
        job.has_parted = True
        theirs = _DOINGS[words[odd[0], 0]]
        raise OutOfStep(f"process {job.number} {_DOINGS[doing]}, but process {odd[0]} {theirs}")
    return words[:, 1]
