"""Loads a SavedModel into a session."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tailrace.formats import graphs
from tailrace.formats.encoding import DamagedFile

from .. import errors
from ..framework import user_location
from ..importing.graphs import import_meta_graph
from ..runtime.session import Session
from ..train.checkpoint_state import Path
from .constants import LEGACY_INIT_OP_KEY, MAIN_OP_KEY

__all__ = ["load", "maybe_saved_model_directory"]


def maybe_saved_model_directory(export_dir: Path) -> bool:
    return graphs.saved_model_file(os.fsdecode(export_dir)) is not None


def load(
    sess: Session,
    tags: Iterable[str],
    export_dir: Path,
    import_scope: str | None = None,
    **saver_kwargs: Any,
) -> Any:
    """The MetaGraphDef that has just these tags. Its `signature_def` names the tensors."""
    folder, wanted = os.fsdecode(export_dir), set(tags)
    try:
        offered = graphs.read_saved_model(folder).meta_graphs
    except DamagedFile as error:
        raise OSError(f"cannot load the SavedModel {folder}: {error}") from None
    message = next((x for x in offered if set(x.meta_info_def.tags) == wanted), None)
    if message is None:
        listed = " and ".join(str(sorted(x.meta_info_def.tags)) for x in offered)
        raise RuntimeError(f"no graph in {folder} has the tags {sorted(wanted)}, only {listed}")
    before = {key: len(sess.graph.get_collection(key)) for key in (MAIN_OP_KEY, LEGACY_INIT_OP_KEY)}
    try:
        saver = import_meta_graph(
            message, import_scope=import_scope, graph=sess.graph, **saver_kwargs
        )
    except (OSError, ValueError) as error:
        raise type(error)(f"cannot load the SavedModel {folder}: {error}") from None
    if saver:
        saver.restore(sess, graphs.variables_prefix(folder))
    main = [op for key, count in before.items() for op in sess.graph.get_collection(key)[count:]]
    try:
        sess.run(main[:1])
    except errors.UnimplementedError as error:
        # It mostly fills tables. The outputs that need none still run, and the others say why not.
        user_location().warn(f"the main operation of {folder} was not run: {error}")
    return message
