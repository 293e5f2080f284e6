"""Opens whatever a user names as data, by choosing the reader for it."""

import os
from collections.abc import Sequence

import numpy as np

from tailrace.datasets import mnist
from tailrace.datasets.dataset import Dataset, Examples, Inputs, Layout

Source = str | os.PathLike[str]


def load(source: Source, *, label: str | None = None, test: Source | None = None) -> Dataset:
    """Labelled data to train on."""
    if source != "mnist":
        raise NotImplementedError(source)
    train, held_out = (
        Examples(split.images.reshape(-1, 784), split.labels.astype(np.int32))
        for split in (mnist.read_split(mnist.shipped_files(), name) for name in ("train", "test"))
    )
    layout = Layout(784, picture_shape=(28, 28, 1), drawings=True)
    return Dataset(*train, tuple("0123456789"), layout, held_out, "mnist: 60,000 rows")


def load_like(
    source: Source, layout: Layout, classes: Sequence[str], *, label: str | None = None
) -> Dataset:
    """Labelled data to score a model on."""
    raise NotImplementedError(source)


def read_inputs(sources: Sequence[Source], layout: Layout) -> Inputs:
    """Rows to classify."""
    raise NotImplementedError(sources)
