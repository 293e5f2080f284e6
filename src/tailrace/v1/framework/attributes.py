"""An operation's attributes as a file holds them.

TensorFlow's AttrValue has no room for a tensor, a loop's body or an exact float. So the attributes
of tailrace's own op types are also kept as JSON, where a tensor is a position in a list of names.
"""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

import numpy as np
from tensorboard.compat.proto.tensor_pb2 import TensorProto

from tailrace.engine import Type
from tailrace.formats.messages import parse
from tailrace.formats.tensors import array_of, shape_message, tensor_message

from .dtypes import DType, as_dtype
from .operation import Tensor
from .shapes import TensorShape

# TensorFlow passes over attributes whose names start with an underscore.
OWN, USES = "_tailrace", "_tailrace_uses"
# Raise it when an earlier release would misread that JSON, or the attributes of an op type in it.
OWN_VERSION = 1

_LISTED = ("s", "i", "f", "b", "type", "shape", "tensor")


def shape_field(shape: TensorShape) -> Any:
    return shape_message(None if shape.dims is None else shape.as_list())


def shape_from_field(message: Any) -> TensorShape:
    dims = [None if dim.size < 0 else dim.size for dim in message.dim]
    return TensorShape(None if message.unknown_rank else dims)


def to_fields(value: Any) -> dict[str, Any] | None:
    """The field of an AttrValue that holds a value. A function or a tensor has none."""
    match value:
        case np.generic():
            return to_fields(value.item())
        case bool():
            return {"b": value}
        case int():
            return {"i": value} if value.bit_length() < 64 else None
        case float():
            return {"f": value}
        case str() | bytes():
            return {"s": value.encode() if isinstance(value, str) else value}
        case DType():
            return {"type": value.base_dtype.as_datatype_enum}
        case TensorShape():
            return {"shape": shape_field(value)}
        case np.ndarray():
            return {"tensor": tensor_message(value)}
        case list() | tuple():
            lists: dict[str, list[Any]] = {}
            for item in map(to_fields, value):
                if item is None or "list" in item:
                    return None
                for field, entry in item.items():
                    lists.setdefault(field, []).append(entry)
            return {"list": lists}
    return None


def from_message(message: Any) -> Any:
    """The value in an AttrValue."""
    field = message.WhichOneof("value")
    if field == "list":
        return [_from_field(name, x) for name in _LISTED for x in getattr(message.list, name)]
    if field not in _LISTED:
        raise ValueError("one of its attributes is a function, or is empty")
    return _from_field(field, getattr(message, field))


def _from_field(field: str, value: Any) -> Any:
    match field:
        case "s":
            return value.decode(errors="replace")
        case "type":
            return as_dtype(value).base_dtype
        case "shape":
            return shape_from_field(value)
        case "tensor":
            return array_of(value)
    return value


def to_json(value: Any, number: Callable[[str], int]) -> Any:
    """`number` gives the position of a name. What is neither data nor graph is a TypeError."""

    def listed(items: Any) -> list[Any]:
        return [to_json(item, number) for item in items]

    match value:
        case np.generic():
            return to_json(value.item(), number)
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            return {"bytes": base64.b64encode(value).decode()}
        case np.ndarray():
            return {"array": to_json(tensor_message(value).SerializeToString(), number)}
        case DType():
            return {"dtype": value.name}
        case TensorShape():
            return {"shape": None if value.dims is None else value.as_list()}
        case Type(dtype, shape):
            return {"type": listed([as_dtype(dtype), TensorShape.from_engine(shape)])}
        case Tensor():
            return {"tensor": number(value.name)}
        case list():
            return listed(value)
        case tuple():
            return {"tuple": listed(value)}
        case set():
            return {"set": listed(sorted(value, key=lambda tensor: tensor.name))}
        case object(entry=entry, results=results):
            return {"body": [number(f"^{entry.name}"), listed(results)]}
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def from_json(value: Any, element: Callable[[int], Any], body: Callable[..., Any]) -> Any:
    """`element` gives the tensor or operation at a position; `body(entry, results)` a body."""

    def decoded(item: Any) -> Any:
        return from_json(item, element, body)

    match value:
        case list():
            return list(map(decoded, value))
        case {"bytes": text}:
            return base64.b64decode(text)
        case {"array": data}:
            return array_of(parse(TensorProto, decoded(data)))
        case {"dtype": name}:
            return as_dtype(name)
        case {"shape": dims}:
            return TensorShape(dims)
        case {"type": [dtype, shape]}:
            return Type(decoded(dtype).numpy, decoded(shape).to_engine())
        case {"tensor": position}:
            return element(position)
        case {"tuple": items}:
            return tuple(decoded(items))
        case {"set": items}:
            return set(decoded(items))
        case {"body": [entry, results]}:
            return body(element(entry), decoded(results))
        case dict():
            raise ValueError(f"it has an attribute of the unknown kind {list(value)}")
    return value
