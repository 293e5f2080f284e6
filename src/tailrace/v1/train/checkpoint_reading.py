"""Looks into a checkpoint, and takes values from it, without a Saver."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Type
from tailrace.formats import checkpoint

from .. import errors
from ..file_errors import as_op_errors
from ..framework import DType, TensorShape, apply, as_dtype, define, init_scope, name_scope
from ..ops.assignment import assign
from ..ops.variables import Variable, global_variables
from .checkpoint_state import Path, latest_checkpoint

__all__ = [
    "NewCheckpointReader",
    "init_from_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
]

MOST_LISTED = 200


class CheckpointReader:
    """`filepattern` is the checkpoint's prefix, or any of its files."""

    def __init__(self, filepattern: Path) -> None:
        self.path = os.fsdecode(filepattern)
        with as_op_errors(f"open the checkpoint {self.path}"):
            self._reader = checkpoint.open_checkpoint(self.path)

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return os.fsdecode(tensor_str) in self._reader.tensors

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        array = self.read(os.fsdecode(tensor_str))
        return array if array.ndim else array[()]

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(saved.shape) for name, saved in self._reader.tensors.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {name: as_dtype(saved.dtype) for name, saved in self._reader.tensors.items()}

    def debug_string(self) -> bytes:
        dtypes = self.get_variable_to_dtype_map()
        names = {"float16": "half", "float32": "float", "float64": "double"}
        return "".join(
            f"{name} (DT_{names.get(dtypes[name].name, dtypes[name].name).upper()}) "
            f"[{','.join(map(str, shape))}]\n"
            for name, shape in sorted(self.get_variable_to_shape_map().items())
        ).encode()

    def read(self, name: str) -> Array:
        if name not in self._reader.tensors:
            self.require([name])
        try:
            return self._reader.read(name)
        except Exception:  # Entering the block costs as much as reading a small tensor.
            with as_op_errors(f"read {name!r} from the checkpoint {self.path}"):
                raise

    def require(self, wanted: Iterable[str]) -> None:
        """Fail unless each name was saved. The message sets the saved beside the wanted."""
        wanted, saved = set(wanted), self._reader.tensors.keys()
        if missing := wanted - saved:
            lines = [
                f"Key {min(missing)} not found in checkpoint {self.path}",
                f"wanted, but not saved: {_listing(missing)}",
                f"saved, but not wanted: {_listing(saved - wanted)}",
                f"saved and wanted: {_listing(wanted & saved)}",
            ]
            raise errors.NotFoundError(None, None, "\n    ".join(lines))


NewCheckpointReader = CheckpointReader


def _listing(names: Iterable[str]) -> str:
    listed = sorted(names)
    rest = f" and {len(listed) - MOST_LISTED} more" if len(listed) > MOST_LISTED else ""
    return (", ".join(listed[:MOST_LISTED]) or "nothing") + rest


def load_checkpoint(ckpt_dir_or_file: Path) -> CheckpointReader:
    """A folder stands for its latest checkpoint."""
    path = os.fsdecode(ckpt_dir_or_file)
    prefix = latest_checkpoint(path) if os.path.isdir(path) else path
    if prefix is None:
        raise ValueError(f"the folder {path} has no file named 'checkpoint' that lists one")
    return CheckpointReader(prefix)


def list_variables(ckpt_dir_or_file: Path) -> list[tuple[str, list[int]]]:
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Path, name: str) -> Any:
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


@define("RestoreTensor", "")
def _restore(*, path: str, key: str, dtype: DType, shape: TensorShape) -> Node:
    def read() -> Array:
        return np.asarray(CheckpointReader(path).read(key), dtype.numpy).reshape(shape.as_list())

    return engine.host(read, Type(dtype.numpy, shape.to_engine()))


def init_from_checkpoint(ckpt_dir_or_file: Path, assignment_map: Mapping[str, Any]) -> None:
    """Make saved values the initial values of variables.

    The map leads from a saved name to a variable or its name, or from "scope/" to "scope/".
    """
    reader = load_checkpoint(ckpt_dir_or_file)
    variables = {variable.op.name: variable for variable in global_variables()}
    pairs = [pair for item in assignment_map.items() for pair in _assignments(*item, variables)]
    if absent := sorted(key for key, _ in pairs if not reader.has_tensor(key)):
        saved = _listing(reader.get_variable_to_shape_map())
        raise ValueError(f"the checkpoint {reader.path} lacks {absent}; it has {saved}")
    shapes, dtypes = reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map()
    for key, variable in pairs:
        dtype, shape = variable.dtype.base_dtype, variable.shape
        if (dtypes[key], shapes[key]) != (dtype, shape.as_list()):
            raise ValueError(f"{key} was saved as {dtypes[key].name}{shapes[key]}, not {variable}")
        with name_scope(None, "checkpoint_initializer", [variable]), init_scope():
            value = apply(
                "RestoreTensor", None, path=reader.path, key=key, dtype=dtype, shape=shape
            )
            variable.initial_value, variable.initializer = value, assign(variable, value).op
        variable.initializer.is_initializer = True


def _assignments(
    saved: str, target: Any, variables: Mapping[str, Variable]
) -> Iterator[tuple[str, Variable]]:
    if not isinstance(target, str) or target in variables:
        yield saved, variables[target] if isinstance(target, str) else target
    elif not saved.endswith("/"):
        raise ValueError(f"there is no variable {target!r}; a scope is mapped as 'old/': 'new/'")
    else:
        scope = target[: target.rfind("/") + 1].lstrip("/")
        for name, variable in variables.items():
            if name.startswith(scope):
                yield saved.lstrip("/") + name.removeprefix(scope), variable
