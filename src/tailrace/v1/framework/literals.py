"""Python and NumPy values as the arrays that constants hold."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from tailrace.engine import Array

from . import dtypes
from .shapes import Dimension, TensorShape

# The kinds of Python value that may become each kind of dtype. NumPy values are simply cast.
_ACCEPTED = {"f": "fiub", "i": "iub", "u": "iub", "b": "b", "O": "O"}


def as_array(value: Any, dtype: dtypes.DType | None = None) -> Array:
    """A new array. Python's numbers take 32 bits unless told otherwise; NumPy's keep theirs."""
    is_numpy = hasattr(value, "__array__")
    array = _read(value)
    if dtype is None:
        dtype = dtypes.as_dtype(array.dtype) if is_numpy else _default_dtype(array)
    wanted = dtype.numpy
    if is_numpy:
        fits = array.dtype.hasobject == wanted.hasobject
    else:
        fits = array.dtype.kind in _ACCEPTED[wanted.kind]
    if array.size and not fits:
        raise TypeError(f"expected {dtype.base_dtype.name}, but got {reprlib.repr(value)}")
    with np.errstate(all="ignore"):
        result = array.astype(wanted, order="C")
    if dtype.is_integer and not is_numpy and (result != array).any():
        raise TypeError(f"{reprlib.repr(value)} does not fit in {dtype.base_dtype.name}")
    return result


def as_strings(value: Any) -> Array:
    """An object array of bytes."""
    array = np.array(value, object)
    if set(map(type, array.ravel().tolist())) <= {bytes}:  # As an input's batches are.
        return array
    for position, item in np.ndenumerate(array):
        if not isinstance(item, str | bytes):
            raise TypeError(f"expected a string, but got {reprlib.repr(item)}")
        array[position] = item.encode() if isinstance(item, str) else bytes(item)
    return array


def _read(value: Any) -> Array:
    """An array of numbers, or an object array of bytes."""
    if value is None:
        raise ValueError("None is not a value that a tensor can have")
    if isinstance(value, TensorShape):
        return np.array(list(map(int, value)), np.int64)
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"the rows of {reprlib.repr(value)} differ in length") from None
    if array.dtype.kind in "SU" or (array.size and isinstance(array.flat[0], str | bytes)):
        return as_strings(value)
    if array.dtype.hasobject:
        return np.array([_number(item) for item in array.flat]).reshape(array.shape)
    dtypes.as_dtype(array.dtype)
    return array


def _number(item: Any) -> Any:
    if item is None:
        raise TypeError("None cannot be part of a tensor; an unknown length is -1 or tf.shape(x)")
    if isinstance(item, Dimension):
        return int(item)
    if np.ndim(item) or np.asarray(item).dtype.kind not in "fiub":
        raise TypeError(f"cannot make a tensor of {reprlib.repr(item)}")
    return item


def _default_dtype(array: Array) -> dtypes.DType:
    if array.dtype == np.float64:
        return dtypes.float32
    if array.dtype == np.int64:
        return dtypes.int32 if (array.astype(np.int32) == array).all() else dtypes.int64
    return dtypes.as_dtype(array.dtype)
