"""Strings as the numbers that they hold: raw bytes, decimal text and lines of CSV."""

from __future__ import annotations

import base64
import csv
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tailrace.engine import UNKNOWN, Array, DType, Node, Type

from .. import framework
from ..framework import Tensor, apply, as_dtype, dtypes, either, record
from ..runtime.hosted import STRING, define_host, each, from_strings, strings

__all__ = ["decode_base64", "decode_csv", "decode_raw", "encode_base64", "string_to_number"]


def parse_numbers(texts: Sequence[bytes], dtype: DType) -> Array:
    """A vector of what the texts spell. Strings stay as they are."""
    if dtype == STRING:
        return np.array(texts, STRING)
    parse = float if dtype.kind == "f" else int
    try:
        if b"_" not in b"".join(texts):  # Python alone reads 1_000 as a number.
            with np.errstate(over="ignore"):
                return np.array(list(map(parse, texts)), dtype)
    except (OverflowError, ValueError):
        pass
    if len(texts) > 1:  # One at a time, to name the culprit.
        return np.concatenate([parse_numbers([text], dtype) for text in texts])
    raise ValueError(f"{reprlib.repr(texts[0].decode(errors='replace'))} is not a valid {dtype}")


def _number_type(x: Node, *, out_type: framework.DType) -> Type:
    if not (out_type.is_floating or out_type.is_integer):
        raise TypeError(f"gives numbers, not {out_type.name}")
    return Type(out_type.numpy, strings(x).type.shape)


@define_host("StringToNumber", "string_tensor", _number_type, row_wise=True)
def _string_to_number(texts: Array, *, out_type: framework.DType) -> Array:
    return parse_numbers(texts.ravel().tolist(), out_type.numpy).reshape(texts.shape)


def string_to_number(
    string_tensor: Any = None,
    out_type: Any = dtypes.float32,
    name: str | None = None,
    input: Any = None,
) -> Tensor:
    given = either(string_tensor=string_tensor, input=input)
    return apply("StringToNumber", name, given, out_type=as_dtype(out_type))


def _raw_type(x: Node, *, out_type: framework.DType, **_: Any) -> Type:
    if out_type is dtypes.string:
        raise TypeError("gives numbers, not strings")
    return Type(out_type.numpy, None if strings(x).type.shape is None else (*x.shape, UNKNOWN))


@define_host("DecodeRaw", "bytes", _raw_type, row_wise=True)
def _decode_raw(records: Array, *, out_type: framework.DType, little_endian: bool) -> Array:
    items = records.ravel().tolist()
    size, *others = sorted(set(map(len, items))) or [0]
    if others:
        raise ValueError(f"needs strings of one length, but got {size} and {others[0]} bytes")
    if size % out_type.size:
        raise ValueError(f"{size} bytes are not a whole number of {out_type.name} values")
    stored = out_type.numpy.newbyteorder("<" if little_endian else ">")
    values = np.frombuffer(b"".join(items), np.uint8 if out_type.is_bool else stored)
    return values.astype(out_type.numpy).reshape(*records.shape, size // out_type.size)


def decode_raw(
    input_bytes: Any = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: Any = None,
) -> Tensor:
    """Each string becomes a vector along a new last axis."""
    if out_type is None:
        raise ValueError("tf.decode_raw needs an out_type")
    given = either(input_bytes=input_bytes, bytes=bytes)
    return apply("DecodeRaw", name, given, out_type=as_dtype(out_type), little_endian=little_endian)


def split_fields(line: bytes, delimiter: str, use_quotes: bool) -> list[bytes]:
    """The fields of one record of CSV."""
    line = line.rstrip(b"\r\n")
    if not (use_quotes and b'"' in line):
        return line.split(delimiter.encode()) if line else []
    try:
        # Latin-1 takes any bytes there and back.
        fields = next(csv.reader([line.decode("latin-1")], delimiter=delimiter, strict=True))
    except csv.Error as error:
        raise ValueError(f"{reprlib.repr(line)} is badly quoted: {error}") from None
    return [field.encode("latin-1") for field in fields]


def _column_types(records: Node, *defaults: Node, **_: Any) -> list[Type]:
    for position, default in enumerate(defaults):
        if default.dtype == bool:
            raise TypeError(f"reads numbers and strings, but default {position} is a boolean")
        if default.type.shape is not None and default.shape not in ((), (0,), (1,), (UNKNOWN,)):
            raise ValueError(f"needs at most one value in default {position}")
    return [Type(default.dtype, strings(records).type.shape) for default in defaults]


def _column(fields: Sequence[bytes], default: Array, na_value: bytes) -> Array:
    if b"" not in fields and na_value not in fields:
        return parse_numbers(fields, default.dtype)
    present = [row for row, field in enumerate(fields) if field not in (b"", na_value)]
    if default.size != 1:
        raise ValueError("a record lacks it, and it has no default")
    column = np.repeat(default.ravel(), len(fields))
    column[present] = parse_numbers([fields[row] for row in present], default.dtype)
    return column


def _float_table(lines: list[bytes], delimiter: str, na_value: str, dtype: DType) -> Array | None:
    """NumPy's reader is twice as fast. It leaves out empty lines, and refuses empty fields."""
    text = b"".join(lines)
    if not text.strip() or delimiter in "\r\n" or (na_value and na_value.encode() in text):
        return None
    try:
        table = np.loadtxt(lines, comments=None, delimiter=delimiter, ndmin=2, encoding="ascii")
    except ValueError:
        return None
    with np.errstate(over="ignore"):
        return table.astype(dtype)


@define_host("DecodeCSV", "records:any *record_defaults:any", _column_types, row_wise=True)
def _decode_csv(
    records: Array,
    *defaults: Array,
    field_delim: str,
    use_quote_delim: bool,
    na_value: str,
    select_cols: Sequence[int],
) -> list[Array]:
    lines, dtype, count = records.ravel().tolist(), defaults[0].dtype, len(defaults)
    if dtype.kind == "f" and all(x.dtype == dtype for x in defaults) and not select_cols:
        table = _float_table(lines, field_delim, na_value, dtype)
        if table is not None and table.shape == (len(lines), count):
            table = table.reshape(*records.shape, count)
            return [table[..., position] for position in range(count)]
    texts: list[bytes] = []
    for line in lines:
        fields = split_fields(line, field_delim, use_quote_delim)
        if select_cols:
            fields = [fields[position] for position in select_cols if position < len(fields)]
        if len(fields) != len(defaults):
            problem = f"expected {len(defaults)} fields, but {reprlib.repr(line)} has {len(fields)}"
            raise ValueError(problem)
        texts += fields
    columns = []
    for position, default in enumerate(defaults):
        try:
            column = _column(texts[position::count], default, na_value.encode())
        except ValueError as error:
            raise ValueError(f"field {position}: {error}") from None
        columns.append(column.reshape(records.shape))
    return columns


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """One tensor for each column, of its default's dtype. An empty default makes it required."""
    chosen = [] if select_cols is None else list(select_cols)
    if chosen != sorted(set(chosen)) or min(chosen, default=0) < 0:
        raise ValueError(f"select_cols must rise and not be negative, but is {chosen}")
    if select_cols is not None and len(chosen) != len(record_defaults):
        raise ValueError("select_cols needs one entry for each of record_defaults")
    if len(field_delim.encode()) != 1:
        raise ValueError(f"field_delim must be one ASCII character, not {field_delim!r}")
    attrs = {"field_delim": field_delim, "use_quote_delim": use_quote_delim, "na_value": na_value}
    return list(
        record("DecodeCSV", name, records, record_defaults, select_cols=chosen, **attrs).outputs
    )


@define_host("EncodeBase64", "input", from_strings(STRING))
def _encode_base64(texts: Array, *, pad: bool) -> Array:
    return each(lambda text: base64.urlsafe_b64encode(text).rstrip(b"" if pad else b"="), texts)


def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Tensor:
    """In the alphabet that is safe in URLs."""
    return apply("EncodeBase64", name, input, pad=pad)


@define_host("DecodeBase64", "input", from_strings(STRING))
def _decode_base64(texts: Array) -> Array:
    return each(lambda text: base64.b64decode(text + b"=" * (-len(text) % 4), b"-_", True), texts)


def decode_base64(input: Any, name: str | None = None) -> Tensor:
    return apply("DecodeBase64", name, input)
