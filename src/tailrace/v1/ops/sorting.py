"""Sorting, the largest few, and distinct elements."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Type

from ..framework import DType, Tensor, apply, as_dtype, define, dtypes, name_scope, record
from .indexing import gather_in_batches
from .shaping import with_rank

__all__ = ["argsort", "sort", "unique", "unique_with_counts"]

_POSITION = np.dtype(np.int32)


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


class Unique(NamedTuple):
    y: Tensor
    idx: Tensor


class UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]


def _order(x: Node, descending: bool) -> Node:
    """The positions that sort the last axis. Ties keep their order in both directions."""
    if not descending:
        return engine.ARGSORT(x)
    backwards = engine.flip(engine.ARGSORT(engine.flip(x, -1)), -1)
    return engine.length(x, -1) - 1 - backwards


def _sorted_types(x: Node, *_: Node, **__: Any) -> list[Type]:
    return [Type(x.dtype, None), Type(_POSITION, None)]


@define("TopKV2", "input k:index", types=_sorted_types)
def _top_k(input: Node, k: Node) -> list[Node]:
    order = engine.take(_order(input, descending=True), -1, 0, engine.as_length(with_rank(k, 0)))
    return [gather_in_batches(input, order, input.rank - 1), engine.cast(order, _POSITION)]


def top_k(input: Any, k: Any = 1, sorted: bool = True, name: str | None = None) -> TopKV2:
    """The result is sorted even if that is not asked for."""
    return TopKV2(*record("TopKV2", name, input, k).outputs)


@define("InTopKV2", "predictions targets:index k:index")
def _in_top_k(predictions: Node, targets: Node, k: Node) -> Node:
    """Ties are in. A row with a non-finite score, or with no such class, is out."""
    scores, targets = with_rank(predictions, 2), with_rank(targets, 1)
    engine.unify_shapes(scores.shape[:1], targets.shape)
    is_target = engine.EQUAL(
        engine.positions(scores, 1, targets.dtype), engine.expand_dims(targets, 1)
    )
    own = engine.reduce(engine.SUM, engine.SELECT(is_target, scores, 0), 1, keepdims=True)
    better = engine.reduce(engine.SUM, engine.cast(scores > own, _POSITION), 1)
    is_finite = engine.reduce(engine.MIN, engine.is_finite(scores), 1)
    is_class = engine.reduce(engine.MAX, is_target, 1)
    return (better < engine.cast(with_rank(k, 0), _POSITION)) & is_finite & is_class


def in_top_k(predictions: Any, targets: Any, k: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "in_top_k", [predictions, targets]):
        return apply("InTopKV2", name, predictions, targets, k)


@define("Sort", "values", types=_sorted_types)
def _sort(values: Node, *, axis: int, direction: str) -> list[Node]:
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(f"sorts 'ASCENDING' or 'DESCENDING', not {direction!r}")
    swap = list(range(values.rank))
    axis = engine.positive_axis(axis, values.rank)
    swap[axis], swap[-1] = swap[-1], swap[axis]
    rows = engine.transpose(values, swap)
    order = _order(rows, direction == "DESCENDING")
    results = gather_in_batches(rows, order, rows.rank - 1), engine.cast(order, _POSITION)
    return [engine.transpose(result, swap) for result in results]


def sort(
    values: Any, axis: int = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    return apply("Sort", name or "sort", values, axis=axis, direction=direction)


def argsort(
    values: Any,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The sort is stable even if that is not asked for."""
    return record("Sort", name or "argsort", values, axis=axis, direction=direction).outputs[1]


@define("UniqueWithCounts", "x", differentiable=False)
def _unique_with_counts(x: Node, *, out_idx: DType) -> list[Node]:
    """The distinct elements come in the order in which they first appear."""
    x = with_rank(x, 1)
    size, order = engine.length(x, 0), engine.ARGSORT(x)
    ranked = engine.GATHER(x, order)
    places = engine.iota(size, engine.INDEX)
    previous = engine.GATHER(ranked, engine.MAXIMUM(places - 1, 0))
    starts_run = ~engine.EQUAL(ranked, previous) | engine.EQUAL(places, 0)
    run = engine.CUMULATIVE_SUM(engine.cast(starts_run, engine.INDEX), axis=0) - 1
    # The sort is stable, so a run starts with its element's first appearance.
    firsts = engine.GATHER(order, engine.squeeze(engine.NONZERO(starts_run), 1))
    appearance = engine.ARGSORT(firsts)
    number = engine.GATHER(engine.GATHER(engine.ARGSORT(appearance), run), engine.ARGSORT(order))
    counts = engine.SCATTER_ADD(engine.full_like(firsts, 0), number, engine.full_like(number, 1))
    distinct = engine.GATHER(x, engine.GATHER(firsts, appearance))
    return [distinct, *(engine.cast(result, out_idx.numpy) for result in (number, counts))]


define("Unique", "x", differentiable=False, outputs=2)(_unique_with_counts)


def unique(x: Any, out_idx: Any = dtypes.int32, name: str | None = None) -> Unique:
    return Unique(*record("Unique", name, x, out_idx=as_dtype(out_idx)).outputs)


def unique_with_counts(
    x: Any, out_idx: Any = dtypes.int32, name: str | None = None
) -> UniqueWithCounts:
    return UniqueWithCounts(*record("UniqueWithCounts", name, x, out_idx=as_dtype(out_idx)).outputs)
