"""What every optimiser does, and plain gradient descent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from tailrace.engine import Node

from ..framework import (
    GraphKeys,
    Operation,
    Tensor,
    control_dependencies,
    convert_to_tensor,
    define,
    init_scope,
    name_scope,
    nest,
    user_location,
)
from ..ops.assignment import assign, assign_add, shaped_like, write
from ..ops.casting import cast
from ..ops.control import group
from ..ops.differentiation import gradients
from ..ops.shaping import with_rank
from ..ops.variables import Variable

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

    def get_name(self) -> str:
        return self._name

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

    def _finish(self, update_ops: Sequence[Any], name_scope: str) -> Operation:
        """Build the operation that stands for the whole step."""
        return group(update_ops, name=name_scope)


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
        rate = self._learning_rate() if callable(self._learning_rate) else self._learning_rate
        self._learning_rate_tensor = convert_to_tensor(rate, name="learning_rate")

    def _apply_dense(self, grad: Tensor, var: Variable) -> Operation:
        rate = cast(self._learning_rate_tensor, var.dtype)
        return write("ApplyGradientDescent", None, var, rate, grad).op
