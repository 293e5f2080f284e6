"""Builds each node of a GraphDef under its own name, or something that fails in its place."""

from __future__ import annotations

import contextlib
import functools
import json
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tailrace.formats.encoding import DamagedFile

from ..framework import OP_TYPES, Graph, Operation, Tensor, TensorShape
from ..framework.attributes import OWN, OWN_VERSION, USES, from_json, from_message, shape_from_field
from ..framework.serialization import STAND_IN
from ..ops.custom_gradients import RULE_NAME, lost_rule
from ..runtime.bodies import Body, captured_by
from . import frames, unavailable
from .source import CONTROL, Endpoint, Source
from .translations import Attrs, Call, is_known, translate

# Until this version, a placeholder of unknown rank was written as a scalar.
_PRODUCER_OF_SCALAR_PLACEHOLDERS = 22
_SNAPSHOTS = ("read", "Read/ReadVariableOp")
_COUNTS = ("depth_radius", "num", "num_split")  # These cost a node for each that they count.
_FAULTS = (ArithmeticError, AttributeError, DamagedFile, LookupError, MemoryError, TypeError)


class Built(NamedTuple):
    op: Operation
    outputs: Sequence[Tensor]


class Importer:
    """`replacements` stand for the file's tensors and operations wherever a node uses them."""

    def __init__(
        self,
        source: Source,
        producer: int,
        graph: Graph,
        replacements: Mapping[Endpoint, Tensor | Operation],
    ) -> None:
        self.source, self._producer = source, producer
        self._graph, self._replacements = graph, replacements
        self._built: ChainMap[str, Built] = ChainMap()
        self._under_way: set[str] = set()
        self._stateful: set[str] = set()
        self.names = _claim_names(graph, list(source.nodes))
        self._unnamed = dict(self.names)

    def run(self) -> None:
        for name, context in [(name, self.source.contexts[name]) for name in self.source.nodes]:
            if not context:
                self.need(name)
        for name in list(self._unnamed):
            reason = "it belongs to a loop or a branch, of which only the results can be used"
            self._add_unavailable(name, [], reason)

    def need(self, name: str) -> None:
        """Build a node after all that it needs. No recursion: graphs can be deep."""
        stack = [(name, False)]
        while stack:
            name, is_ready = stack.pop()
            if is_ready:
                self._build(name)
                self._under_way.remove(name)
            elif name not in self._built and name not in self._under_way:
                self._under_way.add(name)
                stack += [(name, True), *((x, False) for x in reversed(self.source.needs(name)))]

    @contextlib.contextmanager
    def inner_scope(self, given: Mapping[str, Tensor]) -> Iterator[None]:
        """What is built in a body can be used only there."""
        self._built = self._built.new_child({key: Built(x.op, [x]) for key, x in given.items()})
        try:
            yield
        finally:
            self._built = self._built.parents

    def element(self, value: Endpoint) -> Any:
        if value in self._replacements:
            return self._replacements[value]
        if value.node not in self._built:
            raise ValueError(f"it needs {value.node!r}, from a loop or a branch that it is not in")
        op, outputs = self._built[value.node]
        if value.output >= len(outputs):
            raise ValueError(f"it needs output {value.output} of {value.node!r}, which has none")
        return op if value.output == CONTROL else outputs[value.output]

    def tensor(self, value: Endpoint) -> Tensor:
        tensor: Tensor = self.element(value)
        return tensor

    def stated_shapes(self, name: str) -> list[TensorShape]:
        """With other inputs in their place, what a file says of the shapes may no longer hold."""
        attr = self.source.nodes[name].attr
        if self._replacements or "_output_shapes" not in attr:
            return []
        return list(map(shape_from_field, attr["_output_shapes"].list.shape))

    def _build(self, name: str) -> None:
        source = self.source
        names = source.results(name) if source.closes(name) else [name]
        with self._graph.scopes.changed(name=self.names[name], control_inputs=()):
            try:
                if source.closes(name):
                    for result, value in zip(names, frames.close(self, names), strict=True):
                        self._add(result, Call("Identity", [value], {}))
                elif source.types[name] in ("Enter", "Switch"):
                    self._pass_on(name)
                else:
                    self._add(name, self._call(name))
            except (NotImplementedError, RecursionError, ValueError, *_FAULTS) as error:
                # What it needs comes first, so that a run names the earliest fault.
                found = [self._found(x) for x in source.inputs(name)]
                for result in names:
                    self._add_unavailable(result, [x for x in found if x is not None], _why(error))

    def _found(self, value: Endpoint) -> Tensor | None:
        with contextlib.suppress(ValueError):
            return self.tensor(value)
        return None

    def _pass_on(self, name: str) -> None:
        """A body takes what it uses from outside by itself."""
        value = self.tensor(self.source.input(name))
        if self.source.controls(name) and value.variable is None:
            self._add(name, Call("Identity", [value], {}, [0, 0]))
        else:
            self._built[name] = Built(value.op, [value, value])

    def _call(self, name: str) -> Call:
        node, op_type = self.source.nodes[name], self.source.types[name]
        inputs = [self.tensor(x) for x in self.source.inputs(name)]
        if OWN in node.attr:
            return self._own_call(node, inputs)
        if not is_known(op_type):
            raise unavailable.refusal(op_type)
        attrs = _attrs(node)
        if op_type.startswith("TensorArray") and op_type != "TensorArrayV3":
            maker = self.source.origin(self.source.input(name))
            attrs = _attrs(self.source.nodes[maker.node]) | attrs
        is_old = self._producer < _PRODUCER_OF_SCALAR_PLACEHOLDERS and op_type == "Placeholder"
        if is_old and attrs.get("shape") == TensorShape([]):
            del attrs["shape"]
        return translate(op_type, inputs, attrs)

    def _own_call(self, node: Any, inputs: list[Tensor]) -> Call:
        description = json.loads(node.attr[OWN].s)
        if (version := description["version"]) > OWN_VERSION:
            raise NotImplementedError(
                f"it has format version {version}, and this tailrace reads version {OWN_VERSION}: "
                "upgrade tailrace"
            )
        op_type, uses = description["type"], node.attr[USES].list.s
        unavailable.require(op_type)

        def element(position: int) -> Any:
            return self.element(Endpoint.parse(uses[position].decode()))

        attrs = {key: from_json(x, element, Body) for key, x in description["attrs"].items()}
        if op_type == "Print":
            return translate(op_type, inputs, attrs)
        if description["lost"]:
            raise ValueError(f"its {description['lost'][0]} was a Python object, and was not saved")
        if bodies := attrs.get("bodies"):
            # Freezing a graph changes what its bodies take from outside.
            count = 1 if op_type == "If" else len(bodies[0].entry.outputs)
            inputs = [*inputs[:count], *captured_by(bodies)]
        return Call(op_type, inputs, attrs)

    def _add(self, name: str, call: Call) -> None:
        unavailable.require(call.op_type)
        op_type = OP_TYPES[call.op_type]
        for key in _COUNTS:
            if call.attrs.get(key, 0) > unavailable.MOST_OUTPUTS:
                raise ValueError(f"its {key} is past the limit of {unavailable.MOST_OUTPUTS:,}")
        for tensor in call.inputs[: op_type.writes]:
            if tensor.variable is None and not tensor.op.op_type.writes:
                raise ValueError(f"it would change {tensor.name}, which is not a variable")
        if op_type.random or op_type.writes:
            if name in self._stateful:
                raise ValueError("it would have to run twice, once for a gradient of its branch")
            self._stateful.add(name)
        op = self._record(name, call, [self.element(x) for x in self.source.controls(name)])
        self._mark(op, name)
        if RULE_NAME in self.source.nodes[name].attr:
            op.custom_gradient = functools.partial(lost_rule, op)
        if call.outputs is None:
            _declare_shapes(op, self.stated_shapes(name) or call.shapes)
        outputs = op.outputs if call.outputs is None else [op.outputs[i] for i in call.outputs]
        self._built[name] = Built(op, outputs)

    def _record(self, name: str, call: Call, controls: Sequence[Operation]) -> Operation:
        """A node that is built again, in another body, gets a number after its name."""
        with self._graph.scopes.changed(name="", control_inputs=tuple(dict.fromkeys(controls))):
            full_name = self._unnamed.get(name) or self._graph.unique_name(self.names[name])
            op = self._graph.add_operation(call.op_type, full_name, call.inputs, call.attrs)
        self._unnamed.pop(name, None)
        return op

    def _mark(self, op: Operation, name: str) -> None:
        """Give a variable's three operations their parts, which their names tell."""
        if op.type == "VariableV2":
            [reference] = op.outputs
            reference.variable = reference
            reference.dtype = (
                reference.dtype if op.attrs["use_resource"] else reference.dtype.reference
            )
        elif op.inputs and (variable := op.inputs[0].variable) is not None:
            part = name.removeprefix(f"{self.source.input(name).node}/")
            if op.type == "Identity" and part in _SNAPSHOTS:
                op.outputs[0].variable = variable
            elif op.type == "Assign" and part == "Assign":
                op.is_initializer = True
                variable.op.attrs["initial_value"] = op.inputs[1].node.value

    def _add_unavailable(self, name: str, inputs: Sequence[Tensor], reason: str) -> None:
        node = self.source.nodes[name]
        token = node.attr["token"].s.decode(errors="replace") if "token" in node.attr else ""
        attrs = {"original": token.partition(STAND_IN)[2] or node.op, "reason": reason}
        types = unavailable.guessed_types(self.source, name, self.stated_shapes(name))
        op = self._record(name, Call("Unavailable", inputs, attrs | {"types": types}), ())
        self._built[name] = Built(op, op.outputs)


def _declare_shapes(op: Operation, shapes: Sequence[TensorShape]) -> None:
    """TensorFlow calls a TensorArray's flow a scalar. A true scalar needs no telling."""
    for tensor, shape in zip(op.outputs, shapes, strict=False):
        if shape.rank != 0 and tensor.shape.is_compatible_with(shape):
            tensor.set_shape(shape)


def _attrs(node: Any) -> Attrs:
    wanted = [key for key in node.attr if not key.startswith("_") or key == "_use_resource"]
    return {key: from_message(node.attr[key]) for key in wanted}


def _why(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it lacks the attribute {error}"
    return str(error) or f"building it gave a {type(error).__name__}"


def _claim_names(graph: Graph, names: Sequence[str]) -> dict[str, str]:
    """Each node keeps its name within the open scope, unless an operation has that already."""
    scope = graph.get_name_scope()
    wanted = {name: f"{scope}/{name}" if scope else name for name in names}
    taken = {op.name for op in graph.get_operations()}
    for name in names:
        if wanted[name] not in taken:
            graph.reserve_name(wanted[name])
    return {name: graph.unique_name(name) if x in taken else x for name, x in wanted.items()}
