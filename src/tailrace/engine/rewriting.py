"""The driver that applies rewrite rules to a graph, and merges nodes that are the same."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeAlias

from .control import HOST, WATCH, expect_shape
from .node import CONSTANT, LARGEST_FOLDED, PARAMETER, Node, current_origin, topological_order
from .types import is_determined

Rule: TypeAlias = Callable[[Node], "Node | None"]
"""Gives a node's replacement, or None. The node's operands have been rewritten already."""


class Rewriter:
    """Rewrites graphs bottom up. It remembers its work: a grown graph costs only what is new."""

    def __init__(self, rules: Sequence[Rule], merge: bool = False) -> None:
        self._rules = rules
        self._done: dict[Node, Node] = {}
        self._distinct: dict[Hashable, Node] | None = {} if merge else None

    def __call__(self, roots: Iterable[Node]) -> list[Node]:
        roots = list(roots)
        for node in topological_order(roots, skip=self._done.__contains__):
            token = current_origin.set(node.origin)
            try:
                result = self._done[node] = self._rewrite(node)
            finally:
                current_origin.reset(token)
            self._done[result] = result
        return [self._done[root] for root in roots]

    def _rewrite(self, node: Node) -> Node:
        inputs = tuple(self._done[x] for x in node.inputs)
        if inputs != node.inputs:
            node = node.primitive(*inputs, **node.attrs)
        for rule in self._rules:
            replacement = rule(node)
            if replacement is not None and replacement is not node:
                [replacement] = self([expect_shape(replacement, node.type.shape)])
                assert replacement.dtype == node.dtype, (rule, node, replacement)
                return replacement
        if self._distinct is None:
            return node
        return self._distinct.setdefault(_identity(node), node)


def same_shape(a: Node, b: Node) -> bool:
    """Whether two nodes are certain to have equal shapes."""
    return a.type.shape == b.type.shape and is_determined(a.type.shape)


def is_number(node: Node, number: float) -> bool:
    """Whether a node is a constant that holds only that number."""
    value = node.value
    return value is not None and value.size <= LARGEST_FOLDED and bool((value == number).all())


def _identity(node: Node) -> Hashable:
    if node.primitive is CONSTANT:
        assert node.known is not None
        small = node.known.size <= LARGEST_FOLDED and node.dtype.kind != "O"
        return (node.type, node.known.tobytes()) if small else node
    if node.primitive in (PARAMETER, HOST, WATCH):
        return node
    return (node.primitive, node.inputs, *node.attrs.items())
