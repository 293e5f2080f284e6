"""Decodes by keeping the likeliest few sequences of each row at every step."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ...framework import Tensor, convert_to_tensor, dtypes, nest, refuse_arguments
from ...nn.activations import log_softmax
from ...nn.recurrence import assert_like_rnncell
from ...ops import creation
from ...ops.casting import cast
from ...ops.elementwise import equal, not_equal
from ...ops.indexing import batch_gather, gather, one_hot, where_v2
from ...ops.joining import tile
from ...ops.looping import scan_along
from ...ops.reductions import cumsum, reduce_max
from ...ops.shaping import reshape, shape, size
from ...ops.sorting import top_k
from ...ops.tensor_arrays import TensorArray
from .decoding import Decoder
from .helpers import as_embedder

__all__ = [
    "BeamSearchDecoder",
    "BeamSearchDecoderOutput",
    "BeamSearchDecoderState",
    "FinalBeamSearchDecoderOutput",
    "gather_tree",
    "tile_batch",
]


class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any = ()


class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    predicted_ids: Any
    beam_search_decoder_output: Any


def tile_batch(t: Any, multiplier: int, name: str | None = None) -> Any:
    """Each row so many times over."""

    def repeated(value: Any) -> Tensor:
        x = convert_to_tensor(value)
        return gather(x, creation.range(shape(x)[0] * multiplier) // multiplier)

    return nest.map_structure(repeated, t)


def gather_tree(
    step_ids: Any,
    parent_ids: Any,
    max_sequence_lengths: Any,
    end_token: Any,
    name: str | None = None,
) -> Tensor:
    """Whole beams, of [time, batch, beam], found by following the parents back from the end."""
    step_ids, limits = convert_to_tensor(step_ids), convert_to_tensor(max_sequence_lengths)
    times, rows, width = (shape(step_ids)[axis] for axis in range(3))

    def back(state: list[Tensor], slices: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        [beams], (time, ids, parents) = state, slices
        is_inside = (time < limits)[:, None]
        chosen = where_v2(is_inside, batch_gather(ids, beams), end_token)
        return [where_v2(is_inside, batch_gather(parents, beams), beams)], [chosen]

    start = tile(creation.range(width)[None], [rows, 1])
    _, [ids] = scan_along(
        back, [start], [creation.range(times), step_ids, parent_ids], reverse=True
    )
    has_ended = cumsum(cast(equal(ids, end_token), dtypes.int32), 0) > 0
    return where_v2(has_ended, end_token, ids, name)


class BeamSearchDecoder(Decoder):
    """The cell sees a batch with `beam_width` rows for each row: see `tile_batch`."""

    tracks_own_finished = True

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        has_arrays = any(isinstance(x, TensorArray) for x in nest.flatten(initial_state))
        refuse_arguments(
            "BeamSearchDecoder",
            coverage_penalty_weight=coverage_penalty_weight or None,
            reorder_tensor_arrays=reorder_tensor_arrays and has_arrays,
        )
        assert_like_rnncell("cell", cell)
        self._cell, self._embed, self._output_layer = cell, as_embedder(embedding), output_layer
        self._starts = convert_to_tensor(start_tokens, dtypes.int32)
        self._end = convert_to_tensor(end_token, dtypes.int32)
        self._initial_state, self._width = initial_state, beam_width
        self._length_penalty, self.batch_size = length_penalty_weight, size(self._starts)
        self._dtype = nest.flatten(initial_state)[0].dtype

    @property
    def output_dtype(self) -> Any:
        return BeamSearchDecoderOutput(self._dtype, dtypes.int32, dtypes.int32)

    def _regrouped(self, values: Any, old_axes: int, new_dims: list[Any]) -> Any:
        def regrouped(x: Any) -> Any:
            if isinstance(x, TensorArray) or not x.shape.rank:
                return x
            rest = [x.shape[axis].value or shape(x)[axis] for axis in range(old_axes, x.shape.rank)]
            return reshape(x, [*new_dims, *rest])

        return nest.map_structure(regrouped, values)

    def _split(self, values: Any) -> Any:
        return self._regrouped(values, 1, [self.batch_size, self._width])

    def initialize(self, name: str | None = None) -> Any:
        """Only the first beam starts alive, or all would make the same choices."""
        first = creation.zeros_like(self._starts)
        finished = one_hot(first, self._width, False, True)
        state = BeamSearchDecoderState(
            self._split(self._initial_state),
            cast(one_hot(first, self._width, 0.0, -math.inf), self._dtype),
            finished,
            creation.zeros_like(finished, dtypes.int64),
        )
        return finished, self._embed(tile(self._starts[:, None], [1, self._width])), state

    def step(self, time: Any, inputs: Any, state: Any, name: str | None = None) -> Any:
        merged = self._regrouped((inputs, state.cell_state), 2, [self.batch_size * self._width])
        logits, cell_state = self._split(self._cell(*merged))
        if self._output_layer is not None:
            logits = self._output_layer(logits)
        symbols, running = logits.shape[2].value or shape(logits)[2], ~state.finished
        # A beam that has finished can only go on with the end token, which costs it nothing.
        is_word = not_equal(creation.range(symbols), self._end)
        padding = cast(is_word, self._dtype) * self._dtype.min
        totals = state.log_probs[..., None] + where_v2(
            running[..., None], log_softmax(logits), padding
        )
        lengths = state.lengths[..., None] + cast(running[..., None] & is_word, dtypes.int64)
        penalty = ((5 + cast(lengths, self._dtype)) / 6) ** self._length_penalty
        flat = [self.batch_size, self._width * symbols]
        scores, best = top_k(reshape(totals / penalty, flat), self._width)
        words, parents = best % symbols, best // symbols

        def inherited(x: Any) -> Any:
            return x if isinstance(x, TensorArray) or not x.shape.rank else batch_gather(x, parents)

        state = BeamSearchDecoderState(
            nest.map_structure(inherited, cell_state),
            batch_gather(reshape(totals, flat), best),
            inherited(state.finished) | equal(words, self._end),
            inherited(state.lengths + cast(running, dtypes.int64)),
        )
        outputs = BeamSearchDecoderOutput(scores, words, parents)
        return outputs, state, self._embed(words), state.finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Any) -> Any:
        longest = cast(reduce_max(final_state.lengths, 1), dtypes.int32)
        beams = gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end)
        return FinalBeamSearchDecoderOutput(beams, outputs), final_state
