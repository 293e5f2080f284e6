"""Which lengths of a Function's feeds vary, as those of sentences or of pictures do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator
from typing import TypeAlias

from tailrace.engine import UNKNOWN, Dim, Size, Type, concrete

Types: TypeAlias = tuple[Type, ...]
Place: TypeAlias = tuple[int, int]  # A feed's number, and an axis of it.

MOST_EXACT_LENGTHS = 2  # Such as one for training and one for testing. They give faster code.


class Variation:
    """Only types that were traced are noted, so a length that must not vary is never left open."""

    def __init__(self) -> None:
        self._seen: dict[Hashable, dict[Place, set[Dim]]] = defaultdict(lambda: defaultdict(set))

    def note(self, types: Types) -> None:
        for _, dim, seen in self._history(types):
            if len(seen) <= MOST_EXACT_LENGTHS:
                seen.add(dim)

    def restless(self, types: Types) -> set[Place]:
        """Where there have been too many lengths, with these, to trace a Program for each."""
        return {
            x for x, dim, seen in self._history(types) if len({*seen, dim}) > MOST_EXACT_LENGTHS
        }

    def covering(self, types: Types) -> Types | None:
        """The types with each length that has varied unknown, if they differ in no other."""
        varied = set()
        for place, dim, seen in self._history(types):
            if len(seen) > 1 or any(isinstance(x, Size) for x in seen):
                varied.add(place)
            elif dim not in seen:
                return None
        return _replaced(types, varied, lambda length: UNKNOWN)

    def _history(self, types: Types) -> Iterator[tuple[Place, Dim, set[Dim]]]:
        seen = self._seen[tuple((x.dtype, len(x.shape or ())) for x in types)]
        for number, x in enumerate(types):
            for axis, dim in enumerate(x.shape or ()):
                yield (number, axis), dim, seen[number, axis]


def with_symbols(types: Types, places: Container[Place]) -> tuple[Types, tuple[int, ...]]:
    """Equal lengths share a symbol. The symbols' values come second."""
    symbols: dict[Dim, int] = {}
    general = _replaced(types, places, lambda x: Size(symbols.setdefault(x, len(symbols))))
    return general, concrete(tuple(symbols))


def _replaced(types: Types, places: Container[Place], by: Callable[[Dim], Dim]) -> Types:
    return tuple(
        Type(
            dtype, tuple(by(x) if (i, axis) in places else x for axis, x in enumerate(shape or ()))
        )
        for i, (dtype, shape) in enumerate(types)
    )
