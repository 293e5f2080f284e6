"""`tf.keras.preprocessing.sequence`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailrace.engine import Array

from ...framework import refuse_missing_names


def pad_sequences(
    sequences: Sequence[Any],
    maxlen: int | None = None,
    dtype: Any = "int32",
    padding: str = "pre",
    truncating: str = "pre",
    value: Any = 0.0,
) -> Array:
    if not {padding, truncating} <= {"pre", "post"}:
        raise ValueError(f"the sides are 'pre' or 'post', not {padding!r} and {truncating!r}")
    length = max(map(len, sequences)) if maxlen is None else maxlen
    element = next((np.shape(x)[1:] for x in sequences if len(x)), ())
    rows = np.full((len(sequences), length, *element), value, dtype)
    for row, sequence in zip(rows, sequences, strict=True):
        if kept := min(len(sequence), length):
            part = sequence[-kept:] if truncating == "pre" else sequence[:kept]
            row[slice(-kept, None) if padding == "pre" else slice(kept)] = part
    return rows


refuse_missing_names(__name__)
