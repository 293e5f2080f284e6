"""Which nodes have a native rule."""

from __future__ import annotations

import itertools

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Shape

from ..regions import LEAVES

DTYPES = frozenset(map(np.dtype, "?bhiqBHIQfd"))
REDUCTIONS = {engine.SUM: "add", engine.PRODUCT: "multiply", engine.MAX: "max", engine.MIN: "min"}
VIEWS = (engine.RESHAPE, engine.TRANSPOSE, engine.BROADCAST, engine.SLICE, engine.WINDOWS)
SPREADS = (engine.SPREAD, engine.OVERLAP_ADD, engine.RANDOM_WORDS)
INDEXING = (engine.GATHER, engine.SCATTER, engine.SCATTER_ADD)
OTHERS = (
    engine.MATMUL,
    *engine.CONVOLUTIONS,
    engine.CONCAT,
    engine.IOTA,
    engine.CHECK,
    engine.CUMULATIVE_SUM,
)
COMPOUNDS = (engine.LOOP, engine.COND, engine.PART)
COMPILED = frozenset((*LEAVES, *REDUCTIONS, *VIEWS, *SPREADS, *INDEXING, *OTHERS, *COMPOUNDS))


def data_operands(node: Node) -> tuple[Node, ...]:
    """The operands, less those that only repeat what the node's type says."""
    if node.primitive in (engine.CHECK, engine.TRANSPOSED_CONVOLUTION):
        return node.inputs[:2]
    if node.primitive in (engine.SLICE, engine.SPREAD) and not engine.has_fixed_window(node):
        return node.inputs
    if node.primitive in (*VIEWS, *SPREADS):
        return node.inputs[:1]
    if node.primitive is engine.LOOP:
        return node.inputs[1:]
    return () if node.primitive is engine.IOTA else node.inputs


def storage_obstacle(node: Node) -> str | None:
    """Why native code cannot hold a node's value, if it cannot."""
    if not engine.is_determined(node.type.shape):
        return "its size depends on data"
    if node.dtype not in DTYPES:
        return f"it has the dtype {node.dtype}"
    return "it is empty" if 0 in node.shape else None


def obstacle(node: Node) -> str | None:
    """Why a node must be interpreted, if it must."""
    primitive = node.primitive
    if not (primitive.elementwise or primitive in COMPILED):
        return "it has no native rule"
    if primitive in COMPOUNDS:
        return _compound_obstacle(node.inputs[0] if primitive is engine.PART else node)
    for x in (node, *data_operands(node)):
        if reason := storage_obstacle(x):
            return reason
    if primitive is engine.CONCAT and not isinstance(node.shape[node.attrs["axis"]], int):
        return "its offsets are not constants"
    if primitive is engine.CUMULATIVE_SUM and not isinstance(node.shape[node.attrs["axis"]], int):
        return "it runs along a length that varies"
    if primitive in engine.CONVOLUTIONS and not all(
        engine.is_static(x.shape[1:]) for x in (node, *data_operands(node))
    ):
        return "more than its number of rows varies"
    if primitive is engine.POWER and node.dtype.kind != "f":
        return "it is an integer power"
    return None


def _compound_obstacle(node: Node) -> str | None:
    """A loop or a branch is compiled whole, or else the interpreter calls its bodies."""
    bodies = engine.bodies(node)
    if not bodies:
        return "it is part of what has no native rule"
    if node.primitive is engine.LOOP:
        trips, stacks = engine.dim_of(node.inputs[0]), bodies[0].results[node.attrs["carried"] :]
        if trips in (engine.UNKNOWN, 0) or (stacks and node.attrs["conditional"]):
            return "data decides how many trips it keeps"
        sequences = node.inputs[1 + node.attrs["carried"] :][: node.attrs["sequences"]]
        if any(not x.type.shape or x.shape[0] != trips for x in sequences):
            return "a sequence may be too short for it"
    elif len({tuple(x.type for x in body.results) for body in bodies}) > 1:
        return "its sides give other shapes"
    held = [*data_operands(node), *(x for body in bodies for x in (*body.feeds, *body.results))]
    inner = (x for body in bodies for x in body.nodes if x.primitive not in (*LEAVES, engine.PART))
    reasons = itertools.chain(map(storage_obstacle, held), map(obstacle, inner))
    return next(filter(None, reasons), None)


def without_ones(shape: Shape) -> Shape:
    return tuple(dim for dim in shape if dim != 1)
