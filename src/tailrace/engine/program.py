"""A Program: one run as a pure function, (feeds, state) -> (results, new state)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from .bundles import seal
from .node import PARAMETER, Node, topological_order
from .simplification import simplifier
from .types import is_determined


class UnboundParameter(Exception):
    """The results depend on a parameter that is neither a feed nor state."""

    def __init__(self, node: Node) -> None:
        super().__init__(f"no value is given for {node}")
        self.node = node


class Program:
    """`feeds` and `state` are parameters; `updates` gives some of the state its next value.

    `effects` are computed, in order, for what they do (a check, a host call), and not returned.
    State that nothing reads or writes is left out. Symbolic sizes are numbered from 0, and
    an executor is told their values.
    """

    def __init__(
        self,
        feeds: Sequence[Node],
        state: Sequence[Node],
        results: Sequence[Node],
        updates: Mapping[Node, Node] | None = None,
        effects: Sequence[Node] = (),
    ) -> None:
        self.feeds, self.results, self.effects = tuple(feeds), tuple(results), tuple(effects)
        self.updates = {old: new for old, new in (updates or {}).items() if old is not new}
        self.nodes = topological_order([*effects, *results, *self.updates.values()])
        self.reads = frozenset(node for node in self.nodes if node.primitive is PARAMETER)
        self.state = tuple(x for x in state if x in self.reads or x in self.updates)
        bound = {*feeds, *state}
        for node in self.nodes:
            if node.primitive is PARAMETER and node not in bound:
                raise UnboundParameter(node)

    @classmethod
    def simplified(
        cls,
        feeds: Sequence[Node],
        state: Sequence[Node],
        results: Sequence[Node],
        updates: Mapping[Node, Node] | None = None,
        effects: Sequence[Node] = (),
    ) -> Program:
        updates = updates or {}
        roots = iter(simplifier()(seal([*updates.values(), *results, *effects])))
        new_state = {old: next(roots) for old in updates}
        return cls(feeds, state, [next(roots) for _ in results], new_state, list(roots))

    @cached_property
    def is_determined(self) -> bool:
        """Whether the feeds' shapes settle every shape."""
        return all(is_determined(node.type.shape) for node in self.nodes)

    def walk(self) -> Iterator[Node]:
        """Its nodes, and those of every body within it."""
        for node in self.nodes:
            yield node
            for body in bodies(node):
                yield from body.walk()

    @property
    def own_arrays(self) -> list[Node]:
        """The constants that the listing does not spell out, in the order that it names them."""
        return [node for node in self.nodes if node.value is not None and node.rank]

    @property
    def arrays(self) -> list[Node]:
        """Its own, and then those of each body."""
        inner = (x for node in self.nodes for body in bodies(node) for x in body.arrays)
        return [*self.own_arrays, *inner]

    def check(self) -> None:
        """Assert that every node has the type that its primitive gives it."""
        for node in self.nodes:
            assert node.type == node.primitive.infer(node.inputs, node.attrs), node
        for old, new in self.updates.items():
            assert old.dtype == new.dtype, (old, new)

    def __str__(self) -> str:
        """A listing that says all that generated code depends on. Arrays are not spelled out."""
        names = {x: f"feed{i}" for i, x in enumerate(self.feeds)}
        names |= {x: f"state{i}" for i, x in enumerate(self.state)}
        lines = [f"{name}: {x.type}" for x, name in names.items()]
        for node in self.nodes:
            if node.value is not None and node.type.shape == ():
                names[node] = f"{node.value.item()!r}:{node.dtype}"
            elif node not in names:
                names[node] = f"%{len(lines)}"
                attrs = [f"{key}={value}" for key, value in node.attrs.items() if key != "type"]
                operands = ", ".join([*(names[x] for x in node.inputs), *attrs])
                lines.append(f"{names[node]}: {node.type} = {node.primitive}({operands})")
        lines += [f"do {names[node]}" for node in self.effects]
        lines += [f"{names[old]} <- {names[new]}" for old, new in self.updates.items()]
        return "\n".join(
            [*lines, f"return {', '.join(names[node] for node in self.results)}".strip()]
        )


def bodies(node: Node) -> list[Program]:
    """The Programs that a loop or a branch holds. Any other node has none."""
    return [value for value in node.attrs.values() if isinstance(value, Program)]
