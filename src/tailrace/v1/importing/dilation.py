"""The two op types that TensorFlow puts around a convolution to dilate it."""

from __future__ import annotations

from tailrace import engine
from tailrace.engine import Node

from ..framework import define, integers
from ..ops.shaping import lengths_in


def _pairs(amounts: Node) -> list[tuple[engine.Length, engine.Length]]:
    flat = lengths_in(engine.reshape(amounts, [-1]))
    return list(zip(flat[::2], flat[1::2], strict=True))


def _blocks_first(count: int, rank: int) -> list[int]:
    """From [rows, y, dy, x, dx, ...] to [dy, dx, rows, y, x, ...], for `count` spatial axes."""
    end = 2 * count + 1
    return [*range(2, end, 2), 0, *range(1, end, 2), *range(end, rank)]


@define("SpaceToBatchND", "input block_shape:index paddings:index")
def _space_to_batch(x: Node, block_shape: Node, paddings: Node) -> Node:
    blocks = integers(block_shape)
    for axis, (before, after) in enumerate(_pairs(paddings), 1):
        x = engine.spread(x, axis, before, before + engine.length(x, axis) + after)
    rows, *dims = engine.lengths(x)
    counts = [size // block for size, block in zip(dims, blocks, strict=False)]
    paired = [n for pair in zip(counts, blocks, strict=True) for n in pair]
    rest = dims[len(blocks) :]
    x = engine.reshape(x, [rows, *paired, *rest])
    x = engine.transpose(x, _blocks_first(len(blocks), x.rank))
    return engine.reshape(x, [engine.total([rows, *blocks]), *counts, *rest])


@define("BatchToSpaceND", "input block_shape:index crops:index")
def _batch_to_space(x: Node, block_shape: Node, crops: Node) -> Node:
    blocks, (batch, *dims) = integers(block_shape), engine.lengths(x)
    rows = batch // engine.total(blocks)
    x = engine.reshape(x, [*blocks, rows, *dims])
    x = engine.transpose(x, map(_blocks_first(len(blocks), x.rank).index, range(x.rank)))
    sizes = [size * block for size, block in zip(dims, blocks, strict=False)]
    x = engine.reshape(x, [rows, *sizes, *dims[len(blocks) :]])
    for axis, (before, after) in enumerate(_pairs(crops), 1):
        x = engine.take(x, axis, before, engine.length(x, axis) - before - after)
    return x
