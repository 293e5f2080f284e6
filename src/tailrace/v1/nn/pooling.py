"""Pooling: a reduction over each of an image's windows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from tailrace import engine
from tailrace.engine import SELECT, SUM, Node

from ..framework import DType, Tensor, apply, as_dtype, define, either, record
from ..ops.shaping import with_rank
from .sliding import Sliding, sliding_attrs

__all__ = [
    "avg_pool",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "max_pool",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_pool_with_argmax",
    "pool",
]


def _inside(x: Node, window: Sequence[int], sliding: Sliding) -> Node:
    """One padded image of one channel: ones where `x` lies, and zeros around."""
    return sliding.padded(engine.full([1, *engine.lengths(x)[1:-1], 1], 1, x.dtype), window)


def _largest(x: Node, window: Sequence[int], sliding: Sliding) -> Node:
    return _largest_and_where(x, window, sliding)[0]


def _largest_and_where(x: Node, window: Sequence[int], sliding: Sliding) -> tuple[Node, Node]:
    padded, axes = sliding.padded(x, window), sliding.window_axes()
    if padded is not x:
        padded = SELECT(_inside(x, window, sliding) > 0, padded, engine.extreme(x.dtype, False))
    patches = sliding.windows(padded, window)
    largest = engine.reduce(engine.MAX, patches, axes)
    # MAX would share the gradient among ties; TensorFlow gives it all to the first of them.
    count = math.prod(window)
    order = engine.reshape(engine.iota(count), [*window, 1])
    ties = SELECT(engine.EQUAL(patches, engine.expand_dims(largest, axes)), order, count)
    is_first = engine.EQUAL(order, engine.reduce(engine.MIN, ties, axes, keepdims=True))
    return engine.WATCH(largest, engine.reduce(SUM, SELECT(is_first, patches, 0), axes)), is_first


def _average(x: Node, window: Sequence[int], sliding: Sliding) -> Node:
    """Padding does not count."""

    def sums(padded: Node) -> Node:
        return engine.reduce(SUM, sliding.windows(padded, window), sliding.window_axes())

    padded = sliding.padded(x, window)
    return sums(padded) / (math.prod(window) if padded is x else sums(_inside(x, window, sliding)))


def _define_pool(kind: str, reduce: Callable[[Node, Sequence[int], Sliding], Node]) -> None:
    def compose(input: Node, *, ksize: list[int], strides: list[int], **attrs: Any) -> Node:
        if attrs["data_format"] == "NHWC" and ksize[-1] > 1:
            # A window across the channels makes them one more spatial axis.
            deeper = engine.expand_dims(with_rank(input, 4), -1)
            attrs = {"padding": attrs["padding"], "data_format": "NDHWC"}
            pooled = compose(deeper, ksize=[*ksize, 1], strides=[*strides, 1], **attrs)
            return engine.squeeze(pooled, -1)
        sliding = Sliding(strides=strides, **attrs)
        window = sliding.spatial(ksize, "a ksize")
        return sliding.from_engine(reduce(sliding.to_engine(input), window, sliding))

    for suffix in ("1D", "", "3D"):
        define(f"{kind}Pool{suffix}", "input")(compose)


_define_pool("Max", _largest)
_define_pool("Avg", _average)


def pool_windows(
    kind: str,
    rank: int,
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None,
    name: str | None,
    dilations: Any = None,
) -> Tensor:
    """`kind` is "Max" or "Avg"."""
    steps = {"ksize": ksize, "strides": strides}
    if dilations is not None and np.any(np.not_equal(dilations, 1)):
        steps["dilations"] = dilations
    attrs = sliding_attrs(rank, padding, data_format, **steps)
    return apply(f"{kind}Pool{'' if rank == 2 else f'{rank}D'}", name, input, **attrs)


class Pool(Protocol):
    def __call__(
        self,
        value: Any = None,
        ksize: Any = None,
        strides: Any = None,
        padding: Any = None,
        data_format: str | None = None,
        name: str | None = None,
        input: Any = None,
    ) -> Tensor: ...


def _pool(kind: str, rank: int, default_name: str) -> Pool:
    def function(
        value: Any = None,
        ksize: Any = None,
        strides: Any = None,
        padding: Any = None,
        data_format: str | None = None,
        name: str | None = None,
        input: Any = None,
    ) -> Tensor:
        if ksize is None:
            raise TypeError(f"{default_name} needs a ksize")
        input, name = either(value=value, input=input), name or default_name
        return pool_windows(kind, rank, input, ksize, strides, padding, data_format, name)

    return function


max_pool, avg_pool = _pool("Max", 2, "MaxPool"), _pool("Avg", 2, "AvgPool")
max_pool1d, avg_pool1d = _pool("Max", 1, "MaxPool1d"), _pool("Avg", 1, "AvgPool1D")
max_pool2d, avg_pool2d = _pool("Max", 2, "MaxPool2d"), _pool("Avg", 2, "AvgPool2D")
max_pool3d, avg_pool3d = _pool("Max", 3, "MaxPool3D"), _pool("Avg", 3, "AvgPool3D")


@define("MaxPoolWithArgmax", "input")
def _with_positions(
    input: Node, *, ksize: list[int], counts_rows: bool, dtype: DType, **attrs: Any
) -> list[Node]:
    x, sliding = with_rank(input, 4), Sliding(**attrs)
    window, dims = sliding.spatial(ksize, "a ksize"), engine.lengths(x)
    dims[0] = dims[0] if counts_rows else 1
    places = engine.reshape(engine.iota(engine.total(dims), dtype.numpy), dims)
    largest, is_first = _largest_and_where(x, window, sliding)
    chosen = SELECT(is_first, sliding.windows(sliding.padded(places, window), window), 0)
    return [largest, engine.reduce(SUM, chosen, sliding.window_axes())]


class MaxPoolWithArgmax(NamedTuple):
    output: Tensor
    argmax: Tensor


def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    Targmax: Any = None,
    name: str | None = None,
    output_dtype: Any = None,
    include_batch_in_index: bool = False,
) -> MaxPoolWithArgmax:
    """Each position counts the elements of its image, or else of the whole batch."""
    if data_format != "NHWC":
        raise ValueError(f"max_pool_with_argmax takes only 'NHWC', not {data_format!r}")
    attrs = sliding_attrs(2, padding, data_format, ksize=ksize, strides=strides)
    attrs["dtype"] = as_dtype(either(Targmax=Targmax, output_dtype=output_dtype) or np.int64)
    op = record("MaxPoolWithArgmax", name, input, counts_rows=include_batch_in_index, **attrs)
    return MaxPoolWithArgmax(*op.outputs)


def pool(
    input: Any,
    window_shape: Sequence[int],
    pooling_type: str,
    padding: str,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    if pooling_type not in ("MAX", "AVG"):
        raise ValueError(f"pooling_type must be 'MAX' or 'AVG', not {pooling_type!r}")
    kind, rank = pooling_type.title(), len(window_shape)
    name = name or f"{kind.lower()}_pool"
    dilations = either(dilation_rate=dilation_rate, dilations=dilations)
    return pool_windows(
        kind, rank, input, window_shape, strides, padding, data_format, name, dilations
    )
