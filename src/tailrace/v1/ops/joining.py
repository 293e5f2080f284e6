"""Tensors joined, split, repeated, padded and reversed along axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Length, Node

from ..framework import (
    Symbolic,
    Tensor,
    apply,
    convert_to_tensor,
    define,
    either,
    integer,
    integers,
    name_scope,
    record,
)
from ..framework.op_types import several_unshaped
from .control import identity
from .shaping import lengths_in, with_rank

__all__ = [
    "concat",
    "meshgrid",
    "pad",
    "reverse",
    "reverse_v2",
    "split",
    "stack",
    "tile",
    "unstack",
]


@define("ConcatV2", "*values axis:index")
def _concat(*inputs: Node) -> Node:
    return engine.concat(inputs[:-1], integer(inputs[-1]))


def concat(values: Any, axis: Any = None, name: str = "concat", concat_dim: Any = None) -> Tensor:
    """Before 1.0 the axis came first; a number before a list can mean nothing else."""
    if (axis := either(axis=axis, concat_dim=concat_dim)) is None:
        raise TypeError("tf.concat needs an axis")
    if isinstance(values, int) and isinstance(axis, list | tuple):
        values, axis = axis, values
    parts = values if isinstance(values, list | tuple) else [values]
    if not parts:
        raise ValueError("tf.concat needs at least one tensor")
    if len(parts) == 1:
        return identity(parts[0], name or "concat")
    return apply("ConcatV2", name or "concat", parts, axis)


def stack(values: Any, axis: int = 0, name: str = "stack") -> Tensor:
    if axis == 0:
        return convert_to_tensor(values, name=name or "stack")
    return apply("Pack", name or "stack", values, axis=axis)


@define("Unpack", "value", types=lambda value, num, axis: several_unshaped(value, num))
def _unpack(value: Node, *, num: int, axis: int) -> list[Node]:
    axis = engine.positive_axis(axis, value.rank)
    value = engine.expect_shape(value, engine.replaced((engine.UNKNOWN,) * value.rank, axis, num))
    return [engine.squeeze(engine.take(value, axis, i, 1), axis) for i in range(num)]


def unstack(value: Any, num: Any = None, axis: int = 0, name: str = "unstack") -> list[Tensor]:
    tensor = convert_to_tensor(value)
    if num is None and tensor.shape:
        num = tensor.shape[engine.positive_axis(axis, len(tensor.shape))].value
    if num is None:
        raise ValueError(f"cannot tell how many tensors axis {axis} of {tensor} holds: pass num=")
    return list(record("Unpack", name or "unstack", tensor, num=int(num), axis=axis).outputs)


def _pieces(value: Node, axis: int, sizes: Sequence[Length]) -> list[Node]:
    pieces = []
    start: Length = 0
    for size in sizes:
        pieces.append(engine.take(value, axis, start, size))
        start += size
    whole = engine.length(value, axis)
    if engine.unify(engine.dim_of(start), engine.dim_of(whole)) is None:
        raise ValueError(f"cannot split a length of {whole} into {list(sizes)}")
    if engine.dim_of(start) == engine.dim_of(whole) != engine.UNKNOWN:
        return pieces
    total, whole = engine.as_node(start), engine.as_node(whole)
    fits = engine.EQUAL(total, whole)
    problem = "cannot split a length of {} into pieces totalling {}"
    return [engine.check(piece, fits, problem, whole, total) for piece in pieces]


@define(
    "Split",
    "split_dim:index value",
    types=lambda split_dim, value, num_split: several_unshaped(value, num_split),
)
def _split(split_dim: Node, value: Node, *, num_split: int) -> list[Node]:
    axis = engine.positive_axis(integer(split_dim), value.rank)
    return _pieces(value, axis, [engine.length(value, axis) // num_split] * num_split)


@define(
    "SplitV",
    "value size_splits:index split_dim:index",
    types=lambda value, *_, num_split: several_unshaped(value, num_split),
)
def _split_unevenly(value: Node, size_splits: Node, split_dim: Node, num_split: int) -> list[Node]:
    """One size may be -1, for what is left."""
    axis, sizes = engine.positive_axis(integer(split_dim), value.rank), lengths_in(size_splits)
    rest = engine.length(value, axis) - sum(size for size in sizes if engine.dim_of(size) != -1)
    return _pieces(value, axis, [rest if engine.dim_of(size) == -1 else size for size in sizes])


def split(
    value: Any,
    num_or_size_splits: Any = None,
    axis: Any = 0,
    num: Any = None,
    name: str = "split",
    split_dim: Any = None,
    num_split: Any = None,
) -> list[Tensor]:
    """Before 1.0 the order was (axis, count, value); a number cannot be split."""
    num_or_size_splits = either(num_or_size_splits=num_or_size_splits, num_split=num_split)
    if num_or_size_splits is None:
        raise TypeError("tf.split needs the number of pieces, or their sizes")
    if split_dim is not None:
        axis = either(axis=axis or None, split_dim=split_dim)
    if isinstance(value, int) and isinstance(axis, Symbolic | np.ndarray):
        value, axis = axis, value
    if hasattr(num_or_size_splits, "__index__") and not np.ndim(num_or_size_splits):
        if (count := int(num_or_size_splits)) < 1:
            raise ValueError(f"cannot split into {count} pieces")
        return list(record("Split", name or "split", axis, value, num_split=count).outputs)
    sizes = convert_to_tensor(num_or_size_splits)
    if num is None and (num := sizes.shape.with_rank(1)[0].value) is None:
        raise ValueError(f"cannot tell how many sizes {sizes} holds: pass num=")
    return list(record("SplitV", name or "split", value, sizes, axis, num_split=num).outputs)


@define("Tile", "input multiples:index")
def _tile(input: Node, multiples: Node) -> Node:
    times = lengths_in(multiples)
    pairs = list(zip(times, engine.lengths(with_rank(input, len(times))), strict=True))
    spaced = engine.reshape(input, [dim for _, size in pairs for dim in (1, size)])
    repeated = engine.broadcast(spaced, [dim for pair in pairs for dim in pair])
    return engine.reshape(repeated, [count * size for count, size in pairs])


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    return apply("Tile", name, input, multiples)


def _margins(x: Node, paddings: Node) -> tuple[Node, list[tuple[int, Length, Length]]]:
    """The tensor with its rank known, and (axis, before, after) for each axis that is padded."""
    paddings = engine.expect_shape(paddings, (engine.UNKNOWN, 2))
    sizes = lengths_in(engine.reshape(paddings, [-1]))
    engine.shape_from(sizes)  # Refuses a negative margin.
    margins = [
        (axis, before, after)
        for axis, (before, after) in enumerate(zip(sizes[::2], sizes[1::2], strict=True))
        if engine.dim_of(before) != 0 or engine.dim_of(after) != 0
    ]
    return with_rank(x, len(sizes) // 2), margins


@define("Pad", "input paddings:index")
def _pad(input: Node, paddings: Node) -> Node:
    x, margins = _margins(input, paddings)
    for axis, before, after in margins:
        x = engine.spread(x, axis, before, before + engine.length(x, axis) + after)
    return x


@define("PadV2", "input paddings:index constant_values")
def _pad_with_value(input: Node, paddings: Node, value: Node) -> Node:
    x, _ = _margins(input, paddings)
    is_inside = _pad(engine.full(engine.lengths(x), True, bool), paddings)
    return engine.SELECT(is_inside, _pad(x, paddings), with_rank(value, 0))


@define("MirrorPad", "input paddings:index")
def _mirror_pad(input: Node, paddings: Node, *, mode: str) -> Node:
    x, margins = _margins(input, paddings)
    skip = int(mode == "REFLECT")  # A reflection does not repeat the edge.
    for axis, before, after in margins:
        first = engine.take(x, axis, before - 1 + skip, before, -1)
        last = engine.take(x, axis, engine.length(x, axis) - 1 - skip, after, -1)
        x = engine.concat([first, x, last], axis)
    return x


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: Any = 0,
) -> Tensor:
    if mode.upper() in ("REFLECT", "SYMMETRIC"):
        return apply("MirrorPad", name, tensor, paddings, mode=mode.upper())
    if mode.upper() != "CONSTANT":
        raise ValueError(f"the mode is 'CONSTANT', 'REFLECT' or 'SYMMETRIC', not {mode!r}")
    if isinstance(constant_values, int | float) and constant_values == 0:
        return apply("Pad", name, tensor, paddings)
    return apply("PadV2", name, tensor, paddings, constant_values)


@define("ReverseV2", "tensor axis:index")
def _reverse(tensor: Node, axis: Node) -> Node:
    for flipped in engine.positive_axes(integers(axis), tensor.rank):
        tensor = engine.flip(tensor, flipped)
    return tensor


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    """Before 1.0 it took a flag for each axis."""
    if isinstance(axis, list | tuple) and all(isinstance(flag, bool) for flag in axis):
        axis = [position for position, flag in enumerate(axis) if flag]
    return apply("ReverseV2", name, tensor, axis)


reverse_v2 = reverse


@define("Meshgrid", "*vectors")
def _meshgrid(*vectors: Node, indexing: str) -> list[Node]:
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    dims = [engine.element_count(vectors[axis]) for axis in axes]
    return [
        engine.broadcast(
            engine.reshape(x, engine.replaced([1] * len(dims), axis, dims[axis])), dims
        )
        for x, axis in zip(vectors, axes, strict=True)
    ]


def meshgrid(*args: Any, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    with name_scope(name, "meshgrid", args) as scope:
        return list(record("Meshgrid", scope, args, indexing=indexing).outputs)
