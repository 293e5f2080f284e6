"""Prepares a drawn or photographed character as MNIST's digits were prepared.

Those are light on black, scaled to fit a 20x20 box, and centred by their mass in 28x28 pixels.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from tailrace.datasets import pixels
from tailrace.datasets.dataset import Array
from tailrace.datasets.ink import find_ink, with_dark_ink
from tailrace.datasets.scenery import Box, is_scenery

# Pictures are brought between these sizes: large enough to shape strokes, small enough to be quick.
SMALLEST_SIDE, LARGEST_SIDE = 96, 400
# Stroke widths as a share of the character's size: MNIST's median, and its 95th percentile.
USUAL_STROKE, HEAVY_STROKE = 0.125, 0.19
# Parts further apart than this share of the character's size do not belong together.
WIDEST_GAP = 0.3
MOST_PARTS = 200


def prepare(picture: Image.Image, shape: tuple[int, int], span: float) -> Array | None:
    """Levels from 0 to 255 in that shape, whose strokes span that share of it; None if blank."""
    strokes = _find_strokes(picture)
    return None if strokes is None else _framed(_with_usual_width(strokes), shape, span)


def _find_strokes(picture: Image.Image, may_zoom: bool = True) -> Array | None:
    """A mask of the character, cropped to it."""
    side = max(picture.size)
    scale = min(max(side, SMALLEST_SIDE), LARGEST_SIDE) / side
    size = (max(round(picture.width * scale), 4), max(round(picture.height * scale), 4))
    resampling = Image.Resampling.BICUBIC if scale > 1 else Image.Resampling.BOX
    colours: Array = np.atleast_3d(np.asarray(picture.resize(size, resampling), np.float32) / 255)
    if 2 * size[0] < size[1]:
        # A tight crop of a 1 is nearly all stroke, and shows its paper only at the corners.
        margin = np.zeros((size[1], size[1] // 3, 1), np.float32)
        margin = margin + np.median(colours[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)
        colours, may_zoom = np.hstack([margin, colours, margin]), False
    if scale <= 1:
        colours = ndimage.gaussian_filter(colours, (0.7, 0.7, 0))
    colours, mask = with_dark_ink(colours), None
    # Where only scenery passed for ink, any strokes are of the other kind.
    for version in (colours, 1 - colours):
        if (ink := find_ink(version)) is None:
            break
        if (mask := _character(ink, version.mean(axis=2))) is not None:
            break
    if mask is None:
        return None
    rows, columns = _box(mask)
    extent = max(mask[rows, columns].shape)
    if extent < max(0.02 * max(size), 5 * scale):
        return None  # A speck.
    if may_zoom and scale < 1 and extent < LARGEST_SIDE / 5:
        corners = np.array([columns.start, rows.start, columns.stop, rows.stop])
        corners = ((corners + extent * np.array([-1, -1, 1, 1]) / 2) / scale).round()
        left, top, right, bottom = corners.clip(0, picture.size * 2).tolist()
        return _find_strokes(picture.crop((left, top, right, bottom)), may_zoom=False)
    return mask[rows, columns]


def _box(mask: Array) -> Box:
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _character(ink: Array, grey: Array) -> Array | None:
    """The main mark and those near it, without specks, frames and things at the edge."""
    # A pen presses unevenly, so a stroke's edge is at half the level of the ink near it.
    nearby = ndimage.maximum_filter(ink, max(ink.shape) // 40 * 2 + 3)
    parts, _ = ndimage.label(ink > np.maximum(0.45 * nearby, 0.22), np.ones((3, 3)))
    masses = np.bincount(parts.ravel(), np.minimum(ink, 1).ravel() ** 2)[1:]
    largest = np.argsort(-masses)[:MOST_PARTS]
    slices = ndimage.find_objects(parts)
    largest = largest[[ink[slices[at]][parts[slices[at]] == at + 1].max() > 0.4 for at in largest]]
    if not len(largest):
        return None
    masses, shape = masses[largest], np.array(ink.shape)
    starts = np.array([[side.start for side in slices[at]] for at in largest])
    stops = np.array([[side.stop for side in slices[at]] for at in largest])
    at_edge = ((starts == 0) | (stops == shape)).any(axis=1)
    marks = [parts[slices[at]] == at + 1 for at in largest]
    frames = np.array([_is_frame(mark, shape) for mark in marks])
    unlikely = frames | np.array(
        [is_scenery(mark, slices[at], ink, grey) for mark, at in zip(marks, largest, strict=True)]
    )
    if unlikely.all():
        return parts > 0 if (frames & ~at_edge).any() else None
    off_centre = np.square((starts + stops) / shape - 1).sum(axis=1)
    scores = masses * np.exp(-1.5 * off_centre) * np.where(at_edge, 0.3, 1)
    main = int(np.where(unlikely, 0, scores).argmax())
    chosen = np.arange(len(largest)) == main
    eligible = ~unlikely & (masses > 0.02 * masses[main])
    while True:
        start, stop = starts[chosen].min(axis=0), stops[chosen].max(axis=0)
        size = (stop - start).max()
        gaps = np.maximum(starts - stop, start - stops).max(axis=1)
        # A small mark has to lie closer than a large one.
        reach = WIDEST_GAP * size * np.minimum(np.sqrt(masses / masses[main] / 0.2), 1)
        intruding = at_edge & (((stops - starts).max(axis=1) > size) | (gaps > 0.1 * size))
        near = eligible & ~chosen & ~intruding & (gaps < reach)
        if not near.any():
            return np.isin(parts, largest[chosen] + 1)
        chosen |= near


def _is_frame(mark: Array, shape: Array) -> bool:
    """Whether a mark is a box around most of the picture."""
    if (np.array(mark.shape) < 0.7 * shape).any():
        return False
    rows, columns = (max(side // 16, 1) for side in mark.shape)
    return bool(mark[rows:-rows, columns:-columns].sum() < 0.02 * mark.sum())


def _stroke_width(strokes: Array) -> float:
    """A ribbon's width is twice its area over its outline."""
    outline = np.hypot(*np.gradient(ndimage.gaussian_filter(np.pad(strokes, 3) * 1.0, 0.6))).sum()
    return float(2 * strokes.sum() / outline)


def _with_usual_width(strokes: Array) -> Array:
    """Thin strokes thickened, and very heavy ones thinned, as levels from 0 to 1."""
    size, width = max(strokes.shape), _stroke_width(strokes)
    if width > HEAVY_STROKE * size:
        depth = ndimage.distance_transform_edt(np.pad(strokes, 1))
        levels = depth - min((width - HEAVY_STROKE * size) / 2, width / 6)
    else:
        growth = max(USUAL_STROKE * size - width, 0) / (1 - USUAL_STROKE) / 2
        levels = growth + 1 - ndimage.distance_transform_edt(~np.pad(strokes, int(growth) + 1))
    cropped: Array = levels.clip(0, 1)[_box(levels > 0.5)]
    return cropped


def _framed(strokes: Array, shape: tuple[int, int], span: float) -> Array:
    scale = span * min(shape) / max(strokes.shape)
    height, width = (max(round(side * scale), 1) for side in strokes.shape)
    picture = Image.fromarray(np.rint(strokes * 255).astype(np.uint8))
    small = np.asarray(picture.resize((width, height), Image.Resampling.LANCZOS))
    corner = np.rint(np.array(shape) / 2 - pixels.centres(small)).astype(int)
    top, left = corner.clip(0, np.array(shape) - small.shape)
    levels = np.zeros(shape, np.uint8)
    levels[top : top + height, left : left + width] = small
    return levels
