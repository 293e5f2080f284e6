"""Finds the ranks that only running can tell, such as those of a Python function's results.

When a run cannot be lowered without them, the part before is run first, and changes nothing. The
Python functions that it calls are not called again: the real run is handed the same results.
"""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from tailrace.engine import Array, Type
from tailrace.executors import Function, Traced, Turns

from .. import errors
from ..framework import Operation, Tensor


class RanksNeeded(errors.UnimplementedError):
    """`probe` traces a run that gives these tensors, for the feeds at hand."""

    def __init__(
        self,
        op: Operation,
        message: str,
        tensors: Sequence[Tensor],
        probe: Callable[[Sequence[Type]], Traced],
        of_lengths: bool,
    ) -> None:
        super().__init__(None, op, message)
        self.tensors, self.probe, self.of_lengths = tensors, probe, of_lengths


class _Attempt(threading.local):
    """The calls to Python that this thread's probes have made."""

    def __init__(self) -> None:
        self.answers: dict[Operation, list[Any]] = defaultdict(list)
        self.calls: Counter[Operation] = Counter()
        self.is_under_way = False


class Prober:
    """A session's knowledge of ranks."""

    def __init__(self) -> None:
        self.ranks: dict[Tensor, int] = {}
        self.lengths: dict[Tensor, int] = {}  # Of vectors that are shapes, and so decide a rank.
        self._attempt = _Attempt()

    def call_once(self, op: Operation, function: Callable[[], Any]) -> Any:
        """What an operation's call to Python gives, unless a probe has made that call already."""
        attempt = self._attempt
        if not attempt.is_under_way:
            return function()
        if attempt.calls[op] == len(attempt.answers[op]):
            attempt.answers[op].append(function())
        attempt.calls[op] += 1
        return attempt.answers[op][attempt.calls[op] - 1]

    def run(
        self, need: RanksNeeded, function: Function, feeds: Sequence[Array], turns: Turns
    ) -> list[Array]:
        """Call a function whose tracing was held up, after as many probes as that takes."""
        attempt = self._attempt
        try:
            attempt.is_under_way = True
            while True:
                probe = Function(need.probe, [False] * len(feeds), "a probe of ranks")
                found = zip(need.tensors, turns.call(probe, feeds), strict=True)
                if need.of_lengths:
                    self.lengths.update((tensor, len(value)) for tensor, value in found)
                else:
                    self.ranks.update((tensor, value.ndim) for tensor, value in found)
                attempt.calls.clear()
                try:
                    return turns.call(function, feeds)
                except RanksNeeded as further:
                    need = further
        finally:
            attempt.is_under_way = False
            attempt.answers.clear()
            attempt.calls.clear()
