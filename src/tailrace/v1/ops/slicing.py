"""Slices, by function and by Python's brackets."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Length, Node

from ..framework import (
    Symbolic,
    Tensor,
    apply,
    as_dtype,
    define,
    integers,
    name_scope,
    overloads,
    refuse_arguments,
)
from .casting import cast
from .indexing import boolean_mask
from .shaping import lengths_in, with_rank

__all__ = ["slice", "strided_slice"]

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@define("Slice", "input begin:index size:index")
def _slice(input: Node, begin: Node, size: Node) -> Node:
    starts, sizes = lengths_in(begin), lengths_in(size)
    x = with_rank(with_rank(input, len(starts)), len(sizes))
    for axis, (start, taken) in enumerate(zip(starts, sizes, strict=True)):
        rest = engine.length(x, axis) - start
        if isinstance(taken, Node) and engine.dim_of(taken) == engine.UNKNOWN:
            taken = engine.SELECT(engine.EQUAL(taken, -1), engine.as_node(rest), taken)
        x = engine.take(x, axis, start, rest if engine.dim_of(taken) == -1 else taken)
    return x


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    return apply("Slice", name, input_, begin, size)


def _from_start(index: Length, size: Length) -> Length:
    """A negative index counts from the end."""
    if isinstance(index, int):
        return size + index if index < 0 else index
    return engine.SELECT(index < 0, index + size, index)


def _clamp(value: Length, low: int, high: Length) -> Length:
    if isinstance(value, int) and isinstance(high, int):
        return max(low, min(value, high))
    return engine.clip(engine.as_node(value), low, engine.as_node(high))


def _window(x: Node, axis: int, start: Length | None, stop: Length | None, step: int) -> Node:
    """x[start:stop:step] on one axis, by Python's rules."""
    if step == 0:
        raise ValueError("cannot slice in steps of 0")
    size = engine.length(x, axis)
    if start is None and stop is None and abs(step) == 1:
        return x if step == 1 else engine.flip(x, axis)
    low, high = (0, size) if step > 0 else (-1, size - 1)
    ends = (low, high) if step > 0 else (high, low)
    first, last = (
        end if given is None else _clamp(_from_start(given, size), low, high)
        for given, end in zip((start, stop), ends, strict=True)
    )
    span = last - first if step > 0 else first - last
    return engine.take(x, axis, first, _clamp((span + abs(step) - 1) // abs(step), 0, size), step)


@define("StridedSlice", "input begin:index end:index strides:index")
def sliced(x: Node, begin: Node, end: Node, strides: Node, **masks: int) -> Node:
    entries = list(zip(lengths_in(begin), lengths_in(end), integers(strides), strict=True))
    flags = [[bool(masks[mask] >> i & 1) for mask in _MASKS] for i in range(len(entries))]
    skipped = x.rank - sum(not (is_ellipsis or is_new) for _, _, is_ellipsis, is_new, _ in flags)
    if skipped < 0:
        raise ValueError(f"has too many indices for the shape {engine.show(x.shape)}")
    if masks["ellipsis_mask"].bit_count() > 1:
        raise ValueError("can have only one ellipsis")
    axis = 0
    for (start, stop, step), flag in zip(entries, flags, strict=True):
        from_first, to_last, is_ellipsis, is_new, is_index = flag
        if is_ellipsis:
            axis += skipped
        elif is_new:
            x, axis = engine.expand_dims(x, axis), axis + 1
        elif is_index:
            position = _from_start(start, engine.length(x, axis))
            x = engine.squeeze(engine.take(x, axis, position, 1), axis)
        else:
            x = _window(x, axis, None if from_first else start, None if to_last else stop, step)
            axis += 1
    return x


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    refuse_arguments("tf.strided_slice", var=var)
    if strides is None:
        strides = [1] * (int(begin.shape[0]) if isinstance(begin, Symbolic) else len(begin))
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    attrs = dict(zip(_MASKS, masks, strict=True))
    return apply("StridedSlice", name, input_, begin, end, strides, **attrs)


def _index(value: Any, default: int = 0) -> Any:
    if value is None:
        return default
    if isinstance(value, Symbolic):
        if value.dtype.is_integer and value.shape.rank in (0, None):
            return cast(value, np.int64)
    elif hasattr(value, "__index__") and not np.ndim(value):
        return int(value)
    raise TypeError(
        f"an index must be an integer, a slice, ... or None, not {value!r}: "
        "use tf.gather or tf.boolean_mask"
    )


def _mask(flags: Sequence[bool]) -> int:
    return sum(flag << position for position, flag in enumerate(flags))


def _getitem(tensor: Symbolic, key: Any) -> Tensor:
    if isinstance(key, Symbolic | np.ndarray) and as_dtype(key.dtype).is_bool:
        return boolean_mask(tensor, key)
    keys = key if isinstance(key, tuple | list) else [key]
    is_range = [isinstance(x, builtins.slice) for x in keys]
    with name_scope("strided_slice", values=[tensor]) as scope:
        ranges = [
            x if isinstance(x, builtins.slice) else builtins.slice(None if x is ... else x, None)
            for x in keys
        ]
        result = strided_slice(
            tensor,
            [_index(x.start) for x in ranges],
            [_index(x.stop) for x in ranges],
            [_index(x.step, 1) for x in ranges],
            begin_mask=_mask([x.start is None for x in ranges]),
            end_mask=_mask([x.stop is None for x in ranges]),
            ellipsis_mask=_mask([x is ... for x in keys]),
            new_axis_mask=_mask([x is None for x in keys]),
            shrink_axis_mask=_mask([not flag for flag in is_range]),
            name=scope,
        )
    if tensor.as_tensor().variable is not None:
        vars(result)["assign"] = lambda val, name=None: overloads["assign"](result, val, name=name)
    return result


overloads["getitem"] = _getitem
