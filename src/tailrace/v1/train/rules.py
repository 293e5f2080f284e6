"""The arithmetic of each optimiser: from a variable, its slots and a gradient to their next values.

Each rule is elementwise, so that it becomes one loop, and serves for some rows as for them all.
"""

from __future__ import annotations

from collections.abc import Callable

from tailrace import engine
from tailrace.engine import ABS, MAXIMUM, SELECT, SIGN, SQRT, Node

from ..framework import define
from ..ops.assignment import rows_for, shaped_like
from ..ops.shaping import with_rank

Rule = Callable[..., list[Node]]


def _rule(name: str, state: str, others: str) -> Callable[[Rule], Rule]:
    """Define ApplyNAME and SparseApplyNAME. The inputs are in TensorFlow's order."""
    count, position = len(state.split()), others.split().index("grad")

    def enter(rule: Rule) -> Rule:
        def advance(old: list[Node], grad: Node, scalars: list[Node], **attrs: bool) -> list[Node]:
            scalars = [with_rank(x, 0) for x in scalars]
            return rule(*old, *scalars[:position], grad, *scalars[position:], **attrs)

        @define(f"Apply{name}", f"{state} {others}", writes=count)
        def dense(*inputs: Node, **attrs: bool) -> list[Node]:
            old, rest = list(inputs[:count]), list(inputs[count:])
            grad = shaped_like(old[0], rest.pop(position))
            return advance(old, grad, rest, **attrs)

        sparse_inputs = f"{state} {others.replace('grad', 'grad indices:index')}"

        @define(f"SparseApply{name}", sparse_inputs, writes=count)
        def sparse(*inputs: Node, **attrs: bool) -> list[Node]:
            """A repeated row gets the sum of its gradients each time, and so the same result."""
            old, rest = list(inputs[:count]), list(inputs[count:])
            grad, indices = rest.pop(position), with_rank(rest.pop(position), 1)
            size, grad = engine.length(old[0], 0), rows_for(old[0], indices, grad)
            indices = engine.within(indices, size)
            shared = engine.last_occurrences(indices, size)
            sums = engine.GATHER(
                engine.SCATTER_ADD(engine.full_like(grad, 0), shared, grad), shared
            )
            new = advance([engine.GATHER(x, indices) for x in old], sums, rest, **attrs)
            return [engine.SCATTER(x, indices, rows) for x, rows in zip(old, new, strict=True)]

        return rule

    return enter


def _towards(average: Node, value: Node, decay: Node) -> Node:
    return average + (value - average) * (1 - decay)


def _carried(velocity: Node, momentum: Node, step: Node) -> Node:
    """Without momentum, which is the default of RMSProp, the old velocity need not be read."""
    return step if momentum.value == 0 else velocity * momentum + step


@_rule("Momentum", "var accum", "lr grad momentum")
def _momentum(
    var: Node, accum: Node, lr: Node, grad: Node, momentum: Node, *, use_nesterov: bool = False
) -> list[Node]:
    accum = _carried(accum, momentum, grad)
    return [var - lr * (_carried(accum, momentum, grad) if use_nesterov else accum), accum]


@_rule("Adagrad", "var accum", "lr grad")
def _adagrad(var: Node, accum: Node, lr: Node, grad: Node) -> list[Node]:
    accum += grad * grad
    return [var - lr * grad / SQRT(accum), accum]


@_rule("Adadelta", "var accum accum_update", "lr rho epsilon grad")
def _adadelta(
    var: Node, accum: Node, accum_update: Node, lr: Node, rho: Node, epsilon: Node, grad: Node
) -> list[Node]:
    accum = _towards(accum, grad * grad, rho)
    step = SQRT((accum_update + epsilon) / (accum + epsilon)) * grad
    return [var - lr * step, accum, _towards(accum_update, step * step, rho)]


@_rule("RMSProp", "var ms mom", "lr rho momentum epsilon grad")
def _rms_prop(var: Node, ms: Node, mom: Node, *others: Node) -> list[Node]:
    lr, rho, momentum, epsilon, grad = others
    ms = _towards(ms, grad * grad, rho)
    mom = _carried(mom, momentum, lr * grad / SQRT(ms + epsilon))
    return [var - mom, ms, mom]


@_rule("CenteredRMSProp", "var mg ms mom", "lr rho momentum epsilon grad")
def _centered_rms_prop(var: Node, mg: Node, ms: Node, mom: Node, *others: Node) -> list[Node]:
    lr, rho, momentum, epsilon, grad = others
    mg, ms = _towards(mg, grad, rho), _towards(ms, grad * grad, rho)
    mom = _carried(mom, momentum, lr * grad / SQRT(ms - mg * mg + epsilon))
    return [var - mom, mg, ms, mom]


@_rule("Adam", "var m v", "beta1_power beta2_power lr beta1 beta2 epsilon grad")
def _adam(var: Node, m: Node, v: Node, *others: Node, use_nesterov: bool = False) -> list[Node]:
    beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad = others
    m, v = _towards(m, grad, beta1), _towards(v, grad * grad, beta2)
    rate = lr * SQRT(1 - beta2_power) / (1 - beta1_power)
    direction = _towards(m, grad, beta1) if use_nesterov else m
    return [var - direction * rate / (SQRT(v) + epsilon), m, v]


def _shrunk(x: Node, by: Node) -> Node:
    return SIGN(x) * MAXIMUM(ABS(x) - by, 0)


@_rule("ProximalGradientDescent", "var", "lr l1 l2 grad")
def _proximal_descent(var: Node, lr: Node, l1: Node, l2: Node, grad: Node) -> list[Node]:
    return [_shrunk(var - lr * grad, lr * l1) / (1 + lr * l2)]


@_rule("ProximalAdagrad", "var accum", "lr l1 l2 grad")
def _proximal_adagrad(
    var: Node, accum: Node, lr: Node, l1: Node, l2: Node, grad: Node
) -> list[Node]:
    accum += grad * grad
    return [*_proximal_descent(var, lr / SQRT(accum), l1, l2, grad), accum]


@_rule("FtrlV2", "var accum linear", "grad lr l1 l2 l2_shrinkage lr_power")
def _ftrl(var: Node, accum: Node, linear: Node, *others: Node) -> list[Node]:
    grad, lr, l1, l2, l2_shrinkage, lr_power = others
    new_accum = accum + grad * grad
    before, after = (
        SQRT(x) if lr_power.value == -0.5 else engine.POWER(x, -lr_power)
        for x in (accum, new_accum)
    )
    linear += grad + 2 * l2_shrinkage * var - (after - before) / lr * var
    weights = -_shrunk(linear, l1) / (after / lr + 2 * l2)
    return [SELECT(ABS(linear) <= l1, 0, weights), new_accum, linear]
