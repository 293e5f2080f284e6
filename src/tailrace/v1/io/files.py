"""Operations that read, write and list files while a graph runs."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from tailrace.drafts import write_atomically
from tailrace.engine import UNKNOWN, Array, Node, Type

from ..framework import Operation, Tensor, apply, record
from ..ops.shaping import with_rank
from ..runtime.hosted import define_host, one_string, strings
from . import gfile

__all__ = ["matching_files", "read_file", "write_file"]


def _contents_type(filename: Node) -> Type:
    return with_rank(strings(filename), 0).type


@define_host("ReadFile", "filename", _contents_type)
def _read_file(filename: Array) -> Any:
    with gfile.GFile(one_string(filename), "rb") as file:
        return file.read()


def read_file(filename: Any, name: str | None = None) -> Tensor:
    return apply("ReadFile", name, filename)


def _no_types(filename: Node, contents: Node) -> list[Type]:
    _contents_type(filename), _contents_type(contents)
    return []


@define_host("WriteFile", "filename contents", _no_types)
def _write_file(filename: Array, contents: Array) -> list[Array]:
    path, data = one_string(filename), one_string(contents)
    gfile.makedirs(os.path.dirname(path))
    with gfile.using("write", path) as name:
        write_atomically(name, data)
    return []


def write_file(filename: Any, contents: Any, name: str | None = None) -> Operation:
    return record("WriteFile", name, filename, contents)


@define_host("MatchingFiles", "pattern", lambda x: Type(strings(x).dtype, (UNKNOWN,)))
def matching_names(pattern: Array) -> Array:
    return np.array(sorted(map(os.fsencode, gfile.glob(pattern.ravel().tolist()))), object)


def matching_files(pattern: Any, name: str | None = None) -> Tensor:
    return apply("MatchingFiles", name, pattern)
