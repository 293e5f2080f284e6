"""Opens whatever a user names as data, by choosing the reader for it."""

import os
import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from tailrace.datasets import arrays, folders, mnist
from tailrace.datasets.built_in import built_in
from tailrace.datasets.dataset import (
    Array,
    DataError,
    Dataset,
    Examples,
    Inputs,
    Layout,
    row_blocks,
)
from tailrace.datasets.files import form_of
from tailrace.datasets.idx_sets import idx_file, idx_set
from tailrace.datasets.libsvm import read_libsvm
from tailrace.datasets.pictures import read_picture, require_pictures
from tailrace.datasets.rows import NoLabel, Reader, Request, Rows, Splits, counted, listed, noting
from tailrace.datasets.tables import cells
from tailrace.datasets.tables.reading import read_rows

Source = str | os.PathLike[str]
TABLE_NAME = r"(?i).*\.(csv|tsv|data)(\.(gz|bz2|xz))?"


def load(source: Source, *, label: str | None = None, test: Source | None = None) -> Dataset:
    """Labelled data to train on: a path, "mnist", "blobs" or "circles".

    `label` chooses a table's label column. `test` names rows to score on, in place of the source's
    own test split.
    """
    path = os.fspath(source)
    splits = _open(path, with_test=True)
    rows = splits.train(Request(label=label))
    classes: list[str] = []
    train = _examples(rows, classes)
    if len(classes) < 2:
        raise DataError(f"{path}: every row is of class {listed(classes)}; learning needs two")
    if len(classes) > max(len(train.labels) // 2, 20):
        raise DataError(
            f"{path}: the label has {len(classes):,} different values in {len(train.labels):,} "
            f"rows ({listed(classes, 3)}), so it is not classes. For a table, choose with --label"
        )
    held_out = None
    if read_test := splits.test if test is None else _scored_part(os.fspath(test)):
        try:
            test_rows = read_test(Request(rows.layout))
        except NoLabel:
            if test is not None:
                raise
            rows.notes.append("the test rows have no labels, and are not used")
        else:
            held_out = _examples_like(os.fspath(test or source), test_rows, classes)
            rows.notes += [f"test: {note}" for note in test_rows.notes]
    summary = _summary(path, rows, classes, held_out)
    return Dataset(*train, tuple(classes), rows.layout, held_out, summary)


def load_like(
    source: Source, layout: Layout, classes: Sequence[str], *, label: str | None = None
) -> Dataset:
    """Labelled data to score a model on: the source's test split if it has one, else all of it.

    The result's classes are the model's, followed by any that the model does not know.
    """
    path = os.fspath(source)
    rows, known = _scored_part(path)(Request(layout, label)), list(classes)
    examples = _examples_like(path, rows, known)
    return Dataset(*examples, tuple(known), layout, None, _summary(path, rows, known, None))


def read_inputs(sources: Sequence[Source], layout: Layout) -> Inputs:
    """Rows to classify, from pictures, folders, tables and arrays, in the order given."""
    names: list[str] = []
    blocks, problems, notes = [], {}, []
    for source in sources:
        path = os.fspath(source)
        pictures = _pictures_at(path)
        if pictures:
            require_pictures(path, layout)
        else:
            rows = _scored_part(path)(Request(layout, labelled=False))
            lines = range(1, len(rows.features) + 1) if rows.lines is None else rows.lines.tolist()
            for at in _blank_drawings(rows.features, layout):
                problems[len(names) + at] = f"{path}:{lines[at]}: it is blank"
            names += [f"{path}:{line}" for line in lines]
            notes += [f"{path}: {note}" for note in rows.notes]
            blocks.append(rows.features)
        for picture in pictures:
            try:
                blocks.append(read_picture(picture, layout)[np.newaxis])
            except DataError as error:
                problems[len(names)] = str(error)
                blocks.append(np.zeros((1, layout.width), np.uint8))
            names.append(picture)
    features = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    return Inputs(names, features, problems, tuple(notes))


def _blank_drawings(features: Array, layout: Layout) -> list[int]:
    return np.flatnonzero(np.ptp(features, axis=1) == 0).tolist() if layout.drawings else []


def _pictures_at(path: str) -> list[str]:
    if os.path.isdir(path):
        return folders.pictures_under(path)
    if os.path.isfile(path) and (folders.is_picture_name(path) or form_of(path) == "picture"):
        return [path]
    return []


def _scored_part(path: str) -> Reader:
    splits = _open(path, with_test=False)
    if not splits.test:
        return splits.train
    return partial(noting, splits.test, "only its test split is used")


def _open(path: str, *, with_test: bool) -> Splits:
    """`with_test` lets a file of training arrays bring the test files that lie beside it."""
    # A name always means the same data; a folder of that name is ./mnist.
    if splits := built_in(path):
        return splits
    if os.path.isdir(path):
        return _open_folder(path)
    if not os.path.exists(path):
        raise DataError(f"{path}: there is no such file or folder")
    if not os.path.isfile(path):
        raise DataError(f"{path}: it is a pipe or a device: save the data in a file")
    match form_of(path):
        case "idx":
            return idx_file(path, with_test=with_test)
        case "npy":
            return arrays.npy_file(path, with_test=with_test)
        case "zip":
            return arrays.npz_file(path)
        case "libsvm":
            return Splits(partial(read_libsvm, path))
        case "table":
            return Splits(partial(read_rows, path))
        case "picture":
            raise NoLabel(f"{path}: one picture has no label: name a folder of class folders")


def _open_folder(folder: str) -> Splits:
    if paths := mnist.own_files(folder):
        return idx_set(paths)
    names = sorted(mnist.visible_names(folder))
    if npy_names := [name for name in names if name.lower().endswith(".npy")]:
        return arrays.npy_folder(folder, npy_names)
    if splits := folders.picture_folder(folder):
        return splits
    tables = [name for name in names if re.fullmatch(TABLE_NAME, name)]
    train, test = ([name for name in tables if word in name.lower()] for word in ("train", "test"))
    chosen = train + test if len(train) == 1 >= len(test) else tables if len(tables) == 1 else []
    if chosen:
        return Splits(
            *(_open(os.path.join(folder, name), with_test=False).train for name in chosen)
        )
    if not names:
        raise DataError(f"{folder}: the folder is empty")
    raise DataError(
        f"{folder}: found no IDX files, arrays or pictures, nor one table to train on, among "
        f"{listed(names)}: name a file"
    )


def _examples(rows: Rows, classes: list[str]) -> Examples:
    """The rows, with their labels as positions in `classes`, to which new ones are added."""
    assert rows.labels
    places = np.zeros(len(rows.labels.names), np.int32)
    codes = np.flatnonzero(np.bincount(rows.labels.codes)).tolist()
    names = [rows.labels.names[code] for code in codes]
    for code, name, place in zip(codes, names, cells.matched(names, classes), strict=True):
        places[code] = len(classes) if place is None else place
        if place is None:
            classes.append(name)
    return Examples(rows.features, places[rows.labels.codes])


def _examples_like(path: str, rows: Rows, classes: list[str]) -> Examples:
    known = len(classes)
    examples = _examples(rows, classes)
    if examples.labels.min() >= known:
        raise DataError(
            f"{path}: none of its classes ({listed(classes[known:], 5)}) is among those to learn "
            f"or learned ({listed(classes[:known], 5)})"
        )
    if len(classes) > known:
        rows.notes.append(f"not in the training data, so always wrong: {listed(classes[known:])}")
    return examples


def _summary(path: str, rows: Rows, classes: Sequence[str], test: Examples | None) -> str:
    assert rows.labels
    layout, features = rows.layout, rows.features
    size = counted(len(features), "row") + (f" and {len(test.labels):,} to test" if test else "")
    details = []
    if layout.picture_shape:
        height, width, channels = layout.picture_shape
        details.append(f"{height}x{width}{f'x{channels}' * (channels > 1)} pixels")
    if layout.categories:
        details.append(f"{len(layout.categories)} of them text")
    if features.dtype != np.uint8 and (
        gaps := sum(int(np.isnan(features[block]).sum()) for block in row_blocks(features))
    ):
        details.append(f"{counted(gaps, 'cell')} missing")
    parts = [size, counted(layout.width, "feature") + f" ({', '.join(details)})" * bool(details)]
    if rows.labels.origin:
        parts.append(f"label from {rows.labels.origin}")
    parts.append(f"{len(classes)} classes ({listed(classes)})")
    return "; ".join([f"{path}: {', '.join(parts)}", *rows.notes])
