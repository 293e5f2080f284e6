"""Regularisers: functions from weights to a penalty, or to None if there is none."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...framework import (
    GraphKeys,
    Tensor,
    add_to_collection,
    convert_to_tensor,
    get_collection,
    name_scope,
)
from ...nn.activations import l2_loss
from ...ops.elementwise import abs, add_n, multiply
from ...ops.reductions import reduce_sum
from ...ops.variable_scopes import no_regularizer

__all__ = [
    "apply_regularization",
    "l1_l2_regularizer",
    "l1_regularizer",
    "l2_regularizer",
    "sum_regularizer",
]

Regularizer = Callable[[Any], Tensor | None]


def _scaled(
    size: Callable[[Tensor], Tensor], scale: Any, scope: str | None, default_name: str
) -> Regularizer:
    if isinstance(scale, numbers.Real):
        if scale < 0:
            raise ValueError(f"a regularizer's scale cannot be negative, but is {scale}")
        if scale == 0:
            return no_regularizer

    def penalty(weights: Any) -> Tensor:
        with name_scope(scope, default_name, [weights]) as name:
            weights = convert_to_tensor(weights)
            return multiply(convert_to_tensor(scale, weights.dtype, "scale"), size(weights), name)

    return penalty


def l1_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    return _scaled(lambda weights: reduce_sum(abs(weights)), scale, scope, "l1_regularizer")


def l2_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    return _scaled(l2_loss, scale, scope, "l2_regularizer")


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None
) -> Regularizer | None:
    parts = [l1_regularizer(scale_l1), l2_regularizer(scale_l2)]
    return sum_regularizer(parts, scope or "l1_l2_regularizer")


def sum_regularizer(
    regularizer_list: Iterable[Regularizer | None], scope: str | None = None
) -> Regularizer | None:
    regularizers = [regularizer for regularizer in regularizer_list if regularizer is not None]

    def total(weights: Any) -> Tensor | None:
        with name_scope(scope, "sum_regularizer", [weights]) as name:
            penalties = [x for each in regularizers if (x := each(weights)) is not None]
            return add_n(penalties, name) if penalties else None

    return total if regularizers else None


def apply_regularization(
    regularizer: Regularizer, weights_list: Sequence[Any] | None = None
) -> Tensor:
    """The total penalty, which also joins the collection of regularisation losses."""
    if not (weights_list := weights_list or get_collection(GraphKeys.WEIGHTS)):
        raise ValueError("there are no weights to regularize: pass weights_list")
    with name_scope("get_regularization_penalty", values=weights_list) as name:
        penalties = [regularizer(weights) for weights in weights_list]
        total = add_n([0.0 if penalty is None else penalty for penalty in penalties], name)
    total.shape.assert_has_rank(0)
    add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
