"""Caps on the memory and time of a process that reads hostile files. For Linux."""

import contextlib
import resource
import signal
from pathlib import Path

MOST_MEMORY, MOST_SECONDS = 2**29, 10


class TooSlow(BaseException):
    """No reader may take this for a fault of the file."""


def _too_slow(*_):
    raise TooSlow


@contextlib.contextmanager
def capped():
    """The memory is beyond what is in use, and the time is the processor's."""
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MOST_MEMORY, before[1]))
    signal.signal(signal.SIGPROF, _too_slow)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, before)
