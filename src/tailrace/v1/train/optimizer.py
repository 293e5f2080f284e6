"""What every optimiser does, and plain gradient descent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tailrace.engine import Node

from ..framework import (
    Graph,
    GraphKeys,
    IndexedSlices,
    Operation,
    Tensor,
    control_dependencies,
    convert_to_tensor,
    define,
    get_default_graph,
    init_scope,
    name_scope,
    nest,
    user_location,
)
from ..ops.assignment import assign, assign_add, scatter_sub, shaped_like, write
from ..ops.casting import cast
from ..ops.control import group
from ..ops.differentiation import gradients
from ..ops.segments import unsorted_segment_sum
from ..ops.shaping import size, with_rank
from ..ops.sorting import unique
from ..ops.variables import Variable
from .slots import create_slot, filled_like

__all__ = ["GradientDescentOptimizer", "Optimizer"]


class Optimizer:
    """A subclass gives `_apply_dense`, and the other hooks as it needs them.

    The hooks have TensorFlow's names, because programs define optimisers of their own. All
    gradients are taken before any update, whatever the gating.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = 0, 1, 2

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("an optimizer needs a name")
        self._use_locking, self._name = use_locking, name
        self._slots: dict[str, dict[Variable, Variable]] = {}
        self._non_slot_dict: dict[tuple[str, Graph], Variable] = {}

    def get_name(self) -> str:
        return self._name

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        return self._slots.get(name, {}).get(var)

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """Those that the optimiser keeps for itself in the default graph."""
        own = [
            *self._non_slot_dict.values(),
            *(x for kind in self._slots.values() for x in kind.values()),
        ]
        return sorted((x for x in own if x.graph is get_default_graph()), key=lambda x: x.name)

    def minimize(
        self,
        loss: Any,
        global_step: Variable | None = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Operation:
        pairs = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[tuple[Any, Variable]]:
        """Each variable with its gradient, which is None if the loss does not depend on it."""
        loss = convert_to_tensor(loss() if callable(loss) else loss)
        if not loss.dtype.is_floating:
            raise _mistake(f"the loss must be a float, but is {loss!r}")
        if var_list is None:
            var_list = loss.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        if not (variables := nest.flatten(var_list)):
            raise _mistake("there are no variables to train")
        return list(zip(gradients(loss, variables, [grad_loss]), variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Operation:
        given = list(grads_and_vars)
        pairs = [(gradient, variable) for gradient, variable in given if gradient is not None]
        if not pairs:
            raise _mistake(
                f"there are no gradients for any of {[variable.name for _, variable in given]}: "
                "none passes through argmax, a comparison, rounding or a cast to integers"
            )
        variables = [variable for _, variable in pairs]
        with variables[0].graph.as_default(), init_scope():
            self._create_slots(variables)
        with name_scope(name, self._name, variables) as scope:
            self._prepare()
            updates = [self._update(gradient, variable) for gradient, variable in pairs]
            if global_step is None:
                step = self._finish(updates, scope)
            else:
                with control_dependencies([self._finish(updates, "update")]):
                    step = assign_add(global_step, 1, name=scope).op
        step.graph.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step

    def _update(self, gradient: Any, variable: Variable) -> Any:
        with name_scope(f"update_{variable.op.name}"):
            if isinstance(gradient, IndexedSlices):
                update = self._apply_sparse_duplicate_indices(gradient, variable)
            else:
                update = self._apply_dense(convert_to_tensor(gradient), variable)
            if variable.constraint is None:
                return update
            with control_dependencies([update]):
                return assign(variable, variable.constraint(variable))

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        """Make the variables that the optimiser keeps for itself."""

    def _prepare(self) -> None:
        """Build what the updates share."""

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        """Build the update of one variable."""
        raise NotImplementedError(f"{type(self).__name__} must define _apply_dense")

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        indices, places = unique(grad.indices)
        sums = unsorted_segment_sum(grad.values, places, size(indices))
        return self._apply_sparse(IndexedSlices(sums, indices, grad.dense_shape), var)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        """Build the update from a gradient that has only some rows, each of them once."""
        whole = IndexedSlices(grad.values, grad.indices, var.shape.as_list())
        return self._apply_dense(convert_to_tensor(whole), var)

    def _finish(self, update_ops: Sequence[Any], name_scope: str) -> Operation:
        """Build the operation that stands for the whole step."""
        return group(update_ops, name=name_scope)

    def _get_or_make_slot(self, var: Variable, val: Any, slot_name: str, op_name: str) -> Variable:
        slots = self._slots.setdefault(slot_name, {})
        if var not in slots:
            slots[var] = create_slot(var, val, op_name)
        return slots[var]

    def _filled_slot(self, var: Variable, value: float, slot_name: str, op_name: str) -> Variable:
        return self._get_or_make_slot(var, filled_like(var, value), slot_name, op_name)

    def _zeros_slot(self, var: Variable, slot_name: str, op_name: str) -> Variable:
        return self._filled_slot(var, 0, slot_name, op_name)

    def _create_non_slot_variable(
        self, initial_value: Any, name: str, colocate_with: Variable
    ) -> Variable:
        key = name, colocate_with.graph
        if key not in self._non_slot_dict:
            self._non_slot_dict[key] = Variable(initial_value, trainable=False, name=name)
        return self._non_slot_dict[key]

    def _get_non_slot_variable(self, name: str, graph: Graph | None = None) -> Variable | None:
        return self._non_slot_dict.get((name, graph or get_default_graph()))

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param


def _mistake(message: str) -> ValueError:
    return ValueError(user_location().annotate(message))


@define("ApplyGradientDescent", "var alpha delta", writes=1)
def _gradient_descent(var: Node, alpha: Node, delta: Node) -> Node:
    return var - with_rank(alpha, 0) * shaped_like(var, delta)


class GradientDescentOptimizer(Optimizer):
    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _prepare(self) -> None:
        rate = self._call_if_callable(self._learning_rate)
        self._learning_rate_tensor = convert_to_tensor(rate, name="learning_rate")

    def _apply_dense(self, grad: Tensor, var: Variable) -> Operation:
        rate = cast(self._learning_rate_tensor, var.dtype)
        return write("ApplyGradientDescent", None, var, rate, grad).op

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Operation:
        rate = cast(self._learning_rate_tensor, var.dtype)
        return scatter_sub(var, grad.indices, grad.values * rate).op
