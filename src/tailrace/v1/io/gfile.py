"""`tf.io.gfile`: local files, whose faults are raised as `tf.errors`."""

from __future__ import annotations

import errno
import glob as _glob
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, Self

from tailrace.drafts import replacing
from tailrace.executors import peers

from .. import errors
from ..compat import as_bytes
from ..file_errors import as_op_errors
from ..framework import refuse_missing_names

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]


def _local(path: Any) -> str:
    name = os.fsdecode(path).removeprefix("file://")
    if re.match(r"\w\w+://", name):
        raise errors.UnimplementedError(None, None, f"tailrace uses only local files, not {name}")
    return name


@contextmanager
def using(verb: str, path: Any) -> Iterator[str]:
    with as_op_errors(f"{verb} {(name := _local(path))}"):
        yield name


class GFile:
    """Opened when first used. Text is UTF-8, and its line endings are left as they are."""

    def __init__(self, name: Any, mode: str = "r") -> None:
        self._opened: IO[bytes] | None = None
        self.name, self.mode = name, mode
        self._access = re.sub("[bt]", "", mode)
        if self._access not in ("r", "w", "a", "r+", "w+", "a+"):
            raise errors.InvalidArgumentError(None, None, f"{mode!r} is not a mode for a file")

    @property
    def _file(self) -> IO[bytes]:
        if self._opened is None:
            with using("open", self.name) as path:
                self._opened = open(path, self._access + "b")  # noqa: SIM115
        return self._opened

    def _as_mode_asks(self, data: bytes) -> Any:
        return data if "b" in self.mode else data.decode()

    def read(self, n: int = -1) -> Any:
        data = self._file.read(n)
        try:
            return self._as_mode_asks(data)
        except UnicodeDecodeError:
            if n >= 0 or not data.startswith((b"\xff\xd8\xff", b"\x89PNG")):
                raise
            return data  # Python 2's programs read pictures in the mode "r".

    def readline(self) -> Any:
        return self._as_mode_asks(self._file.readline())

    def readlines(self) -> list[Any]:
        return list(self)

    def write(self, file_content: str | bytes) -> None:
        self._file.write(as_bytes(file_content))

    def size(self) -> int:
        self.flush()
        return stat(self.name).length

    def seek(self, offset: int, whence: int = 0) -> None:
        self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._file.tell()

    def flush(self) -> None:
        if self._opened is not None:
            self._opened.flush()

    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()

    __del__ = close  # Programs write `GFile(path).read()`.

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._as_mode_asks(next(self._file))

    next = __next__

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def exists(path: Any) -> bool:
    return os.path.exists(_local(path))


def isdir(path: Any) -> bool:
    return os.path.isdir(_local(path))


def stat(path: Any) -> FileStatistics:
    with using("examine", path) as name:
        status = os.stat(name)
    return FileStatistics(status.st_size, status.st_mtime_ns, isdir(name))


def glob(pattern: Any) -> list[str]:
    patterns = pattern if isinstance(pattern, list | tuple) else [pattern]
    return [x for one in patterns for x in sorted(_glob.glob(_local(one), include_hidden=True))]


def listdir(path: Any) -> list[str]:
    with using("list", path) as name:
        return os.listdir(name)


def walk(
    top: Any, topdown: bool = True, onerror: Callable[[OSError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    return os.walk(_local(top), topdown, onerror)


def makedirs(path: Any) -> None:
    with using("make", path) as name:
        os.makedirs(name or ".", exist_ok=True)


def mkdir(path: Any) -> None:
    with using("make", path) as name:
        if not isdir(name):
            os.mkdir(name)


def remove(path: Any) -> None:
    with using("remove", path) as name:
        peers.write_once(lambda: os.remove(name))


def rmtree(path: Any) -> None:
    with using("remove", path) as name:
        peers.write_once(lambda: (os.remove if os.path.isfile(name) else shutil.rmtree)(name))


def copy(src: Any, dst: Any, overwrite: bool = False) -> None:
    with (
        using("copy", src) as name,
        open(name, "rb") as original,
        replacing(_destination(dst, overwrite)) as file,
    ):
        shutil.copyfileobj(original, file)


def rename(src: Any, dst: Any, overwrite: bool = False) -> None:
    with using("rename", src) as name:
        os.replace(name, _destination(dst, overwrite))


def _destination(path: Any, overwrite: bool) -> str:
    if exists(path) and not overwrite:
        raise FileExistsError(errno.EEXIST, "File exists", os.fsdecode(path))
    return _local(path)


refuse_missing_names(__name__)
