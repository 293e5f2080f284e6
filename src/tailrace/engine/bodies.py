"""What loops and branches share: tracing a body, and the types that its results may take."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from .arrangement import full
from .bundles import INNER, PART
from .node import Node, parameter, topological_order
from .program import Program
from .sizes import LENGTH, SHAPE, Length, extent, length
from .types import UNKNOWN, Array, Shape, Type

UNWRITTEN = np.dtype("V1")
"""The dtype of a buffer whose elements have no shape yet: a vector with an entry for each."""


class Outcome(NamedTuple):
    results: Sequence[Node]
    effects: Sequence[Node] = ()


Routine: TypeAlias = Callable[[Sequence[Node]], Outcome]
"""Builds a body from its arguments and no other nodes. It may be called any number of times."""


class Subprogram(Protocol):
    """How an executor hands a Program to the meaning of the compound that holds it."""

    def __call__(self, feeds: Sequence[Any]) -> list[Array]: ...

    def empty_stacks(self) -> list[Array]:
        """Each result, stacked over no calls at all."""


def stand_in(node: Node) -> Node:
    """A parameter of which as much is known as of the node, short of a constant's value."""
    result = parameter(node.type)
    result.known = node.known if node.value is None else None
    return result


def trace(routine: Routine, feeds: Sequence[Node], invariants: Sequence[Node] = ()) -> Program:
    """The last feeds stand for the invariants, of which constants go straight into the body."""
    first = len(feeds) - len(invariants)
    rest = [x if x.value is not None else feeds[first + i] for i, x in enumerate(invariants)]
    results, effects = routine([*feeds[:first], *rest])
    return Program(feeds, (), results, effects=effects)


def widest(a: Type, b: Type) -> Type:
    """The type of a value that is of one type or the other."""
    if a.dtype != b.dtype:
        raise TypeError(f"needs one dtype on every path, but got {a.dtype} and {b.dtype}")
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return Type(a.dtype, None)
    return Type(
        a.dtype, tuple(x if x == y else UNKNOWN for x, y in zip(a.shape, b.shape, strict=True))
    )


def certain_lengths(shape: Shape | None) -> list[Length]:
    """The shape of a value that only fills a place: empty along the axes that data decides."""
    return [x if isinstance(x, int) else 0 if x == UNKNOWN else extent(x) for x in shape or ()]


def fitted(buffer: Node, like: Type) -> Node:
    """An unwritten buffer as zeros, with elements like those of a written one; else the node."""
    if buffer.dtype != UNWRITTEN or like.dtype == UNWRITTEN or like.shape is None:
        return buffer
    return full([length(buffer, 0), *certain_lengths(like.shape[1:])], blank(like), like.dtype)


def blank(type: Type) -> Any:
    return b"" if type.dtype.kind in "OV" else 0


def residuals(backward: Sequence[Node], forward: Collection[Node]) -> list[Node]:
    """The values to keep from a forward pass: its nodes that the backward one uses.

    Where only a length or a part of such a node is used, that is kept in its place.
    """

    def is_kept(node: Node) -> bool:
        is_aspect = node.primitive in (PART, INNER, LENGTH, SHAPE)
        return node in forward or (is_aspect and node.inputs[0] in forward)

    used = [x for node in topological_order(backward, skip=is_kept) for x in node.inputs]
    return [x for x in dict.fromkeys([*backward, *used]) if is_kept(x)]
