"""The table of how often each class was taken for each other."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..framework import Tensor, dtypes, name_scope
from .casting import cast
from .creation import ones_like
from .elementwise import maximum
from .indexing import scatter_nd
from .joining import stack
from .reductions import reduce_max
from .shaping import reshape

__all__ = ["confusion_matrix"]


def confusion_matrix(
    labels: Any,
    predictions: Any,
    num_classes: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: Any = None,
) -> Tensor:
    """One row for each label, and one column for each prediction."""
    with name_scope(name, "confusion_matrix", [predictions, labels, num_classes, weights]):
        y, p = (reshape(cast(x, np.int64), [-1]) for x in (labels, predictions))
        size = reduce_max(maximum(y, p)) + 1 if num_classes is None else cast(num_classes, np.int64)
        amounts = ones_like(y, dtype) if weights is None else reshape(cast(weights, dtype), [-1])
        return scatter_nd(stack([y, p], 1), amounts, [size, size])
