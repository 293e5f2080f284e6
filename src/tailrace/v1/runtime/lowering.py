"""Lowers one run, its fetches and the types of its feeds, to a Program."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from tailrace import engine
from tailrace.engine import UNKNOWN, Node, Program, Type
from tailrace.executors import Traced

from .. import errors
from ..framework import Operation, Tensor
from ..framework.op_types import ValueNeeded, as_nodes
from .probing import RanksNeeded
from .schedule import Schedule, written_variables
from .state import State

# TensorFlow sets this many Philox blocks aside for each number that a random op gives.
BLOCKS_PER_NUMBER = 256


class Lowering:
    """Composes the operations that a run needs, in the order in which they were built.

    A special op type is handed this object, and may use whatever here has no underscore.
    """

    def __init__(
        self,
        state: State,
        fetches: Sequence[Tensor | Operation],
        feeds: Sequence[tuple[Tensor, Type]],
        done: Collection[Operation] = (),
    ) -> None:
        fed = {tensor for tensor, _ in feeds}
        self._begin(state, Schedule(fetches, {*fed, *done}), fed, engine.stabiliser())
        self._fetches = fetches
        self._feeds = [engine.parameter(type) for _, type in feeds]
        pairs = zip(feeds, self._feeds, strict=True)
        self._lower_all({x: engine.cast(node, x.node.dtype) for (x, _), node in pairs})

    def _begin(
        self, state: State, schedule: Schedule, fed: set[Tensor], stabilise: engine.Rewriter
    ) -> None:
        self.state, self.fed, self._schedule, self._stabilise = state, fed, schedule, stabilise
        self.values: dict[Tensor, Node] = {}
        self.effects: list[Node] = []
        self.written: dict[Tensor, Node] = {}  # Each variable that is written, at its latest.
        self._parameters: dict[Operation, Node] = {}  # Variables and streams, before the run.
        self.streams: dict[Operation, Node] = {}
        self._versions: dict[Tensor, dict[Operation, Node]] = {}

    def _lower_all(self, given: Mapping[Tensor, Node]) -> None:
        for tensor, node in given.items():
            self.values[tensor] = self._watch(tensor, node)
        for op in self._schedule.operations:
            self.lower(op)

    def lower(self, op: Operation) -> None:
        """Give the outputs their values. Those of the inputs must be there already."""
        token = engine.current_origin.set(op)
        try:
            nodes = self._stabilise(self._compose(op))
            if not op.op_type.differentiable:
                nodes = [engine.STOP_GRADIENT(x) if x.dtype.kind == "f" else x for x in nodes]
            if op in self._schedule.live:
                self._take_effect(op, nodes)
            for tensor, node in zip(op.outputs, nodes, strict=False):
                self._define(tensor, node)
        except (TypeError, ValueError, engine.RankUnknown) as error:
            raise self._failure(op, error) from None
        finally:
            engine.current_origin.reset(token)

    def inputs(self, op: Operation) -> list[Node]:
        """The values that an operation gets. Each write applies to the result of the last."""
        variables = written_variables(op)
        if fed := [variable.name for variable in variables if variable in self.fed]:
            raise errors.InvalidArgumentError(None, op, op.describe(f"cannot change the fed {fed}"))
        latest = [self.written.get(variable, self.values[variable]) for variable in variables]
        return [*latest, *(self.read(op, tensor) for tensor in op.inputs[len(variables) :])]

    def read(self, reader: Operation, tensor: Tensor) -> Node:
        if tensor.variable is None or tensor in self.fed:
            return self.values[tensor]
        write = self._schedule.write_seen(reader, tensor.variable)
        return self._versions[tensor.variable][write] if write else self.values[tensor.variable]

    def versions(self, tensor: Tensor) -> list[Node]:
        """Every value that a tensor has had so far: a variable has one more for each write."""
        if tensor not in self.values:
            return []
        return [self.values[tensor], *self._versions.get(tensor, {}).values()]

    def parameter(self, op: Operation, type: Type) -> Node:
        """The value, before the run, of the state that the session keeps for an operation."""
        if op not in self._parameters:
            self._parameters[op] = engine.parameter(type)
        return self._parameters[op]

    def take_on(
        self, op: Operation, effects: Sequence[Node], streams: Mapping[Operation, Node]
    ) -> None:
        """Have the run do what a special operation does beside giving its outputs."""
        if op in self._schedule.live:
            self.effects += effects
            self.streams |= streams

    def _compose(self, op: Operation) -> Sequence[Node]:
        op_type = op.op_type
        if op_type.special:
            return as_nodes(op_type.compose(self, op))
        stream = [self.parameter(op, engine.STREAM)] if op_type.random else []
        return as_nodes(op_type.compose(*stream, *self.inputs(op), **op.attrs))

    def _take_effect(self, op: Operation, nodes: Sequence[Node]) -> None:
        if op.op_type.effect:
            self.effects += nodes
        if op.op_type.random:
            used = engine.element_count(nodes[0]) * BLOCKS_PER_NUMBER
            self.streams[op] = self._parameters[op] + engine.to_vector([0, 0, used])
        for variable, node in zip(written_variables(op), nodes, strict=False):
            node = self._watch(variable, engine.expect_shape(node, variable.node.shape))
            self.written[variable] = self._versions.setdefault(variable, {})[op] = node

    def _define(self, tensor: Tensor, node: Node) -> None:
        if tensor in self._schedule.bypassed:
            self.values[tensor] = engine.WATCH(self.values[tensor], node)
        elif tensor not in self.fed:
            if tensor.has_declared_shape:
                node = engine.expect_shape(node, tensor.node.type.shape)
            if node.type.shape is None and tensor in self.state.prober.ranks:
                node = engine.expect_shape(node, (UNKNOWN,) * self.state.prober.ranks[tensor])
            if node.type.shape == (UNKNOWN,) and tensor in self.state.prober.lengths:
                node = engine.expect_shape(node, (self.state.prober.lengths[tensor],))
            self.values[tensor] = self._watch(tensor, node)

    def _watch(self, tensor: Tensor, node: Node) -> Node:
        return engine.WATCH(node) if tensor in self._schedule.watched else node

    def _failure(self, op: Operation, error: Exception) -> errors.OpError:
        types = [self.values.get(x, x.node).type for x in op.inputs]
        if not isinstance(error, engine.RankUnknown):
            return errors.InvalidArgumentError(None, op, op.describe(str(error), types))
        for node in engine.topological_order(self.values[x] for x in op.inputs if x in self.values):
            origin = node.origin
            if isinstance(origin, Operation) and origin.type == "Placeholder":
                return _unfed(origin)
        if isinstance(error, ValueNeeded):
            problem = "needs its axes and counts to be constants, not values that a run computes"
        else:
            problem = "needs the rank of its input, which no feed settles: call set_shape on it"
            if need := self._ranks_needed(op, op.describe(problem, types)):
                return need
        return errors.UnimplementedError(None, op, op.describe(problem, types))

    def _ranks_needed(self, op: Operation, message: str) -> RanksNeeded | None:
        """A request to run as far as the tensors of unknown rank, or else a decoded shape."""
        live = self._schedule.live
        nodes = {x: v for x, v in self.values.items() if v.type.shape is None and x.op in live}
        if of_lengths := not nodes:
            pairs = zip(op.inputs, op.op_type.inputs, strict=False)
            indices = [x for x, declared in pairs if declared.dtype == "index" and x.op in live]
            nodes = {x: self.values[x] for x in indices if self.values[x].type.shape == (UNKNOWN,)}
        if not nodes:
            return None
        return RanksNeeded(
            op, message, [*nodes], lambda _: self._traced([*nodes.values()], {}, ()), of_lengths
        )

    def _result(self, tensor: Tensor) -> Node:
        """A variable comes back updated, as TensorFlow's reference variables do."""
        variable = tensor.variable
        if variable is None or variable.op.attrs["use_resource"]:
            return self.values[tensor]
        return self.written.get(variable, self.values[variable])

    def finish(self) -> Traced:
        """The Program gives the fetched tensors that are not fed, in order."""
        computed = [x for x in self._fetches if isinstance(x, Tensor) and x not in self.fed]
        changes = {variable.op: node for variable, node in self.written.items()} | self.streams
        return self._traced([self._result(tensor) for tensor in computed], changes, self.effects)

    def _traced(
        self, results: Sequence[Node], changes: Mapping[Operation, Node], effects: Sequence[Node]
    ) -> Traced:
        try:
            program = Program.simplified(
                self._feeds,
                list(self._parameters.values()),
                results,
                {self._parameters[op]: node for op, node in changes.items()},
                effects,
            )
        except engine.UnboundParameter as error:
            assert isinstance(error.node.origin, Operation)
            raise _unfed(error.node.origin) from None
        owners = {node: op for op, node in self._parameters.items()}
        for node, op in owners.items():
            if node in program.reads and not op.op_type.random and op not in self.state.initialized:
                is_local = any(x.op is op for x in op.graph.get_collection("local_variables"))
                initializer = f"tf.{'local' if is_local else 'global'}_variables_initializer()"
                problem = f"is not initialized: run {initializer}, built after it"
                raise errors.FailedPreconditionError(None, op, op.describe(problem))
        return Traced(program, [self.state.cell(owners[node]) for node in program.state])


def _unfed(placeholder: Operation) -> errors.OpError:
    problem = f"needs a value in feed_dict, of {placeholder.outputs[0].node.type}"
    return errors.InvalidArgumentError(None, placeholder, placeholder.describe(problem))
