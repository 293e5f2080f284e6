"""Tables between words and their positions in a list or a file."""

from __future__ import annotations

from typing import Any

from ..framework import Tensor, as_dtype, convert_to_tensor, dtypes, either, refuse_arguments
from ..ops.casting import cast
from ..ops.creation import range as range_of
from ..ops.shaping import size
from .sources import (
    KeyValueTensorInitializer,
    TextFileIdTableInitializer,
    TextFileIndex,
    TextFileInitializer,
    TextFileStringTableInitializer,
)
from .tables import StaticHashTable, StaticVocabularyTable

__all__ = [
    "index_table_from_file",
    "index_table_from_tensor",
    "index_to_string",
    "index_to_string_table_from_file",
    "index_to_string_table_from_tensor",
    "string_to_index",
    "string_to_index_table_from_file",
    "string_to_index_table_from_tensor",
]


def _index_table(
    initializer: KeyValueTensorInitializer | TextFileInitializer,
    num_oov_buckets: int,
    default_value: int,
    hasher_spec: Any,
    name: str | None,
) -> StaticHashTable:
    refuse_arguments("a vocabulary table", hasher_spec=hasher_spec)
    if num_oov_buckets:
        return StaticVocabularyTable(initializer, num_oov_buckets, name=name or "string_to_index")
    return StaticHashTable(initializer, default_value, name or "string_to_index")


def _positions(words: Tensor) -> Tensor:
    return range_of(size(words, out_type=dtypes.int64))


def index_table_from_file(
    vocabulary_file: Any = None,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    hasher_spec: Any = None,
    key_dtype: Any = dtypes.string,
    name: str | None = None,
    key_column_index: int = TextFileIndex.WHOLE_LINE,
    value_column_index: int = TextFileIndex.LINE_NUMBER,
    delimiter: str = "\t",
) -> StaticHashTable:
    key_dtype = dtypes.int64 if as_dtype(key_dtype).is_integer else key_dtype
    given = vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter
    initializer = TextFileIdTableInitializer(*given, key_dtype=key_dtype)
    return _index_table(initializer, num_oov_buckets, default_value, hasher_spec, name)


def index_table_from_tensor(
    mapping: Any = None,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    hasher_spec: Any = None,
    dtype: Any = dtypes.string,
    name: str | None = None,
    vocabulary_list: Any = None,
) -> StaticHashTable:
    """`mapping` is the list's name in `tf.contrib`."""
    keys = convert_to_tensor(either(mapping=mapping, vocabulary_list=vocabulary_list))
    if keys.dtype.is_integer != as_dtype(dtype).is_integer:
        raise ValueError(f"dtype is {as_dtype(dtype).name}, but the keys are {keys.dtype.name}")
    keys = cast(keys, dtypes.int64) if keys.dtype.is_integer else keys
    initializer = KeyValueTensorInitializer(keys, _positions(keys))
    return _index_table(initializer, num_oov_buckets, default_value, hasher_spec, name)


string_to_index_table_from_file = index_table_from_file
string_to_index_table_from_tensor = index_table_from_tensor


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: Any = "UNK",
    name: str | None = None,
    key_column_index: int = TextFileIndex.LINE_NUMBER,
    value_column_index: int = TextFileIndex.WHOLE_LINE,
    delimiter: str = "\t",
) -> StaticHashTable:
    given = vocabulary_file, key_column_index, value_column_index, vocab_size, delimiter
    initializer = TextFileStringTableInitializer(*given)
    return StaticHashTable(initializer, default_value, name or "index_to_string")


def index_to_string_table_from_tensor(
    mapping: Any = None,
    default_value: Any = "UNK",
    name: str | None = None,
    vocabulary_list: Any = None,
) -> StaticHashTable:
    words = convert_to_tensor(
        either(mapping=mapping, vocabulary_list=vocabulary_list), dtypes.string
    )
    initializer = KeyValueTensorInitializer(_positions(words), words)
    return StaticHashTable(initializer, default_value, name or "index_to_string")


def string_to_index(
    tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None
) -> Any:
    return index_table_from_tensor(mapping, default_value=default_value, name=name).lookup(tensor)


def index_to_string(
    tensor: Any, mapping: Any, default_value: Any = "UNK", name: str | None = None
) -> Any:
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)
