"""Locks that outlast `fork`. Only the forking thread lives on in a child, so a lock that another
held would stay shut there for ever, over work that is half done.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

# Whoever holds a lock may go on to take only those of a later rank.
STATE, POOL, LAST = range(3)


class Lock(Protocol):
    def acquire(self) -> object: ...
    def release(self) -> None: ...


Guarded = TypeVar("Guarded", bound=Lock)

_guarded: dict[weakref.ref[Any], tuple[int, Callable[[Any], None] | None]] = {}
_held: dict[Lock, Callable[[Any], None] | None] = {}
_reopened: weakref.WeakSet[Any] = weakref.WeakSet()
_forking = threading.RLock()


def guarded(lock: Guarded, rank: int, in_child: Callable[[Guarded], None] | None = None) -> Guarded:
    """The same lock, which `fork` waits for. A child calls `in_child` before releasing it."""
    _guarded[weakref.ref(lock, _guarded.pop)] = rank, in_child
    return lock


def reopened(lock: Guarded) -> Guarded:
    """The same RLock or Condition, for one whose holder may wait for anything, even for a child.

    So `fork` does not wait for it, and a child finds it open.
    """
    _reopened.add(lock)
    return lock


def _take_all() -> None:
    """The list is read again for each rank, since waiting gives others time to add to it."""
    _forking.acquire()
    for rank in (STATE, POOL, LAST):
        for reference, (its_rank, in_child) in _guarded.copy().items():
            if its_rank == rank and (lock := reference()) is not None:
                lock.acquire()
                _held[lock] = in_child


def _release_all(is_child: bool = False) -> None:
    while _held:
        lock, in_child = _held.popitem()
        if is_child and in_child:
            in_child(lock)
        lock.release()
    _forking.release()
    for held in _reopened if is_child else ():
        if not held._is_owned():
            held._at_fork_reinit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_take_all, after_in_parent=_release_all, after_in_child=lambda: _release_all(True)
    )
