"""Strings put together, and taken apart."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import INDEX, UNKNOWN, Array, Node, Type

from ..compat import as_bytes
from ..framework import Tensor, apply, convert_to_tensor, either, integers, record, refuse_arguments
from ..framework.sparse_tensor import SparseTensor
from ..ops.shaping import with_rank
from ..runtime.hosted import STRING, define_host, one_string, strings

__all__ = ["reduce_join", "string_join", "string_split"]


def _join_type(*inputs: Node, **_: Any) -> Type:
    shapes = [strings(x).type.shape for x in inputs if x.type.shape != ()]
    return Type(STRING, functools.reduce(engine.unify_shapes, shapes) if shapes else ())


def _join_last_axis(parts: Array, separator: bytes) -> Array:
    rows = parts.reshape(math.prod(parts.shape[:-1]), parts.shape[-1]).tolist()
    return np.array(list(map(separator.join, rows)), STRING).reshape(parts.shape[:-1])


@define_host("StringJoin", "*inputs", _join_type)
def _string_join(*inputs: Array, separator: bytes) -> Array:
    return _join_last_axis(np.stack(np.broadcast_arrays(*inputs), -1), separator)


def string_join(inputs: Sequence[Any], separator: Any = "", name: str | None = None) -> Tensor:
    """Element by element. A scalar goes with every element of the others."""
    if not (inputs := list(inputs)):
        raise ValueError("tf.string_join needs at least one tensor")
    return apply("StringJoin", name, inputs, separator=as_bytes(separator))


def _reduced_type(x: Node, *axes: Node, keep_dims: bool, **_: Any) -> Type:
    if strings(x).type.shape is None or (axes and axes[0].value is None):
        return Type(STRING, None if axes or keep_dims else ())
    joined = engine.positive_axes(integers(axes[0]) if axes else None, x.rank)
    kept = [(axis, dim) for axis, dim in enumerate(x.shape) if keep_dims or axis not in joined]
    return Type(STRING, tuple(1 if axis in joined else dim for axis, dim in kept))


@define_host("ReduceJoin", "inputs *reduction_indices:index", _reduced_type)
def _reduce_join(x: Array, *axes: Array, keep_dims: bool, separator: bytes) -> Array:
    """The axes are joined in the order in which they are listed."""
    listed = axes[0].ravel().tolist() if axes else list(reversed(range(x.ndim)))
    for axis in listed:
        x = np.expand_dims(_join_last_axis(np.moveaxis(x, axis, -1), separator), axis)
    return x if keep_dims else x.squeeze(tuple(listed))


def reduce_join(
    inputs: Any,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: Any = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    axis = either(axis=axis, reduction_indices=reduction_indices)
    keep = bool(either(keepdims=keepdims, keep_dims=keep_dims))
    axes = [] if axis is None else [axis]
    return apply("ReduceJoin", name, inputs, axes, keep_dims=keep, separator=as_bytes(separator))


def _token_types(texts: Node, separator: Node, **_: Any) -> list[Type]:
    with_rank(strings(texts), 1), with_rank(separator, 0)
    return [Type(INDEX, (UNKNOWN, 2)), Type(STRING, (UNKNOWN,)), Type(INDEX, (2,))]


def _tokens(texts: Array, split: Callable[[bytes], list[bytes]]) -> list[Any]:
    """The parts of a sparse tensor with a row for each text."""
    if texts.ndim != 1:
        raise ValueError(f"needs a vector of strings, but got the shape {list(texts.shape)}")
    rows = list(map(split, texts.tolist()))
    sizes = np.array(list(map(len, rows)), INDEX)
    owners = np.repeat(np.arange(len(rows)), sizes)
    indices = np.stack([owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]], 1)
    return [indices, [token for row in rows for token in row], [len(rows), sizes.max(initial=0)]]


@define_host("StringSplit", "input delimiter", _token_types)
def _string_split(texts: Array, delimiter: Array, *, skip_empty: bool) -> list[Any]:
    marks = one_string(delimiter)

    def split(text: bytes) -> list[bytes]:
        if not (marks and text):
            return [text[i : i + 1] for i in range(len(text))]
        tokens = re.split(b"[%b]" % re.escape(marks), text)
        return list(filter(None, tokens)) if skip_empty else tokens

    return _tokens(texts, split)


def _refuse_ragged(function: str, result_type: str) -> None:
    refuse_arguments(function, result_type=None if result_type == "SparseTensor" else result_type)


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """Splits at each of the bytes in `sep`, or into single bytes if that is empty."""
    _refuse_ragged("tf.string_split", result_type)
    marks = either(sep=sep, delimiter=delimiter)
    op = record("StringSplit", name, source, " " if marks is None else marks, skip_empty=skip_empty)
    return SparseTensor(*op.outputs)


@define_host("StringSplitV2", "input sep", _token_types)
def _split(texts: Array, sep: Array, *, maxsplit: int) -> list[Any]:
    return _tokens(texts, lambda text: text.split(one_string(sep) or None, maxsplit or -1))


def split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> SparseTensor:
    """Splits at the whole of `sep`, or else at runs of white space."""
    _refuse_ragged("tf.strings.split", result_type)
    texts = convert_to_tensor(either(input=input, source=source))
    texts = texts[None] if texts.shape.rank == 0 else texts
    op = record("StringSplitV2", name, texts, "" if sep is None else sep, maxsplit=maxsplit)
    return SparseTensor(*op.outputs)
