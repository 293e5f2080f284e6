"""A graph's Operations as TensorFlow's protocol buffers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef
from tensorboard.compat.proto.variable_pb2 import VariableDef

from tailrace.formats.tensors import shape_message, tensor_message

from .dtypes import DType
from .graph import Graph, GraphKeys
from .operation import Operation
from .operators import Symbolic
from .shapes import TensorShape

__all__ = ["AttrValue", "GraphDef", "MetaGraphDef", "NodeDef"]

PRODUCER = 134  # The version of GraphDef that 1.15 writes.

# TensorFlow's importer reads these collections as VariableDefs, and all others as names.
_VARIABLE_COLLECTIONS = (
    GraphKeys.GLOBAL_VARIABLES,
    GraphKeys.GLOBAL_STEP,
    GraphKeys.LOCAL_VARIABLES,
    GraphKeys.METRIC_VARIABLES,
    GraphKeys.MODEL_VARIABLES,
    GraphKeys.MOVING_AVERAGE_VARIABLES,
    GraphKeys.TRAINABLE_VARIABLES,
)


def graph_def(graph: Graph, add_shapes: bool = False) -> Any:
    message = GraphDef(versions={"producer": PRODUCER})
    for op in graph.get_operations():
        node = node_def(op)
        if add_shapes and op.outputs:
            node.attr["_output_shapes"].list.shape.extend(_shape(x.shape) for x in op.outputs)
        message.node.append(node)
    return message


def node_def(op: Operation) -> Any:
    inputs = [x.name if x.value_index else x.op.name for x in op.inputs]
    inputs += [f"^{control.name}" for control in op.control_inputs]
    attrs = op.attrs
    if op.type == "VariableV2":
        attrs = {"dtype": op.outputs[0].dtype, "shape": op.outputs[0].shape}
    elif op.type == "Const":
        attrs = {"dtype": op.outputs[0].dtype, **attrs}
    elif op.inputs:
        attrs = {"T": op.inputs[0].dtype, **attrs}
    values = {name: found for name, value in attrs.items() if (found := _attribute(value))}
    return NodeDef(name=op.name, op=op.type, input=inputs, attr=values)


def _shape(shape: TensorShape) -> Any:
    return shape_message(None if shape.dims is None else shape.as_list())


def _attribute(value: Any) -> dict[str, Any] | None:
    """The field of an AttrValue that holds a value. A function or a tensor has none."""
    match value:
        case np.generic():
            return _attribute(value.item())
        case bool():
            return {"b": value}
        case int():
            return {"i": value} if value.bit_length() < 64 else None
        case float():
            return {"f": value}
        case str() | bytes():
            return {"s": value.encode() if isinstance(value, str) else value}
        case DType():
            return {"type": value.base_dtype.as_datatype_enum}
        case TensorShape():
            return {"shape": _shape(value)}
        case np.ndarray():
            return {"tensor": tensor_message(value)}
        case list() | tuple():
            lists: dict[str, list[Any]] = {}
            for item in map(_attribute, value):
                if item is None or "list" in item:
                    return None
                for field, entry in item.items():
                    lists.setdefault(field, []).append(entry)
            return {"list": lists}
    return None


def meta_graph_def(graph: Graph, collection_names: Iterable[str] | None = None) -> Any:
    from .. import __version__

    message = MetaGraphDef(meta_info_def={"tensorflow_version": __version__})
    message.graph_def.CopyFrom(graph_def(graph, add_shapes=True))
    for name in graph.get_all_collection_keys() if collection_names is None else collection_names:
        if items := graph.get_collection(name):
            field, values = _collection(name, items)
            if values:
                getattr(message.collection_def[name], field).value.extend(values)
    return message


def _collection(name: str, items: list[Any]) -> tuple[str, list[Any]]:
    """The field of a CollectionDef and its values. As in TensorFlow, other objects are left out."""
    if name in _VARIABLE_COLLECTIONS and all(hasattr(x, "initializer") for x in items):
        return "bytes_list", [_variable_def(x).SerializeToString() for x in items]
    if all(isinstance(x, Symbolic | Operation) for x in items):
        return "node_list", [x.name for x in items]
    listed = (_attribute(items) or {}).get("list", {})
    for short, field in (("s", "bytes_list"), ("i", "int64_list"), ("f", "float_list")):
        if listed.keys() == {short}:
            return field, listed[short]
    return "", []


def _variable_def(variable: Any) -> Any:
    return VariableDef(
        variable_name=variable.name,
        initial_value_name=variable.initial_value.name,
        initializer_name=variable.initializer.name,
        snapshot_name=variable.value().name,
        trainable=variable.trainable,
    )
