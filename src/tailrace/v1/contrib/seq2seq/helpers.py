"""A helper chooses a decoder's symbol at each step, and its input for the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...framework import Tensor, TensorShape, as_dtype, convert_to_tensor, dtypes
from ...nn.embeddings import embedding_lookup
from ...ops.casting import cast
from ...ops.creation import zeros_like
from ...ops.elementwise import equal, minimum
from ...ops.indexing import gather, where
from ...ops.random import multinomial, random_uniform
from ...ops.reductions import argmax, reduce_max
from ...ops.shaping import shape, size

__all__ = [
    "CustomHelper",
    "GreedyEmbeddingHelper",
    "Helper",
    "SampleEmbeddingHelper",
    "ScheduledEmbeddingTrainingHelper",
    "TrainingHelper",
]


def as_embedder(embedding: Any) -> Callable[[Tensor], Any]:
    return embedding if callable(embedding) else lambda ids: embedding_lookup(embedding, ids)


class Helper:
    """`initialize` gives (finished, inputs), and `next_inputs` (finished, inputs, state)."""

    batch_size: Any
    sample_ids_shape, sample_ids_dtype = TensorShape([]), dtypes.int32

    def initialize(self, name: str | None = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return argmax(outputs, -1, output_type=dtypes.int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")


class CustomHelper(Helper):
    def __init__(
        self,
        initialize_fn: Callable[[], Any],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize, self._sample, self._next_inputs = initialize_fn, sample_fn, next_inputs_fn
        self.sample_ids_shape = TensorShape(sample_ids_shape or [])
        self.sample_ids_dtype = as_dtype(sample_ids_dtype or dtypes.int32)

    def initialize(self, name: str | None = None) -> Any:
        finished, inputs = self._initialize()
        self.batch_size = size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        return self._sample(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        return self._next_inputs(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(Helper):
    """Feeds the true inputs, whatever the decoder chose."""

    def __init__(
        self, inputs: Any, sequence_length: Any, time_major: bool = False, name: str | None = None
    ) -> None:
        self.inputs, self._axis = convert_to_tensor(inputs), 0 if time_major else 1
        self.sequence_length = convert_to_tensor(sequence_length)
        if self.sequence_length.shape.rank != 1:
            raise ValueError(f"sequence_length must be a vector, not {self.sequence_length}")
        self.batch_size = size(self.sequence_length)

    def _at(self, time: Any) -> tuple[Tensor, Tensor]:
        # The input that follows the longest row's last step is never used, and may not exist.
        last = shape(self.inputs)[self._axis] - 1
        index = where(time < reduce_max(self.sequence_length), time, minimum(time, last))
        return self.sequence_length <= time, gather(self.inputs, index, axis=self._axis)

    def initialize(self, name: str | None = None) -> Any:
        return self._at(convert_to_tensor(0))

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        return *self._at(time + 1), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Some rows get a drawn symbol for the true input. The others have -1 as their sample."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: Any,
        embedding: Any,
        sampling_probability: Any,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embed, self._chance = as_embedder(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        drawn = _drawn(outputs, self._seed)
        is_drawn = random_uniform(shape(drawn), seed=self._scheduling_seed) < self._chance
        return where(is_drawn, drawn, zeros_like(drawn) - 1)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        (finished, given), is_drawn = self._at(time + 1), sample_ids >= 0
        vectors = self._embed(sample_ids * cast(is_drawn, dtypes.int32))
        return finished, where(is_drawn, vectors, given), state


def _drawn(logits: Tensor, seed: int | None) -> Tensor:
    return multinomial(logits, 1, seed, output_dtype=dtypes.int32)[:, 0]


class GreedyEmbeddingHelper(Helper):
    """Feeds the likeliest symbol back in."""

    def __init__(self, embedding: Any, start_tokens: Any, end_token: Any) -> None:
        self._embed = as_embedder(embedding)
        self._starts = convert_to_tensor(start_tokens, dtypes.int32)
        self._end = convert_to_tensor(end_token, dtypes.int32)
        if (self._starts.shape.rank, self._end.shape.rank) != (1, 0):
            raise ValueError("start_tokens must be a vector, and end_token a scalar")
        self.batch_size, self._first_inputs = size(self._starts), self._embed(self._starts)

    def initialize(self, name: str | None = None) -> Any:
        return zeros_like(self._starts, dtypes.bool), self._first_inputs

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: str | None = None
    ) -> Any:
        return equal(sample_ids, self._end), self._embed(sample_ids), state


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    def __init__(
        self,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        softmax_temperature: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        self._temperature, self._seed = softmax_temperature, seed

    def sample(self, time: Any, outputs: Any, state: Any, name: str | None = None) -> Any:
        logits = outputs if self._temperature is None else outputs / self._temperature
        return _drawn(logits, self._seed)
