"""Reads many labelled pictures, in the form that suits them all."""

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tailrace.datasets import pixels
from tailrace.datasets.dataset import Array, DataError, Layout
from tailrace.datasets.pictures import open_picture, picture_rows, require_pictures
from tailrace.datasets.rows import Labels, NoLabel, Request, Rows, counted, listed

if TYPE_CHECKING:
    from PIL.Image import Image

DRAWINGS = Layout(784, picture_shape=pixels.MNIST_SHAPE, drawings=True)
# Photographs of one size up to this are kept as they are; others are scaled to the usual side.
LARGEST_SIDE, USUAL_SIDE = 64, 32
PHOTOGRAPHS = Layout(USUAL_SIDE**2 * 3, picture_shape=(USUAL_SIDE, USUAL_SIDE, 3))
SAMPLE_SIZE, DRAWN_SHARE = 100, 0.8
PICTURES_AT_ONCE = 64
LARGE_FILE, MOST_THREADS = 2**13, 4  # Each thread holds a whole picture.


def read_pictures(
    folder: str, paths: Sequence[str], labels: Labels, notes: Sequence[str], request: Request
) -> Rows:
    request.refuse_label(folder)
    if not paths:
        raise NoLabel(
            f"{folder}: its pictures have no labels. Put them in a folder for each class, or list "
            "file and label in labels.csv"
        )
    layout, known = (request.layout, {}) if request.layout else _choose_layout(paths, labels.codes)
    require_pictures(folder, layout)
    others = iter(_rows([path for path in paths if path not in known], layout))
    rows = [known[path] if path in known else next(others) for path in paths]
    keep = np.array([row is not None for row in rows])
    if not keep.any():
        raise DataError(f"{folder}: every picture is blank")
    notes = list(notes)
    if blank := [path for path, row in zip(paths, rows, strict=True) if row is None]:
        notes.append(f"left out {counted(len(blank), 'blank picture')} ({listed(blank, 3)})")
    features = np.stack([row for row in rows if row is not None])
    return Rows(features, layout, labels._replace(codes=labels.codes[keep]), notes=notes)


def _rows(paths: Sequence[str], layout: Layout) -> list[Array | None]:
    """Pillow lets other threads run while it decodes, which is most of a large picture's time."""

    def read(some: Sequence[str]) -> list[Array | None]:
        return picture_rows((open_picture(path, layout) for path in some), layout)

    sample = paths[:: len(paths) // 10 + 1]
    if all(os.path.isfile(path) and os.path.getsize(path) >= LARGE_FILE for path in sample):
        from concurrent.futures import ThreadPoolExecutor

        threads = min(os.cpu_count() or 1, MOST_THREADS)
        # Each opening swaps the warning filters, and threads could put back each other's.
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(threads) as pool:
            return [row for (row,) in pool.map(read, zip(paths, strict=True))]
    starts = range(0, len(paths), PICTURES_AT_ONCE)
    return [row for start in starts for row in read(paths[start : start + PICTURES_AT_ONCE])]


def _choose_layout(paths: Sequence[str], codes: Array) -> tuple[Layout, dict[str, Array]]:
    """Drawings are prepared as MNIST was, unless that loses what tells their classes apart.

    Those that have been prepared to find that out come too, by their paths.
    """
    sample = np.unique(np.linspace(0, len(paths) - 1, SAMPLE_SIZE).astype(int))
    sizes, thumbnails, drawn, misses = set(), [], [], 0
    for at in sample:
        may_be_drawn = (len(sample) - misses) / len(sample) >= DRAWN_SHARE
        picture = open_picture(paths[at], DRAWINGS if may_be_drawn else PHOTOGRAPHS)
        sizes.add(picture.size)
        thumbnail = picture.resize((USUAL_SIDE, USUAL_SIDE), reducing_gap=2)
        thumbnails.append(np.asarray(thumbnail.convert("RGB")))
        may_be_drawn = may_be_drawn and _is_plain(picture)
        drawn.append(picture_rows([picture], DRAWINGS)[0] if may_be_drawn else None)
        misses += drawn[-1] is None
    plain, found = np.array(thumbnails), np.array([row is not None for row in drawn])
    if found.mean() >= DRAWN_SHARE:
        prepared = np.array([row for row in drawn if row is not None])
        classes = codes[sample][found]
        if _neighbours_agree(prepared, classes) >= _neighbours_agree(plain[found], classes) - 0.15:
            return DRAWINGS, dict(zip((paths[at] for at in sample[found]), prepared, strict=True))
    width, height = min(sizes)
    if len(sizes) > 1 or max(width, height) > LARGEST_SIDE:
        width = height = USUAL_SIDE
    channels = 3 if np.ptp(plain, axis=-1).max() > 8 else 1
    return Layout(height * width * channels, picture_shape=(height, width, channels)), {}


def _is_plain(picture: "Image") -> bool:
    """Whether most of the picture is bare background, as in a drawing and not in a photograph."""
    from PIL.Image import Resampling

    grey = np.asarray(picture.convert("L").resize((32, 32), Resampling.BOX))
    return bool((np.abs(grey - pixels.local_median(grey, 15, "symmetric")) < 16).mean() > 0.6)


def _neighbours_agree(pictures: Array, codes: Array) -> float:
    """The share of pictures that are of the same class as the picture most like them."""
    rows = pictures.reshape(len(pictures), -1).astype(np.float64)
    distances = np.square(rows).sum(axis=1) - 2 * rows @ rows.T
    np.fill_diagonal(distances, np.inf)
    return float((codes[distances.argmin(axis=1)] == codes).mean())
