"""A run that has steps, as a sequence of steps and pure stages.

What a step gives is fed to the stages after it, like any value in `feed_dict`. So a training step
that reads from an iterator is the same native call as one that is fed, whatever the batch's shape.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from tailrace.engine import Array, type_of

from ..framework import Operation, Tensor
from .feeds import check_feed, fed_array
from .hosted import DECODERS
from .plan import Stage
from .schedule import Schedule, in_order
from .session import Session
from .steps import STEP_TYPES, perform

Fetch: TypeAlias = Tensor | Operation
Values: TypeAlias = dict[Tensor, Any]

_MOST_DECODERS, _MOST_AROUND_DECODERS = 2, 200


def steps_of(fetches: Sequence[Fetch], fed: Collection[Tensor]) -> list[Operation]:
    return in_order(op for op in Schedule(fetches, set(fed)).live if op.type in STEP_TYPES)


def decoders_of(fetches: Sequence[Fetch], fed: Collection[Tensor]) -> list[Operation]:
    """Those to run as steps, so that a picture is a feed: its size is known, and code can be made.

    The rest is then lowered again for the first few sizes, which a whole model would not repay.
    """
    live = Schedule(fetches, set(fed)).live
    found = [op for op in live if op.type in DECODERS]
    is_light = len(found) <= _MOST_DECODERS and len(live) <= _MOST_AROUND_DECODERS
    # A stage would see the writes of the one before it.
    return found if is_light and not any(op.op_type.writes for op in live) else []


def literal(tensor: Tensor) -> Array | None:
    """A constant's own array, which a Program would copy on each run."""
    is_literal = tensor.op.type == "Const" and not tensor.op.control_inputs
    return tensor.op.attrs["value"] if is_literal else None


def evaluate(session: Session, tensors: Sequence[Tensor]) -> list[Array]:
    """The tensors' values, which must not be changed."""
    computed = [x for x in tensors if literal(x) is None]
    values = dict(zip(computed, Session.run(session, computed) if computed else (), strict=True))
    return [np.asarray(values.get(x, literal(x)), x.node.dtype) for x in tensors]


class StagedPlan:
    """Each operation still runs once: a stage hands on what the later ones need of its work."""

    def __init__(
        self,
        fetches: Sequence[Fetch],
        container: Callable[[list[Any]], Any] | None,
        fed: Sequence[Tensor],
    ) -> None:
        self._fetches, self._container, self._fed = fetches, container, fed
        self._known: set[Fetch] = set(fed)  # The tensors at hand, and the operations that have run.
        self._literals: Values = {}
        self._stages: list[Stage] = []
        self._actions: list[Callable[[Session, Values], None]] = []
        for step in (steps := in_order([*steps_of(fetches, fed), *decoders_of(fetches, fed)])):
            self._add_step(step)
        self._add_stage(fetches)
        consumed = {x for stage in self._stages for x in stage.fed}
        direct = {*fetches, *(x for step in steps for x in step.inputs)}
        wanted = consumed | direct
        for stage in self._stages:
            stage.fetches += [x for x in stage.gives if x in wanted and x not in stage.fetches]
        # A stage checks its own feeds. A step may keep what it is given, so it gets a copy.
        self._unchecked: dict[Tensor, object] = dict.fromkeys(
            x for x in fed if x not in consumed or x in direct
        )
        self._shared = {x for step in steps for x in (*step.inputs, *step.outputs)}

    def _add_step(self, op: Operation) -> None:
        for tensor in op.inputs:
            if tensor not in self._known and (value := literal(tensor)) is not None:
                self._literals[tensor] = value
        self._add_stage([*(x for x in op.inputs if x not in self._literals), *op.control_inputs])
        outputs = [(position, x) for position, x in enumerate(op.outputs) if x not in self._known]
        self._actions.append(functools.partial(_run_step, op, outputs))
        self._known.update([op, *op.outputs])

    def _add_stage(self, fetches: Iterable[Fetch]) -> None:
        pending = [x for x in dict.fromkeys(fetches) if x not in self._known]
        if not pending:
            return
        schedule = Schedule(pending, self._known)
        fed = dict.fromkeys(x for op in schedule.operations for x in op.inputs if x in self._known)
        done = [op for op in in_order(schedule.live) if not _can_repeat(op)]
        gives = [x for op in done for x in op.outputs if x not in self._known]
        earlier = {x for x in self._known if isinstance(x, Operation)}
        stage = Stage(pending, list(fed), earlier, gives)
        self._stages.append(stage)
        self._actions.append(functools.partial(_run_stage, stage))
        self._known.update(done, gives)

    def run(self, session: Session, feed_dict: Mapping[Any, Any]) -> Any:
        values = self._literals.copy()
        if feed_dict:
            values.update(zip(self._fed, feed_dict.values(), strict=True))
            for tensor, last_shape in self._unchecked.items():
                values[tensor] = array = fed_array(tensor, values[tensor]).copy()
                if array.shape != last_shape:
                    check_feed(tensor, type_of(array))
                    self._unchecked[tensor] = array.shape
        for action in self._actions:
            action(session, values)
        results = [
            None if x.__class__ is Operation else self._result(x, values) for x in self._fetches
        ]
        return self._container(results) if self._container else results[0]

    def _result(self, tensor: Any, values: Values) -> Any:
        value = values[tensor]
        if tensor in self._shared and value.__class__ is np.ndarray:
            return value.copy() if value.ndim else value[()]
        return value


def _can_repeat(op: Operation) -> bool:
    """Constants and variables stay what they are in each stage, rather than becoming feeds."""
    if op.op_type.random or op.op_type.effect or op.op_type.writes or not op.outputs:
        return False
    return op.type == "Placeholder" or all(
        x.variable is not None or x.node.value is not None for x in op.outputs
    )


def _run_step(
    op: Operation, outputs: Sequence[tuple[int, Tensor]], session: Session, values: Values
) -> None:
    inputs = [np.asarray(values[x], x.node.dtype) for x in op.inputs] if op.inputs else ()
    decode = DECODERS.get(op.type)
    arrays = decode(op, inputs) if decode else perform(op, session, inputs)
    for position, tensor in outputs:
        values[tensor] = arrays[position]


def _run_stage(stage: Stage, session: Session, values: Values) -> None:
    results = Session.run(session, stage, {x: values[x] for x in stage.fed})
    values.update(zip(stage.fetches, results, strict=True))  # type: ignore[arg-type]
