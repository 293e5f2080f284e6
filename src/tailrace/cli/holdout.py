"""Parts data into rows to train on and rows to score, so that no example is in both."""

from typing import NamedTuple

import numpy as np
from zlib_ng import zlib_ng

from tailrace.datasets.dataset import Array, Dataset, Examples, row_blocks
from tailrace.models import Model
from tailrace.models.splitting import stratified_split

TEST_SHARE = 0.2
# A table of fewer different rows than this lists cases, which are meant to recur.
FEWEST_DISTINCT = 30
SAMPLE_SIZE = 1000


class Parts(NamedTuple):
    training: Examples  # To learn from, or to stop on.
    test: Examples
    left_out: int = 0  # Training rows that were copies of test rows.


def parts_of(data: Dataset, seed: int) -> Parts:
    given = Examples(data.features, data.labels)
    if data.test:
        return _without_test_rows(given, data.test)
    originals = _originals(given)
    firsts = np.unique(originals)
    _, held = stratified_split(data.labels[firsts], TEST_SHARE, np.random.default_rng(seed))
    if not len(held):
        raise ValueError(
            f"{len(firsts)} rows in {len(data.classes)} classes leave none to score on: "
            "give more rows, or --test"
        )
    is_held = np.isin(originals, firsts[held])
    return Parts(_chosen(given, ~is_held), _chosen(given, is_held))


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
    is_copy = _originals(test, training)[len(test.labels) :] < len(test.labels)
    if is_copy.all() or all(
        np.array_equal(*pair, equal_nan=True) for pair in zip(training, test, strict=True)
    ):
        raise ValueError("the test rows hold the training data, and a score on that means nothing")
    return Parts(_chosen(training, ~is_copy) if is_copy.any() else training, test, is_copy.sum())


def _chosen(examples: Examples, rows: Array) -> Examples:
    return Examples(examples.features[rows], examples.labels[rows])


def _originals(*parts: Examples) -> Array:
    """For each row of the parts in turn, the first row of which it is a copy, or else itself."""
    dtype = np.result_type(*(part.features for part in parts))
    keys = [
        hash((row.tobytes(), label))
        for features, labels in parts
        for rows in row_blocks(features)
        for row, label in zip(features[rows].astype(dtype), labels[rows].tolist(), strict=True)
    ]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(keys) or _may_coincide(parts, len(firsts)):
        return np.arange(len(keys))
    return firsts[groups]


def _may_coincide(parts: tuple[Examples, ...], distinct: int) -> bool:
    """Whether the columns have so few values that different examples can be alike by chance."""
    if distinct < FEWEST_DISTINCT:
        return True
    step = sum(len(part.labels) for part in parts) // SAMPLE_SIZE + 1
    alike_pairs = distinct**2 / 2
    for column in np.concatenate([part.features[::step] for part in parts]).T:
        shares = np.unique(column, return_counts=True)[1] / len(column)
        alike_pairs *= float(shares @ shares)
    return alike_pairs >= 1
