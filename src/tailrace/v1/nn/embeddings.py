"""Embedding tables, and the losses that look at only a sample of a table's rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import SUM, Node

from ..framework import Tensor, apply, convert_to_tensor, define, dtypes, name_scope, record
from ..framework.op_types import like_first
from ..ops.casting import cast
from ..ops.clipping import clipped_to_norm
from ..ops.control import identity, stop_gradient
from ..ops.indexing import gather
from ..ops.joining import concat
from ..ops.reductions import mean
from ..ops.shaping import reshape, with_rank
from .candidates import log_uniform_candidate_sampler

__all__ = ["embedding_lookup", "nce_loss", "sampled_softmax_loss"]


@define("ClipRows", "rows max_norm ids:index")
def _clip_rows(rows: Node, max_norm: Node, ids: Node) -> Node:
    return clipped_to_norm(rows, max_norm, range(ids.rank, rows.rank))


@define("DealtRows", "ids:index *shards", types=like_first)
def _dealt_rows(ids: Node, *shards: Node) -> Node:
    """Where each id's row lies once the shards are joined, if the rows were dealt out in turn."""
    sizes = engine.to_vector([engine.length(shard, 0) for shard in shards])
    starts = engine.CUMULATIVE_SUM(sizes, axis=0) - sizes
    wide = engine.cast(ids, engine.INDEX)
    shard, row = wide % len(shards), wide // len(shards)
    is_there = (row >= 0) & (row < engine.GATHER(sizes, shard))
    row = engine.check(row, is_there, "no shard has a row for the id {}", wide)
    return engine.cast(engine.GATHER(starts, shard) + row, ids.dtype)


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Tensor:
    """A list holds the shards of one table: "mod" deals the rows out, and "div" cuts them up."""
    if partition_strategy not in ("mod", "div"):
        raise ValueError(f"partition_strategy is 'mod' or 'div', not {partition_strategy!r}")
    shards = params if isinstance(params, list) else [params]
    if not shards:
        raise ValueError("tf.nn.embedding_lookup needs at least one table")
    with name_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        shards = [convert_to_tensor(shard, name="params") for shard in shards]
        table, ids = shards[0], convert_to_tensor(ids, name="ids")
        if len(shards) > 1:
            table = concat(shards, 0)
            if partition_strategy == "mod":
                ids = apply("DealtRows", None, ids, shards)
        rows = gather(table, ids, name=scope)
        return identity(rows if max_norm is None else apply("ClipRows", None, rows, max_norm, ids))


@define(
    "SampledLogits",
    "inputs true_weights true_biases sampled_weights sampled_biases "
    "true_count:any sampled_count:any labels:index sampled:index",
)
def _sampled_logits(inputs: Node, *others: Node, remove_accidental_hits: bool) -> list[Node]:
    """The true and the sampled classes' logits, less the log of how often each is drawn."""
    true_weights, true_biases, weights, biases, true_count, count, labels, sampled = others
    inputs, labels, sampled = with_rank(inputs, 2), with_rank(labels, 2), with_rank(sampled, 1)
    true_weights = engine.expect_shape(
        true_weights, (inputs.shape[0], labels.shape[1], inputs.shape[1])
    )
    true_biases, biases = (
        engine.reshape(x, engine.lengths(ids)) - engine.LOG(engine.cast(times, x.dtype))
        for x, ids, times in ((true_biases, labels, true_count), (biases, sampled, count))
    )
    true = engine.reduce(SUM, engine.expand_dims(inputs, 1) * true_weights, 2) + true_biases
    false = inputs @ engine.swap_last_axes(with_rank(weights, 2)) + biases
    if remove_accidental_hits:
        hits = engine.reduce(engine.MAX, engine.EQUAL(engine.expand_dims(labels, 2), sampled), 1)
        false = engine.SELECT(hits, float(np.finfo(false.dtype).min), false)
    return [true, false]


@define("NoiseContrastiveLoss", "true sampled")
def _noise_contrastive(true: Node, sampled: Node) -> Node:
    """The true classes share one label between them."""
    share = 1 / engine.cast(engine.as_node(engine.length(true, 1)), true.dtype)
    for_true = share * engine.SOFTPLUS(-true) + (1 - share) * engine.SOFTPLUS(true)
    return engine.reduce(SUM, for_true, 1) + engine.reduce(SUM, engine.SOFTPLUS(sampled), 1)


@define("SampledSoftmaxLoss", "true sampled")
def _sampled_softmax(true: Node, sampled: Node) -> Node:
    log_chances = engine.log_softmax(engine.concat([true, sampled], 1))
    return -mean(engine.take(log_chances, 1, 0, engine.length(true, 1)), 1)


def _logits(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int,
    sampled_values: Sequence[Any] | None,
    remove_accidental_hits: bool,
    partition_strategy: str,
    seed: int | None = None,
) -> list[Tensor]:
    inputs, labels = convert_to_tensor(inputs), reshape(cast(labels, dtypes.int64), [-1, num_true])
    if sampled_values is None:
        sampled_values = log_uniform_candidate_sampler(
            labels, num_true, num_sampled, True, num_classes, seed
        )
    sampled, *counts = map(stop_gradient, sampled_values)
    sampled = cast(sampled, dtypes.int64)
    rows = [
        cast(embedding_lookup(table, ids, partition_strategy), inputs.dtype)
        for ids in (labels, sampled)
        for table in (weights, biases)
    ]
    operands = inputs, *rows, *counts, labels, sampled
    return record(
        "SampledLogits", None, *operands, remove_accidental_hits=remove_accidental_hits
    ).outputs


def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Sequence[Any] | None = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str = "nce_loss",
) -> Tensor:
    with name_scope(name, "nce_loss", [labels, inputs]) as scope:
        given = weights, biases, *_in_order(labels, inputs), num_sampled, num_classes, num_true
        logits = _logits(*given, sampled_values, remove_accidental_hits, partition_strategy)
        return apply("NoiseContrastiveLoss", scope, *logits)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Sequence[Any] | None = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    with name_scope(name, "sampled_softmax_loss", [labels, inputs]) as scope:
        given = weights, biases, *_in_order(labels, inputs), num_sampled, num_classes, num_true
        logits = _logits(*given, sampled_values, remove_accidental_hits, partition_strategy, seed)
        return apply("SampledSoftmaxLoss", scope, *logits)


def _in_order(labels: Any, inputs: Any) -> tuple[Tensor, Tensor]:
    """Before 1.0 the inputs came first. They are never integers, so that order can be told."""
    labels, inputs = convert_to_tensor(labels), convert_to_tensor(inputs)
    return (inputs, labels) if inputs.dtype.is_integer else (labels, inputs)
