"""Ones as much of Europe writes them, with a long upstroke.

MNIST's writers were American, and drew a bare line. A network that has seen only those, and has
learnt sevens at every slant, takes the other kind for a seven.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tailrace.datasets.dataset import Array, Layout

SHARE = 0.3  # Of the ones.
# An upstroke's length as a share of the digit's height, and its angle from the stem, in radians.
LENGTHS, ANGLES = (0.3, 0.75), (0.45, 0.95)
MOST_SLANT = 0.25  # On a stem that leans further, it would make a true seven.


def with_upstrokes(
    inputs: Array,
    labels: Array,
    rows: Array,
    classes: Sequence[str],
    layout: Layout,
    random: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """What to learn from, with restyled copies of some ones added if these are digits."""
    if not (layout.drawings and layout.picture_shape and sorted(classes) == [*"0123456789"]):
        return inputs, labels, rows
    ones = rows[labels[rows] == classes.index("1")]
    ones = ones[random.random(len(ones)) < SHARE]
    pictures = inputs[ones].reshape(-1, *layout.picture_shape)
    drawn = {row: _restyled(picture, random) for row, picture in zip(ones, pictures, strict=True)}
    kept = [row for row in ones if drawn[row] is not None]
    copies = np.array([drawn[row] for row in kept], inputs.dtype).reshape(-1, layout.width)
    added = np.arange(len(kept)) + len(inputs)
    return np.concatenate([inputs, copies]), np.r_[labels, labels[kept]], np.r_[rows, added]


def _restyled(picture: Array, random: np.random.Generator) -> Array | None:
    """The picture with an upstroke, centred again by mass. None unless it is an upright line."""
    ys, xs = np.nonzero(picture[..., 0] > picture.max() / 2)
    if len(ys) < 2 or (height := np.ptp(ys)) < 2 * np.ptp(xs) + 1:
        return None
    slope, at_top = np.polyfit(ys - ys.min(), xs, 1)
    if abs(slope) > MOST_SLANT:
        return None
    radius, angle = len(ys) / height / 2, random.uniform(*ANGLES) - np.arctan(slope)
    top = np.array([ys.min() + radius / 2, at_top])
    stroke = random.uniform(*LENGTHS) * height * np.array([np.cos(angle), -np.sin(angle)])
    places = np.indices(picture.shape[:2]).transpose(1, 2, 0) - top
    along = np.clip(places @ stroke / (stroke @ stroke), 0, 1)
    distances = np.linalg.norm(places - along[..., None] * stroke, axis=-1, keepdims=True)
    result = np.maximum(picture, np.clip(radius + 0.3 - distances, 0, 1) * picture.max())
    weights = result[..., 0] / result[..., 0].sum()
    centre = np.tensordot(np.indices(weights.shape), weights, 2)
    centred: Array = np.roll(
        result, np.rint(np.divide(weights.shape, 2) - centre).astype(int), (0, 1)
    )
    return centred
