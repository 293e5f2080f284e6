"""`tf.graph_util`: cuts a GraphDef down, and freezes it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .framework import refuse_missing_names
from .framework.serialization import GraphDef, new_node
from .importing.graphs import import_graph_def
from .importing.source import links, reachable
from .runtime.session import Session

__all__ = [
    "convert_variables_to_constants",
    "extract_sub_graph",
    "import_graph_def",
]

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")


def extract_sub_graph(graph_def: Any, dest_nodes: Sequence[str]) -> Any:
    """The nodes that these need, in their old order."""
    if not isinstance(graph_def, GraphDef):
        raise TypeError(f"graph_def must be a tf.GraphDef, not a {type(graph_def).__name__}")
    if isinstance(dest_nodes, str):
        raise TypeError(f"dest_nodes must be a list of names, not {dest_nodes!r}")
    nodes = {node.name: node for node in graph_def.node}

    def parents(name: str) -> list[str]:
        if name not in nodes:  # TensorFlow asserts this.
            hint = ": name a node, without the colon" if ":" in name else ""
            raise AssertionError(f"{name} is not in graph{hint}")
        return [x.node for x in links(nodes[name])]

    kept = reachable(dest_nodes, parents)
    return _with_nodes(graph_def, [node for name, node in nodes.items() if name in kept])


def _with_nodes(graph_def: Any, nodes: Sequence[Any]) -> Any:
    return GraphDef(node=nodes, library=graph_def.library, versions=graph_def.versions)


def convert_variables_to_constants(
    sess: Session,
    input_graph_def: Any,
    output_node_names: Sequence[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> Any:
    """What the outputs need of a graph, with each variable as a constant of its present value."""
    graph_def = extract_sub_graph(input_graph_def, output_node_names)
    frozen = [
        node
        for node in graph_def.node
        if node.op in _VARIABLES
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    ]
    tensors = [sess.graph.get_tensor_by_name(f"{node.name}:0") for node in frozen]
    for node, tensor, value in zip(frozen, tensors, sess.run(tensors), strict=True):
        attrs = {"dtype": tensor.dtype, "value": np.asarray(value, tensor.dtype.numpy)}
        node.CopyFrom(new_node(node.name, "Const", [], attrs))
    names = {node.name for node in frozen}
    for node in graph_def.node:
        if node.op == "ReadVariableOp" and node.input[0] in names:
            dtype = sess.graph.get_tensor_by_name(f"{node.input[0]}:0").dtype
            node.CopyFrom(new_node(node.name, "Identity", list(node.input), {"T": dtype}))
    return graph_def


refuse_missing_names(__name__)
