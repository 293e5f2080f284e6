"""Flips, turns, crops and margins: pixels move, and keep their values."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import MAXIMUM, MINIMUM, SELECT, Length, Node, as_node

from ..framework import Tensor, apply, convert_to_tensor, define, dtypes, name_scope
from ..ops.joining import reverse
from ..ops.random import random_uniform
from ..ops.shaping import lengths_in, shape, with_rank
from .layout import COLUMNS, ROWS, as_float, image_argument, pixel_count, require

__all__ = [
    "central_crop",
    "crop_to_bounding_box",
    "flip_left_right",
    "flip_up_down",
    "pad_to_bounding_box",
    "random_crop",
    "random_flip_left_right",
    "random_flip_up_down",
    "resize_image_with_crop_or_pad",
    "resize_with_crop_or_pad",
    "rot90",
    "transpose",
    "transpose_image",
]


def flip_left_right(image: Any) -> Tensor:
    with name_scope(None, "flip_left_right", [image]):
        return reverse(image_argument(image), [COLUMNS])


def flip_up_down(image: Any) -> Tensor:
    with name_scope(None, "flip_up_down", [image]):
        return reverse(image_argument(image), [ROWS])


@define("FlipSome", "image draws:any")
def _flip_some(image: Node, draws: Node, *, axis: int) -> Node:
    # TensorFlow reads its draw one way for an image, and the other way for a batch.
    flips = engine.expand_dims(draws > 0.5, [1, 2, 3]) if draws.rank else draws < 0.5
    return engine.expect_shape(SELECT(flips, engine.flip(image, axis), image), image.shape)


def _random_flip(name: str, image: Any, axis: int, seed: int | None) -> Tensor:
    with name_scope(None, name, [image]) as scope:
        image = image_argument(image)
        draws = random_uniform(shape(image)[:ROWS], seed=seed)
        return apply("FlipSome", scope, image, draws, axis=axis)


def random_flip_left_right(image: Any, seed: int | None = None) -> Tensor:
    """Each image of a batch has its own even chance."""
    return _random_flip("random_flip_left_right", image, COLUMNS, seed)


def random_flip_up_down(image: Any, seed: int | None = None) -> Tensor:
    return _random_flip("random_flip_up_down", image, ROWS, seed)


@define("TransposeImage", "image")
def _transpose(image: Node) -> Node:
    return engine.transpose(image, [*range(image.rank - 3), COLUMNS, ROWS, -1])


def transpose(image: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "transpose", [image]) as scope:
        return apply("TransposeImage", scope, image_argument(image))


transpose_image = transpose


def _turned(image: Node, turns: int) -> Node:
    for _ in range(turns):
        image = _transpose(engine.flip(image, COLUMNS))
    return image


@define("Rot90", "image k:index")
def _rot90(image: Node, k: Node) -> Node:
    turns = with_rank(k, 0) % 4
    if turns.value is not None:
        return _turned(image, int(turns.value))
    # The four results differ in shape, so one is chosen while they are flat.
    flat = [engine.reshape(_turned(image, n), [engine.element_count(image)]) for n in range(4)]
    *batch, height, width, depth = engine.lengths(image)
    if image.shape[ROWS] != image.shape[COLUMNS] or not isinstance(height, int):
        is_even, sides = engine.EQUAL(turns % 2, 0), (as_node(height), as_node(width))
        height, width = SELECT(is_even, *sides), SELECT(is_even, *sides[::-1])
    chosen = engine.GATHER(engine.stack(flat), turns)
    return engine.reshape(chosen, [*batch, height, width, depth])


def rot90(image: Any, k: Any = 1, name: str | None = None) -> Tensor:
    """`k` quarter turns anticlockwise."""
    with name_scope(name, "rot90", [image, k]) as scope:
        return apply("Rot90", scope, image_argument(image), k)


def _fitting(x: Node, offset: Length, inner: Length, outer: Length) -> Node:
    start, size = as_node(offset), as_node(inner)
    fits = (start >= 0) & (size > 0) & (start + size <= outer)
    return require(x, fits, "{} pixels from position {} do not fit in {}", inner, offset, outer)


def _cropped(x: Node, axis: int, offset: Length, size: Length) -> Node:
    return engine.take(_fitting(x, offset, size, engine.length(x, axis)), axis, offset, size)


def _padded(x: Node, axis: int, offset: Length, size: Length) -> Node:
    return engine.spread(_fitting(x, offset, engine.length(x, axis), size), axis, offset, size)


@define("CropToBoundingBox", "image *box:index")
def _crop_to_box(image: Node, *box: Node) -> Node:
    top, left, height, width = map(pixel_count, box)
    return _cropped(_cropped(image, ROWS, top, height), COLUMNS, left, width)


def crop_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    box = offset_height, offset_width, target_height, target_width
    with name_scope(None, "crop_to_bounding_box", [image]) as scope:
        return apply("CropToBoundingBox", scope, image_argument(image), box)


@define("PadToBoundingBox", "image *box:index")
def _pad_to_box(image: Node, *box: Node) -> Node:
    top, left, height, width = map(pixel_count, box)
    return _padded(_padded(image, ROWS, top, height), COLUMNS, left, width)


def pad_to_bounding_box(
    image: Any, offset_height: Any, offset_width: Any, target_height: Any, target_width: Any
) -> Tensor:
    box = offset_height, offset_width, target_height, target_width
    with name_scope(None, "pad_to_bounding_box", [image]) as scope:
        return apply("PadToBoundingBox", scope, image_argument(image), box)


@define("CropOrPad", "image target_height:index target_width:index")
def _crop_or_pad(image: Node, height: Node, width: Node) -> Node:
    for axis, target in ((ROWS, pixel_count(height)), (COLUMNS, pixel_count(width))):
        size = as_node(engine.length(image, axis))
        image = _cropped(image, axis, MAXIMUM(size - target, 0) // 2, MINIMUM(size, target))
        image = _padded(image, axis, MAXIMUM(target - size, 0) // 2, target)
    return image


def resize_image_with_crop_or_pad(image: Any, target_height: Any, target_width: Any) -> Tensor:
    """The middle of the image, or the image in the middle of zeros."""
    with name_scope(None, "resize_image_with_crop_or_pad", [image]) as scope:
        return apply("CropOrPad", scope, image_argument(image), target_height, target_width)


resize_with_crop_or_pad = resize_image_with_crop_or_pad


@define("CentralCrop", "image")
def _central_crop(image: Node, *, fraction: float) -> Node:
    for axis in (ROWS, COLUMNS):
        size = engine.length(image, axis)
        whole = as_float(size, np.float64)
        margin = engine.cast((whole - whole * fraction) / 2, engine.INDEX)
        image = engine.take(image, axis, margin, size - margin * 2)
    return image


def central_crop(image: Any, central_fraction: float) -> Tensor:
    if not 0 < central_fraction <= 1:
        raise ValueError(f"central_fraction must be in (0, 1], but is {central_fraction}")
    with name_scope(None, "central_crop", [image]) as scope:
        return apply("CentralCrop", scope, image_argument(image), fraction=float(central_fraction))


@define("RandomCrop", "value size:index draws:index")
def _random_crop(value: Node, size: Node, draws: Node) -> Node:
    sizes = lengths_in(size)
    value = with_rank(value, len(sizes))
    for axis, (taken, draw) in enumerate(zip(sizes, engine.from_vector(draws), strict=True)):
        whole = engine.length(value, axis)
        room = as_node(whole) - taken
        value = engine.check(
            value, room >= 0, "cannot crop {} from {}", *map(as_node, (taken, whole))
        )
        start = as_node(draw) % (MAXIMUM(room, 0) + 1) if engine.dim_of(room) != 0 else 0
        value = _run_of(value, axis, start, taken)
    return value


def _run_of(value: Node, axis: int, start: Length, taken: Length) -> Node:
    """A slice, taken with the later axes end to end: loops over three channels are slow."""
    dims = engine.lengths(value)
    outer, inner = dims[:axis], engine.total(dims[axis + 1 :])
    lines = engine.reshape(value, [*outer, engine.total([dims[axis], inner])])
    run = engine.take(lines, axis, engine.total([start, inner]), engine.total([taken, inner]))
    return engine.reshape(run, [*outer, taken, *dims[axis + 1 :]])


def random_crop(value: Any, size: Any, seed: int | None = None, name: str | None = None) -> Tensor:
    """A block of the shape `size`, from anywhere in a tensor of any rank."""
    with name_scope(name, "random_crop", [value, size]) as scope:
        size = convert_to_tensor(size, dtypes.int32, "size")
        draws = random_uniform(shape(size), 0, dtypes.int32.max, dtypes.int32, seed)
        return apply("RandomCrop", scope, value, size, draws)
