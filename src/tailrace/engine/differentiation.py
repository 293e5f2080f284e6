"""Reverse-mode differentiation. Gradients are ordinary nodes, so they can be differentiated too."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .arrangement import broadcast, full_like, sum_to
from .node import Node, current_origin, topological_order
from .sizes import lengths


def gradients(
    outputs: Sequence[Node],
    inputs: Sequence[Node],
    seeds: Sequence[Node | None] | None = None,
    stops: Collection[Node] = (),
) -> list[Node | None]:
    """Each input's gradient of the outputs' sum, weighted by `seeds`; None if it has none.

    No gradient passes through the `stops` to their operands.
    """
    reached = set(inputs)
    path = []
    for node in topological_order(outputs):
        if (
            node.dtype.kind == "f"
            and node.primitive.gradient
            and node not in stops
            and not reached.isdisjoint(node.inputs)
        ):
            reached.add(node)
            path.append(node)

    sums: dict[Node, Node] = {}

    def add(node: Node, grad: Node) -> None:
        sums[node] = sums[node] + grad if node in sums else grad

    for output, seed in zip(outputs, seeds or [None] * len(outputs), strict=True):
        if output.dtype.kind == "f":
            add(output, full_like(output, 1) if seed is None else broadcast(seed, lengths(output)))
    for node in reversed(path):
        if node not in sums or node.primitive.gradient is None:
            continue
        token = current_origin.set(node.origin)
        try:
            grads = node.primitive.gradient(sums[node], node, *node.inputs, **node.attrs)
            for x, grad in zip(node.inputs, grads, strict=False):
                if grad is not None and x in reached and x.dtype.kind == "f":
                    broadcasts = node.primitive.elementwise and len(node.inputs) > 1
                    add(x, sum_to(grad, lengths(x)) if broadcasts else grad)
        finally:
            current_origin.reset(token)
    return [sums.get(x) for x in inputs]
