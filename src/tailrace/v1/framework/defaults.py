"""Each thread's default graphs and sessions."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from ..runtime.session import Session
    from .graph import Graph

Item = TypeVar("Item")


class _Defaults(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Graph] = []
        self.sessions: list[Session] = []


defaults = _Defaults()


class Pushed(Generic[Item]):
    """A context in which an item is on top of a stack."""

    def __init__(self, stack: list[Item], item: Item) -> None:
        self._stack, self._item = stack, item

    def __enter__(self) -> Item:
        self._stack.append(self._item)
        return self._item

    def __exit__(self, *_: Any) -> None:
        # It need not be on top any more: an InteractiveSession outlives the block that made it.
        for position in reversed(range(len(self._stack))):
            if self._stack[position] is self._item:
                del self._stack[position]
                return


def get_default_session() -> Session | None:
    return defaults.sessions[-1] if defaults.sessions else None


def default_session() -> Session:
    try:
        return defaults.sessions[-1]
    except IndexError:
        raise ValueError(
            "there is no default session: pass session=, or use `with tf.Session():`"
        ) from None
