"""Tells whether rows of numbers are pictures, and what kind."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from tailrace.datasets.dataset import Array, Layout

MNIST_SHAPE = (28, 28, 1)
SAMPLE_SIZE = 500


def flattened(array: Array) -> tuple[Array, tuple[int, int, int] | None]:
    """A row for each example, and the shape of the pictures if the array's own shows it."""
    if array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] > 4:
        array = array.transpose(0, 2, 3, 1)  # PyTorch puts channels first.
    shape = None
    if array.ndim in (3, 4) and min(array.shape[1:3]) > 1:
        shape = (array.shape[1], array.shape[2], math.prod(array.shape[3:]))
    return array.reshape(len(array), -1), shape


def with_pictures(layout: Layout, features: Array, shape: tuple[int, int, int] | None) -> Layout:
    """The layout, saying what pictures the rows are: of the given shape, or squares, or none."""
    sample = np.nan_to_num(features[:: max(len(features) // SAMPLE_SIZE, 1)].astype(np.float32))
    shape = shape or _square_shape(sample)
    if not shape or layout.categories:
        return layout
    black, white = pixel_range(features)
    if (black < 0 or white > 255) and not _is_one_scale(sample):
        return layout  # Such as readings of several sensors over time.
    layout = replace(layout, picture_shape=shape, pixel_range=(black, white))
    if shape[2] > 1:
        return layout
    span = _drawing_span((sample.reshape(-1, *shape[:2]) - black) / (white - black))
    return replace(layout, drawings=True, drawing_span=span) if span else layout


def pixel_range(features: Array) -> tuple[float, float]:
    """The values that stand for black and white."""
    low, high = float(np.nanmin(features)), float(np.nanmax(features))
    if low >= 0 and high < 2:  # Noise and resampling overshoot 1.
        return 0.0, 1.0
    if low >= 0:
        return 0.0, next((white for white in (16.0, 255.0) if high <= white), high)
    return low, max(high, low + 1)


def rescaled(features: Array, layout: Layout) -> Array:
    """Pixels in the layout's range: a model that learned from 0..255 may be shown 0..1."""
    if not layout.picture_shape:
        return features
    (low, high), (black, white) = pixel_range(features), layout.pixel_range
    # Ranges that differ a little are one scale, met through different rows.
    if 0.25 < (high - low) / (white - black) < 4 and (low < 0) == (black < 0):
        return features
    if high == 16 and white == 255:  # Merely dim.
        return features
    result: Array = (features - np.float32(low)) * np.float32((white - black) / (high - low))
    result += black
    return result


def spans(pictures: Array) -> Array:
    """The longer side of the box around each picture's strokes, in pixels."""
    sides = []
    for axis in (-1, -2):
        inked = pictures.max(axis=axis) > 0.1
        sides.append(inked.shape[-1] - inked.argmax(axis=-1) - inked[..., ::-1].argmax(axis=-1))
    longer: Array = np.maximum(*sides)
    return longer


def centres(pictures: Array) -> Array:
    """The row and column of each picture's centre of mass."""
    profiles = [pictures.sum(axis=axis) for axis in (-1, -2)]
    moments = [profile @ np.arange(profile.shape[-1]) for profile in profiles]
    centre: Array = np.stack(moments, axis=-1) / (profiles[0].sum(axis=-1, keepdims=True) + 1e-9)
    return centre


def are_prepared(levels: Array, span: float) -> Array:
    """Which pictures, of levels to 255, are light strokes on black, of that span, and centred."""
    rows, shape = levels.reshape(len(levels), -1), np.array(levels.shape[1:])
    is_inked = levels >= 26
    is_light = (rows.max(axis=1) >= 230) & ((~is_inked).mean(axis=(1, 2)) > 0.55)
    excess = spans(is_inked) - span * shape.max()
    offsets = np.abs(centres(levels) - shape / 2).max(axis=1)
    prepared: Array = is_light & (excess >= -3) & (excess <= 1) & (offsets <= 1)
    return prepared


def local_median(grey: Array, side: int, border: Literal["edge", "symmetric"]) -> Array:
    """SciPy's `median_filter` for an odd side, at a fraction of its time and without its import."""
    padded = np.pad(grey.astype(np.float32), side // 2, border)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side))
    return np.partition(windows.reshape(*grey.shape, -1), side**2 // 2)[..., side**2 // 2]


def _square_shape(sample: Array) -> tuple[int, int, int] | None:
    side = math.isqrt(sample.shape[1])
    if side < 8 or side * side != sample.shape[1]:
        return None
    if side == 28 and sample.min() >= 0 and sample.max() <= 255:
        return MNIST_SHAPE
    # In pictures, a pixel varies together with the one below it.
    varied = sample - sample.mean(axis=0)
    together = (varied[:, side:] * varied[:, :-side]).mean() > 0.3 * np.square(varied).mean()
    return (side, side, 1) if together and _is_one_scale(sample) else None


def _is_one_scale(sample: Array) -> bool:
    ranges = np.ptp(sample, axis=0)
    return bool(ranges.any() and np.median(ranges[ranges > 0]) > 0.25 * np.ptp(sample))


def _drawing_span(pictures: Array) -> float | None:
    """The usual span of the strokes, if the pictures are centred drawings of one size on black."""
    side = max(pictures.shape[1:])
    if not 0.65 < (pictures < 0.1).mean() < 1:
        return None
    sizes = spans(pictures)
    off_centre = np.abs(centres(pictures) - np.array(pictures.shape[1:]) / 2).mean()
    if off_centre > 0.06 * side or sizes.std() > 0.08 * side:
        return None
    return float(np.median(sizes) / side)
