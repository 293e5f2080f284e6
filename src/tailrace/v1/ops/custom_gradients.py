"""`tf.custom_gradient`. `tf.gradients` calls the rule that it leaves on an operation."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from ..framework import Operation, Tensor, convert_to_tensor, graph_of, nest, record, user_location
from .creation import zeros_like
from .differentiation import reached_by_gradient

__all__ = ["custom_gradient"]

RULE_NAME = "_gradient_op_type"
"""The attribute by which a saved graph says that a node had a gradient written in Python."""


def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f` gives its result, and a function from the result's gradients to its arguments'."""

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            raise ValueError(f"with tf.custom_gradient, pass {sorted(kwargs)} by position")
        with graph_of(args).as_default() as graph:
            inputs, start = list(map(convert_to_tensor, args)), graph.version
            result, rule = f(*inputs)
            outputs = list(map(convert_to_tensor, nest.flatten(result)))
            variables = _variables(outputs, inputs, graph.get_operations()[start:])
        spec = inspect.getfullargspec(rule)
        if variables and not (spec.varkw or "variables" in spec.args + spec.kwonlyargs):
            names = [x.name for x in variables]
            problem = f"this function uses {names}, so its gradient must take `variables`"
            raise TypeError(user_location().annotate(problem))
        attrs = {RULE_NAME: "CustomGradient"}
        op = record("IdentityN", None, [*outputs, *inputs, *variables], **attrs)
        op.custom_gradient = functools.partial(_call, op, rule, len(outputs), variables)
        return nest.pack_sequence_as(result, op.outputs[: len(outputs)])

    return decorated


def _variables(
    outputs: Sequence[Tensor], inputs: Sequence[Tensor], built: Sequence[Operation]
) -> list[Any]:
    """As in TensorFlow, a resource variable counts if it is read, and another if it has a slope."""
    given = {x.variable for x in inputs}
    read = {x.variable for op in built for x in op.inputs}
    trainable = graph_of(outputs).get_collection("trainable_variables")
    others = [x for x in trainable if x.as_graph_element() not in given]
    used = set(reached_by_gradient(outputs, others, inputs))
    used.update(x for x in others if x.op.attrs["use_resource"] and x.as_graph_element() in read)
    return [x for x in others if x in used]


def _call(
    op: Operation, rule: Callable[..., Any], count: int, variables: list[Any], *found: Tensor | None
) -> list[Any]:
    """The first `count` inputs are the results, and the gradient passes them by."""
    pairs = zip(op.outputs[:count], found, strict=False)
    grads = [zeros_like(x) if grad is None and x.dtype.is_floating else grad for x, grad in pairs]
    returned: Any = rule(*grads, variables=variables) if variables else (rule(*grads), [])
    if not nest.is_sequence(returned) or len(returned) != 2:
        problem = "needs from its custom gradient a pair: for the arguments, and for the variables"
        raise ValueError(op.describe(problem))
    given = list(map(nest.flatten, returned))
    wanted = [len(op.inputs) - count - len(variables), len(variables)]
    for kind, gradients, number in zip(("arguments", "variables"), given, wanted, strict=True):
        if len(gradients) != number:
            problem = f"has {number} {kind}, but its custom gradient gives {len(gradients)} values"
            raise ValueError(op.describe(problem))
    return [*[None] * count, *given[0], *given[1]]


def lost_rule(op: Operation, *_: Tensor | None) -> list[Any]:
    """The true derivative, in its place, would train another model without a word."""
    raise LookupError(op.describe("had a custom gradient, which a saved graph does not hold"))
