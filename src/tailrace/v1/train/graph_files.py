"""Writes a graph to a file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from google.protobuf import text_format

from tailrace.drafts import make_folder, write_atomically
from tailrace.executors import peers

from ..file_errors import as_op_errors
from ..framework import Graph, get_default_graph, refuse_arguments
from ..framework.serialization import SavedVariables, meta_graph_def
from .checkpoint_state import Path

__all__ = ["export_meta_graph", "write_graph"]


def write_graph(graph_or_graph_def: Any, logdir: Path, name: Path, as_text: bool = True) -> str:
    is_graph = isinstance(graph_or_graph_def, Graph)
    message = graph_or_graph_def.as_graph_def() if is_graph else graph_or_graph_def
    path = os.path.join(os.fsdecode(logdir), os.fsdecode(name))
    data = text_format.MessageToString(message).encode() if as_text else message.SerializeToString()
    with as_op_errors(f"write the graph to {path}"):
        make_folder(os.path.dirname(path))
        peers.write_once(lambda: write_atomically(path, data, through_link=False))
    return path


def export_meta_graph(
    filename: Path | None = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Iterable[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
) -> Any:
    """A graph here has no devices and no Saver's operations to clear, and no defaults to strip."""
    refuse_arguments(
        "export_meta_graph", export_scope=export_scope or None, save_debug_info=save_debug_info
    )
    saved, saver_def = (saver_def, None) if type(saver_def) is SavedVariables else (None, saver_def)
    message = meta_graph_def(graph or get_default_graph(), collection_list, saved, graph_def)
    given = {"meta_info_def": meta_info_def, "saver_def": saver_def}
    for field, value in given.items():
        if value is not None:
            getattr(message, field).CopyFrom(value)
    if filename:
        write_graph(message, "", filename, as_text)
    return message
