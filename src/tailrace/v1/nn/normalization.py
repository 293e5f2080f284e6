"""Moments, batch normalisation and local response normalisation."""

from __future__ import annotations

import functools
from typing import Any

from tailrace import engine
from tailrace.engine import ADD, Node

from ..framework import Tensor, apply, convert_to_tensor, define, either, name_scope, record
from ..ops import reductions
from ..ops.casting import cast
from ..ops.control import stop_gradient
from ..ops.creation import ones_like
from ..ops.elementwise import add, rsqrt, squared_difference
from ..ops.reductions import reduce_mean, reduce_sum
from ..ops.shaping import squeeze, with_rank

__all__ = [
    "batch_norm_with_global_normalization",
    "batch_normalization",
    "fused_batch_norm",
    "local_response_normalization",
    "lrn",
    "moments",
    "weighted_moments",
]

SMALLEST_FUSED_EPSILON = 1.001e-5  # cuDNN's limit, which TensorFlow applies on every device.


def moments(
    x: Any,
    axes: Any,
    shift: Any = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """`shift` was an aid to precision, which two passes over `x` do not need."""
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x)
        wide = _widened(x)
        mean = reduce_mean(wide, axes, keepdims=True, name="mean")
        squares = squared_difference(wide, stop_gradient(mean))
        variance = reduce_mean(squares, axes, keepdims=True, name="variance")
        return _finished(mean, variance, x, axes, either(keep_dims=keep_dims, keepdims=keepdims))


def _widened(x: Tensor) -> Tensor:
    """In half precision the square of 256 overflows."""
    return cast(x, "float32") if x.node.dtype == "float16" else x


def _finished(
    mean: Tensor, variance: Tensor, x: Tensor, axes: Any, keeps_axes: bool | None
) -> tuple[Tensor, Tensor]:
    if not keeps_axes:
        mean, variance = squeeze(mean, axes), squeeze(variance, axes)
    if mean.node.dtype == x.node.dtype:
        return mean, variance
    return cast(mean, x.dtype), cast(variance, x.dtype)


def weighted_moments(
    x: Any,
    axes: Any,
    frequency_weights: Any,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    with name_scope(name, "weighted_moments", [x, frequency_weights, axes]):
        x = convert_to_tensor(x, name="x")
        wide = _widened(x)
        weights = cast(frequency_weights, wide.dtype) * ones_like(wide)
        shares = weights / reduce_sum(weights, axes, keepdims=True)
        mean = reduce_sum(shares * wide, axes, keepdims=True)
        variance = reduce_sum(shares * squared_difference(wide, mean), axes, keepdims=True)
        return _finished(mean, variance, x, axes, either(keep_dims=keep_dims, keepdims=keepdims))


def batch_normalization(
    x: Any,
    mean: Any,
    variance: Any,
    offset: Any,
    scale: Any,
    variance_epsilon: Any,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        x = convert_to_tensor(x, name="x")
        factor = rsqrt(add(variance, variance_epsilon, "add"))
        if scale is not None:
            factor *= scale
        shift = -(mean * factor) if offset is None else offset - mean * factor
        return x * cast(factor, x.dtype) + cast(shift, x.dtype)  # type: ignore[no-any-return]


def batch_norm_with_global_normalization(
    t: Any = None,
    m: Any = None,
    v: Any = None,
    beta: Any = None,
    gamma: Any = None,
    variance_epsilon: Any = None,
    scale_after_normalization: bool | None = None,
    name: str | None = None,
    input: Any = None,
    mean: Any = None,
    variance: Any = None,
) -> Tensor:
    t, m, v = either(t=t, input=input), either(m=m, mean=mean), either(v=v, variance=variance)
    scale = gamma if scale_after_normalization else None
    return batch_normalization(t, m, v, beta, scale, variance_epsilon, name)


def unbiased(variance: Node, x: Node, axes: list[int]) -> Node:
    """Bessel's correction of a variance that was taken over these axes of `x`."""
    count = engine.as_node(engine.total(engine.length(x, axis) for axis in axes))
    samples = engine.cast(count, variance.dtype)
    return variance * (samples / engine.MAXIMUM(samples - 1, 1))


@define("FusedBatchNormV3", "x scale offset *statistics")
def _fused_batch_norm(
    x: Node, scale: Node, offset: Node, *statistics: Node, epsilon: float, data_format: str
) -> list[Node]:
    x, axes = with_rank(x, 4), [0, 2, 3] if data_format == "NCHW" else [0, 1, 2]
    scale = engine.expect_shape(with_rank(scale, 1), offset.type.shape)
    offset, [channels] = engine.expect_shape(offset, scale.shape), scale.shape
    x = engine.expect_shape(x, tuple(engine.UNKNOWN if i in axes else channels for i in range(4)))
    mean, variance = statistics or (reductions.mean(x, axes), reductions.variance(x, axes))
    # Those of an empty batch are NaN, which must not reach the scale's gradient.
    has_rows = engine.as_node(engine.length(x, 0)) > 0
    centre, spread = (engine.SELECT(has_rows, v, 0) for v in (mean, variance))
    factor = scale / engine.SQRT(spread + epsilon)
    factor, shift = (engine.expand_dims(v, axes) for v in (factor, offset - centre * factor))
    reported = mean, variance if statistics else unbiased(variance, x, axes)
    return [x * factor + shift, *map(engine.STOP_GRADIENT, reported)]


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The normalised images, and the mean and the variance of each channel."""
    statistics = [value for value in (mean, variance) if value is not None]
    if len(statistics) != (0 if is_training else 2):
        raise ValueError("fused_batch_norm takes a mean and a variance just when not is_training")
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', not {data_format!r}")
    attrs = {"epsilon": max(epsilon, SMALLEST_FUSED_EPSILON), "data_format": data_format}
    return record("FusedBatchNormV3", name, x, scale, offset, statistics, **attrs).values()


@define("LRN", "input", types=lambda input, **_: input.type)
def _lrn(input: Node, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Node:
    x = with_rank(input, 4)
    depth = engine.length(x, 3)
    squares = engine.spread(x * x, 3, depth_radius, depth + 2 * depth_radius)
    neighbours = (engine.take(squares, 3, start, depth) for start in range(2 * depth_radius + 1))
    return x * engine.POWER(bias + alpha * functools.reduce(ADD, neighbours), -beta)


def local_response_normalization(
    input: Any,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    if depth_radius < 0:
        raise ValueError(f"depth_radius cannot be negative, but is {depth_radius}")
    attrs = {"bias": float(bias), "alpha": float(alpha), "beta": float(beta)}
    return apply("LRN", name, input, depth_radius=int(depth_radius), **attrs)


lrn = local_response_normalization
