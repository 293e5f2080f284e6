"""The plain cell, the GRU and the LSTM, with TensorFlow's variables and order of gates."""

from __future__ import annotations

from typing import Any

from ...framework import Tensor, nest, refuse_arguments
from ...layers.base import InputSpec
from ...layers.spellings import as_activation
from ...ops.elementwise import clip_by_value, sigmoid, tanh
from ...ops.initialization import ones_initializer, zeros_initializer
from ...ops.joining import concat, split
from ...ops.products import matmul
from ...ops.variables import Variable
from .base import LayerRNNCell, LSTMStateTuple

__all__ = ["BasicLSTMCell", "BasicRNNCell", "GRUCell", "LSTMCell"]

Affine = tuple[Variable, Variable]


class _UnitsCell(LayerRNNCell):
    input_spec = InputSpec(ndim=2)

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse, **kwargs)
        self._num_units = num_units
        self._activation = as_activation(activation or tanh) or (lambda x: x)

    @property
    def state_size(self) -> Any:
        return self._num_units

    @property
    def output_size(self) -> Any:
        return self._num_units

    def _add_affine(
        self, input_shape: Any, gates: int, prefix: str = "", kernel: Any = None, bias: Any = None
    ) -> Affine:
        """One kernel for the input and the last output together, and a bias."""
        rows = self._known_length(input_shape, -1) + int(self.output_size)
        columns = gates * int(self._num_units)
        return (
            self.add_weight(f"{prefix}kernel", [rows, columns], initializer=kernel),
            self.add_weight(f"{prefix}bias", [columns], initializer=bias or zeros_initializer()),
        )


def _affine(weights: Affine, inputs: Tensor, previous: Tensor) -> Tensor:
    kernel, bias = weights
    return matmul(concat([inputs, previous], 1), kernel) + bias


class BasicRNNCell(_UnitsCell):
    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._add_affine(input_shape, 1)

    def call(self, inputs: Any, state: Any) -> Any:
        output = self._activation(_affine((self._kernel, self._bias), inputs, state))
        return output, output


class GRUCell(_UnitsCell):
    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        kernel, bias = self._kernel_initializer, self._bias_initializer
        self._gates = self._add_affine(input_shape, 2, "gates/", kernel, bias or ones_initializer())
        self._candidate = self._add_affine(input_shape, 1, "candidate/", kernel, bias)

    def call(self, inputs: Any, state: Any) -> Any:
        reset, kept = map(sigmoid, split(_affine(self._gates, inputs, state), 2, 1))
        candidate = self._activation(_affine(self._candidate, inputs, reset * state))
        output = kept * state + (1 - kept) * candidate
        return output, output


class LSTMCell(_UnitsCell):
    _PEEPHOLE_ORDER = "fio"  # In which their variables are made.

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int | None = None,
        num_proj_shards: int | None = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        refuse_arguments(
            "LSTMCell", num_unit_shards=num_unit_shards, num_proj_shards=num_proj_shards
        )
        super().__init__(num_units, activation, reuse, name, dtype, **kwargs)
        self._use_peepholes, self._cell_clip = use_peepholes, cell_clip
        self._num_proj, self._proj_clip, self._initializer = num_proj, proj_clip, initializer
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._num_proj or self._num_units

    def build(self, input_shape: Any) -> None:
        units, initializer = self._num_units, self._initializer
        self._kernel, self._bias = self._add_affine(input_shape, 4, kernel=initializer)
        self._peepholes = {
            gate: self.add_weight(f"w_{gate}_diag", [units], initializer=initializer)
            for gate in (self._PEEPHOLE_ORDER if self._use_peepholes else "")
        }
        if self._num_proj:
            shape = [units, self._num_proj]
            self._proj_kernel = self.add_weight("projection/kernel", shape, initializer=initializer)

    def _gate(self, gate: str, scores: Tensor, memory: Tensor) -> Tensor:
        return sigmoid(scores + self._peepholes[gate] * memory if self._peepholes else scores)

    def call(self, inputs: Any, state: Any) -> Any:
        sizes = [self._num_units, self.output_size]
        # Before 0.11 the state was one tensor by default, and such programs still pass one.
        is_pair = nest.is_sequence(state)
        memory, output = state if is_pair else split(state, sizes, 1)
        scores = _affine((self._kernel, self._bias), inputs, output)
        admit, candidate, forget, emit = split(scores, 4, 1)
        kept = self._gate("f", forget + self._forget_bias, memory) * memory
        added = self._gate("i", admit, memory) * self._activation(candidate)
        memory = _clipped(kept + added, self._cell_clip)
        output = self._gate("o", emit, memory) * self._activation(memory)
        if self._num_proj:
            output = _clipped(matmul(output, self._proj_kernel), self._proj_clip)
        state = LSTMStateTuple(memory, output)
        return output, state if is_pair else concat(state, 1)


def _clipped(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else clip_by_value(x, -limit, limit)


class BasicLSTMCell(LSTMCell):
    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            num_units,
            forget_bias=forget_bias,
            state_is_tuple=state_is_tuple,
            activation=activation,
            reuse=reuse,
            name=name,
            dtype=dtype,
            **kwargs,
        )
