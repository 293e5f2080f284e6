"""What metrics share: running totals in local variables, and operands brought to one shape."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Type

from ..framework import GraphKeys, Tensor, apply, define, record
from ..framework.scopes import add_to_collections
from ..nn.cross_entropy import matching
from ..ops.assignment import assign_add
from ..ops.casting import cast
from ..ops.control import identity
from ..ops.creation import zeros
from ..ops.shaping import without_column_axis
from ..ops.variables import Variable

Metric: TypeAlias = tuple[Tensor, Tensor]
Collections: TypeAlias = Iterable[str] | None


def _pair_types(*inputs: Node) -> list[Type]:
    return [Type(x.dtype, None) for x in inputs]


@define("Paired", "labels:any predictions:any", types=_pair_types)
def _paired(labels: Node, predictions: Node) -> list[Node]:
    labels, predictions = (
        without_column_axis(labels, predictions.rank),
        without_column_axis(predictions, labels.rank),
    )
    return [labels, matching(labels, predictions)]


def paired(labels: Any, predictions: Any) -> tuple[Tensor, Tensor]:
    """Both in one shape: a column goes with a vector."""
    first, second = record("Paired", None, labels, predictions).outputs
    return first, second


@define("MetricWeights", "weights values:any")
def _weights(weights: Node, values: Node) -> Node:
    weights = without_column_axis(weights, values.rank)
    if 0 < weights.rank == values.rank - 1:
        weights = engine.expand_dims(weights, -1)
    if weights.rank not in (0, values.rank):
        raise ValueError(
            f"cannot weight {engine.show(values.shape)} by {engine.show(weights.shape)}"
        )
    return engine.broadcast(weights, engine.lengths(values))


def weights_for(values: Tensor, weights: Any) -> Tensor:
    """A float32 weight for each of the values."""
    return apply("MetricWeights", None, cast(1 if weights is None else weights, np.float32), values)


def accumulate(increments: Mapping[str, Tensor]) -> tuple[list[Variable], list[Tensor]]:
    """A variable of each name, and an operation that adds its increment to it."""
    collections = [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES]
    totals = []
    for name, x in increments.items():
        x.shape.assert_is_fully_defined()
        totals.append(Variable(lambda x=x: zeros(x.shape, x.dtype), False, collections, name=name))
    return totals, list(map(assign_add, totals, increments.values()))


def published(value: Tensor, update: Tensor, metrics: Collections, updates: Collections) -> Metric:
    add_to_collections(metrics or (), value)
    add_to_collections(updates or (), update)
    return value, update


def metric(
    increments: Mapping[str, Tensor],
    formula: Callable[..., Any],
    metrics: Collections,
    updates: Collections,
) -> Metric:
    """A formula of the running totals, as they stand and as they are after this batch."""
    before, after = accumulate(increments)
    value, update = identity(formula(*before), "value"), identity(formula(*after), "update_op")
    return published(value, update, metrics, updates)
