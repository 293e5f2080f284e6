"""The data that has a name instead of a path."""

from functools import partial

import numpy as np

from tailrace.datasets import mnist
from tailrace.datasets.arrays import rows_from
from tailrace.datasets.idx_sets import idx_set
from tailrace.datasets.rows import Splits, labels_from

ROWS = 1200


def built_in(name: str) -> Splits | None:
    if name == "mnist":
        return idx_set(mnist.shipped_files())
    if name not in ("blobs", "circles"):
        return None
    noise = np.random.default_rng(0).normal(size=(ROWS, 2))
    labels = np.arange(ROWS) % (3 if name == "blobs" else 2)
    if name == "blobs":
        angle, radius, spread = labels * 2 * np.pi / 3, np.array(3.0), 1.0
    else:
        angle, radius, spread = np.linspace(0, 2 * np.pi, ROWS), 1 - labels / 2, 0.08
    points = (radius * np.array([np.cos(angle), np.sin(angle)])).T + spread * noise
    return Splits(partial(rows_from, name, points, labels_from(labels, "")))
