"""Branches. The one that is not taken has no effects, raises no errors and adds to no gradient.

COND(predicate, *operands) runs `when_true` or `when_false` on the operands.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from . import arrangement as arrange
from . import slices
from .bodies import (
    Outcome,
    Routine,
    Subprogram,
    blank,
    certain_lengths,
    fitted,
    residuals,
    stand_in,
    trace,
    widest,
)
from .bundles import INNER, PART, Compound, parts, substitute
from .differentiation import gradients
from .elementwise import POWER, SELECT
from .node import Node
from .program import Program
from .random import RANDOM_WORDS
from .types import Array

_SIDES = ("when_true", "when_false")
_LIGHT = (
    *(arrange.RESHAPE, arrange.TRANSPOSE, arrange.BROADCAST, slices.CONCAT, slices.IOTA),
    *(arrange.SUM, arrange.MAX, arrange.MIN, RANDOM_WORDS),
)


def _evaluate(
    xp: Any, predicate: Any, *operands: Any, when_true: Subprogram, when_false: Subprogram
) -> list[Array]:
    return (when_true if predicate else when_false)(operands)


def _cond(predicate: Node, operands: Sequence[Node], branches: Sequence[Program]) -> Outcome:
    bundle = COND(predicate, *operands, **dict(zip(_SIDES, branches, strict=True)))
    pairs = zip(*(branch.results for branch in branches), strict=True)
    results = parts(bundle, [widest(a.type, b.type) for a, b in pairs])
    return Outcome(results, [bundle] if any(branch.effects for branch in branches) else [])


def _source(part: Node, side: str) -> Node | None:
    """The node that a part stands for on one side, where it has a meaning there."""
    if part.primitive is INNER:
        return part.attrs["node"] if part.attrs["side"] == side else None
    result: Node = part.inputs[0].attrs[side].results[part.attrs["index"]]
    return result


def _gradient(
    seeds: Mapping[Node, Node], bundle: Node, predicate: Node, *operands: Node, **sides: Program
) -> list[Node | None]:
    """A branch on the same predicate, which is given what the forward one computed."""
    feeds = sides["when_true"].feeds
    seed_feeds = {part: stand_in(part) for part in seeds}
    outputs = {
        side: {part: node for part in seeds if (node := _source(part, side)) is not None}
        for side in sides
    }
    found = {
        side: gradients([*nodes.values()], feeds, [seed_feeds[part] for part in nodes])
        for side, nodes in outputs.items()
    }
    reached = [i for i in range(len(feeds)) if any(x[i] is not None for x in found.values())]
    kept: dict[Node, Node] = {}
    results = []
    for side, grads in found.items():
        wanted = [arrange.full_like(feeds[i], 0) if (x := grads[i]) is None else x for i in reached]
        forward = Program(feeds, (), [*outputs[side].values()]).nodes
        computed = {x for x in forward if x.inputs and x.known is None}
        replacements = {node: stand_in(node) for node in residuals(wanted, computed)}
        for node, feed in replacements.items():
            kept[feed] = INNER(bundle, node=node, side=side, type=node.type)
        results.append(substitute(wanted, replacements))
    branches = [Program([*feeds, *seed_feeds.values(), *kept], (), nodes) for nodes in results]
    backward = _cond(predicate, [*operands, *seeds.values(), *kept.values()], branches)
    answers = dict(zip(reached, backward.results, strict=True))
    return [None, *map(answers.get, range(len(feeds)))]


def _is_harmless(node: Node) -> bool:
    """Whether a node cannot fail, and costs about as much as reading its operands."""
    if node.primitive in (slices.SLICE, slices.SPREAD):
        return slices.has_fixed_window(node)
    if node.primitive is POWER:
        return node.dtype.kind == "f"
    return not node.inputs or node.primitive.elementwise or node.primitive in _LIGHT


def _narrow(bundle: Node, used: Sequence[Node]) -> dict[Node, Node]:
    predicate, *operands = bundle.inputs
    feeds = bundle.attrs["when_true"].feeds

    def result(part: Node, side: str) -> Node:
        if (node := _source(part, side)) is not None:
            return node
        return arrange.full(certain_lengths(part.type.shape), blank(part.type), part.dtype)

    branches = [
        Program.simplified(
            feeds, (), [result(x, side) for x in used], {}, bundle.attrs[side].effects
        )
        for side in _SIDES
    ]
    if all(
        not branch.effects
        and branch.is_determined
        and all(map(_is_harmless, branch.nodes))
        and [x.type for x in branch.results] == [x.type for x in used]
        for branch in branches
    ):
        # Computing both sides keeps a compiled step in one piece. Gradients are built by now, so
        # nothing of the side that is not selected can reach them.
        given = dict(zip(feeds, operands, strict=True))
        chosen = zip(used, *(substitute(branch.results, given) for branch in branches), strict=True)
        return {
            part: SELECT(predicate, a, b)
            if part.primitive is PART
            else (a if part.attrs["side"] == "when_true" else b)
            for part, a, b in chosen
        }
    read = [i for i, feed in enumerate(feeds) if any(feed in x.reads for x in branches)]
    sides = {
        side: Program([feeds[i] for i in read], (), branch.results, effects=branch.effects)
        for side, branch in zip(_SIDES, branches, strict=True)
    }
    sealed = COND(predicate, *(operands[i] for i in read), **sides)
    return {bundle: sealed} | dict(zip(used, parts(sealed, [x.type for x in used]), strict=True))


COND: Compound = Compound("cond", evaluate=_evaluate, gradient=_gradient, narrow=_narrow)


def cond(
    predicate: Node, when_true: Routine, when_false: Routine, operands: Sequence[Node]
) -> Outcome:
    """What one routine or the other makes of the operands. The predicate is a boolean scalar."""
    if predicate.value is not None:
        return (when_true if predicate.value else when_false)(operands)
    feeds = list(map(stand_in, operands))
    first, second = (trace(routine, feeds, operands) for routine in (when_true, when_false))
    branches = [
        Program(
            feeds,
            (),
            [fitted(x, y.type) for x, y in zip(this.results, other.results, strict=True)],
            effects=this.effects,
        )
        for this, other in ((first, second), (second, first))
    ]
    return _cond(predicate, operands, branches)
