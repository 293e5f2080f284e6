"""Which lengths of a Function's feeds vary, as those of sentences or of pictures do."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TypeAlias

from tailrace.engine import UNKNOWN, Type

Types: TypeAlias = tuple[Type, ...]


class Variation:
    """Only types that were traced are noted, so a length that must not vary is never left open."""

    def __init__(self) -> None:
        self._open: dict[Hashable, Types] = {}

    def note(self, types: Types) -> None:
        self._open[_kind(types)] = _joined(self._open.get(_kind(types), types), types)

    def covering(self, types: Types) -> Types | None:
        """The types with each length that has varied unknown, if they differ in no other."""
        found = self._open.get(_kind(types))
        return found if found and _joined(found, types) == found else None


def _kind(types: Types) -> Hashable:
    return tuple((x.dtype, len(x.shape or ())) for x in types)


def _joined(first: Sequence[Type], second: Sequence[Type]) -> Types:
    """A symbolic length has varied from the start."""

    def join(a: Type, b: Type) -> Type:
        pairs = zip(a.shape or (), b.shape or (), strict=True)
        return Type(
            a.dtype, tuple(x if isinstance(x, int) and x == y else UNKNOWN for x, y in pairs)
        )

    return tuple(map(join, first, second))
