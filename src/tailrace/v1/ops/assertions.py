"""Checks that a run makes of its values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from tailrace import engine
from tailrace.engine import Node

from .. import errors
from ..framework import (
    Operation,
    Tensor,
    apply,
    constant_value,
    convert_to_tensor,
    define,
    name_scope,
    record,
)
from ..framework.op_types import like_first
from .elementwise import Binary, equal, greater, greater_equal, less, less_equal, not_equal
from .shaping import rank as rank_of

__all__ = [
    "Assert",
    "assert_equal",
    "assert_greater",
    "assert_greater_equal",
    "assert_less",
    "assert_less_equal",
    "assert_negative",
    "assert_non_negative",
    "assert_non_positive",
    "assert_none_equal",
    "assert_positive",
    "assert_rank",
    "assert_rank_at_least",
    "check_numerics",
    "verify_tensor_all_finite",
]

_SHOWN_BY_DEFAULT = 3


@define("Assert", "condition:any *data:any", effect=True, outputs=0)
def _assert(condition: Node, *data: Node, summarize: int, paired: bool) -> Node:
    """Paired data lines up with the condition, and is shown at the first element that fails."""
    if condition.dtype != bool:
        raise TypeError(f"needs a boolean condition, but got {condition.dtype}")
    words, culprits = [], []
    for node in data:
        if node.dtype.hasobject and node.value is not None:
            text = b" ".join(node.value.flat).decode(errors="replace")
            words.append(text.replace("{", "{{").replace("}", "}}"))
        elif paired or not node.rank:
            words.append("{}")
            culprits.append(node)
        else:
            shown = _first_elements(node, summarize)
            words.append(f"[{' '.join(['{}'] * len(shown))} ...]")
            culprits += shown
    message = " ".join(words) or "the condition is false"
    return engine.check(condition, condition, message if culprits else message.format(), *culprits)


def _first_elements(x: Node, count: int) -> list[Node]:
    """As many of them as every run is certain to have."""
    size = engine.count(x.shape)
    flat = engine.reshape(x, [-1])
    positions = range(min(count, size) if isinstance(size, int) else 0)
    return [engine.reshape(engine.take(flat, 0, position, 1), []) for position in positions]


def Assert(
    condition: Any, data: Sequence[Any], summarize: int | None = None, name: str | None = None
) -> Operation:
    return _assertion(name, condition, data, summarize, paired=False)


def _assertion(
    name: str | None, condition: Any, data: Sequence[Any], summarize: int | None, paired: bool
) -> Operation:
    count = _SHOWN_BY_DEFAULT if summarize is None else summarize
    return record("Assert", name, condition, data, summarize=count, paired=paired)


class Comparison(Protocol):
    def __call__(
        self,
        x: Any,
        y: Any,
        data: Sequence[Any] | None = None,
        summarize: int | None = None,
        message: Any = None,
        name: str | None = None,
    ) -> Operation: ...


def _comparison(default_name: str, compare: Binary, sign: str) -> Comparison:
    def function(
        x: Any,
        y: Any,
        data: Sequence[Any] | None = None,
        summarize: int | None = None,
        message: Any = None,
        name: str | None = None,
    ) -> Operation:
        with name_scope(name, default_name, [x, y]):
            x = convert_to_tensor(x, name="x")
            y = convert_to_tensor(y, name="y", dtype_hint=x.dtype)
            holds = compare(x, y)
            own = [*([] if message is None else [message]), "it is not true that", x, sign, y]
            op = _assertion(None, holds, own if data is None else data, summarize, data is None)
        # As in TensorFlow, what is false already does not wait for a run.
        if (known := constant_value(holds)) is not None and not np.all(known):
            values = f"{constant_value(x)} {sign} {constant_value(y)}"
            problem = f"failed: {message or ''} it is not true that {values}"
            raise errors.InvalidArgumentError(None, op, op.describe(problem))
        return op

    return function


def _against_zero(default_name: str, comparison: Comparison) -> Callable[..., Operation]:
    def function(
        x: Any,
        data: Sequence[Any] | None = None,
        summarize: int | None = None,
        message: Any = None,
        name: str | None = None,
    ) -> Operation:
        return comparison(x, 0, data, summarize, message, name or default_name)

    return function


assert_equal = _comparison("assert_equal", equal, "==")
assert_none_equal = _comparison("assert_none_equal", not_equal, "!=")
assert_less = _comparison("assert_less", less, "<")
assert_less_equal = _comparison("assert_less_equal", less_equal, "<=")
assert_greater = _comparison("assert_greater", greater, ">")
assert_greater_equal = _comparison("assert_greater_equal", greater_equal, ">=")
assert_positive = _against_zero("assert_positive", assert_greater)
assert_negative = _against_zero("assert_negative", assert_less)
assert_non_negative = _against_zero("assert_non_negative", assert_greater_equal)
assert_non_positive = _against_zero("assert_non_positive", assert_less_equal)


def _of_rank(comparison: Comparison) -> Callable[..., Operation]:
    def function(x: Any, rank: Any, *args: Any, **kwargs: Any) -> Operation:
        try:
            return comparison(rank_of(x), rank, *args, **kwargs)
        except errors.InvalidArgumentError as error:  # TensorFlow's class, where shapes show it.
            raise ValueError(f"the rank is wrong: {error.message}") from None

    return function


assert_rank, assert_rank_at_least = _of_rank(assert_equal), _of_rank(assert_greater_equal)


@define("Required", "x holds:any", types=like_first)
def _required(x: Node, holds: Node, *, message: str) -> Node:
    return engine.check(x, holds, message, x)


def required(x: Tensor, holds: Tensor, message: str) -> Tensor:
    """`x`, if each of its elements passes. A {} in the message shows the first that does not."""
    return apply("Required", None, x, holds, message=message)


@define("CheckNumerics", "tensor", effect=True)
def _check_numerics(tensor: Node, *, message: str) -> Node:
    return engine.check(tensor, engine.is_finite(tensor), f"{message}: there is NaN or infinity")


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    return apply("CheckNumerics", name, tensor, message=message)


def verify_tensor_all_finite(t: Any, msg: str, name: str | None = None) -> Tensor:
    return check_numerics(t, msg, name)
