"""`tf.compat`. Its `v1` is this whole package."""

import numbers
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ..framework import Dimension, TensorShape, refuse_missing_names

if TYPE_CHECKING:
    from tailrace import v1 as v1

bytes_or_text_types = (bytes, str)
integral_types = (numbers.Integral, np.integer)
real_types = (numbers.Real, np.integer, np.floating)


def as_bytes(bytes_or_text: str | bytes | bytearray, encoding: str = "utf-8") -> bytes:
    if not isinstance(bytes_or_text, str | bytes | bytearray):
        raise TypeError(f"expected text or bytes, but got {bytes_or_text!r}")
    return (
        bytes_or_text.encode(encoding) if isinstance(bytes_or_text, str) else bytes(bytes_or_text)
    )


def as_text(bytes_or_text: str | bytes, encoding: str = "utf-8") -> str:
    if isinstance(bytes_or_text, str):
        return bytes_or_text
    return as_bytes(bytes_or_text).decode(encoding)


as_str = as_text


def as_str_any(value: object) -> str:
    return as_text(value) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path


def dimension_value(dimension: Dimension | int | None) -> int | None:
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: TensorShape, index: int) -> Any:
    return shape[index]


refuse_missing_names(__name__)
