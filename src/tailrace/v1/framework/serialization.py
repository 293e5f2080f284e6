"""A graph's Operations as TensorFlow's protocol buffers."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef
from tensorboard.compat.proto.saver_pb2 import SaverDef
from tensorboard.compat.proto.variable_pb2 import VariableDef

from . import dtypes
from .attributes import OWN, OWN_VERSION, USES, to_fields, to_json
from .graph import Graph, GraphKeys
from .operation import Operation, Tensor
from .operators import Symbolic
from .signatures import SIGNATURES

__all__ = ["AttrValue", "GraphDef", "MetaGraphDef", "NodeDef"]

PRODUCER = 134  # The version of GraphDef that 1.15 writes.
STAND_IN = "only tailrace runs "
SAVING = "_tailrace_saving"  # Marks the nodes that stand for a Saver, which has no operations.

# TensorFlow's importer reads these collections as VariableDefs, and all others as names.
VARIABLE_COLLECTIONS = (
    GraphKeys.GLOBAL_VARIABLES,
    GraphKeys.GLOBAL_STEP,
    GraphKeys.LOCAL_VARIABLES,
    GraphKeys.METRIC_VARIABLES,
    GraphKeys.MODEL_VARIABLES,
    GraphKeys.MOVING_AVERAGE_VARIABLES,
    GraphKeys.TRAINABLE_VARIABLES,
)


class SavedVariables(NamedTuple):
    """What stands for a SaverDef, whose other fields would name operations that a Saver lacks."""

    by_name: Mapping[str, Tensor]
    max_to_keep: int
    keep_checkpoint_every_n_hours: float


def graph_def(graph: Graph, add_shapes: bool = False) -> Any:
    nodes = [node_def(op, add_shapes) for op in graph.get_operations()]
    return GraphDef(node=nodes, versions={"producer": PRODUCER})


def node_def(op: Operation, add_shapes: bool = False) -> Any:
    inputs = [x.name if x.value_index else x.op.name for x in op.inputs]
    inputs += [f"^{control.name}" for control in op.control_inputs]
    attrs = shared_attrs(op)
    if attrs is None:
        attrs, add_shapes = op.attrs | _description(op), True
    if op.outputs and (add_shapes or any(x.has_declared_shape for x in op.outputs)):
        attrs["_output_shapes"] = [x.shape for x in op.outputs]
    return new_node(op.name, op.type, inputs, attrs)


def new_node(name: str, op_type: str, inputs: Sequence[str], attrs: Mapping[str, Any]) -> Any:
    values = {key: found for key, value in attrs.items() if (found := to_fields(value))}
    return NodeDef(name=name, op=op_type, input=inputs, attr=values)


def shared_attrs(op: Operation) -> dict[str, Any] | None:
    """The attributes by which TensorFlow would know an operation, if it has one like it."""
    if op.type == "VariableV2":
        declared = {"dtype": op.outputs[0].dtype, "shape": op.outputs[0].shape}
        return declared | ({"_use_resource": True} if op.attrs["use_resource"] else {})
    signature = SIGNATURES.get(op.type)
    if signature is None or any(at >= len(op.inputs) for at in signature.typed.values()):
        return None
    attrs = signature.essential(op.attrs)
    if not attrs.keys() <= signature.defaults.keys() or _goes_beyond_tensorflow(op):
        return None
    attrs |= {x: float(attrs[x]) for x in attrs if isinstance(signature.defaults[x], float)}
    attrs |= {name: op.inputs[at].dtype for name, at in signature.typed.items()}
    lists = sum(x.is_list for x in op.op_type.inputs)
    if lists and op.type != "Transpose":  # Whose list is only an input that may be left out.
        attrs["N"] = (len(op.inputs) - len(op.op_type.inputs) + lists) // lists
    return attrs | ({"dtype": op.outputs[0].dtype} if op.type == "Const" else {})


def _goes_beyond_tensorflow(op: Operation) -> bool:
    """Some op types take more here. TensorFlow would refuse the whole graph for such a node."""
    match op.type:
        case "BiasAdd":
            return op.attrs["data_format"] not in ("NCHW", "NHWC")
        case "DepthwiseConv2dNative":
            return any(step > 1 for step in op.attrs["dilations"])
        case "Fill":
            return op.inputs[0].shape.rank == 0
        case "Slice" | "StridedSlice":
            return len({x.dtype for x in op.inputs[1:]}) > 1
    return False


def _description(op: Operation) -> dict[str, Any]:
    """What tailrace needs to build one of its own operations again."""
    uses: dict[str, int] = {}
    attrs, lost = {}, []
    for name, value in op.attrs.items():
        try:
            attrs[name] = to_json(value, lambda used: uses.setdefault(used, len(uses)))
        except TypeError:
            lost.append(name)
    description = json.dumps(
        {"version": OWN_VERSION, "type": op.type, "attrs": attrs, "lost": lost}
    )
    return {OWN: description, USES: list(uses), "Tout": [x.dtype for x in op.outputs]}


def _disguise(node: Any, op: Operation) -> None:
    """As a PyFunc with no function, an operation lets 1.15 import the graph and run the rest."""
    for name in [x for x in node.attr if not x.startswith("_") and x != "Tout"]:
        del node.attr[name]
    node.op, node.attr["token"].s = "PyFunc", f"{STAND_IN}{op.type}".encode()
    node.attr["Tin"].list.type[:] = [x.dtype.base_dtype.as_datatype_enum for x in op.inputs]
    node.attr["Tin"].list.SetInParent()


def meta_graph_def(
    graph: Graph,
    collection_names: Iterable[str] | None = None,
    saved: SavedVariables | None = None,
    nodes: Any = None,
) -> Any:
    """`nodes` is a GraphDef to put in, in place of the graph's own."""
    from .. import __version__

    message = MetaGraphDef(meta_info_def={"tensorflow_version": __version__})
    message.graph_def.CopyFrom(graph_def(graph, add_shapes=True) if nodes is None else nodes)
    for node in message.graph_def.node:
        if OWN in node.attr and nodes is None:
            _disguise(node, graph.get_operation_by_name(node.name))
    if saved and saved.by_name:
        _add_saver(message, graph.unique_name("save", mark_as_used=False), saved.by_name)
        message.saver_def.max_to_keep = saved.max_to_keep
        message.saver_def.keep_checkpoint_every_n_hours = saved.keep_checkpoint_every_n_hours
    for name in graph.get_all_collection_keys() if collection_names is None else collection_names:
        if items := graph.get_collection(name):
            field, values = _collection(name, items)
            if values:
                getattr(message.collection_def[name], field).value.extend(values)
    return message


def _add_saver(message: Any, scope: str, saved: Mapping[str, Tensor]) -> None:
    """The nodes by which TensorFlow would save and restore these variables."""
    while any(node.name.startswith(f"{scope}/") for node in message.graph_def.node):
        scope += "_1"

    def add(name: str, op_type: str, inputs: Sequence[str], **attrs: Any) -> str:
        node = new_node(f"{scope}/{name}", op_type, inputs, attrs | {SAVING: True})
        message.graph_def.node.append(node)
        return f"{scope}/{name}"

    def strings(name: str, value: Any) -> str:
        return add(name, "Const", [], dtype=dtypes.string, value=np.array(value, object))

    path = strings("Const", b"model")
    keys = strings("tensor_names", [key.encode() for key in saved])
    where = [path, keys, strings("shape_and_slices", [b""] * len(saved))]
    types = [x.dtype for x in saved.values()]
    save = add("SaveV2", "SaveV2", [*where, *(x.op.name for x in saved.values())], dtypes=types)
    done = add("control_dependency", "Identity", [path, f"^{save}"], T=dtypes.string)
    values = add("RestoreV2", "RestoreV2", where, dtypes=types)
    assignments = [
        add(f"Assign_{position}", "Assign", [x.op.name, f"{values}:{position}"], T=x.dtype)
        for position, x in enumerate(saved.values())
    ]
    restore = add("restore_all", "NoOp", [f"^{name}" for name in assignments])
    names = {"filename_tensor_name": f"{path}:0", "save_tensor_name": f"{done}:0"}
    message.saver_def.CopyFrom(SaverDef(restore_op_name=restore, version=SaverDef.V2, **names))


def _collection(name: str, items: list[Any]) -> tuple[str, list[Any]]:
    """The field of a CollectionDef and its values. As in TensorFlow, other objects are left out."""
    if name in VARIABLE_COLLECTIONS and all(hasattr(x, "initializer") for x in items):
        return "bytes_list", [_variable_def(x).SerializeToString() for x in items]
    if all(isinstance(x, Symbolic | Operation) for x in items):
        return "node_list", [x.name for x in items]
    listed = (to_fields(items) or {}).get("list", {})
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
