"""Rows combined by the segment that each belongs to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from tailrace import engine
from tailrace.engine import GATHER, INDEX, SELECT, Length, Node, Primitive

from ..framework import Tensor, apply, convert_to_tensor, define, name_scope
from .elementwise import truncated_quotient
from .indexing import gather
from .shaping import with_rank

__all__ = [
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_sum",
    "sparse_segment_mean",
    "sparse_segment_sqrt_n",
    "sparse_segment_sum",
    "unsorted_segment_max",
    "unsorted_segment_mean",
    "unsorted_segment_min",
    "unsorted_segment_prod",
    "unsorted_segment_sqrt_n",
    "unsorted_segment_sum",
]


def summed_segments(data: Node, ids: Node, count: Length) -> Node:
    """Rows with a negative id are left out."""
    is_kept = ids >= 0
    rows = SELECT(engine.expand_dims(is_kept, range(ids.rank, data.rank)), data, 0)
    engine.unify_shapes(ids.shape, data.shape[: ids.rank])
    zeros = engine.full([count, *engine.lengths(data)[ids.rank :]], 0, data.dtype)
    return engine.scatter_add(zeros, SELECT(is_kept, ids, 0), rows)


def _sizes(ids: Node, count: Length, dtype: engine.DType) -> Node:
    return summed_segments(engine.full(engine.lengths(ids), 1, dtype), ids, count)


def _per_row(vector: Node, rows: Node) -> Node:
    return engine.expand_dims(vector, range(1, rows.rank))


def _mean(data: Node, ids: Node, count: Length) -> Node:
    sums = summed_segments(data, ids, count)
    sizes = _per_row(engine.MAXIMUM(_sizes(ids, count, data.dtype), 1), sums)
    return sums / sizes if data.dtype.kind == "f" else truncated_quotient(sums, sizes)


def _over_root(data: Node, ids: Node, count: Length) -> Node:
    sums = summed_segments(data, ids, count)
    return sums / _per_row(engine.SQRT(engine.MAXIMUM(_sizes(ids, count, data.dtype), 1)), sums)


def _combined(combine: Primitive, data: Node, ids: Node, count: Length, blank: float) -> Node:
    """Each segment's rows as one, or `blank` if it has none. A negative id leaves a row out.

    With the rows in order, each takes in the one before it, then the one two before, and so on.
    Padding the segments to one length would cost their number times the longest.
    """
    engine.unify_shapes(ids.shape, data.shape[: ids.rank])
    total, rest = engine.element_count(ids), engine.lengths(data)[ids.rank :]
    ids = engine.cast(engine.reshape(ids, [total]), INDEX)
    sizes, order = _sizes(ids, count, INDEX), engine.ARGSORT(ids)

    def double(arguments: Sequence[Node]) -> engine.Outcome:
        _, reach, rows, owners, longest = arguments
        earlier = engine.positions(owners, 0, INDEX) - reach
        partners = engine.MAXIMUM(earlier, 0)
        joins = _per_row((earlier >= 0) & engine.EQUAL(GATHER(owners, partners), owners), rows)
        rows = SELECT(joins, combine(rows, GATHER(rows, partners)), rows)
        return engine.Outcome([reach * 2 < longest, reach * 2, rows])

    longest = engine.reduce(engine.MAX, sizes)
    rows = GATHER(engine.reshape(data, [total, *rest]), order)
    start = [longest > 1, engine.constant(1, INDEX), rows]
    *_, rows = engine.while_loop(double, start, [GATHER(ids, order), longest]).results
    ends = engine.CUMULATIVE_SUM(sizes, axis=0) + (total - engine.reduce(engine.SUM, sizes))
    rows = engine.concat([engine.full([1, *rest], blank, data.dtype), rows], 0)
    return GATHER(rows, SELECT(sizes > 0, ends, 0))


def _product(data: Node, ids: Node, count: Length) -> Node:
    return _combined(engine.MULTIPLY, data, ids, count, 1)


def _extremum(choose: Primitive, is_sorted: bool) -> Callable[[Node, Node, Length], Node]:
    """An empty segment gives 0 if the ids are sorted, and else the farthest finite number."""

    def reduce(data: Node, ids: Node, count: Length) -> Node:
        worst = engine.extreme(data.dtype, highest=choose is engine.MINIMUM)
        blank = 0 if is_sorted else np.nan_to_num(np.array(worst, data.dtype)).item()
        if data.dtype.kind != "f":
            return _combined(choose, data, ids, count, blank)
        numbers = engine.STOP_GRADIENT(SELECT(engine.is_nan(data), worst, data))
        best = _combined(choose, numbers, ids, count, blank)
        # The gradient is that of the mean of the elements that tie for the best.
        padded = engine.spread(best, 0, 1, count + 1)  # Its first row is for the negative ids.
        places = engine.MAXIMUM(engine.cast(ids, INDEX), -1) + 1
        is_best = engine.EQUAL(data, GATHER(padded, places))
        ties = summed_segments(engine.cast(is_best, data.dtype), ids, count)
        sums = summed_segments(SELECT(is_best, data, 0), ids, count)
        return engine.WATCH(best, sums / engine.MAXIMUM(ties, 1))

    return reduce


class UnsortedSegments(Protocol):
    def __call__(
        self, data: Any, segment_ids: Any, num_segments: Any, name: str | None = None
    ) -> Tensor: ...


class SortedSegments(Protocol):
    def __call__(self, data: Any, segment_ids: Any, name: str | None = None) -> Tensor: ...


def _define(
    op_type: str,
    reduce: Callable[[Node, Node, Length], Node],
    reduce_sorted: Callable[[Node, Node, Length], Node] | None = None,
) -> tuple[UnsortedSegments, SortedSegments]:
    @define(f"Unsorted{op_type}", "data segment_ids:index num_segments:index")
    def compose_unsorted(data: Node, ids: Node, count: Node) -> Node:
        return reduce(data, ids, engine.as_length(with_rank(count, 0)))

    @define(op_type, "data segment_ids:index")
    def compose_sorted(data: Node, ids: Node) -> Node:
        ids = with_rank(ids, 1)
        last = engine.MAXIMUM(engine.reduce(engine.MAX, ids), -1)
        ids = engine.check(ids, ids >= 0, "segment id {} is negative", ids)
        return (reduce_sorted or reduce)(data, ids, engine.as_length(last + 1))

    def unsorted(data: Any, segment_ids: Any, num_segments: Any, name: str | None = None) -> Tensor:
        return apply(f"Unsorted{op_type}", name, data, segment_ids, num_segments)

    def sorted(data: Any, segment_ids: Any, name: str | None = None) -> Tensor:
        return apply(op_type, name, data, segment_ids)

    return unsorted, sorted


unsorted_segment_sum, segment_sum = _define("SegmentSum", summed_segments)
unsorted_segment_mean, segment_mean = _define("SegmentMean", _mean)
unsorted_segment_sqrt_n, _segment_sqrt_n = _define("SegmentSqrtN", _over_root)
unsorted_segment_prod, segment_prod = _define("SegmentProd", _product)
unsorted_segment_max, segment_max = _define(
    "SegmentMax", _extremum(engine.MAXIMUM, False), _extremum(engine.MAXIMUM, True)
)
unsorted_segment_min, segment_min = _define(
    "SegmentMin", _extremum(engine.MINIMUM, False), _extremum(engine.MINIMUM, True)
)


def _of_chosen_rows(
    default_name: str, by_sorted: Callable[..., Tensor], by_unsorted: Callable[..., Tensor]
) -> Callable[..., Tensor]:
    def function(
        data: Any, indices: Any, segment_ids: Any, name: str | None = None, num_segments: Any = None
    ) -> Tensor:
        with name_scope(name, default_name, [data, indices, segment_ids]) as scope:
            rows = gather(convert_to_tensor(data), indices)
            if num_segments is None:
                return by_sorted(rows, segment_ids, scope)
            return by_unsorted(rows, segment_ids, num_segments, scope)

    return function


sparse_segment_sum = _of_chosen_rows("SparseSegmentSum", segment_sum, unsorted_segment_sum)
sparse_segment_mean = _of_chosen_rows("SparseSegmentMean", segment_mean, unsorted_segment_mean)
sparse_segment_sqrt_n = _of_chosen_rows(
    "SparseSegmentSqrtN", _segment_sqrt_n, unsorted_segment_sqrt_n
)
