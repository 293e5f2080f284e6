"""Images at another size.

TensorFlow 1 puts output pixel `i` at `i * scale` in the input, so the picture drifts up and to the
left. Trained models have learnt that drift, so it is kept unless `half_pixel_centers` is given.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import FLOOR, INDEX, MAXIMUM, MINIMUM, SELECT, Length, Node, as_node

from ..framework import Tensor, apply, convert_to_tensor, define, dtypes, name_scope, record
from ..ops.indexing import gather_along
from ..ops.shaping import expand_dims, squeeze, with_rank
from .geometry import pad_to_bounding_box
from .layout import COLUMNS, ROWS, as_float, image_argument, pixel_count, require

__all__ = [
    "ResizeMethod",
    "resize",
    "resize_area",
    "resize_bicubic",
    "resize_bilinear",
    "resize_image_with_pad",
    "resize_images",
    "resize_nearest_neighbor",
]

_CUBIC_STEPS = 1024  # TensorFlow looks its cubic weights up in a table of this many.


class ResizeMethod:
    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


class _Axis(NamedTuple):
    """The rows or the columns of a batch, and the number that they are to become."""

    number: int
    old: Length
    new: Length
    aligns_corners: bool
    centres_pixels: bool

    def scale(self) -> Node:
        old, new = as_float(self.old), as_float(self.new)
        return SELECT(new > 1, (old - 1) / (new - 1), old) if self.aligns_corners else old / new

    def places(self, shift: float = 0) -> Node:
        """The point in the input that lies `shift` after the start of each output pixel."""
        return (engine.iota(self.new, np.float32) + shift) * self.scale()

    def sources(self) -> tuple[Node, Node]:
        """The input pixel before each output pixel, and how far it is on the way to the next."""
        places = self.places(0.5) - 0.5 if self.centres_pixels else self.places()
        return FLOOR(places), places - FLOOR(places)

    def inside(self, positions: Node) -> Node:
        """The edge goes on for ever."""
        return engine.clip(engine.cast(positions, INDEX), 0, self.old - 1)

    def pick(self, x: Node, positions: Node) -> Node:
        return gather_along(x, self.inside(positions), self.number)

    def across(self, weights: Node) -> Node:
        return engine.expand_dims(weights, range(1, 4 - self.number))


def _nearest(x: Node, *axes: _Axis) -> Node:
    for axis in axes:
        places = axis.places(0.5 * axis.centres_pixels)
        x = axis.pick(x, FLOOR(places + 0.5 * axis.aligns_corners))
    return x


def _bilinear(x: Node, rows: _Axis, columns: _Axis) -> Node:
    """Rows are picked before they are widened, and columns after: floats are gathered faster.

    A row's channels are laid end to end, since loops over three numbers at a time are slow.
    """
    count, _, _, depth = engine.lengths(x)
    lines = engine.reshape(x, [count, rows.old, engine.total([columns.old, depth])])
    width, (left, across) = engine.total([columns.new, depth]), columns.sources()

    def each_channel(values: Node) -> Node:
        return engine.reshape(engine.broadcast(values, [columns.new, depth]), [width])

    def pick(lines: Node, positions: Node) -> Node:
        starts = engine.expand_dims(columns.inside(positions), 1) * as_node(depth)
        places = each_channel(starts + engine.iota(depth, INDEX))
        return gather_along(lines, places, 2)

    def blended(positions: Node) -> Node:
        picked = engine.cast(rows.pick(lines, positions), np.float32)
        first, second = pick(picked, left), pick(picked, left + engine.SIGN(across))
        return first + (second - first) * each_channel(engine.expand_dims(across, 1))

    top, down = rows.sources()
    upper, lower = blended(top), blended(top + engine.SIGN(down))
    result = upper + (lower - upper) * engine.expand_dims(down, 1)
    return engine.reshape(result, [count, rows.new, columns.new, depth])


def _cubic_weights(axis: _Axis, before: Node, way: Node) -> list[Node]:
    """Keys's kernel at the four nearest pixels."""
    a = -0.5 if axis.centres_pixels else -0.75
    way = engine.RINT(way * _CUBIC_STEPS) / _CUBIC_STEPS
    near = [((a + 2) * d - (a + 3)) * d * d + 1 for d in (way, 1 - way)]
    far = [((a * d - 5 * a) * d + 8 * a) * d - 4 * a for d in (1 + way, 2 - way)]
    weights = [far[0], *near, far[1]]
    if not axis.centres_pixels:
        return weights
    # In this convention the pixels inside the image share all the weight.
    weights = [
        SELECT((before + step >= 0) & (before + step < as_float(axis.old)), weight, 0)
        for step, weight in enumerate(weights, -1)
    ]
    total = sum(weights[1:], weights[0])
    return [weight / total for weight in weights]


def _bicubic(x: Node, *axes: _Axis) -> Node:
    for axis in axes:
        before, way = axis.sources()
        first, *others = (
            engine.cast(axis.pick(x, before + step), np.float32) * axis.across(weight)
            for step, weight in enumerate(_cubic_weights(axis, before, way), -1)
        )
        x = sum(others, first)
    return x


def _area(x: Node, *axes: _Axis) -> Node:
    """Each input pixel counts by how much of it an output pixel covers."""
    x = engine.cast(x, np.float32)
    for axis in axes:
        starts = engine.expand_dims(engine.iota(axis.old, np.float32), 1)
        ends = SELECT(starts + 1 < as_float(axis.old), starts + 1, np.inf)
        covered = MINIMUM(ends, axis.places(1)) - MAXIMUM(starts, axis.places())
        order = [*engine.replaced(range(4), axis.number), axis.number]
        lines = engine.transpose(x, order)
        outer = engine.lengths(lines)[:-1]
        lines = engine.reshape(lines, [engine.total(outer), axis.old])
        means = lines @ (MAXIMUM(covered, 0) / axis.scale())
        x = engine.transpose(engine.reshape(means, [*outer, axis.new]), np.argsort(order))
    return x


def _define_resizing(op_type: str, resample: Callable[[Node, _Axis, _Axis], Node]) -> None:
    @define(op_type, "images size:index")
    def compose(
        images: Node, size: Node, *, align_corners: bool = False, half_pixel_centers: bool = False
    ) -> Node:
        if align_corners and half_pixel_centers:
            raise ValueError("takes align_corners or half_pixel_centers, not both")
        images, axes = with_rank(images, 4), []
        for number, new in enumerate(_height_and_width(size), 1):
            old = engine.length(images, number)
            has_pixels = MINIMUM(as_node(old), new) > 0
            images = require(images, has_pixels, "cannot resize {} pixels to {}", old, new)
            axes.append(_Axis(number, old, new, align_corners, half_pixel_centers))
        return resample(images, *axes)


def _height_and_width(size: Node) -> list[Length]:
    if size.dtype.kind != "i":
        raise TypeError(f"needs a size of integers, but got {size.dtype}")
    return engine.from_vector(engine.expect_shape(size, (2,)))


# In the order of ResizeMethod.
_METHODS: dict[str, Callable[[Node, _Axis, _Axis], Node]] = {
    "ResizeBilinear": _bilinear,
    "ResizeNearestNeighbor": _nearest,
    "ResizeBicubic": _bicubic,
    "ResizeArea": _area,
}
_METHOD_NAMES = {"bilinear": 0, "nearest": 1, "bicubic": 2, "area": 3}

for _op_type, _resample in _METHODS.items():
    _define_resizing(_op_type, _resample)


def _resizing(op_type: str) -> Callable[..., Tensor]:
    def function(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        attrs = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
        return apply(op_type, name, images, size, **attrs)

    return function


resize_bilinear = _resizing("ResizeBilinear")
resize_nearest_neighbor = _resizing("ResizeNearestNeighbor")
resize_bicubic = _resizing("ResizeBicubic")


def resize_area(
    images: Any, size: Any, align_corners: bool = False, name: str | None = None
) -> Tensor:
    return apply("ResizeArea", name, images, size, align_corners=align_corners)


@define("SizeWithin", "images:any size:index")
def _size_within(images: Node, size: Node) -> Node:
    """The largest size with the images' proportions that fits."""
    old = engine.cast(engine.to_vector(engine.lengths(images)[ROWS:-1]), np.float32)
    scale = engine.reduce(engine.MIN, engine.cast(size, np.float32) / old)
    return engine.cast(engine.RINT(scale * old), np.int32)


def resize_images(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: Any = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Gives float32, except from the nearest neighbour, or if the static size is right already."""
    if isinstance(size, int | np.integer) and method:
        # Before 0.11 the height and the width were two arguments.
        return resize_images(images, [size, method], int(align_corners), preserve_aspect_ratio)
    number = _METHOD_NAMES.get(method, method)
    if number not in range(len(_METHODS)):
        raise ValueError(f"method must be one of tf.image.ResizeMethod, not {method!r}")
    with name_scope(name, "resize", [images, size]):
        tensor = image_argument(images)
        size = convert_to_tensor(size, name="size")
        if size.dtype.base_dtype is not dtypes.int32 or not size.shape.is_compatible_with([2]):
            raise ValueError(f"size must be two int32 numbers, the height and the width: {size!r}")
        if preserve_aspect_ratio:
            size = apply("SizeWithin", None, tensor, size)
        known = size.node.value
        if known is not None and known.tolist() == tensor.shape.as_list()[ROWS:-1]:
            return tensor
        is_batch = tensor.shape.rank == 4
        batch = tensor if is_batch else expand_dims(tensor, 0)
        resized = apply(list(_METHODS)[number], None, batch, size, align_corners=align_corners)
        return resized if is_batch else squeeze(resized, [0])


resize = resize_images


@define("Letterbox", "images:any target_height:index target_width:index")
def _letterbox(images: Node, height: Node, width: Node) -> list[Node]:
    """The size that keeps the proportions, and the margins above it and to its left."""
    old = [as_float(engine.length(images, axis), np.float64) for axis in (ROWS, COLUMNS)]
    new = [as_float(pixel_count(side), np.float64) for side in (height, width)]
    ratio = MAXIMUM(old[0] / new[0], old[1] / new[1])
    exact = [side / ratio for side in old]
    margins = [(outer - inner) / 2 for outer, inner in zip(new, exact, strict=True)]
    return [engine.cast(x, np.int32) for x in (engine.stack(exact), *margins)]


def resize_image_with_pad(
    image: Any,
    target_height: Any,
    target_width: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    with name_scope(None, "resize_image_with_pad", [image]):
        image = image_argument(image)
        size, top, left = record("Letterbox", None, image, target_height, target_width).outputs
        resized = resize_images(image, size, method, align_corners)
        return pad_to_bounding_box(resized, top, left, target_height, target_width)
