"""`tf.keras.datasets.mnist`."""

import os

import numpy as np

from tailrace.datasets import mnist as _mnist
from tailrace.engine import Array

__all__ = ["load_data"]


def load_data(path: str | os.PathLike[str] = "mnist.npz") -> tuple[tuple[Array, Array], ...]:
    """(images, labels) for training and for testing: from Keras's file if it is there."""
    file = os.path.join(os.path.expanduser("~/.keras/datasets"), path)
    if os.path.isfile(file):
        from tailrace.datasets.npy import read_array

        return tuple(
            (read_array(file, f"x_{part}"), read_array(file, f"y_{part}"))
            for part in ("train", "test")
        )
    splits = (_mnist.read_split(_mnist.shipped_files(), part) for part in ("train", "test"))
    return tuple((np.array(images), np.array(labels)) for images, labels in splits)
