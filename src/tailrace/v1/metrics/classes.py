"""Metrics that keep counts for each class."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..framework import Tensor
from ..ops.casting import cast
from ..ops.confusion import confusion_matrix
from ..ops.creation import eye
from ..ops.elementwise import div_no_nan, equal
from ..ops.indexing import scatter_nd
from ..ops.reductions import count_nonzero, reduce_mean, reduce_sum
from ..ops.shaping import reshape
from ..ops.variable_scopes import variable_scope
from .totals import Collections, Metric, accumulate, paired, published, weights_for

__all__ = ["mean_iou", "mean_per_class_accuracy"]


def _flat(labels: Any, predictions: Any, weights: Any) -> tuple[Tensor, Tensor, Tensor]:
    y, p = paired(*(reshape(cast(x, np.int64), [-1]) for x in (labels, predictions)))
    return y, p, weights_for(y, None if weights is None else reshape(weights, [-1]))


def mean_iou(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """Intersection over union, averaged over the classes seen. The update gives the confusions."""
    with variable_scope(name, "mean_iou", [predictions, labels, weights]):
        y, p, weights = _flat(labels, predictions, weights)
        batch = confusion_matrix(y, p, num_classes, np.float64, weights=weights)
        [total], [update] = accumulate({"total_confusion_matrix": batch})
        matrix = cast(total, np.float32)
        shared = reduce_sum(matrix * eye(num_classes), 0)
        unions = reduce_sum(matrix, 0) + reduce_sum(matrix, 1) - shared
        seen = count_nonzero(unions, dtype=np.float32)
        value = div_no_nan(reduce_sum(div_no_nan(shared, unions)), seen, "mean_iou")
        return published(value, update, metrics_collections, updates_collections)


def mean_per_class_accuracy(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    name: str | None = None,
) -> Metric:
    """The update gives the accuracy of each class."""
    with variable_scope(name, "mean_accuracy", [predictions, labels, weights]):
        y, p, weights = _flat(labels, predictions, weights)
        amounts = {"total": weights, "count": weights * cast(equal(y, p), np.float32)}
        (total, count), (new_total, new_count) = accumulate(
            {key: scatter_nd(y[:, None], x, [num_classes]) for key, x in amounts.items()}
        )
        value = reduce_mean(div_no_nan(count, total), name="mean_accuracy")
        update = div_no_nan(new_count, new_total, "update_op")
        return published(value, update, metrics_collections, updates_collections)
