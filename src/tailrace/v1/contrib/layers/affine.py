"""contrib's dense and convolutional layers: those of `tf.layers`, with other names and defaults."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ...framework import Tensor, convert_to_tensor
from ...layers import convolutional
from ...layers.core import ZEROS, Affine, Dense
from ...nn import activations
from ...nn.sliding import is_channels_first
from ..framework.argument_scopes import add_arg_scope
from .initializers import xavier_initializer
from .utils import activated, collect_variables, model_scope

__all__ = [
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "convolution",
    "convolution1d",
    "convolution2d",
    "convolution2d_transpose",
    "convolution3d",
    "convolution3d_transpose",
    "fully_connected",
    "linear",
    "relu",
    "relu6",
    "separable_conv2d",
    "separable_convolution2d",
]

_XAVIER = xavier_initializer()
_CONVOLUTIONS = {1: convolutional.Conv1D, 2: convolutional.Conv2D, 3: convolutional.Conv3D}


def _layer(
    make: Callable[..., Affine],
    default_scope: str,
    inputs: Any,
    activation_fn: Any = activations.relu,
    normalizer_fn: Any = None,
    normalizer_params: Mapping[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = ZEROS,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    """Every layer here takes these arguments, from `activation_fn` on, after its own."""
    with model_scope(scope, default_scope, inputs, reuse) as opened:
        layer = make(
            use_bias=not normalizer_fn and biases_initializer is not None,
            kernel_initializer=weights_initializer,
            bias_initializer=biases_initializer,
            kernel_regularizer=weights_regularizer,
            bias_regularizer=biases_regularizer,
            trainable=trainable,
            name=opened.name,
            _scope=opened,
        )
        outputs = layer(convert_to_tensor(inputs))
        collect_variables(variables_collections, layer.weights)
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **normalizer_params or {})
        return activated(outputs, activation_fn, outputs_collections, opened.name)


@add_arg_scope
def fully_connected(inputs: Any, num_outputs: int, *args: Any, **kwargs: Any) -> Tensor:
    return _layer(functools.partial(Dense, num_outputs), "fully_connected", inputs, *args, **kwargs)


linear = functools.partial(fully_connected, activation_fn=None)
relu = functools.partial(fully_connected, activation_fn=activations.relu)
relu6 = functools.partial(fully_connected, activation_fn=activations.relu6)


def _in_words(data_format: str | None) -> str:
    return "channels_first" if is_channels_first(data_format) else "channels_last"


def _convolution(name: str, rank: int | None) -> Callable[..., Tensor]:
    def function(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        *args: Any,
        **kwargs: Any,
    ) -> Tensor:
        inputs = convert_to_tensor(inputs)
        if (kind := _CONVOLUTIONS.get(rank or (inputs.shape.rank or 0) - 2)) is None:
            raise ValueError(f"a convolution needs an input of rank 3, 4 or 5, not {inputs!r}")
        geometry = kernel_size, stride, padding, _in_words(data_format), rate
        make = functools.partial(kind, num_outputs, *geometry)
        return _layer(make, "Conv", inputs, *args, **kwargs)

    function.__name__ = function.__qualname__ = name
    return add_arg_scope(function)


def _transposed(kind: type[Affine], rank: int) -> Callable[..., Tensor]:
    def function(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Tensor:
        geometry = kernel_size, stride, padding, _in_words(data_format)
        make = functools.partial(kind, num_outputs, *geometry)
        return _layer(make, f"Conv{rank}d_transpose", inputs, *args, **kwargs)

    function.__name__ = function.__qualname__ = f"convolution{rank}d_transpose"
    return add_arg_scope(function)


convolution = _convolution("convolution", None)
conv1d = convolution1d = _convolution("convolution1d", 1)
conv2d = convolution2d = _convolution("convolution2d", 2)
conv3d = convolution3d = _convolution("convolution3d", 3)
conv2d_transpose = convolution2d_transpose = _transposed(convolutional.Conv2DTranspose, 2)
conv3d_transpose = convolution3d_transpose = _transposed(convolutional.Conv3DTranspose, 3)


@add_arg_scope
def separable_convolution2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    *,
    pointwise_initializer: Any = None,
    **kwargs: Any,
) -> Tensor:
    """Without `num_outputs`, only the depthwise half."""

    def make(kernel_initializer: Any, kernel_regularizer: Any, **options: Any) -> Affine:
        return convolutional.SeparableConv2D(
            num_outputs,
            kernel_size,
            stride,
            padding,
            _in_words(data_format),
            rate,
            depth_multiplier,
            depthwise_initializer=kernel_initializer,
            pointwise_initializer=pointwise_initializer or kernel_initializer,
            depthwise_regularizer=kernel_regularizer,
            pointwise_regularizer=kernel_regularizer,
            **options,
        )

    return _layer(make, "SeparableConv2d", inputs, **kwargs)


separable_conv2d = separable_convolution2d
