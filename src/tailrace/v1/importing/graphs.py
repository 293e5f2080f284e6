"""`tf.import_graph_def` and `tf.train.import_meta_graph`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tensorboard.compat.proto.variable_pb2 import VariableDef

from tailrace.formats.encoding import DamagedFile
from tailrace.formats.graphs import read_graph_file
from tailrace.formats.messages import parse
from tailrace.formats.tensors import array_of, check_filling

from ..framework import (
    Graph,
    Operation,
    Tensor,
    convert_to_tensor,
    get_default_graph,
    refuse_arguments,
)
from ..framework.dtypes import string
from ..framework.serialization import SAVING, VARIABLE_COLLECTIONS, GraphDef, MetaGraphDef
from ..ops.variables import Variable
from ..train.saver import Saver
from .importer import Importer
from .source import CONTROL, Endpoint, Source, reachable

__all__ = ["import_graph_def", "import_meta_graph"]

# These describe TensorFlow's own Python objects, which have no counterpart here.
_SKIPPED_COLLECTIONS = ("cond_context", "while_context", "queue_runners", "savers")
_RESTORING = ("Restore", "RestoreSlice", "RestoreV2")


def import_graph_def(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Iterable[str] | None = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Add a GraphDef's nodes to the default graph, under the scope `name` or else "import"."""
    refuse_arguments("tf.import_graph_def", op_dict=op_dict, producer_op_list=producer_op_list)
    if not isinstance(graph_def, GraphDef):
        raise TypeError(f"graph_def must be a tf.GraphDef, not a {type(graph_def).__name__}")
    if isinstance(return_elements, str):
        raise TypeError(f"return_elements must be a list of names, not {return_elements!r}")
    if not isinstance(input_map, Mapping | None):
        raise TypeError(f"input_map must be a dict from names to tensors, not {input_map!r}")
    graph, source = get_default_graph(), Source(x for x in graph_def.node if SAVING not in x.attr)
    try:
        check_filling(x.attr["value"].tensor for x in graph_def.node if "value" in x.attr)
    except DamagedFile as error:
        raise ValueError(str(error)) from None
    wanted = [os.fsdecode(x) for x in return_elements or ()]
    ends = {os.fsdecode(key): value for key, value in (input_map or {}).items()}
    for text in [*wanted, *ends]:
        if Endpoint.parse(text).node not in source.nodes:
            raise ValueError(f"the graph that is being imported has no {text!r}")
    replacements = dict(_replacement(graph, *pair) for pair in ends.items())
    with graph.name_scope("import" if name is None else name or f"{graph.get_name_scope()}/"):
        importer = Importer(source, graph_def.versions.producer, graph, replacements)
        importer.run()
    for text in ends:
        _check_replacement(graph, importer, text, replacements[Endpoint.parse(text)])
    return None if return_elements is None else [_element(graph, importer, x) for x in wanted]


def _replacement(graph: Graph, text: str, value: Any) -> tuple[Endpoint, Tensor | Operation]:
    end = Endpoint.parse(text)
    if end.output != CONTROL:
        return end, graph.as_graph_element(convert_to_tensor(value, name="mapped_input"))
    element = graph.as_graph_element(value)
    return end, element.op if isinstance(element, Tensor) else element


def _element(graph: Graph, importer: Importer, text: str) -> Any:
    end = Endpoint.parse(text)
    op = graph.get_operation_by_name(importer.names[end.node])
    if ":" in text and end.output >= len(op.outputs):
        raise ValueError(f"the graph that is being imported has no {text!r}")
    return op.outputs[end.output] if ":" in text else op


def _check_replacement(graph: Graph, importer: Importer, text: str, value: Any) -> None:
    if isinstance(value, Tensor):
        original = _element(graph, importer, "{}:{}".format(*Endpoint.parse(text)))
        if original.op.type != "Unavailable" and original.node.dtype != value.node.dtype:
            raise ValueError(f"input_map cannot put {value!r} in the place of {original!r}")


class ImportedVariable(Variable):
    def __init__(self, snapshot: Tensor, initializer: Operation, trainable: bool) -> None:
        assert snapshot.variable is not None
        self._reference, self._snapshot = snapshot.variable, snapshot
        self.initializer, self.initial_value = initializer, initializer.inputs[1]
        self.op, self.name = self._reference.op, self._reference.name
        self.graph, self.dtype = self._reference.graph, self._reference.dtype
        self.trainable, self.constraint, initializer.is_initializer = trainable, None, True


def import_meta_graph(
    meta_graph_or_file: Any,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
    graph: Graph | None = None,
) -> Saver | None:
    """Add the nodes and collections to the graph, and give a Saver for the variables, if any.

    No node keeps its device, whatever `clear_devices` says.
    """
    is_message = isinstance(meta_graph_or_file, MetaGraphDef)
    label = "the MetaGraphDef" if is_message else os.fsdecode(meta_graph_or_file)
    graph = graph or get_default_graph()
    try:
        message = meta_graph_or_file if is_message else read_graph_file(label, MetaGraphDef)
        with graph.as_default():
            return _import(message, graph, import_scope, input_map)
    except DamagedFile as error:
        raise OSError(f"cannot import {label}: {error}") from None
    except ValueError as error:
        raise ValueError(f"cannot import {label}: {error}") from None


def _import(
    message: Any, graph: Graph, scope: str | None, input_map: Mapping[str, Any] | None
) -> Saver | None:
    prefix = graph.unique_name(scope, mark_as_used=False) if scope else graph.get_name_scope()
    import_graph_def(message.graph_def, input_map, name=scope or "")

    # As in TensorFlow, what the graph had under these names already is what they stand for.
    def find(name: str) -> Any:
        try:
            return graph.as_graph_element(f"{prefix}/{name}" if prefix else name)
        except KeyError as error:
            raise DamagedFile(f"it refers to what it does not hold: {error.args[0]}") from None

    collections = {
        key: value
        for key, value in sorted(message.collection_def.items())
        if key not in _SKIPPED_COLLECTIONS and value.WhichOneof("kind")
    }
    variables = _variables(collections, graph, find)
    for key, collection in collections.items():
        kind = collection.WhichOneof("kind")
        items = list(getattr(collection, kind).value)
        if kind == "node_list":
            items = list(map(find, items))
        elif key in VARIABLE_COLLECTIONS:
            present = set(graph.get_collection(key))
            items = [variables[x] for x in items if x in variables and variables[x] not in present]
        graph.get_collection_ref(key).extend(items)
    saved = {key: find(f"{name}:0") for key, name in _saved_names(message)}
    if not message.HasField("saver_def"):
        listed = graph.get_collection("variables", prefix and f"{prefix}/")
        saved = {x.op.name.removeprefix(f"{prefix}/"): x.as_graph_element() for x in listed}
    saved = {key: x for key, x in saved.items() if x.variable is not None}
    fields = ("max_to_keep", "keep_checkpoint_every_n_hours") * message.HasField("saver_def")
    keeping = {field: getattr(message.saver_def, field) for field in fields}
    return Saver(saved, **keeping) if saved else None


def _variables(collections: Mapping[str, Any], graph: Graph, find: Any) -> dict[bytes, Variable]:
    """A Variable for each description in the collections, unless it is one that tailrace lacks."""
    described = {
        key: {data: parse(VariableDef, data) for data in collections[key].bytes_list.value}
        for key in VARIABLE_COLLECTIONS
        if key in collections
    }
    # Older files say that a variable is trainable only by listing it so.
    trainable = {x.variable_name for x in described.get("trainable_variables", {}).values()}
    known = {x.name: x for key in VARIABLE_COLLECTIONS for x in graph.get_collection(key)}
    found = {}
    for data, entry in (pair for listed in described.values() for pair in listed.items()):
        reference, initializer = find(entry.variable_name), find(entry.initializer_name)
        if getattr(reference, "variable", None) is None or not initializer.inputs[1:]:
            continue
        if reference.name not in known:
            snapshot = find(entry.snapshot_name) if entry.snapshot_name else reference
            is_trainable = entry.trainable or entry.variable_name in trainable
            snapshot = snapshot if snapshot.variable is reference else reference
            known[reference.name] = ImportedVariable(snapshot, initializer, is_trainable)
        found[data] = known[reference.name]
    return found


def _saved_names(message: Any) -> Iterator[tuple[str, str]]:
    """Each key of a checkpoint with its variable, as the graph's own restoring nodes pair them."""
    if not message.HasField("saver_def"):
        return
    source = Source(message.graph_def.node)
    roots = {Endpoint.parse(message.saver_def.restore_op_name).node} & source.nodes.keys()
    for name in sorted(reachable(roots, lambda x: [y.node for y in source.controls(x)])):
        if source.types[name] in ("Assign", "AssignVariableOp"):
            value = source.origin(source.input(name, 1))
            if source.types[value.node] in _RESTORING:
                keys = source.nodes[source.input(value.node, 1).node].attr["value"].tensor
                if keys.dtype != string.as_datatype_enum:
                    raise DamagedFile(f"{value.node!r} does not name what it restores")
                for key in array_of(keys).flat[value.output : value.output + 1]:
                    if not key:
                        raise DamagedFile(f"{value.node!r} restores a variable that has no name")
                    yield key.decode(), source.input(name).node
