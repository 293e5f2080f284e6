"""`tf.keras.regularizers`. Unlike contrib's, this L2 penalty is not halved."""

from __future__ import annotations

from ..contrib.layers.regularizers import Regularizer, l1_l2_regularizer
from ..framework import refuse_missing_names
from ..ops.creation import constant


def l1_l2(l1: float = 0.01, l2: float = 0.01) -> Regularizer:
    """A penalty even where it is zero, since programs add it to their losses."""
    penalty = l1_l2_regularizer(l1, 2 * l2)
    return penalty if penalty and (l1 or l2) else lambda weights: constant(0.0, weights.dtype)


def l1(l: float = 0.01) -> Regularizer:  # noqa: E741
    return l1_l2(l, 0)


def l2(l: float = 0.01) -> Regularizer:  # noqa: E741
    return l1_l2(0, l)


refuse_missing_names(__name__)
