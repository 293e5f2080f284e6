"""Dense layers, dropout and flattening."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import UNKNOWN, Node, Type

from ..framework import Symbolic, Tensor, apply, as_dtype, convert_to_tensor, define
from ..nn import noise
from ..nn.activations import bias_add
from ..ops.casting import cast
from ..ops.control import identity
from ..ops.initialization import Zeros
from ..ops.products import matmul, tensordot
from ..ops.variables import Variable
from .base import InputSpec, Layer, as_function
from .modes import is_always, while_training
from .spellings import as_activation, is_channels_first

__all__ = ["Dense", "Dropout", "Flatten", "dense", "dropout", "flatten"]

ZEROS = Zeros()


class Affine(Layer):
    """A product with a kernel, then a bias and an activation."""

    bias: Variable | None = None

    def __init__(
        self,
        activation: Any = None,
        use_bias: Any = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = ZEROS,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        """The further arguments are those of `Layer`."""
        super().__init__(*args, activity_regularizer=activity_regularizer, **kwargs)
        self.activation, self.use_bias = as_activation(activation), bool(use_bias)
        self._settings = {
            "kernel": (kernel_initializer, kernel_regularizer, kernel_constraint),
            "bias": (bias_initializer, bias_regularizer, bias_constraint),
        }

    def _add(self, name: str, shape: list[int]) -> Variable:
        if not as_dtype(self.dtype or "float32").is_floating:
            raise TypeError(f"{type(self).__name__} needs floats, not {self.dtype}: use tf.cast")
        initializer, regularizer, constraint = self._settings[name]
        return self.add_weight(name, shape, None, initializer, regularizer, constraint=constraint)

    def _add_bias(self, size: int) -> None:
        self.bias = self._add("bias", [size]) if self.use_bias else None
        self.built = True

    def _finish(self, outputs: Tensor, data_format: str | None = None) -> Any:
        if self.bias is not None:
            outputs = bias_add(outputs, self.bias, data_format)
        return outputs if self.activation is None else self.activation(outputs)


class Dense(Affine):
    def __init__(self, units: Any, *args: Any, **kwargs: Any) -> None:
        """The further arguments are those of `Affine`."""
        super().__init__(*args, **kwargs)
        self.units, self.input_spec = int(units), InputSpec(min_ndim=2)

    def build(self, input_shape: Any) -> None:
        features = self._known_length(input_shape, -1)
        self.input_spec = InputSpec(min_ndim=2, axes={-1: features})
        self.kernel = self._add("kernel", [features, self.units])
        self._add_bias(self.units)

    def call(self, inputs: Any) -> Any:
        x = cast(inputs, self.kernel.dtype.base_dtype)
        return self._finish(
            matmul(x, self.kernel) if x.shape.rank == 2 else tensordot(x, self.kernel, 1)
        )


class Dropout(Layer):
    def __init__(
        self,
        rate: Any = 0.5,
        noise_shape: Any = None,
        seed: int | None = None,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: Any, training: Any = False) -> Tensor:
        rate, always = self.rate, is_always(training)
        if always is False:
            return identity(inputs)
        branching = 3 if always is None else 0  # TensorFlow's way into a cond, and its way out.
        if always is None:
            noise.check_rate(rate)
            if not isinstance(rate, Symbolic):
                rate = convert_to_tensor(rate, inputs.dtype, "rate")
            rate = while_training(training, rate, 0)
        inputs.graph.unbuilt += branching
        outputs = noise.dropout(inputs, None, self.noise_shape, self.seed, rate=rate)
        inputs.graph.unbuilt += branching
        return outputs


@define("Flatten", "input", types=lambda input, **_: Type(input.dtype, (UNKNOWN, UNKNOWN)))
def _flatten(input: Node, *, channels_first: bool) -> Node:
    if channels_first and input.rank > 1:
        input = engine.transpose(input, [0, *range(2, input.rank), 1])
    rows, *others = engine.lengths(input)
    return engine.reshape(input, [rows, engine.total(others)])


class Flatten(Layer):
    """The channels vary fastest in the result, wherever they are in the input."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._channels_first = is_channels_first(data_format)
        self.input_spec = InputSpec(min_ndim=1)

    def call(self, inputs: Any) -> Tensor:
        rows = inputs.shape[0].value if inputs.shape.rank else None
        inputs.graph.unbuilt += 1 if rows else 7  # The new shape.
        return apply("Flatten", "Reshape", inputs, channels_first=self._channels_first)


dense = as_function(Dense)


def dropout(
    inputs: Any,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> Tensor:
    outputs: Tensor = Dropout(rate, noise_shape, seed, name)(convert_to_tensor(inputs), training)
    return outputs


def flatten(inputs: Any, name: str | None = None, data_format: str = "channels_last") -> Tensor:
    outputs: Tensor = Flatten(data_format, name=name)(convert_to_tensor(inputs))
    return outputs
