"""Sliding windows and their adjoint, of which pooling is a composition.

Both take [rows, *spatial, channels] on one side and [rows, *places, *window, channels] on the
other. Element `k` of the window at place `p` is element `p * stride + k * dilation` of its axis.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .arrangement import integers, shape_from
from .elementwise import NUMBERS, common_dtype
from .node import Node, Primitive
from .sizes import Length, as_node, lengths
from .types import UNKNOWN, Dim, Shape, ShapeError, SizeNeeded, show, unify

Steps: TypeAlias = tuple[int, ...]


def span(size: int, dilation: int) -> int:
    """The distance that a window covers, gaps included."""
    return (size - 1) * dilation + 1


def _places(whole: Dim, size: int, stride: int, dilation: int) -> Dim:
    """How many windows fit along an axis."""
    if not isinstance(whole, int):
        if whole != UNKNOWN:
            raise SizeNeeded
        return UNKNOWN
    if whole < span(size, dilation):
        raise ShapeError(f"cannot fit a window of {span(size, dilation)} into a length of {whole}")
    return (whole - span(size, dilation)) // stride + 1


def windowed(shape: Shape, window: Steps, strides: Steps, dilations: Steps) -> Shape:
    if len(shape) != len(window) + 2:
        raise ShapeError(f"needs rank {len(window) + 2}, but got the shape {show(shape)}")
    return (shape[0], *map(_places, shape[1:-1], window, strides, dilations), *window, shape[-1])


def window_view(x: Any, window: Steps, strides: Steps, dilations: Steps) -> Any:
    rows, *spatial, channels = x.strides
    steps = np.multiply([spatial, spatial], [strides, dilations]).ravel()
    shape = integers(windowed(x.shape, window, strides, dilations))
    return np.lib.stride_tricks.as_strided(x, shape, (rows, *steps, channels))


WINDOWS = Primitive(
    "windows",
    shape=lambda x, **attrs: windowed(x.shape, **attrs),
    evaluate=lambda xp, x, **attrs: window_view(x, **attrs),
    gradient=lambda grad, out, x, window, strides, dilations: [
        overlap_add(grad, lengths(x)[1:-1], strides, dilations)
    ],
)


def windows(
    x: Node, window: Sequence[int], strides: Sequence[int], dilations: Sequence[int]
) -> Node:
    """Every window that lies wholly inside `x`."""
    return WINDOWS(x, window=tuple(window), strides=tuple(strides), dilations=tuple(dilations))


def _window_of(patches: Shape) -> Steps:
    return integers(patches[len(patches) // 2 : -1])


def _overlapped(patches: Shape, spatial: Shape, strides: Steps, dilations: Steps) -> Shape:
    shape = (patches[0], *spatial, patches[-1])
    fitting = windowed(shape, _window_of(patches), strides, dilations)
    if None in map(unify, fitting[1:-1], patches[1:-1]):
        raise ShapeError(f"the windows of {show(shape)} are {show(fitting)}, not {show(patches)}")
    return shape


def add_to_windows(view: Any, patches: Any) -> None:
    """Elements overlap neither within one window nor at one offset: loop over the fewer."""
    window = _window_of(patches.shape)
    places = view.shape[1 : len(window) + 1]
    skipped, loop = (
        (1, places) if math.prod(places) < math.prod(window) else (len(window) + 1, window)
    )
    for position in np.ndindex(loop):
        index = (*[slice(None)] * skipped, *position)
        view[index] += patches[index]


def _overlap_add(xp: Any, patches: Any, *spatial: Any, strides: Steps, dilations: Steps) -> Any:
    shape = _overlapped(patches.shape, integers(spatial), strides, dilations)
    result = np.zeros(integers(shape), patches.dtype)
    add_to_windows(window_view(result, _window_of(patches.shape), strides, dilations), patches)
    return result


OVERLAP_ADD: Primitive = Primitive(
    "overlap_add",
    shape=lambda patches, *spatial, **attrs: _overlapped(
        patches.shape, shape_from(spatial), **attrs
    ),
    dtype=lambda patches, *spatial, **_: common_dtype([patches], NUMBERS),
    evaluate=_overlap_add,
    gradient=lambda grad, out, patches, *spatial, strides, dilations: [
        windows(grad, _window_of(patches.shape), strides, dilations)
    ],
)


def overlap_add(
    patches: Node, spatial: Sequence[Length], strides: Sequence[int], dilations: Sequence[int]
) -> Node:
    """The reverse of `windows`: add each window into its place among zeros."""
    dims = map(as_node, spatial)
    return OVERLAP_ADD(patches, *dims, strides=tuple(strides), dilations=tuple(dilations))
