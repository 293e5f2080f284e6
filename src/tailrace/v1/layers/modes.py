"""Layers that act otherwise while training.

A flag that is a tensor chooses between values and makes no branch, so that the step stays one
piece of native code.
"""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import Node

from ..framework import Symbolic, Tensor, apply, constant_value, define
from ..ops.shaping import with_rank


def is_always(training: Any) -> bool | None:
    """The flag, or None if only a run will tell."""
    value = constant_value(training)
    return None if value is None and isinstance(training, Symbolic) else bool(value)


@define("WhileTraining", "training:any value otherwise", types=lambda _, value, __: value.type)
def _while_training(training: Node, value: Node, otherwise: Node) -> Node:
    flag = engine.cast(with_rank(training, 0), bool)
    if flag.value is not None:
        return value if flag.value else otherwise
    return engine.SELECT(flag, value, otherwise)


def while_training(training: Any, value: Any, otherwise: Any) -> Tensor:
    """The two have one shape, and both are computed."""
    return apply("WhileTraining", None, training, value, otherwise)
