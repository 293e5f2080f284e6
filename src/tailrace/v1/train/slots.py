"""Slots: variables that go with another, and are named after it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..framework import Tensor, convert_to_tensor, name_scope
from ..ops.creation import fill
from ..ops.variable_scopes import get_variable_scope
from ..ops.variables import Variable


def create_slot(primary: Any, val: Any, name: str, colocate_with_primary: bool = True) -> Variable:
    """An open variable scope goes before the name even if it is there already, as in TensorFlow."""
    with name_scope("", values=[primary]):
        full_name = get_variable_scope().qualify(f"{primary.op.name}/{name}")
        use_resource = primary.op.attrs.get("use_resource")
        return Variable(val, trainable=False, name=full_name, use_resource=use_resource)


def filled_like(primary: Any, value: float) -> Callable[[], Tensor]:
    """A slot's initial value, to be built only if the slot is."""
    if not primary.shape.is_fully_defined():
        raise ValueError(f"cannot keep a variable beside {primary!r}, whose shape is not known")
    return lambda: fill(primary.shape.as_list(), convert_to_tensor(value, primary.dtype))
