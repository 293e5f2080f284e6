"""Output paths are checked before the work, so that none is wasted and no input is overwritten."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterable

# By option, or by another key: what is written, and the suffix and the first bytes that tell it.
KINDS = {
    "--out": ("model file", r"\.safetensors", rb'(?s).{8}\{"'),
    "ONNX": ("ONNX file", r"\.onnx", rb"(?s)\x08.\x12\x08tailrace"),
    "--report": ("HTML file", r"(?i)\.html?", rb"(?i)<!doctype html"),
}


def check_output(option: str, path: str, others: Iterable[str | None], kind: str = "") -> None:
    """Refuses a path that cannot be written, or that the command uses for something else."""
    target = os.path.realpath(path)
    if os.path.isdir(target) or not os.path.basename(path):
        raise ValueError(f"{option} needs the name of a file, not the folder {path or '.'}")
    if any(other and _is_same_file(path, other) for other in others):
        raise ValueError(f"{option} would overwrite {path}, which this command also uses")
    if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        raise ValueError(f"cannot write {path}: it is read-only, or no ordinary file")
    if os.path.exists(path):
        _check_kind(option, path, *KINDS[kind or option])
    folder, name = os.path.split(target)
    try:
        # As long a name as that of the draft which will be written first.
        tempfile.NamedTemporaryFile(dir=folder, prefix=f"{name}.draft-00000000").close()
    except OSError as error:
        cause = error.strerror if os.path.isdir(folder) else f"there is no folder {folder}"
        raise ValueError(f"cannot write {path}: {cause} (choose another {option})") from error


def _check_kind(option: str, path: str, kind: str, suffix: str, signature: bytes) -> None:
    """`tailrace train --report iris.csv` is an easy slip, and must not cost the table."""
    with open(path, "rb") as file:
        start = file.read(16)
    if start and not (
        re.match(signature, start) or re.fullmatch(suffix, os.path.splitext(path)[1])
    ):
        raise ValueError(f"{option} names the file to write, and {path} exists but is no {kind}")


def _is_same_file(one: str, other: str) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)


def unused_path(path: str) -> str:
    """The path itself, or else the first free one of NAME-2.SUFFIX, NAME-3.SUFFIX and so on."""
    stem, suffix = os.path.splitext(path)
    numbered = (f"{stem}-{number}{suffix}" for number in itertools.count(2))
    return next(itertools.filterfalse(os.path.lexists, itertools.chain([path], numbered)))
