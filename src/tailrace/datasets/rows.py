"""What passes between `loading` and the reader of each form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tailrace.datasets.dataset import Array, DataError, Layout


class NoLabel(DataError):
    """The source holds features alone."""


@dataclass(frozen=True)
class Request:
    # The layout that the rows must take, or None to work one out.
    layout: Layout | None = None
    # The user's choice of label column.
    label: str | None = None
    labelled: bool = True

    def refuse_label(self, where: str) -> None:
        if self.label is not None:
            raise DataError(f"{where}: --label chooses a column of a table, and this is not one")


class Labels(NamedTuple):
    """Each row's position among the names, or -1 if it has no label; and where they came from."""

    codes: Array
    names: Sequence[str]
    origin: str


@dataclass
class Rows:
    features: Array
    layout: Layout
    labels: Labels | None = None
    # Each row's line in a text file.
    lines: Array | None = None
    notes: list[str] = field(default_factory=list)


Reader = Callable[[Request], Rows]


class Splits(NamedTuple):
    train: Reader
    test: Reader | None = None


def noting(read: Reader, note: str, request: Request) -> Rows:
    rows = read(request)
    rows.notes += [note] * bool(note)
    return rows


def labels_from(values: Array, origin: str) -> Labels:
    """Labels from a number or a text for each row."""
    distinct, codes = np.unique(values, return_inverse=True)
    return Labels(codes, [class_name(value) for value in distinct.tolist()], origin)


def class_name(value: object) -> str:
    """1, +1 and 1.0 are one class."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return str(value)


def one_hot_codes(columns: Array) -> Array:
    """The position of each row's single 1 among zeros, or -1 where a row is not like that."""
    single = ((columns == 1).sum(axis=1) == 1) & ((columns != 0).sum(axis=1) == 1)
    return np.where(single, columns.argmax(axis=1), -1)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 10) -> str:
    """Some of the names, fit for one line of a terminal."""
    shown = [name if name.isprintable() else repr(name) for name in names[:most]]
    return ", ".join(shown + ["..."] * (len(names) > most))
