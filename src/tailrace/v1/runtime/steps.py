"""Steps: operations that Python carries out, such as taking the next batch or filling a queue.

A run does its steps between Programs, outside the session's lock: see `stages`. Only a step
inside a loop or a branch is called from within the Program, as `tf.py_func` is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from tailrace.engine import Array, Node, Type
from tailrace.executors import peers

from .. import errors
from ..framework import DType, Operation, TensorShape, define_special, record
from .hosted import failure_of, host_outputs

if TYPE_CHECKING:
    from .lowering import Lowering
    from .session import Session

Element: TypeAlias = Sequence[Array]
"""One array for each component. Nobody changes them, so they may be views of anything."""

Kept = TypeVar("Kept")

STEP_TYPES: set[str] = set()


def define_steps(op_types: str) -> None:
    for op_type in op_types.split():
        STEP_TYPES.add(op_type)
        define_special(op_type, "*input:any", _types, differentiable=False)(_within_program)


def record_step(
    op_type: str,
    name: str | None,
    action: Callable[..., Element | None],
    inputs: Iterable[Any] = (),
    dtypes: Sequence[DType] = (),
    shapes: Sequence[Any] | None = None,
) -> Operation:
    """Build a step whose outputs are `action(session, *inputs)`: scalars, if no shapes are given.

    The action reports bad input with a ValueError, or with an OpError that names no operation.
    """
    attrs = {
        "output_types": [dtype.base_dtype for dtype in dtypes],
        "output_shapes": list(map(TensorShape, [[]] * len(dtypes) if shapes is None else shapes)),
    }
    op = record(op_type, name, inputs, action=action, **attrs)
    op.graph.has_steps = True
    return op


def perform(op: Operation, session: Session, arrays: Sequence[Array]) -> Element:
    try:
        return op.attrs["action"](session, *arrays) or ()
    except (ValueError, errors.OpError) as error:
        raise failure_of(op, error) from error.__cause__


def kept(session: Session, owner: object, make: Callable[[], Kept]) -> Kept:
    """What a session keeps for an iterator, a queue or a reader, made when it is first needed."""
    resources = session.state.resources
    found: Kept = resources[owner] if owner in resources else resources.setdefault(owner, make())
    return found


def generator_of(seed: int, seed2: int, *more: int) -> np.random.Generator:
    """From the seeds of a random operation, of which two zeros mean none."""
    entropy = [x % 2**64 for x in (seed, seed2, *more)]
    return np.random.default_rng(entropy if seed or seed2 else list(peers.entropy(16)))


def string(value: bytes) -> Array:
    return np.array(value, object)


def _types(
    *_: Node, output_types: Sequence[DType], output_shapes: Sequence[TensorShape], **__: Any
) -> list[Type]:
    pairs = zip(output_types, output_shapes, strict=True)
    return [Type(dtype.numpy, shape.to_engine()) for dtype, shape in pairs]


def _within_program(lowering: Lowering, op: Operation) -> list[Node]:
    state, types = lowering.state, _types(**op.attrs)
    return host_outputs(lowering, op, lambda x: perform(op, state.session, x), types, may_wait=True)
