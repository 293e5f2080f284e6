"""The nodes of a GraphDef, and the loops and branches that each of them lies in.

TensorFlow has no bodies. A value enters a loop through Enter and leaves it through Exit, and in
between goes round through Merge, Switch and NextIteration. It enters a branch through one side of
a Switch, and leaves it through a Merge.
"""

from __future__ import annotations

import graphlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from tailrace.formats.limits import DEEPEST_NESTING

from ..framework.attributes import USES

CONTROL = -1
_RENAMED = {f"Ref{x}": x for x in ("Enter", "Exit", "Identity", "Merge", "NextIteration", "Switch")}
_DRAWING = ("RandomStandardNormal", "RandomUniform")
_INFALLIBLE = (*_DRAWING, "Const", "Identity", "Shape")


class Endpoint(NamedTuple):
    """One output of a node, or with CONTROL the node itself."""

    node: str
    output: int

    @classmethod
    def parse(cls, text: str) -> Endpoint:
        if text.startswith("^"):
            return cls(text[1:], CONTROL)
        name, colon, position = text.rpartition(":")
        return cls(name, int(position)) if colon and position.isdecimal() else cls(text, 0)


class Branch(NamedTuple):
    predicate: Endpoint
    taken_if: bool


Context: TypeAlias = tuple[Branch | str, ...]
"""From the outside in. A string names a loop."""


def links(node: Any) -> list[Endpoint]:
    """All that a node refers to. One of tailrace's own may do so in its attributes too."""
    uses = node.attr[USES].list.s if USES in node.attr else ()
    return [Endpoint.parse(x) for x in [*node.input, *(name.decode() for name in uses)]]


def reachable(roots: Iterable[str], parents: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(roots)
    pending = list(found)
    while pending:
        fresh = set(parents(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


class Source:
    """A node's context is where it is built. So that of an Enter or a Switch is the outer one."""

    def __init__(self, nodes: Iterable[Any]) -> None:
        self.nodes: dict[str, Any] = {}
        for node in nodes:
            if self.nodes.setdefault(node.name, node) is not node:
                raise ValueError(f"the graph has two nodes named {node.name!r}")
        self._positions = {name: position for position, name in enumerate(self.nodes)}
        self.types = {name: _RENAMED.get(x.op, x.op) for name, x in self.nodes.items()}
        self.links = {name: self._links(node) for name, node in self.nodes.items()}
        self.readers: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for name in self.nodes:
            for position, x in enumerate(self.inputs(name)):
                self.readers[x.node].append((name, position))
        self.contexts: dict[str, Context] = {}
        self._constructs: dict[object, list[str]] = defaultdict(list)
        for name in self._in_order():
            self.contexts[name] = self._context(name)
            if len(self.contexts[name]) > DEEPEST_NESTING:
                raise ValueError(f"{name!r} lies within over {DEEPEST_NESTING} loops and branches")
        joints = [name for name, op_type in self.types.items() if op_type in ("Exit", "Merge")]
        self._construct_of = {name: self._construct(name) for name in joints}
        for name, construct in self._construct_of.items():
            self._constructs[construct].append(name)
        for name in [name for name, op_type in self.types.items() if op_type in _DRAWING]:
            self._lift_from_branch(name)

    def _links(self, node: Any) -> list[Endpoint]:
        found = links(node)
        if absent := [x.node for x in found if x.node not in self.nodes]:
            raise ValueError(
                f"the node {node.name!r} needs {absent[0]!r}, which is not in the graph: "
                "is the file cut short?"
            )
        # A loop that was differentiated waits to push what only its gradient reads.
        return [x for x in found if x.output >= 0 or not self.types[x.node].startswith("StackPush")]

    def inputs(self, name: str) -> list[Endpoint]:
        found = map(Endpoint.parse, self.nodes[name].input)
        return [x for x in found if x.output != CONTROL]

    def controls(self, name: str) -> list[Endpoint]:
        listed = set(self.nodes[name].input)
        return [x for x in self.links[name] if x.output == CONTROL and f"^{x.node}" in listed]

    def input(self, name: str, position: int = 0) -> Endpoint:
        if position >= len(inputs := self.inputs(name)):
            raise ValueError(f"the {self.types[name]} {name!r} has too few inputs")
        return inputs[position]

    def _in_order(self) -> list[str]:
        parents = {
            name: [x.node for x in found if self.types[x.node] != "NextIteration"]
            for name, found in self.links.items()
        }
        try:
            return list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError as error:
            raise ValueError(f"the node {error.args[1][0]!r} depends on itself") from None

    def _context(self, name: str) -> Context:
        given = [self.context_of(x) for x in self.links[name] if x.node in self.contexts]
        deepest = max(given, key=len, default=())
        return deepest[:-1] if self.closes(name) else deepest

    def context_of(self, value: Endpoint) -> Context:
        name, context = value.node, self.contexts[value.node]
        if self.types[name] == "Enter":
            return (*context, self.nodes[name].attr["frame_name"].s.decode(errors="replace"))
        if self.types[name] != "Switch" or value.output == CONTROL:
            return context
        predicate = self.input(name, 1)
        if self.types[predicate.node] == "LoopCond":
            return context
        # tf.cond switches on the predicate itself once, and otherwise on this copy of it.
        if predicate.node.rpartition("/")[2] == "pred_id":
            predicate = self.input(predicate.node)
        return (*context, Branch(predicate, bool(value.output)))

    def is_loop_variable(self, name: str) -> bool:
        feeders = (self.types[x.node] for x in self.links[name])
        return self.types[name] == "Merge" and "NextIteration" in feeders

    def closes(self, name: str) -> bool:
        """Whether a node is a result of a loop or of a pair of branches."""
        return self.types[name] in ("Exit", "Merge") and not self.is_loop_variable(name)

    def _construct(self, name: str) -> object:
        if self.is_loop_variable(name):
            return "variables", self.contexts[name]
        inside = self.context_of(self.input(name))
        if self.types[name] == "Exit":
            return "results", inside
        # The gradient of a tf.cond has the same predicate, but comes after all that uses it.
        predicates = [x.predicate if isinstance(x, Branch) else x for x in inside[-1:]]
        return name.rpartition("/")[0], inside[:-1], *predicates

    def results(self, name: str) -> list[str]:
        """All the results of the loop or the pair of branches that this node is a result of."""
        return self._constructs[self._construct_of[name]]

    def loop_variables(self, result: str) -> list[str]:
        return self._constructs.get(("variables", self.context_of(self.input(result))), [])

    def needs(self, name: str) -> list[str]:
        """What has to be built before a node can be."""
        if not self.closes(name):
            found = self.links[name]
            if self.types[name] == "Switch":
                found = [self.input(name), *self.controls(name)]
            return [x.node for x in found]
        depth, results = len(self.contexts[name]), self.results(name)
        roots = [x.node for result in results for x in self.links[result]]
        innermost = self.context_of(self.input(name))[-1:]
        roots += [x.predicate.node for x in innermost if isinstance(x, Branch)]
        roots += self.loop_variables(name) if self.types[name] == "Exit" else []

        def inner_parents(node: str) -> list[str]:
            return [x.node for x in self.links[node]] if len(self.contexts[node]) > depth else []

        outside = [x for x in reachable(roots, inner_parents) if len(self.contexts[x]) <= depth]
        return sorted(outside, key=self._positions.__getitem__)

    def _lift_from_branch(self, name: str) -> None:
        """A gradient computes its branch again, and must meet the same dropout mask there."""
        context = self.contexts[name]
        if not context or not isinstance(context[-1], Branch):
            return
        group = reachable(
            [name], lambda x: (y.node for y in self.links[x] if self.contexts[y.node] == context)
        )
        if all(self.types[x] in _INFALLIBLE for x in group):
            self.contexts.update(dict.fromkeys(group, context[:-1]))

    def origin(self, value: Endpoint) -> Endpoint:
        """Where a value comes from, through the nodes that only pass it on."""
        while self.types[value.node] in ("Enter", "Identity", "Switch"):
            value = self.input(value.node)
        return value
