"""`tf.contrib.losses`, which are those of `tf.losses` with the predictions before the labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import losses
from ..framework import Tensor, convert_to_tensor, refuse_missing_names
from ..losses import add_loss as add_loss
from ..losses import get_losses as get_losses
from ..losses import get_regularization_losses as get_regularization_losses
from ..losses import get_total_loss as get_total_loss
from ..ops.shaping import expand_dims, squeeze


def _leading(weights: Any, rank: int | None) -> Tensor:
    """These weights may leave out trailing axes, or have a last one to spare."""
    tensor = convert_to_tensor(weights)
    while rank is not None and 0 < (tensor.shape.rank or 0) < rank:
        tensor = expand_dims(tensor, -1)
    return squeeze(tensor, [-1]) if rank and tensor.shape.rank == rank + 1 else tensor


def _elementwise(loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def function(
        predictions: Any, labels: Any, weights: Any = 1.0, *args: Any, **kwargs: Any
    ) -> Tensor:
        predictions = convert_to_tensor(predictions)
        return loss(labels, predictions, _leading(weights, predictions.shape.rank), *args, **kwargs)

    return function


absolute_difference = _elementwise(losses.absolute_difference)
log_loss = _elementwise(losses.log_loss)
mean_squared_error = _elementwise(losses.mean_squared_error)
mean_pairwise_squared_error = _elementwise(losses.mean_pairwise_squared_error)


def sigmoid_cross_entropy(
    logits: Any, multi_class_labels: Any, *args: Any, **kwargs: Any
) -> Tensor:
    return _elementwise(losses.sigmoid_cross_entropy)(logits, multi_class_labels, *args, **kwargs)


def softmax_cross_entropy(
    logits: Any,
    onehot_labels: Any,
    weights: Any = 1.0,
    label_smoothing: Any = 0,
    scope: str | None = None,
) -> Tensor:
    weights = _leading(weights, 1)
    return losses.softmax_cross_entropy(onehot_labels, logits, weights, label_smoothing, scope)


def sparse_softmax_cross_entropy(
    logits: Any, labels: Any, weights: Any = 1.0, scope: str | None = None
) -> Tensor:
    return losses.sparse_softmax_cross_entropy(labels, logits, weights, scope)


def hinge_loss(logits: Any, labels: Any, scope: str | None = None) -> Tensor:
    """Alone among these, it is neither reduced nor collected."""
    return losses.hinge_loss(labels, logits, 1.0, scope, None, losses.Reduction.NONE)


refuse_missing_names(__name__)
