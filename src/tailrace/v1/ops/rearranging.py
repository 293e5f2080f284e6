"""Rows that are dealt out, merged, repeated, rotated, replaced or counted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import Node

from ..framework import (
    Tensor,
    apply,
    convert_to_tensor,
    define,
    dtypes,
    integers,
    name_scope,
    nest,
    record,
    unshaped,
)
from ..framework.op_types import like_first, several_unshaped
from . import creation
from .assertions import required
from .assignment import by_coordinates, rows_added, rows_for, rows_subtracted
from .casting import cast
from .control import identity
from .elementwise import clip_by_value, floor, maximum, minimum
from .indexing import boolean_mask, gather, where
from .joining import concat
from .reductions import cumsum, reduce_max, reduce_sum
from .segments import unsorted_segment_sum
from .shaping import broadcast_to, reshape, shape, size, with_rank
from .sorting import unique

__all__ = [
    "bincount",
    "dynamic_partition",
    "dynamic_stitch",
    "histogram_fixed_width",
    "invert_permutation",
    "repeat",
    "roll",
    "setdiff1d",
    "tensor_scatter_add",
    "tensor_scatter_nd_add",
    "tensor_scatter_nd_sub",
    "tensor_scatter_nd_update",
    "tensor_scatter_sub",
    "tensor_scatter_update",
]


@define(
    "DynamicPartition",
    "data partitions:index",
    types=lambda data, _, num_partitions: several_unshaped(data, num_partitions),
)
def _partition(data: Node, partitions: Node, *, num_partitions: int) -> list[Node]:
    engine.unify_shapes(partitions.shape, data.shape[: partitions.rank])
    numbers = engine.reshape(engine.within(partitions, num_partitions), [-1])
    rows = _as_rows(data, partitions)
    places = (engine.NONZERO(engine.EQUAL(numbers, part)) for part in range(num_partitions))
    return [engine.GATHER(rows, engine.squeeze(x, 1)) for x in places]


def _as_rows(data: Node, numbers: Node) -> Node:
    """One row for each of the numbers."""
    dims = engine.lengths(data)
    return engine.reshape(data, [engine.total(dims[: numbers.rank]), *dims[numbers.rank :]])


def dynamic_partition(
    data: Any, partitions: Any, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    return record("DynamicPartition", name, data, partitions, num_partitions=num_partitions).outputs


def _with_rows(x: Node, indices: Node, updates: Node) -> Node:
    """Rows are replaced by choosing among the old and the new, which has a gradient."""
    count, rows = engine.length(x, 0), _as_rows(rows_for(x, indices, updates), indices)
    places = engine.reshape(engine.within(indices, count), [-1])
    new = engine.iota(engine.length(rows, 0), engine.INDEX) + count
    sources = engine.SCATTER(engine.iota(count, engine.INDEX), places, new)
    return engine.GATHER(engine.concat([x, rows], 0), sources)


@define("DynamicStitch", "*indices:index *data", types=lambda *x: unshaped()(x[-1]))
def _stitch(*inputs: Node) -> Node:
    indices, data = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    places = engine.concat([engine.reshape(x, [-1]) for x in indices], 0)
    pieces = list(map(_as_rows, data, indices))
    rows = engine.concat(pieces, 0)
    if rows.rank == 1 and all(x.value is not None for x in indices):
        # TensorFlow's gradients put shapes together so, and each length must stay visible.
        last = {place: row for row, place in enumerate(y for x in indices for y in integers(x))}
        if last and sorted(last) == list(range(len(last))):
            pairs = zip(pieces, indices, strict=True)
            elements = [engine.take(x, 0, i, 1) for x, y in pairs for i in range(len(integers(y)))]
            return engine.concat([elements[last[place]] for place in sorted(last)], 0)
    count = engine.as_length(engine.MAXIMUM(engine.reduce(engine.MAX, places), -1) + 1)
    return _with_rows(engine.full([count, *engine.lengths(rows)[1:]], 0, rows.dtype), places, rows)


def dynamic_stitch(indices: Sequence[Any], data: Sequence[Any], name: str | None = None) -> Tensor:
    if len(indices) != len(data):
        raise ValueError(f"there are {len(indices)} lists of indices, but {len(data)} of data")
    return apply("DynamicStitch", name, indices, data)


def _scattering(op_type: str, scatter: Any) -> Any:
    define(op_type, "tensor indices:index updates", types=like_first)(by_coordinates(scatter))
    return lambda tensor, indices, updates, name=None: apply(
        op_type, name, tensor, indices, updates
    )


tensor_scatter_add = tensor_scatter_nd_add = _scattering("TensorScatterAdd", rows_added)
tensor_scatter_sub = tensor_scatter_nd_sub = _scattering("TensorScatterSub", rows_subtracted)
tensor_scatter_update = tensor_scatter_nd_update = _scattering("TensorScatterUpdate", _with_rows)


@define("InvertPermutation", "x", types=lambda x: x.type)
def _invert(x: Node) -> Node:
    x = with_rank(x, 1)
    if x.value is not None and sorted(integers(x)) == list(range(len(x.value))):
        # It may be the order of a transpose, which must be a constant.
        return engine.constant(np.argsort(integers(x)), x.dtype)
    order, numbers = engine.ARGSORT(x), engine.positions(x, 0, x.dtype)
    is_whole = engine.EQUAL(engine.GATHER(x, order), numbers)
    return engine.check(engine.cast(order, x.dtype), is_whole, "needs each of 0, 1, 2 ... once")


def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    return apply("InvertPermutation", name, x)


def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "Roll", [input]) as scope:
        axes = np.ravel(axis).tolist() if isinstance(axis, np.ndarray) else nest.flatten(axis)
        shifts = reshape(cast(shift, dtypes.int32), [len(axes)])
        for position, along in enumerate(axes):
            length = shape(input)[along]
            sources = (creation.range(length) - shifts[position]) % maximum(length, 1)
            input = gather(input, sources, axis=along)
        return identity(input, scope)


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Tensor:
    with name_scope(name, "Repeat", [input, repeats]) as scope:
        if axis is None:
            input, axis = reshape(input, [-1]), 0
        counts = broadcast_to(cast(repeats, dtypes.int32), [shape(input)[axis]])
        counts = required(counts, counts >= 0, "cannot repeat anything {} times")
        total = reduce_sum(counts)
        # Each place takes the element after all those that have ended by then.
        ended = unsorted_segment_sum(creation.ones_like(counts), cumsum(counts), total + 1)
        return gather(input, cumsum(ended)[:total], axis=axis, name=scope)


class ListDiff(NamedTuple):
    out: Tensor
    idx: Tensor


def setdiff1d(x: Any, y: Any, index_dtype: Any = dtypes.int32, name: str | None = None) -> ListDiff:
    with name_scope(name, "ListDiff", [x, y]):
        x = convert_to_tensor(x)
        y = convert_to_tensor(y, x.dtype)
        # Distinct elements are numbered as they appear, so those of y have the lowest numbers.
        numbers = unique(concat([y, x], 0)).idx
        is_kept = numbers[size(y) :] > reduce_max(numbers[: size(y)])
        return ListDiff(boolean_mask(x, is_kept), cast(where(is_kept)[:, 0], index_dtype))


def bincount(
    arr: Any,
    weights: Any = None,
    minlength: Any = None,
    maxlength: Any = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "bincount", [arr, weights]) as scope:
        arr = convert_to_tensor(arr, dtypes.int32)
        arr = required(arr, arr >= 0, "cannot count the negative number {}")
        count = maximum(reduce_max(arr) + 1, 0 if minlength is None else minlength)
        kept = count if maxlength is None else minimum(count, maxlength)
        weights = creation.ones_like(arr, dtype) if weights is None else weights
        sums = unsorted_segment_sum(weights, arr, count)
        sums.set_shape([None])
        return identity(sums[:kept], scope)


def histogram_fixed_width(
    values: Any,
    value_range: Any,
    nbins: Any = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Values beyond the range count in the bin at that end."""
    with name_scope(name, "histogram_fixed_width", [values, value_range]) as scope:
        values, ends, count = (cast(x, dtypes.float64) for x in (values, value_range, nbins))
        span = ends[1] - ends[0]
        span = required(span, span > 0, "needs a value_range that rises, not one of length {}")
        bins = floor((values - ends[0]) / (span / count))
        bins = cast(clip_by_value(bins, 0, count - 1), dtypes.int32)
        return unsorted_segment_sum(creation.ones_like(bins, dtype), bins, nbins, scope)
