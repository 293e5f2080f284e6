"""TensorFlow's dtypes, each of which stands for one of NumPy's."""

from __future__ import annotations

import builtins
from typing import Any

import numpy as np

__all__ = [
    "DType",
    "as_dtype",
    "bool",
    "double",
    "float16",
    "float32",
    "float64",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "string",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

_REFERENCE = 100  # What TensorFlow adds to a dtype's number for a variable of that dtype.
_KNOWN: dict[object, DType] = {}


class DType:
    """Strings are NumPy objects that hold bytes."""

    def __init__(self, name: str, number: int, base: DType | None = None) -> None:
        self.name, self.as_datatype_enum = name, number
        self.base_dtype: DType = base or self
        self.numpy: np.dtype[Any] = (
            base.numpy if base else np.dtype(object if name == "string" else name)
        )
        self.reference: DType = self if base else DType(f"{name}_ref", number + _REFERENCE, self)
        self.is_floating = self.numpy.kind == "f"
        self.is_integer = self.numpy.kind in "iu"
        self.is_unsigned = self.numpy.kind == "u"
        self.is_bool = self.numpy.kind == "b"
        self.is_complex = self.is_quantized = False
        self.is_numpy_compatible = True
        self.real_dtype, self.size = self, self.numpy.itemsize
        _KNOWN[name] = _KNOWN[number] = self
        _KNOWN.setdefault(self.numpy, self.base_dtype)

    @property
    def as_numpy_dtype(self) -> Any:
        return object if self.numpy.hasobject else self.numpy.type

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    def _limits(self) -> Any:
        if not (self.is_floating or self.is_integer):
            raise TypeError(f"{self.name} has no smallest or largest value")
        return np.finfo(self.numpy) if self.is_floating else np.iinfo(self.numpy)

    def is_compatible_with(self, other: Any) -> builtins.bool:
        other = as_dtype(other)
        return self is other or self is other.base_dtype

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


float16 = half = DType("float16", 19)
float32 = DType("float32", 1)
float64 = double = DType("float64", 2)
int8 = DType("int8", 6)
int16 = DType("int16", 5)
int32 = DType("int32", 3)
int64 = DType("int64", 9)
uint8 = DType("uint8", 4)
uint16 = DType("uint16", 17)
uint32 = DType("uint32", 22)
uint64 = DType("uint64", 23)
string = DType("string", 7)
bool = DType("bool", 10)

# To TensorFlow a plain "float" has 32 bits; to NumPy it has 64.
_KNOWN.update({"float": float32, float: float32, "half": half, "double": double})


def as_dtype(type_value: Any) -> DType:
    """The dtype meant by a name, a number, or a NumPy or Python type."""
    if isinstance(type_value, DType):
        return type_value
    try:
        return _KNOWN[type_value]
    except (KeyError, TypeError):
        pass
    if isinstance(type_value, type | np.dtype):
        numpy = np.dtype(type_value)
        if numpy.kind in "SU":
            return string
        if numpy.newbyteorder("=") in _KNOWN and not numpy.hasobject:
            return _KNOWN[numpy.newbyteorder("=")]
        if type_value in (object, np.object_):
            return string
    raise TypeError(f"{type_value!r} is not a dtype that tailrace has")
