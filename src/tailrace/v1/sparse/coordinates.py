"""What the sparse operations share: their arguments, and elements' places in row-major order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tailrace import engine
from tailrace.engine import INDEX, UNKNOWN, Length, Node, Type

from ..framework.sparse_tensor import SparseTensor
from ..ops.shaping import with_rank

PARTS = "indices:index values shape:index"
"""The inputs of an op type that takes a SparseTensor."""


def sparse_argument(value: Any) -> SparseTensor:
    return value if isinstance(value, SparseTensor) else SparseTensor.from_value(value)


def dense_type(indices: Node, values: Node, *_: Node, **__: Any) -> Type:
    return Type(values.dtype, None)


def sparse_types(indices: Node, values: Node, *_: Node, **__: Any) -> list[Type]:
    return [Type(INDEX, (UNKNOWN,) * 2), Type(values.dtype, (UNKNOWN,)), Type(INDEX, (UNKNOWN,))]


def columns(indices: Node, shape: Node) -> tuple[list[Node], list[Length]]:
    """For each axis, the elements' coordinates, checked to lie within it, and its length."""
    indices, shape = with_rank(indices, 2), with_rank(shape, 1)
    rank = engine.unify(indices.shape[1], shape.shape[0])
    if rank is None:
        raise ValueError(f"has {indices.shape[1]} coordinates for {shape.shape[0]} axes")
    if not isinstance(rank, int):
        raise engine.RankUnknown
    dims = engine.from_vector(engine.expect_shape(shape, (rank,)))
    wide = engine.cast(engine.expect_shape(indices, (UNKNOWN, rank)), INDEX)
    found = (engine.squeeze(engine.take(wide, 1, axis, 1), 1) for axis in range(rank))
    return [engine.within(x, dim) for x, dim in zip(found, dims, strict=True)], dims


def places(coordinates: Sequence[Node], dims: Sequence[Length], count: Length) -> Node:
    """The positions of `count` elements in the flattened tensor."""
    found = engine.full([count], 0, INDEX)
    for coordinate, dim in zip(coordinates, dims, strict=True):
        found = found * dim + coordinate
    return found


def flattened(indices: Node, shape: Node) -> tuple[Node, list[Length]]:
    coordinates, dims = columns(indices, shape)
    return places(coordinates, dims, engine.length(with_rank(indices, 2), 0)), dims


def unflattened(positions: Node, dims: Sequence[Length]) -> Node:
    """The reverse of `flattened`: a row of coordinates for each position."""
    found = [positions // engine.total(dims[axis + 1 :]) % dim for axis, dim in enumerate(dims)]
    return engine.stack(found, 1)
