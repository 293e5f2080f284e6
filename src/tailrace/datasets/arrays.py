"""Reads NumPy's files, and turns any array into rows."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from tailrace.datasets import mnist, npy, pixels
from tailrace.datasets.dataset import Array, DataError, Layout, row_blocks
from tailrace.datasets.rows import (
    Labels,
    NoLabel,
    Reader,
    Request,
    Rows,
    Splits,
    labels_from,
    listed,
    one_hot_codes,
)

FEATURE_WORDS = {"x", "xs", "data", "features", "images", "image", "inputs", "imgs"}
LABEL_WORDS = {"y", "ys", "labels", "label", "target", "targets"}


def npz_file(path: str) -> Splits:
    members = npy.members_of(path)
    if "[Content_Types].xml" in members or "content.xml" in members:
        raise DataError(f"{path}: it is a spreadsheet: save it as CSV")
    if not all(member.endswith(".npy") for member in members):
        raise DataError(f"{path}: it is an archive: unpack it first")
    names = [member.removesuffix(".npy") for member in members]
    return _paired(path, names, partial(npy.read_array, path))


def npy_folder(folder: str, names: Sequence[str]) -> Splits:
    return _paired(folder, names, lambda name: npy.read_array(os.path.join(folder, name)))


def npy_file(path: str, *, with_test: bool) -> Splits:
    """The array with its partner: x_train.npy has y_train.npy, and brings x_test.npy."""
    folder, name = os.path.split(path)
    split, _, rest = _role(name)
    splits = {split, "test"} if with_test and split == "train" else {split}
    family = [
        other
        for other in mnist.visible_names(folder)
        if other == name
        or (
            other.lower().endswith(".npy") and _role(other)[0] in splits and _role(other)[2] == rest
        )
    ]
    return _paired(path, family, lambda name: npy.read_array(os.path.join(folder, name)))


def _role(name: str) -> tuple[str, str, list[str]]:
    """The split and the content that an array's name speaks of, and its other words."""
    stem = re.sub(r"(?i)\.npy$", "", name)
    stem = {"arr_0": "x", "arr_1": "y"}.get(stem, stem)
    spaced = re.sub(r"(train(?:ing)?|test(?:ing)?)", r" \1 ", stem.lower())
    split, content, rest = "", "x", []
    for word in re.findall(r"[^\W_]+", spaced):
        if word.startswith(("train", "test")):
            split = word.removesuffix("ing")
        elif word in LABEL_WORDS:
            content = "y"
        elif word not in FEATURE_WORDS:
            rest.append(word)
    return split, content, rest


def _paired(where: str, names: Iterable[str], read_array: Callable[[str], Array]) -> Splits:
    names = sorted(names)
    found: dict[tuple[str, str], list[str]] = {}
    for name in names:
        found.setdefault(_role(name)[:2], []).append(name)

    def only(split: str, content: str) -> str | None:
        candidates = found.get((split, content), [])
        plain = [name for name in candidates if not _role(name)[2]] or candidates
        if len(plain) > 1:
            raise DataError(
                f"{where}: cannot tell features from labels among {listed(names)}: "
                "name them x and y, or x_train, y_train, x_test and y_test"
            )
        return plain[0] if plain else None

    def read(features: str, label: str | None, request: Request) -> Rows:
        labels = None
        if label and request.labelled:
            labels = _labels(f"{where}: {label}", read_array(label), label)
        return rows_from(where, read_array(features), labels, request)

    readers: list[Reader] = [
        partial(read, features, only(split, "y"))
        for split in ("train" if ("train", "x") in found else "", "test")
        if (features := only(split, "x"))
    ]
    if not readers:
        raise DataError(f"{where}: there is no array of features, such as x, with {listed(names)}")
    return Splits(*readers)


def _labels(where: str, values: Array, origin: str) -> Labels:
    if values.ndim == 2 and min(values.shape) > 1:
        codes = one_hot_codes(values)
        if codes.min() < 0:
            raise DataError(f"{where}: row {codes.argmin() + 1} is neither one label nor one-hot")
        return Labels(codes, [str(at) for at in range(values.shape[1])], f"{origin} (one-hot)")
    if values.ndim == 0 or values.size != max(values.shape):
        raise DataError(f"{where}: shape {values.shape} is neither a label a row nor one-hot rows")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise DataError(f"{where}: row {np.isfinite(values).argmin() + 1} has no label")
    return labels_from(values.ravel(), origin)


def rows_from(where: str, array: Array, labels: Labels | None, request: Request) -> Rows:
    """Rows from an array with one entry, of any shape, for each example."""
    layout = request.layout
    request.refuse_label(where)
    if labels is None and request.labelled:
        raise NoLabel(
            f"{where}: it has no labels. They go in an array named like it: y for x, labels for "
            "images"
        )
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise DataError(f"{where}: expected rows of numbers, not {array.dtype} {array.shape}")
    if layout and labels is None and array.size == layout.width:
        array = array if len(array) == 1 else array[np.newaxis]
    if labels and len(labels.codes) != len(array):
        raise DataError(f"{where}: it has {len(array):,} rows, but {len(labels.codes):,} labels")
    features, shape = pixels.flattened(array)
    if features.dtype not in (np.uint8, np.float32, np.float64):
        features = features.astype(np.float32 if shape else np.float64)
    if features.dtype != np.uint8:
        for block in row_blocks(features):
            for row in np.flatnonzero(np.isinf(features[block]).any(axis=1)):
                raise DataError(f"{where}: row {block.start + row + 1} holds an infinite number")
    if layout is None:
        layout = pixels.with_pictures(Layout(features.shape[1]), features, shape)
        return Rows(features, layout, labels)
    if features.shape[1] != layout.width or layout.categories:
        kind = "features, some of them text" if layout.categories else "features"
        raise DataError(
            f"{where}: its rows have {features.shape[1]} numbers, "
            f"but the model takes {layout.width} {kind}"
        )
    return Rows(pixels.rescaled(features, layout), layout, labels)
