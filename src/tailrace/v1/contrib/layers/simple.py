"""contrib's smaller layers, and the two ways to chain a layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...framework import Tensor, convert_to_tensor, name_scope
from ...layers import core
from ...layers.spellings import as_padding
from ...nn import activations
from ...nn.pooling import pool_windows
from ...nn.sliding import is_channels_first
from ...ops.elementwise import sqrt, square
from ...ops.indexing import gather, one_hot
from ...ops.reductions import reduce_max, reduce_sum
from ...ops.shaping import reshape, shape
from ...ops.variable_scopes import variable_scope
from ..framework.argument_scopes import add_arg_scope
from ..framework.variables import model_variable
from .utils import activated, collect_named_outputs, collect_variables

__all__ = [
    "avg_pool2d",
    "avg_pool3d",
    "bias_add",
    "dropout",
    "embed_sequence",
    "flatten",
    "max_pool2d",
    "max_pool3d",
    "maxout",
    "one_hot_encoding",
    "repeat",
    "softmax",
    "stack",
    "unit_norm",
]


def _pool(kind: str, rank: int) -> Callable[..., Tensor]:
    def function(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str | None = None,
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> Tensor:
        with name_scope(scope, f"{kind}Pool{rank}D", [inputs]) as opened:
            geometry = kernel_size, stride, as_padding(padding).upper(), data_format
            outputs = pool_windows(kind, rank, inputs, *geometry, None)
            return collect_named_outputs(outputs_collections, opened, outputs)

    function.__name__ = function.__qualname__ = f"{kind.lower()}_pool{rank}d"
    return add_arg_scope(function)


max_pool2d, max_pool3d = _pool("Max", 2), _pool("Max", 3)
avg_pool2d, avg_pool3d = _pool("Avg", 2), _pool("Avg", 3)


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    with name_scope(scope, "Flatten", [inputs]) as opened:
        return collect_named_outputs(outputs_collections, opened, core.flatten(inputs))


@add_arg_scope
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> Tensor:
    with variable_scope(scope, "Dropout", [inputs]) as opened:
        layer = core.Dropout(1 - keep_prob, noise_shape, seed, opened.name, _scope=opened)
        outputs = layer(convert_to_tensor(inputs), is_training)
        return collect_named_outputs(outputs_collections, opened.name, outputs)


@add_arg_scope
def bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = core.ZEROS,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    with variable_scope(scope, "BiasAdd", [inputs], reuse=reuse) as opened:
        x = convert_to_tensor(inputs)
        size = [x.shape[1 if is_channels_first(data_format) else -1]]
        biases = model_variable("biases", size, x.dtype, initializer, regularizer, trainable)
        collect_variables(variables_collections, [biases])
        outputs = activations.bias_add(x, biases, data_format)
        return activated(outputs, activation_fn, outputs_collections, opened.name)


@add_arg_scope
def softmax(logits: Any, scope: Any = None) -> Tensor:
    with variable_scope(scope, "softmax", [logits]):
        # Programs fetch this by name, and TensorFlow's last step is its second reshape.
        return activations.softmax(logits, name="Reshape_1")


@add_arg_scope
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    with name_scope(scope, "OneHotEncoding", [labels, num_classes]) as opened:
        outputs = one_hot(labels, num_classes, on_value, off_value)
        return collect_named_outputs(outputs_collections, opened, outputs)


@add_arg_scope
def unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: Any = None) -> Any:
    with variable_scope(scope, "UnitNorm", [inputs]):
        return inputs / sqrt(epsilon + reduce_sum(square(inputs), dim, keepdims=True))


@add_arg_scope
def maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> Tensor:
    with variable_scope(scope, "MaxOut", [inputs]):
        x = convert_to_tensor(inputs)
        dims = [size or shape(x)[i] for i, size in enumerate(x.shape.as_list())]
        size = x.shape[axis].value
        if size is None or size % num_units:
            raise ValueError(f"maxout cannot make {num_units} groups of axis {axis} of {x.shape}")
        dims[axis] = num_units
        return reduce_max(reshape(x, [*dims, size // num_units]), -1)


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    """`unique` saves traffic between machines, and changes no result."""
    with variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        options = {"initializer": initializer, "regularizer": regularizer, "trainable": trainable}
        table = model_variable("embeddings", [vocab_size, embed_dim], **options)
        return gather(table, ids)


def _chain(
    default_scope: str,
    inputs: Any,
    layer: Callable[..., Tensor],
    each_args: Sequence[Sequence[Any]],
    /,
    scope: str | None = None,
    **kwargs: Any,
) -> Tensor:
    named = getattr(layer, "func", layer)  # Sees through functools.partial.
    stem = scope or getattr(named, "__name__", default_scope.lower())
    with variable_scope(scope, default_scope, [inputs]):
        outputs = convert_to_tensor(inputs)
        for number, args in enumerate(each_args, 1):
            outputs = layer(outputs, *args, scope=f"{stem}_{number}", **kwargs)
        return outputs


def repeat(
    inputs: Any, repetitions: int, layer: Callable[..., Tensor], *args: Any, **kwargs: Any
) -> Tensor:
    return _chain("Repeat", inputs, layer, [args] * repetitions, **kwargs)


def stack(
    inputs: Any, layer: Callable[..., Tensor], stack_args: Sequence[Any], **kwargs: Any
) -> Tensor:
    each_args = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
    return _chain("Stack", inputs, layer, each_args, **kwargs)
