"""Primitives that move, repeat or add up elements along axes.

They share a module because each one's gradient is another of them. An operand that gives a
length or an offset is an int64 scalar, so shapes may depend on values. Axes are never negative
inside a node; the functions here take either kind.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .elementwise import EQUAL, NUMBERS, ORDERED, SELECT, cast, common_dtype
from .node import Node, Primitive, constant
from .sizes import INDEX, SHAPE, Length, as_length, as_node, dim_of, length, lengths, total
from .types import (
    UNKNOWN,
    Dim,
    DType,
    RankUnknown,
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
        start = extreme(x.dtype, start_high)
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
