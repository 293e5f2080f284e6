"""Activation functions, and what usually comes just before and after them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tailrace import engine
from tailrace.engine import SELECT, Node

from ..framework import Symbolic, Tensor, apply, convert_to_tensor, define, either, name_scope
from ..ops.casting import cast
from ..ops.elementwise import maximum, multiply, rsqrt, square
from ..ops.joining import concat
from ..ops.products import matmul
from ..ops.reductions import mean, reduce_sum
from ..ops.shaping import with_rank

__all__ = [
    "bias_add",
    "crelu",
    "elu",
    "l2_loss",
    "l2_normalize",
    "leaky_relu",
    "log_softmax",
    "relu",
    "relu6",
    "relu_layer",
    "selu",
    "softmax",
    "softplus",
    "softsign",
    "swish",
    "xw_plus_b",
    "zero_fraction",
]

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


class Activation(Protocol):
    def __call__(self, features: Any, name: str | None = None) -> Tensor: ...


def _activation(op_type: str, compose: Callable[[Node], Node]) -> Activation:
    define(op_type, "features")(compose)

    def function(features: Any, name: str | None = None) -> Tensor:
        return apply(op_type, name, features)

    function.__name__ = function.__qualname__ = op_type.lower()
    return function


def _exponential_linear(x: Node, alpha: float = 1) -> Node:
    # The minimum keeps an overflow on the unused side out of the gradient.
    return SELECT(x < 0, alpha * engine.EXPM1(engine.MINIMUM(x, 0)), x)


# With the bound first, a tie sends the gradient to the bound: the slope at a corner is 0.
relu = _activation("Relu", lambda x: engine.MAXIMUM(0, x))
relu6 = _activation("Relu6", lambda x: engine.MINIMUM(6, engine.MAXIMUM(0, x)))
elu = _activation("Elu", _exponential_linear)
selu = _activation("Selu", lambda x: SELU_SCALE * _exponential_linear(x, SELU_ALPHA))
softplus = _activation("Softplus", engine.SOFTPLUS)
softsign = _activation("Softsign", lambda x: x / (1 + engine.ABS(x)))
swish = _activation("Swish", lambda x: x * engine.SIGMOID(x))


@define("LeakyRelu", "features alpha")
def _leaky_relu(x: Node, alpha: Node) -> Node:
    return SELECT(x > 0, x, x * alpha)


def leaky_relu(features: Any, alpha: Any = 0.2, name: str | None = None) -> Tensor:
    with name_scope(name, "LeakyRelu", [features, alpha]) as scope:
        x = convert_to_tensor(features, name="features")
        if not isinstance(alpha, Symbolic):  # In TensorFlow it is then a float32 attribute.
            alpha = np.float32(alpha).tolist()
            x.graph.unbuilt -= 1
        return apply("LeakyRelu", scope, cast(x, np.float32) if x.dtype.is_integer else x, alpha)


define("Softmax", "logits")(lambda logits, axis=-1: engine.softmax(logits, axis))
define("LogSoftmax", "logits")(lambda logits, axis=-1: engine.log_softmax(logits, axis))


def softmax(
    logits: Any, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> Tensor:
    axis = either(axis=axis, dim=dim)
    return apply("Softmax", name, logits, axis=-1 if axis is None else axis)


def log_softmax(
    logits: Any, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> Tensor:
    axis = either(axis=axis, dim=dim)
    return apply("LogSoftmax", name, logits, axis=-1 if axis is None else axis)


@define("BiasAdd", "value bias")
def _bias_add(value: Node, bias: Node, *, data_format: str) -> Node:
    axis = 1 if data_format.startswith("NC") else value.rank - 1
    bias = with_rank(bias, 1)
    if not value.rank or engine.unify(value.shape[axis], bias.shape[0]) is None:
        shapes = f"{engine.show(bias.shape)} to {engine.show(value.shape)}"
        raise ValueError(f"needs one bias for each channel, and cannot add {shapes}")
    total = value + engine.expand_dims(bias, range(1, value.rank - axis))
    channels = engine.unify(value.shape[axis], bias.shape[0])
    return engine.expect_shape(total, engine.replaced(value.shape, axis, channels))


def bias_add(
    value: Any, bias: Any, data_format: str | None = None, name: str | None = None
) -> Tensor:
    if data_format and not (data_format.startswith("NC") or data_format.endswith("C")):
        raise ValueError(f"data_format must be like 'NHWC' or 'NCHW', not {data_format!r}")
    return apply("BiasAdd", name, value, bias, data_format=data_format or "NHWC")


def xw_plus_b(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return bias_add(matmul(x, weights), biases, name=scope)


def crelu(features: Any, name: str | None = None, axis: int = -1) -> Tensor:
    with name_scope(name, "CRelu", [features]) as scope:
        features = convert_to_tensor(features)
        return relu(concat([features, -features], axis), scope)


def relu_layer(x: Any, weights: Any, biases: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return relu(bias_add(matmul(x, weights), biases), scope)


define("L2Loss", "t")(lambda t: engine.reduce(engine.SUM, t * t) * 0.5)


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    return apply("L2Loss", name, t)


def l2_normalize(
    x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None
) -> Tensor:
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        squares = reduce_sum(square(x), either(axis=axis, dim=dim), keepdims=True)
        return multiply(x, rsqrt(maximum(squares, epsilon)), scope)


@define(
    "ZeroFraction",
    "value",
    types=lambda value: engine.Type(np.dtype(np.float32), ()),
    differentiable=False,
)
def _zero_fraction(value: Node) -> Node:
    return mean(engine.cast(engine.EQUAL(value, 0), np.float32))


def zero_fraction(value: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "zero_fraction", [value]):
        return apply("ZeroFraction", "fraction", value)
