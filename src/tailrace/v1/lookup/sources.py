"""Where a table's entries come from: tensors, or the lines of a text file."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from tailrace.engine import UNKNOWN, Array, Node, Type

from ..framework import DType, Tensor, as_dtype, convert_to_tensor, dtypes, name_scope, record
from ..io import gfile
from ..io.decoding import parse_numbers
from ..runtime.hosted import define_host, one_string

__all__ = [
    "KeyValueTensorInitializer",
    "TextFileIdTableInitializer",
    "TextFileIndex",
    "TextFileInitializer",
    "TextFileStringTableInitializer",
]


class TextFileIndex:
    """What may stand for the number of a column."""

    WHOLE_LINE, LINE_NUMBER = -2, -1


class KeyValueTensorInitializer:
    def __init__(
        self,
        keys: Any,
        values: Any,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        with name_scope(name, "key_value_init", [keys, values]):
            self._keys = convert_to_tensor(keys, key_dtype, "keys")
            self._values = convert_to_tensor(values, value_dtype, "values")
        self.key_dtype = self._keys.dtype.base_dtype
        self.value_dtype = self._values.dtype.base_dtype

    def entries(self) -> list[Tensor]:
        return [self._keys, self._values]


def _column_types(filename: Node, *, columns: list[tuple[int, DType]], **_: Any) -> list[Type]:
    return [Type(dtype.numpy, (UNKNOWN,)) for _, dtype in columns]


@define_host("ReadTableFile", "filename", _column_types)
def _read_columns(
    filename: Array, *, columns: list[tuple[int, DType]], vocab_size: int | None, delimiter: str
) -> list[Array]:
    path = os.fsdecode(one_string(filename))
    with gfile.GFile(path, "rb") as file:
        lines = [line.rstrip(b"\r\n") for line in file][:vocab_size]
    if len(lines) < (vocab_size or 0):
        raise ValueError(f"vocab_size is {vocab_size}, but {path} has {len(lines)} lines")
    if b"" in lines:
        raise ValueError(f"line {lines.index(b'') + 1} of {path} is empty")

    def column(index: int, dtype: DType) -> Array:
        if index == TextFileIndex.LINE_NUMBER:
            return np.arange(len(lines))
        if index == TextFileIndex.WHOLE_LINE:
            return parse_numbers(lines, dtype.numpy)
        rows = [line.split(delimiter.encode()) for line in lines]
        if short := [number for number, row in enumerate(rows, 1) if len(row) <= index]:
            raise ValueError(f"line {short[0]} of {path} has no column {index}")
        return parse_numbers([row[index] for row in rows], dtype.numpy)

    return [column(*pair) for pair in columns]


class TextFileInitializer:
    """An entry for each line. The file is read when the table's initializer runs."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
    ) -> None:
        self.key_dtype, self.value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)
        columns = [(key_index, self.key_dtype), (value_index, self.value_dtype)]
        for index, dtype in columns:
            if index < TextFileIndex.WHOLE_LINE:
                raise ValueError(f"{index} is neither a column nor a TextFileIndex")
            if index == TextFileIndex.LINE_NUMBER and dtype is not dtypes.int64:
                raise ValueError(f"line numbers are int64, not {dtype.name}")
        if vocab_size is not None and vocab_size < 1:
            raise ValueError(f"vocab_size must be positive, not {vocab_size}")
        self._filename, self._name = filename, name or "text_file_init"
        self._attrs = {"columns": columns, "vocab_size": vocab_size, "delimiter": delimiter}

    def entries(self) -> list[Tensor]:
        return record("ReadTableFile", self._name, self._filename, **self._attrs).outputs


class TextFileIdTableInitializer(TextFileInitializer):
    """From words to their numbers."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.WHOLE_LINE,
        value_column_index: int = TextFileIndex.LINE_NUMBER,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_id_table_init",
        key_dtype: Any = dtypes.string,
    ) -> None:
        columns = key_dtype, key_column_index, dtypes.int64, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)


class TextFileStringTableInitializer(TextFileInitializer):
    """From numbers to their words."""

    def __init__(
        self,
        filename: Any,
        key_column_index: int = TextFileIndex.LINE_NUMBER,
        value_column_index: int = TextFileIndex.WHOLE_LINE,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str = "text_file_string_table_init",
    ) -> None:
        columns = dtypes.int64, key_column_index, dtypes.string, value_column_index
        super().__init__(filename, *columns, vocab_size, delimiter, name)
