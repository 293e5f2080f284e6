"""Primitives in which data says where elements go."""

from __future__ import annotations

from typing import Any

import numpy as np

from .arrangement import MAX, MIN, full, full_like, positive_axis, reduce
from .control import check
from .elementwise import EQUAL, NUMBERS, SELECT, cast, common_dtype
from .node import Node, Primitive
from .sizes import INDEX, Length, as_node, length
from .slices import positions, take
from .types import UNKNOWN, Array, Shape, unify_shapes

_FEW_ELEMENTS = 2000


def _gather(xp: Any, x: Any, indices: Any) -> Any:
    """Not `take`, which first copies the whole of an array that has padded rows.

    The ellipsis keeps a single string in an array.
    """
    return xp.asarray(x)[xp.asarray(indices, INDEX), ...]


GATHER = Primitive(
    "gather",
    shape=lambda x, indices: (*indices.shape, *x.shape[1:]),
    evaluate=_gather,
    gradient=lambda grad, out, x, indices: [SCATTER_ADD(full_like(x, 0), indices, grad)],
    on_sizes=_gather,
)


def _scattered(x: Node, indices: Node, rows: Node) -> Shape | None:
    if None not in (x.type.shape, indices.type.shape):
        unify_shapes((*indices.shape, *x.shape[1:]), rows.type.shape)
    return x.type.shape


def add_rows(target: Array, indices: Array, rows: Array) -> None:
    """SCATTER_ADD, in place. `add.at` is some four times as fast along a single axis."""
    if target.ndim == 1 or np.size(rows) < _FEW_ELEMENTS:
        np.add.at(target, indices, rows)
        return
    distinct, places = np.unique(indices, return_inverse=True)
    touched, width = np.ascontiguousarray(target[distinct]), target[0].size
    elements = places.reshape(-1, 1) * width + np.arange(width)
    np.add.at(touched.reshape(-1), elements.ravel(), rows.ravel())
    target[distinct] = touched


def _scatter_add(xp: Any, x: Any, indices: Any, rows: Any) -> Any:
    result = np.array(x, order="C")
    add_rows(result, indices, rows)
    return result


SCATTER_ADD: Primitive = Primitive(
    "scatter_add",
    shape=_scattered,
    dtype=lambda x, indices, rows: common_dtype([x, rows], NUMBERS),
    evaluate=_scatter_add,
    gradient=lambda grad, out, x, indices, rows: [grad, None, GATHER(grad, indices)],
)


def _scatter(xp: Any, x: Any, indices: Any, rows: Any) -> Any:
    result = np.array(x, order="C")
    result[indices] = rows
    return result


SCATTER = Primitive("scatter", shape=_scattered, evaluate=_scatter)
"""`x` with rows replaced; of several with one index, the last is kept. It has no gradient."""


def last_occurrences(indices: Node, limit: Length) -> Node:
    """For each of a vector of indices in [0, limit), the position of the last that equals it."""
    order = positions(indices, 0)
    return GATHER(SCATTER(full([limit], 0, order.dtype), indices, order), indices)


def within(indices: Node, limit: Length, what: str = "index") -> Node:
    """The indices, checked at run time to lie in [0, limit)."""
    if indices.dtype.kind not in "iu":
        raise TypeError(f"needs an integer {what}, but got {indices.dtype}")
    wide, end = cast(indices, INDEX), as_node(limit)
    return check(indices, (wide >= 0) & (wide < end), f"{what} {{}} is not in [0, {{}})", wide, end)


def gather(x: Node, indices: Node) -> Node:
    """The rows of `x` at the indices."""
    return GATHER(x, within(indices, length(x, positive_axis(0, x.rank))))


def scatter_add(x: Node, indices: Node, rows: Node) -> Node:
    """`x`, with each of `rows` added to the row at its index."""
    return SCATTER_ADD(x, within(indices, length(x, positive_axis(0, x.rank))), rows)


def _cumulative_sum_gradient(grad: Node, out: Node, x: Node, axis: int) -> list[Node]:
    return [flip(CUMULATIVE_SUM(flip(grad, axis), axis=axis), axis)]


CUMULATIVE_SUM = Primitive(
    "cumulative_sum",
    shape=lambda x, axis: x.shape,
    dtype=lambda x, axis: common_dtype([x], NUMBERS),
    evaluate=lambda xp, x, axis: xp.cumsum(x, axis, dtype=x.dtype),
    gradient=_cumulative_sum_gradient,
)
ARGSORT = Primitive(
    "argsort",
    shape=lambda x: x.shape,
    dtype=lambda x: INDEX,
    evaluate=lambda xp, x: xp.argsort(x, axis=-1, stable=True),
)
"""The positions that sort the last axis upwards; ties keep their order."""

NONZERO = Primitive(
    "nonzero",
    shape=lambda x: (UNKNOWN, UNKNOWN if x.type.shape is None else x.rank),
    dtype=lambda x: INDEX,
    evaluate=lambda xp, x: xp.argwhere(x),
)


def flip(x: Node, axis: int) -> Node:
    return take(x, axis, length(x, axis) - 1, length(x, axis), -1)


def arg_extremum(x: Node, axis: int, highest: bool) -> Node:
    """The first position of the largest or smallest number; 0 where there is only NaN."""
    axis = positive_axis(axis, x.rank)
    size = as_node(length(x, axis))
    best = reduce(MAX if highest else MIN, x, axis, keepdims=True)
    end = cast(check(size, size > 0, f"axis {axis} is empty"), np.int32)
    first = reduce(MIN, SELECT(EQUAL(x, best), positions(x, axis), end), axis)
    return SELECT(first < end, first, 0)
