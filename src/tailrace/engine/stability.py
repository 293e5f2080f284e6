"""Rewrites of formulas that people write by hand and that overflow as written.

They run before differentiation, because it is mostly the gradients that turn into NaN.
"""

from __future__ import annotations

from . import arrangement as arrange
from . import elementwise as each
from .control import STOP_GRADIENT, WATCH
from .node import Node
from .rewriting import Rewriter, is_number, same_shape


def stabiliser() -> Rewriter:
    return Rewriter([logistic_quotient, shifted_softmax, log_of_logistic, log_of_softmax])


def _is_one(node: Node) -> bool:
    return is_number(node.inputs[0] if node.primitive is arrange.BROADCAST else node, 1)


def _keeps_shape(part: Node, whole: Node) -> bool:
    """Whether an elementwise node's other operands leave the shape of `part` as it is."""
    return same_shape(part, whole) or all(x is part or x.type.shape == () for x in whole.inputs)


def _one_plus_exp(node: Node) -> Node | None:
    """z, if the node is 1 + exp(z)."""
    if node.primitive is each.ADD:
        for one, power in (node.inputs, node.inputs[::-1]):
            if _is_one(one) and power.primitive is each.EXP and _keeps_shape(power, node):
                return power.inputs[0]
    return None


def _negated(node: Node) -> Node:
    return node.inputs[0] if node.primitive is each.NEGATIVE else -node


def logistic_quotient(node: Node) -> Node | None:
    """a / (1 + exp(z)) is a * sigmoid(-z), and exp(z) / (1 + exp(z)) is sigmoid(z)."""
    match node:
        case Node(each.DIVIDE, [above, below]) if (z := _one_plus_exp(below)) is not None:
            if above.primitive is each.EXP and above.inputs[0] is z:
                return each.SIGMOID(z)
            logistic = each.SIGMOID(_negated(z))
            return logistic if _is_one(above) and _keeps_shape(below, node) else above * logistic
    return None


def log_of_logistic(node: Node) -> Node | None:
    """log(sigmoid(z)), log(1 - sigmoid(z)) and log(1 + exp(z)) are each a softplus."""
    match node:
        case Node(each.LOG, [Node(each.SIGMOID, [z])]):
            return -each.SOFTPLUS(_negated(z))
        case Node(each.LOG, [Node(each.SUBTRACT, [one, Node(each.SIGMOID, [z]) as p]) as rest]):
            if _is_one(one) and _keeps_shape(p, rest):
                return -each.SOFTPLUS(z)
        case Node(each.LOG, [x]) if (power := _one_plus_exp(x)) is not None:
            return each.SOFTPLUS(power)
        case Node(each.LOG1P, [Node(each.EXP, [z])]):
            return each.SOFTPLUS(z)
    return None


def _below_peak(z: Node, axes: arrange.Axes) -> Node:
    if z.value is not None:
        z = WATCH(z)  # Folded now, a softmax could underflow before its logarithm is seen.
    return z - STOP_GRADIENT(arrange.reduce(arrange.MAX, z, axes, keepdims=True))


def softmax(z: Node, axes: arrange.Axes = -1) -> Node:
    powers = each.EXP(_below_peak(z, axes))
    return powers * (1 / arrange.reduce(arrange.SUM, powers, axes, keepdims=True))


def log_softmax(z: Node, axes: arrange.Axes = -1) -> Node:
    shifted = _below_peak(z, axes)
    return shifted - each.LOG(arrange.reduce(arrange.SUM, each.EXP(shifted), axes, keepdims=True))


def shifted_softmax(node: Node) -> Node | None:
    """exp(z) / sum(exp(z)) is the softmax, which takes the largest z off first."""
    match node:
        case Node(each.DIVIDE, [Node(each.EXP, [z]), below]) if z.type.shape is not None:
            total = below.inputs[0] if below.primitive is arrange.RESHAPE else below
            match total:
                case Node(arrange.SUM, [Node(each.EXP, [same])]) if same is z:
                    axes = total.attrs["axes"]
                    kept = tuple(1 if axis in axes else dim for axis, dim in enumerate(z.shape))
                    if (1,) * (z.rank - below.rank) + below.shape == kept:
                        return softmax(z, axes)
    return None


def log_of_softmax(node: Node) -> Node | None:
    """log(exp(z) * (1 / total)) is z - log(total)."""
    match node:
        case Node(
            each.LOG, [Node(each.MULTIPLY, [Node(each.EXP, [z]), Node(each.DIVIDE, [one, total])])]
        ) if one.type.shape == () and _is_one(one):
            return z - each.LOG(total)
    return None
