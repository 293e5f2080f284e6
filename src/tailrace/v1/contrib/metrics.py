"""`tf.contrib.metrics`, which are those of `tf.metrics` with the predictions before the labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import metrics
from ..framework import Tensor, name_scope, refuse_missing_names
from ..metrics.totals import Metric, paired, weights_for
from ..ops.casting import cast
from ..ops.elementwise import equal, truediv
from ..ops.reductions import reduce_sum


def _swapped(metric: Callable[..., Metric]) -> Callable[..., Metric]:
    def function(predictions: Any, labels: Any, *args: Any, **kwargs: Any) -> Metric:
        return metric(labels, predictions, *args, **kwargs)

    return function


streaming_mean, streaming_mean_tensor = metrics.mean, metrics.mean_tensor
streaming_accuracy = _swapped(metrics.accuracy)
streaming_auc = _swapped(metrics.auc)
streaming_mean_absolute_error = _swapped(metrics.mean_absolute_error)
streaming_mean_iou = _swapped(metrics.mean_iou)
streaming_mean_squared_error = _swapped(metrics.mean_squared_error)
streaming_precision = _swapped(metrics.precision)
streaming_recall = _swapped(metrics.recall)
streaming_root_mean_squared_error = _swapped(metrics.root_mean_squared_error)


def accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> Tensor:
    """Of this batch alone."""
    with name_scope(name, "accuracy", [predictions, labels]):
        correct = cast(equal(*paired(labels, predictions)), np.float32)
        weights = weights_for(correct, weights)
        return truediv(reduce_sum(correct * weights), reduce_sum(weights))


def aggregate_metric_map(
    names_to_tuples: Mapping[str, Metric],
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The values by name, and the updates by name."""
    items = names_to_tuples.items()
    return {name: pair[0] for name, pair in items}, {name: pair[1] for name, pair in items}


refuse_missing_names(__name__)
