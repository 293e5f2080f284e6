"""Making a model's variables, and finding them again by name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ...framework import GraphKeys, add_to_collection, dtypes, get_collection
from ...ops.sharing import get_variable
from ...ops.variable_scopes import VariableScope
from ...ops.variables import Variable
from .argument_scopes import add_arg_scope

__all__ = [
    "add_model_variable",
    "filter_variables",
    "get_local_variables",
    "get_model_variables",
    "get_trainable_variables",
    "get_unique_variable",
    "get_variables",
    "get_variables_by_name",
    "get_variables_by_suffix",
    "get_variables_to_restore",
    "local_variable",
    "model_variable",
    "variable",
]


def model_collections(others: Iterable[str] | None) -> list[str]:
    return [*(others or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]


@add_arg_scope
def variable(name: str, *args: Any, device: Any = None, **kwargs: Any) -> Variable:
    """`tf.get_variable`. Placement cannot change a result."""
    return get_variable(name, *args, **kwargs)


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = dtypes.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    **kwargs: Any,
) -> Variable:
    return variable(
        name,
        shape=shape,
        dtype=dtype,
        initializer=initializer,
        regularizer=regularizer,
        trainable=trainable,
        collections=model_collections(collections),
        **kwargs,
    )


def local_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None
) -> Variable:
    return Variable(initial_value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name)


def add_once(collection: str, item: Any) -> None:
    if item not in get_collection(collection):
        add_to_collection(collection, item)


def add_model_variable(var: Variable) -> None:
    add_once(GraphKeys.MODEL_VARIABLES, var)


def get_variables(
    scope: str | VariableScope | None = None,
    suffix: str | None = None,
    collection: str = GraphKeys.GLOBAL_VARIABLES,
) -> list[Variable]:
    """The scope and the suffix are regular expressions."""
    pattern = scope.name if isinstance(scope, VariableScope) else scope
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> list[Variable]:
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> list[Variable]:
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> list[Variable]:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_unique_variable(var_op_name: str) -> Variable:
    if not (found := get_variables(f"{re.escape(var_op_name)}:")):
        raise ValueError(f"there is no variable named {var_op_name!r}")
    return found[0]


def get_variables_to_restore(
    include: Sequence[Any] | None = None, exclude: Sequence[Any] | None = None
) -> list[Variable]:
    """The variables of the included scopes, or of all, less those of the excluded scopes."""
    if isinstance(include, str) or isinstance(exclude, str):
        raise TypeError("include and exclude are lists of scopes, not single names")
    excluded = {x for scope in exclude or () for x in get_variables(scope)}
    scopes = [None] if include is None else include
    return [x for scope in scopes for x in get_variables(scope) if x not in excluded]


def filter_variables(
    var_list: Iterable[Variable],
    include_patterns: Sequence[str] | None = None,
    exclude_patterns: Sequence[str] | None = None,
    reg_search: bool = True,
) -> list[Variable]:
    def matches(x: Variable, patterns: Sequence[str]) -> bool:
        return any((re.search if reg_search else re.match)(each, x.name) for each in patterns)

    wanted = [""] if include_patterns is None else include_patterns
    return [x for x in var_list if matches(x, wanted) and not matches(x, exclude_patterns or ())]
