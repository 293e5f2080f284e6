"""What the two checkpoint formats share: a tensor may be stored in several slices."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..encoding import DamagedFile
from ..tensors import Array, Shape, dtype_of

# A start and a length for each axis. A length of WHOLE takes all of it.
Extents = Sequence[tuple[int, int]]
WHOLE = -1


class Saved(NamedTuple):
    dtype: int
    shape: Shape
    slices: Sequence[Extents]  # Empty if the tensor is stored in one piece, under its name.


class Reader:
    """`tensors` says what a checkpoint holds. Values are read when they are asked for."""

    prefix: str
    tensors: dict[str, Saved]

    def read(self, name: str) -> Array:
        number, shape, slices = self.tensors[name]
        dtype = dtype_of(number)
        if not slices:
            return self._read_piece(name.encode(), dtype, shape)
        # The pieces are read first, so a false shape cannot ask for more memory than they take.
        regions = [_region(extents, shape) for extents in slices]
        keyed = {slice_key(name, x): region for x, region in zip(slices, regions, strict=True)}
        pieces = [
            (region, self._read_piece(key, dtype, tuple(x.stop - x.start for x in region)))
            for key, region in keyed.items()
        ]
        if sum(piece.size for _, piece in pieces) != math.prod(shape):
            raise DamagedFile("its slices do not add up to its shape")
        array, is_covered = np.empty(shape, dtype), np.zeros(shape, bool)
        for region, piece in pieces:
            np.copyto(array[region] if region else array, piece)
            is_covered[region] = True
        if not is_covered.all():
            raise DamagedFile("its slices overlap")
        return array

    def _read_piece(self, key: bytes, dtype: np.dtype[Any], shape: Shape) -> Array:
        raise NotImplementedError


def extents_of(slices: Sequence[Any]) -> list[Extents]:
    if not slices:  # Going through even an empty field takes a microsecond.
        return []
    return [[(x.start, x.length or WHOLE) for x in message.extent] for message in slices]


def _region(extents: Extents, shape: Shape) -> tuple[slice, ...]:
    region = tuple(
        slice(start, size if length == WHOLE else start + length)
        for (start, length), size in zip(extents, shape, strict=False)
    )
    if len(extents) != len(shape) or not all(
        0 <= x.start <= x.stop <= size for x, size in zip(region, shape, strict=True)
    ):
        raise DamagedFile("one of its slices lies outside its shape")
    return region


def slice_key(name: str, extents: Extents) -> bytes:
    """It sorts before every name, and its numbers sort as bytes the way they do as numbers."""
    rank = bytes([1, len(extents)]) if extents else b"\0"
    numbers = b"".join(_ordered(number) for extent in extents for number in extent)
    return b"\0" + name.encode().replace(b"\0", b"\0\xff") + b"\0\1" + rank + numbers


def _ordered(number: int) -> bytes:
    """Two's complement, with as many of the top bits flipped as there are bytes."""
    size = max(number, ~number).bit_length() // 7 + 1
    return (number % (1 << 8 * size) ^ (1 << 8 * size) - (1 << 7 * size)).to_bytes(size)
