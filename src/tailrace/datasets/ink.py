"""Separates ink from paper, whatever their colours, the light and the ruling."""

import numpy as np
from PIL import Image
from scipy import ndimage

from tailrace.datasets.dataset import Array
from tailrace.datasets.pixels import local_median

# Anything wider than this share of the picture is paper, shadow or table, and no stroke.
WIDEST_STROKE = 0.3
# The least difference from the paper that counts as ink, as a share of the full range.
FAINTEST = 0.04
# A broad mark that is fainter than this is uneven light.
DEEPEST_SHADING = 0.25
EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


def with_dark_ink(colours: Array) -> Array:
    return 1 - colours if _is_light_on_dark(colours.mean(axis=2)) else colours


def find_ink(colours: Array) -> Array | None:
    """How much ink each pixel holds, with 1 for a full stroke; None if there is only paper.

    `colours` has shape (height, width, channels) and runs from 0 to 1. Its ink is dark.
    """
    paper = _paper(colours)
    ink = _darkness(colours, paper)
    ink = np.maximum(ink - np.quantile(ink, 0.3), 0)
    # Most pixels are bare paper, where near neighbours differ by noise alone.
    least = max(FAINTEST, 8 * float(np.median(np.abs(ink[2:] - ink[:-2]))))
    if (ruled := _without_ruling(ink, least)) is not None:
        least, ink = max(least, 0.35 * _strength(ink - ruled)), ruled
    strength = _strength(ink)
    fine = ink - ndimage.grey_opening(ink, max(ink.shape) // 10)
    if strength < least or (strength < DEEPEST_SHADING and _strength(fine) < 0.7 * strength):
        return None
    ink /= strength
    # A stroke that runs along the edge, as in a tight crop, was taken for the table beneath.
    flat = _darkness(colours, np.median(paper[::4, ::4], axis=(0, 1), keepdims=True)) / strength
    parts, _ = ndimage.label(flat > 0.6, EIGHT_NEIGHBOURS)
    inked = np.bincount(parts[ink > 0.6], minlength=parts.max() + 1)
    joined = inked > 0.2 * np.bincount(parts.ravel())
    joined[0] = False
    return np.where(joined[parts], np.maximum(ink, flat), ink)


def _paper(colours: Array) -> Array:
    """The picture with its dark strokes filled in from the paper around them."""
    half = max(round(WIDEST_STROKE * max(colours.shape[:2]) / 2), 1)
    padded = np.pad(colours, ((half, half), (half, half), (0, 0)), mode="edge")
    closed: Array = ndimage.grey_closing(padded, (2 * half + 1, 2 * half + 1, 1), mode="nearest")
    return closed[half:-half, half:-half]


def _darkness(colours: Array, paper: Array) -> Array:
    # Shadow dims ink and paper alike, hence the ratio; its floor keeps noise from being magnified.
    ratio = np.maximum(paper - colours, 0) / np.maximum(paper, 0.6)
    darkness: Array = np.sqrt(np.square(ratio).mean(axis=2))
    return darkness


def _is_light_on_dark(grey: Array) -> bool:
    """A plain border is the paper. Failing that, ink is what stands out from its surroundings."""
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    corners = grey[[0, 0, -1, -1], [0, -1, 0, -1]]
    paper = np.median(corners)
    contrast = _strength(np.abs(grey - paper))
    marks = np.abs(grey - paper) > contrast / 2
    plain = np.abs(grey - paper) < contrast / 10
    # Strokes may reach the border of a tight crop, but so does the lit side of a shadow.
    bordered = (np.abs(border - paper) < contrast / 10).mean() > (0.8 if is_solid(marks) else 0.4)
    filled = ndimage.grey_closing(np.abs(grey - paper) > contrast / 4, max(grey.shape) // 50 + 1)
    if bordered and plain.sum() > 0.7 * (~marks).sum() and not is_sheet(filled, marks.size):
        return bool(marks.any() and grey[marks].mean() > paper)
    lean = 0.0
    for side in (32, 96):  # For bold strokes, and for fine ones.
        small = np.asarray(Image.fromarray(grey).resize((side, side), Image.Resampling.BOX))
        # A median keeps the edges of shadows and sheets, and so leaves them out of the difference.
        detail = small - local_median(small, 13, "edge")
        detail -= detail.clip(-FAINTEST / 2, FAINTEST / 2)  # Uneven light leaves a little.
        lean += float((detail**3 * np.outer(np.hanning(side), np.hanning(side))).mean())
    return lean > 0


def is_solid(mark: Array) -> bool:
    """Whether a shape has next to no holes or bays."""
    hull = mark.copy()
    for axis in (0, 1):
        before = np.cumsum(mark, axis)
        hull |= (before > 0) & (before < mark.sum(axis, keepdims=True))
    return bool(mark.sum() > 0.88 * hull.sum())


def is_sheet(mark: Array, picture_area: int) -> bool:
    """Whether a shape is a large and broad rectangle, as paper on a table is."""
    height, width = (np.count_nonzero(mark.any(axis=axis)) for axis in (1, 0))
    large = mark.sum() > max(0.12 * picture_area, 0.72 * height * width)
    return bool(large and width > 0.5 * height and is_solid(mark))


def _strength(ink: Array) -> float:
    """The level of the strongest ink that is more than a speck."""
    count = max(max(ink.shape) // 8, 1)
    return float(np.partition(ink.ravel(), -count)[-count])


def _without_ruling(ink: Array, least: float) -> Array | None:
    """The ink without the lines of ruled or squared paper, or None if there are none."""
    marked = ink > max(least / 2, 0.2 * _strength(ink))
    if not any(_is_crossed(side) for side in (marked, marked.T)):
        return None
    rows, columns = np.gradient(ndimage.gaussian_filter(np.minimum(ink, 3 * least), 1.5))
    slopes = columns + 1j * rows
    # The fourth power brings both sides of both sets of lines to one direction.
    tilt = np.angle((slopes**4 / (np.abs(slopes) ** 2 + 1e-12)).sum()) / 4
    ruling = np.maximum(_lines(ink, tilt), _lines(ink.T, -tilt).T)
    cleaned = np.maximum(ink - 1.3 * ruling, 0)
    # Strokes lost ink where they cross a line; it comes back where there is ink on both sides.
    gap = 2 * (max(ink.shape) // 100) + 3
    restored: Array = np.minimum(ink, ndimage.grey_closing(cleaned, gap))
    return restored


def _is_crossed(marked: Array) -> bool:
    """Whether several lines meet both the left and the right edge."""
    band = max(marked.shape[1] // 50, 1)
    edges = (marked[:, :band].mean(axis=1) > 0.3, marked[:, -band:].mean(axis=1) > 0.3)
    return all(ndimage.label(edge)[1] >= 3 for edge in edges)


def _lines(ink: Array, tilt: float) -> Array:
    """The level of straight lines that cross the whole picture at about this angle."""
    height, width = ink.shape
    thick, found = ndimage.maximum_filter1d(ink, 3, axis=0), np.zeros_like(ink)
    columns = np.arange(width)
    # Perspective fans the lines out by a few degrees.
    for slope in np.tan(tilt) + np.arange(-0.07, 0.07, 2 / width):
        drop = np.rint(slope * columns).astype(int)
        drop -= drop.min()
        rows = np.arange(-drop.max(), height)[:, np.newaxis] + drop[::4]
        inside = (rows >= 0) & (rows < height)
        along = np.sort(np.where(inside, thick[rows.clip(0, height - 1), columns[::4]], np.inf))
        length = inside.sum(axis=1)
        level = np.where(length > 2, along[np.arange(len(along)), length // 8], 0)
        usual = np.where(length > 2, along[np.arange(len(along)), length // 2], 0)
        level = np.minimum(usual, 2 * level)
        np.maximum(found, level[np.arange(height)[:, np.newaxis] - drop + drop.max()], out=found)
    return found
