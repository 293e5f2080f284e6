"""The loss over a batch of sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...framework import Tensor, convert_to_tensor, name_scope
from ...ops.elementwise import div_no_nan
from ...ops.reductions import count_nonzero, reduce_sum
from ...ops.shaping import reshape, shape
from ..legacy_seq2seq import step_losses

__all__ = ["sequence_loss"]


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """An average divides by the weights; a sum, in TensorFlow, by how many of them are not zero."""
    averaged = [
        axis for axis, on in enumerate([average_across_batch, average_across_timesteps]) if on
    ]
    summed = [axis for axis, on in enumerate([sum_over_batch, sum_over_timesteps]) if on]
    if averaged and summed:
        raise ValueError("sequence_loss can sum only if both average_across_* arguments are False")
    with name_scope(name, "sequence_loss", [logits, targets, weights]):
        logits, targets, weights = map(convert_to_tensor, (logits, targets, weights))
        if [x.shape.rank for x in (logits, targets, weights)] != [3, 2, 2]:
            raise ValueError(
                "sequence_loss needs logits of [batch, time, classes], and targets and weights of "
                f"[batch, time], but got {logits.shape}, {targets.shape} and {weights.shape}"
            )
        rows = reshape(logits, [-1, shape(logits)[2]])
        losses = step_losses(rows, reshape(targets, [-1]), softmax_loss_function)
        losses = reshape(losses * reshape(weights, [-1]), shape(logits)[:2])
        if summed:
            counts = count_nonzero(weights, summed, dtype=losses.dtype)
            return div_no_nan(reduce_sum(losses, summed), counts)
        if averaged:
            return div_no_nan(reduce_sum(losses, averaged), reduce_sum(weights, averaged))
        return losses
