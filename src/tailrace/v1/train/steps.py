"""The global step: the variable that counts a graph's training steps."""

from __future__ import annotations

from typing import Any

from ..framework import Graph, GraphKeys, dtypes, get_default_graph
from ..ops.initialization import Zeros
from ..ops.sharing import get_variable
from ..ops.variables import Variable

__all__ = [
    "assert_global_step",
    "create_global_step",
    "get_global_step",
    "get_or_create_global_step",
    "global_step",
]


def global_step(sess: Any, global_step_tensor: Any) -> int:
    return int(sess.run(global_step_tensor))


def assert_global_step(global_step_tensor: Any) -> None:
    if not (global_step_tensor.dtype.is_integer and global_step_tensor.shape.rank in (0, None)):
        raise TypeError(f"the global step must be one integer, but is {global_step_tensor!r}")


def get_global_step(graph: Graph | None = None) -> Any:
    """The one in the collection, else the variable named global_step, else None."""
    graph = graph or get_default_graph()
    found = graph.get_collection(GraphKeys.GLOBAL_STEP) or graph.get_collection(
        GraphKeys.GLOBAL_VARIABLES, "global_step:0$"
    )
    if len(found) > 1:
        raise ValueError(f"the graph has several global steps: {found}")
    for step in found:
        assert_global_step(step)
    return found[0] if found else None


def create_global_step(graph: Graph | None = None) -> Variable:
    if (existing := get_global_step(graph)) is not None:
        raise ValueError(f"the graph has a global step already: {existing!r}")
    keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
    with (graph or get_default_graph()).as_default():
        return get_variable(
            GraphKeys.GLOBAL_STEP, [], dtypes.int64, Zeros(), trainable=False, collections=keys
        )


def get_or_create_global_step(graph: Graph | None = None) -> Any:
    existing = get_global_step(graph)
    return create_global_step(graph) if existing is None else existing
