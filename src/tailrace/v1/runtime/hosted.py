"""Op types whose meaning is a Python function of arrays, called in the middle of a run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from tailrace import engine
from tailrace.engine import Array, Node, Type

from .. import errors
from ..framework import Operation, define_special
from ..framework.op_types import Typing

if TYPE_CHECKING:
    from .lowering import Lowering

Meaning = TypeVar("Meaning", bound=Callable[..., Any])

STRING = np.dtype(object)

ROW_WISE: dict[str, Callable[..., Any]] = {}
"""Meanings that take many values of the first input, stacked, and give their results stacked."""

DECODERS: dict[str, Callable[[Operation, Sequence[Array]], list[Array]]] = {}
"""Op types that turn bytes into an array of any shape, and how to call them outside a Program."""


def host_outputs(
    lowering: Lowering,
    op: Operation,
    function: Callable[[Sequence[Array]], Sequence[Array]],
    types: Sequence[Type],
    may_wait: bool = False,
) -> list[Node]:
    """The results of `function` on the operation's inputs. A type may leave even its rank open.

    If it `may_wait` for another thread, then other threads' runs go ahead meanwhile.
    """
    prober, turns = lowering.state.prober, lowering.state.turns

    def call(*arrays: Array) -> Any:
        work = functools.partial(function, arrays)
        return prober.call_once(op, functools.partial(turns.step_aside, work) if may_wait else work)

    bundle = engine.host(call, engine.BUNDLE, *lowering.inputs(op))
    lowering.take_on(op, [bundle], {})
    return engine.parts(bundle, types)


def failure_of(op: Operation, error: ValueError | errors.OpError) -> errors.OpError:
    """The error as this operation's, unless it is another's already."""
    if isinstance(error, errors.OpError) and error.op is not None:
        return error
    kind = type(error) if isinstance(error, errors.OpError) else errors.InvalidArgumentError
    return kind(None, op, op.describe(f"failed: {error}"))


def define_host(
    op_type: str,
    inputs: str,
    types: Typing,
    *,
    stateful: bool = False,
    row_wise: bool = False,
    decoder: bool = False,
) -> Callable[[Meaning], Meaning]:
    """Enter a meaning, (*arrays, **attrs) -> values, in the table of op types.

    It gives one value where `types` gives one type, and a list where that gives a list. Its
    ValueError becomes an InvalidArgumentError. If `stateful`, its first argument is the dict in
    which the session keeps what is no variable.
    """

    def enter(meaning: Meaning) -> Meaning:
        if row_wise:
            ROW_WISE[op_type] = meaning
        if decoder:
            DECODERS[op_type] = functools.partial(_decoded, meaning)

        @define_special(op_type, inputs, types, differentiable=False)
        def compose(lowering: Lowering, op: Operation) -> list[Node]:
            wanted = types(*lowering.inputs(op), **op.attrs)
            listed = [wanted] if isinstance(wanted, Type) else wanted
            leading = [lowering.state.resources] if stateful else []

            def call(arrays: Sequence[Array]) -> list[Array]:
                try:
                    found = meaning(*leading, *arrays, **op.attrs)
                except (ValueError, errors.OpError) as error:
                    raise failure_of(op, error) from None
                values = [found] if isinstance(wanted, Type) else found
                return [np.asarray(x, y.dtype) for x, y in zip(values, listed, strict=True)]

            return host_outputs(lowering, op, call, listed)

        return meaning

    return enter


def _decoded(meaning: Callable[..., Array], op: Operation, arrays: Sequence[Array]) -> list[Array]:
    try:
        array, tensor = meaning(*arrays, **op.attrs), op.outputs[0]
        if tensor.has_declared_shape and not tensor.shape.is_compatible_with(array.shape):
            raise ValueError(f"its shape was set to {tensor.shape}, but is {array.shape}")
    except ValueError as error:
        raise failure_of(op, error) from None
    return [array]


def strings(x: Node) -> Node:
    if x.dtype != STRING:
        raise TypeError(f"needs strings, but got {x.dtype}")
    return x


def from_strings(dtype: DTypeLike) -> Typing:
    """One result for each string of the first input."""
    return lambda x, *_, **__: Type(np.dtype(dtype), strings(x).type.shape)


def one_string(array: Array) -> bytes:
    if array.ndim:
        raise ValueError(f"needs one string, but got the shape {list(array.shape)}")
    value: bytes = array.item()
    return value


def each(function: Callable[[Any], Any], array: Array, dtype: DTypeLike = STRING) -> Array:
    """`function` of every element, in the same shape."""
    return np.array(list(map(function, array.ravel().tolist())), dtype).reshape(array.shape)
