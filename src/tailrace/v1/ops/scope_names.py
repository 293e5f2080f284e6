"""The names of the variable scopes that have been opened. No step costs more as they grow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

# A scope's entries: the Tree of each name within it, whether it was itself opened, and for each
# (stem,) a suffix below which all are taken.
Tree: TypeAlias = dict[Any, Any]
_OPENED = None


class ScopeNames:
    def __init__(self) -> None:
        self._root: Tree = {}
        self._journals: list[list[tuple[Tree, Any, Any]]] = []

    def add(self, name: str) -> None:
        self._set(self._tree(name.split("/")), _OPENED, True)

    def forget_inside(self, name: str) -> None:
        *outer, last = name.split("/")
        self._set(self._tree(outer), last, {_OPENED: True})

    def unused(self, scope: str, stem: str) -> str:
        """The first of stem, stem_1, stem_2 ... that has not been opened in the scope."""
        *outer, last = (f"{scope}/{stem}" if scope else stem).split("/")
        tree = self._tree(outer)
        number = tree.get((last,), 0)
        while _OPENED in tree.get(last + (suffix := f"_{number}" if number else ""), ()):
            number += 1
        self._set(tree, (last,), number)
        return stem + suffix

    @contextmanager
    def restoring(self) -> Iterator[None]:
        self._journals.append([])
        try:
            yield
        finally:
            for tree, key, before in reversed(self._journals.pop()):
                if before is None:
                    del tree[key]
                else:
                    tree[key] = before

    def _tree(self, path: list[str]) -> Tree:
        tree = self._root
        for part in path:
            if part not in tree:
                self._set(tree, part, {})
            tree = tree[part]
        return tree

    def _set(self, tree: Tree, key: Any, value: Any) -> None:
        if self._journals:
            self._journals[-1].append((tree, key, tree.get(key)))
        tree[key] = value
