"""MNIST: the copy that ships with tailrace, and folders that hold it or a look-alike."""

import os
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailrace.datasets.idx import read_idx

SHIPPED_FOLDER = os.path.join(os.path.dirname(__file__), "mnist_files")
USUAL_NAMES = {
    ("train", "images"): "train-images-idx3-ubyte.gz",
    ("train", "labels"): "train-labels-idx1-ubyte.gz",
    ("test", "images"): "t10k-images-idx3-ubyte.gz",
    ("test", "labels"): "t10k-labels-idx1-ubyte.gz",
}
FILE_NAME = r"(.*?)(train|t10k|test)-(images|labels)[-.]idx\d[-.]ubyte(?:\.gz)?"
# torchvision keeps its downloads in MNIST/raw.
SUBFOLDERS = ("", "raw", os.path.join("MNIST", "raw"))

# The path of each file, by split and content.
Paths = dict[tuple[str, str], str]


class Split(NamedTuple):
    """Read-only images of shape (examples, height, width), and a label for each."""

    images: NDArray[np.uint8]
    labels: NDArray[np.uint8]


def shipped_files() -> Paths:
    return {part: os.path.join(SHIPPED_FOLDER, name) for part, name in USUAL_NAMES.items()}


def own_files(folder: str) -> Paths:
    """Those of the four files that a folder holds."""
    found: Paths = {}
    for subfolder in SUBFOLDERS:
        found = found or _files_in(os.path.join(folder, subfolder))
    return found


def find_files(folder: str, *, other_source: str | None = None) -> Paths:
    """The four files of a folder, with the shipped digits standing in for those that it lacks.

    They never stand in beside other data, nor when `other_source` says what was asked for instead.
    """
    found = own_files(folder)
    missing = ", ".join(name for part, name in USUAL_NAMES.items() if part not in found)
    if not missing:
        return found
    if other_source:
        raise FileNotFoundError(
            f"{folder} lacks {missing}. Tailrace downloads nothing, and the digits that it ships "
            f"are not {other_source}: put the files in that folder"
        )
    shipped = shipped_files()
    for part, path in found.items():
        if not np.array_equal(read_idx(path), read_idx(shipped[part])):
            raise FileNotFoundError(
                f"{folder} lacks {missing}. The shipped digits cannot stand in, "
                f"because {path} is not MNIST's"
            )
    return shipped | found


def read_split(paths: Paths, split: str) -> Split:
    """The "train" or "test" examples."""
    images_path, labels_path = paths[split, "images"], paths[split, "labels"]
    images, labels = _read_bytes(images_path, "images", 3), _read_bytes(labels_path, "labels", 1)
    if len(images) != len(labels):
        raise ValueError(
            f"{images_path} holds {len(images)} images, but {labels_path} {len(labels)} labels"
        )
    return Split(upright(images_path, images), labels)


def upright(path: str, images: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """EMNIST stores columns, not rows."""
    if images.ndim == 3 and os.path.basename(path).startswith("emnist"):
        images = images.transpose(0, 2, 1).copy()
        images.flags.writeable = False
    return images


def _read_bytes(path: str, content: str, rank: int) -> NDArray[np.uint8]:
    array = read_idx(path)
    if array.dtype != np.uint8 or array.ndim != rank:
        raise ValueError(
            f"{path} does not hold {content}: expected uint8 of rank {rank}, "
            f"found {array.dtype.name} of shape {array.shape}"
        )
    return array


def sets_in(folder: str) -> dict[str, Paths]:
    """The files of each data set in a folder, by the prefix of their names."""
    sets: dict[str, Paths] = {}
    # Sorting lets the gzipped spelling win, which is the one that TensorFlow would read.
    for name in sorted(visible_names(folder), key=lambda name: (name.endswith(".gz"), name)):
        if match := re.fullmatch(FILE_NAME, name):
            prefix, split, content = match.groups()
            part = (split.replace("t10k", "test"), content)
            path = os.path.join(folder, name)
            if os.path.isdir(path):  # Some archivers unpack a file into a folder of its own name.
                path = _files_in(path).get(part, "")
            if path:
                sets.setdefault(prefix, {})[part] = path
    return sets


def _files_in(folder: str) -> Paths:
    sets = sets_in(folder)
    if len(sets) > 1 and "" not in sets:
        names = ", ".join(f"{prefix}*" for prefix in sorted(sets))
        raise ValueError(f"{folder} holds several data sets ({names}): give each its own folder")
    return sets[min(sets)] if sets else {}


def visible_names(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder or ".") if not name.startswith(".")]
    except FileNotFoundError:
        return []
