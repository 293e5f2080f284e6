"""Turns the Program for one element into the Program for many, where that changes no result."""

from __future__ import annotations

from collections.abc import Sequence

from tailrace import engine
from tailrace.engine import Length, Node, Program, Type

_REDUCTIONS = (engine.SUM, engine.PRODUCT, engine.MAX, engine.MIN)


def for_rows(program: Program, types: Sequence[Type]) -> Program | None:
    """The leading feeds take these types, which have one more axis; so do all the results.

    None if the Program uses variables, random numbers or Python, or has a node with no rule here.
    """
    if program.state or any(
        x.primitive is engine.HOST or engine.is_compound(x) or not engine.is_static(x.type.shape)
        for x in program.nodes
    ):
        return None
    feeds = list(map(engine.parameter, types))
    stacks = _Stacks(engine.length(feeds[0], 0), zip(program.feeds, feeds, strict=False))
    for node in program.nodes:
        if any(x in stacks for x in node.inputs):
            if (stack := stacks.rule(node)) is None:
                return None
            stack.origin, stacks[node] = node.origin, stack
    feeds += program.feeds[len(feeds) :]
    effects = [stacks.get(x, x) for x in program.effects]
    return Program.simplified(feeds, [], list(map(stacks.whole, program.results)), {}, effects)


class _Stacks(dict[Node, Node]):
    """For each node that differs from element to element, its values for all of them."""

    def __init__(self, rows: Length, feeds: zip[tuple[Node, Node]]) -> None:
        super().__init__(feeds)
        self._rows = rows

    def whole(self, node: Node) -> Node:
        if node in self:
            return self[node]
        return engine.broadcast(node, [self._rows, *engine.lengths(node)])

    def _aligned(self, node: Node, rank: int) -> Node:
        """So that it broadcasts, within each row, as it did against values of that rank."""
        if node not in self:
            return node
        return engine.expand_dims(self[node], range(1, 1 + rank - node.rank))

    def rule(self, node: Node) -> Node | None:
        primitive, attrs, (first, *rest) = node.primitive, node.attrs, node.inputs
        if primitive.elementwise:
            return primitive(*(self._aligned(x, node.rank) for x in node.inputs), **attrs)
        if primitive is engine.CHECK:
            others = (self._aligned(x, rest[0].rank) for x in rest[1:])
            return primitive(self.whole(first), self.whole(rest[0]), *others, **attrs)
        if primitive is engine.CONCAT:
            return engine.concat(list(map(self.whole, node.inputs)), attrs["axis"] + 1)
        if primitive is engine.GATHER and first not in self:
            return primitive(first, self[rest[0]])
        if any(x in self for x in rest):
            return None
        dims = [self._rows, *engine.lengths(node)]
        if primitive is engine.RESHAPE:
            return engine.reshape(self[first], dims)
        if primitive is engine.BROADCAST:
            return engine.broadcast(self._aligned(first, node.rank), dims)
        if primitive is engine.TRANSPOSE:
            return engine.transpose(self[first], [0, *(axis + 1 for axis in attrs["order"])])
        if primitive in _REDUCTIONS:
            return engine.reduce(primitive, self[first], [axis + 1 for axis in attrs["axes"]])
        if primitive in (engine.SLICE, engine.SPREAD):
            return primitive(self[first], *rest, **attrs | {"axis": attrs["axis"] + 1})
        return None
