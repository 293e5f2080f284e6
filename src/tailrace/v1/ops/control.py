"""Operations that compute nothing, but order others or stop gradients."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from typing import Any

from ..framework import (
    Operation,
    Tensor,
    apply,
    control_dependencies,
    define,
    graph_of,
    name_scope,
    nest,
    record,
)
from ..framework.indexed_slices import stored_as, stored_values

__all__ = ["group", "identity", "no_op", "stop_gradient", "tuple"]

define("NoOp", "")(builtins.tuple)
define("Identity", "input")(lambda input: input)
define("IdentityN", "*input:any")(lambda *inputs, **_: inputs)
define("StopGradient", "input", differentiable=False)(lambda input: input)


def no_op(name: str | None = None) -> Operation:
    return record("NoOp", name)


def identity(input: Any, name: str | None = None) -> Tensor:
    return apply("Identity", name, input)


def stop_gradient(input: Any, name: str | None = None) -> Tensor:
    return apply("StopGradient", name, input)


def group(*inputs: Any, name: str | None = None) -> Operation:
    members = nest.flatten(inputs)
    with graph_of(members).as_default(), control_dependencies(members):
        return no_op(name or "group_deps")


def tuple(
    tensors: Sequence[Any], name: str | None = None, control_inputs: Sequence[Any] | None = None
) -> list[Any]:
    """The same tensors, each of which waits for all of them."""
    with name_scope(name, "tuple", tensors):
        gate = group([x for x in tensors if x is not None], control_inputs or [])

        def after(x: Any) -> Any:
            if isinstance(x, Operation):
                return gate
            return (
                None
                if x is None
                else stored_as(x, identity(stored_values(x), "control_dependency"))
            )

        with control_dependencies([gate]):
            return [after(x) for x in tensors]
