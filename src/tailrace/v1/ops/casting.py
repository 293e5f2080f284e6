"""Changes of dtype."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import Node

from ..framework import (
    DType,
    IndexedSlices,
    Tensor,
    apply,
    as_dtype,
    convert_to_tensor,
    define,
    dtypes,
    name_scope,
)
from ..framework.sparse_tensor import SparseTensor

__all__ = ["cast", "to_double", "to_float", "to_int32", "to_int64"]


@define("Cast", "x")
def _cast(x: Node, *, DstT: DType) -> Node:
    if x.dtype.hasobject != DstT.numpy.hasobject:
        raise TypeError("cannot cast between strings and numbers")
    return engine.cast(x, DstT.numpy)


def cast(x: Any, dtype: Any, name: str | None = None) -> Tensor:
    if isinstance(x, IndexedSlices | SparseTensor):
        return x.with_values(cast(x.values, dtype, name))  # type: ignore[return-value]
    wanted = as_dtype(dtype).base_dtype
    with name_scope(name, "Cast", [x]) as scope:
        tensor = convert_to_tensor(x, name="x")
        if tensor.dtype.base_dtype is wanted:
            return tensor
        return apply("Cast", scope, tensor, DstT=wanted)


def to_float(x: Any, name: str = "ToFloat") -> Tensor:
    return cast(x, dtypes.float32, name)


def to_double(x: Any, name: str = "ToDouble") -> Tensor:
    return cast(x, dtypes.float64, name)


def to_int32(x: Any, name: str = "ToInt32") -> Tensor:
    return cast(x, dtypes.int32, name)


def to_int64(x: Any, name: str = "ToInt64") -> Tensor:
    return cast(x, dtypes.int64, name)
