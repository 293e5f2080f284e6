"""The cells and wrappers that only `tf.contrib.rnn` has."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...framework import Tensor, nest
from ...nn.noise import dropout
from ...nn.rnn_cell.base import LSTMStateTuple, RNNCell
from ...nn.rnn_cell.cells import LSTMCell
from ...nn.rnn_cell.wrappers import Wrapper
from ...ops.elementwise import sigmoid, tanh
from ...ops.indexing import gather
from ...ops.initialization import (
    constant_initializer,
    random_uniform_initializer,
    zeros_initializer,
)
from ...ops.joining import concat, split
from ...ops.products import matmul
from ...ops.shaping import reshape
from ...ops.sharing import get_variable
from ...ops.variable_scopes import get_variable_scope
from ..layers import layer_norm

__all__ = [
    "EmbeddingWrapper",
    "InputProjectionWrapper",
    "LSTMBlockCell",
    "LayerNormBasicLSTMCell",
    "OutputProjectionWrapper",
]

Activation = Callable[[Tensor], Tensor]


def _linear(
    args: Any,
    output_size: int,
    bias: bool,
    bias_initializer: Any = None,
    kernel_initializer: Any = None,
) -> Tensor:
    """The arguments side by side, times a kernel of the open scope. Programs import this name."""
    x = concat(nest.flatten(args), 1)
    if x.shape.rank != 2 or x.shape[1].value is None:
        raise ValueError(f"a projection needs inputs of [batch, known depth], but got {x}")
    result = matmul(
        x, get_variable("kernel", [x.shape[1], output_size], x.dtype, kernel_initializer)
    )
    if not bias:
        return result
    return result + get_variable(
        "bias", [output_size], x.dtype, bias_initializer or zeros_initializer()
    )


class _Projection(Wrapper):
    def __init__(self, cell: Any, size: int, activation: Activation | None, reuse: Any) -> None:
        super().__init__(cell, _reuse=reuse)
        self._size, self._activation = size, activation

    def _projected(self, x: Any) -> Tensor:
        result = _linear(x, self._size, True)
        return self._activation(result) if self._activation else result


class OutputProjectionWrapper(_Projection):
    def __init__(
        self, cell: Any, output_size: int, activation: Activation | None = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, output_size, activation, reuse)

    @property
    def output_size(self) -> Any:
        return self._size

    def call(self, inputs: Any, state: Any) -> Any:
        output, state = self.cell(inputs, state)
        return self._projected(output), state


class InputProjectionWrapper(_Projection):
    def __init__(
        self,
        cell: Any,
        num_proj: int,
        activation: Activation | None = None,
        input_size: int | None = None,
        reuse: Any = None,
    ) -> None:
        """The inputs tell their size, so `input_size` has no use, in 1.15 either."""
        super().__init__(cell, num_proj, activation, reuse)

    def call(self, inputs: Any, state: Any) -> Any:
        return self.cell(self._projected(inputs), state)


class EmbeddingWrapper(Wrapper):
    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, _reuse=reuse)
        self._shape, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: Any, state: Any) -> Any:
        unit_variance = random_uniform_initializer(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or get_variable_scope().initializer or unit_variance
        table = get_variable("embedding", self._shape, nest.flatten(state)[0].dtype, initializer)
        return self.cell(gather(table, reshape(inputs, [-1])), state)


class LSTMBlockCell(LSTMCell):
    """TensorFlow's fused LSTM. Here every cell is fused, and this one differs only in arguments."""

    _PEEPHOLE_ORDER = "ifo"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        clip = cell_clip if cell_clip and cell_clip > 0 else None
        super().__init__(
            num_units,
            use_peephole,
            clip,
            forget_bias=forget_bias,
            reuse=reuse,
            name=name,
            dtype=dtype,
        )


class LayerNormBasicLSTMCell(RNNCell):
    """An LSTM that normalises its gates and its memory, and drops out its candidate."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: int | None = None,
        activation: Activation = tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._starts = {"gamma": norm_gain, "beta": norm_shift} if layer_norm else {}
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    @property
    def state_size(self) -> Any:
        return LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _normalized(self, x: Tensor, scope: str) -> Tensor:
        for name, start in self._starts.items():
            get_variable(f"{scope}/{name}", [self._num_units], x.dtype, constant_initializer(start))
        return layer_norm(x, reuse=True, scope=scope) if self._starts else x

    def call(self, inputs: Any, state: Any) -> Any:
        memory, output = state
        scores = _linear([inputs, output], 4 * self._num_units, False)
        if not self._starts:
            scores += get_variable("bias", [4 * self._num_units], scores.dtype)
        scopes = ("input", "transform", "forget", "output")
        admit, candidate, forget, emit = map(self._normalized, split(scores, 4, 1), scopes)
        candidate = dropout(self._activation(candidate), self._keep_prob, seed=self._seed)
        memory = memory * sigmoid(forget + self._forget_bias) + sigmoid(admit) * candidate
        memory = self._normalized(memory, "state")
        output = self._activation(memory) * sigmoid(emit)
        return output, LSTMStateTuple(memory, output)
