"""How a model's answers compare with the true labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tailrace.datasets.dataset import Array
from tailrace.datasets.rows import counted


class ClassScore(NamedTuple):
    """A figure is None where it would be 0 out of 0."""

    label: str
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True, eq=False)
class Scores:
    classes: Sequence[str]
    labels: Array
    answers: Array
    # The probability that the model gave to each answer.
    confidence: Array

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.answers == self.labels))

    @property
    def majority_class(self) -> str:
        return self.classes[int(np.bincount(self.labels).argmax())]

    @property
    def baseline(self) -> float:
        """The accuracy of always answering with the commonest class of these rows."""
        return float(np.bincount(self.labels).max() / len(self.labels))

    @cached_property
    def mistakes(self) -> Array:
        """The rows that were answered wrongly, the surest answer first."""
        wrong = np.flatnonzero(self.answers != self.labels)
        return wrong[np.argsort(-self.confidence[wrong], kind="stable")]

    def headline(self) -> dict[str, object]:
        return {
            "accuracy": self.accuracy,
            "baseline": self.baseline,
            "majority_class": self.majority_class,
            "rows": len(self.labels),
            "classes": self.classes,
        }

    def sentence(self, noun: str, detail: str = "") -> str:
        return (
            f"Accuracy {self.accuracy:.2%} on {counted(len(self.labels), noun)}{detail} "
            f'(baseline {self.baseline:.2%}, by always answering "{self.majority_class}")'
        )

    def per_class(self) -> list[ClassScore]:
        counts = [
            np.bincount(part, minlength=len(self.classes)).tolist()
            for part in (self.labels, self.answers, self.labels[self.answers == self.labels])
        ]
        return [
            ClassScore(
                name, rows, _share(right, said), _share(right, rows), _share(2 * right, rows + said)
            )
            for name, rows, said, right in zip(self.classes, *counts, strict=True)
        ]

    def confusion(self) -> Array:
        """Counts, with a row for each true class and a column for each answer."""
        counts = np.zeros((len(self.classes), len(self.classes)), np.int32)
        np.add.at(counts, (self.labels, self.answers), 1)
        return counts

    def commonest_confusions(self, most: int) -> list[tuple[str, str, int]]:
        """Each has the true class, the wrong answer and a count."""
        pairs = np.stack([self.labels, self.answers], axis=1)[self.mistakes]
        pairs, counts = np.unique(pairs, axis=0, return_counts=True)
        return [
            (self.classes[pairs[at, 0]], self.classes[pairs[at, 1]], int(counts[at]))
            for at in np.argsort(-counts, kind="stable")[:most]
        ]


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
