"""contrib's batch, layer and instance normalisation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tailrace.engine import positive_axis

from ...framework import (
    GraphKeys,
    Tensor,
    TensorShape,
    control_dependencies,
    convert_to_tensor,
    refuse_arguments,
)
from ...framework.scopes import add_to_collections
from ...layers.normalization import BatchNormalization
from ...nn.normalization import batch_normalization, moments
from ...nn.sliding import is_channels_first
from ...ops.control import identity
from ...ops.initialization import Ones, Zeros
from ...ops.shaping import reshape
from ...ops.variable_scopes import variable_scope
from ..framework.argument_scopes import add_arg_scope
from ..framework.variables import model_variable
from .utils import activated, collect_variables, model_scope

__all__ = ["batch_norm", "instance_norm", "layer_norm"]


class _OwnBatchNormalization(BatchNormalization):
    """What contrib uses where it does not use the layer as it is.

    It fuses matrices too, makes beta first, and leaves the updates to the caller, frozen or not.
    """

    _fused_ranks = (2, 4)

    def _add_parameters(self) -> None:
        self.beta = self._add("beta") if self.center else None
        self.gamma = self._add("gamma") if self.scale else None

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        self._updates += updates


@add_arg_scope
def batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: Mapping[str, Any] | None = None,
    param_regularizers: Mapping[str, Any] | None = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Any = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: float = 0.99,
    adjustment: Any = None,
) -> Tensor:
    """With `updates_collections=None`, computing the result moves the averages."""
    refuse_arguments(
        "batch_norm", batch_weights=batch_weights, zero_debias_moving_mean=zero_debias_moving_mean
    )
    options = {f"{key}_initializer": x for key, x in (param_initializers or {}).items()}
    options |= {f"{key}_regularizer": x for key, x in (param_regularizers or {}).items()}
    options |= {"fused": fused, "renorm": renorm, "adjustment": adjustment, "trainable": trainable}
    with model_scope(scope, "BatchNorm", inputs, reuse) as opened:
        inputs = convert_to_tensor(inputs)
        is_fused_matrix = inputs.shape.rank == 2 and fused in (None, True)
        is_own = is_fused_matrix or updates_collections != GraphKeys.UPDATE_OPS
        axis = 1 if is_channels_first(data_format) else -1
        layer = (_OwnBatchNormalization if is_own else BatchNormalization)(
            axis, decay, epsilon, center, scale, name=opened.name, _scope=opened, **options
        )
        outputs = layer(inputs, training=is_training)
        collect_variables(variables_collections, layer.weights)
        if updates_collections is None:
            with control_dependencies(layer.updates):
                outputs = identity(outputs)
        elif is_own:
            for update in layer.updates:
                add_to_collections(updates_collections, update)
        return activated(outputs, activation_fn, outputs_collections, opened.name)


def _standardized(
    x: Tensor,
    axes: Sequence[int],
    epsilon: float,
    shape: TensorShape,
    initializers: Mapping[str, Any],
    trainable: bool,
    collections: Any,
    trailing_axes: int = 0,
) -> Tensor:
    """`initializers` names whichever of beta and gamma are wanted; `shape` is theirs."""
    variables = {
        name: model_variable(name, shape, x.dtype.base_dtype, initializer, trainable=trainable)
        for name, initializer in initializers.items()
    }
    collect_variables(collections, variables.values())
    aligned = shape.as_list() + [1] * trailing_axes
    beta, gamma = (
        reshape(variables[name], aligned) if name in variables else None
        for name in ("beta", "gamma")
    )
    return batch_normalization(x, *moments(x, list(axes), keep_dims=True), beta, gamma, epsilon)


def _wanted(center: bool, scale: bool, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    initializers = {"beta": Zeros(), "gamma": Ones(), **(given or {})}
    return {name: initializers[name] for name in ["beta"] * center + ["gamma"] * scale}


@add_arg_scope
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    with variable_scope(scope, "LayerNorm", [inputs], reuse=reuse) as opened:
        x = convert_to_tensor(inputs)
        axes = range(positive_axis(begin_norm_axis, len(x.shape)), len(x.shape))
        epsilon = 1e-3 if x.dtype.size == 2 else 1e-12  # Half precision would round that to 0.
        shape, wanted = x.shape[begin_params_axis:], _wanted(center, scale)
        outputs = _standardized(x, axes, epsilon, shape, wanted, trainable, variables_collections)
        return activated(outputs, activation_fn, outputs_collections, opened.name)


@add_arg_scope
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: Mapping[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    with variable_scope(scope, "InstanceNorm", [inputs], reuse=reuse) as opened:
        x = convert_to_tensor(inputs)
        last = len(x.shape) - 1
        channels = 1 if is_channels_first(data_format) else last
        axes = [axis for axis in range(1, last + 1) if axis != channels]
        shape, wanted = x.shape[channels : channels + 1], _wanted(center, scale, param_initializers)
        outputs = _standardized(
            x, axes, epsilon, shape, wanted, trainable, variables_collections, last - channels
        )
        return activated(outputs, activation_fn, outputs_collections, opened.name)
