"""Builds one While from the nodes of a TensorFlow loop, and one If from those of a tf.cond."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tailrace import engine
from tailrace.engine import UNKNOWN, Type

from ..framework import Tensor
from ..ops import looping as looping  # It defines While, and imports what defines If.
from ..ops.control import identity
from ..runtime.bodies import Body, enclose
from .source import Branch, Endpoint, Source
from .unavailable import LOOP_GRADIENT

if TYPE_CHECKING:
    from .importer import Importer


def close(importer: Importer, results: Sequence[str]) -> list[Tensor]:
    """The values of the Exits of one loop, or of the Merges of one pair of branches."""
    is_loop = importer.source.types[results[0]] == "Exit"
    return (_loop if is_loop else _branches)(importer, results)


def _inside(
    importer: Importer, wanted: Sequence[Endpoint], variables: Sequence[str], values: list[Tensor]
) -> list[Tensor]:
    with importer.inner_scope(dict(zip(variables, values, strict=True))):
        for value in wanted:
            importer.need(value.node)
        return [identity(importer.tensor(value)) for value in wanted]


def _branches(importer: Importer, merges: Sequence[str]) -> list[Tensor]:
    sides = [_sides(importer.source, merge) for merge in merges]
    predicate = next(iter(sides[0])).predicate
    branches = [Branch(predicate, taken_if) for taken_if in (True, False)]
    if any(side.keys() != set(branches) for side in sides):
        raise ValueError("it does not join the two sides of one tf.cond")
    wanted = [[side[branch] for side in sides] for branch in branches]
    bodies = [Body.build(functools.partial(_inside, importer, x, ())) for x in wanted]
    pairs = zip(*(body.results for body in bodies), strict=True)
    types = [engine.widest(a.node.type, b.node.type) for a, b in pairs]
    return enclose("If", [importer.tensor(predicate)], bodies, types, "result")


def _sides(source: Source, merge: str) -> dict[Branch, Endpoint]:
    sides = {}
    for value in source.inputs(merge):
        match source.context_of(value):
            case (*_, Branch() as branch) if branch not in sides:
                sides[branch] = value
            case _:
                raise ValueError("it does not join the two sides of one tf.cond")
    return sides


def _loop(importer: Importer, exits: Sequence[str]) -> list[Tensor]:
    source = importer.source
    variables = source.loop_variables(exits[0])
    switches = [source.input(name).node for name in exits]
    ended = [source.input(name).node for name in switches]
    if not set(ended) <= set(variables):
        raise NotImplementedError(LOOP_GRADIENT)  # No other loop has more between these nodes.

    def feeder(variable: str, is_next: bool) -> Endpoint:
        inputs = source.inputs(variable)
        [found] = [x for x in inputs if (source.types[x.node] == "NextIteration") == is_next]
        return found

    starts = [importer.tensor(feeder(name, is_next=False)) for name in variables]
    types = [_carried(importer, *pair) for pair in zip(variables, starts, strict=True)]
    wanted = [[source.input(switches[0], 1)], [feeder(name, is_next=True) for name in variables]]
    bodies = [Body.build(functools.partial(_inside, importer, x, variables), types) for x in wanted]
    ends = enclose("While", starts, bodies, types, "result")
    return [ends[variables.index(name)] for name in ended]


def _carried(importer: Importer, variable: str, start: Tensor) -> Type:
    """A loop may change any length that the file does not state."""
    dtype, shape = start.node.type
    stated = importer.stated_shapes(variable)
    if stated and stated[0].rank:
        return Type(dtype, stated[0].to_engine())
    return Type(dtype, None if shape is None else (UNKNOWN,) * len(shape))
