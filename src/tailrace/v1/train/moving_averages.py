"""Exponential moving averages of variables and tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..framework import (
    GraphKeys,
    Operation,
    Tensor,
    add_to_collection,
    convert_to_tensor,
    get_default_graph,
    init_scope,
    name_scope,
)
from ..ops.assignment import assign, assign_add, assign_sub
from ..ops.casting import cast
from ..ops.control import group
from ..ops.elementwise import minimum
from ..ops.initialization import Zeros
from ..ops.sharing import get_variable
from ..ops.variable_scopes import AUTO_REUSE, get_variable_scope, variable_scope
from ..ops.variables import (
    Variable,
    global_variables,
    moving_average_variables,
    trainable_variables,
)
from .slots import create_slot, filled_like

__all__ = ["ExponentialMovingAverage"]


def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Tensor:
    """Move the variable towards the value. Debiased, it owes nothing to where it started."""
    with name_scope(name, "AssignMovingAvg", [variable, value, decay]) as scope:
        weight = cast(convert_to_tensor(1.0 - decay, name="decay"), variable.dtype)
        if not zero_debias:
            return assign_sub(variable, (variable - value) * weight, name=scope)
        with variable_scope(variable.op.name) as own:
            biased = _zeros("biased", variable.shape, variable.dtype, own.reuse)
            count = _zeros("local_step", [], variable.dtype, own.reuse)
            average = assign_sub(biased, (biased - value) * weight)
            debiased = average / (1 - (1 - weight) ** assign_add(count, 1))
            return assign(variable, debiased, name=get_default_graph().get_name_scope() + "/")


def _zeros(name: str, shape: Any, dtype: Any, reuse: Any) -> Variable:
    """A variable of the open scope. Unless that reuses, each call makes another."""
    with variable_scope(
        get_variable_scope(), reuse=AUTO_REUSE, auxiliary_name_scope=False
    ) as scope:
        taken = [] if reuse else scope.get_collection(GraphKeys.GLOBAL_VARIABLES)
        number = sum(x.name.startswith(scope.qualify(name)) for x in taken)
        unique = f"{name}_{number}" if number else name
        return get_variable(unique, shape, dtype, Zeros(), trainable=False)


class ExponentialMovingAverage:
    """The average of a variable starts at its initial value, and that of a tensor at zero."""

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay, self._num_updates, self._zero_debias = decay, num_updates, zero_debias
        self._averages: dict[Any, Variable] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> Operation:
        followed = trainable_variables() if var_list is None else list(var_list)
        for x in followed:
            if x not in self._averages:
                self._averages[x] = self._new_average(x)
        with name_scope(self.name, values=followed) as scope:
            decay = convert_to_tensor(self._decay, name="decay")
            if self._num_updates is not None:
                count = cast(self._num_updates, decay.dtype)
                decay = minimum(decay, (1 + count) / (10 + count))
            updates = [
                assign_moving_average(
                    self._averages[x], x, decay, self._zero_debias and not isinstance(x, Variable)
                )
                for x in followed
            ]
            return group(updates, name=scope)

    def _new_average(self, x: Any) -> Variable:
        if not x.dtype.is_floating:
            raise TypeError(f"only floats have a moving average, and {x!r} holds none")
        with x.graph.as_default(), init_scope():
            if not isinstance(x, Variable):
                return create_slot(x, filled_like(x, 0), self.name)
            add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, x)
            return create_slot(x, x.initialized_value(), self.name)

    def average(self, var: Any) -> Variable | None:
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        if var in self._averages:
            return self._averages[var].op.name
        return get_default_graph().unique_name(f"{var.op.name}/{self.name}", mark_as_used=False)

    def variables_to_restore(
        self, moving_avg_variables: Iterable[Variable] | None = None
    ) -> dict[str, Variable]:
        """For a Saver: averaged variables under their averages' names, the rest under their own."""
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + moving_average_variables()
        averaged = dict.fromkeys(moving_avg_variables)
        others = {x.op.name: x for x in global_variables() if x not in averaged}
        return others | {self.average_name(x): x for x in averaged}
