"""Dropout."""

from __future__ import annotations

from numbers import Real
from typing import Any

from tailrace import engine
from tailrace.engine import Node

from ..framework import Symbolic, Tensor, apply, convert_to_tensor, define, either, name_scope
from ..ops.random import seeds
from ..ops.shaping import shape

__all__ = ["dropout"]


@define("Dropout", "x noise rate", types=lambda x, noise, rate: x.type)
def _dropout(x: Node, noise: Node, rate: Node) -> Node:
    if rate.value is not None and not rate.value.any():
        return x
    factors = engine.cast(noise >= rate, x.dtype) * (1 / (1 - rate))
    return engine.expect_shape(x * factors, x.type.shape)


def dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """A None in `noise_shape` stands for the length of that axis of `x`."""
    if either(keep_prob=keep_prob, rate=rate) is None:
        raise ValueError("tf.nn.dropout needs a keep_prob or a rate")
    with name_scope(name, "dropout", [x]):
        tensor = convert_to_tensor(x, name="x")
        if not tensor.dtype.is_floating:
            raise ValueError(f"tf.nn.dropout scales floats, and cannot take {tensor.dtype.name}")
        rate = 1.0 - keep_prob if rate is None else rate
        check_rate(rate)
        if isinstance(rate, Real) and rate == 0:
            return tensor
        rate = convert_to_tensor(rate, tensor.dtype.base_dtype, "rate")
        if noise_shape is None:
            noise_shape = shape(tensor)
        elif isinstance(noise_shape, list | tuple):
            noise_shape = [
                shape(tensor)[axis] if _is_open(size) else size
                for axis, size in enumerate(noise_shape)
            ]
        noise_shape = convert_to_tensor(noise_shape, name="shape", dtype_hint="int32")
        tensor.graph.unbuilt += 2  # The bounds of the noise.
        noise = apply(
            "RandomUniform", None, noise_shape, dtype=rate.dtype.base_dtype, **seeds(seed)
        )
        tensor.graph.unbuilt += 10  # The arithmetic.
        return apply("Dropout", "mul_1", tensor, noise, rate)


def check_rate(rate: Any) -> None:
    if isinstance(rate, Real) and not 0 <= float(rate) < 1:
        raise ValueError(f"dropout needs a rate in [0, 1), a keep_prob in (0, 1]: rate is {rate}")


def _is_open(size: Any) -> bool:
    return not isinstance(size, Symbolic) and getattr(size, "value", size) is None
