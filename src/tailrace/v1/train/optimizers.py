"""The optimisers that keep slots. Their arithmetic is in `rules`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..framework import (
    OP_TYPES,
    IndexedSlices,
    Operation,
    Tensor,
    control_dependencies,
    convert_to_tensor,
)
from ..ops.assignment import write
from ..ops.casting import cast
from ..ops.control import group
from ..ops.variables import Variable
from . import rules as rules
from .optimizer import Optimizer

__all__ = [
    "AdadeltaOptimizer",
    "AdagradOptimizer",
    "AdamOptimizer",
    "FtrlOptimizer",
    "MomentumOptimizer",
    "ProximalAdagradOptimizer",
    "ProximalGradientDescentOptimizer",
    "RMSPropOptimizer",
]


class RuleOptimizer(Optimizer):
    """Applies a rule to each variable; with a sparse gradient, only to the rows that it has.

    `slots` gives each slot's first value, in the rule's order. `settings` are the rule's scalars,
    by its names for them, and may be numbers, tensors or functions that give them.
    """

    def __init__(
        self, use_locking: bool, name: str, rule: str, slots: dict[str, float], **settings: Any
    ) -> None:
        super().__init__(use_locking, name)
        self._rule, self._slot_values, self._settings = rule, slots, settings
        self._attrs: dict[str, bool] = {}
        self._learning_rate = self._lr = settings["lr"]  # Programs print these, and the tensors.

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for variable in var_list:
            for slot, value in self._slot_values.items():
                self._filled_slot(variable, value, slot, self._name)

    def _prepare(self) -> None:
        self._scalars = {
            key: convert_to_tensor(
                self._call_if_callable(x), name="learning_rate" if key == "lr" else key
            )
            for key, x in self._settings.items()
        }
        self._learning_rate_tensor = self._lr_t = self._scalars["lr"]

    def _apply_dense(self, grad: Tensor, var: Variable) -> Operation:
        return self._apply_rule(f"Apply{self._rule}", var, grad=grad)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        op_type = f"SparseApply{self._rule}"
        return self._apply_rule(op_type, var, grad=grad.values, indices=grad.indices)

    def _apply_rule(self, op_type: str, var: Variable, **inputs: Tensor) -> Operation:
        inputs |= {key: cast(x, var.dtype) for key, x in self._scalars.items()}
        slots = [self.get_slot(var, slot) for slot in self._slot_values]
        others = [inputs[x.name] for x in OP_TYPES[op_type].inputs[1 + len(slots) :]]
        return write(op_type, None, var, *slots, *others, **self._attrs).op


def _require(holds: bool, name: str, value: float, condition: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {condition}, but is {value}")


def _accumulator(initial_value: float) -> dict[str, float]:
    _require(initial_value > 0, "initial_accumulator_value", initial_value, "positive")
    return {"accumulator": initial_value}


class MomentumOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        slots = {"momentum": 0.0}
        super().__init__(use_locking, name, "Momentum", slots, lr=learning_rate, momentum=momentum)
        self._attrs["use_nesterov"] = use_nesterov


class AdagradOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        slots = _accumulator(initial_accumulator_value)
        super().__init__(use_locking, name, "Adagrad", slots, lr=learning_rate)


class AdadeltaOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        slots = {"accum": 0.0, "accum_update": 0.0}
        settings = {"lr": learning_rate, "rho": rho, "epsilon": epsilon}
        super().__init__(use_locking, name, "Adadelta", slots, **settings)


class RMSPropOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        rule, slots = "RMSProp", {"rms": 1.0, "momentum": 0.0}
        if centered:
            rule, slots = "CenteredRMSProp", {"mg": 0.0, **slots}
        settings = {"lr": learning_rate, "rho": decay, "momentum": momentum, "epsilon": epsilon}
        super().__init__(use_locking, name, rule, slots, **settings)

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        """The order of making decides the slots' names, and here it is not the rule's."""
        for variable in var_list:
            self._filled_slot(variable, self._slot_values["rms"], "rms", self._name)
            super()._create_slots([variable])


class AdamOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        settings = {"lr": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(use_locking, name, "Adam", {"m": 0.0, "v": 0.0}, **settings)
        self._beta1, self._beta2, self._epsilon = beta1, beta2, epsilon

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        self._powers = {
            beta: self._create_non_slot_variable(self._settings[beta], f"{beta}_power", var_list[0])
            for beta in ("beta1", "beta2")
        }
        super()._create_slots(var_list)

    def _get_beta_accumulators(self) -> tuple[Variable, ...]:
        return tuple(self._powers.values())

    def _prepare(self) -> None:
        super()._prepare()
        self._scalars |= {f"{beta}_power": x.value() for beta, x in self._powers.items()}

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        """Adam's averages decay, and move the variable, in the rows without a gradient too."""
        return self._apply_sparse(grad, var)

    def _finish(self, update_ops: Sequence[Any], name_scope: str) -> Operation:
        with control_dependencies(update_ops):
            powers = [x.assign(x * self._scalars[beta]) for beta, x in self._powers.items()]
        return group(update_ops, powers, name=name_scope)


class ProximalGradientDescentOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        strengths = {"l1": l1_regularization_strength, "l2": l2_regularization_strength}
        rule = "ProximalGradientDescent"
        super().__init__(use_locking, name, rule, {}, lr=learning_rate, **strengths)


class ProximalAdagradOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        slots = _accumulator(initial_accumulator_value)
        strengths = {"l1": l1_regularization_strength, "l2": l2_regularization_strength}
        super().__init__(use_locking, name, "ProximalAdagrad", slots, lr=learning_rate, **strengths)


class FtrlOptimizer(RuleOptimizer):
    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        slots = {"accum": initial_accumulator_value, "linear": 0.0}
        strengths = {
            "l1": l1_regularization_strength,
            "l2": l2_regularization_strength,
            "l2_shrinkage": l2_shrinkage_regularization_strength,
        }
        _require(learning_rate_power <= 0, "learning_rate_power", learning_rate_power, "at most 0")
        _require(slots["accum"] >= 0, "initial_accumulator_value", slots["accum"], "at least 0")
        for key, strength in strengths.items():
            _require(strength >= 0, f"{key}_regularization_strength", strength, "at least 0")
        settings = {"lr": learning_rate, "lr_power": learning_rate_power, **strengths}
        super().__init__(use_locking, name, "FtrlV2", slots, **settings)
        self._slot_labels = {"accum": accum_name or name, "linear": linear_name or name}

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        for variable in var_list:
            for slot, label in self._slot_labels.items():
                self._filled_slot(variable, self._slot_values[slot], slot, label)
