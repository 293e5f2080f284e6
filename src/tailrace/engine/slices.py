"""Primitives that take runs of elements out of an axis, or put them together, and positions."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .arrangement import expand_dims, positive_axis, replaced, reshape, shape_from
from .elementwise import common_dtype
from .node import Node, Primitive, constant
from .sizes import INDEX, SHAPE, Length, as_length, as_node, dim_of, length, lengths
from .types import (
    UNKNOWN,
    Dim,
    RankUnknown,
    Shape,
    ShapeError,
    show,
    unify_shapes,
)


def _window(start: Any, size: Any, axis: int, step: int) -> tuple[slice, ...]:
    first, stop = int(start), int(start) + int(size) * step
    return (slice(None),) * axis + (slice(first, stop if stop >= 0 else None, step),)


def _check_window(start: Dim, size: Dim, whole: Dim, axis: int, step: int) -> None:
    if not (isinstance(start, int) and isinstance(size, int) and isinstance(whole, int)):
        return
    if size < 0 or (size and not (0 <= start < whole and 0 <= start + (size - 1) * step < whole)):
        raise ShapeError(f"cannot take {size} from position {start} of {whole} on axis {axis}")


def _slice(xp: Any, x: Any, start: Any, size: Any, axis: int, step: int) -> Any:
    _check_window(int(start), int(size), x.shape[axis], axis, step)
    return x[_window(start if size else 0, size, axis, step)]


def _sliced(x: Node, start: Node, size: Node, axis: int, step: int) -> Shape:
    _check_window(dim_of(start), dim_of(size), x.shape[axis], axis, step)
    return replaced(x.shape, axis, *shape_from([size]))


SLICE = Primitive(
    "slice",
    shape=_sliced,
    evaluate=_slice,
    gradient=lambda grad, out, x, start, size, axis, step: [
        spread(grad, axis, start, length(x, axis), step)
    ],
    on_sizes=_slice,
)


def take(x: Node, axis: int, start: Length, size: Length, step: int = 1) -> Node:
    """`size` elements along an axis, from `start` on, `step` apart. The step may be negative."""
    axis = positive_axis(axis, x.rank)
    if step == 1 and dim_of(start) == 0 and dim_of(size) == x.shape[axis] != UNKNOWN:
        return x
    return SLICE(x, as_node(start), as_node(size), axis=axis, step=step)


def _spread(xp: Any, x: Any, start: Any, size: Any, axis: int, step: int) -> Any:
    _check_window(int(start), x.shape[axis], int(size), axis, step)
    result = np.zeros(replaced(x.shape, axis, int(size)), x.dtype)
    result[_window(start if x.shape[axis] else 0, x.shape[axis], axis, step)] = x
    return result


def _spread_out(x: Node, start: Node, size: Node, axis: int, step: int) -> Shape:
    _check_window(dim_of(start), x.shape[axis], dim_of(size), axis, step)
    return replaced(x.shape, axis, *shape_from([size]))


SPREAD = Primitive(
    "spread",
    shape=_spread_out,
    evaluate=_spread,
    gradient=lambda grad, out, x, start, size, axis, step: [
        take(grad, axis, start, length(x, axis), step)
    ],
)


def spread(x: Node, axis: int, start: Length, size: Length, step: int = 1) -> Node:
    """The reverse of `take`: lay the elements among zeros, on an axis that is `size` long."""
    return SPREAD(x, as_node(start), as_node(size), axis=positive_axis(axis, x.rank), step=step)


def _fixed_window(node: Node) -> range | None:
    part, whole = (node, node.inputs[0]) if node.primitive is SLICE else (node.inputs[0], node)
    if part.type.shape is None or whole.type.shape is None:
        return None
    axis, step = node.attrs["axis"], node.attrs["step"]
    match dim_of(node.inputs[1]), part.shape[axis], whole.shape[axis]:
        case int(start), int(size), int():
            return range(start, start + size * step, step)
    return None


def has_fixed_window(node: Node) -> bool:
    """Whether a SLICE's or a SPREAD's positions are numbers, which its shape rule has checked."""
    return _fixed_window(node) is not None


def static_window(node: Node) -> range | None:
    """The run of positions that a SLICE reads or a SPREAD fills, if all of them are numbers."""
    return _fixed_window(node) if node.attrs["step"] == 1 else None


def _joined(*parts: Node, axis: int) -> Shape:
    rank = _common_rank(parts)
    shape: Shape | None = None
    along: Dim = 0
    for part in parts:
        dims = (UNKNOWN,) * rank if part.type.shape is None else part.shape
        try:
            shape = unify_shapes(
                shape, replaced(dims, axis, UNKNOWN) if len(dims) == rank else dims
            )
        except ShapeError:
            listed = " and ".join(show(part.type.shape) for part in parts)
            raise ShapeError(f"cannot join {listed} along axis {axis}") from None
        along += dims[axis]
    assert shape is not None
    return replaced(shape, axis, along)


def _common_rank(parts: Sequence[Node]) -> int:
    for part in parts:
        if part.type.shape is not None:
            return part.rank
    raise RankUnknown


def _concat_gradient(grad: Node, out: Node, *parts: Node, axis: int) -> list[Node]:
    gradients = []
    start: Length = 0
    for part in parts:
        gradients.append(take(grad, axis, start, length(part, axis)))
        start += length(part, axis)
    return gradients


def _concat(xp: Any, *parts: Any, axis: int) -> Any:
    return xp.concatenate(parts, axis)


CONCAT = Primitive(
    "concat",
    shape=_joined,
    dtype=lambda *parts, axis: common_dtype(parts),
    evaluate=_concat,
    gradient=_concat_gradient,
    on_sizes=_concat,
)


def concat(parts: Sequence[Node], axis: int) -> Node:
    axis = positive_axis(axis, _common_rank(parts))
    return parts[0] if len(parts) == 1 else CONCAT(*parts, axis=axis)


def stack(parts: Sequence[Node], axis: int = 0) -> Node:
    return concat([expand_dims(part, axis) for part in parts], axis)


IOTA = Primitive(
    "iota",
    shape=lambda size, dtype: shape_from([size]),
    dtype=lambda size, dtype: dtype,
    evaluate=lambda xp, size, dtype: xp.arange(operator.index(size), dtype=dtype),
)


def iota(size: Length, dtype: DTypeLike = np.int32) -> Node:
    """0, 1, 2 ... below `size`."""
    return IOTA(as_node(size), dtype=np.dtype(dtype))


def positions(x: Node, axis: int, dtype: DTypeLike = np.int32) -> Node:
    """Each element's position along an axis, in a shape that broadcasts with `x`."""
    axis = positive_axis(axis, x.rank)
    return reshape(iota(length(x, axis), dtype), [length(x, axis), *[1] * (x.rank - axis - 1)])


def to_vector(dims: Sequence[Length]) -> Node:
    """Lengths as one int64 vector."""
    return stack([as_node(dim) for dim in dims]) if dims else constant([], INDEX)


def from_vector(vector: Node) -> list[Length]:
    """The elements of an integer vector, as lengths."""
    if vector.rank != 1:
        raise ShapeError(f"needs a vector of lengths, but got the shape {show(vector.shape)}")
    if not isinstance(vector.shape[0], int):
        raise RankUnknown
    return [as_length(reshape(take(vector, 0, i, 1), [])) for i in range(vector.shape[0])]


def shape_of(x: Node) -> Node:
    return SHAPE(x) if x.type.shape is None else to_vector(lengths(x))
