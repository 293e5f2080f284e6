"""`tf.gfile`: the older names of what is in `tf.io.gfile`."""

from collections.abc import Iterator
from typing import Any

from .framework import refuse_missing_names
from .io import gfile as _gfile

FastGFile = GFile = Open = _gfile.GFile
Copy, Rename, Remove, DeleteRecursively = _gfile.copy, _gfile.rename, _gfile.remove, _gfile.rmtree
Exists, IsDirectory, Stat = _gfile.exists, _gfile.isdir, _gfile.stat
Glob, ListDirectory, MakeDirs, MkDir = _gfile.glob, _gfile.listdir, _gfile.makedirs, _gfile.mkdir


def Walk(top: Any, in_order: bool = True) -> Iterator[tuple[str, list[str], list[str]]]:
    return _gfile.walk(top, in_order)


refuse_missing_names(__name__)
