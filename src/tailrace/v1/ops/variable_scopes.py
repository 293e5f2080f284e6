"""Variable scopes: nested names, and the defaults for the variables that are made in them."""

from __future__ import annotations

import copy
import enum
import functools
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from ..framework import (
    GraphKeys,
    as_dtype,
    dtypes,
    get_collection,
    get_default_graph,
    graph_of,
    name_scope,
    refuse_arguments,
)
from .scope_names import ScopeNames
from .variables import Variable

__all__ = [
    "AUTO_REUSE",
    "VariableScope",
    "get_variable_scope",
    "no_regularizer",
    "variable_op_scope",
    "variable_scope",
]

Getter = Callable[..., Any]


class _Reuse(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE


def no_regularizer(_: Any) -> None:
    """Exempts a variable from its scope's regulariser."""


class VariableScope:
    """`caching_device` is about placement, which cannot change a result."""

    def __init__(
        self,
        reuse: Any,
        name: str = "",
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Getter | None = None,
        name_scope: str = "",
        dtype: Any = dtypes.float32,
        use_resource: bool | None = None,
        constraint: Any = None,
    ) -> None:
        self.reuse, self.name, self.original_name_scope = reuse, name, name_scope
        self.initializer, self.regularizer, self.constraint = initializer, regularizer, constraint
        self.caching_device, self.custom_getter = caching_device, custom_getter
        self.dtype, self.use_resource = as_dtype(dtype), use_resource
        self.set_partitioner(partitioner)

    def qualify(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_dtype(self, dtype: Any) -> None:
        self.dtype = as_dtype(dtype)

    def set_use_resource(self, use_resource: bool | None) -> None:
        self.use_resource = use_resource

    def set_caching_device(self, caching_device: Any) -> None:
        self.caching_device = caching_device

    def set_custom_getter(self, custom_getter: Getter | None) -> None:
        self.custom_getter = custom_getter

    def set_partitioner(self, partitioner: Any) -> None:
        refuse_arguments("tf.variable_scope", partitioner=partitioner)
        self.partitioner = None

    def get_collection(self, name: Hashable) -> list[Any]:
        return get_collection(name, self.qualify(""))

    def trainable_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def global_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)


class _OpenScope(threading.local):
    """A thread's place among a graph's variable scopes, and the names that it has used."""

    def __init__(self) -> None:
        self.current = VariableScope(False)
        self.used = ScopeNames()


def _open_scope() -> _OpenScope:
    return get_default_graph().kept(_OpenScope)


def get_variable_scope() -> VariableScope:
    return _open_scope().current


def unique_scope_name(stem: str) -> str:
    """The first of stem, stem_1, stem_2 ... that has not been opened in the current scope."""
    state = _open_scope()
    return state.used.unused(state.current.name, stem)


def _chained(inner: Getter, outer: Getter | None) -> Getter:
    if outer is None:
        return inner
    return lambda getter, *args, **kwargs: inner(functools.partial(outer, getter), *args, **kwargs)


@contextmanager
def _entered(scope: VariableScope, by_name: bool) -> Iterator[VariableScope]:
    """Default names start afresh at each entry, so that a reusing pass repeats the first."""
    state = _open_scope()
    outer = state.current
    state.used.add(scope.name)
    state.current = scope
    try:
        with nullcontext() if by_name else state.used.restoring():
            yield scope
    finally:
        state.current = outer
        if by_name:
            state.used.forget_inside(scope.name)


class variable_scope:
    """A context for `get_variable`. Settings that are not given come from the scope around it."""

    def __init__(
        self,
        name_or_scope: str | VariableScope | None,
        default_name: str | None = None,
        values: Iterable[Any] | None = None,
        initializer: Any = None,
        regularizer: Any = None,
        caching_device: Any = None,
        partitioner: Any = None,
        custom_getter: Getter | None = None,
        reuse: Any = None,
        dtype: Any = None,
        use_resource: bool | None = None,
        constraint: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> None:
        refuse_arguments("tf.variable_scope", partitioner=partitioner)
        if not isinstance(default_name if name_or_scope is None else name_or_scope, _SCOPE_NAMES):
            raise TypeError(f"tf.variable_scope needs a name or a scope, not {name_or_scope!r}")
        if reuse not in (None, False, True, AUTO_REUSE):
            raise ValueError(f"reuse must be True, False, None or tf.AUTO_REUSE, not {reuse!r}")
        if reuse and name_or_scope is None:
            raise ValueError("reuse needs a scope's name: a default name is new each time")
        self._target, self._default_name = name_or_scope, default_name or ""
        self._graph = graph_of(() if values is None else values)
        self._custom_getter, self._opens_name_scope = custom_getter, auxiliary_name_scope
        self._settings = {
            "initializer": initializer,
            "regularizer": regularizer,
            "caching_device": caching_device,
            "reuse": reuse or None,  # False does not end an outer scope's reuse.
            "dtype": None if dtype is None else as_dtype(dtype),
            "use_resource": use_resource,
            "constraint": constraint,
        }
        self._exits: list[ExitStack] = []

    def __enter__(self) -> VariableScope:
        with ExitStack() as stack:
            stack.enter_context(self._graph.as_default())
            target = self._target
            if isinstance(target, VariableScope):
                scope, label = copy.copy(target), target.name.rpartition("/")[2]
            else:
                scope = copy.copy(get_variable_scope())
                label = self._default_name if target is None else target
                scope.name = scope.qualify(unique_scope_name(label) if target is None else label)
            if label and self._opens_name_scope:
                stack.enter_context(name_scope(label))
            if by_name := not isinstance(target, VariableScope):
                opened = self._graph.get_name_scope()
                scope.original_name_scope = f"{opened}/" if opened else ""
            scope.constraint = None  # TensorFlow hands down every setting but this.
            vars(scope).update({key: x for key, x in self._settings.items() if x is not None})
            if self._custom_getter is not None:
                scope.custom_getter = _chained(self._custom_getter, scope.custom_getter)
            stack.enter_context(_entered(scope, by_name))
            self._exits.append(stack.pop_all())
        return scope

    def __exit__(self, *_: Any) -> None:
        self._exits.pop().close()


_SCOPE_NAMES = (str, VariableScope)


def variable_op_scope(
    values: Iterable[Any],
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    *args: Any,
    **kwargs: Any,
) -> variable_scope:
    return variable_scope(name_or_scope, default_name, values, *args, **kwargs)
