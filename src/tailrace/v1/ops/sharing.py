"""Variables that are found by name, and functions that make theirs only once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from ..framework import (
    GraphKeys,
    TensorShape,
    add_to_collection,
    as_dtype,
    convert_to_tensor,
    dtypes,
    get_default_graph,
    init_scope,
    name_scope,
    refuse_arguments,
    user_location,
)
from .initialization import GlorotUniform, Initializer, Zeros
from .variable_scopes import AUTO_REUSE, Getter, VariableScope, get_variable_scope, variable_scope
from .variables import Variable

__all__ = ["get_local_variable", "get_variable", "make_template"]


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Getter | None = None,
    constraint: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Variable:
    """The variable of this name in the current variable scope: new, unless the scope reuses."""
    refuse_arguments("tf.get_variable", synchronization=synchronization, aggregation=aggregation)
    scope = get_variable_scope()
    defaulted = {
        "dtype": dtype,
        "initializer": initializer,
        "regularizer": regularizer,
        "caching_device": caching_device,
        "partitioner": partitioner,
        "use_resource": use_resource,
        "constraint": constraint,
    }
    settings = {key: getattr(scope, key) if x is None else x for key, x in defaulted.items()}
    getter: Getter = _find_or_make
    if custom_getter := custom_getter or scope.custom_getter:
        getter = functools.partial(custom_getter, getter)
    with name_scope(""):
        if dtype is not None and initializer is not None and not callable(initializer):
            settings["initializer"] = convert_to_tensor(initializer, dtype)
        variable: Variable = getter(
            name=scope.qualify(name),
            shape=shape,
            reuse=scope.reuse,
            trainable=trainable is None or trainable,
            collections=collections,
            validate_shape=validate_shape,
            **settings,
        )
    return variable


def get_local_variable(name: str, *args: Any, **kwargs: Any) -> Variable:
    collections = [*(kwargs.get("collections") or ()), GraphKeys.LOCAL_VARIABLES]
    return get_variable(name, *args, **{**kwargs, "trainable": False, "collections": collections})


class _SharedVariables(dict[str, Variable]):
    """Those that `get_variable` has made in one graph."""


def _find_or_make(
    name: str,
    shape: Any = None,
    dtype: Any = dtypes.float32,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = None,
    trainable: bool | None = None,
    collections: Iterable[str] | None = None,
    partitioner: Any = None,
    **options: Any,
) -> Variable:
    """What a custom getter is handed, so the arguments have TensorFlow's names and order."""

    def mistake(problem: str) -> ValueError:
        return ValueError(user_location().annotate(f"Variable {name} {problem}"))

    refuse_arguments("tf.get_variable", partitioner=partitioner)
    is_value = initializer is not None and not callable(initializer)
    if is_value and shape is not None:
        raise mistake("takes its shape from its initial value: leave out shape=")
    shape, dtype = TensorShape(shape), as_dtype(dtype).base_dtype
    variables = get_default_graph().kept(_SharedVariables)
    if (found := variables.get(name)) is not None:
        if reuse is not None and not reuse:
            raise mistake(
                f"already exists, from {found.op.location}: to share it, open its variable_scope "
                "with reuse=True or reuse=tf.AUTO_REUSE; to start over, tf.reset_default_graph()"
            )
        if not shape.is_compatible_with(found.shape):
            raise mistake(f"has shape {found.shape}, and cannot be shared as {shape}")
        if dtype is not found.dtype.base_dtype and not is_value:
            raise mistake(f"is {found.dtype.base_dtype.name}, and cannot be shared as {dtype.name}")
        return found
    if reuse and reuse is not AUTO_REUSE:
        raise mistake(
            "does not exist, or was not made by tf.get_variable: to make it when it is first "
            "wanted, use reuse=tf.AUTO_REUSE"
        )
    if initializer is None:
        initializer = GlorotUniform() if dtype.is_floating else Zeros()
    elif isinstance(initializer, type):
        initializer = initializer()
    if not is_value and shape.is_fully_defined():
        initializer = functools.partial(
            initializer, shape.as_list(), dtype=dtype, partition_info=None
        )
        options["dtype"] = dtype
    elif isinstance(initializer, Initializer) or shape:
        raise mistake(f"is new, and needs a fully known shape, but got {shape}")
    variable = variables[name] = Variable(initializer, trainable, collections, name=name, **options)
    if regularizer:
        with name_scope(f"{name}/Regularizer/"), init_scope():
            if (loss := regularizer(variable)) is not None:
                add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


class Template:
    """A function whose first call makes its variables, and whose later calls share them."""

    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        unique_name: str | None = None,
        custom_getter: Getter | None = None,
    ) -> None:
        self.name, self.func = name, func
        self._unique_name, self._custom_getter = unique_name, custom_getter
        self._has_run = False
        self.variable_scope: VariableScope | None = None
        if create_scope_now:
            with self._new_scope(auxiliary_name_scope=False) as self.variable_scope:
                pass

    def _new_scope(self, **options: Any) -> Any:
        return variable_scope(
            self._unique_name, self.name, custom_getter=self._custom_getter, **options
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trainable = get_default_graph().get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)
        count = len(trainable)
        if self.variable_scope is None:
            with self._new_scope() as self.variable_scope:
                result = self.func(*args, **kwargs)
        else:
            with variable_scope(self.variable_scope, reuse=self._has_run):
                result = self.func(*args, **kwargs)
        if self._has_run and (added := trainable[count:]):
            problem = f"the template {self.name!r} made {added} again: use tf.get_variable"
            raise ValueError(user_location().annotate(problem))
        self._has_run = True
        return result

    def _collected(self, key: str) -> list[Variable]:
        return self.variable_scope.get_collection(key) if self.variable_scope else []

    @property
    def trainable_variables(self) -> list[Variable]:
        return self._collected(GraphKeys.TRAINABLE_VARIABLES)

    @property
    def global_variables(self) -> list[Variable]:
        return self._collected(GraphKeys.GLOBAL_VARIABLES)

    @property
    def local_variables(self) -> list[Variable]:
        return self._collected(GraphKeys.LOCAL_VARIABLES)

    @property
    def variables(self) -> list[Variable]:
        return self.global_variables + self.local_variables


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Getter | None = None,
    **kwargs: Any,
) -> Template:
    func = functools.partial(func_, **kwargs) if kwargs else func_
    return Template(name_, func, create_scope_now_, unique_name_, custom_getter_)
