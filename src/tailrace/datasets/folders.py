"""Finds the pictures in a folder, and their labels: the names of their folders, or a list."""

import os
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from tailrace.datasets import mnist
from tailrace.datasets.dataset import DataError
from tailrace.datasets.picture_sets import read_pictures
from tailrace.datasets.rows import Labels, Request, Rows, Splits, counted, listed, noting
from tailrace.datasets.tables import cells, columns
from tailrace.datasets.tables.parsing import read_table

PICTURE_NAME = re.compile(r"(?i).*\.(png|jpe?g|jfif|gif|bmp|tiff?|webp|p[bgp]m|avif|hei[cf])", re.S)
TRAIN_NAME = re.compile(r"(?i)(.*[-_ ])?train(ing)?([-_ ]?(set|data|images))?")
TEST_NAME = re.compile(r"(?i)(.*[-_ ])?test(ing)?([-_ ]?(set|data|images))?")
VALIDATION_NAME = re.compile(r"(?i)(.*[-_ ])?val(id(ation)?)?([-_ ]?(set|data|images))?")
LIST_NAMES = ("labels.csv", "labels.tsv")


def is_picture_name(path: str) -> bool:
    return bool(PICTURE_NAME.fullmatch(path))


def pictures_under(folder: str) -> list[str]:
    """The pictures at any depth, without hidden entries, with 2.png before 10.png."""
    found, visited = [], set()
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = _visible(subfolders)
        found += [os.path.join(parent, name) for name in _visible(names) if is_picture_name(name)]
    return found


def _visible(names: Sequence[str]) -> list[str]:
    def order(name: str) -> list[str | int]:
        return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]

    hidden = (".", "__MACOSX", "__pycache__", "@eaDir")
    return sorted((name for name in sorted(names) if not name.startswith(hidden)), key=order)


def picture_folder(folder: str) -> Splits | None:
    """None if the folder holds no pictures."""
    names = _visible(mnist.visible_names(folder))
    inner = {
        name: pictures
        for name in names
        if os.path.isdir(path := os.path.join(folder, name)) and (pictures := pictures_under(path))
    }
    loose = [name for name in names if is_picture_name(name)]
    if not inner and not loose:
        return None
    train, test, validation = (
        [name for name in inner if pattern.fullmatch(name)]
        for pattern in (TRAIN_NAME, TEST_NAME, VALIDATION_NAME)
    )
    others = len(inner) > len(train + test + validation)
    if others and not any(_has_folders(os.path.join(folder, name)) for name in train):
        train = []  # Beside "bus" and "car", it is a class.
    # An archive often unpacks into one folder within another.
    chosen = train[:1] + (test or validation)[:1] if train else list(inner) * (len(inner) == 1)
    if not chosen and len(test + validation) == len(inner):
        chosen = (test or validation)[:1]
    parts = [picture_folder(os.path.join(folder, name)) for name in chosen]
    if parts and parts[0] and (train or _has_folders(os.path.join(folder, chosen[0]))):
        unused = [name for name in inner if name not in chosen]
        read = partial(noting, parts[0].train, f"left out {listed(unused)}" if unused else "")
        return Splits(read, parts[1].train if parts[1:] and parts[1] else parts[0].test)
    if lists := [name for name in names if name.lower() in LIST_NAMES and not inner]:
        return Splits(partial(_read_listed, folder, lists[0]))
    notes = [f"left out {counted(len(loose), 'picture')} outside the class folders"] * bool(loose)
    codes = np.repeat(np.arange(len(inner)), [len(paths) for paths in inner.values()])
    labels = Labels(codes, [cells.clean(name) for name in inner], "folder names")
    paths = [path for paths in inner.values() for path in paths]
    return Splits(partial(read_pictures, folder, paths, labels, notes))


def _has_folders(folder: str) -> bool:
    return any(os.path.isdir(os.path.join(folder, name)) for name in _visible(os.listdir(folder)))


def _read_listed(folder: str, name: str, request: Request) -> Rows:
    """The list has a file's name in its first column and the label in its second."""
    table = read_table(os.path.join(folder, name))
    if table.head.width < 2:
        raise DataError(f"{table.path}: expected a file's name and a label on each line")
    files, labels = columns.as_text(table, 0), columns.as_classes(table, 1)
    for at, text in enumerate((files, labels)):
        if text.codes.min() < 0:
            raise table.error(int(text.codes.argmin()), at, "is empty")
    names = [files.values[code] for code in files.codes]
    # Without a header, a list whose labels are words can look as if it had one, and the reverse.
    start = int(not is_picture_name(names[0]))
    codes, values = labels.codes[start:].tolist(), labels.values
    names = names[start:]
    if table.head.names and is_picture_name(table.head.names[0]):
        first, label = table.head.names[:2]
        values = values + [label] * (label not in values)
        names, codes = [first, *names], [values.index(label), *codes]
    paths = [os.path.join(folder, name) for name in names]
    return read_pictures(folder, paths, Labels(np.array(codes), values, name), [], request)
