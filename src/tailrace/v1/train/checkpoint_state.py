"""The text file named `checkpoint`, which lists a folder's checkpoints."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from google.protobuf import text_format

from tailrace.drafts import remove_if_present, write_atomically
from tailrace.executors import peers
from tailrace.formats import checkpoint
from tailrace.formats.encoding import DamagedFile
from tailrace.formats.messages import CheckpointState, parse_text

from ..file_errors import as_op_errors
from ..framework import user_location

__all__ = [
    "checkpoint_exists",
    "generate_checkpoint_state_proto",
    "get_checkpoint_state",
    "latest_checkpoint",
    "remove_checkpoint",
    "update_checkpoint_state",
]

Path: TypeAlias = str | bytes | os.PathLike[str]
STATE_FILE = "checkpoint"


def generate_checkpoint_state_proto(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Sequence[Path] | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> Any:
    """Relative paths are rewritten to start from the folder, so that it can be moved."""
    folder, latest = os.fsdecode(save_dir), os.fsdecode(model_checkpoint_path)
    paths = list(map(os.fsdecode, all_model_checkpoint_paths or ()))
    if paths[-1:] != [latest]:
        paths.append(latest)
    if all_model_checkpoint_timestamps and len(all_model_checkpoint_timestamps) != len(paths):
        raise ValueError(f"there must be one timestamp for each of {paths}")
    if not os.path.isabs(folder):
        paths = [x if os.path.isabs(x) else os.path.relpath(x, folder or ".") for x in paths]
    return CheckpointState(
        model_checkpoint_path=paths[-1],
        all_model_checkpoint_paths=paths,
        all_model_checkpoint_timestamps=all_model_checkpoint_timestamps,
        last_preserved_timestamp=last_preserved_timestamp,
    )


def update_checkpoint_state(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Sequence[Path] | None = None,
    latest_filename: str | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    state = generate_checkpoint_state_proto(
        save_dir,
        model_checkpoint_path,
        all_model_checkpoint_paths,
        all_model_checkpoint_timestamps,
        last_preserved_timestamp,
    )
    path = _state_path(save_dir, latest_filename)
    with as_op_errors(f"write {path}"):
        data = text_format.MessageToString(state).encode()
        peers.write_once(lambda: write_atomically(path, data, through_link=False))


def _state_path(folder: Path, latest_filename: str | None) -> str:
    return os.path.join(os.fsdecode(folder), latest_filename or STATE_FILE)


def get_checkpoint_state(checkpoint_dir: Path, latest_filename: str | None = None) -> Any:
    """A CheckpointState whose paths start from the working folder, or None if there is none.

    TensorFlow takes a damaged file for none too; the program then trains afresh and saves over
    the checkpoints that it could have restored. Here that is an error.
    """
    path = _state_path(checkpoint_dir, latest_filename)
    if not os.path.isfile(path):
        return None
    with as_op_errors(f"read {path}"), open(path, "rb") as file:
        state = parse_text(CheckpointState, file.read())
        if not state.model_checkpoint_path:
            raise DamagedFile("it names no checkpoint")
    folder = os.fsdecode(checkpoint_dir)
    state.model_checkpoint_path = _located(folder, state.model_checkpoint_path)
    paths = state.all_model_checkpoint_paths
    paths[:] = [_located(folder, x) for x in paths]
    return state


def _located(folder: str, recorded: str) -> str:
    """A folder that was copied from another machine still lists that machine's paths."""
    path = os.path.join(folder, recorded)
    beside = os.path.join(folder, recorded.replace("\\", "/").rpartition("/")[2])
    return beside if not checkpoint.exists(path) and checkpoint.exists(beside) else path


def latest_checkpoint(checkpoint_dir: Path, latest_filename: str | None = None) -> str | None:
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is None:
        return None
    latest: str = state.model_checkpoint_path
    if checkpoint.exists(latest):
        return latest
    # TensorFlow gives None, so the program starts afresh and saves over those that are left.
    earlier = next(filter(checkpoint.exists, reversed(state.all_model_checkpoint_paths)), None)
    user_location().warn(
        f"the latest checkpoint should be {latest}, but its files are missing"
        + (f": {earlier} takes its place" if earlier else "")
    )
    return earlier


def checkpoint_exists(checkpoint_prefix: Path) -> bool:
    return checkpoint.exists(os.fsdecode(checkpoint_prefix))


def remove_checkpoint(
    checkpoint_prefix: Path, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    prefix = os.fsdecode(checkpoint_prefix)

    def remove() -> None:
        (remove_if_present if checkpoint_format_version == 1 else checkpoint.remove_bundle)(prefix)
        remove_if_present(f"{prefix}.{meta_graph_suffix}")

    with as_op_errors(f"remove the checkpoint {prefix}"):
        peers.write_once(remove)
