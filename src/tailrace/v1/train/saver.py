"""`tf.train.Saver`. It works on a session's values directly, and adds nothing to the graph."""

from __future__ import annotations

import math
import numbers
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.saver_pb2 import SaverDef

from tailrace.drafts import make_folder
from tailrace.engine import Array, type_of
from tailrace.executors import peers
from tailrace.formats import checkpoint

from .. import errors
from ..file_errors import as_op_errors
from ..framework import Graph, Symbolic, Tensor, refuse_arguments, user_location
from ..framework.serialization import SavedVariables, meta_graph_def
from ..ops.variables import global_variables
from ..runtime.session import Session
from .checkpoint_reading import CheckpointReader
from .checkpoint_state import STATE_FILE, Path, remove_checkpoint, update_checkpoint_state
from .graph_files import export_meta_graph

__all__ = ["Saver", "SaverDef"]

_WRITERS = {SaverDef.V1: checkpoint.write_single_file, SaverDef.V2: checkpoint.write_bundle}


class Saver:
    """Saves and restores the variables in a list, or those in a dict under the dict's names.

    There is one device, and so one shard. The Saver has no operations to name or to order.
    """

    def __init__(
        self,
        var_list: Iterable[Any] | Mapping[str, Any] | None = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: Any = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = SaverDef.V2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        refuse_arguments("tf.train.Saver", saver_def=saver_def, builder=builder, filename=filename)
        if write_version not in _WRITERS:
            raise ValueError(f"write_version is SaverDef.V1 or SaverDef.V2, not {write_version!r}")
        self._var_list, self._allow_empty, self._reshape = var_list, allow_empty, reshape
        self._version, self._max_to_keep = write_version, max_to_keep
        self._pads_step, self._saves_relative_paths = pad_step_number, save_relative_paths
        self._keeping_interval = keep_checkpoint_every_n_hours * 3600
        self._next_keeping_time = time.time() + self._keeping_interval
        self._recent: dict[str, float] = {}  # When each prefix was saved, oldest first.
        self._variables: dict[str, Tensor] | None = None
        self._meta_graph: tuple[object, bytes] = None, b""
        if not defer_build:
            self.build()

    def build(self) -> None:
        if self._variables is None:
            self._var_list = global_variables() if self._var_list is None else self._var_list
            variables = _by_saved_name(self._var_list)
            if not variables and not self._allow_empty:
                raise ValueError("No variables to save: make the Saver after the variables")
            self._variables = variables

    def _variables_in(self, sess: Session) -> dict[str, Tensor]:
        if self._variables is None:
            raise RuntimeError("a Saver made with defer_build=True needs a call of build()")
        if not isinstance(sess, Session):
            raise TypeError(f"sess must be a tf.Session, not {sess!r}")
        return self._variables

    def save(
        self,
        sess: Session,
        save_path: Path,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """The prefix of the new checkpoint. Older ones are removed only once it is whole."""
        refuse_arguments("Saver.save", save_debug_info=save_debug_info)
        variables, prefix = self._variables_in(sess), os.fsdecode(save_path)
        if global_step is not None:
            is_value = isinstance(global_step, numbers.Real | np.ndarray)
            step = int(np.asarray(global_step if is_value else sess.run(global_step)).item())
            prefix += f"-{step:08}" if self._pads_step else f"-{step}"
        folder, name = os.path.split(prefix)
        if os.path.dirname(latest_filename or ""):
            raise ValueError(f"latest_filename is a name, not a path such as {latest_filename!r}")
        if name == (latest_filename or STATE_FILE):
            raise ValueError(f"cannot save as {prefix!r}: that file lists the folder's checkpoints")
        if not variables:
            return None
        values = zip(variables.items(), sess.run(list(variables.values())), strict=True)
        arrays = {key: np.asarray(value, x.dtype.numpy) for (key, x), value in values}
        with as_op_errors(f"save the checkpoint {prefix}"):
            # TensorFlow makes one missing folder. Refusing more would only lose the training.
            make_folder(folder)
            meta = f"{prefix}.{meta_graph_suffix}"
            beside = {meta: self._serialised(sess.graph)} if write_meta_graph else {}
            peers.write_once(lambda: _WRITERS[self._version](prefix, arrays, beside))
        if write_state:
            self._record(prefix, latest_filename, meta_graph_suffix)
        return prefix

    def _serialised(self, graph: Graph) -> bytes:
        """Saving in a loop need not describe the same graph each time."""
        stamp = graph, graph.version, [len(graph.get_collection_ref(x)) for x in graph.collections]
        if self._meta_graph[0] != stamp:
            message = meta_graph_def(graph, saved=self.saver_def)
            self._meta_graph = stamp, message.SerializeToString()
        return self._meta_graph[1]

    def _record(self, prefix: str, latest_filename: str | None, meta_graph_suffix: str) -> None:
        # "m" and "./m" are one checkpoint, and must not push each other out.
        *places, here = (os.path.normcase(os.path.abspath(x)) for x in (*self._recent, prefix))
        recent = [x for x, place in zip(self._recent.items(), places, strict=True) if place != here]
        recent.append((prefix, time.time()))
        surplus = max(len(recent) - self._max_to_keep, 0) if self._max_to_keep else 0
        kept = dict(recent[surplus:]) if self._max_to_keep else {}
        folder, paths = os.path.dirname(prefix), list(kept) or [prefix]
        if self._saves_relative_paths:
            paths = [os.path.relpath(x, folder) if os.path.isabs(x) else x for x in paths]
        update_checkpoint_state(folder, paths[-1], paths, latest_filename)
        self._recent = kept
        for old, when in recent[:surplus]:
            if when > self._next_keeping_time:
                self._next_keeping_time += self._keeping_interval
                continue
            try:
                remove_checkpoint(old, self._version, meta_graph_suffix)
            except errors.OpError as error:
                user_location().warn(str(error))

    def restore(self, sess: Session, save_path: Path | None) -> None:
        """`save_path` is the prefix, or any of the files. If this fails, no variable changes."""
        variables = self._variables_in(sess)
        if not variables:
            return
        if save_path is None:
            raise ValueError("Can't load save_path when it is None: was a checkpoint found?")
        path = os.fsdecode(save_path)
        # As in TensorFlow, a missing folder is a NotFoundError, and a missing file a ValueError.
        if not checkpoint.prefix_of(path) and os.path.isdir(os.path.dirname(path) or "."):
            hint = "; for a folder, use tf.train.latest_checkpoint" if os.path.isdir(path) else ""
            raise ValueError(f"The passed save_path is not a valid checkpoint: {path}{hint}")
        reader = CheckpointReader(path)
        reader.require(variables)
        # In the order of the file.
        arrays = {key: self._shaped(reader.read(key), variables[key]) for key in sorted(variables)}
        clashes = [
            f"{key}: saved as {type_of(arrays[key])}, wanted as {x.node.type} ({x.op.location})"
            for key, x in variables.items()
            if (arrays[key].dtype, arrays[key].shape) != x.node.type
        ]
        if clashes:
            message = "\n    ".join([f"the checkpoint {path} does not fit the graph", *clashes])
            raise errors.InvalidArgumentError(None, None, message)
        sess.set_variables({x: arrays[key] for key, x in variables.items()})

    def _shaped(self, array: Array, variable: Tensor) -> Array:
        if self._reshape and array.size == math.prod(shape := variable.shape.as_list()):
            return array.reshape(shape)
        return array

    @property
    def saver_def(self) -> SavedVariables:
        """What `export_meta_graph` takes to describe this Saver."""
        hours = self._keeping_interval / 3600
        return SavedVariables(self._variables or {}, int(self._max_to_keep or 0), hours)

    def as_saver_def(self) -> SavedVariables:
        return self.saver_def

    @property
    def last_checkpoints(self) -> list[str]:
        return list(self._recent)

    def set_last_checkpoints(self, last_checkpoints: Sequence[str]) -> None:
        """Their age is not known, so they are never removed."""
        self._recent = dict.fromkeys(last_checkpoints, math.inf)

    def set_last_checkpoints_with_time(
        self, last_checkpoints_with_time: Sequence[tuple[str, float]]
    ) -> None:
        self._recent = dict(last_checkpoints_with_time)

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[str]) -> None:
        """Count these towards `max_to_keep`, as if this Saver had made them."""
        self._recent = {
            prefix: os.path.getmtime(file)
            for prefix in checkpoint_paths
            if (file := checkpoint.main_file(prefix))
        }

    def export_meta_graph(
        self,
        filename: Path | None = None,
        collection_list: Iterable[str] | None = None,
        as_text: bool = False,
        **options: Any,
    ) -> Any:
        options |= {"collection_list": collection_list, "as_text": as_text}
        return export_meta_graph(filename, saver_def=self.saver_def, **options)


def _by_saved_name(var_list: Iterable[Any] | Mapping[str, Any]) -> dict[str, Tensor]:
    if isinstance(var_list, Symbolic):
        raise TypeError(f"var_list must be a list or a dict of variables, not {var_list!r}")
    if isinstance(var_list, Mapping):
        if not all(isinstance(key, str) and key for key in var_list):
            raise TypeError(f"the keys of var_list must be names, but are {list(var_list)}")
        return {key: _reference(variable) for key, variable in var_list.items()}
    return {reference.op.name: reference for reference in map(_reference, var_list)}


def _reference(variable: Any) -> Tensor:
    reference = variable.as_graph_element().variable if isinstance(variable, Symbolic) else None
    if reference is None:
        raise TypeError(f"a Saver takes variables, and {variable!r} is not one")
    return reference
