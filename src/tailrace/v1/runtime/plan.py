"""All that can be settled once for a kind of run, so that each call has little left to do."""

from __future__ import annotations

import contextlib
import gc
import os
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Type
from tailrace.executors import Function, Traced

from .. import errors
from ..framework import Operation, Tensor, user_location
from .feeds import NUMERIC, check_feed, fed_array, takes_any_rows
from .lowering import Lowering
from .state import State


class Stage:
    """The part of a run that lies between two steps. It is fetched as a list would be.

    `done` are the operations that ran before it, and `gives` what it can hand on.
    """

    def __init__(
        self,
        fetches: list[Tensor | Operation],
        fed: Sequence[Tensor],
        done: Collection[Operation],
        gives: Sequence[Tensor],
    ) -> None:
        self.fetches, self.fed, self.done, self.gives = fetches, fed, done, gives


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Lowering leaves few cycles, and the search for them took a third of its time."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


class Plan:
    """Runs of the same fetches with the same tensors fed.

    `container` makes the result of the fetches' values, as list and tuple do; None gives one alone.
    """

    def __init__(
        self,
        state: State,
        fetches: Sequence[Tensor | Operation],
        container: Callable[[list[Any]], Any] | None,
        fed: Sequence[Tensor],
        done: Collection[Operation] = (),
    ) -> None:
        self._done = done
        self._state, self._fetches, self._container, self._fed = state, fetches, container, fed
        any_rows = list(map(takes_any_rows, fed))
        plan = weakref.proxy(self)  # A cycle would keep a closed session's memory.
        self.function = Function(
            lambda x: plan._trace(x), any_rows, _title(fetches), state.executor
        )
        self.initializes: list[Operation] = []  # Variables that count once a run has succeeded.
        self.gives_nothing = container is None and isinstance(fetches[0], Operation)
        # A fed tensor that is fetched comes straight back; the Program gives the other tensors.
        self._echoes = [(i, fed.index(x)) for i, x in enumerate(fetches) if x in fed]
        places = [i for i, x in enumerate(fetches) if isinstance(x, Tensor) and x not in fed]
        self._places = list(enumerate(places))
        self._blanks: list[Any] = [None] * len(fetches)
        self._is_one_result = container is None and bool(self._places)

    @_without_collection()
    def _trace(self, types: Sequence[Type]) -> Traced:
        feeds = list(zip(self._fed, types, strict=True))
        try:
            for tensor, type in feeds:
                check_feed(tensor, type)
            lowering = Lowering(self._state, self._fetches, feeds, self._done)
        except (ValueError, errors.InvalidArgumentError, errors.UnimplementedError):
            # With the true row counts the fault may go away, and if not its message shows them.
            if not all(engine.is_static(type.shape) for type in types):
                raise engine.SizeNeeded from None
            raise
        traced = lowering.finish()
        self.initializes = [x.op for x in lowering.written if x.op not in self._state.initialized]
        return traced

    def convert(self, values: list[Any]) -> None:
        """Replace the fed values that an executor cannot take as they are."""
        for position, value in enumerate(values):
            if value.__class__ is not np.ndarray or value.dtype not in NUMERIC:
                values[position] = fed_array(self._fed[position], value)

    def deliver(self, results: Sequence[Array], feeds: Sequence[Array]) -> Any:
        """The results as the caller expects them: scalars bare, and None for an operation."""
        if self._is_one_result:
            return results[0] if results[0].ndim else results[0][()]
        values = self._blanks.copy()
        for position, place in self._places:
            result = results[position]
            values[place] = result if result.ndim else result[()]
        for place, position in self._echoes:
            values[place] = np.asarray(feeds[position], self._fed[position].dtype.numpy)
        if self._container is list:
            return values
        return self._container(values) if self._container else values[0]


def _title(fetches: Sequence[Tensor | Operation]) -> str:
    names = [fetch.name for fetch in fetches[:3]] + ["..."] * (len(fetches) > 3)
    file, line = user_location()
    return f"{', '.join(names)} ({os.path.basename(file)}:{line})"
