"""A whole training step in one call: contrib's `optimize_loss` and slim's `create_train_op`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from tailrace import v1

from ... import train
from ...framework import (
    GraphKeys,
    Tensor,
    add_to_collection,
    control_dependencies,
    convert_to_tensor,
    get_collection,
    name_scope,
)
from ...framework.indexed_slices import stored_as, stored_values
from ...ops.assertions import check_numerics as checked
from ...ops.clipping import clip_by_global_norm, clip_by_norm, global_norm
from ...ops.control import identity
from ...ops.initialization import Constant
from ...ops.random import truncated_normal
from ...ops.sharing import get_variable
from ...ops.variable_scopes import variable_scope
from ...ops.variables import Variable

__all__ = ["OPTIMIZER_CLS_NAMES", "OPTIMIZER_SUMMARIES", "optimize_loss"]

Gradients: TypeAlias = list[tuple[Any, Variable]]

OPTIMIZER_CLS_NAMES: dict[str, Callable[..., train.Optimizer]] = {
    "Adagrad": train.AdagradOptimizer,
    "Adam": train.AdamOptimizer,
    "Ftrl": train.FtrlOptimizer,
    "Momentum": functools.partial(train.MomentumOptimizer, momentum=0.9),
    "RMSProp": train.RMSPropOptimizer,
    "SGD": train.GradientDescentOptimizer,
}
OPTIMIZER_SUMMARIES = [
    "learning_rate",
    "loss",
    "gradients",
    "gradient_norm",
    "global_gradient_norm",
]
_GLOBAL_STEP = object()  # None is taken: it means that no step is counted.


def _after(operations: Iterable[Any], value: Any) -> Tensor:
    with control_dependencies(operations):
        return identity(value, "control_dependency")


def _updated(loss: Any, update_ops: Iterable[Any] | None) -> Tensor:
    updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else list(update_ops)
    return _after(updates, loss) if updates else convert_to_tensor(loss)


def _each(gradients: Gradients, change: Callable[[Any, Variable], Any]) -> Gradients:
    return [(None if x is None else change(x, variable), variable) for x, variable in gradients]


def multiply_gradients(
    grads_and_vars: Gradients, gradient_multipliers: Mapping[Any, Any]
) -> Gradients:
    """The keys are variables or their names."""

    def multiplied(gradient: Any, variable: Variable) -> Any:
        for key in (variable, variable.name, variable.op.name):
            if key in gradient_multipliers:
                return stored_as(
                    gradient, convert_to_tensor(stored_values(gradient)) * gradient_multipliers[key]
                )
        return gradient

    return _each(grads_and_vars, multiplied)


def clip_gradient_norms(gradients_to_variables: Gradients, max_norm: Any) -> Gradients:
    return _each(gradients_to_variables, lambda gradient, _: clip_by_norm(gradient, max_norm))


def _as_optimizer(optimizer: Any, rate: Any) -> train.Optimizer:
    if isinstance(optimizer, train.Optimizer):
        return optimizer
    if isinstance(optimizer, str):
        if optimizer not in OPTIMIZER_CLS_NAMES or rate is None:
            names = ", ".join(OPTIMIZER_CLS_NAMES)
            raise ValueError(f"needs a learning rate and one of {names}, not {optimizer!r}")
        optimizer = OPTIMIZER_CLS_NAMES[optimizer]
    made: train.Optimizer = optimizer() if rate is None else optimizer(rate)
    return made


def optimize_loss(
    loss: Any,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: float | None = None,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Callable[[Any, Any], Any] | None = None,
    update_ops: Iterable[Any] | None = None,
    variables: Sequence[Variable] | None = None,
    name: str | None = None,
    summaries: Sequence[str] | None = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Tensor:
    """The loss, which takes a step when it is computed."""
    shown = {"loss", "learning_rate", "global_gradient_norm"} if summaries is None else {*summaries}
    if unknown := shown.difference(OPTIMIZER_SUMMARIES):
        raise ValueError(f"summaries must be among {OPTIMIZER_SUMMARIES}, unlike {unknown}")
    shows_norm = bool(shown & {"global_gradient_norm", "gradient_norm"})
    step = train.get_global_step() if global_step is None else global_step
    with variable_scope(name, "OptimizeLoss", [loss, step]):
        loss, rate = _updated(loss, update_ops), learning_rate
        if isinstance(rate, float):
            rate = get_variable("learning_rate", [], initializer=Constant(rate), trainable=False)
        if rate is not None and learning_rate_decay_fn is not None:
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in shown:
                v1.summary.scalar("learning_rate", rate)
        optimizer = _as_optimizer(optimizer, rate)
        gradients = optimizer.compute_gradients(loss, variables)
        if (scale := gradient_noise_scale) is not None:
            gradients = _each(gradients, lambda x, v: truncated_normal(v.shape) * scale + x)
        gradients = multiply_gradients(gradients, gradient_multipliers or {})
        if shows_norm:
            v1.summary.scalar("global_norm/gradient_norm", global_norm(x for x, _ in gradients))
        if callable(clip_gradients):
            gradients = clip_gradients(gradients)
        elif clip_gradients is not None:
            clipped, _ = clip_by_global_norm([x for x, _ in gradients], clip_gradients)
            gradients = [(x, pair[1]) for x, pair in zip(clipped, gradients, strict=True)]
        if "loss" in shown:
            v1.summary.scalar("loss", loss)
        _summarize(gradients, shown)
        if shows_norm and clip_gradients is not None:
            v1.summary.scalar(
                "global_norm/clipped_gradient_norm", global_norm(x for x, _ in gradients)
            )
        counted = step if increment_global_step else None
        return _after([optimizer.apply_gradients(gradients, counted, "train")], loss)


def _summarize(gradients: Gradients, shown: set[str]) -> None:
    for gradient, variable in gradients:
        label = variable.name.replace(":", "_")
        if gradient is not None and "gradients" in shown:
            v1.summary.histogram(f"gradients/{label}", getattr(gradient, "values", gradient))
        if gradient is not None and "gradient_norm" in shown:
            v1.summary.scalar(f"gradient_norm/{label}", global_norm([gradient]))


def create_train_op(
    total_loss: Any,
    optimizer: train.Optimizer,
    global_step: Any = _GLOBAL_STEP,
    update_ops: Iterable[Any] | None = None,
    variables_to_train: Sequence[Variable] | None = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = train.Optimizer.GATE_OP,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Mapping[Any, Any] | None = None,
    check_numerics: bool = True,
) -> Tensor:
    """The loss, which takes a step when it is computed."""
    step = train.get_or_create_global_step() if global_step is _GLOBAL_STEP else global_step
    loss = _updated(total_loss, update_ops)
    gradients = optimizer.compute_gradients(loss, variables_to_train)
    gradients = multiply_gradients(gradients, gradient_multipliers or {})
    if clip_gradient_norm > 0:
        gradients = clip_gradient_norms(gradients, clip_gradient_norm)
    if summarize_gradients:
        with name_scope("summarize_grads"):
            _summarize(gradients, {"gradients", "gradient_norm"})
    applied = optimizer.apply_gradients(gradients, step)
    with name_scope("train_op"):
        result = _after([applied], checked(loss, "the loss") if check_numerics else loss)
    add_to_collection(GraphKeys.TRAIN_OP, result)
    return result
