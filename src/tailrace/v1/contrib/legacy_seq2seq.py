"""`tf.contrib.legacy_seq2seq`: decoders and losses over lists with an entry for each step."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..framework import Symbolic, Tensor, dtypes, name_scope, nest, refuse_missing_names
from ..nn.activations import softmax
from ..nn.cross_entropy import sparse_softmax_cross_entropy_with_logits
from ..nn.recurrence import static_rnn
from ..ops.branching import cond
from ..ops.casting import cast
from ..ops.control import stop_gradient
from ..ops.creation import zeros
from ..ops.elementwise import add_n, tanh
from ..ops.indexing import gather
from ..ops.joining import stack
from ..ops.products import matmul, tensordot
from ..ops.reductions import argmax, reduce_sum
from ..ops.shaping import reshape, shape
from ..ops.sharing import get_variable
from ..ops.variable_scopes import AUTO_REUSE, get_variable_scope, variable_scope
from .rnn import EmbeddingWrapper, OutputProjectionWrapper, _linear

__all__ = [
    "attention_decoder",
    "basic_rnn_seq2seq",
    "embedding_attention_decoder",
    "embedding_attention_seq2seq",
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
        options = output_projection, feed_previous, update_embedding_for_previous
        inputs, loop = _embedded(decoder_inputs, [num_symbols, embedding_size], *options)
        return rnn_decoder(inputs, initial_state, cell, loop)


def _embedded(
    steps: Sequence[Any], dims: list[int], projection: Any, feed_previous: bool, learns: bool
) -> tuple[list[Tensor], Callable[[Any, int], Any] | None]:
    """A decoder's inputs as vectors, and its loop function if it is to feed on its own outputs."""
    table = get_variable("embedding", dims)

    def likeliest(scores: Tensor, _: int) -> Tensor:
        if projection is not None:
            scores = matmul(scores, projection[0]) + projection[1]
        vectors = gather(table, argmax(scores, 1))
        return vectors if learns else stop_gradient(vectors)

    return [gather(table, symbols) for symbols in steps], likeliest if feed_previous else None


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
        return _decoded(decode, feed_previous)


def _decoded(
    decode: Callable[..., tuple[list[Any], Any]], feed_previous: Any
) -> tuple[list[Any], Any]:
    if not isinstance(feed_previous, Symbolic):
        return decode(feed_previous)

    def from_inputs() -> Any:
        get_variable_scope().reuse_variables()
        return decode(False)

    outputs, state = cond(feed_previous, lambda: decode(True, False), from_inputs)
    return outputs, state


def attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Callable[[Any, int], Any] | None = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    """`attention_states` is of [batch, steps, known depth]."""
    with variable_scope(scope or "attention_decoder", dtype=dtype) as entered:
        depth, heads = int(attention_states.shape[2]), []
        for head in range(num_heads):
            kernel = get_variable(f"AttnW_{head}", [1, 1, depth, depth])
            keys = tensordot(attention_states, kernel[0, 0], 1)
            heads.append((keys, get_variable(f"AttnV_{head}", [depth])))

        def attend(state: Any) -> Iterator[Tensor]:
            for head, (keys, direction) in enumerate(heads):
                with variable_scope(f"Attention_{head}", reuse=AUTO_REUSE):
                    query = _linear(state, depth, True)
                weights = softmax(reduce_sum(direction * tanh(keys + query[:, None]), 2))
                yield reduce_sum(weights[:, :, None] * attention_states, 1)

        blank = zeros([shape(decoder_inputs[0])[0], depth], entered.dtype)
        contexts = [*attend(initial_state)] if initial_state_attention else [blank] * num_heads

        def step(inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
            output, state = cell(_linear([inputs, *contexts], int(inputs.shape[1]), True), state)
            contexts[:] = attend(state)
            with variable_scope("AttnOutputProjection"):
                return _linear([output, *contexts], output_size or cell.output_size, True), state

        return rnn_decoder(decoder_inputs, initial_state, step, loop_function, entered)


def embedding_attention_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    attention_states: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: tuple[Any, Any] | None = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        options = output_projection, feed_previous, update_embedding_for_previous
        inputs, loop = _embedded(decoder_inputs, [num_symbols, embedding_size], *options)
        arguments = inputs, initial_state, attention_states, cell, output_size, num_heads, loop
        return attention_decoder(*arguments, initial_state_attention=initial_state_attention)


def embedding_attention_seq2seq(
    encoder_inputs: Sequence[Any],
    decoder_inputs: Sequence[Any],
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: tuple[Any, Any] | None = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> tuple[list[Any], Any]:
    with variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype) as entered:
        encoder = EmbeddingWrapper(copy.deepcopy(cell), num_encoder_symbols, embedding_size)
        memory, state = static_rnn(encoder, encoder_inputs, dtype=entered.dtype)
        if output_projection is None:
            cell = OutputProjectionWrapper(cell, num_decoder_symbols)
        decode = functools.partial(
            embedding_attention_decoder,
            *(decoder_inputs, state, stack(memory, 1), cell, num_decoder_symbols, embedding_size),
            *(num_heads, None, output_projection),
            initial_state_attention=initial_state_attention,
        )
        return _decoded(decode, feed_previous)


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
