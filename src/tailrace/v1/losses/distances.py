"""Losses that measure how far predictions lie from their labels, always in float32."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import ABS, SUM, Node, Type

from ..framework import GraphKeys, Tensor, apply, define, either, name_scope
from ..nn.cross_entropy import matching
from ..ops.casting import cast
from ..ops.elementwise import quotient_or_zero
from .weighting import Reduction, add_loss, check_weights, compute_weighted_loss

__all__ = [
    "absolute_difference",
    "cosine_distance",
    "hinge_loss",
    "huber_loss",
    "mean_pairwise_squared_error",
    "mean_squared_error",
]


def _define(op_type: str, compose: Callable[..., Node], extra_inputs: str = "") -> None:
    @define(op_type, f"labels predictions {extra_inputs}")
    def checked(labels: Node, predictions: Node, *extra: Node, **attrs: Any) -> Node:
        return compose(labels, matching(labels, predictions), *extra, **attrs)


def _huber(labels: Node, predictions: Node, delta: Node) -> Node:
    error = ABS(predictions - labels)
    near = engine.MINIMUM(error, delta)
    return near * (error - 0.5 * near)


def _square(x: Node) -> Node:
    return x * x


_define("AbsoluteError", lambda y, p: ABS(p - y))
_define("SquaredError", lambda y, p: _square(p - y))
_define("HingeLoss", lambda y, logits: engine.MAXIMUM(0, 1 - (2 * y - 1) * logits))
_define("HuberLoss", _huber, "delta")
_define("CosineDistance", lambda y, p, axis: 1 - engine.reduce(SUM, y * p, axis, keepdims=True))


def _loss(
    op_type: str,
    default_scope: str,
    operands: list[Any],
    weights: Any,
    scope: str | None,
    loss_collection: str | None,
    reduction: str,
    **attrs: Any,
) -> Tensor:
    with name_scope(scope, default_scope, [*operands, weights]) as scope:
        losses = apply(op_type, None, *(cast(x, np.float32) for x in operands), **attrs)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    weighting = weights, scope, loss_collection, reduction
    return _loss("AbsoluteError", "absolute_difference", [labels, predictions], *weighting)


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    weighting = weights, scope, loss_collection, reduction
    return _loss("SquaredError", "mean_squared_error", [labels, predictions], *weighting)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The labels are 0 and 1."""
    weighting = weights, scope, loss_collection, reduction
    return _loss("HingeLoss", "hinge_loss", [labels, logits], *weighting)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    weighting = weights, scope, loss_collection, reduction
    return _loss("HuberLoss", "huber_loss", [labels, predictions, delta], *weighting)


def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    dim: int | None = None,
) -> Tensor:
    """Both must have unit length along the axis already."""
    if (axis := either(axis=axis, dim=dim)) is None:
        raise ValueError("tf.losses.cosine_distance needs an axis")
    operands, weighting = [labels, predictions], (weights, scope, loss_collection, reduction)
    return _loss("CosineDistance", "cosine_distance_loss", operands, *weighting, axis=axis)


@define("PairwiseSquaredError", "labels predictions weights", types=lambda y, *_: Type(y.dtype, ()))
def _pairwise_squared_error(labels: Node, predictions: Node, weights: Node) -> Node:
    errors = matching(labels, predictions) - labels
    check_weights(errors, weights)

    def row_sums(x: Node) -> Node:
        whole = engine.broadcast(x, engine.lengths(errors))
        return engine.reduce(SUM, whole, range(1, errors.rank), keepdims=True)

    count = row_sums(engine.cast(~engine.EQUAL(weights, 0), errors.dtype))
    spread = row_sums(_square(errors)) - quotient_or_zero(_square(row_sums(errors)), count)
    return engine.reduce(SUM, quotient_or_zero(2 * spread, engine.MAXIMUM(count - 1, 0)) * weights)


def mean_pairwise_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
) -> Tensor:
    """How far the differences between a row's elements are from those between its labels."""
    operands = [labels, predictions, weights]
    with name_scope(scope, "mean_pairwise_squared_error", operands):
        loss = apply("PairwiseSquaredError", "value", *(cast(x, np.float32) for x in operands))
    add_loss(loss, loss_collection)
    return loss
