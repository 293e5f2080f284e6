"""Arrays, dtypes and shapes as protocol buffers hold them. Strings are objects that hold bytes."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto import tensor_pb2, tensor_shape_pb2, types_pb2

from .encoding import DamagedFile

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]

# For each dtype, TensorFlow's name and the field of a TensorProto that lists such values.
_SPELLINGS = {
    np.dtype(name): (types_pb2.DataType.Value(f"DT_{spelling}"), f"{field}_val")
    for name, spelling, field in [
        ("float16", "HALF", "half"),
        ("float32", "FLOAT", "float"),
        ("float64", "DOUBLE", "double"),
        ("object", "STRING", "string"),
        *((name, name.upper(), "int") for name in ("int8", "int16", "int32", "uint8", "uint16")),
        *((name, name.upper(), name) for name in ("int64", "uint32", "uint64", "bool")),
    ]
}
_DTYPES = {number: dtype for dtype, (number, _) in _SPELLINGS.items()}
MOST_AXES = 64


def dtype_number(dtype: np.dtype[Any]) -> int:
    return int(_SPELLINGS[dtype][0])


def dtype_of(number: int) -> np.dtype[Any]:
    if number not in _DTYPES:
        name = {n: name for name, n in types_pb2.DataType.items()}.get(number, number)
        raise NotImplementedError(f"tailrace does not have the dtype {name}")
    return _DTYPES[number]


def shape_message(shape: Iterable[int | None] | None) -> Any:
    if shape is None:
        return tensor_shape_pb2.TensorShapeProto(unknown_rank=True)
    return tensor_shape_pb2.TensorShapeProto(dim=[{"size": -1 if x is None else x} for x in shape])


def shape_of(message: Any) -> Shape:
    shape = tuple(dim.size for dim in message.dim)
    is_possible = len(shape) <= MOST_AXES and math.prod(filter(None, shape)) < 2**56
    if not is_possible or min(shape, default=0) < 0:
        raise DamagedFile(f"no tensor has the shape {list(shape[:MOST_AXES])}")
    return shape


def raw_bytes(array: Array) -> bytes:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def from_raw_bytes(data: bytes, dtype: np.dtype[Any], shape: Shape) -> Array:
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise DamagedFile(f"{len(data)} bytes cannot be {dtype} of shape {list(shape)}")
    return np.frombuffer(data, dtype.newbyteorder("<")).astype(dtype).reshape(shape)


def tensor_message(array: Array, listed: bool = False) -> Any:
    """`listed` asks for the values one by one, where they would otherwise be raw bytes."""
    number, field = _SPELLINGS[array.dtype]
    message = tensor_pb2.TensorProto(dtype=number, tensor_shape=shape_message(array.shape))
    if listed or array.dtype.hasobject or array.size <= 1:
        getattr(message, field).extend(array.view(_listed_as(array.dtype)).ravel().tolist())
    else:
        message.tensor_content = raw_bytes(array)
    return message


def listed_values(message: Any, dtype: np.dtype[Any], shape: Shape) -> Array:
    values = getattr(message, _SPELLINGS[dtype][1])
    if len(values) != math.prod(shape):
        raise DamagedFile(f"{len(values)} values cannot have the shape {list(shape)}")
    try:
        return np.fromiter(values, _listed_as(dtype), len(values)).view(dtype).reshape(shape)
    except OverflowError as error:
        raise DamagedFile(str(error)) from None


def array_of(message: Any) -> Array:
    """The value of a TensorProto. A list that is too short is filled out with its last entry."""
    dtype, shape = dtype_of(message.dtype), shape_of(message.tensor_shape)
    if message.tensor_content and not dtype.hasobject:
        return from_raw_bytes(message.tensor_content, dtype, shape)
    count = len(getattr(message, _SPELLINGS[dtype][1]))
    if count >= math.prod(shape):
        return listed_values(message, dtype, shape)
    listed = listed_values(message, dtype, (count,))
    array = np.full(shape, listed[-1] if count else b"" if dtype.hasobject else 0, dtype)
    array.flat[:count] = listed
    return array


def _listed_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Half-precision numbers are listed by their bits."""
    return np.dtype(np.uint16) if dtype == np.float16 else dtype
