"""What is known about a value before it is computed: its dtype and its partial shape."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]


class ShapeError(ValueError):
    """Operands whose shapes cannot go together."""


class RankUnknown(Exception):
    """The answer depends on a rank that only a feed will tell."""


class SizeNeeded(Exception):
    """The answer depends on the value of a symbolic size."""


class Size:
    """A length that is not a number yet: `factor` times some symbols, or unknown if it has none.

    Arithmetic whose result has no such form gives `UNKNOWN`.
    """

    __slots__ = ("factor", "symbols")

    def __init__(self, *symbols: int, factor: int = 1) -> None:
        self.symbols, self.factor = symbols, factor

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Size)
            and self.symbols == other.symbols
            and self.factor == other.factor
        )

    def __hash__(self) -> int:
        return hash((self.symbols, self.factor))

    def __repr__(self) -> str:
        if not self.symbols:
            return "?"
        return f"{self.factor if self.factor != 1 else ''}{''.join(f'n{x}' for x in self.symbols)}"

    def _times(self, factor: int) -> Dim:
        if not self.symbols or factor < 0:
            return UNKNOWN
        return Size(*self.symbols, factor=factor) if factor else 0

    def __mul__(self, other: Dim) -> Dim:
        if not isinstance(other, Size):
            return self._times(self.factor * int(other)) if other else 0
        if not (self.symbols and other.symbols):
            return UNKNOWN
        return Size(*sorted(self.symbols + other.symbols), factor=self.factor * other.factor)

    def __add__(self, other: Dim) -> Dim:
        if isinstance(other, Size):
            return self._times(self.factor + other.factor if self.symbols == other.symbols else -1)
        return UNKNOWN if other else self

    def __sub__(self, other: Dim) -> Dim:
        if isinstance(other, Size):
            return self._times(self.factor - other.factor if self.symbols == other.symbols else -1)
        return UNKNOWN if other else self

    def __floordiv__(self, other: Dim) -> Dim:
        divisor = other.factor if isinstance(other, Size) else int(other)
        if not self.symbols or divisor <= 0 or self.factor % divisor:
            return UNKNOWN
        if not isinstance(other, Size):
            return self._times(self.factor // divisor)
        left = sorted((Counter(self.symbols) - Counter(other.symbols)).elements())
        if not other.symbols or len(left) + len(other.symbols) != len(self.symbols):
            return UNKNOWN
        return Size(*left, factor=self.factor // divisor) if left else self.factor // divisor

    def __rsub__(self, other: int) -> Dim:
        return UNKNOWN

    __rmul__, __radd__, __rfloordiv__ = __mul__, __add__, __rsub__


UNKNOWN = Size()
Dim: TypeAlias = int | Size
Shape: TypeAlias = tuple[Dim, ...]


class Type(NamedTuple):
    dtype: DType
    shape: Shape | None  # None when even the rank is unknown.

    def __str__(self) -> str:
        return f"{self.dtype}{show(self.shape)}"


def type_of(array: Array) -> Type:
    return Type(array.dtype, array.shape)


def show(shape: Shape | None) -> str:
    return "[...]" if shape is None else f"[{', '.join(map(str, shape))}]"


def is_static(shape: Shape | None) -> bool:
    """Whether every length is a number."""
    return shape is not None and all(isinstance(dim, int) for dim in shape)


def is_determined(shape: Shape | None) -> bool:
    """Whether every length follows from the symbols, and none from data."""
    return shape is not None and UNKNOWN not in shape


def resolve(dim: Dim, sizes: Sequence[int]) -> int:
    """A length as a number, given the symbols' values."""
    if isinstance(dim, int):
        return dim
    assert dim.symbols
    return math.prod(map(sizes.__getitem__, dim.symbols), start=dim.factor)


def concrete(shape: Shape, sizes: Sequence[int] = ()) -> tuple[int, ...]:
    return tuple(resolve(dim, sizes) for dim in shape)


def count(shape: Iterable[Dim]) -> Dim:
    """The number of elements."""
    total: Dim = math.prod(shape)
    return total


def unify(a: Dim, b: Dim) -> Dim | None:
    """The more informative of two lengths that must be equal, or None if they differ."""
    if a == b or b == UNKNOWN:
        return a
    if a == UNKNOWN:
        return b
    if isinstance(a, Size) or isinstance(b, Size):
        raise SizeNeeded
    return None


def unify_shapes(a: Shape | None, b: Shape | None) -> Shape | None:
    if a is None or b is None:
        return b if a is None else a
    dims = [unify(x, y) for x, y in zip(a, b, strict=False)]
    if len(a) != len(b) or None in dims:
        raise ShapeError(f"needs equal shapes, but got {show(a)} and {show(b)}")
    return tuple(dim for dim in dims if dim is not None)


def broadcast_shapes(a: Shape, b: Shape) -> Shape:
    if a == b or not b:
        return a
    dims = []
    for x, y in itertools.zip_longest(reversed(a), reversed(b), fillvalue=1):
        if x == 1 or y == 1:
            dim: Dim | None = y if x == 1 else x
        elif isinstance(x, Size) and isinstance(y, Size) and UNKNOWN in (x, y):
            dim = UNKNOWN  # The symbol may turn out to be 1.
        else:
            dim = unify(x, y)
        if dim is None:
            raise ShapeError(f"cannot broadcast {show(a)} with {show(b)}: {x} != {y}")
        dims.append(dim)
    return tuple(reversed(dims))
