"""Tables from keys to values. Each session has its own dict for each, once that is initialised."""

from __future__ import annotations

from typing import Any, TypeAlias

from tailrace.engine import INDEX, Array, Node, Type

from .. import errors
from ..framework import (
    GraphKeys,
    Operation,
    Tensor,
    add_to_collection,
    apply,
    convert_to_tensor,
    dtypes,
    get_collection,
    init_scope,
    name_scope,
    record,
    refuse_arguments,
)
from ..framework.sparse_tensor import SparseTensor
from ..ops.casting import cast
from ..ops.control import group
from ..ops.creation import zeros_like
from ..ops.indexing import where
from ..runtime.hosted import define_host, each
from .sources import KeyValueTensorInitializer, TextFileInitializer

Resources: TypeAlias = dict[object, Any]


@define_host("LookupTableImportV2", "keys:any values:any", lambda *_, **__: [], stateful=True)
def _fill(resources: Resources, keys: Array, values: Array, *, table: str) -> list[Array]:
    if keys.ndim != 1 or keys.shape != values.shape:
        shapes = f"{list(keys.shape)} and {list(values.shape)}"
        raise ValueError(f"needs keys and values in vectors of one length, but got {shapes}")
    entries: dict[Any, Any] = {}
    for key, value in zip(keys.tolist(), values.tolist(), strict=True):
        if (first := entries.setdefault(key, value)) is not value and first != value:
            problem = f"the key {key!r} has two values, {first!r} and {value!r}"
            raise errors.FailedPreconditionError(None, None, problem)
    resources["table", table] = entries
    return []


def _entries(resources: Resources, table: str) -> Any:
    if ("table", table) not in resources:
        problem = f'the table "{table}" is not initialized: run tf.tables_initializer()'
        raise errors.FailedPreconditionError(None, None, problem)
    return resources["table", table]


def _found_type(keys: Node, default: Node, **_: str) -> Type:
    return Type(default.dtype, keys.type.shape)


@define_host("LookupTableFindV2", "keys:any default_value:any", _found_type, stateful=True)
def _find(resources: Resources, keys: Array, default: Array, *, table: str) -> Array:
    entries, otherwise = _entries(resources, table), default.item()
    return each(lambda key: entries.get(key, otherwise), keys, default.dtype)


@define_host("LookupTableSizeV2", "", lambda table: Type(INDEX, ()), stateful=True)
def _size(resources: Resources, *, table: str) -> int:
    return len(resources.get(("table", table), ()))


class StaticHashTable:
    """Gives `default_value` for a key that it lacks."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer | TextFileInitializer,
        default_value: Any,
        name: str | None = None,
    ) -> None:
        self.key_dtype, self.value_dtype = initializer.key_dtype, initializer.value_dtype
        with init_scope(), name_scope(name, "hash_table") as scope:
            self.name = scope.rstrip("/")
            self.default_value = convert_to_tensor(default_value, self.value_dtype)
            self.default_value.shape.assert_has_rank(0)
            entries = initializer.entries()
            self.initializer = record("LookupTableImportV2", None, *entries, table=self.name)
            add_to_collection(GraphKeys.TABLE_INITIALIZERS, self.initializer)

    @property
    def init(self) -> Operation:
        return self.initializer

    def size(self, name: str | None = None) -> Tensor:
        with self.initializer.graph.as_default():
            return apply("LookupTableSizeV2", name or f"{self.name}_Size", table=self.name)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The values, in the keys' shape, and sparse if they are."""
        if isinstance(keys, SparseTensor):
            return keys.with_values(self.lookup(keys.values, name))
        with name_scope(name, f"{self.name}_Lookup", [self.default_value]):
            keys = convert_to_tensor(keys, dtype_hint=self.key_dtype)
            if self.key_dtype is dtypes.int64 and keys.dtype.is_integer:
                keys = cast(keys, dtypes.int64)
            if keys.dtype.base_dtype is not self.key_dtype:
                raise TypeError(f"the table's keys are {self.key_dtype.name}, but got {keys!r}")
            return self._find(keys)

    def _find(self, keys: Tensor) -> Tensor:
        return apply("LookupTableFindV2", None, keys, self.default_value, table=self.name)


class HashTable(StaticHashTable):
    def __init__(
        self,
        initializer: KeyValueTensorInitializer | TextFileInitializer,
        default_value: Any,
        shared_name: str | None = None,
        name: str | None = None,
    ) -> None:
        refuse_arguments("HashTable", shared_name=shared_name)
        super().__init__(initializer, default_value, name)


class StaticVocabularyTable(StaticHashTable):
    """Gives a key that it lacks the number after its last."""

    def __init__(
        self,
        initializer: KeyValueTensorInitializer | TextFileInitializer,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        """Keys of any integer dtype are taken, whatever `lookup_key_dtype` is."""
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be positive, not {num_oov_buckets}")
        if num_oov_buckets > 1:  # The choice between several needs TensorFlow's hash function.
            refuse_arguments("a vocabulary table, beyond 1", num_oov_buckets=num_oov_buckets)
        if initializer.value_dtype is not dtypes.int64:
            raise TypeError(f"a vocabulary's values are int64, not {initializer.value_dtype.name}")
        super().__init__(initializer, -1, name)

    def size(self, name: str | None = None) -> Tensor:
        return super().size(name) + 1

    def _find(self, keys: Tensor) -> Tensor:
        ids = super()._find(keys)
        return where(ids < 0, zeros_like(ids) + super().size(), ids)


def tables_initializer(name: str = "init_all_tables") -> Operation:
    return group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)


initialize_all_tables = tables_initializer
