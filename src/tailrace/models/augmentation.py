"""Random shifts, affine maps and elastic distortions of pictures, cheap enough for every step.

Sampling each picture at places of its own would cost several times the step that learns from it.
So one warp serves many pictures. With those side by side in memory, a pixel of them all is
fetched as one run of bytes and blended by vector arithmetic. Neighbouring rows get different warps.
"""

from __future__ import annotations

import functools
import math

import numpy as np

from tailrace.datasets.dataset import Array, Layout

WARPS = 32
# Standard deviations. Lengths are shares of the picture's side.
SHIFT, TURN, ZOOM, STRETCH, SHEAR = 0.04, 0.14, 0.08, 0.07, 0.1
ELASTIC = 0.035
# The elastic field is noise at so many knots a side, smoothed over this share of the side.
KNOTS, SMOOTHNESS = 8, 0.15
# Weights for bytes are whole numbers that add up to this.
UNIT = 256


def distorted(rows: Array, layout: Layout, random: np.random.Generator) -> Array:
    """New rows, uint8 or float32 like the old, each the same picture under a random warp."""
    assert layout.picture_shape
    height, width, channels = layout.picture_shape
    warps = min(WARPS, len(rows))
    sharing = math.ceil(len(rows) / warps)
    corners, weights = _bilinear(sources(warps, height, width, layout.drawings, random))
    whole = (
        rows if sharing * warps == len(rows) else np.resize(rows, (sharing * warps, layout.width))
    )
    pixels = np.ascontiguousarray(whole.reshape(sharing, -1).T).reshape(-1, channels * sharing)
    is_bytes = rows.dtype == np.uint8
    if is_bytes:
        weights = np.diff(np.rint(weights.cumsum(0) * UNIT), axis=0, prepend=0).astype(np.uint16)
    result = np.empty((sharing, warps, layout.width), rows.dtype)
    for warp in range(warps):  # One at a time, they stay in the cache.
        near = pixels.take(corners[:, warp], axis=0).astype(weights.dtype, copy=False)
        blend = np.einsum("cps,cp->ps", near, weights[:, warp])
        result[:, warp] = (blend // UNIT if is_bytes else blend).reshape(-1, sharing).T
    return result.reshape(-1, layout.width)[: len(rows)]


def sources(
    warps: int, height: int, width: int, is_elastic: bool, random: np.random.Generator
) -> Array:
    """The row and column that each pixel is read from, as [2, warps, height, width]."""
    spreads = np.array([TURN, ZOOM, STRETCH, SHEAR])
    turn, zoom, stretch, shear = random.normal(size=(4, warps)).clip(-2, 2) * spreads[:, None]
    maps = np.array([[1 + zoom + stretch, -turn], [turn + shear, 1 + zoom - stretch]])
    sides = np.array([height, width])[:, None, None, None]
    centre = (sides - 1) / 2
    grid = np.indices((height, width)) - centre[:, 0]
    moves = SHIFT * random.normal(size=(2, warps, 1, 1)).clip(-2, 2)
    if is_elastic:  # A hand wobbles, but what a camera sees does not.
        noise = random.normal(size=(2, warps, KNOTS, KNOTS))
        moves = moves + ELASTIC * _smoothing(height) @ noise @ _smoothing(width).T
    places = np.einsum("abw,bij->awij", maps, grid) + centre + moves * sides
    inside: Array = np.clip(places, 0, sides - 1)
    return inside.astype(np.float32)


@functools.cache
def _smoothing(length: int) -> Array:
    """From knots to pixels, such that the variance stays 1."""
    distances = np.linspace(0, 1, length)[:, None] - np.linspace(0, 1, KNOTS)
    bells = np.exp(-0.5 * np.square(distances / SMOOTHNESS))
    smoothing: Array = bells / np.linalg.norm(bells, axis=1, keepdims=True)
    return smoothing


def _bilinear(places: Array) -> tuple[Array, Array]:
    """The four pixels around each place and their weights, both as [4, warps, pixels]."""
    _, warps, height, width = places.shape
    floors = np.floor(places)
    (top, left), (down, right) = floors.astype(np.int32), places - floors
    first = (np.arange(warps, dtype=np.int32)[:, None, None] * height + top) * width + left
    below, beside = (top < height - 1) * np.int32(width), left < width - 1
    corners = np.array([first, first + beside, first + below, first + below + beside])
    up, back = 1 - down, 1 - right
    weights = np.array([up * back, up * right, down * back, down * right])
    return corners.reshape(4, warps, -1), weights.reshape(4, warps, -1)
