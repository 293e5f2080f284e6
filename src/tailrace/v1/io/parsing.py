"""Tensors from serialised Examples. Parsing is a step, so what follows it can be native."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace.engine import Array
from tailrace.formats.encoding import DamagedFile
from tailrace.formats.examples import Column, Examples, Irregular
from tailrace.formats.messages import CLASSES, parse

from ..compat import as_bytes
from ..framework import Tensor, TensorShape, as_dtype, constant_value, convert_to_tensor, dtypes
from ..framework.literals import as_array
from ..framework.sparse_tensor import SparseTensor
from ..runtime.hosted import ROW_WISE, one_string
from ..runtime.steps import Element, define_steps, record_step
from .stacking import filled, padded, stacked
from .structure import Component, Structure

__all__ = [
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "VarLenFeature",
    "parse_example",
    "parse_single_example",
    "parse_single_sequence_example",
]

define_steps("ParseExample ParseSingleExample ParseSingleSequenceExample")

_LISTS = {dtypes.string: "bytes_list", dtypes.float32: "float_list", dtypes.int64: "int64_list"}
_FEWEST_AT_ONCE = 16  # Fewer examples are parsed faster one by one.
_LONG_LIST = 32


class FixedLenFeature(NamedTuple):
    shape: Any
    dtype: Any
    default_value: Any = None


class VarLenFeature(NamedTuple):
    dtype: Any


class FixedLenSequenceFeature(NamedTuple):
    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class _Field:
    """How one feature is read. As a sequence it has any number of rows, each of its `shape`."""

    def __init__(self, key: str, feature: Any) -> None:
        if not isinstance(feature, FixedLenFeature | VarLenFeature | FixedLenSequenceFeature):
            raise ValueError(f"the feature {key!r} is described by {feature!r}, not a feature type")
        self.key, self.key_bytes, self.dtype = key, as_bytes(key), as_dtype(feature.dtype)
        if self.dtype not in _LISTS:
            raise TypeError(f"the feature {key!r} must be string, float32 or int64: {feature}")
        self.is_sparse = isinstance(feature, VarLenFeature)
        self.is_sequence = not isinstance(feature, FixedLenFeature)
        self.may_be_missing = getattr(feature, "allow_missing", self.is_sparse)
        shape = TensorShape(getattr(feature, "shape", []))
        if not shape.is_fully_defined():
            raise ValueError(f"the feature {key!r} needs a fully known shape, not {shape}")
        self.shape = shape.as_list()
        self.default = None
        if (default := getattr(feature, "default_value", None)) is not None:
            if (value := constant_value(default)) is None:
                raise ValueError(f"the default of the feature {key!r} must be a constant")
            self.default = as_array(value, self.dtype).reshape(
                [] if self.is_sequence else self.shape
            )

    def component(self, leading: Sequence[int | None]) -> Component:
        shape = TensorShape([*leading, *[None] * self.is_sequence, *self.shape])
        return Component(self.dtype, shape, SparseTensor if self.is_sparse else Tensor)

    def _values(self, feature: Any) -> Array | None:
        if feature is None or (kind := feature.WhichOneof("kind")) is None:
            return None
        if kind != _LISTS[self.dtype]:
            raise ValueError(f"the feature {self.key!r} holds a {kind}, not {self.dtype.name}")
        values = getattr(feature, kind).value
        # A long list of numbers can hand NumPy its memory. Otherwise a Python list is quicker.
        is_long = len(values) > _LONG_LIST and kind != "bytes_list"
        return np.array(values if is_long else values[:], self.dtype.numpy)

    def _shaped(self, values: Array | None, is_sequence: bool) -> Array:
        if values is None:
            values = np.empty(0, self.dtype.numpy)
        try:
            return values.reshape([-1, *self.shape] if is_sequence else self.shape)
        except ValueError:
            problem = f"has {len(values)} values, which do not fit the shape {self.shape}"
            raise ValueError(f"the feature {self.key!r} {problem}") from None

    def read(self, feature: Any) -> list[Array]:
        values = self._values(feature)
        if values is None and not self.is_sequence:
            if self.default is None:
                raise ValueError(f"the feature {self.key!r} is missing, and has no default")
            return [self.default]
        values = self._shaped(values, self.is_sequence)
        if self.is_sparse:
            return [np.arange(len(values))[:, None], values, np.array(values.shape, np.int64)]
        return [values]

    def read_all(self, features: Sequence[Any]) -> list[Array]:
        """With one more axis, along the examples."""
        if not features:
            return self._nothing(1 + self.is_sequence)
        rows = list(map(self.read, features))
        if self.is_sequence and not self.is_sparse:
            return [padded([x for (x,) in rows], [-1, *self.shape], self.default)]
        return stacked(rows, [0] * self.is_sparse)

    def read_column(self, column: Column, count: int) -> list[Array]:
        """What `read_all` gives for so many examples. That is left to explain what does not fit."""
        rows, counts, values = column
        size, longest = math.prod(self.shape), counts.max(initial=0)
        if not self.is_sequence:
            if (counts != size).any() or (len(rows) < count and self.default is None):
                raise Irregular
            batch = values.reshape(len(rows), *self.shape)
            if len(rows) < count:
                batch, found = np.full((count, *self.shape), self.default, values.dtype), batch
                batch[rows] = found
            return [batch]
        indices = np.empty((len(values), 2), np.int64)
        indices[:, 0] = rows.repeat(counts)
        indices[:, 1] = np.arange(len(values)) - (counts.cumsum() - counts).repeat(counts)
        if self.is_sparse:
            return [indices, values, np.array([count, longest], np.int64)]
        if not size or (counts % size).any():
            raise Irregular
        batch = filled((count, longest), values.dtype, self.default)
        batch[tuple(indices.T)] = values
        return [batch.reshape(count, longest // size, *self.shape)]

    def read_list(self, feature_list: Any) -> list[Array]:
        """With one row for each feature in a SequenceExample's list."""
        if feature_list is None and not self.may_be_missing:
            raise ValueError(f"the feature list {self.key!r} is missing: set allow_missing=True")
        features = [] if feature_list is None else list(feature_list.feature)
        if self.is_sparse:
            return self.read_all(features)
        rows = [[self._shaped(self._values(x), False)] for x in features]
        return stacked(rows) if rows else self._nothing(1)

    def _nothing(self, open_axes: int) -> list[Array]:
        if not self.is_sparse:
            return [np.empty([0] * open_axes + self.shape, self.dtype.numpy)]
        return [np.empty((0, 2), np.int64), np.empty(0, self.dtype.numpy), np.zeros(2, np.int64)]


def _fields(features: Mapping[str, Any] | None) -> list[_Field]:
    return [_Field(key, (features or {})[key]) for key in sorted(features or {})]


def _flat_fields(features: Mapping[str, Any] | None) -> list[_Field]:
    fields = _fields(features)
    for field in fields:
        if field.is_sequence and not field.may_be_missing:
            raise ValueError(f"outside a feature list, {field.key!r} needs allow_missing=True")
    return fields


def _message(kind: str, data: bytes) -> Any:
    try:
        return parse(CLASSES[kind], data)
    except DamagedFile:
        raise ValueError(f"these bytes are not a serialised {kind}: {data[:40]!r}") from None


def _parse_all(fields: Sequence[_Field], records: Sequence[bytes]) -> Element:
    """A feature is read from all the records at once, where it has the usual form."""

    @functools.cache
    def maps() -> list[Any]:
        return [_message("Example", x).features.feature for x in records]

    def read(field: _Field) -> list[Array]:
        if examples:
            with contextlib.suppress(Irregular):
                column = examples.column(field.key_bytes, field.dtype.numpy)
                return field.read_column(column, len(records))
        return field.read_all([x.get(field.key) for x in maps()])

    examples = None
    if len(records) >= _FEWEST_AT_ONCE:
        with contextlib.suppress(Irregular):
            examples = Examples(records, [field.key_bytes for field in fields])
    return [part for field in fields for part in read(field)]


def _parse_rows(data: Array, *, fields: Sequence[_Field], **_: Any) -> Element:
    if data.ndim != 1 or any(field.is_sequence for field in fields):
        raise ValueError("these examples do not give rows of one shape")
    return _parse_all(fields, data.tolist())


ROW_WISE["ParseSingleExample"] = _parse_rows


def _parsed(
    op_type: str, name: str | None, action: Any, serialized: Tensor, nested: Any, **attrs: Any
) -> Any:
    structure = Structure(nested)
    if not structure.components:
        raise ValueError("there are no features to parse")
    op = record_step(op_type, name, action, [serialized], structure.dtypes, structure.shapes)
    op.attrs |= attrs
    return structure.pack(op.outputs)


def _strings(serialized: Any, rank: int) -> Tensor:
    tensor = convert_to_tensor(serialized, dtypes.string)
    tensor.shape.with_rank(rank)
    return tensor


def parse_single_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> Any:
    """Errors name the feature, so `example_names` has no effect."""
    fields = _flat_fields(features)

    def action(_: object, data: Array) -> Element:
        found = _message("Example", one_string(data)).features.feature
        return [part for field in fields for part in field.read(found.get(field.key))]

    nested = {field.key: field.component([]) for field in fields}
    return _parsed(
        "ParseSingleExample", name, action, _strings(serialized, 0), nested, fields=fields
    )


def parse_example(
    serialized: Any, features: Mapping[str, Any], name: str | None = None, example_names: Any = None
) -> Any:
    fields, tensor = _flat_fields(features), _strings(serialized, 1)

    def action(_: object, data: Array) -> Element:
        if data.ndim != 1:
            raise ValueError(f"needs a vector of strings, but got the shape {list(data.shape)}")
        return _parse_all(fields, data.tolist())

    nested = {field.key: field.component(tensor.shape.with_rank(1).as_list()) for field in fields}
    return _parsed("ParseExample", name, action, tensor, nested)


def parse_single_sequence_example(
    serialized: Any,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> Any:
    """The context and the feature lists, as two dicts."""
    context, lists = _flat_fields(context_features), _fields(sequence_features)
    if wrong := [x.key for x in lists if not x.is_sequence]:
        raise ValueError(f"the feature list {wrong[0]!r} needs a FixedLenSequenceFeature")

    def action(_: object, data: Array) -> Element:
        found = _message("SequenceExample", one_string(data))
        features, feature_lists = found.context.feature, found.feature_lists.feature_list
        return [
            *(part for x in context for part in x.read(features.get(x.key))),
            *(part for x in lists for part in x.read_list(feature_lists.get(x.key))),
        ]

    nested = (
        {x.key: x.component([]) for x in context},
        {x.key: x.component([None] * x.is_sparse) for x in lists},
    )
    return _parsed("ParseSingleSequenceExample", name, action, _strings(serialized, 0), nested)
