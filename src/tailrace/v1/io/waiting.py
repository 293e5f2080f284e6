"""What a queue holds in one session.

Queue runners have no threads. They are suppliers, which a dequeue calls on until it has enough:
that is repeatable, and leaves the GIL to the training loop. A program's own threads may enqueue
and dequeue too, and wait for one another.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from tailrace.executors import forking

from .. import errors
from ..runtime.session import Session
from ..runtime.steps import Element

_SECONDS_BETWEEN_CHECKS = 0.05
# Threads would keep a shuffling queue nearly full, and so mix more than its reserve alone does.
_MIXED_BEYOND_RESERVE = 1000


class Contents:
    """A supplier tries to enqueue, and says whether it may be called again."""

    def __init__(
        self, name: str, capacity: float, reserve: int, random: np.random.Generator | None
    ) -> None:
        self._name, self._capacity, self._reserve, self._random = name, capacity, reserve, random
        self._elements: deque[Element] = deque()
        self._changed = forking.reopened(threading.Condition())
        self.suppliers: deque[Callable[[], bool]] = deque()
        self.is_closed = self._is_cancelled = self._is_supplying = False
        self._pending = 0  # Enqueues that began before the queue was closed.

    def put(self, session: Session, elements: list[Element]) -> None:
        with self._changed:
            if self.is_closed:
                raise errors.CancelledError(None, None, f"the queue {self._name!r} is closed")
            self._pending += 1
            try:
                for element in elements:
                    # A supplier runs in the thread that would make room, so it must not wait.
                    while len(self._elements) >= self._capacity and not self._is_supplying:
                        self._wait(session, "is full, and no other thread could empty it")
                        if self._is_cancelled:
                            raise errors.CancelledError(None, None, "the enqueue was cancelled")
                    self._elements.append(element)
            finally:
                self._pending -= 1
                self._changed.notify_all()

    def take(self, session: Session, count: int, up_to: bool, has_runner: bool) -> list[Element]:
        """If this fails, the queue keeps its elements."""
        taken: list[Element] = []
        with self._changed:
            try:
                while len(taken) < count:
                    if self._random is not None:
                        self._fill(min(self._capacity, self._reserve + _MIXED_BEYOND_RESERVE))
                    has_ended = self.is_closed and not self._pending
                    if len(self._elements) > (0 if has_ended else self._reserve):
                        taken.append(self._pop())
                    elif not has_ended:
                        self._get_more(session, has_runner)
                    elif up_to and taken:
                        break
                    else:
                        problem = f"is closed, and has {len(taken)} of the {count} elements needed"
                        raise errors.OutOfRangeError(None, None, f"{self._name!r} {problem}")
            except BaseException:
                self._elements.extendleft(reversed(taken))
                raise
            self._changed.notify_all()
        return taken

    def _pop(self) -> Element:
        if self._random is not None:
            elements, place = self._elements, int(self._random.random() * len(self._elements))
            elements[0], elements[place] = elements[place], elements[0]
        return self._elements.popleft()

    def _get_more(self, session: Session, has_runner: bool) -> None:
        if self.suppliers and not self._is_supplying:
            self._supply()
        elif has_runner and not self.suppliers:
            raise errors.FailedPreconditionError(
                None,
                None,
                f"the queue {self._name!r} is empty, and its queue runners were never started: "
                "call tf.train.start_queue_runners(sess) first",
            )
        else:
            self._wait(session, "has too few elements, and no other thread could add any")

    def _fill(self, wanted: float) -> None:
        """The turns are counted, since a supplier need not enqueue anything."""
        for _ in range(int(wanted)):
            is_full = len(self._elements) >= wanted or self.is_closed
            if is_full or not self.suppliers or self._is_supplying:
                return
            self._supply()

    def _supply(self) -> None:
        self._is_supplying = True
        try:
            if self.suppliers[0]():
                self.suppliers.rotate(-1)
            else:
                self.suppliers.popleft()
        finally:
            self._is_supplying = False

    def _wait(self, session: Session, problem: str) -> None:
        if session._closed:
            raise errors.CancelledError(None, None, "the session was closed")
        if sum(thread.is_alive() for thread in threading.enumerate()) == 1:
            raise errors.FailedPreconditionError(None, None, f"the queue {self._name!r} {problem}")
        self._changed.notify_all()
        self._changed.wait(_SECONDS_BETWEEN_CHECKS)

    def size(self, wanted: int) -> int:
        """A program may wait for the runners to fill the queue, so they get their turns first."""
        with self._changed:
            self._fill(wanted)
            return int(min(len(self._elements), self._capacity))

    def close(self, cancels: bool) -> None:
        with self._changed:
            self.is_closed, self._is_cancelled = True, self._is_cancelled or cancels
            self._changed.notify_all()
