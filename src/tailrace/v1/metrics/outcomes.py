"""Metrics of yes-or-no predictions, from the counts of their four outcomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Node

from ..framework import Tensor, apply, define, refuse_arguments
from ..ops.elementwise import div_no_nan, maximum, minimum
from ..ops.reductions import reduce_sum
from ..ops.variable_scopes import variable_scope
from .totals import Collections, Metric, metric, paired, weights_for

__all__ = [
    "auc",
    "false_negatives",
    "false_negatives_at_thresholds",
    "false_positives",
    "false_positives_at_thresholds",
    "precision",
    "precision_at_thresholds",
    "recall",
    "recall_at_thresholds",
    "true_negatives",
    "true_negatives_at_thresholds",
    "true_positives",
    "true_positives_at_thresholds",
]

_TP, _FN, _TN, _FP = "true_positives", "false_negatives", "true_negatives", "false_positives"
_HEIGHTS = {
    "trapezoidal": lambda a, b: (a + b) / 2,
    "minoring": minimum,
    "majoring": maximum,
}


def _count_type(*_: Node, thresholds: Sequence[float] | None, **__: Any) -> engine.Type:
    return engine.Type(np.dtype(np.float32), () if thresholds is None else (len(thresholds),))


@define("CountOutcomes", "labels:any predictions:any weights", types=_count_type)
def _count(
    labels: Node, predictions: Node, weights: Node, *, outcome: str, thresholds: list[float] | None
) -> Node:
    axes = range(labels.rank)
    if thresholds is None:
        says_yes = engine.cast(predictions, bool)
    else:
        p = engine.cast(predictions, np.float32)
        p = engine.check(p, (p >= 0) & (p <= 1), "needs predictions in [0, 1], but got {}", p)
        labels, weights, p = (engine.expand_dims(x, -1) for x in (labels, weights, p))
        says_yes = p > engine.constant(thresholds, np.float32)
    is_labelled = engine.EQUAL(engine.cast(labels, bool), outcome in (_TP, _FN))
    counts = is_labelled & engine.EQUAL(says_yes, outcome in (_TP, _FP))
    return engine.reduce(engine.SUM, engine.SELECT(counts, weights, 0), axes)


def _counts(
    outcomes: Sequence[str],
    labels: Any,
    predictions: Any,
    weights: Any,
    thresholds: Sequence[float] | None = None,
) -> list[Tensor]:
    labels, predictions = paired(labels, predictions)
    operands = labels, predictions, weights_for(predictions, weights)
    listed = None if thresholds is None else list(thresholds)
    return [apply("CountOutcomes", None, *operands, outcome=x, thresholds=listed) for x in outcomes]


def _share(part: Tensor, rest: Tensor | None = None) -> Tensor:
    """The share of the first of two counts. A single count stands for itself."""
    return part if rest is None else div_no_nan(part, part + rest)


def _metrics(stem: str, *outcomes: str) -> tuple[Callable[..., Metric], Callable[..., Metric]]:
    def plain(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: Collections = None,
        updates_collections: Collections = None,
        name: str | None = None,
    ) -> Metric:
        with variable_scope(name, stem, [predictions, labels, weights]):
            names = ["count" if outcome == stem else f"{outcome}/count" for outcome in outcomes]
            counts = dict(zip(names, _counts(outcomes, labels, predictions, weights), strict=True))
            return metric(counts, _share, metrics_collections, updates_collections)

    def at_thresholds(
        labels: Any,
        predictions: Any,
        thresholds: Sequence[float],
        weights: Any = None,
        metrics_collections: Collections = None,
        updates_collections: Collections = None,
        name: str | None = None,
    ) -> Metric:
        default_name = stem if stem in outcomes else at_thresholds.__name__
        with variable_scope(name, default_name, [predictions, labels, weights]):
            counts = _counts(outcomes, labels, predictions, weights, thresholds)
            named = dict(zip(outcomes, counts, strict=True))
            return metric(named, _share, metrics_collections, updates_collections)

    plain.__name__ = plain.__qualname__ = stem
    at_thresholds.__name__ = at_thresholds.__qualname__ = f"{stem}_at_thresholds"
    return plain, at_thresholds


true_positives, true_positives_at_thresholds = _metrics(_TP, _TP)
true_negatives, true_negatives_at_thresholds = _metrics(_TN, _TN)
false_positives, false_positives_at_thresholds = _metrics(_FP, _FP)
false_negatives, false_negatives_at_thresholds = _metrics(_FN, _FN)
precision, precision_at_thresholds = _metrics("precision", _TP, _FP)
recall, recall_at_thresholds = _metrics("recall", _TP, _FN)


def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Collections = None,
    updates_collections: Collections = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> Metric:
    """The area under a curve that has one point for each threshold."""
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be 'ROC' or 'PR', not {curve!r}")
    if summation_method == "careful_interpolation":
        refuse_arguments("tf.metrics.auc", summation_method=curve == "PR" and summation_method)
        summation_method = "trapezoidal"  # The two differ only for precision.
    if summation_method not in _HEIGHTS:
        raise ValueError(f"summation_method must be in {list(_HEIGHTS)}, not {summation_method!r}")
    inner = np.linspace(0, 1, num_thresholds)[1:-1] if thresholds is None else sorted(thresholds)

    def area(tp: Tensor, fn: Tensor, tn: Tensor, fp: Tensor) -> Tensor:
        tiny = 1e-6  # Settles the ends of the curve, where a share is 0 of 0.
        recalled = (tp + tiny) / (tp + fn + tiny)
        if curve == "ROC":
            x, y = fp / (fp + tn + tiny), recalled
        else:
            x, y = recalled, (tp + tiny) / (tp + fp + tiny)
        return reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[summation_method](y[:-1], y[1:]))

    with variable_scope(name, "auc", [labels, predictions, weights]):
        outcomes = _TP, _FN, _TN, _FP
        counts = _counts(outcomes, labels, predictions, weights, [-1e-7, *inner, 1 + 1e-7])
        named = dict(zip(outcomes, counts, strict=True))
        return metric(named, area, metrics_collections, updates_collections)
