"""Cross-entropies from logits. Labels are never broadcast: that is always a silent mistake."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import SELECT, SUM, Node, show

from ..framework import Tensor, apply, convert_to_tensor, define, either, name_scope, user_location
from ..ops.casting import cast
from ..ops.control import stop_gradient
from .argument_order import labels_and_logits

__all__ = [
    "sigmoid_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits_v2",
    "sparse_softmax_cross_entropy_with_logits",
    "weighted_cross_entropy_with_logits",
]


def matching(labels: Node, predictions: Node, fix: str = "reshape one to match the other") -> Node:
    """The predictions, whose shape must be that of the labels."""
    try:
        return engine.expect_shape(predictions, labels.type.shape)
    except engine.ShapeError:
        shapes = f"{show(labels.shape)} and {show(predictions.shape)}"
        raise ValueError(
            f"needs labels and predictions of one shape, not {shapes}: {fix}"
        ) from None


def _as_logits(value: Any) -> Tensor:
    logits = source = convert_to_tensor(value, name="logits")
    while source.op.type in ("Identity", "Reshape"):
        source = source.op.inputs[0]
    if source.op.type == "Softmax":
        logits.graph.warn_once(
            "softmax",
            user_location(),
            f'the logits are the output of the softmax "{source.op.name}" ({source.op.location}), '
            "and this loss applies another, which slows learning. Pass that softmax's input.",
        )
    return logits


@define("SoftmaxCrossEntropyWithLogits", "features labels")
def _softmax_cross_entropy(logits: Node, labels: Node, *, axis: int = -1) -> Node:
    if labels.type.shape is not None:
        # Labels may lack the batch axis of one example, or be wrapped in a list of one: neither
        # repeats anything.
        while labels.rank > logits.rank and labels.shape[0] == 1:
            labels = engine.squeeze(labels, 0)
        labels = engine.expand_dims(labels, range(logits.rank - labels.rank))
        fix = "for class numbers, use tf.one_hot or sparse_softmax_cross_entropy_with_logits"
        logits = matching(labels, logits, fix)
    # With the sign here, and not on the sum, the signs in the gradient cancel.
    products = matching(logits, labels * -engine.log_softmax(logits, axis))
    return engine.reduce(SUM, products, axis)


def softmax_cross_entropy_with_logits_v2(
    labels: Any,
    logits: Any,
    axis: int | None = None,
    name: str | None = None,
    dim: int | None = None,
) -> Tensor:
    axis = either(axis=axis, dim=dim)
    with name_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]):
        logits = _as_logits(logits)
        inputs = logits, cast(labels, logits.dtype)
        # The name is that of the last of the operations that TensorFlow builds here.
        axis = -1 if axis is None else axis
        return apply("SoftmaxCrossEntropyWithLogits", "Reshape_2", *inputs, axis=axis)


def softmax_cross_entropy_with_logits(
    _sentinel: Any = None,
    labels: Any = None,
    logits: Any = None,
    dim: int = -1,
    name: str | None = None,
    axis: int | None = None,
) -> Tensor:
    """Unlike the second version, this passes no gradient to the labels."""
    labels, logits = labels_and_logits(
        "softmax_cross_entropy_with_logits", _sentinel, labels, logits
    )
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as scope:
        labels = stop_gradient(labels, "labels_stop_gradient")
        axis = either(axis=axis, dim=None if dim == -1 else dim)
        return softmax_cross_entropy_with_logits_v2(labels, logits, axis, scope)


@define("SparseSoftmaxCrossEntropyWithLogits", "features labels:index")
def _sparse_softmax_cross_entropy(logits: Node, labels: Node) -> Node:
    try:
        labels = engine.expect_shape(labels, logits.shape[:-1])
    except engine.ShapeError:
        raise ValueError(
            f"needs one class number for each row of logits {show(logits.shape)}, but the labels "
            f"are {show(labels.shape)}: use tf.squeeze, or tf.argmax if they are one-hot"
        ) from None
    logits = engine.expect_shape(logits, (*labels.shape, *logits.shape[-1:]))
    classes = engine.positions(logits, -1)
    labels = engine.cast(engine.within(labels, engine.length(logits, -1), "label"), classes.dtype)
    is_label = engine.EQUAL(classes, engine.expand_dims(labels, -1))
    return engine.reduce(SUM, SELECT(is_label, -engine.log_softmax(logits), 0), -1)


def sparse_softmax_cross_entropy_with_logits(
    _sentinel: Any = None, labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    labels, logits = labels_and_logits(
        "sparse_softmax_cross_entropy_with_logits", _sentinel, labels, logits
    )
    op_type = "SparseSoftmaxCrossEntropyWithLogits"
    with name_scope(name, op_type, [labels, logits]):
        return apply(op_type, name, _as_logits(logits), labels)


@define("SigmoidCrossEntropyWithLogits", "logits labels")
def _sigmoid_cross_entropy(logits: Node, labels: Node) -> Node:
    """softplus(z) - y * z, mirrored where z is positive so that the two terms never cancel."""
    z = matching(labels, logits)
    mirrored = SELECT(z > 0, -z, z)
    losses = engine.SOFTPLUS(mirrored) - SELECT(z > 0, 1 - labels, labels) * mirrored
    return engine.expect_shape(losses, z.type.shape)


def sigmoid_cross_entropy_with_logits(
    _sentinel: Any = None,
    labels: Any = None,
    logits: Any = None,
    name: str | None = None,
    targets: Any = None,
) -> Tensor:
    if targets is not None:  # The labels' name before 1.0, when the logits came first.
        labels, logits = (
            either(labels=labels, targets=targets),
            either(first=_sentinel, logits=logits),
        )
        _sentinel = None
    labels, logits = labels_and_logits(
        "sigmoid_cross_entropy_with_logits", _sentinel, labels, logits
    )
    return apply("SigmoidCrossEntropyWithLogits", name or "logistic_loss", logits, labels)


@define("WeightedCrossEntropyWithLogits", "logits labels pos_weight")
def _weighted_cross_entropy(logits: Node, labels: Node, pos_weight: Node) -> Node:
    z = matching(labels, logits)
    return pos_weight * labels * engine.SOFTPLUS(-z) + (1 - labels) * engine.SOFTPLUS(z)


def weighted_cross_entropy_with_logits(
    labels: Any = None,
    logits: Any = None,
    pos_weight: Any = None,
    name: str | None = None,
    targets: Any = None,
) -> Tensor:
    inputs = logits, either(labels=labels, targets=targets), pos_weight
    return apply("WeightedCrossEntropyWithLogits", name or "logistic_loss", *inputs)
