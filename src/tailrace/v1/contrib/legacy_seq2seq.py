"""`tf.contrib.legacy_seq2seq`: decoders and losses over lists with an entry for each step."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..framework import Symbolic, Tensor, dtypes, name_scope, nest, refuse_missing_names
from ..nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from ..nn.recurrence import static_rnn
from ..ops.branching import cond
from ..ops.casting import cast
from ..ops.control import stop_gradient
from ..ops.elementwise import add_n
from ..ops.indexing import gather
from ..ops.products import matmul
from ..ops.reductions import argmax, reduce_sum
from ..ops.shaping import reshape, shape
from ..ops.sharing import get_variable
from ..ops.variable_scopes import get_variable_scope, variable_scope
from .rnn import EmbeddingWrapper, OutputProjectionWrapper

__all__ = [
    "basic_rnn_seq2seq",
    "embedding_rnn_decoder",
    "embedding_rnn_seq2seq",
    "model_with_buckets",
    "rnn_decoder",
    "sequence_loss",
    "sequence_loss_by_example",
]

_LEAST_WEIGHT = 1e-12  # TensorFlow adds this, so that a row without weight has no loss.


def rnn_decoder(
    decoder_inputs: Iterable[Any],
    initial_state: Any,
    cell: Any,
    loop_function: Callable[[Any, int], Any] | None = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """With a `loop_function`, each input but the first is what it makes of the output before."""
    state = initial_state
    outputs: list[Any] = []
    with variable_scope(scope or "rnn_decoder") as entered:
        for number, inputs in enumerate(decoder_inputs):
            if outputs and loop_function:
                with variable_scope("loop_function"):
                    inputs = loop_function(outputs[-1], number)
            output, state = cell(inputs, state)
            outputs.append(output)
            entered.reuse_variables()
    return outputs, state


def basic_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    dtype: Any = dtypes.float32,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = static_rnn(copy.deepcopy(cell), encoder_inputs, dtype=dtype)
        return rnn_decoder(decoder_inputs, state, cell)


def embedding_rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: tuple[Any, Any] | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_rnn_decoder"):
        table = get_variable("embedding", [num_symbols, embedding_size])

        def likeliest(scores: Tensor, _: int) -> Tensor:
            if output_projection is not None:
                scores = matmul(scores, output_projection[0]) + output_projection[1]
            vectors = gather(table, argmax(scores, 1))
            return vectors if update_embedding_for_previous else stop_gradient(vectors)

        inputs = [gather(table, symbols) for symbols in decoder_inputs]
        return rnn_decoder(inputs, initial_state, cell, likeliest if feed_previous else None)


def embedding_rnn_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: tuple[Any, Any] | None = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype) as entered:
        encoder = EmbeddingWrapper(copy.deepcopy(cell), num_encoder_symbols, embedding_size)
        _, state = static_rnn(encoder, encoder_inputs, dtype=entered.dtype)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        arguments = (decoder_inputs, state, cell, num_decoder_symbols, embedding_size)
        decode = functools.partial(embedding_rnn_decoder, *arguments, output_projection)
        if not isinstance(feed_previous, Symbolic):
            return decode(feed_previous)

        def from_inputs() -> Any:
            entered.reuse_variables()
            return decode(False)

        outputs, state = cond(feed_previous, lambda: decode(True, False), from_inputs)
        return outputs, state


def step_losses(logits: Any, targets: Any, function: Callable[..., Tensor] | None) -> Tensor:
    if function is None:
        return sparse_softmax_cross_entropy_with_logits(
            labels=reshape(targets, [-1]), logits=logits
        )
    return function(labels=targets, logits=logits)


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    """Each row's weighted loss over the steps."""
    if not len(logits) == len(targets) == len(weights):
        counts = f"{len(logits)}, {len(targets)} and {len(weights)}"
        raise ValueError(f"needs equally many logits, targets and weights, but got {counts}")
    with name_scope(name, "sequence_loss_by_example", nest.flatten([logits, targets, weights])):
        steps = zip(logits, targets, weights, strict=True)
        total = add_n([step_losses(z, y, softmax_loss_function) * w for z, y, w in steps])
        return total / (add_n(weights) + _LEAST_WEIGHT) if average_across_timesteps else total


def sequence_loss(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Tensor] | None = None,
    name: str | None = None,
) -> Tensor:
    with name_scope(name, "sequence_loss", nest.flatten([logits, targets, weights])):
        losses = sequence_loss_by_example(
            logits, targets, weights, average_across_timesteps, softmax_loss_function
        )
        total = reduce_sum(losses)
        return total / cast(shape(targets[0])[0], total.dtype) if average_across_batch else total


def model_with_buckets(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Callable[[Any, Any], Any],
    softmax_loss_function: Callable[..., Tensor] | None = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[Tensor]]:
    """One model's outputs and loss for each pair of an input length and an output length."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(f"there are too few inputs, targets or weights for {buckets[-1]}")
    loss = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs: list[Any] = []
    losses = []
    with name_scope(name, "model_with_buckets", encoder_inputs):
        for read, written in buckets:
            with variable_scope(get_variable_scope(), reuse=bool(outputs) or None):
                outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
                steps = outputs[-1], targets[:written], weights[:written]
                losses.append(loss(*steps, softmax_loss_function=softmax_loss_function))
    return outputs, losses


refuse_missing_names(__name__)
