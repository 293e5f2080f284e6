"""The cross-entropies took (logits, labels) by position until 1.0, and then only by name."""

from __future__ import annotations

from typing import Any

from ..framework import Symbolic, user_location
from ..ops.differentiation import reached_by_gradient
from ..ops.variables import trainable_variables


def labels_and_logits(function: str, first: Any, labels: Any, logits: Any) -> tuple[Any, Any]:
    """Sort out a function's three leading arguments.

    Later releases put the labels first, so a call by position is taken only where the tensors
    themselves show which is which.
    """
    if first is None:
        if labels is None or logits is None:
            raise ValueError(user_location().annotate(f"{function} needs labels= and logits="))
        return labels, logits
    if logits is None and labels is not None:
        is_trained = _is_trained(first) and not _is_trained(labels)
        if is_trained or (_is_integer(labels) and not _is_integer(first)):
            return labels, first
        if _is_integer(first) and not _is_integer(labels):
            return first, labels
    a, b = (getattr(x, "name", default) for x, default in [(first, "a"), (labels, "b")])
    raise ValueError(
        user_location().annotate(
            f"{function} needs named arguments here, since their order changed in TensorFlow 1.0. "
            f"The old reading is (logits={a}, labels={b}), and the new (labels={a}, logits={b})"
        )
    )


def _is_integer(value: Any) -> bool:
    return isinstance(value, Symbolic) and value.dtype.is_integer


def _is_trained(value: Any) -> bool:
    return isinstance(value, Symbolic) and bool(
        reached_by_gradient([value.as_tensor()], trainable_variables())
    )
