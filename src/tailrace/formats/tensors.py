"""Arrays, dtypes and shapes as protocol buffers hold them. Strings are objects that hold bytes."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto import tensor_pb2, tensor_shape_pb2, types_pb2

from .encoding import Cursor, DamagedFile
from .limits import MOST_FILLED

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
    shape = tuple([dim.size for dim in message.dim[:]])  # A slice is quicker to go through.
    is_possible = len(shape) <= MOST_AXES and math.prod(filter(None, shape)) < 2**56
    if message.unknown_rank or not is_possible or (shape and min(shape) < 0):
        raise DamagedFile(f"no tensor has the shape {list(shape[:MOST_AXES])}")
    return shape


def raw_bytes(array: Array) -> Array:
    """Without a copy, where the array lies in memory as it will in the file."""
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)


def from_raw_bytes(data: Array, dtype: np.dtype[Any], shape: Shape) -> Array:
    """The result may share the memory of the bytes."""
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise DamagedFile(f"{len(data)} bytes cannot be {dtype} of shape {list(shape)}")
    stored = np.uint8 if dtype.kind == "b" else dtype.newbyteorder("<")  # True must be just 1.
    return data.view(stored).astype(dtype, copy=False).reshape(shape)


def take_strings(cursor: Cursor, shape: Shape, gap: int = 0) -> Array:
    """All the lengths, then `gap` other bytes, then all the strings."""
    lengths = [cursor.varint() for _ in range(math.prod(shape))]
    cursor.take(gap)
    return np.array(list(map(cursor.take, lengths)), object).reshape(shape)


def tensor_message(array: Array, listed: bool = False) -> Any:
    """`listed` asks for the values one by one, where they would otherwise be raw bytes."""
    number, field = _SPELLINGS[array.dtype]
    message = tensor_pb2.TensorProto(dtype=number, tensor_shape=shape_message(array.shape))
    if not (listed or any(array.strides)):
        array = array.flat[:1]  # It stands for all the rest.
    if listed or array.dtype.hasobject or array.size <= 1:
        getattr(message, field).extend(array.view(_listed_as(array.dtype)).ravel().tolist())
    else:
        message.tensor_content = raw_bytes(array).tobytes()
    return message


def listed_values(message: Any, dtype: np.dtype[Any], shape: Shape) -> Array:
    values = _listed(message, dtype)
    if len(values) != math.prod(shape):
        raise DamagedFile(f"{len(values)} values cannot have the shape {list(shape)}")
    return values.reshape(shape)


def _listed(message: Any, dtype: np.dtype[Any]) -> Array:
    """Narrow numbers are listed as int32, of which TensorFlow keeps the low bits."""
    values = getattr(message, field := _SPELLINGS[dtype][1])
    wide = np.int32 if field in ("int_val", "half_val") else dtype
    return np.fromiter(values, wide, len(values)).astype(_listed_as(dtype), copy=False).view(dtype)


def array_of(message: Any) -> Array:
    """The value of a TensorProto. A list that is too short is filled out with its last entry.

    One value that stands for all takes no more memory than one, and the array is then read-only.
    """
    dtype, shape = dtype_of(message.dtype), shape_of(message.tensor_shape)
    if content := message.tensor_content:
        if dtype.hasobject:
            return take_strings(Cursor(content), shape)
        return from_raw_bytes(np.frombuffer(content, np.uint8).copy(), dtype, shape)
    listed, size = _listed(message, dtype), math.prod(shape)
    if len(listed) >= size:
        return listed[:size].reshape(shape)
    last = listed[-1:] if len(listed) else np.array([b"" if dtype.hasobject else 0], dtype)
    if len(listed) <= 1:
        return np.broadcast_to(last, shape or (1,)).reshape(shape)
    check_filling([message])
    return np.concatenate([listed, np.broadcast_to(last, size - len(listed))]).reshape(shape)


def check_filling(messages: Iterable[Any]) -> None:
    """Refuses TensorProtos whose short lists would together take much memory to fill out."""
    missing = 0
    for message in messages:
        if not message.tensor_content and message.dtype in _DTYPES:
            count = len(getattr(message, _SPELLINGS[_DTYPES[message.dtype]][1]))
            missing += max(math.prod(shape_of(message.tensor_shape)) - count, 0) if count > 1 else 0
    if missing > MOST_FILLED:
        raise DamagedFile(
            f"its constants leave {missing:,} values to fill in, and the limit is {MOST_FILLED:,}"
        )


def _listed_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Half-precision numbers are listed by their bits."""
    return np.dtype(np.uint16) if dtype == np.float16 else dtype
