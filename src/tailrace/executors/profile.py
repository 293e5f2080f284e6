"""Where a script's time went: each Program's calls, and how it ran and why."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TypeVar

from tailrace.engine import Program

Argument = TypeVar("Argument")
Result = TypeVar("Result")

_records: list[Record] | None = None


class Record:
    """One Program's story. It is kept, and calls are timed, only while a profile is being taken."""

    def __init__(self, name: str, program: Program) -> None:
        self.name = f"{name} fed {', '.join(str(x.type) for x in program.feeds) or 'nothing'}"
        self.notes: dict[str, None] = {}
        self.calls: Counter[str] = Counter()
        self.seconds: dict[str, float] = defaultdict(float)
        if _records is not None:
            _records.append(self)

    def timed(self, kind: str, run: Callable[[Argument], Result]) -> Callable[[Argument], Result]:
        def timed_run(argument: Argument) -> Result:
            start = time.perf_counter()
            try:
                return run(argument)
            finally:
                self.calls[kind] += 1
                self.seconds[kind] += time.perf_counter() - start

        return run if _records is None else timed_run

    def __str__(self) -> str:
        lines = [
            f"{kind:<12}{calls:>9,} calls {self.seconds[kind]:9.3f} s"
            f" {self.seconds[kind] / calls * 1e6:12,.1f} us each"
            for kind, calls in self.calls.items()
        ]
        return "\n  ".join([self.name, *lines, *self.notes])


def start() -> None:
    global _records
    _records = []


def report() -> str:
    """The Programs that have run since `start`, the costliest first."""
    ran = [record for record in _records or () if record.calls]
    ran.sort(key=lambda record: -sum(record.seconds.values()))
    return "\n".join(map(str, ran)) or "No Program ran."
