"""Parts data into rows to train on and rows to score, so that no example is in both."""

from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from tailrace.datasets.dataset import Array, Dataset, Examples, row_blocks
from tailrace.models import Model
from tailrace.models.splitting import originals, split

TEST_SHARE = 0.2


class Parts(NamedTuple):
    training: Examples  # To learn from, or to stop on.
    test: Examples
    left_out: int = 0  # Training rows that were copies of test rows.


def parts_of(data: Dataset, seed: int) -> Parts:
    given = Examples(data.features, data.labels)
    if data.test:
        return _without_test_rows(given, data.test)
    kept, held = split(given, TEST_SHARE, np.random.default_rng(seed))
    if not len(held):
        raise ValueError(
            f"{len(np.unique(originals(given)))} rows in {len(data.classes)} classes leave none "
            "to score on: give more rows, or --test"
        )
    return Parts(_chosen(given, kept), _chosen(given, held))


def checksum(data: Dataset) -> int:
    result = zlib_ng.crc32(data.labels.tobytes())
    for rows in row_blocks(data.features):
        result = zlib_ng.crc32(data.features[rows].tobytes(), result)
    return result


def unseen_part(data: Dataset, model: Model) -> Examples | None:
    """If the model learned from this very data, the rows that were set aside from it."""
    history = model.history
    if checksum(data) != history.data_checksum:
        return None
    training, test, _ = parts_of(data, model.settings.seed)
    if len(training.labels) != history.training_rows + history.validation_rows:
        raise ValueError("the model learned from these rows, and a score on them means nothing")
    return test


def _without_test_rows(training: Examples, test: Examples) -> Parts:
    is_copy = originals(test, training)[len(test.labels) :] < len(test.labels)
    if is_copy.all() or all(
        np.array_equal(*pair, equal_nan=True) for pair in zip(training, test, strict=True)
    ):
        raise ValueError("the test rows hold the training data, and a score on that means nothing")
    return Parts(_chosen(training, ~is_copy) if is_copy.any() else training, test, is_copy.sum())


def _chosen(examples: Examples, rows: Array) -> Examples:
    return Examples(examples.features[rows], examples.labels[rows])
