"""How the indices of a view map to the indices of what it views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from tailrace import engine
from tailrace.engine import Dim, Node, Shape

from .kernels import Access, Axis, Buffer, Index, along

Indices: TypeAlias = Sequence[Index]


def element(buffer: Buffer, shape: Shape, indices: Indices) -> Access:
    return Access(buffer, tuple(i for i, dim in zip(indices, shape, strict=True) if dim != 1))


def loops_over(shape: Shape) -> tuple[tuple[Axis, ...], list[Index]]:
    """A loop for each dimension that is longer than 1, and the indices that they give."""
    indices = [Index() if dim == 1 else along(Axis(dim)) for dim in shape]
    return tuple(index.axis for index in indices if index.axis), indices


def broadcast_indices(shape: Shape, indices: Indices) -> list[Index]:
    trailing = indices[len(indices) - len(shape) :]
    return [Index() if dim == 1 else index for dim, index in zip(shape, trailing, strict=True)]


def under_slice(node: Node, indices: Indices) -> Indices:
    """Where an element of the shorter side of a slice or a spread lies in the longer."""
    axis, start = node.attrs["axis"], engine.resolve(engine.dim_of(node.inputs[1]), ())
    return engine.replaced(indices, axis, indices[axis].scaled(node.attrs["step"], start))


def under_window(node: Node, indices: Indices) -> Indices:
    """Where an element of a window lies in the image."""
    strides, dilations = node.attrs["strides"], node.attrs["dilations"]
    places, offsets = indices[1 : len(strides) + 1], indices[len(strides) + 1 : -1]
    spatial = [
        place.scaled(stride).plus(offset.scaled(dilation))
        for place, stride, offset, dilation in zip(places, strides, offsets, dilations, strict=True)
    ]
    return [indices[0], *spatial, indices[-1]]


def merged_indices(coarse: Shape, fine: Shape, indices: Indices) -> list[Index] | None:
    """Indices into `fine` as indices into `coarse`, if each of its dimensions is a run of them."""
    pending = [(dim, index) for dim, index in zip(fine, indices, strict=True) if dim != 1]
    merged = []
    for wanted in reversed(coarse):
        covered: Dim = 1
        position = Index()
        while covered != wanted:
            if not pending:
                return None
            dim, index = pending.pop()
            position, covered = index.scaled(covered).plus(position), covered * dim
        merged.append(position)
    return None if pending else merged[::-1]
