"""A function of arrays that is traced to a Program, once for each kind of feed."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tailrace.engine import Array, Program, SizeNeeded, Type, type_of

from . import settings
from .interpreter import Run
from .storage import Cell, Scratch
from .tiers import Tiers
from .variation import Types, Variation, with_symbols

if TYPE_CHECKING:
    from .jax.program import JaxTiers

MOST_SIGNATURES = 4096  # Past this, those that are still in use are bound again.
MOST_PROGRAMS = 256
# Tracing costs as much as dozens of calls. So past this many Programs, a new shape gets its own
# only after so many calls, and until then shares one in which the lengths that vary are unknown.
FEW_PROGRAMS, RARE_CALLS = 16, 16


class Traced(NamedTuple):
    program: Program
    cells: Sequence[Cell]  # One for each of `program.state`.


class Function:
    """Call it with arrays; it returns new arrays and updates the cells that `trace` named.

    `trace` is given the feeds' types. Where `any_rows` allows it, a feed's first length is
    symbolic, so that one Program serves every batch size. Any other length becomes so once it
    keeps changing. One thread may call it at a time.
    """

    def __init__(
        self,
        trace: Callable[[Sequence[Type]], Traced],
        any_rows: Sequence[bool],
        name: str,
        executor: str | None = None,
    ) -> None:
        self.executor = executor  # None leaves it to TAILRACE_EXECUTOR.
        self._trace, self._any_rows, self._name = trace, any_rows, name
        self._programs: dict[Types, Tiers | JaxTiers | None] = {}
        self._runs: dict[Hashable, Run] = {}
        self._variation = Variation()
        self._shared: dict[Types, Tiers | JaxTiers | None] = {}
        self._scratch = Scratch()
        self.changes: set[Cell] = set()  # What any of its Programs so far stores into.

    def __call__(self, feeds: Sequence[Array]) -> list[Array]:
        signature: tuple[object, ...] = ()
        for feed in feeds:
            signature += (feed.shape, feed.dtype)
        run = self._runs.get(signature)
        if run is None:
            if len(self._runs) >= MOST_SIGNATURES:
                self._runs.clear()
            if shared := self._shared_run(feeds):
                run = self._runs[signature] = self._while_rare(signature, shared)
            else:
                run = self._bind(signature, *self._specialise(feeds))
        return run(feeds)

    def _bind(self, key: Hashable, tiers: Tiers | JaxTiers, sizes: tuple[int, ...]) -> Run:
        owner = weakref.ref(self)  # A cycle would keep the state's memory.

        def settle(run: Run) -> None:
            if function := owner():
                function._runs[key] = run

        settle(run := tiers.bind(sizes, settle))
        return run

    def _while_rare(self, signature: Hashable, shared: Run) -> Run:
        calls, function = itertools.count(), weakref.proxy(self)

        def run(feeds: Sequence[Array]) -> list[Array]:
            if next(calls) < RARE_CALLS:
                return shared(feeds)
            own: Run = function._bind(signature, *function._specialise(feeds))
            return own(feeds)

        return run

    def _shared_run(self, feeds: Sequence[Array]) -> Run | None:
        if len(self._programs) < FEW_PROGRAMS or settings.executor(self.executor) != "auto":
            return None
        exact = tuple(map(type_of, feeds))
        if exact in self._programs or any(self._programs.get(x) for x, _ in self._general(exact)):
            return None
        if (types := self._variation.covering(exact)) is None:
            return None
        if types not in self._shared:
            self._shared[types] = None
            with contextlib.suppress(SizeNeeded):
                self._shared[types] = self._tiers(self._trace(types))
        if (tiers := self._shared[types]) is None:
            return None
        return self._runs.get(types) or self._bind(types, tiers, ())

    def changes_for(self, feeds: Sequence[Array]) -> set[Cell]:
        """`changes`, once it covers a call with these feeds."""
        self._specialise(feeds)
        return self.changes

    def _general(self, exact: Types) -> Iterator[tuple[Types, tuple[int, ...]]]:
        """The types with symbols, and their values: for all that varies, then for the rows."""
        rows = {(i, 0) for i, x in enumerate(exact) if self._any_rows[i] and x.shape}
        if (places := rows | self._variation.restless(exact)) != rows:
            yield with_symbols(exact, places)
        if rows:
            yield with_symbols(exact, rows)

    def _specialise(self, feeds: Sequence[Array]) -> tuple[Tiers | JaxTiers, tuple[int, ...]]:
        """The most general Program that can be traced. Failing all else, every length is exact."""
        while len(self._programs) >= MOST_PROGRAMS:
            del self._programs[next(iter(self._programs))]
            self._runs.clear()  # Or they would keep it alive.
        exact = tuple(map(type_of, feeds))
        for general, sizes in self._general(exact):
            if general not in self._programs:
                self._programs[general] = self._trace_symbolic(general)
            if tiers := self._programs[general]:
                self._variation.note(general)
                return tiers, sizes
        tiers = self._programs.get(exact) or self._tiers(self._trace(exact))
        self._programs[exact] = tiers
        self._variation.note(exact)
        return tiers, ()

    def _trace_symbolic(self, types: Sequence[Type]) -> Tiers | JaxTiers | None:
        try:
            traced = self._trace(types)
        except SizeNeeded:
            return None
        return self._tiers(traced) if traced.program.is_determined else None

    def _tiers(self, traced: Traced) -> Tiers | JaxTiers:
        pairs = zip(traced.program.state, traced.cells, strict=True)
        self.changes.update(cell for x, cell in pairs if x in traced.program.updates)
        if (executor := settings.executor(self.executor)) == "jax":
            from .jax.program import JaxTiers

            return JaxTiers(*traced, self._name)
        return Tiers(*traced, self._name, self._scratch, executor)
