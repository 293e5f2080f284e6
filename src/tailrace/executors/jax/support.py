"""Which nodes can be traced."""

from __future__ import annotations

import numpy as np

from tailrace import engine
from tailrace.engine import Node

DTYPES = frozenset(map(np.dtype, "?bhiqBHIQefd"))


def storage_obstacle(node: Node) -> str | None:
    """Why a device cannot hold a node's value, if it cannot."""
    if not engine.is_determined(node.type.shape):
        return "its size depends on data"
    return None if node.dtype in DTYPES else f"it has the dtype {node.dtype}"


def obstacle(node: Node) -> str | None:
    """Why a node must be interpreted, if it must. The parts of a bundle go with it."""
    if node.primitive is engine.HOST:
        return "it calls Python"
    if node.primitive is engine.PART:
        return obstacle(node.inputs[0])
    if engine.is_compound(node):
        return _compound_obstacle(node)
    if node.primitive in (engine.OVERLAP_ADD, *engine.CONVOLUTIONS) and node.dtype.kind != "f":
        return "it slides over integers"
    return next(filter(None, map(storage_obstacle, (node, *node.inputs))), None)


def _compound_obstacle(node: Node) -> str | None:
    bodies = engine.bodies(node)
    if node.primitive is engine.COND:
        when_true, when_false = ([x.type for x in body.results] for body in bodies)
        if when_true != when_false:
            return "its size depends on data"
    elif node.attrs["conditional"]:
        if len(bodies[0].results) > node.attrs["carried"]:
            return "it keeps a value from each trip, and data decides how many there are"
    elif engine.dim_of(node.inputs[0]) == engine.UNKNOWN:
        return "data decides how many trips it makes"
    held = [*node.inputs, *(x for body in bodies for x in body.feeds)]
    inner = [x for body in bodies for x in body.nodes]
    return next(filter(None, [*map(storage_obstacle, held), *map(obstacle, inner)]), None)
