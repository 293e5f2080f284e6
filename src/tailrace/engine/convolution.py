"""Convolution and its two adjoints: one sum of products, solved for each of its three sides.

An image is [rows, *spatial, inputs], a filter [*window, inputs, outputs] and a response
[rows, *places, outputs]. `padding` gives the zeros before and after each spatial axis of the image.
They are primitives, and not products of windows, since the windows need never be held all at once.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from .arrangement import integers, reshape, shape_from, swap_last_axes
from .elementwise import NUMBERS, common_dtype
from .node import Node, Primitive
from .sizes import as_node, length, lengths, total
from .slices import spread, take
from .types import Shape, ShapeError, show, unify
from .windows import Steps, add_to_windows, overlap_add, window_view, windowed, windows

Padding: TypeAlias = tuple[tuple[int, int], ...]
WINDOW_ELEMENTS_AT_ONCE = 1 << 20


def padded_lengths(spatial: Shape, padding: Padding) -> Shape:
    pairs = zip(spatial, padding, strict=False)
    return tuple(dim + sum(margins) if any(margins) else dim for dim, margins in pairs)


def _response(
    image: Shape, filter: Shape, strides: Steps, dilations: Steps, padding: Padding
) -> Shape:
    if not len(image) == len(filter) == len(strides) + 2 or unify(image[-1], filter[-2]) is None:
        raise ShapeError(f"cannot slide the filter {show(filter)} over {show(image)}")
    padded = (image[0], *padded_lengths(image[1:-1], padding), image[-1])
    places = windowed(padded, integers(filter[:-2]), strides, dilations)[: len(image) - 1]
    return (*places, filter[-1])


def _check(image: Shape, filter: Shape, response: Shape, **attrs: Any) -> None:
    fitting = _response(image, filter, **attrs)
    if len(fitting) != len(response) or None in map(unify, fitting, response):
        raise ShapeError(f"{show(image)} convolves to {show(fitting)}, not {show(response)}")


def _image(response: Shape, filter: Shape, spatial: Shape, **attrs: Any) -> Shape:
    _check(image := (response[0], *spatial, filter[-2]), filter, response, **attrs)
    return image


def _filter(image: Shape, response: Shape, window: Steps, **attrs: Any) -> Shape:
    _check(image, filter := (*window, image[-1], response[-1]), response, **attrs)
    return filter


def _blocks(response: Shape, filter: Shape) -> Iterator[tuple[slice, ...]]:
    """Runs of rows, or of the places within a large one, whose windows are few enough to copy."""
    steps, each = [], max(math.prod(integers(filter[:-1])), 1)
    for size in reversed(sizes := integers(response[:-1])):
        steps.append(max(WINDOW_ELEMENTS_AT_ONCE // each, 1))
        each *= max(size, 1)
    runs = (
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(sizes, reversed(steps), strict=True)
    )
    return itertools.product(*runs)


def _matrix(x: Any, row_axes: int) -> Any:
    return x.reshape(math.prod(x.shape[:row_axes]), math.prod(x.shape[row_axes:]))


def _patches(image: Any, window: Steps, strides: Steps, dilations: Steps, padding: Padding) -> Any:
    padded = np.pad(image, [(0, 0), *padding, (0, 0)]) if np.any(padding) else image
    return window_view(padded, window, strides, dilations)


def _convolve(xp: Any, image: Any, filter: Any, **attrs: Any) -> Any:
    response = np.empty(integers(_response(image.shape, filter.shape, **attrs)), image.dtype)
    patches = _patches(image, filter.shape[:-2], **attrs)
    for block in _blocks(response.shape, filter.shape):
        product = xp.matmul(_matrix(patches[block], len(block)), _matrix(filter, -1))
        response[block] = product.reshape(response[block].shape)
    return response


def _convolve_transposed(xp: Any, response: Any, filter: Any, *spatial: Any, **attrs: Any) -> Any:
    rows, *sizes, inputs = integers(
        _image(response.shape, filter.shape, integers(spatial), **attrs)
    )
    padding = attrs.pop("padding")
    padded = np.zeros(
        integers((rows, *padded_lengths(tuple(sizes), padding), inputs)), response.dtype
    )
    patches = window_view(padded, filter.shape[:-2], **attrs)
    for block in _blocks(response.shape, filter.shape):
        product = xp.matmul(_matrix(response[block], -1), _matrix(filter, -1).T)
        add_to_windows(patches[block], product.reshape(patches[block].shape))
    inside = (slice(before, before + n) for (before, _), n in zip(padding, sizes, strict=True))
    return padded[:, *inside]


def _filter_gradient(xp: Any, image: Any, response: Any, window: Steps, **attrs: Any) -> Any:
    filter = np.zeros(integers(_filter(image.shape, response.shape, window, **attrs)), image.dtype)
    patches = _patches(image, window, **attrs)
    for block in _blocks(response.shape, filter.shape):
        product = xp.matmul(_matrix(patches[block], len(block)).T, _matrix(response[block], -1))
        filter += product.reshape(filter.shape)
    return filter


def _dtype(a: Node, b: Node, *_: Node, **__: Any) -> np.dtype[Any]:
    return common_dtype([a, b], NUMBERS)


def _for_image(response: Node, filter: Node, image: Node, **attrs: Any) -> Node:
    return TRANSPOSED_CONVOLUTION(response, filter, *map(as_node, lengths(image)[1:-1]), **attrs)


def _for_filter(image: Node, response: Node, filter: Node, **attrs: Any) -> Node:
    return FILTER_GRADIENT(image, response, window=integers(filter.shape[:-2]), **attrs)


CONVOLUTION: Primitive = Primitive(
    "convolution",
    shape=lambda image, filter, **attrs: _response(image.shape, filter.shape, **attrs),
    dtype=_dtype,
    evaluate=_convolve,
    gradient=lambda grad, out, image, filter, **attrs: [
        _for_image(grad, filter, image, **attrs),
        _for_filter(image, grad, filter, **attrs),
    ],
)
TRANSPOSED_CONVOLUTION: Primitive = Primitive(
    "transposed_convolution",
    shape=lambda response, filter, *spatial, **attrs: _image(
        response.shape, filter.shape, shape_from(spatial), **attrs
    ),
    dtype=_dtype,
    evaluate=_convolve_transposed,
    gradient=lambda grad, out, response, filter, *spatial, **attrs: [
        CONVOLUTION(grad, filter, **attrs),
        _for_filter(grad, response, filter, **attrs),
    ],
)
FILTER_GRADIENT: Primitive = Primitive(
    "filter_gradient",
    shape=lambda image, response, **attrs: _filter(image.shape, response.shape, **attrs),
    dtype=_dtype,
    evaluate=_filter_gradient,
    gradient=lambda grad, out, image, response, window, **attrs: [
        _for_image(response, grad, image, **attrs),
        CONVOLUTION(image, grad, **attrs),
    ],
)
CONVOLUTIONS = (CONVOLUTION, TRANSPOSED_CONVOLUTION, FILTER_GRADIENT)


def sides(node: Node) -> tuple[Node, Node, Node]:
    """The image, the filter and the response: the node is one, and its operands the others."""
    first, second = node.inputs[:2]
    if node.primitive is CONVOLUTION:
        return first, second, node
    return (first, node, second) if node.primitive is FILTER_GRADIENT else (node, second, first)


def as_product(
    primitive: Primitive, first: Node, second: Node, *spatial: Node, **attrs: Any
) -> Node:
    """What one of the three would give, written as a matrix product of windows."""
    strides, dilations, padding = attrs["strides"], attrs["dilations"], attrs["padding"]

    def matrix(x: Node, row_axes: int = -1) -> Node:
        return reshape(x, [total(lengths(x)[:row_axes]), total(lengths(x)[row_axes:])])

    if primitive is TRANSPOSED_CONVOLUTION:
        product = matrix(first) @ swap_last_axes(matrix(second))
        patches = reshape(product, [*lengths(first)[:-1], *lengths(second)[:-1]])
        wholes = [size + sum(margins) for size, margins in zip(spatial, padding, strict=True)]
        image = overlap_add(patches, wholes, strides, dilations)
        for axis, ((before, _), size) in enumerate(zip(padding, spatial, strict=True), 1):
            image = take(image, axis, before, size)
        return image
    for axis, (before, after) in enumerate(padding, 1):
        if before or after:
            first = spread(first, axis, before, length(first, axis) + before + after)
    window, split = attrs.get("window") or integers(second.shape[:-2]), first.rank - 1
    patches, outputs = windows(first, window, strides, dilations), length(second, -1)
    if primitive is CONVOLUTION:
        return reshape(
            matrix(patches, split) @ matrix(second), [*lengths(patches)[:split], outputs]
        )
    product = swap_last_axes(matrix(patches, split)) @ matrix(second)
    return reshape(product, [*lengths(patches)[split:], outputs])
