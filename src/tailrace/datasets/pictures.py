"""Reads pictures into rows of features."""

import os

from tailrace.datasets.dataset import Array, DataError, Layout


class BlankPicture(DataError):
    """Nothing is drawn on the picture."""


def read_picture(source: str | os.PathLike[str] | bytes, layout: Layout) -> Array:
    """One row of raw features, from a picture's path or content."""
    raise NotImplementedError(source)
