"""Losses for predicted classes."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import LOG, Node

from ..framework import GraphKeys, Tensor, apply, convert_to_tensor, define, name_scope
from ..nn.cross_entropy import (
    matching,
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
)
from ..ops.casting import cast
from ..ops.shaping import without_column_axis
from .weighting import Reduction, compute_weighted_loss

__all__ = [
    "log_loss",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
]


@define("LogLoss", "labels predictions epsilon")
def _log_loss(labels: Node, predictions: Node, epsilon: Node) -> Node:
    p = matching(labels, predictions)
    return (labels - 1) * LOG(1 - p + epsilon) - labels * LOG(p + epsilon)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """The two-class cross-entropy of each element, always in float32."""
    with name_scope(scope, "log_loss", [predictions, labels, weights]) as scope:
        inputs = cast(labels, np.float32), cast(predictions, np.float32), epsilon
        losses = apply("LogLoss", None, *inputs)
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@define("OnePerRow", "values rows:any")
def _one_per_row(values: Node, rows: Node) -> Node:
    return without_column_axis(values, max(rows.rank - 1, 0))


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    values = [logits, labels, weights]
    with name_scope(scope, "sparse_softmax_cross_entropy_loss", values) as scope:
        logits = convert_to_tensor(logits)
        labels, weights = (apply("OnePerRow", None, x, logits) for x in (labels, weights))
        losses = sparse_softmax_cross_entropy_with_logits(
            labels=labels, logits=logits, name="xentropy"
        )
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


@define("SmoothedLabels", "labels logits smoothing")
def _smoothed_labels(labels: Node, logits: Node, smoothing: Node, *, exclusive: bool) -> Node:
    """Labels moved towards an even chance: of each class if they are exclusive, else of two."""
    advice = ["class numbers go to sparse_softmax_cross_entropy"] if exclusive else []
    labels = engine.expect_shape(labels, matching(labels, logits, *advice).type.shape)
    if smoothing.value is not None and not smoothing.value.any():
        return labels
    classes = engine.as_node(engine.length(labels, -1) if exclusive else 2)
    return labels * (1 - smoothing) + smoothing / engine.cast(classes, labels.dtype)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: Any = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    with name_scope(scope, "softmax_cross_entropy_loss", [logits, onehot_labels, weights]) as scope:
        logits = convert_to_tensor(logits)
        inputs = cast(onehot_labels, logits.dtype), logits, label_smoothing
        labels = apply("SmoothedLabels", None, *inputs, exclusive=True)
        losses = softmax_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: Any = 0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    values = [logits, multi_class_labels, weights]
    with name_scope(scope, "sigmoid_cross_entropy_loss", values) as scope:
        logits = convert_to_tensor(logits)
        inputs = cast(multi_class_labels, logits.dtype), logits, label_smoothing
        labels = apply("SmoothedLabels", None, *inputs, exclusive=False)
        losses = sigmoid_cross_entropy_with_logits(labels=labels, logits=logits, name="xentropy")
        return compute_weighted_loss(losses, weights, scope, loss_collection, reduction)
