"""Finds the ranks that only running can tell, such as those of a Python function's results.

When a run cannot be lowered without them, the part before is run first, and changes nothing. The
Python functions that it calls are not called again: the real run is handed the same results.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from tailrace.engine import Array, Type
from tailrace.executors import Function, Traced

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


class Prober:
    """A session's knowledge of ranks."""

    def __init__(self) -> None:
        self.ranks: dict[Tensor, int] = {}
        self.lengths: dict[Tensor, int] = {}  # Of vectors that are shapes, and so decide a rank.
        self._answers: dict[Operation, list[Any]] = defaultdict(list)
        self._calls: Counter[Operation] = Counter()
        self._is_under_way = False

    def call_once(self, op: Operation, function: Callable[[], Any]) -> Any:
        """What an operation's call to Python gives, unless a probe has made that call already."""
        if not self._is_under_way:
            return function()
        if self._calls[op] == len(self._answers[op]):
            self._answers[op].append(function())
        self._calls[op] += 1
        return self._answers[op][self._calls[op] - 1]

    def run(self, need: RanksNeeded, function: Function, feeds: Sequence[Array]) -> list[Array]:
        """Call a function whose tracing was held up, after as many probes as that takes."""
        self._is_under_way = True
        try:
            while True:
                exact = [False] * len(feeds)
                probe = Function(need.probe, exact, "a probe of ranks", function.executor)
                found = zip(need.tensors, probe(feeds), strict=True)
                if need.of_lengths:
                    self.lengths.update((tensor, len(value)) for tensor, value in found)
                else:
                    self.ranks.update((tensor, value.ndim) for tensor, value in found)
                self._calls.clear()
                try:
                    return function(feeds)
                except RanksNeeded as further:
                    need = further
        finally:
            self._is_under_way = False
            self._answers.clear()
            self._calls.clear()
