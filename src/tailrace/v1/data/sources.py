"""Where a dataset's elements and arguments come from, when that is not another dataset."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tailrace.engine import Array

from ..framework import Symbolic, Tensor, TensorShape, convert_to_tensor, dtypes
from ..framework.literals import as_strings
from ..io.files import matching_names
from ..io.structure import Component, Structure, leaves_like
from ..ops.casting import cast
from ..ops.host_calls import as_op_error
from ..runtime.steps import Element
from .streams import Item, Stream, slices

STRINGS = Structure.declared(dtypes.string, [])


def count(value: Any) -> Tensor:
    """Programs ported from Python 2 give whole floats."""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    tensor = convert_to_tensor(whole)
    if tensor.node.dtype.kind not in "iub" or tensor.shape.rank not in (0, None):
        raise TypeError(f"expected one integer, but got {value!r}")
    return tensor


def padded_shape(component: Component, shape: Any) -> tuple[Tensor, TensorShape]:
    """The lengths, with -1 for the longest in each batch, and what is known of them now."""
    if isinstance(shape, Symbolic):
        lengths = cast(shape, dtypes.int64)
    else:
        listed = shape.as_list() if isinstance(shape, TensorShape) else np.ravel(shape).tolist()
        lengths = convert_to_tensor([-1 if x is None else x for x in listed], dtypes.int64)
    values, rank = lengths.node.value, lengths.shape.with_rank(1).as_list()[0]
    if values is None:
        known = TensorShape(None if rank is None else [None] * rank)
    else:
        known = TensorShape([None if x < 0 else x for x in values.tolist()])
    if len({known.rank, component.shape.rank} - {None}) > 1:
        raise ValueError(f"cannot pad the shape {component.shape} to {known}")
    return lengths, known


def matching(patterns: Array) -> list[Item]:
    if not len(names := matching_names(patterns)):
        raise ValueError(f"no files match {patterns.tolist()}")
    return slices([names])


def generated(
    generator: Callable[..., Iterable[Any]], structure: Structure, arguments: Element
) -> Stream:
    form = structure.each("dtype")
    try:
        for value in generator(*(x.copy()[()] for x in arguments)):
            yield list(map(_yielded, leaves_like(form, value), structure.components))
    except Exception as error:
        raise as_op_error(error) from error


def _yielded(value: Any, component: Component) -> Array:
    """A copy, since a generator may fill the same array again."""
    dtype, shape = component.dtype.numpy, component.shape
    array = as_strings(value) if dtype.hasobject else np.array(value, dtype)
    if not shape.is_compatible_with(array.shape):
        raise ValueError(
            f"the generator gave {reprlib.repr(value)}, of shape {array.shape} instead of {shape}"
        )
    return array
