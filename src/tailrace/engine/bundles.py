"""Several results from one node: the node's value is a bundle, and other nodes are its parts.

A compound is a primitive that holds Programs. Until a graph is sealed, it offers any value that is
computed inside them, so a gradient can use what the forward pass had without running it again.
Sealing then cuts each compound down to the parts that are used.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .node import Node, Primitive, current_origin, topological_order
from .types import Type

BUNDLE = Type(np.dtype(object), ())


class Compound(Primitive):
    """evaluate(xp, *arrays, **attrs) gets a `Subprogram` for each Program, and lists the results.

    gradient(seeds, bundle, *nodes, **attrs) gets the parts' gradients as a mapping.
    narrow(bundle, parts) maps the parts, and the bundle if it has effects, to their sealed forms.
    """

    def __init__(
        self,
        name: str,
        *,
        evaluate: Callable[..., Sequence[Any]],
        gradient: Callable[..., Sequence[Node | None]],
        narrow: Callable[[Node, Sequence[Node]], Mapping[Node, Node]],
    ) -> None:
        super().__init__(
            name,
            shape=lambda *_, **__: BUNDLE.shape,
            dtype=lambda *_, **__: BUNDLE.dtype,
            evaluate=evaluate,
            gradient=gradient,
            folds=False,
        )
        self.narrow = narrow


def _part(name: str, evaluate: Callable[..., Any] | None) -> Primitive:
    return Primitive(
        name,
        shape=lambda bundle, type, **_: type.shape,
        dtype=lambda bundle, type, **_: type.dtype,
        evaluate=evaluate,
        gradient=lambda grad, out, bundle, **_: [grad],
        folds=False,
    )


PART = _part("part", lambda xp, bundle, index, type: bundle[index])
INNER = _part("inner", None)
"""The value that `node` had inside a compound. Sealing turns it into a PART."""


def parts(bundle: Node, types: Sequence[Type]) -> list[Node]:
    return [PART(bundle, index=index, type=type) for index, type in enumerate(types)]


def is_compound(node: Node) -> bool:
    return isinstance(node.primitive, Compound)


def substitute(roots: Sequence[Node], replacements: dict[Node, Node]) -> list[Node]:
    """The roots, rebuilt on the replacements. These gain an entry for every node on the way."""
    for node in topological_order(roots, skip=replacements.__contains__):
        inputs = tuple(replacements[x] for x in node.inputs)
        token = current_origin.set(node.origin)
        try:
            same = inputs == node.inputs
            replacements[node] = node if same else node.primitive(*inputs, **node.attrs)
        finally:
            current_origin.reset(token)
    return [replacements[root] for root in roots]


def seal(roots: Sequence[Node]) -> list[Node]:
    """The roots, with every compound computing no more than they need of it."""
    order = topological_order(roots)
    if not any(map(is_compound, order)):
        return list(roots)
    needed = set(roots)
    used_parts: dict[Node, list[Node]] = defaultdict(list)
    narrowed: list[Mapping[Node, Node]] = []
    for node in reversed(order):
        if node not in needed:
            continue
        if isinstance(node.primitive, Compound):
            token = current_origin.set(node.origin)
            try:
                narrowed.append(node.primitive.narrow(node, used_parts[node][::-1]))
            finally:
                current_origin.reset(token)
            fresh = topological_order(narrowed[-1].values(), skip=set(node.inputs).__contains__)
            needed.update(narrowed[-1].values(), *(x.inputs for x in fresh))
        else:
            needed.update(node.inputs)
            if node.primitive in (PART, INNER):
                used_parts[node.inputs[0]].append(node)
    replacements: dict[Node, Node] = {}
    for forms in reversed(narrowed):
        replacements.update(zip(forms, substitute([*forms.values()], replacements), strict=True))
    return substitute(roots, replacements)
