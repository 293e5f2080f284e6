"""Reads folders of pictures, whose labels are the names of their folders or stand in a list."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tailrace.datasets import mnist, pixels
from tailrace.datasets.dataset import Array, DataError, Layout
from tailrace.datasets.pictures import open_picture, picture_row, require_pictures
from tailrace.datasets.rows import Labels, NoLabel, Request, Rows, Splits, counted, listed, noting
from tailrace.datasets.tables import cells, columns
from tailrace.datasets.tables.parsing import read_table

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURE_NAME = re.compile(r"(?i).*\.(png|jpe?g|jfif|gif|bmp|tiff?|webp|p[bgp]m|avif|hei[cf])", re.S)
TRAIN_NAME = re.compile(r"(?i)(.*[-_ ])?train(ing)?([-_ ]?(set|data|images))?")
TEST_NAME = re.compile(r"(?i)(.*[-_ ])?test(ing)?([-_ ]?(set|data|images))?")
VALIDATION_NAME = re.compile(r"(?i)(.*[-_ ])?val(id(ation)?)?([-_ ]?(set|data|images))?")
LIST_NAMES = ("labels.csv", "labels.tsv")
DRAWINGS = Layout(784, picture_shape=pixels.MNIST_SHAPE, drawings=True)
# Photographs of one size up to this are kept as they are; others are scaled to the usual side.
LARGEST_SIDE, USUAL_SIDE = 64, 32
SAMPLE_SIZE = 100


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
    return Splits(partial(_read, folder, paths, labels, notes))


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
    return _read(folder, paths, Labels(np.array(codes), values, name), [], request)


def _read(
    folder: str, paths: Sequence[str], labels: Labels, notes: Sequence[str], request: Request
) -> Rows:
    if request.label is not None:
        raise DataError(f"{folder}: --label chooses a column of a table, and this is not one")
    if not paths:
        raise NoLabel(
            f"{folder}: its pictures have no labels. Put them in a folder for each class, or list "
            "file and label in labels.csv"
        )
    layout = request.layout or _choose_layout(paths, labels.codes)
    require_pictures(folder, layout)
    rows = [picture_row(open_picture(path, layout), layout) for path in paths]
    keep = np.array([row is not None for row in rows])
    if not keep.any():
        raise DataError(f"{folder}: every picture is blank")
    notes = list(notes)
    if blank := [path for path, row in zip(paths, rows, strict=True) if row is None]:
        notes.append(f"left out {counted(len(blank), 'blank picture')} ({listed(blank, 3)})")
    features = np.stack([row for row in rows if row is not None])
    return Rows(features, layout, labels._replace(codes=labels.codes[keep]), notes=notes)


def _choose_layout(paths: Sequence[str], codes: Array) -> Layout:
    """Drawings are prepared as MNIST was, unless that loses what tells their classes apart."""
    sample = np.unique(np.linspace(0, len(paths) - 1, SAMPLE_SIZE).astype(int))
    sizes, thumbnails, drawn = set(), [], []
    for at in sample:
        picture = open_picture(paths[at])
        sizes.add(picture.size)
        thumbnail = picture.resize((USUAL_SIDE, USUAL_SIDE), reducing_gap=2)
        thumbnails.append(np.asarray(thumbnail.convert("RGB")))
        drawn.append(picture_row(picture, DRAWINGS) if _is_plain(picture) else None)
    plain, found = np.array(thumbnails), np.array([row is not None for row in drawn])
    if found.mean() >= 0.8:
        prepared = np.array([row for row in drawn if row is not None])
        classes = codes[sample][found]
        if _neighbours_agree(prepared, classes) >= _neighbours_agree(plain[found], classes) - 0.15:
            return DRAWINGS
    width, height = min(sizes)
    if len(sizes) > 1 or max(width, height) > LARGEST_SIDE:
        width = height = USUAL_SIDE
    channels = 3 if np.ptp(plain, axis=-1).max() > 8 else 1
    return Layout(height * width * channels, picture_shape=(height, width, channels))


def _is_plain(picture: "Image") -> bool:
    """Whether most of the picture is bare background, as in a drawing and not in a photograph."""
    from PIL.Image import Resampling

    grey = np.asarray(picture.convert("L").resize((32, 32), Resampling.BOX))
    return bool((np.abs(grey - pixels.local_median(grey, 15, "symmetric")) < 16).mean() > 0.6)


def _neighbours_agree(pictures: Array, codes: Array) -> float:
    """The share of pictures that are of the same class as the picture most like them."""
    rows = pictures.reshape(len(pictures), -1).astype(np.float64)
    distances = np.square(rows).sum(axis=1) - 2 * rows @ rows.T
    np.fill_diagonal(distances, np.inf)
    return float((codes[distances.argmin(axis=1)] == codes).mean())
