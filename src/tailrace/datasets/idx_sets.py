"""Reads IDX files as the sets that they belong to: MNIST and its kin."""

import os
import re
import string
from functools import partial

from tailrace.datasets import mnist
from tailrace.datasets.arrays import rows_from
from tailrace.datasets.dataset import DataError
from tailrace.datasets.idx import read_idx
from tailrace.datasets.rows import Request, Rows, Splits, labels_from

MERGED_LETTERS = string.digits + string.ascii_uppercase + "abdefghnqrt"
EMNIST_CLASSES = {
    "emnist-letters": "?" + string.ascii_uppercase,  # Its labels start at 1.
    "emnist-byclass": string.digits + string.ascii_uppercase + string.ascii_lowercase,
    "emnist-bymerge": MERGED_LETTERS,
    "emnist-balanced": MERGED_LETTERS,
}


def idx_set(paths: mnist.Paths) -> Splits:
    def read(split: str, request: Request) -> Rows:
        path = paths[split, "images"]
        if (split, "labels") not in paths:
            return _unlabelled_idx(path, request)
        images, values = mnist.read_split(paths, split)
        labels = labels_from(values, "")
        characters = EMNIST_CLASSES.get("-".join(os.path.basename(path).split("-")[:2]), "")
        if values.max(initial=0) < len(characters):
            labels = labels._replace(names=[characters[int(name)] for name in labels.names])
        return rows_from(path, images, labels, request)

    readers = [partial(read, split) for split in ("train", "test") if (split, "images") in paths]
    if not readers:
        raise DataError(f"{min(paths.values())}: the file of images is not beside it")
    return Splits(*readers)


def idx_file(path: str, *, with_test: bool) -> Splits:
    """The file with its labels; a file for training brings the test files beside it."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) == name:
        folder = os.path.dirname(folder)
    match = re.fullmatch(mnist.FILE_NAME, name)
    if not match:
        return Splits(partial(_unlabelled_idx, path))
    split = match[2].replace("t10k", "test")
    paths = mnist.sets_in(folder).get(match[1], {}) | {(split, match[3]): path}
    if split == "test" or not with_test:
        paths = {part: path for part, path in paths.items() if part[0] == split}
    return idx_set(paths)


def _unlabelled_idx(path: str, request: Request) -> Rows:
    return rows_from(path, mnist.upright(path, read_idx(path)), None, request)
