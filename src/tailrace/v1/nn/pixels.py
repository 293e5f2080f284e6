"""Moving an image's pixels into its channels, and back."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import Length, Node

from ..framework import Tensor, apply, define, either
from .sliding import Sliding, sliding_attrs

__all__ = ["depth_to_space", "extract_image_patches", "space_to_depth"]

_SWAP = (0, 1, 3, 2, 4, 5)  # Between [rows, y, x, dy, dx, depth] and [rows, y, dy, x, dx, depth].


def _divided(size: Length, divisor: int, what: str) -> Length:
    if isinstance(size, int) and size % divisor:
        raise ValueError(f"needs a {what} that {divisor} divides, but got {size}")
    return size // divisor


@define("DepthToSpace", "input")
def _depth_to_space(input: Node, **attrs: Any) -> Node:
    sliding = Sliding(**attrs)
    x, block = sliding.to_engine(input), sliding.strides[0]
    rows, height, width, channels = engine.lengths(x)
    depth = _divided(channels, block * block, "depth")
    x = engine.transpose(engine.reshape(x, [rows, height, width, block, block, depth]), _SWAP)
    return sliding.from_engine(engine.reshape(x, [rows, height * block, width * block, depth]))


@define("SpaceToDepth", "input")
def _space_to_depth(input: Node, **attrs: Any) -> Node:
    sliding = Sliding(**attrs)
    x, block = sliding.to_engine(input), sliding.strides[0]
    rows, height, width, depth = engine.lengths(x)
    height, width = _divided(height, block, "height"), _divided(width, block, "width")
    x = engine.transpose(engine.reshape(x, [rows, height, block, width, block, depth]), _SWAP)
    return sliding.from_engine(engine.reshape(x, [rows, height, width, block * block * depth]))


def depth_to_space(
    input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    attrs = sliding_attrs(2, "VALID", data_format, strides=block_size)
    return apply("DepthToSpace", name, input, **attrs)


def space_to_depth(
    input: Any, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    attrs = sliding_attrs(2, "VALID", data_format, strides=block_size)
    return apply("SpaceToDepth", name, input, **attrs)


@define("ExtractImagePatches", "images")
def _extract_image_patches(images: Node, *, ksizes: list[int], **attrs: Any) -> Node:
    sliding = Sliding(**attrs)
    window = sliding.spatial(ksizes, "ksizes")
    patches = sliding.windows(sliding.padded(sliding.to_engine(images), window), window)
    dims = engine.lengths(patches)
    return engine.reshape(patches, [*dims[:3], engine.total(dims[3:])])


def extract_image_patches(
    images: Any,
    ksizes: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    sizes: Any = None,
) -> Tensor:
    ksizes = either(ksizes=ksizes, sizes=sizes)
    attrs = sliding_attrs(2, padding, None, ksizes=ksizes, strides=strides, dilations=rates)
    return apply("ExtractImagePatches", name, images, **attrs)
