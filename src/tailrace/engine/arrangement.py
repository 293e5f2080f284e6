"""Primitives that reshape, repeat or fold elements along axes.

They share a module because each one's gradient is another of them. An operand that gives a
length or an offset is an int64 scalar, so shapes may depend on values. Axes are never negative
inside a node; the functions here take either kind.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .elementwise import EQUAL, NUMBERS, ORDERED, SELECT, cast, common_dtype
from .node import Node, Primitive, constant
from .sizes import SHAPE, Length, as_length, as_node, dim_of, lengths, total
from .types import (
    UNKNOWN,
    DType,
    Shape,
    ShapeError,
    broadcast_shapes,
    count,
    is_determined,
    is_static,
    show,
    unify,
    unify_shapes,
)

Axes = int | Iterable[int] | None
# With more terms, a float32 sum is taken in float64: the late ones would be lost to rounding.
LONGEST_NARROW_SUM = 1 << 17


def positive_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ShapeError(f"has no axis {axis} in a tensor of rank {rank}")
    return int(axis) % rank


def positive_axes(axes: Axes, rank: int) -> tuple[int, ...]:
    """None stands for all of them."""
    listed = range(rank) if axes is None else axes if isinstance(axes, Iterable) else [axes]
    return tuple(sorted({positive_axis(axis, rank) for axis in listed}))


def replaced(items: Sequence[Any], axis: int, *new: Any) -> tuple[Any, ...]:
    return (*items[:axis], *new, *items[axis + 1 :])


def shape_from(dims: Iterable[Length]) -> Shape:
    shape = tuple(map(dim_of, dims))
    if any(isinstance(dim, int) and dim < 0 for dim in shape):
        raise ShapeError(f"cannot make the shape {show(shape)}: a length is negative")
    return shape


def integers(scalars: Iterable[Any]) -> tuple[int, ...]:
    return tuple(map(int, scalars))


def _reshaped(x: Node, *dims: Node) -> Shape:
    shape = shape_from(dims)
    if x.type.shape is not None and unify(count(x.shape), count(shape)) is None:
        raise ShapeError(
            f"cannot reshape {show(x.shape)} to {show(shape)}: {count(x.shape)} != {count(shape)}"
        )
    return shape


def _reshape(xp: Any, x: Any, *dims: Any) -> Any:
    return xp.asarray(x).reshape(integers(dims))


RESHAPE = Primitive(
    "reshape",
    shape=_reshaped,
    evaluate=_reshape,
    gradient=lambda grad, out, x, *dims: [reshape(grad, lengths(x))],
    on_sizes=_reshape,
)


def reshape(x: Node, dims: Sequence[Length]) -> Node:
    """One length may be the number -1, for whatever is left."""
    dims = [as_length(dim) for dim in dims]
    open_axes = [axis for axis, dim in enumerate(dims) if dim_of(dim) == -1]
    if len(open_axes) == 1:
        rest = total(replaced(dims, open_axes[0]))
        whole = element_count(x)
        if dim_of(rest) == 0 or (isinstance(whole, int) and isinstance(rest, int) and whole % rest):
            raise ShapeError(
                f"cannot reshape {show(x.type.shape)} to {show(tuple(map(dim_of, dims)))}"
            )
        dims = list(replaced(dims, open_axes[0], whole // rest))
    if x.type.shape == shape_from(dims) and is_determined(x.shape):
        return x
    return RESHAPE(x, *map(as_node, dims))


def element_count(x: Node) -> Length:
    return PRODUCT(SHAPE(x), axes=(0,)) if x.type.shape is None else as_length(total(lengths(x)))


def expand_dims(x: Node, axes: Axes) -> Node:
    """The axes are positions in the result."""
    listed = list(axes) if isinstance(axes, Iterable) else [axes or 0]
    dims = lengths(x)
    for axis in positive_axes(listed, x.rank + len(listed)):
        dims.insert(axis, 1)
    return reshape(x, dims)


def squeeze(x: Node, axes: Axes) -> Node:
    dropped = positive_axes(axes, x.rank)
    return reshape(x, [dim for axis, dim in enumerate(lengths(x)) if axis not in dropped])


def _transposed(x: Node, order: tuple[int, ...]) -> Shape:
    shape = (UNKNOWN,) * len(order) if x.type.shape is None else x.shape
    if sorted(order) != list(range(len(shape))):
        raise ShapeError(f"cannot put the axes of {show(shape)} in the order {list(order)}")
    return tuple(shape[axis] for axis in order)


TRANSPOSE = Primitive(
    "transpose",
    shape=_transposed,
    evaluate=lambda xp, x, order: xp.transpose(x, order),
    gradient=lambda grad, out, x, order: [transpose(grad, np.argsort(order))],
)


def transpose(x: Node, order: Iterable[int]) -> Node:
    listed = list(order)
    return TRANSPOSE(x, order=tuple(positive_axis(axis, len(listed)) for axis in listed))


def swap_last_axes(x: Node) -> Node:
    return transpose(x, [*range(x.rank - 2), -1, -2])


def _broadcasted(x: Node, *dims: Node) -> Shape:
    shape = shape_from(dims)
    if x.type.shape is not None:
        unify_shapes(broadcast_shapes(x.shape, shape), shape)
    return shape


BROADCAST = Primitive(
    "broadcast",
    shape=_broadcasted,
    evaluate=lambda xp, x, *dims: xp.broadcast_to(x, integers(dims)),
    gradient=lambda grad, out, x, *dims: [sum_to(grad, lengths(x))],
)


def broadcast(x: Node, dims: Sequence[Length]) -> Node:
    if x.type.shape == shape_from(dims) and is_determined(x.shape):
        return x
    return BROADCAST(x, *map(as_node, dims))


def full(dims: Sequence[Length], value: float, dtype: DTypeLike) -> Node:
    return broadcast(constant(value, dtype), dims)


def full_like(x: Node, value: float) -> Node:
    return full(lengths(x), value, x.dtype)


def _sum_to(xp: Any, x: Any, *dims: Any) -> Any:
    shape = (1,) * (np.ndim(x) - len(dims)) + integers(dims)
    axes = tuple(axis for axis, dim in enumerate(shape) if dim == 1)
    return _sum(xp, x, axes).reshape(integers(dims))


SUM_TO = Primitive(
    "sum_to",
    shape=lambda x, *dims: shape_from(dims),
    evaluate=_sum_to,
    gradient=lambda grad, out, x, *dims: [broadcast(grad, lengths(x))],
)


def sum_to(x: Node, dims: Sequence[Length]) -> Node:
    """Undo a broadcast. Only where data decides a length is the choice of axes left to run time."""
    shape = shape_from(dims)
    # Against a length that data decides, a symbol may turn out to have been a repeated 1.
    if not is_determined(shape) or not (is_static(shape) or is_determined(x.type.shape)):
        return SUM_TO(x, *map(as_node, dims))
    padded = (1,) * (x.rank - len(shape)) + shape
    axes = [axis for axis, dim in enumerate(padded) if dim == 1 and x.shape[axis] != 1]
    return reshape(reduce(SUM, x, axes), dims)


def _reduction(
    name: str,
    kinds: str,
    evaluate: Callable[..., Any],
    gradient: Callable[..., Sequence[Node | None]],
    on_sizes: Callable[..., Any] | None = None,
) -> Primitive:
    """The reduced axes are dropped. `axes` is None, meaning all, only when the rank is unknown."""

    def shape(x: Node, axes: tuple[int, ...] | None) -> Shape:
        if axes is None:
            return ()
        return tuple(dim for axis, dim in enumerate(x.shape) if axis not in axes)

    return Primitive(
        name,
        shape=shape,
        dtype=lambda x, axes: common_dtype([x], kinds),
        evaluate=evaluate,
        gradient=gradient,
        on_sizes=on_sizes,
    )


def extreme(dtype: DType, highest: bool) -> float:
    """The end of a dtype's range."""
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).max if highest else np.iinfo(dtype).min)
    return highest if dtype.kind == "b" else np.inf if highest else -np.inf


def _extremum(name: str, start_high: bool) -> Primitive:
    """NaN is passed over. A zero is positive, whatever the order. Ties share the gradient."""

    def evaluate(xp: Any, x: Any, axes: tuple[int, ...]) -> Any:
        start = x.dtype.type(extreme(x.dtype, start_high))
        found = getattr(xp, name)(xp.where(x == x, x, start), axes, initial=start)
        return xp.where(found == 0, abs(found), found) if x.dtype.kind == "f" else found

    def gradient(grad: Node, out: Node, x: Node, axes: tuple[int, ...]) -> list[Node]:
        ties = cast(EQUAL(x, expand_dims(out, axes)), x.dtype)
        return [ties * expand_dims(grad / reduce(SUM, ties, axes), axes)]

    return _reduction(name, ORDERED, evaluate, gradient)


def _product_gradient(grad: Node, out: Node, x: Node, axes: tuple[int, ...]) -> list[Node]:
    """The product of the other elements, without dividing by a zero among them."""
    is_zero = EQUAL(x, 0)
    safe = SELECT(is_zero, 1, x)
    zeros = cast(is_zero, x.dtype)
    other_zeros = reduce(SUM, zeros, axes, keepdims=True) - zeros
    # A single other zero stays in as a factor, so that second derivatives see it.
    zero_values = x * zeros
    factor = reduce(SUM, zero_values, axes, keepdims=True) - zero_values
    factor = SELECT(EQUAL(other_zeros, 0), 1, SELECT(EQUAL(other_zeros, 1), factor, 0))
    return [expand_dims(grad * reduce(PRODUCT, safe, axes), axes) / safe * factor]


def _sum(xp: Any, x: Any, axes: tuple[int, ...] | None) -> Any:
    if x.size > LONGEST_NARROW_SUM and x.dtype == np.float32:
        terms = x.size if axes is None else math.prod(x.shape[axis] for axis in axes)
        if terms > LONGEST_NARROW_SUM:
            return xp.sum(x, axes, dtype=np.float64).astype(x.dtype)
    return xp.sum(x, axes, dtype=x.dtype)


SUM = _reduction(
    "sum",
    NUMBERS,
    _sum,
    lambda grad, out, x, axes: [broadcast(expand_dims(grad, axes), lengths(x))],
)
PRODUCT = _reduction(
    "product",
    NUMBERS,
    lambda xp, x, axes: xp.prod(x, axes, dtype=x.dtype),
    _product_gradient,
    on_sizes=lambda xp, x, axes: xp.prod(x, axes),
)
MAX, MIN = _extremum("max", start_high=False), _extremum("min", start_high=True)


def reduce(primitive: Primitive, x: Node, axes: Axes = None, keepdims: bool = False) -> Node:
    """Apply SUM, PRODUCT, MAX or MIN."""
    if x.type.shape is None and axes is None and not keepdims:
        return primitive(x, axes=None)
    axes = positive_axes(axes, x.rank)
    if not axes:
        return x
    result = primitive(x, axes=axes)
    return expand_dims(result, axes) if keepdims else result
