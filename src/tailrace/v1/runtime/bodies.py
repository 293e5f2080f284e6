"""The bodies of loops and branches.

Operations that are built in a body go into the graph like any others. The operation that holds
the body takes all that they use from outside as its inputs, and lowers them whenever the engine
asks, with the variables that they write and their random streams as further arguments and results.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from tailrace import engine
from tailrace.engine import Node, Outcome, Type

from ..framework import Operation, Tensor, control_dependencies, define_special, record
from .lowering import Lowering
from .probing import RanksNeeded
from .schedule import Schedule, in_order, written_variables

_ALWAYS_OUTSIDE = ("Placeholder", "PlaceholderWithDefault", "VariableV2")


@define_special("Arguments", "", lambda types: types)
def _arguments(lowering: Lowering, op: Operation) -> NoReturn:
    raise ValueError(
        "opens a loop or a branch, but this run needs something from inside it. Return that from "
        "the function, and use the result of the loop or the branch."
    )


class Body:
    """The operations from `entry`, whose outputs are the arguments, to the results."""

    @classmethod
    def build(
        cls, function: Callable[[list[Tensor]], list[Tensor]], types: Sequence[Type] = ()
    ) -> Body:
        """What a function builds from arguments of the given types."""
        entry = record("Arguments", None, types=list(types))
        return cls(entry, function(entry.outputs))

    def __init__(self, entry: Operation, results: list[Tensor]) -> None:
        self.entry, self.results = entry, results
        self.members = {x.op for x in self.results}
        self.captured: dict[Tensor, None] = {}
        self.waits_for: dict[Operation, None] = {}
        self._repeated: set[Operation] = set()
        self._find_members()
        self.schedule = _BodySchedule(self)
        self.written: list[Tensor] = []
        self.random: list[Operation] = []
        self.hidden = set(self.schedule.live)  # These and the random ones include nested bodies'.
        for op in self.schedule.operations:
            self.random += [op] if op.op_type.random else []
            for body in op.attrs.get("bodies", ()):
                self.random += body.random
                self.hidden |= set(filter(self.is_own, body.hidden))
            if op.op_type.writes:
                self.written += written_variables(op)
                if entry not in op.control_inputs:
                    op.control_inputs.append(entry)  # So that it cannot be run from outside too.

    def is_own(self, op: Operation) -> bool:
        return op.index >= self.entry.index and op.type not in _ALWAYS_OUTSIDE

    def _find_members(self) -> None:
        """Latest first, so that a gradient is met before the operations that it passes through."""
        pending = set(self.members)
        while pending:
            pending.remove(op := max(pending, key=lambda op: op.index))
            self.members.add(op)
            if op.type == "Gradient":
                # Its way from the sources may start outside: that part is composed here again.
                path = op.attrs["path"]
                self._repeated |= {x.op for x in path if not path.isdisjoint(x.op.inputs)}
            for tensor in op.inputs:
                if tensor.variable is None and (
                    self.is_own(tensor.op) or tensor.op in self._repeated
                ):
                    pending.add(tensor.op)
                else:
                    self.captured[tensor if tensor.variable is None else tensor.variable] = None
            for control in op.control_inputs:
                if self.is_own(control) and not control.is_initializer:
                    pending.add(control)
                else:
                    self.waits_for[control] = None


class _BodySchedule(Schedule):
    def __init__(self, body: Body) -> None:
        self._members = body.members
        super().__init__(body.results, ())
        self.live = set(filter(body.is_own, self.live))

    def _parents(self, op: Operation) -> Iterator[Operation]:
        return (parent for parent in super()._parents(op) if parent in self._members)


def _written(bodies: Sequence[Body]) -> list[Tensor]:
    return list(dict.fromkeys(x for body in bodies for x in body.written))


def captured_by(bodies: Sequence[Body]) -> list[Tensor]:
    """The inputs, after its arguments, of an operation that holds these bodies."""
    return list(dict.fromkeys([*_written(bodies), *(x for body in bodies for x in body.captured)]))


def result_types(*_: Node, types: Sequence[Type], bodies: Sequence[Body], **__: Any) -> list[Type]:
    """Of an operation that holds bodies: its own results, then the variables' new values."""
    return [*types, *(x.node.type for x in _written(bodies))]


def enclose(
    op_type: str,
    arguments: Sequence[Tensor],
    bodies: Sequence[Body],
    types: Sequence[Type],
    label: str,
    **attrs: Any,
) -> list[Tensor]:
    """Record an operation that holds bodies. Its results, named `label`, wait for its writes."""
    written, captured = _written(bodies), captured_by(bodies)
    with control_dependencies(op for body in bodies for op in body.waits_for):
        op = record(op_type, None, arguments, captured, bodies=bodies, types=types, **attrs)
    changes = zip(written, op.outputs[len(types) :], strict=True)
    with control_dependencies([record("Assign", None, *change) for change in changes]):
        return [record("Identity", label, x).outputs[0] for x in op.outputs[: len(types)]]


class Enclosure:
    """The lowering of an operation that `enclose` recorded, given how many arguments it has.

    `state` is what its bodies change, and `invariants` what they only read.
    """

    def __init__(self, lowering: Lowering, op: Operation, count: int) -> None:
        self._lowering, self._op = lowering, op
        bodies: Sequence[Body] = op.attrs["bodies"]
        self._written = _written(bodies)
        self._random = in_order({x for body in bodies for x in body.random})
        self._captured = op.inputs[count + len(self._written) :]
        for tensor in lowering.fed:
            if any(tensor.op in body.hidden for body in bodies):
                raise ValueError(f"computes {tensor.name} inside, where it cannot be fed")
        self.arguments = [lowering.read(op, x) for x in op.inputs[:count]]
        self.invariants = [lowering.read(op, x) for x in self._captured]
        self.state = [
            *(lowering.written.get(x, lowering.values[x]) for x in self._written),
            *(lowering.parameter(x, engine.STREAM) for x in self._random),
        ]

    def run(self, body: Body, arguments: Sequence[Node], context: Sequence[Node]) -> Outcome:
        """The body's results and then the new state, from a context of state and invariants."""
        variables, rest = context[: len(self._written)], context[len(self._written) :]
        streams = dict(zip(self._random, rest, strict=False))
        given = zip(
            [*self._written, *self._captured], [*variables, *rest[len(streams) :]], strict=True
        )
        inner = _BodyLowering(self._lowering, body, arguments, dict(given), streams)
        state = [
            *(inner.written.get(x, old) for x, old in zip(self._written, variables, strict=True)),
            *(streams | inner.streams).values(),
        ]
        return Outcome([*(inner.values[x] for x in body.results), *state], inner.effects)

    def finish(
        self, results: Sequence[Node], state: Sequence[Node], effects: Sequence[Node]
    ) -> list[Node]:
        """The operation's outputs."""
        streams = zip(self._random, state[len(self._written) :], strict=True)
        first = self._op.attrs["bodies"][0]
        self._lowering.take_on(self._op, effects, {x: new for x, new in streams if first.is_own(x)})
        return [*results, *state[: len(self._written)]]


class _BodyLowering(Lowering):
    def __init__(
        self,
        outer: Lowering,
        body: Body,
        arguments: Sequence[Node],
        given: dict[Tensor, Node],
        streams: dict[Operation, Node],
    ) -> None:
        self._outer, self._entry, self._arguments = outer, body.entry, arguments
        self._begin(outer.state, body.schedule, set(), outer._stabilise)
        self._parameters |= streams
        self._lower_all(given)

    def _compose(self, op: Operation) -> Sequence[Node]:
        return self._arguments if op is self._entry else super()._compose(op)

    def _ranks_needed(self, op: Operation, message: str) -> RanksNeeded | None:
        return self._outer._ranks_needed(op, message)
