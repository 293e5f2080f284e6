"""Holds back a share of the rows of each class, with the copies of a row on one side."""

from __future__ import annotations

import numpy as np

from tailrace.datasets.dataset import Array, Examples, row_blocks

# A table of fewer different rows than this lists cases, which are meant to recur.
FEWEST_DISTINCT = 30
SAMPLE_SIZE = 1000
SKETCHED_COLUMNS = 64


def split(examples: Examples, share: float, random: np.random.Generator) -> tuple[Array, Array]:
    """The positions of the rows that stay, and of those held back. No class loses its last row."""
    count = len(examples.labels)
    sources = originals(examples) if share else np.arange(count)
    firsts, is_held = np.flatnonzero(sources == np.arange(count)), np.empty(count, bool)
    is_held[firsts] = _drawn(examples.labels[firsts], share, random)
    return np.flatnonzero(~is_held[sources]), np.flatnonzero(is_held[sources])


def _drawn(labels: Array, share: float, random: np.random.Generator) -> Array:
    counts = np.bincount(labels)
    # Rounding the running total gives many small classes their share between them.
    quotas = np.diff(np.rint(counts.cumsum() * share), prepend=0)
    quotas = np.minimum(quotas, counts - 1)
    shuffled = random.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    is_drawn = np.empty(len(labels), bool)
    is_drawn[by_class] = np.arange(len(labels)) < np.repeat(
        counts.cumsum() - counts + quotas, counts
    )
    return is_drawn


def originals(*parts: Examples) -> Array:
    """For each row of the parts in turn, the first row of which it is a copy, or else itself."""
    keys = [_sketches(part.features) for part in parts]
    ordered = np.sort(np.concatenate(keys))
    repeated, own = ordered[1:][ordered[1:] == ordered[:-1]], np.arange(len(ordered))
    if not len(repeated):
        return own
    dtype = np.result_type(*(part.features for part in parts))
    for (features, labels), sketches in zip(parts, keys, strict=True):
        for row in np.flatnonzero(np.isin(sketches, repeated)).tolist():
            sketches[row] = hash((features[row].astype(dtype).tobytes(), labels.item(row)))
    _, firsts, groups = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    return own if len(firsts) == len(own) or _may_coincide(parts, len(firsts)) else firsts[groups]


def _sketches(features: Array) -> Array:
    """A hash of some cells of each row, which spares most rows a closer look."""
    sample = features[:, :: features.shape[1] // SKETCHED_COLUMNS + 1]
    factors = np.random.default_rng(0).integers(2**62, size=sample.shape[1]) * 2 + 1
    blocks = (sample[rows].astype(np.float64).view(np.int64) for rows in row_blocks(sample))
    return np.concatenate([(bits ^ bits >> 32) @ factors for bits in blocks])


def _may_coincide(parts: tuple[Examples, ...], distinct: int) -> bool:
    """Whether the columns have so few values that different examples can be alike by chance."""
    if distinct < FEWEST_DISTINCT:
        return True
    step = sum(len(part.labels) for part in parts) // SAMPLE_SIZE + 1
    alike_pairs = distinct**2 / 2
    for column in np.concatenate([part.features[::step] for part in parts]).T:
        shares = np.unique(column, return_counts=True)[1] / len(column)
        alike_pairs *= float(shares @ shares)
    return alike_pairs >= 1
