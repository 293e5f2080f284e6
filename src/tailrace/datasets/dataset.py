"""What every reader gives: rows of raw features, their classes, and what the columns mean."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]
CELLS_AT_ONCE = 2**18


class DataError(ValueError):
    """Input that cannot be used. The message names the file, the line and the cause."""


@dataclass(frozen=True)
class Layout:
    """What the columns of a matrix of raw features mean: enough to read more rows like them."""

    width: int
    # None where the source has no header; other files then match by position.
    columns: tuple[str, ...] | None = None
    # The values of each text column. The matrix holds positions in these, and NaN for no value.
    categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    # Height, width and channels, where the columns are pixels.
    picture_shape: tuple[int, int, int] | None = None
    # The raw values of black and white.
    pixel_range: tuple[float, float] = (0.0, 255.0)
    # Whether the pictures are light strokes on black, so that new ones are prepared as MNIST was.
    drawings: bool = False
    # The share of a drawing's side that its strokes span.
    drawing_span: float = 20 / 28
    # The names of the table's label column, or of its one-hot columns.
    label_names: tuple[str, ...] = ()
    # Where the table held its label and its identifiers, counting from 0.
    label_positions: tuple[int, ...] = ()
    ignored_positions: tuple[int, ...] = ()
    # For each column of a table: the unit that its cells carried, and the range of its values.
    units: tuple[str, ...] = ()
    lowest: tuple[float, ...] = ()
    highest: tuple[float, ...] = ()


class Examples(NamedTuple):
    """Raw features of shape (rows, layout.width), and each row's position among the classes."""

    features: Array
    labels: Array


@dataclass(frozen=True)
class Dataset:
    """Labelled rows. The features are raw, and perhaps read-only: see `Preprocessing`."""

    features: Array
    labels: Array
    classes: tuple[str, ...]
    layout: Layout
    test: Examples | None
    # One line that says what was understood.
    summary: str


@dataclass(frozen=True)
class Inputs:
    """Rows to classify. Each name is a file's path, or `path:line` for a row of a table."""

    names: list[str]
    features: Array
    # Why an input has no answer, by its position in `names`. Its row of features is zeros.
    problems: dict[int, str]
    # What was skipped or not recognised, for the user to see.
    notes: tuple[str, ...] = ()


def row_blocks(matrix: Array, width: int = 1) -> Iterator[slice]:
    """A few rows at a time, so that no temporary array, of this width or its own, is large."""
    step = max(CELLS_AT_ONCE // max(matrix.shape[1], width), 1)
    return (slice(start, start + step) for start in range(0, len(matrix), step))
