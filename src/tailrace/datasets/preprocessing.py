"""Turns raw features into what a network learns well from, the same way ever after."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from tailrace.datasets.dataset import Array, Layout, row_blocks


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Numbers become `(value - offset) * scale`, or 0 if missing. Text becomes one-hot columns.

    The numeric columns come first, in their order; then the values of each text column.
    """

    layout: Layout
    offset: Array
    scale: Array
    # For each one-hot column, 1 if a training row had that value. Otherwise its weights learn
    # nothing, so it stays 0.
    seen: Array

    @classmethod
    def fit(cls, features: Array, layout: Layout | None = None) -> Self:
        """Learns from training rows: pixels go to 0..1, other numbers to mean 0 and variance 1."""
        layout = layout or Layout(features.shape[1])
        if layout.picture_shape:
            black, white = layout.pixel_range
            offset, spread = np.full(layout.width, black), np.full(layout.width, white - black)
        else:
            offset, spread = _moments(features)
        seen = [
            np.isin(np.arange(len(text)), features[:, at]) for at, text in layout.categories.items()
        ]
        return cls(layout, offset.astype(np.float64), 1 / spread, np.concatenate([[], *seen]))

    @property
    def width(self) -> int:
        """The number of columns that `transform` gives."""
        return self.layout.width + sum(len(text) - 1 for text in self.layout.categories.values())

    @property
    def names(self) -> list[str]:
        """A name for each column that `transform` gives, such as "mass" or "island=Dream"."""
        layout = self.layout
        skipped = {*layout.label_positions, *layout.ignored_positions}
        columns = layout.columns or [
            f"column {at + 1}" for at in range(layout.width + len(skipped)) if at not in skipped
        ]
        numeric = [name for at, name in enumerate(columns) if at not in layout.categories]
        return numeric + [
            f"{columns[at]}={value}" for at, text in layout.categories.items() for value in text
        ]

    @property
    def fillers(self) -> Array:
        """The raw row that a missing value is taken from. A category stays missing."""
        values = self.offset.copy()
        values[list(self.layout.categories)] = np.nan
        return values

    def transform(self, features: Array) -> Array:
        """A new float32 array of shape (rows, width)."""
        if features.ndim != 2 or features.shape[1] != self.layout.width:
            raise ValueError(
                f"expected rows of {self.layout.width} features, not shape {features.shape}"
            )
        if features.dtype == np.uint8 and not self.offset.any() and not self.layout.categories:
            return np.multiply(features, self.scale.astype(np.float32), dtype=np.float32)
        result = np.zeros((len(features), self.width), np.float32)
        numeric = [at for at in range(self.layout.width) if at not in self.layout.categories]
        chosen = numeric if self.layout.categories else slice(None)
        for rows in row_blocks(features):
            block = (features[rows, chosen] - self.offset[chosen]) * self.scale[chosen]
            block[np.isnan(block)] = 0
            result[rows, : len(numeric)] = block
        start = len(numeric)
        for at, text in self.layout.categories.items():
            present = np.flatnonzero(~np.isnan(features[:, at]))
            result[present, start + features[present, at].astype(np.intp)] = 1
            start += len(text)
        result[:, len(numeric) :] *= self.seen
        return result

    def export(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A description that `json.dumps` accepts, and arrays by name."""
        description = asdict(self.layout) | {"categories": list(self.layout.categories.items())}
        return description, {"offset": self.offset, "scale": self.scale, "seen": self.seen}

    @classmethod
    def restore(cls, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """The inverse of `export`."""
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in description.items()
        }
        fields["categories"] = {at: tuple(text) for at, text in description["categories"]}
        layout = Layout(**fields)
        if not arrays["offset"].shape == arrays["scale"].shape == (layout.width,):
            raise ValueError(f"the preprocessing does not have {layout.width} columns")
        return cls(layout, arrays["offset"], arrays["scale"], arrays["seen"])


def _moments(features: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation without its missing cells; 1 if it is constant."""
    count, total, squares = np.zeros((3, features.shape[1]))
    for rows in row_blocks(features):
        count += np.count_nonzero(~np.isnan(features[rows]), axis=0)
        total += np.nansum(features[rows], axis=0, dtype=np.float64)
    count = np.maximum(count, 1)
    mean = total / count
    for rows in row_blocks(features):
        squares += np.nansum(np.square(features[rows] - mean), axis=0)
    deviation = np.sqrt(squares / count)
    # Rounding leaves a constant column a tiny deviation, which must not be magnified.
    return mean, np.where(deviation > 1e-12 * np.abs(mean), deviation, 1)
