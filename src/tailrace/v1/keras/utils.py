"""`tf.keras.utils`."""

from typing import Any

import numpy as np

from tailrace.engine import Array

from ..framework import refuse_missing_names


def to_categorical(y: Any, num_classes: int | None = None, dtype: Any = "float32") -> Array:
    """One-hot rows. A last axis of length 1 is dropped."""
    labels = np.asarray(y, int)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    rows = np.zeros((*labels.shape, num_classes or labels.max() + 1), dtype)
    np.put_along_axis(rows, labels[..., None], 1, axis=-1)
    return rows


refuse_missing_names(__name__)
