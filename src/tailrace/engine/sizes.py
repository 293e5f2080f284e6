"""Lengths as values: what shape arithmetic is written in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from .elementwise import cast
from .node import EXTENT, Node, Primitive, constant
from .types import UNKNOWN, Dim, Size, Type

INDEX = np.dtype(np.int64)

Length: TypeAlias = int | Node
"""A number where the length is static, else an int64 scalar. The same arithmetic suits both."""

SHAPE = Primitive(
    "shape",
    shape=lambda x: (UNKNOWN if x.type.shape is None else x.rank,),
    dtype=lambda x: INDEX,
    evaluate=lambda xp, x: np.array(np.shape(x), INDEX),
)
"""Only for a node of unknown rank: `lengths` can tell more of any other."""

LENGTH = Primitive(
    "length",
    shape=lambda x, axis: (),
    dtype=lambda x, axis: INDEX,
    evaluate=lambda xp, x, axis: np.int64(np.shape(x)[axis]),
)


def extent(size: Size) -> Node:
    """The value of a symbolic size."""
    node = EXTENT(type=Type(INDEX, ()), size=size)
    node.known = np.array(size, object)
    return node


def length(x: Node, axis: int) -> Length:
    dim = x.shape[axis]
    if isinstance(dim, int):
        return dim
    return LENGTH(x, axis=axis % x.rank) if dim == UNKNOWN else extent(dim)


def lengths(x: Node) -> list[Length]:
    return [length(x, axis) for axis in range(x.rank)]


def total(factors: Iterable[Length]) -> Length:
    """The product of lengths."""
    result: Length = 1
    for factor in factors:
        result = factor if isinstance(result, int) and result == 1 else result * factor
    return result


def dim_of(scalar: Length) -> Dim:
    """As much as is known of an integer scalar."""
    if not isinstance(scalar, Node):
        return int(scalar)
    dim: Dim = UNKNOWN if scalar.known is None else scalar.known.item()
    return dim


def as_length(scalar: Length) -> Length:
    """The simplest form of an integer scalar."""
    dim = dim_of(scalar)
    if isinstance(dim, int):
        return dim
    return cast(scalar, INDEX) if isinstance(scalar, Node) and dim == UNKNOWN else extent(dim)


def as_node(scalar: Length) -> Node:
    simplest = as_length(scalar)
    return simplest if isinstance(simplest, Node) else constant(simplest, INDEX)
