"""Operations that Python computes from their inputs alone, such as the encoding of a summary.

Where one is fetched, its inputs are fetched in its place and it is computed after the run. So the
Program holds no call to Python, and a training step beside it is still one native call.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Type

from .. import errors
from ..framework import Operation, Tensor, define_special

if TYPE_CHECKING:
    from .lowering import Lowering

Container: TypeAlias = Callable[[list[Any]], Any]

_FUNCTIONS: dict[str, Callable[..., bytes]] = {}
_STRING = Type(np.dtype(object), ())


def define_encoding(op_type: str, inputs: str, function: Callable[..., bytes]) -> None:
    """Enter an op type whose output is the string `function(*values, **attrs)`.

    The function must take a scalar whether it is bare or in an array.
    """
    _FUNCTIONS[op_type] = function
    define_special(op_type, inputs, lambda *_, **__: _STRING, differentiable=False)(_within_run)


def _within_run(lowering: Lowering, op: Operation) -> Node:
    return engine.host(lambda *x: np.array(_compute(op, x), object), _STRING, *lowering.inputs(op))


def _compute(op: Operation, values: Sequence[Any]) -> bytes:
    try:
        return _FUNCTIONS[op.type](*values, **op.attrs)
    except ValueError as error:
        raise errors.InvalidArgumentError(None, op, op.describe(f"failed: {error}")) from None


def _compute_from(op: Operation, getters: Sequence[Container], values: list[Any]) -> bytes:
    return _compute(op, [get(values) for get in getters])


def postpone_encodings(
    fetches: Sequence[Tensor | Operation], container: Container | None, fed: Collection[Tensor]
) -> tuple[Sequence[Tensor | Operation], Container | None]:
    """What to fetch instead, and what makes the caller's result of those values."""

    def can_wait(x: Tensor | Operation) -> bool:
        if not isinstance(x, Tensor) or x.op.type not in _FUNCTIONS or x in fed:
            return False
        # Fetched by itself, a variable would come back updated.
        return not x.op.control_inputs and all(y.variable is None for y in x.op.inputs)

    if not any(map(can_wait, fetches)):
        return fetches, container
    places: dict[Tensor | Operation, int] = {}

    def getter(x: Tensor | Operation) -> Container:
        if isinstance(x, Tensor) and can_wait(x):
            return functools.partial(_compute_from, x.op, list(map(input_getter, x.op.inputs)))
        return operator.itemgetter(places.setdefault(x, len(places)))

    def input_getter(x: Tensor) -> Container:
        """A tag stays out of the Program, since native code holds no strings."""
        if x.op.type == "Const" and not x.op.control_inputs and x not in fed:
            return lambda _: x.op.attrs["value"]
        return getter(x)

    getters, pack = list(map(getter, fetches)), container or operator.itemgetter(0)
    return list(places), lambda values: pack([get(values) for get in getters])
