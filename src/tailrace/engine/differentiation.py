"""Reverse-mode differentiation. Gradients are ordinary nodes, so they can be differentiated too."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Collection, Sequence

from .arrangement import broadcast, full, full_like, replaced, sum_to
from .bundles import is_compound
from .elementwise import ADD
from .node import Node, current_origin, topological_order
from .sizes import length, lengths
from .slices import SPREAD, concat, static_window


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
            (node.dtype.kind == "f" or is_compound(node))
            and node.primitive.gradient
            and node not in stops
            and not reached.isdisjoint(node.inputs)
        ):
            reached.add(node)
            path.append(node)

    terms: dict[Node, list[Node]] = defaultdict(list)
    part_sums: dict[Node, dict[Node, Node]] = defaultdict(dict)

    @functools.cache
    def total(node: Node) -> Node:
        return _sum(terms[node])

    def add(node: Node, grad: Node) -> None:
        terms[node].append(grad)

    for output, seed in zip(outputs, seeds or [None] * len(outputs), strict=True):
        if output.dtype.kind == "f" and output in reached:
            add(output, full_like(output, 1) if seed is None else broadcast(seed, lengths(output)))
    for node in reversed(path):
        if not (node in terms or node in part_sums) or node.primitive.gradient is None:
            continue
        token = current_origin.set(node.origin)
        try:
            seed_or_seeds = part_sums[node] if is_compound(node) else total(node)
            grads = node.primitive.gradient(seed_or_seeds, node, *node.inputs, **node.attrs)
            for x, grad in zip(node.inputs, grads, strict=False):
                if grad is not None and is_compound(x):
                    part_sums[x][node] = grad
                elif grad is not None and x in reached and x.dtype.kind == "f":
                    broadcasts = node.primitive.elementwise and len(node.inputs) > 1
                    add(x, sum_to(grad, lengths(x)) if broadcasts else grad)
        finally:
            current_origin.reset(token)
    return [total(x) if x in terms else None for x in inputs]


def _sum(terms: Sequence[Node]) -> Node:
    """The gradients of separate slices are joined, so that many slices cost no more than one."""
    slices: dict[int, dict[range, list[Node]]] = defaultdict(lambda: defaultdict(list))
    rest: list[Node] = []
    for term in terms:
        window = static_window(term) if term.primitive is SPREAD else None
        (slices[term.attrs["axis"]][window] if window else rest).append(term)
    for axis, windows in slices.items():
        ordered = sorted(windows, key=lambda window: window.start)
        if len(ordered) > 1 and all(a.stop <= b.start for a, b in itertools.pairwise(ordered)):
            rest.append(_joined({window: windows[window] for window in ordered}, axis))
        else:
            rest += itertools.chain(*windows.values())
    return functools.reduce(ADD, rest)


def _joined(windows: dict[range, list[Node]], axis: int) -> Node:
    pieces, end = [], 0
    for window, spreads in windows.items():
        piece = _sum([spread.inputs[0] for spread in spreads])
        if gap := window.start - end:
            pieces.append(full(replaced(lengths(piece), axis, gap), 0, piece.dtype))
        pieces.append(piece)
        end = window.stop
    if tail := length(spreads[0], axis) - end:
        pieces.append(full(replaced(lengths(piece), axis, tail), 0, piece.dtype))
    return concat(pieces, axis)
