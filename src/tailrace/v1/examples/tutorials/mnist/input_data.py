"""`read_data_sets` and `DataSet`, through which the tutorials get MNIST."""

import functools
import operator
import os
import re
from typing import Any, NamedTuple

import numpy as np

from tailrace import v1
from tailrace.datasets import mnist
from tailrace.datasets.lazy_rows import Array, LazyRows

DEFAULT_SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
MNIST_MIRRORS = (
    r"https?://(storage\.googleapis\.com/cvdf-datasets|yann\.lecun\.com/exdb"
    r"|ossci-datasets\.s3\.amazonaws\.com)/mnist/?"
)
LOOK_ALIKES = r"fashion|kuzushiji|\b(k|e|q|not)mnist"
PIXEL_SCALE = np.float32(1 / 255)  # Dividing by 255 differs from TensorFlow in the last bit.


class DataSet:
    """Examples, served in batches that are shuffled afresh for each epoch."""

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = np.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        dtype = v1.as_dtype(dtype).base_dtype
        if dtype not in (v1.uint8, v1.float32):
            raise TypeError(f"Invalid image dtype {dtype!r}, expected uint8 or float32")
        images, labels = np.asarray(images), np.asarray(labels)
        if len(images) != len(labels):
            raise ValueError(f"images of shape {images.shape} meet labels of shape {labels.shape}")
        if reshape and not fake_data:
            if images.ndim != 4 or images.shape[3] != 1:
                raise ValueError(
                    f"reshape=True needs images of shape (N, height, width, 1), not {images.shape}"
                )
            images = images.reshape(len(images), images.shape[1] * images.shape[2])
        self.one_hot = one_hot
        self._image_rows = LazyRows(images, _scale if dtype == v1.float32 else None)
        self._label_rows = LazyRows(labels)
        self._num_examples = 10000 if fake_data else len(images)
        self._epochs_completed = 0
        self._index_in_epoch = 0
        # TensorFlow reseeds NumPy's global generator here. One of our own gives the same
        # batches, and leaves the user's seed alone.
        seed = v1.get_default_graph().seed if seed is None else seed
        self._generator = None if seed is None else np.random.RandomState(seed % (2**31 - 1))

    # Programs that cut down or replace the data assign to these two private names.
    @property
    def _images(self) -> Array:
        return self._image_rows.whole()

    @_images.setter
    def _images(self, images: Array) -> None:
        self._image_rows = LazyRows(np.asarray(images))

    @property
    def _labels(self) -> Array:
        return self._label_rows.whole()

    @_labels.setter
    def _labels(self, labels: Array) -> None:
        self._label_rows = LazyRows(np.asarray(labels))

    @property
    def images(self) -> Array:
        return self._images

    @property
    def labels(self) -> Array:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def next_batch(
        self, batch_size: int, fake_data: bool = False, shuffle: bool = True
    ) -> tuple[Any, Any]:
        """The next images and their labels, running on into as many epochs as it takes."""
        if fake_data:
            label = [1] + [0] * 9 if self.one_hot else 0
            return [[1] * 784] * batch_size, [label] * batch_size
        if operator.index(batch_size) < 0 or not self._num_examples:
            raise ValueError(f"cannot take {batch_size} of {self._num_examples} examples")
        if shuffle and self._epochs_completed == 0 and self._index_in_epoch == 0:
            self._shuffle()
        parts = []
        while batch_size > (rest := self._num_examples - self._index_in_epoch):
            parts.append(self._take(rest))
            batch_size -= rest
            self._epochs_completed += 1
            self._index_in_epoch = 0
            if shuffle:
                self._shuffle()
        if not parts:
            return self._take(batch_size)
        images, labels = zip(*parts, self._take(batch_size), strict=True)
        return np.concatenate(images), np.concatenate(labels)

    def _take(self, count: int) -> tuple[Array, Array]:
        start = self._index_in_epoch
        stop = self._index_in_epoch = start + count
        return self._image_rows.rows(start, stop), self._label_rows.rows(start, stop)

    def _shuffle(self) -> None:
        permutation = (self._generator or np.random).permutation(self._num_examples)
        self._image_rows.shuffle(permutation)
        self._label_rows.shuffle(permutation)


class Datasets(NamedTuple):
    train: DataSet
    validation: DataSet
    test: DataSet


def read_data_sets(
    train_dir: str | os.PathLike[str],
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = np.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = DEFAULT_SOURCE_URL,
) -> Datasets:
    """The IDX files in `train_dir`, else the shipped MNIST. Nothing is fetched or written there."""
    if fake_data:
        return Datasets(*(DataSet([], [], True, one_hot, dtype, seed=seed) for _ in range(3)))
    folder = os.fspath(train_dir)
    paths = mnist.find_files(folder, other_source=_other_source(folder, source_url))
    for part in mnist.USUAL_NAMES:
        print("Extracting", paths[part])
    train, test = mnist.read_split(paths, "train"), mnist.read_split(paths, "test")
    if not 0 <= validation_size <= len(train.images):
        raise ValueError(
            f"Validation size should be between 0 and {len(train.images)}. "
            f"Received: {validation_size}."
        )
    classes = 1 + max(int(split.labels.max(initial=9)) for split in (train, test))

    def data_set(split: mnist.Split, rows: slice) -> DataSet:
        images, labels = split.images[rows, :, :, None], split.labels[rows]
        examples = DataSet(images, labels, one_hot=one_hot, dtype=dtype, reshape=reshape, seed=seed)
        if one_hot:
            examples._label_rows = LazyRows(labels, functools.partial(_one_hot, np.eye(classes)))
        return examples

    return Datasets(
        train=data_set(train, slice(validation_size, None)),
        validation=data_set(train, slice(validation_size)),
        test=data_set(test, slice(None)),
    )


def _other_source(folder: str, source_url: str | None) -> str | None:
    """What the caller asked for, if that is not the MNIST digits."""
    if source_url and not re.fullmatch(MNIST_MIRRORS, source_url):
        return f"the data at {source_url}"
    if re.search(LOOK_ALIKES, os.path.basename(os.path.normpath(folder)).lower()):
        return "what the folder's name asks for"
    return None


def _one_hot(identity: Array, labels: Array) -> Array:
    return identity.take(labels, axis=0)


def _scale(pixels: Array) -> Array:
    scaled = pixels.astype(np.float32)
    scaled *= PIXEL_SCALE
    return scaled
