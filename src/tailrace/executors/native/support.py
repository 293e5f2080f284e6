"""Which nodes have a native rule."""

from __future__ import annotations

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Shape, Size

DTYPES = frozenset(map(np.dtype, "?bhiqBHIQfd"))
LEAVES = (engine.PARAMETER, engine.CONSTANT, engine.EXTENT)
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
COMPILED = frozenset((*LEAVES, *REDUCTIONS, *VIEWS, *SPREADS, *INDEXING, *OTHERS))


def data_operands(node: Node) -> tuple[Node, ...]:
    """The operands, less those that only repeat what the node's type says."""
    if node.primitive in (engine.CHECK, engine.TRANSPOSED_CONVOLUTION):
        return node.inputs[:2]
    if node.primitive in (*VIEWS, *SPREADS):
        return node.inputs[:1]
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
    for x in (node, *data_operands(node)):
        if reason := storage_obstacle(x):
            return reason
    if primitive in (engine.SLICE, engine.SPREAD) and not engine.has_fixed_window(node):
        return "its offset is not a constant"
    if primitive is engine.CONCAT and not isinstance(node.shape[node.attrs["axis"]], int):
        return "its offsets are not constants"
    if primitive is engine.CUMULATIVE_SUM and not isinstance(node.shape[node.attrs["axis"]], int):
        return "it runs down the rows"
    if primitive is engine.RESHAPE and not _regroups(node.inputs[0].shape, node.shape):
        return "it folds the rows into an inner dimension"
    if primitive in engine.CONVOLUTIONS and not all(
        engine.is_static(x.shape[1:]) for x in (node, *data_operands(node))
    ):
        return "its channels are counted by the rows"
    if primitive is engine.POWER and node.dtype.kind != "f":
        return "it is an integer power"
    return None


def without_ones(shape: Shape) -> Shape:
    return tuple(dim for dim in shape if dim != 1)


def _regroups(old: Shape, new: Shape) -> bool:
    """Whether a reshape's index arithmetic has constant factors."""
    old, new = without_ones(old), without_ones(new)
    return old == new or not any(isinstance(dim, Size) for dim in (*old[1:], *new[1:]))
