"""Holds back a share of the rows of each class."""

from __future__ import annotations

import numpy as np

from tailrace.datasets.dataset import Array


def stratified_split(
    labels: Array, share: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """The positions of the rows that stay, and of those held back. No class loses its last row."""
    counts = np.bincount(labels)
    # Rounding the running total gives many small classes their share between them.
    quotas = np.diff(np.rint(counts.cumsum() * share), prepend=0)
    quotas = np.minimum(quotas, counts - 1)
    shuffled = random.permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    is_held = np.empty(len(labels), bool)
    is_held[by_class] = np.arange(len(labels)) < np.repeat(
        counts.cumsum() - counts + quotas, counts
    )
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)
