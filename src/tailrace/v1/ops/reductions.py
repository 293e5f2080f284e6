"""Sums, products, means and extremes along axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from tailrace import engine
from tailrace.engine import Axes, Node, Primitive, Type

from ..framework import (
    DType,
    Tensor,
    apply,
    as_dtype,
    convert_to_tensor,
    define,
    dtypes,
    either,
    graph_of,
    integer,
    integers,
    name_scope,
)
from .casting import cast
from .creation import range as range_of
from .elementwise import not_equal, truncated_quotient
from .shaping import rank

__all__ = [
    "arg_max",
    "arg_min",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "norm",
    "reduce_all",
    "reduce_any",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_std",
    "reduce_sum",
    "reduce_variance",
]


class Reduction(Protocol):
    def __call__(
        self,
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor: ...


def _reduction(op_type: str, reduce: Callable[[Node, Axes, bool], Node]) -> Reduction:
    @define(op_type, "input reduction_indices:index")
    def compose(input: Node, axes: Node, *, keep_dims: bool) -> Node:
        return reduce(input, integers(axes), keep_dims)

    def function(
        input_tensor: Any,
        axis: Any = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Any = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = either(axis=axis, reduction_indices=reduction_indices)
        keep = bool(either(keepdims=keepdims, keep_dims=keep_dims))
        if axis is not None:
            return apply(op_type, name, input_tensor, axis, keep_dims=keep)
        tensor = convert_to_tensor(input_tensor)
        result = apply(op_type, name, tensor, _all_axes(tensor), keep_dims=keep)
        if not keep:
            result.set_shape([])
        return result

    function.__name__ = function.__qualname__ = f"reduce_{op_type.lower()}"
    return function


def _all_axes(tensor: Tensor) -> Tensor:
    with graph_of([tensor]).as_default():
        if (known := tensor.shape.rank) is None:
            return range_of(rank(tensor))
        return convert_to_tensor(np.arange(known, dtype=np.int32))


def _by(primitive: Primitive, booleans: bool = False) -> Callable[[Node, Axes, bool], Node]:
    def reduce(x: Node, axes: Axes, keepdims: bool) -> Node:
        if (x.dtype == bool) != booleans:
            raise TypeError(f"needs {'booleans' if booleans else 'numbers'}, but got {x.dtype}")
        return engine.reduce(primitive, x, axes, keepdims)

    return reduce


def mean(x: Node, axes: Axes = None, keepdims: bool = False) -> Node:
    """The mean of integers is rounded towards zero, as in TensorFlow."""
    axes = engine.positive_axes(axes, x.rank)
    count = engine.as_node(engine.total(engine.length(x, axis) for axis in axes))
    if x.dtype.kind in "iu":
        total = engine.reduce(engine.SUM, engine.cast(x, count.dtype), axes, keepdims)
        return engine.cast(truncated_quotient(total, engine.MAXIMUM(count, 1)), x.dtype)
    # A half-precision count would overflow at 65,504.
    wide = engine.cast(x, np.float32) if x.dtype == np.float16 else x
    total = _by(engine.SUM)(wide, axes, keepdims)
    return engine.cast(total / engine.cast(count, wide.dtype), x.dtype)


def variance(x: Node, axes: Axes = None, keepdims: bool = False) -> Node:
    """The mean's share of the gradient is 0, but finding that would take a pass over `x`.

    So the centre is held still, and `drift`, which is 0, puts back its share of higher derivatives.
    """
    centre = mean(x, axes, keepdims=True)
    deviation, drift = (y - engine.STOP_GRADIENT(centre) for y in (x, centre))
    result = mean(deviation * deviation, axes, keepdims=True) - drift * drift
    return result if keepdims else engine.squeeze(result, axes)


def _log_sum_exp(x: Node, axes: Axes, keepdims: bool) -> Node:
    peak = engine.reduce(engine.MAX, x, axes, keepdims=True)
    peak = engine.STOP_GRADIENT(engine.SELECT(engine.is_finite(peak), peak, 0))
    result = engine.LOG(engine.reduce(engine.SUM, engine.EXP(x - peak), axes, True)) + peak
    return result if keepdims else engine.squeeze(result, axes)


reduce_sum = _reduction("Sum", _by(engine.SUM))
reduce_prod = _reduction("Prod", _by(engine.PRODUCT))
reduce_max = _reduction("Max", _by(engine.MAX))
reduce_min = _reduction("Min", _by(engine.MIN))
reduce_any = _reduction("Any", _by(engine.MAX, booleans=True))
reduce_all = _reduction("All", _by(engine.MIN, booleans=True))
reduce_mean = _reduction("Mean", mean)
reduce_variance = _reduction("Variance", variance)
reduce_std = _reduction("Std", lambda *arguments: engine.SQRT(variance(*arguments)))
reduce_logsumexp = _reduction("LogSumExp", _log_sum_exp)


def count_nonzero(
    input_tensor: Any = None,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
    reduction_indices: Any = None,
    keep_dims: bool | None = None,
    input: Any = None,
) -> Tensor:
    given = either(input_tensor=input_tensor, input=input)
    with name_scope(name, "count_nonzero", [given]):
        tensor = convert_to_tensor(given)
        is_set = not_equal(tensor, b"" if tensor.dtype == dtypes.string else np.zeros(()))
        ones = cast(is_set, dtypes.int64)
        return cast(reduce_sum(ones, axis, keepdims, None, reduction_indices, keep_dims), dtype)


@define("Norm", "tensor")
def _norm(x: Node, *, ord: float | str, axis: Any, keepdims: bool) -> Node:
    axes = engine.positive_axes(axis, x.rank)
    is_matrix = isinstance(axis, tuple | list) and len(axis) == 2
    if ord == "euclidean" or ord == ("fro" if is_matrix else 2):
        result = engine.SQRT(engine.reduce(engine.SUM, x * x, axes, keepdims=True))
    elif is_matrix and ord in (1, np.inf):
        sums = engine.reduce(engine.SUM, engine.ABS(x), axis[0 if ord == 1 else 1], keepdims=True)
        result = engine.reduce(engine.MAX, sums, axes, keepdims=True)
    elif is_matrix and ord == 2:
        from tailrace.engine.factorizations import SINGULAR_VALUES

        others = [other for other in range(x.rank) if other not in axes]
        values = SINGULAR_VALUES(engine.transpose(x, [*others, *axes]))
        result = engine.expand_dims(engine.reduce(engine.MAX, values, -1), axes)
    elif is_matrix or isinstance(ord, str) or ord <= 0:
        raise ValueError(f"does not support ord={ord!r} with axis={axis!r}")
    elif ord == np.inf:
        result = engine.reduce(engine.MAX, engine.ABS(x), axes, keepdims=True)
    else:
        powers = engine.POWER(engine.ABS(x), ord)
        result = engine.POWER(engine.reduce(engine.SUM, powers, axes, keepdims=True), 1 / ord)
    return result if keepdims else engine.squeeze(result, axes)


def norm(
    tensor: Any,
    ord: float | str = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    keep = bool(either(keepdims=keepdims, keep_dims=keep_dims))
    return apply("Norm", name or "norm", tensor, ord=ord, axis=axis, keepdims=keep)


def _define_arg_extremum(op_type: str, highest: bool) -> None:
    def types(*_: Node, output_type: DType) -> Type:
        return Type(output_type.numpy, None)

    @define(op_type, "input dimension:index", types=types)
    def compose(input: Node, dimension: Node, *, output_type: DType) -> Node:
        position = engine.arg_extremum(input, integer(dimension), highest)
        return engine.cast(position, output_type.numpy)


_define_arg_extremum("ArgMax", highest=True)
_define_arg_extremum("ArgMin", highest=False)


def arg_max(
    input: Any, dimension: Any, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    return apply("ArgMax", name, input, dimension, output_type=as_dtype(output_type))


def arg_min(
    input: Any, dimension: Any, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    return apply("ArgMin", name, input, dimension, output_type=as_dtype(output_type))


def argmax(
    input: Any,
    axis: Any = None,
    name: str | None = None,
    dimension: Any = None,
    output_type: Any = dtypes.int64,
) -> Tensor:
    axis = either(axis=axis, dimension=dimension)
    return arg_max(input, 0 if axis is None else axis, output_type, name)


def argmin(
    input: Any,
    axis: Any = None,
    name: str | None = None,
    dimension: Any = None,
    output_type: Any = dtypes.int64,
) -> Tensor:
    axis = either(axis=axis, dimension=dimension)
    return arg_min(input, 0 if axis is None else axis, output_type, name)


@define("Cumsum", "x axis:index")
def _cumsum(x: Node, axis_input: Node, *, exclusive: bool, reverse: bool) -> Node:
    axis = engine.positive_axis(integer(axis_input), x.rank)
    size = engine.length(x, axis)
    x = engine.flip(x, axis) if reverse else x
    if exclusive:
        x = engine.take(engine.spread(x, axis, 1, size + 1), axis, 0, size)
    sums = engine.CUMULATIVE_SUM(x, axis=axis)
    return engine.flip(sums, axis) if reverse else sums


def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    return apply("Cumsum", name, x, axis, exclusive=exclusive, reverse=reverse)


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
