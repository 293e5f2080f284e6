"""Fed values: their conversion to arrays, and their checks."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Array

from ..framework import Graph, Symbolic, Tensor, TensorShape
from ..framework.literals import as_strings
from ..framework.sparse_tensor import SparseTensor

NUMERIC = frozenset(np.dtype(code) for code in "?bhiqBHIQefd")
"""Arrays of these dtypes go to the executor as they are, and the Program casts them."""


def fed_tensor(graph: Graph, key: Any) -> Tensor:
    try:
        tensor = graph.as_graph_element(key, allow_operation=False)
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(f"cannot feed {reprlib.repr(key)}: {error.args[0]}") from None
    assert isinstance(tensor, Tensor)
    return tensor


def flat_feeds(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    """A key may be a nested tuple of tensors, with a value of the same form."""
    if isinstance(key, SparseTensor):
        if not isinstance(value, list | tuple) or len(value) != 3:
            raise ValueError(
                f"cannot feed {reprlib.repr(value)} to a SparseTensor: it takes a "
                "tf.SparseTensorValue, or (indices, values, dense_shape)"
            )
        yield from zip(key.parts(), value, strict=True)
    elif not isinstance(key, tuple):
        yield key, value
    elif not hasattr(value, "__len__") or len(value) != len(key):
        raise ValueError(f"cannot feed {reprlib.repr(value)} to a tuple of {len(key)} tensors")
    else:
        for part in zip(key, value, strict=True):
            yield from flat_feeds(*part)


def fed_array(tensor: Tensor, value: Any) -> Array:
    """As in TensorFlow, whatever NumPy can cast is taken: floats lose their fractions."""
    dtype = tensor.dtype.numpy
    try:
        return as_strings(value) if dtype.hasobject else np.asarray(value, dtype)
    except (NotImplementedError, OverflowError, TypeError, ValueError) as error:
        if isinstance(value, Symbolic):
            raise TypeError(
                f"cannot feed {value!r} to {tensor.name!r}: a fed value is an array, not a tensor"
            ) from None
        kind = TypeError if isinstance(error, OverflowError | TypeError) else ValueError
        raise kind(f"cannot feed {reprlib.repr(value)} to {tensor!r}: {error}") from None


def check_feed(tensor: Tensor, fed: engine.Type) -> None:
    if fed.dtype.hasobject != tensor.node.dtype.hasobject:
        raise ValueError(f"cannot feed {fed.dtype} values to {tensor!r}")
    if not tensor.shape.is_compatible_with(TensorShape.from_engine(fed.shape)):
        raise ValueError(
            tensor.op.location.annotate(
                f"cannot feed a value of shape {fed.shape} to the tensor {tensor.name!r}, "
                f"whose shape is {tensor.shape}"
            )
        )


def takes_any_rows(tensor: Tensor) -> bool:
    shape = tensor.node.type.shape
    return shape is None or (bool(shape) and shape[0] == engine.UNKNOWN)
