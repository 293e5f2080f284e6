"""Tells strokes from what else shows in a photograph: the sheet, shadows and the table."""

import numpy as np
from scipy import ndimage

from tailrace.datasets.dataset import Array
from tailrace.datasets.ink import FAINTEST, is_sheet, is_solid

Box = tuple[slice, slice]

# A mark with no paper along this share of its outline is the tip of something larger.
MOST_OPEN_OUTLINE = 0.22
MARGIN = 0.22  # The share of each side within which the table may show.


def is_scenery(mark: Array, box: Box, ink: Array, grey: Array) -> bool:
    """`mark` is a mask within `box`. In `grey`, ink is darker than paper."""
    if is_sheet(mark, grey.size):
        return True
    rows, columns = box
    contact = (
        mark[0].sum() * (rows.start == 0)
        + mark[-1].sum() * (rows.stop == grey.shape[0])
        + mark[:, 0].sum() * (columns.start == 0)
        + mark[:, -1].sum() * (columns.stop == grey.shape[1])
    )
    middle = tuple(slice(round(MARGIN * n), round((1 - MARGIN) * n)) for n in grey.shape)
    whole = np.zeros(grey.shape, bool)
    whole[box] = mark
    is_aside = not whole[middle].any()
    share = contact / max(mark.shape)
    if (share > 0.2 and is_aside) or (share > 0.6 and is_solid(mark)):
        return True  # Shadow or table that lies along the edge.
    reach = max(grey.shape) // 100 + 2
    around, rise = _outline(whole, box, ink, grey, reach)
    if not len(rise):
        return False
    contrast = float(np.quantile(rise, 0.9))
    if (rise < 0.3 * contrast).mean() > MOST_OPEN_OUTLINE:
        return True
    if np.median(rise) < FAINTEST / 2 + 0.04 * np.ptp(grey):
        return True  # Noise, beside an edge that was strong enough to pass for ink.
    if _is_triangle(mark) or (mark.sum() > 0.05 * grey.size and is_solid(mark)):
        beyond = _outline(whole, box, ink, grey, 3 * reach)[0]  # Past any blur.
        if len(beyond) and np.ptp(np.quantile(beyond, [0.2, 0.8])) > 0.25 * contrast:
            return True  # A lit part of the sheet, between the table and a shadow.
    # Such as the table's grain: faint, near the edge, and on something other than the paper.
    return is_aside and bool(abs(np.median(around) - np.median(grey[middle])) > 2 * contrast)


def _is_triangle(mark: Array) -> bool:
    """The squared area over the determinant of the spread is 108 for these, and 144 for bars."""
    places = np.nonzero(mark)
    if (area := len(places[0])) < 400 or not is_solid(mark):
        return False
    spread = np.linalg.det(np.cov(places))
    return bool(100 * spread < area**2 < 122 * spread)


def _outline(mark: Array, box: Box, ink: Array, grey: Array, reach: int) -> tuple[Array, Array]:
    """For each pixel a little outside a mark: its level, and how far above the mark that is."""
    near = tuple(slice(max(side.start - reach, 0), side.stop + reach) for side in box)
    grey, inside = grey[near], mark[near]
    outer, inner = (ndimage.maximum_filter(inside, 2 * x + 1) for x in (reach, reach - 1))
    ring = outer & ~inner & (ink[near] < 0.4)  # Other marks do not count.
    total, count = (ndimage.uniform_filter(x, 4 * reach + 1) for x in (grey * inside, 1.0 * inside))
    return grey[ring], grey[ring] - total[ring] / count[ring]
