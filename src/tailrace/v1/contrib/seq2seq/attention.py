"""Lets a decoder's cell look back at the encoder's outputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ...framework import Tensor, TensorShape, convert_to_tensor, dtypes, nest, refuse_arguments
from ...layers.core import Dense
from ...nn.activations import l2_normalize, softmax
from ...nn.recurrence import assert_like_rnncell
from ...nn.rnn_cell.base import RNNCell
from ...ops.casting import cast
from ...ops.creation import zeros
from ...ops.elementwise import tanh
from ...ops.indexing import where_v2
from ...ops.initialization import constant_initializer, ones_initializer, zeros_initializer
from ...ops.joining import concat
from ...ops.reductions import reduce_sum
from ...ops.sequences import sequence_mask
from ...ops.shaping import shape
from ...ops.sharing import get_variable
from ...ops.tensor_arrays import TensorArray
from ...ops.variable_scopes import variable_scope

__all__ = [
    "AttentionMechanism",
    "AttentionWrapper",
    "AttentionWrapperState",
    "BahdanauAttention",
    "LuongAttention",
]


class AttentionMechanism:
    """Called with a query, it gives each row's weights over the steps of `values`."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        lengths: Any,
        probability_fn: Callable[[Tensor], Tensor] | None,
        score_mask_value: Any,
        dtype: Any,
        custom_key_value_fn: Callable[[Tensor, Tensor], Any] | None,
    ) -> None:
        self.dtype, values = dtype or dtypes.float32, convert_to_tensor(memory)
        self.batch_size, self.alignments_size = (
            values.shape[axis].value or shape(values)[axis] for axis in (0, 1)
        )
        self.state_size, self._num_units = self.alignments_size, num_units
        self._mask = None if lengths is None else sequence_mask(lengths, self.alignments_size)
        if self._mask is not None:
            values = values * cast(self._mask, values.dtype)[:, :, None]
        self._masked_score = -math.inf if score_mask_value is None else score_mask_value
        self._to_weights = probability_fn or softmax
        self.memory_layer = Dense(num_units, name="memory_layer", use_bias=False, dtype=self.dtype)
        self.keys, self.values = self.memory_layer(values), values
        if custom_key_value_fn:
            self.keys, self.values = custom_key_value_fn(self.keys, self.values)

    def initial_alignments(self, batch_size: Any, dtype: Any) -> Tensor:
        return zeros([batch_size, self.alignments_size], dtype)

    initial_state = initial_alignments

    def _scores(self, query: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must score a query")

    def __call__(self, query: Tensor, state: Any) -> tuple[Tensor, Tensor]:
        scores = self._scores(query)
        if self._mask is not None:
            scores = where_v2(self._mask, scores, self._masked_score)
        weights = self._to_weights(scores)
        return weights, weights


class LuongAttention(AttentionMechanism):
    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "LuongAttention",
    ) -> None:
        options = probability_fn, score_mask_value, dtype, custom_key_value_fn
        super().__init__(num_units, memory, memory_sequence_length, *options)
        self._scale = scale

    def _scores(self, query: Tensor) -> Tensor:
        if query.shape[-1] != self.keys.shape[-1]:
            raise ValueError(f"num_units must be the depth of {query}, not {self.keys.shape[-1]}")
        with variable_scope(None, "luong_attention"):
            scores = reduce_sum(query[:, None] * self.keys, 2)
            if not self._scale:
                return scores
            return scores * get_variable("attention_g", (), query.dtype, ones_initializer())


class BahdanauAttention(AttentionMechanism):
    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "BahdanauAttention",
    ) -> None:
        options = probability_fn, score_mask_value, dtype, custom_key_value_fn
        super().__init__(num_units, memory, memory_sequence_length, *options)
        self.query_layer = Dense(num_units, name="query_layer", use_bias=False, dtype=self.dtype)
        self._normalize = normalize

    def _scores(self, query: Tensor) -> Tensor:
        units, dtype = self._num_units, query.dtype
        with variable_scope(None, "bahdanau_attention"):
            hidden = self.keys + self.query_layer(query)[:, None]
            direction: Any = get_variable("attention_v", [units], dtype)
            if self._normalize:
                length = get_variable("attention_g", (), dtype, constant_initializer(units**-0.5))
                direction = length * l2_normalize(direction)
                hidden += get_variable("attention_b", [units], dtype, zeros_initializer())
            return reduce_sum(direction * tanh(hidden), 2)


class AttentionWrapperState(NamedTuple):
    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> AttentionWrapperState:
        return self._replace(**kwargs)


class AttentionWrapper(RNNCell):
    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Callable[[Tensor, Tensor], Tensor] | None = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Any = None,
        dtype: Any = None,
    ) -> None:
        refuse_arguments(
            "AttentionWrapper", attention_layer=attention_layer, attention_fn=attention_fn
        )
        super().__init__(name=name, dtype=dtype)
        assert_like_rnncell("cell", cell)
        self._cell, self._mechanisms = cell, attention_mechanism
        self._initial_cell_state, self._keeps_history = initial_cell_state, alignment_history
        self._join = cell_input_fn or (lambda inputs, attention: concat([inputs, attention], -1))
        self._output_attention = output_attention
        sizes = [] if attention_layer_size is None else nest.flatten(attention_layer_size)
        self._layers = [Dense(size, name="attention_layer", use_bias=False) for size in sizes]
        depths = [int(x.values.shape[-1]) for x in nest.flatten(attention_mechanism)]
        if sizes and len(sizes) != len(depths):
            raise ValueError("attention_layer_size needs one size for each attention mechanism")
        self._depth = sum(sizes or depths)

    def _packed(self, values: Any) -> Any:
        """One value for each mechanism, in a tuple if they were given in a list."""
        return tuple(values) if nest.is_sequence(self._mechanisms) else next(iter(values))

    def _for_each(self, function: Callable[[Any], Any]) -> Any:
        return self._packed(map(function, nest.flatten(self._mechanisms)))

    @property
    def output_size(self) -> Any:
        return self._depth if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> Any:
        steps = self._for_each(lambda x: x.alignments_size)
        history = steps if self._keeps_history else self._for_each(lambda _: ())
        cell = self._cell.state_size
        return AttentionWrapperState(cell, self._depth, TensorShape([]), steps, history, steps)

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        given = self._initial_cell_state
        return AttentionWrapperState(
            self._cell.zero_state(batch_size, dtype) if given is None else given,
            zeros([batch_size, self._depth], dtype),
            zeros([], dtypes.int32),
            self._for_each(lambda x: x.initial_alignments(batch_size, dtype)),
            self._for_each(lambda _: TensorArray(dtype, 0, True) if self._keeps_history else ()),
            self._for_each(lambda x: x.initial_state(batch_size, dtype)),
        )

    def call(self, inputs: Any, state: Any) -> Any:
        if not isinstance(state, AttentionWrapperState):
            raise TypeError(
                f"expected an AttentionWrapperState, but got a {type(state).__name__}: "
                "start from zero_state(...).clone(cell_state=...)"
            )
        output, cell_state = self._cell(self._join(inputs, state.attention), state.cell_state)
        before = self._mechanisms, state.attention_state, state.alignment_history
        each = zip(*before, strict=True) if nest.is_sequence(self._mechanisms) else [before]
        contexts, after = [], []
        for number, (mechanism, own_state, history) in enumerate(each):
            weights, own_state = mechanism(output, state=own_state)
            context = reduce_sum(weights[:, :, None] * mechanism.values, 1)
            if self._layers:
                context = self._layers[number](concat([output, context], 1))
            contexts.append(context)
            history = history.write(state.time, weights) if self._keeps_history else ()
            after.append((weights, history, own_state))
        attention, rest = concat(contexts, 1), map(self._packed, zip(*after, strict=True))
        state = AttentionWrapperState(cell_state, attention, state.time + 1, *rest)
        return attention if self._output_attention else output, state
