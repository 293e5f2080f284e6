"""The files that make up the checkpoint with a given prefix."""

import os
import re

from tailrace.drafts import SUFFIX_PATTERN, remove_if_present

_VALUES = r"\.index|\.data-\d{5}-of-\d{5}"


def index_path(prefix: str) -> str:
    return f"{prefix}.index"


def data_path(prefix: str, shard: int, shards: int) -> str:
    return f"{prefix}.data-{shard:05}-of-{shards:05}"


def single_files(prefix: str) -> list[str]:
    """Before 0.12, a sharded checkpoint went by a pattern such as `model-?????-of-00002`."""
    match = re.fullmatch(r"(?s)(.*)-\?{5}-of-(\d{5})", prefix)
    if match is None:
        return [prefix]
    return [f"{match[1]}-{shard:05}-of-{match[2]}" for shard in range(int(match[2]))]


def main_file(prefix: str) -> str | None:
    """The index, if there is one. Before 0.12 there was one file, named by the prefix alone."""
    return next(filter(os.path.isfile, [index_path(prefix), *single_files(prefix)[:1]]), None)


def exists(prefix: str) -> bool:
    return main_file(prefix) is not None


def prefix_of(path: str) -> str | None:
    """The prefix of the checkpoint that a path names or is a file of, if there is one."""
    if os.path.isfile(index_path(path)):
        return path
    stem = re.sub(rf"({_VALUES}|\.meta)$", "", path)
    return next(filter(exists, [stem, path]), None)


def bundle_files(prefix: str) -> list[str]:
    """The index, then the data files and any drafts that a killed process left."""
    folder, name = os.path.split(prefix)
    pattern = re.compile(rf"{re.escape(name)}({_VALUES}|({_VALUES}|\.meta|){SUFFIX_PATTERN})")
    found = sorted(filter(pattern.fullmatch, os.listdir(folder or ".")), key=len)
    return [prefix + file.removeprefix(name) for file in found]


def remove_bundle(prefix: str) -> None:
    """The index goes first, so that what is left never looks like a checkpoint."""
    for path in bundle_files(prefix):
        remove_if_present(path)
