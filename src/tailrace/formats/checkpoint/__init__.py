"""Checkpoints: named arrays in the files that TensorFlow's Saver reads and writes."""

import errno
import os

from .bundle import BundleReader, write_bundle
from .names import exists, index_path, main_file, prefix_of, remove_bundle
from .reader import Reader
from .single_file import SingleFileReader, write_single_file

__all__ = [
    "Reader",
    "exists",
    "main_file",
    "open_checkpoint",
    "prefix_of",
    "remove_bundle",
    "write_bundle",
    "write_single_file",
]


def open_checkpoint(path: str) -> Reader:
    """`path` is the checkpoint's prefix, or any of its files."""
    prefix = prefix_of(path)
    if prefix is None:
        raise FileNotFoundError(errno.ENOENT, "No such checkpoint", path)
    return BundleReader(prefix) if os.path.isfile(index_path(prefix)) else SingleFileReader(prefix)
