"""How threads take turns at the Functions that share some state."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from tailrace.engine import Array

from . import forking
from .function import Function
from .storage import Cell, store_together

Result = TypeVar("Result")

# Handing over costs more than a small step does, so a thread claims its turn only after this.
SECONDS_BEFORE_CLAIMING = 0.002
SECONDS_BETWEEN_LOOKS = 0.001


class Turns:
    """One call runs at a time, under `lock`, and sees no other half done.

    A thread that finds the lock free and `others` empty may go ahead without `call`. A bare lock
    would not do: a training loop takes it back before a waiting thread has woken.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.running: Function | None = None  # Set by whoever has the lock.
        # The threads that have claimed a turn, and the calls that have stepped aside.
        self.others: dict[object, tuple[int, Function] | None] = {}
        self._door = threading.RLock()
        forking.guarded(self, forking.STATE, Turns._forget_other_threads)

    def call(self, function: Function, feeds: Sequence[Array]) -> list[Array]:
        try:
            self._acquire_to_change(lambda: function.changes_for(feeds), function)
            self.running = function
            return function(feeds)
        finally:
            self.release()

    def store(self, values: Mapping[Cell, Array]) -> None:
        try:
            self._acquire_to_change(lambda: values)
            store_together(values, reports=False)
        finally:
            self.release()

    def acquire(self) -> None:
        is_claimed = None in self.others.copy().values() and not self._is_mine()
        if not is_claimed and self.lock.acquire(timeout=SECONDS_BEFORE_CLAIMING):
            return
        claim = object()
        try:
            self.others[claim] = None
            with self._door:
                self.lock.acquire()
        finally:
            self.others.pop(claim, None)

    def release(self) -> None:
        """It does nothing in a thread that Ctrl-C stopped before its turn came."""
        if self._is_mine():
            self.lock.release()

    def _acquire_to_change(
        self, changes: Callable[[], Collection[Cell]], function: Function | None = None
    ) -> None:
        """Wait also for calls that have stepped aside and would overwrite the same cells."""
        me = threading.get_ident()
        while True:
            self.acquire()
            aside = [x[1] for x in self.others.copy().values() if x and x[0] != me]
            if function not in aside and all(x.changes.isdisjoint(changes()) for x in aside):
                return
            self.lock.release()
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def step_aside(self, wait: Callable[[], Result]) -> Result:
        """Let others run while a call is in Python code that may be waiting for one of them."""
        function, key = self.running, object()
        if function is None or not self._is_mine():
            return wait()
        try:
            self.others[key] = threading.get_ident(), function
            self.lock.release()
            try:
                return wait()
            finally:
                self.acquire()
                self.running = function
        finally:
            self.others.pop(key, None)

    def _is_mine(self) -> bool:
        is_owned: bool = self.lock._is_owned()  # type: ignore[attr-defined]
        return is_owned

    def _forget_other_threads(self) -> None:
        self.others.clear()
        self._door = threading.RLock()
