"""Metrics that are weighted means."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..framework import Tensor
from ..ops.casting import cast
from ..ops.elementwise import abs, div_no_nan, equal, less, sqrt, squared_difference
from ..ops.reductions import reduce_sum
from ..ops.variable_scopes import variable_scope
from .totals import Collections, Metric, metric, paired, published, weights_for

__all__ = [
    "accuracy",
    "mean",
    "mean_absolute_error",
    "mean_cosine_distance",
    "mean_relative_error",
    "mean_squared_error",
    "mean_tensor",
    "percentage_below",
    "root_mean_squared_error",
]


def mean(
    values: Any,
    weights: Any = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    with variable_scope(name, "mean", [values, weights]):
        values = cast(values, np.float32)
        weights = weights_for(values, weights)
        increments = {"total": reduce_sum(values * weights), "count": reduce_sum(weights)}
        return metric(increments, div_no_nan, metrics_collections, updates_collections)


def mean_tensor(
    values: Any,
    weights: Any = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The mean of each element by itself."""
    with variable_scope(name, "mean", [values, weights]):
        values = cast(values, np.float32)
        weights = weights_for(values, weights)
        increments = {"total_tensor": values * weights, "count_tensor": weights}
        return metric(increments, div_no_nan, metrics_collections, updates_collections)


def _mean_of(
    default_name: str,
    measure: Callable[[Tensor, Tensor], Any],
    finish: Callable[[Tensor], Tensor] = lambda x: x,
) -> Callable[..., Metric]:
    def function(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: Collections = None,
        updates_collections: Collections = None,
        name: str | None = None,
    ) -> Metric:
        value, update = mean(
            measure(*paired(labels, predictions)), weights, name=name or default_name
        )
        return published(finish(value), finish(update), metrics_collections, updates_collections)

    function.__name__ = function.__qualname__ = default_name
    return function


accuracy = _mean_of("accuracy", lambda y, p: equal(y, cast(p, y.dtype)))
mean_absolute_error = _mean_of("mean_absolute_error", lambda y, p: abs(p - y))
mean_squared_error = _mean_of("mean_squared_error", squared_difference)
root_mean_squared_error = _mean_of("root_mean_squared_error", squared_difference, sqrt)


def mean_relative_error(
    labels: Any, predictions: Any, normalizer: Any, *args: Any, **kwargs: Any
) -> Metric:
    """The further arguments are those of `accuracy`, here and below."""

    def measure(y: Tensor, p: Tensor) -> Tensor:
        return div_no_nan(*paired(abs(y - p), normalizer))

    return _mean_of("mean_relative_error", measure)(labels, predictions, *args, **kwargs)


def mean_cosine_distance(
    labels: Any, predictions: Any, dim: int, *args: Any, **kwargs: Any
) -> Metric:
    function = _mean_of(
        "mean_cosine_distance", lambda y, p: reduce_sum(y * p, dim, True), lambda x: 1.0 - x
    )
    return function(labels, predictions, *args, **kwargs)


def percentage_below(
    values: Any,
    threshold: Any,
    weights: Any = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """A fraction, in spite of the name."""
    name = name or "percentage_below_threshold"
    return mean(less(values, threshold), weights, metrics_collections, updates_collections, name)
