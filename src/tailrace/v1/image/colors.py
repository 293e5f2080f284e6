"""Colour spaces, hue and saturation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import EQUAL, MAXIMUM, MINIMUM, SELECT, Node

from ..framework import Tensor, apply, define
from ..ops.elementwise import quotient_or_zero
from .layout import CHANNELS, channels
from .levels import converted, define_adjustment, random_delta, random_factor

__all__ = [
    "adjust_hue",
    "adjust_saturation",
    "grayscale_to_rgb",
    "hsv_to_rgb",
    "random_hue",
    "random_saturation",
    "rgb_to_grayscale",
    "rgb_to_hsv",
    "rgb_to_yiq",
    "rgb_to_yuv",
    "yiq_to_rgb",
    "yuv_to_rgb",
]

# A row for each channel that is made, from red, green and blue.
_GREY = [[0.2989, 0.587, 0.114]]
_LUMA = [0.299, 0.587, 0.114]
_YUV = [_LUMA, [-0.14714119, -0.28886916, 0.43601035], [0.61497538, -0.51496512, -0.10001026]]
_YIQ = [_LUMA, [0.59590059, -0.27455667, -0.32134392], [0.2115, -0.52273617, 0.31119955]]
# TensorFlow's way back, which is not quite the inverse.
_FROM_YIQ = [
    [1, 0.95598634, 0.6208248],
    [1, -0.27201283, -0.64720424],
    [1, -1.10674021, 1.70423049],
]


def _mixed(images: Node, weights: Sequence[Sequence[float]]) -> Node:
    if images.dtype.kind != "f":
        raise TypeError(f"needs floats, but got {images.dtype}: use tf.image.convert_image_dtype")
    x, y, z = channels(images, 3)
    return engine.concat([x * a + y * b + z * c for a, b, c in weights], CHANNELS)


def _conversion(
    op_type: str, convert: Callable[[Node], Node], default_name: str | None = None
) -> Callable[..., Tensor]:
    define(op_type, "images")(convert)

    def function(images: Any, name: str | None = None) -> Tensor:
        return apply(op_type, name or default_name, images)

    return function


def _to_grey(images: Node) -> Node:
    return converted(_mixed(converted(images, np.float32), _GREY), images.dtype)


def _hue_and_extremes(images: Node) -> tuple[Node, Node, Node]:
    """The hue in turns from red, and the highest and lowest of the three levels."""
    red, green, blue = channels(images, 3)
    high, low = MAXIMUM(MAXIMUM(red, green), blue), MINIMUM(MINIMUM(red, green), blue)
    span = high - low
    elsewhere = SELECT(EQUAL(green, high), blue - red + 2 * span, red - green + 4 * span)
    hue = quotient_or_zero(SELECT(EQUAL(red, high), green - blue, elsewhere), 6 * span)
    return SELECT(hue < 0, hue + 1, hue), high, low


def _from_hue(hue: Node, high: Node, low: Node) -> Node:
    """Each level is at its highest within a sixth of a turn of its own hue."""
    sixths = hue * 6
    shares = [engine.ABS(sixths - 3) - 1, 2 - engine.ABS(sixths - 2), 2 - engine.ABS(sixths - 4)]
    return engine.concat([low + (high - low) * engine.clip(x, 0, 1) for x in shares], CHANNELS)


def _saturation(high: Node, low: Node) -> Node:
    return quotient_or_zero(high - low, MAXIMUM(high, 0))


def _to_hsv(images: Node) -> Node:
    hue, high, low = _hue_and_extremes(images)
    return engine.concat([hue, _saturation(high, low), high], CHANNELS)


def _from_hsv(images: Node) -> Node:
    hue, saturation, value = channels(images, 3)
    return _from_hue(hue, value, value * (1 - saturation))


rgb_to_grayscale = _conversion("RGBToGrayscale", _to_grey, "rgb_to_grayscale")
grayscale_to_rgb = _conversion(
    "GrayscaleToRGB", lambda x: engine.concat(channels(x, 1) * 3, CHANNELS), "grayscale_to_rgb"
)
rgb_to_hsv = _conversion("RGBToHSV", _to_hsv)
hsv_to_rgb = _conversion("HSVToRGB", _from_hsv)
rgb_to_yuv = _conversion("RGBToYUV", lambda x: _mixed(x, _YUV))
yuv_to_rgb = _conversion("YUVToRGB", lambda x: _mixed(x, np.linalg.inv(_YUV).tolist()))
rgb_to_yiq = _conversion("RGBToYIQ", lambda x: _mixed(x, _YIQ))
yiq_to_rgb = _conversion("YIQToRGB", lambda x: _mixed(x, _FROM_YIQ))


@define_adjustment("AdjustHue", "delta")
def _adjust_hue(images: Node, delta: Node) -> Node:
    hue, high, low = _hue_and_extremes(images)
    return _from_hue(hue + delta - engine.FLOOR(hue + delta), high, low)


def adjust_hue(image: Any, delta: Any, name: str | None = None) -> Tensor:
    return apply("AdjustHue", name or "adjust_hue", image, delta)


def random_hue(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    return adjust_hue(image, random_delta(max_delta, 0.5, seed))


@define_adjustment("AdjustSaturation", "scale")
def _adjust_saturation(images: Node, scale: Node) -> Node:
    hue, high, low = _hue_and_extremes(images)
    return _from_hue(hue, high, high * (1 - engine.clip(_saturation(high, low) * scale, 0, 1)))


def adjust_saturation(image: Any, saturation_factor: Any, name: str | None = None) -> Tensor:
    return apply("AdjustSaturation", name or "adjust_saturation", image, saturation_factor)


def random_saturation(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    return adjust_saturation(image, random_factor(lower, upper, seed))
