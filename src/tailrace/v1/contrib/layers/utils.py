"""How contrib's layers file their variables and outputs in collections."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from typing import Any

from ...framework import Tensor, get_collection, get_default_graph
from ...framework.scopes import add_to_collections
from ...ops.variable_scopes import Getter, variable_scope
from ...ops.variables import Variable
from ..framework.variables import add_once, model_collections

_RENAMED = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}


def _model_getter(getter: Getter, name: str, collections: Any = None, **options: Any) -> Any:
    scope, slash, last = name.rpartition("/")
    name = scope + slash + _RENAMED.get(last, last)
    return getter(name=name, collections=model_collections(collections), **options)


def model_scope(scope: Any, default_name: str, inputs: Any, reuse: Any) -> variable_scope:
    """A scope in which the variables of `tf.layers` are model variables, with contrib's names."""
    return variable_scope(scope, default_name, [inputs], reuse=reuse, custom_getter=_model_getter)


def collect_variables(collections: Any, variables: Iterable[Variable]) -> None:
    """`collections` lists them for all the variables, or maps a variable's role to its list."""
    for variable in variables:
        last = variable.op.name.rpartition("/")[2]
        role = "weights" if last.endswith("weights") else last
        for name in (collections.get(role) if isinstance(collections, dict) else collections) or ():
            add_once(name, variable)


def collect_named_outputs(collections: Any, alias: str, outputs: Tensor) -> Tensor:
    if collections:
        vars(outputs).setdefault("aliases", []).append(alias.removesuffix("/"))
        add_to_collections(collections, outputs)
    return outputs


def activated(outputs: Tensor, activation_fn: Any, collections: Any, alias: str) -> Tensor:
    """How each layer ends."""
    outputs = outputs if activation_fn is None else activation_fn(outputs)
    return collect_named_outputs(collections, alias, outputs)


def get_tensor_aliases(tensor: Tensor) -> list[str]:
    return getattr(tensor, "aliases", [tensor.name.removesuffix(":0")])


def convert_collection_to_dict(
    collection: str, clear_collection: bool = False
) -> OrderedDict[str, Tensor]:
    tensors = get_collection(collection)
    if clear_collection:
        get_default_graph().clear_collection(collection)
    return OrderedDict((alias, x) for x in tensors for alias in get_tensor_aliases(x))
