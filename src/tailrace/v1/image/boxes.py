"""Bounding boxes, each (top, left, bottom, right) as fractions of the image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import (
    EQUAL,
    FLOOR,
    INDEX,
    MAX,
    MAXIMUM,
    MINIMUM,
    SELECT,
    UNKNOWN,
    Array,
    Node,
    Type,
)

from ..framework import Tensor, apply, define, either, name_scope, record
from ..ops.random import random_uniform
from ..ops.shaping import with_rank
from ..runtime.hosted import define_host
from .layout import as_float, channels, require

__all__ = [
    "crop_and_resize",
    "draw_bounding_boxes",
    "non_max_suppression",
    "sample_distorted_bounding_box",
]

# Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia, all opaque.
_HALVES = ["220", "002", "200", "020", "101", "110", "100", "001", "022", "202"]
_COLORS = np.array([[*map(int, color), 2] for color in _HALVES], np.float32) / 2


@define("DrawBoundingBoxesV2", "images boxes:any colors:any", differentiable=False)
def _draw(images: Node, boxes: Node, colors: Node) -> Node:
    """A later box is drawn over an earlier one."""
    images, colors = with_rank(images, 4), with_rank(colors, 2)
    if images.dtype.kind != "f":
        raise TypeError(f"needs floats, but got {images.dtype}: use tf.image.convert_image_dtype")
    sides = channels(engine.expand_dims(with_rank(boxes, 3), [1, 2]), 4)
    inside, on_line = [], []
    for axis, first, last in ((1, sides[0], sides[2]), (2, sides[1], sides[3])):
        size = engine.length(images, axis)
        places = engine.expand_dims(engine.positions(images, axis), -1)
        start, end = (engine.cast(x * as_float(size - 1, x.dtype), np.int32) for x in (first, last))
        inside.append((start <= places) & (places <= end))
        on_line.append(EQUAL(places, start) | EQUAL(places, end))
    is_drawn = inside[0] & inside[1] & (on_line[0] | on_line[1])
    number = engine.reduce(MAX, SELECT(is_drawn, engine.positions(is_drawn, 3, INDEX), -1), 3)
    depth = engine.length(images, 3)
    palette = engine.take(engine.cast(colors, images.dtype), 1, 0, depth)
    palette = SELECT(EQUAL(engine.as_node(depth), 1), 1, palette)  # Grey images get white.
    ink = engine.GATHER(palette, engine.squeeze(number, 3) % engine.length(colors, 0))
    return engine.expect_shape(SELECT(number >= 0, ink, images), images.shape)


def draw_bounding_boxes(
    images: Any, boxes: Any, name: str | None = None, colors: Any = None
) -> Tensor:
    colors = _COLORS if colors is None else colors
    return apply("DrawBoundingBoxesV2", name or "DrawBoundingBoxes", images, boxes, colors)


class SampleDistortedBoundingBox(NamedTuple):
    begin: Tensor
    size: Tensor
    bboxes: Tensor


def _whole_number(draw: Node, low: Node, high: Node) -> Node:
    return MINIMUM(low + FLOOR(draw * (high - low + 1)), high)


def _attempts(
    draws: Node, height: Node, width: Node, ratios: Sequence[float], areas: Sequence[float]
) -> tuple[list[Node], Node]:
    """A column for each side of some random crops, in pixels, and which of them are allowed."""
    for_ratio, for_size, for_top, for_left = channels(draws, 4)
    ratio = ratios[0] + for_ratio * (ratios[1] - ratios[0])
    least, most = (height * width * share for share in areas)
    shortest, tallest = (engine.RINT(engine.SQRT(area / ratio)) for area in (least, most))
    tallest = MINIMUM(tallest, MINIMUM(height, FLOOR((width + 0.499) / ratio)))
    rows = _whole_number(for_size, MINIMUM(shortest, tallest), tallest)
    columns = engine.RINT(rows * ratio)
    area = rows * columns
    top, left = FLOOR(for_top * (height - rows + 1)), FLOOR(for_left * (width - columns + 1))
    return [top, left, top + rows, left + columns], (least <= area) & (area <= most) & (area > 0)


@define(
    "SampleDistortedBoundingBox",
    "image_size:index bounding_boxes:any min_object_covered:any draws:any",
    differentiable=False,
)
def _sample_box(
    image_size: Node, boxes: Node, covered: Node, draws: Node, *, needs_boxes: bool, **ranges: Any
) -> list[Node]:
    """The first attempt that covers enough of some box, or else the whole image."""
    height, width, _ = channels(engine.cast(with_rank(image_size, 1), draws.dtype), 3)
    whole = engine.concat([height, width] * 2, 0)
    frame = engine.constant([[0, 0, 1, 1]], draws.dtype)
    boxes = engine.reshape(engine.cast(boxes, draws.dtype), [-1, 4])
    boxes = engine.check(boxes, (boxes >= 0) & (boxes <= 1), "a box's {} is not in [0, 1]", boxes)
    has_boxes = engine.as_node(engine.length(boxes, 0)) > 0
    if needs_boxes:
        problem = "got no boxes: pass use_image_if_no_bounding_boxes=True"
        boxes = engine.check(boxes, has_boxes, problem)
    boxes = FLOOR(engine.concat([boxes, SELECT(has_boxes, 0, frame)], 0) * whole)
    top, left, bottom, right = map(engine.swap_last_axes, channels(boxes, 4))

    crop, is_allowed = _attempts(draws, height, width, **ranges)
    rows = MAXIMUM(MINIMUM(bottom, crop[2]) - MAXIMUM(top, crop[0]), 0)
    columns = MAXIMUM(MINIMUM(right, crop[3]) - MAXIMUM(left, crop[1]), 0)
    area = (bottom - top) * (right - left)
    covers = (area >= 1) & (rows * columns >= area * engine.cast(covered, area.dtype))
    is_good = engine.cast(engine.reduce(MAX, covers & is_allowed, 1), np.int32)
    first = engine.arg_extremum(
        engine.concat([is_good, engine.constant([1], np.int32)], 0), 0, True
    )
    chosen = engine.GATHER(engine.concat([engine.concat(crop, 1), frame * whole], 0), first)
    begin, end = (engine.cast(engine.take(chosen, 0, i, 2), image_size.dtype) for i in (0, 2))
    return [
        engine.concat([begin, engine.constant([0], begin.dtype)], 0),
        engine.concat([end - begin, engine.constant([-1], begin.dtype)], 0),
        engine.reshape(chosen / whole, [1, 1, 4]),
    ]


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> SampleDistortedBoundingBox:
    """A random crop, as the arguments of `tf.slice` and as a box to draw."""
    ratios = [0.75, 1.33] if aspect_ratio_range is None else list(map(float, aspect_ratio_range))
    areas = [0.05, 1.0] if area_range is None else list(map(float, area_range))
    if len(ratios) != 2 or min(ratios) <= 0:
        raise ValueError(f"aspect_ratio_range must be two positive numbers, not {ratios}")
    if len(areas) != 2 or min(areas) <= 0 or max(areas) > 1:
        raise ValueError(f"area_range must be two numbers in (0, 1], not {areas}")
    with name_scope(name, "sample_distorted_bounding_box", [image_size, bounding_boxes]):
        both = (seed or 0) + (seed2 or 0) * 65_537
        draws = random_uniform([max_attempts or 100, 4], seed=both or None)
        given = image_size, bounding_boxes, min_object_covered, draws
        attrs = {
            "ratios": ratios,
            "areas": areas,
            "needs_boxes": not use_image_if_no_bounding_boxes,
        }
        op = record("SampleDistortedBoundingBox", None, *given, **attrs)
    return SampleDistortedBoundingBox(*op.outputs)


@define("CropAndResize", "image:any boxes:any box_ind:index crop_size:index")
def _crop_and_resize(
    image: Node, boxes: Node, owners: Node, size: Node, *, method: str, extrapolation_value: float
) -> Node:
    """The corners of a box are the centres of its crop's corner pixels."""
    count, height, width, depth = engine.lengths(with_rank(image, 4))
    sides = channels(engine.cast(with_rank(boxes, 2), np.float32), 4)
    taps, inside = [], []
    for axis, new in enumerate(engine.from_vector(engine.expect_shape(size, (2,)))):
        last, steps = as_float((height, width)[axis] - 1), as_float(new) - 1
        steps = require(steps, steps >= 0, "cannot make a crop of {} pixels", new)
        start, span = sides[axis] * last, (sides[axis + 2] - sides[axis]) * last
        way = SELECT(steps > 0, engine.iota(new, np.float32), 0.5)
        places = engine.expand_dims(start + way * (span / MAXIMUM(steps, 1)), 2 - axis)
        inside.append((places >= 0) & (places <= last))
        places = SELECT(inside[-1], places, 0)
        before = FLOOR(places + 0.5 if method == "nearest" else places)
        pair = [(before, 1 - (places - before)), (MINIMUM(before + 1, last), places - before)]
        taps.append([(before, engine.constant(1, np.float32))] if method == "nearest" else pair)
    pixels = engine.reshape(image, [engine.total([count, height, width]), depth])
    owners = engine.cast(engine.within(with_rank(owners, 1), count, "box_ind"), INDEX)
    terms = []
    for row, row_weight in taps[0]:
        starts = (engine.expand_dims(owners, [1, 2]) * height + engine.cast(row, INDEX)) * width
        for column, weight in taps[1]:
            picked = engine.GATHER(pixels, starts + engine.cast(column, INDEX))
            terms.append(
                engine.cast(picked, np.float32) * engine.expand_dims(row_weight * weight, -1)
            )
    is_inside = engine.expand_dims(inside[0] & inside[1], -1)
    return SELECT(is_inside, sum(terms[1:], terms[0]), extrapolation_value)


def crop_and_resize(
    image: Any,
    boxes: Any,
    box_ind: Any = None,
    crop_size: Any = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: Any = None,
) -> Tensor:
    if method not in ("bilinear", "nearest"):
        raise ValueError(f"method is 'bilinear' or 'nearest', not {method!r}")
    given = image, boxes, either(box_ind=box_ind, box_indices=box_indices), crop_size
    attrs = {"method": method, "extrapolation_value": extrapolation_value}
    return apply("CropAndResize", name, *given, **attrs)


def _selection_type(boxes: Node, scores: Node, *_: Node) -> Type:
    engine.unify_shapes(boxes.type.shape, (*with_rank(scores, 1).shape, 4))
    return Type(np.dtype(np.int32), (UNKNOWN,))


@define_host(
    "NonMaxSuppressionV3",
    "boxes:any scores:any max_output_size:index iou_threshold:any score_threshold:any",
    _selection_type,
)
def _suppress(boxes: Array, scores: Array, most: Array, overlap: Array, least: Array) -> list[int]:
    """In Python, because each choice depends on all those before it."""
    if boxes.shape != (len(scores), 4):
        raise ValueError(f"got {len(scores)} scores for boxes of the shape {list(boxes.shape)}")
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = np.prod(high - low, axis=1)
    left = np.argsort(-scores, stable=True)[: np.count_nonzero(scores > least)]
    chosen: list[int] = []
    while len(left) and len(chosen) < most:
        best, left = left[0], left[1:]
        chosen.append(best)
        sides = np.minimum(high[left], high[best]) - np.maximum(low[left], low[best])
        shared = np.prod(np.maximum(sides, 0), axis=1)
        left = left[shared <= overlap * (areas[left] + areas[best] - shared)]
    return chosen


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The numbers of the best boxes, leaving out any that overlaps a better one too much."""
    given = boxes, scores, max_output_size, iou_threshold, score_threshold
    with name_scope(name, "non_max_suppression", given):
        return apply("NonMaxSuppressionV3", None, *given)
