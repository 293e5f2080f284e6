"""Operations on each string by itself. Strings are bytes, and are read as UTF-8 where need be."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Type

from ..framework import Tensor, apply
from ..runtime.hosted import STRING, define_host, each, from_strings, strings

__all__ = ["as_string", "string_strip", "substr"]


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def to_data(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _as_string_type(x: Node, **_: Any) -> Type:
    if x.dtype == STRING:
        raise TypeError("needs numbers or booleans, but got strings")
    return Type(STRING, x.type.shape)


@define_host("AsString", "input", _as_string_type)
def _as_string(
    x: Array, *, precision: int, scientific: bool, shortest: bool, width: int, fill: str
) -> Array:
    if x.dtype.kind != "f" and (scientific or shortest or precision >= 0):
        raise ValueError(f"precision, scientific and shortest are for floats, not {x.dtype}")
    if scientific and shortest:
        raise ValueError("takes scientific or shortest, not both")
    if x.dtype == bool:
        return each(lambda flag: b"true" if flag else b"false", x)
    style = "d" if x.dtype.kind != "f" else "g" if shortest else "e" if scientific else "f"
    digits = f".{precision}" if precision >= 0 else ""
    form = f"%{fill + str(width) if width >= 0 else ''}{digits}{style}".encode()
    return each(form.__mod__, x)


def as_string(
    input: Any,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    if fill not in ("", " ", "0", "+", "-", "#"):
        raise ValueError(f"fill must be one of printf's flags, such as ' ' or '0', not {fill!r}")
    styles = {"scientific": scientific, "shortest": shortest}
    return apply("AsString", name, input, precision=precision, width=width, fill=fill, **styles)


define_host("StringStrip", "input", from_strings(STRING))(functools.partial(each, bytes.strip))


def string_strip(input: Any, name: str | None = None) -> Tensor:
    return apply("StringStrip", name, input)


@define_host("StringCase", "input", from_strings(STRING))
def _change_case(texts: Array, *, case: str, encoding: str) -> Array:
    if encoding not in ("", "utf-8"):
        raise ValueError(f"encoding is '' for ASCII or 'utf-8', not {encoding!r}")
    if encoding:
        return each(lambda data: to_data(getattr(to_text(data), case)()), texts)
    return each(getattr(bytes, case), texts)


def lower(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    return apply("StringCase", name or "StringLower", input, case="lower", encoding=encoding)


def upper(input: Any, encoding: str = "", name: str | None = None) -> Tensor:
    return apply("StringCase", name or "StringUpper", input, case="upper", encoding=encoding)


def _unit(unit: str) -> str:
    if unit not in ("BYTE", "UTF8_CHAR"):
        raise ValueError(f"unit is 'BYTE' or 'UTF8_CHAR', not {unit!r}")
    return unit


@define_host("StringLength", "input", from_strings(np.int32))
def _length(texts: Array, *, unit: str) -> Array:
    return each(len, texts if unit == "BYTE" else each(to_text, texts), np.int32)


def length(input: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    return apply("StringLength", name, input, unit=_unit(unit))


def _substr_type(texts: Node, *numbers: Node, **_: str) -> Type:
    shapes = [x.type.shape for x in (strings(texts), *numbers) if x.type.shape is not None]
    is_known = len(shapes) == 3
    return Type(STRING, functools.reduce(engine.broadcast_shapes, shapes) if is_known else None)


@define_host("Substr", "input pos:index len:index", _substr_type)
def _substr(texts: Array, starts: Array, sizes: Array, *, unit: str) -> Any:
    def cut(data: bytes, start: int, size: int) -> bytes:
        text = data if unit == "BYTE" else to_text(data)
        if abs(start) > len(text):
            raise ValueError(f"position {start} is outside a string of length {len(text)}")
        part = text[start:][: size if size >= 0 else None]
        return part if isinstance(part, bytes) else to_data(part)

    return np.frompyfunc(cut, 3, 1)(texts, starts, sizes)


def substr(input: Any, pos: Any, len: Any, name: str | None = None, unit: str = "BYTE") -> Tensor:
    return apply("Substr", name, input, pos, len, unit=_unit(unit))
