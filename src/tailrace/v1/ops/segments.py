"""Rows combined by segment in other ways than a plain sum or mean, and running products."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import GATHER, INDEX, SELECT, Length, Node, Primitive

from ..framework import Tensor, apply, convert_to_tensor, define, integer, name_scope
from .indexing import define_segments, gather, segment_mean, segment_sum, summed_segments
from .indexing import unsorted_segment_mean as _unsorted_mean
from .indexing import unsorted_segment_sum as _unsorted_sum

__all__ = [
    "cumprod",
    "segment_max",
    "segment_min",
    "segment_prod",
    "sparse_segment_mean",
    "sparse_segment_sqrt_n",
    "sparse_segment_sum",
    "unsorted_segment_max",
    "unsorted_segment_min",
    "unsorted_segment_prod",
    "unsorted_segment_sqrt_n",
]


def _sizes(ids: Node, count: Length, dtype: engine.DType) -> Node:
    return summed_segments(engine.full(engine.lengths(ids), 1, dtype), ids, count)


def _side_by_side(data: Node, ids: Node, count: Length, filler: float) -> Node:
    """The shape (segments, the longest's rows, ...). Rows with a negative id are left out."""
    engine.unify_shapes(ids.shape, data.shape[: ids.rank])
    total, rest = engine.element_count(ids), engine.lengths(data)[ids.rank :]
    ids = engine.cast(engine.reshape(ids, [total]), INDEX)
    sizes = _sizes(ids, count, INDEX)
    starts = (
        engine.CUMULATIVE_SUM(sizes, axis=0) - sizes + (total - engine.reduce(engine.SUM, sizes))
    )
    steps = engine.iota(engine.MAXIMUM(engine.reduce(engine.MAX, sizes), 0), INDEX)
    is_filled = steps < engine.expand_dims(sizes, 1)
    places = SELECT(is_filled, engine.expand_dims(starts, 1) + steps, engine.as_node(total))
    rows = GATHER(engine.reshape(data, [total, *rest]), engine.ARGSORT(ids))
    return GATHER(engine.concat([rows, engine.full([1, *rest], filler, data.dtype)], 0), places)


def _extremum(primitive: Primitive, is_sorted: bool) -> Callable[[Node, Node, Length], Node]:
    """An empty segment gives 0 if the ids are sorted, and else the farthest finite number."""

    def reduce(data: Node, ids: Node, count: Length) -> Node:
        filler = engine.extreme(data.dtype, highest=primitive is engine.MIN)
        found = engine.reduce(primitive, _side_by_side(data, ids, count, filler), 1)
        is_empty = engine.expand_dims(_sizes(ids, count, INDEX) < 1, range(1, found.rank))
        blank = 0 if is_sorted else np.nan_to_num(np.array(filler, data.dtype)).item()
        return SELECT(is_empty, blank, found)

    return reduce


def _product(data: Node, ids: Node, count: Length) -> Node:
    return engine.reduce(engine.PRODUCT, _side_by_side(data, ids, count, 1), 1)


def _over_root(data: Node, ids: Node, count: Length) -> Node:
    sums = summed_segments(data, ids, count)
    roots = engine.SQRT(engine.MAXIMUM(_sizes(ids, count, data.dtype), 1))
    return sums / engine.expand_dims(roots, range(1, sums.rank))


unsorted_segment_max, segment_max = define_segments(
    "SegmentMax", _extremum(engine.MAX, False), _extremum(engine.MAX, True)
)
unsorted_segment_min, segment_min = define_segments(
    "SegmentMin", _extremum(engine.MIN, False), _extremum(engine.MIN, True)
)
unsorted_segment_prod, segment_prod = define_segments("SegmentProd", _product)
unsorted_segment_sqrt_n, _segment_sqrt_n = define_segments("SegmentSqrtN", _over_root)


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


sparse_segment_sum = _of_chosen_rows("SparseSegmentSum", segment_sum, _unsorted_sum)
sparse_segment_mean = _of_chosen_rows("SparseSegmentMean", segment_mean, _unsorted_mean)
sparse_segment_sqrt_n = _of_chosen_rows(
    "SparseSegmentSqrtN", _segment_sqrt_n, unsorted_segment_sqrt_n
)


@define("Cumprod", "x axis:index")
def _cumprod(x: Node, axis_input: Node, *, exclusive: bool, reverse: bool) -> Node:
    """A loop of products, whose gradient is right even where an element is zero."""
    axis = engine.positive_axis(integer(axis_input), x.rank)

    def step(arguments: Sequence[Node]) -> engine.Outcome:
        before, factor = arguments
        after = before * factor
        return engine.Outcome([after, before if exclusive else after])

    ones = engine.full(engine.replaced(engine.lengths(x), axis), 1, x.dtype)
    _, products = engine.scan(step, [ones], [x], [], axis, reverse).results
    return engine.expect_shape(products, x.shape)


def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    return apply("Cumprod", name, x, axis, exclusive=exclusive, reverse=reverse)
