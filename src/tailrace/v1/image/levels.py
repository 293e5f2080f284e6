"""An image's levels: their dtype, brightness and contrast, and measures of them.

Floats run from 0 to 1, and integers from 0 to the largest of their dtype.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Node

from ..framework import (
    DType,
    Tensor,
    apply,
    as_dtype,
    convert_to_tensor,
    define,
    name_scope,
    unshaped,
)
from ..ops.casting import cast
from ..ops.random import random_uniform
from ..ops.reductions import mean, variance
from .layout import CHANNELS, COLUMNS, ROWS, as_float, require

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_gamma",
    "convert_image_dtype",
    "per_image_standardization",
    "per_image_whitening",
    "psnr",
    "random_brightness",
    "random_contrast",
    "total_variation",
]

_WITHIN_IMAGE = (ROWS, COLUMNS, CHANNELS)


def converted(x: Node, dtype: Any, saturate: bool = False) -> Node:
    old, new = as_dtype(x.dtype), as_dtype(dtype)
    if not all(side.is_floating or side.is_integer for side in (old, new)):
        raise TypeError(f"converts between numbers, not from {old.name} to {new.name}")
    if new.is_floating:
        x = engine.cast(x, new.numpy)
        return x if old.is_floating else x * (1 / old.max)
    if old.is_floating:
        x = x * (new.max + 0.5)
    elif old.max > new.max:
        x = x // ((old.max + 1) // (new.max + 1))
    if saturate:
        x = engine.clip(x, max(old.min, new.min), min(old.max, new.max))
    x = engine.cast(x, new.numpy)
    return x if old.is_floating or old.max >= new.max else x * ((new.max + 1) // (old.max + 1))


@define("ConvertImage", "image")
def _convert_image(image: Node, *, dtype: DType, saturate: bool) -> Node:
    return converted(image, dtype, saturate)


def convert_image_dtype(
    image: Any, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    attrs = {"dtype": as_dtype(dtype).base_dtype, "saturate": saturate}
    return apply("ConvertImage", name or "convert_image", image, **attrs)


def define_adjustment(op_type: str, amounts: str) -> Callable[[Callable[..., Node]], None]:
    """Enter a change of floats, (image, *amounts), which takes and gives images of any dtype."""

    def enter(adjust: Callable[..., Node]) -> None:
        @define(op_type, " ".join(["images", *(f"{name}:any" for name in amounts.split())]))
        def compose(images: Node, *given: Node) -> Node:
            floats = images if images.dtype.kind == "f" else converted(images, np.float32)
            adjusted = adjust(floats, *(engine.cast(x, floats.dtype) for x in given))
            return converted(adjusted, images.dtype, saturate=True)

    return enter


def random_factor(lower: float, upper: float, seed: int | None) -> Tensor:
    if not 0 <= lower < upper:
        raise ValueError(f"needs 0 <= lower < upper, but got {lower} and {upper}")
    return random_uniform([], lower, upper, seed=seed)


def random_delta(max_delta: float, limit: float, seed: int | None) -> Tensor:
    if not 0 <= max_delta <= limit:
        raise ValueError(f"max_delta must be in [0, {limit}], but is {max_delta}")
    return random_uniform([], -max_delta, max_delta, seed=seed)


define_adjustment("AdjustBrightness", "delta")(engine.ADD)


def adjust_brightness(image: Any, delta: Any) -> Tensor:
    return apply("AdjustBrightness", "adjust_brightness", image, delta)


def random_brightness(image: Any, max_delta: float, seed: int | None = None) -> Tensor:
    return adjust_brightness(image, random_delta(max_delta, math.inf, seed))


@define_adjustment("AdjustContrastv2", "contrast_factor")
def _adjust_contrast(images: Node, factor: Node) -> Node:
    middle = mean(images, (ROWS, COLUMNS), keepdims=True)
    return (images - middle) * factor + middle


def adjust_contrast(images: Any, contrast_factor: Any) -> Tensor:
    return apply("AdjustContrastv2", "adjust_contrast", images, contrast_factor)


def random_contrast(image: Any, lower: float, upper: float, seed: int | None = None) -> Tensor:
    return adjust_contrast(image, random_factor(lower, upper, seed))


@define_adjustment("AdjustGamma", "gamma gain")
def _adjust_gamma(images: Node, gamma: Node, gain: Node) -> Node:
    return gain * engine.POWER(images, require(gamma, gamma >= 0, "gamma {} is negative", gamma))


def adjust_gamma(image: Any, gamma: Any = 1, gain: Any = 1) -> Tensor:
    return apply("AdjustGamma", "adjust_gamma", image, gamma, gain)


@define("PerImageStandardization", "image")
def _standardize(image: Node) -> Node:
    count = as_float(engine.total(engine.lengths(image)[ROWS:]), image.dtype)
    # The floor comes before the root, so a blank image has a gradient too.
    spread = engine.MAXIMUM(variance(image, _WITHIN_IMAGE, keepdims=True), 1 / count)
    return (image - mean(image, _WITHIN_IMAGE, keepdims=True)) / engine.SQRT(spread)


def per_image_standardization(image: Any) -> Tensor:
    """Integers give float32, as they did before 1.14. Integers could not hold the result."""
    with name_scope(None, "per_image_standardization", [image]) as scope:
        image = convert_to_tensor(image, name="image")
        floats = image if image.dtype.is_floating else cast(image, np.float32)
        return apply("PerImageStandardization", scope, floats)


per_image_whitening = per_image_standardization


@define("TotalVariation", "images")
def _total_variation(images: Node) -> Node:
    def along(axis: int) -> Node:
        size = engine.length(images, engine.positive_axis(axis, images.rank)) - 1
        steps = engine.take(images, axis, 1, size) - engine.take(images, axis, 0, size)
        return engine.reduce(engine.SUM, engine.ABS(steps), _WITHIN_IMAGE)

    return along(ROWS) + along(COLUMNS)


def total_variation(images: Any, name: str | None = None) -> Tensor:
    return apply("TotalVariation", name or "total_variation", images)


@define("PSNR", "a:any b:any max_val:any", types=unshaped(np.float32))
def _psnr(a: Node, b: Node, max_val: Node) -> Node:
    peak = converted(engine.cast(max_val, a.dtype), np.float32)
    error = converted(a, np.float32) - converted(b, np.float32)
    return engine.LOG(peak * peak / mean(error * error, _WITHIN_IMAGE)) * (10 / math.log(10))


def psnr(a: Any, b: Any, max_val: Any, name: str | None = None) -> Tensor:
    return apply("PSNR", name, a, b, max_val)
