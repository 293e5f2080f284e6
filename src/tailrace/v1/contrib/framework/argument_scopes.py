"""Default arguments for functions, set for the length of a `with` block."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

__all__ = ["add_arg_scope", "arg_scope", "current_arg_scope", "has_arg_scope"]

Scope: TypeAlias = dict[object, dict[str, Any]]
Result = TypeVar("Result")

_current: ContextVar[Scope] = ContextVar("arg_scope")


def current_arg_scope() -> Scope:
    return _current.get({})


def add_arg_scope(func: Callable[..., Result]) -> Callable[..., Result]:
    @functools.wraps(func)
    def scoped(*args: Any, **kwargs: Any) -> Result:
        return func(*args, **current_arg_scope().get(func, {}) | kwargs)

    # An attribute survives further decorators, so the function may be named by any of them.
    vars(scoped)["arg_scope_key"] = func
    return scoped


def has_arg_scope(func: Callable[..., Any]) -> bool:
    return hasattr(func, "arg_scope_key")


@contextmanager
def arg_scope(list_ops_or_scope: Sequence[Any] | Scope, **kwargs: Any) -> Iterator[Scope]:
    """Add defaults for the listed functions, or go back into a scope that was made earlier."""
    if isinstance(list_ops_or_scope, dict):
        if kwargs:
            raise ValueError(f"an earlier arg_scope is entered as it is, without {list(kwargs)}")
        scope = dict(list_ops_or_scope)
    elif isinstance(list_ops_or_scope, list | tuple):
        scope = dict(current_arg_scope())
        for function in list_ops_or_scope:
            if not has_arg_scope(function):
                raise ValueError(f"{function!r} takes no arg_scope: decorate it with add_arg_scope")
            scope[function.arg_scope_key] = scope.get(function.arg_scope_key, {}) | kwargs
    else:
        raise TypeError(f"arg_scope needs a list of functions, not {list_ops_or_scope!r}")
    token = _current.set(scope)
    try:
        yield scope
    finally:
        _current.reset(token)
