"""What all of `tf.losses` share: weights, reductions, and the collection of losses."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import SUM, Node, Type

from ..framework import (
    GraphKeys,
    Tensor,
    apply,
    convert_to_tensor,
    define,
    get_collection,
    graph_of,
    name_scope,
)
from ..ops.casting import cast
from ..ops.creation import constant
from ..ops.elementwise import add_n, quotient_or_zero

__all__ = [
    "Reduction",
    "add_loss",
    "compute_weighted_loss",
    "get_losses",
    "get_regularization_loss",
    "get_regularization_losses",
    "get_total_loss",
]


class Reduction:
    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        return cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, cls.SUM_BY_NONZERO_WEIGHTS

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"the reduction {key!r} is not one of {cls.all()}")


def check_weights(losses: Node, weights: Node) -> None:
    """A weight for each row would otherwise be broadcast along the last axis."""
    if weights.rank not in (0, losses.rank):
        shapes = f"{engine.show(losses.shape)} by {engine.show(weights.shape)}"
        raise ValueError(f"cannot weight {shapes}: weights are a scalar, or have the losses' rank")


def _types(losses: Node, weights: Node, *, reduction: str) -> Type:
    return Type(losses.dtype, losses.type.shape if reduction == Reduction.NONE else ())


@define("WeightedLoss", "losses weights", types=_types)
def _weighted_loss(losses: Node, weights: Node, *, reduction: str) -> Node:
    check_weights(losses, weights)
    weighted = engine.expect_shape(losses * weights, losses.shape)
    if reduction == Reduction.NONE:
        return weighted
    total = engine.reduce(SUM, weighted)
    if reduction == Reduction.SUM:
        return total
    if reduction == Reduction.SUM_OVER_BATCH_SIZE:
        shares = engine.constant(1, losses.dtype)
    elif reduction == Reduction.MEAN:
        shares = weights
    else:
        shares = engine.cast(~engine.EQUAL(weights, 0), losses.dtype)
    if shares.rank:
        return quotient_or_zero(
            total, engine.reduce(SUM, engine.broadcast(shares, engine.lengths(losses)))
        )
    count = engine.cast(engine.as_node(engine.element_count(losses)), losses.dtype)
    return quotient_or_zero(total, shares * count)


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    Reduction.validate(reduction)
    with name_scope(scope, "weighted_loss", [losses, weights]):
        losses = convert_to_tensor(losses)
        name = {Reduction.NONE: "Mul", Reduction.SUM: "Sum"}.get(reduction, "value")
        inputs = cast(losses, np.float32), cast(weights, np.float32)
        loss = cast(apply("WeightedLoss", name, *inputs, reduction=reduction), losses.dtype)
        add_loss(loss, loss_collection)
        return loss


def add_loss(loss: Tensor, loss_collection: str | None = GraphKeys.LOSSES) -> None:
    if loss_collection:
        graph_of([loss]).add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = GraphKeys.LOSSES) -> list[Tensor]:
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Tensor]:
    return get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(
    scope: str | None = None, name: str = "total_regularization_loss"
) -> Tensor:
    losses = get_regularization_losses(scope)
    return add_n(losses, name) if losses else constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> Tensor:
    extra = get_regularization_losses(scope) if add_regularization_losses else []
    return add_n(get_losses(scope) + extra, name)
