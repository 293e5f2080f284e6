"""Runs a decoder until every row has finished."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...framework import Tensor, convert_to_tensor, dtypes, nest
from ...nn.recurrence import assert_like_rnncell, select_rows
from ...ops.casting import cast
from ...ops.creation import zeros_like
from ...ops.looping import while_loop
from ...ops.reductions import reduce_all
from ...ops.shaping import transpose
from ...ops.tensor_arrays import TensorArray
from ...ops.variable_scopes import variable_scope
from .helpers import Helper

__all__ = ["BasicDecoder", "BasicDecoderOutput", "Decoder", "dynamic_decode"]


class Decoder:
    """`initialize` gives (finished, inputs, state); `step` (outputs, state, inputs, finished)."""

    tracks_own_finished = False

    @property
    def output_dtype(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_dtype")

    def initialize(self, name: str | None = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(Decoder):
    def __init__(
        self, cell: Any, helper: Helper, initial_state: Any, output_layer: Any = None
    ) -> None:
        assert_like_rnncell("cell", cell)
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_dtype(self) -> Any:
        dtype = nest.flatten(self._initial_state)[0].dtype
        outputs = nest.map_structure(lambda _: dtype, self._cell.output_size)
        return BasicDecoderOutput(outputs, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(
            time=time, outputs=outputs, state=state, sample_ids=ids
        )
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Tensor]:
    """The outputs, the last state, and how many steps each row took."""

    def step(time: Any, history: Any, state: Any, inputs: Any, finished: Any, lengths: Any) -> Any:
        outputs, after, inputs, ended = decoder.step(time, inputs, state)
        running = ~finished
        if impute_finished:
            outputs, after = select_rows(running, outputs), select_rows(running, after, state)
        history = nest.map_structure(lambda array, x: array.write(time, x), history, outputs)
        ended = ended if decoder.tracks_own_finished else ended | finished
        taken = cast(running, dtypes.int32)
        return time + 1, history, after, inputs, ended, lengths + taken * (time + 1 - lengths)

    with variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        finished = convert_to_tensor(finished)
        history = nest.map_structure(lambda x: TensorArray(x, 0, True), decoder.output_dtype)
        _, history, state, _, _, lengths = while_loop(
            lambda *carried: ~reduce_all(carried[4]),
            step,
            (0, history, state, inputs, finished, zeros_like(finished, dtypes.int32)),
            maximum_iterations=maximum_iterations,
        )
        outputs = nest.map_structure(TensorArray.stack, history)
        outputs, state = decoder.finalize(outputs, state, lengths)
        if not output_time_major:
            outputs = nest.map_structure(_batch_first, outputs)
    return outputs, state, lengths


def _batch_first(x: Tensor) -> Tensor:
    return transpose(x, [1, 0, *range(2, len(x.shape))])
