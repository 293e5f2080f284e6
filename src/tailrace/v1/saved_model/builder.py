"""Writes a SavedModel."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tailrace.formats import graphs
from tailrace.formats.messages import SavedModel

from ..framework import Graph, Operation, get_default_graph, refuse_arguments, user_location
from ..framework.serialization import shared_attrs
from ..runtime.schedule import Schedule
from ..runtime.session import Session
from ..train.checkpoint_state import Path
from ..train.graph_files import write_graph
from ..train.saver import Saver
from . import constants, signature_constants, tag_constants
from .signature_def_utils import predict_signature_def
from .utils import get_tensor_from_tensor_info

__all__ = ["SavedModelBuilder"]


class SavedModelBuilder:
    def __init__(self, export_dir: Path) -> None:
        self._export_dir = folder = os.fsdecode(export_dir)
        if os.path.exists(folder) and os.listdir(folder):  # TensorFlow asserts this and the rest.
            raise AssertionError(f"Export directory already exists, and isn't empty: {folder}")
        self._saved_model = SavedModel(saved_model_schema_version=1)
        self._has_saved_variables = False

    def add_meta_graph_and_variables(
        self,
        sess: Session,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Any = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        if self._has_saved_variables:
            raise AssertionError("the variables are saved already: use add_meta_graph for more")
        given = tags, signature_def_map, assets_collection, main_op or legacy_init_op, saver
        saver = self._add(sess.graph, *given)
        prefix = graphs.variables_prefix(self._export_dir)
        saver.save(sess, prefix, write_meta_graph=False, write_state=False)
        self._has_saved_variables = True

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Mapping[str, Any] | None = None,
        assets_collection: Any = None,
        legacy_init_op: Operation | None = None,
        clear_devices: bool = False,
        main_op: Operation | None = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        if not self._has_saved_variables:
            raise AssertionError("call add_meta_graph_and_variables before add_meta_graph")
        given = tags, signature_def_map, assets_collection, main_op or legacy_init_op, saver
        self._add(get_default_graph(), *given)

    def _add(
        self,
        graph: Graph,
        tags: Iterable[str],
        signatures: Mapping[str, Any] | None,
        assets: Any,
        main_op: Operation | None,
        saver: Saver | None,
    ) -> Saver:
        refuse_arguments("SavedModelBuilder", assets_collection=assets or None)
        with graph.as_default():
            saver = saver or Saver(allow_empty=True)
        message = saver.export_meta_graph(graph=graph)
        message.meta_info_def.tags.extend(tags)
        if main_op is not None:
            message.collection_def[constants.MAIN_OP_KEY].node_list.value[:] = [main_op.name]
        for key, signature in (signatures or {}).items():
            _warn_if_only_ours(graph, key, signature)
            message.signature_def[key].CopyFrom(signature)
        self._saved_model.meta_graphs.append(message)
        return saver

    def save(self, as_text: bool = False) -> bytes:
        name = graphs.SAVED_MODEL_FILES[bool(as_text)]
        return os.fsencode(write_graph(self._saved_model, self._export_dir, name, as_text))


def _warn_if_only_ours(graph: Graph, key: str, signature: Any) -> None:
    inputs, outputs = (
        [get_tensor_from_tensor_info(x, graph) for x in side.values()]
        for side in (signature.inputs, signature.outputs)
    )
    needed = Schedule(outputs, set(inputs)).live
    if own := sorted({op.type for op in needed if shared_attrs(op) is None}):
        user_location().warn(
            f"tailrace can run the signature {key!r}, but TensorFlow cannot: it needs tailrace's "
            f"own {', '.join(own)}. For other programs, `tailrace export` writes it as ONNX."
        )


def simple_save(
    session: Session,
    export_dir: Path,
    inputs: Mapping[str, Any],
    outputs: Mapping[str, Any],
    legacy_init_op: Operation | None = None,
) -> None:
    key = signature_constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    signatures = {key: predict_signature_def(inputs, outputs)}
    builder = SavedModelBuilder(export_dir)
    builder.add_meta_graph_and_variables(
        session, [tag_constants.SERVING], signatures, main_op=legacy_init_op
    )
    builder.save()
