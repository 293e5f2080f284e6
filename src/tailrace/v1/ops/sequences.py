"""Batches of sequences that are padded to one length."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Node

from ..framework import Tensor, apply, as_dtype, define, dtypes, either, name_scope, unshaped
from .casting import cast
from .shaping import with_rank

__all__ = ["reverse_sequence", "sequence_mask"]


@define("SequenceMask", "lengths:any *maxlen:any", types=unshaped(bool))
def _sequence_mask(lengths: Node, maxlen: Node | None = None) -> Node:
    if maxlen is None:
        maxlen = engine.MAXIMUM(engine.reduce(engine.MAX, lengths), 0)
    if lengths.dtype.itemsize < 4:  # Too narrow to count the steps in.
        lengths = engine.cast(lengths, np.int32 if lengths.dtype.kind in "iu" else np.float32)
    steps = engine.iota(engine.as_length(with_rank(maxlen, 0)), lengths.dtype)
    return steps < engine.expand_dims(lengths, -1)


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool, name: str | None = None
) -> Tensor:
    """True at the first `lengths` positions of a new last axis."""
    with name_scope(name, "SequenceMask", [lengths, maxlen]):
        mask = apply("SequenceMask", "Less", lengths, [] if maxlen is None else [maxlen])
        return cast(mask, as_dtype(dtype))


@define("ReverseSequence", "input seq_lengths:index")
def _reverse_sequence(x: Node, seq_lengths: Node, *, seq_dim: int, batch_dim: int) -> Node:
    leading = [engine.positive_axis(axis, x.rank) for axis in (batch_dim, seq_dim)]
    order = [*leading, *(axis for axis in range(x.rank) if axis not in leading)]
    x = engine.transpose(x, order)
    x = engine.expect_shape(x, (*with_rank(seq_lengths, 1).shape, *x.shape[1:]))
    rows, steps, *rest = engine.lengths(x)
    ends = engine.within(engine.expect_shape(seq_lengths, x.shape[:1]), steps + 1, "length")
    ends = engine.expand_dims(engine.cast(ends, engine.INDEX), 1)
    row, step = (engine.iota(size, engine.INDEX) for size in (rows, steps))
    source = engine.SELECT(step < ends, ends - 1 - step, step)
    places = engine.expand_dims(row, 1) * engine.as_node(steps) + source
    result = engine.GATHER(engine.reshape(x, [rows * steps, *rest]), places)
    return engine.transpose(result, map(order.index, range(x.rank)))


def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Each sequence reversed up to its length, with the padding left where it is."""
    if (seq_dim := either(seq_axis=seq_axis, seq_dim=seq_dim)) is None:
        raise TypeError("tf.reverse_sequence needs a seq_axis")
    batch_dim = either(batch_axis=batch_axis, batch_dim=batch_dim) or 0
    return apply("ReverseSequence", name, input, seq_lengths, seq_dim=seq_dim, batch_dim=batch_dim)
