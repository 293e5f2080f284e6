"""Finds the label among a table's columns, or says that the user has to."""

import math
import re
from collections.abc import Sequence

import numpy as np

from tailrace.datasets.dataset import DataError
from tailrace.datasets.rows import Labels, NoLabel, listed, one_hot_codes
from tailrace.datasets.tables import cells, columns
from tailrace.datasets.tables.table import Table

# A column of more whole numbers than this is not taken for classes unless its name says so.
MOST_NUMBERED_CLASSES = 30
# Names that often mean the label. They settle nothing if another column has a better one.
LIKELY_NAMES = {"outcome", "diagnosis", "survived", "digit", "churn"}
WIDEST_ONE_HOT = 200
# Real one-hot columns have the odd bad row. These are shares of good ones.
ONE_HOT_POSSIBLE, ONE_HOT_SURE = 0.7, 0.95


def chosen_label(table: Table, choice: str) -> list[int]:
    """The columns meant by a name, a number from 1, `first`, `last`, or a range such as 5-7."""
    names, width = table.head.names or (), table.head.width
    if found := named(names, choice):
        if len(found) > 1:
            raise DataError(f"{table.path}: several columns are named {choice!r}: give a number")
        return found
    filled = [at for at in range(width) if columns.kind_of(table, at) != "empty"]
    if filled and choice.lower() in ("first", "last", "-1"):
        return filled[:1] if choice.lower() == "first" else filled[-1:]
    if match := re.fullmatch(r"(\d+)(?:-(\d+))?", choice):
        first, last = int(match[1]), int(match[2] or match[1])
        if 1 <= first <= last <= width:
            return list(range(first - 1, last))
    options = f"a name ({listed(names)}), " if names else ""
    raise DataError(
        f"{table.path}: there is no column {choice!r}. --label takes {options}a number from 1 to "
        f"{width}, first or last"
    )


def named(names: Sequence[str], name: str) -> list[int]:
    """The columns of that name or, failing that, of nearly that name."""
    key = cells.name_key(name)
    exact = [at for at, other in enumerate(names) if other == name]
    return exact or [at for at, other in enumerate(names) if cells.name_key(other) == key]


def guessed_label(table: Table, usable: Sequence[int]) -> list[int]:
    """The label among the usable columns, if the table leaves no real doubt."""
    if table.head.class_names is not None:
        return [usable[-1]]
    if by_name := _by_name(table, usable):
        if len(by_name) > 1:
            raise _ambiguous(table, [[at] for at in by_name])
        return by_name
    first, last = usable[0], usable[-1]
    one_hot, share = _one_hot_end(table, usable)
    if len(usable) == 784 and not table.words and not _varies(table, first):
        raise NoLabel(f"{table.path}: its 784 columns are 28x28 pixels, with no label")
    if len(usable) > 256 and math.isqrt(len(usable) - 1) ** 2 == len(usable) - 1:
        # Beside a picture, the label is the end that is not a corner's background.
        ends = [at for at in (first, last) if _varies(table, at)]
        if not ends:  # The rows may be of one class. If that is 0, either end will serve.
            fixed = [at for at in (first, last) if np.ptp(table.numbers[:, at]) == 0]
            ends = [at for at in fixed if table.numbers[0, at]] or fixed[:1] * (len(fixed) == 2)
        if len(ends) == 1:
            return ends
    if one_hot and share < ONE_HOT_SURE:
        raise _ambiguous(table, [[last], one_hot])
    ends = [at for at in (first, last) if at not in one_hot and _class_count(table, at)]
    inner = [at for at in usable[1:-1] if at not in one_hot]
    texts = [at for at in inner if at in table.words and _is_text_class(table, at)]
    if len(ends) + bool(one_hot) == 2:
        ends = [at for at in ends if not _is_one_of_many(table, at, inner)] or ends
    options = [[at] for at in sorted({*ends, *texts})] + [one_hot] * bool(one_hot)
    if options == [[first]] and first not in table.words and len(inner) < 64:
        # Labels come last more often than first, so a first column needs to be the only choice.
        options += [[at] for at in inner if 0 < _class_count(table, at) <= 3]
    if len(options) == 1 and (ends or one_hot):
        return options[0]
    raise _ambiguous(table, options or [[at] for at in inner if _class_count(table, at)])


def read_labels(table: Table, positions: Sequence[int]) -> Labels:
    names = table.head.names
    if len(positions) > 1:
        codes, origin = one_hot_codes(table.numbers[:, positions]), _span(positions)
        if (codes < 0).mean() > 0.5:
            line = table.lines[codes.argmin()]
            raise DataError(f"{table.path}:{line}: columns {origin} are not one-hot")
        classes = [names[at] if names else str(k) for k, at in enumerate(positions)]
        return Labels(codes, classes, f"columns {origin} (one-hot)")
    at = positions[0]
    codes, values = columns.as_classes(table, at)
    if at in table.words and len(table.words[at].rows) == 1 and len(codes) > 20:
        columns.as_numbers(table, at)  # One word among numbered classes is a slip.
    if class_names := table.head.class_names:
        by_number = {str(number): name for number, name in enumerate(class_names)}
        if set(values) <= set(by_number):
            values = [by_number[value] for value in values]
    return Labels(codes, values, table.title(at))


def is_named_label(table: Table, at: int) -> bool:
    names = table.head.names
    return names is not None and cells.name_key(names[at]) in ("label", "labels", "target")


def _by_name(table: Table, usable: Sequence[int]) -> list[int]:
    if not table.head.names:
        return []
    keys = {at: cells.name_key(table.head.names[at]) for at in usable}
    if sure := [at for at in usable if is_named_label(table, at)]:
        return sure
    known = cells.LABEL_NAMES | LIKELY_NAMES
    if "x" in keys.values() and len(usable) > 2:
        known -= {"y"}  # A coordinate.
    return [at for at in usable if keys[at] in known and _class_count(table, at, most=1000)]


def _class_count(table: Table, at: int, most: int = MOST_NUMBERED_CLASSES) -> int:
    """How many classes the column would make, or 0 if it does not look like classes."""
    if columns.kind_of(table, at) == "text":
        text = columns.as_text(table, at)
        return 0 if columns.is_free_text(text) or len(text.values) < 2 else len(text.values)
    values = np.unique(columns.as_numbers(table, at))
    values = values[~np.isnan(values)]
    few = 2 <= len(values) <= min(most, max(len(table.numbers) // 2, 3))
    return len(values) if few and (values == np.rint(values)).all() else 0


def _is_text_class(table: Table, at: int) -> bool:
    return columns.kind_of(table, at) == "text" and _class_count(table, at) > 0


def _varies(table: Table, at: int) -> bool:
    codes = columns.as_text(table, at).codes
    return at in table.words or np.bincount(codes + 1).max() < 0.8 * len(codes)


def _is_one_of_many(table: Table, at: int, inner: Sequence[int]) -> bool:
    """Whether the column is a score on the same long scale as most of the others."""
    if at in table.words or _class_count(table, at) < 8:
        return False
    sample = table.numbers[:: max(len(table.numbers) // 2000, 1)]
    highest = np.fmax.reduce(sample, axis=0).astype(np.float64)
    return 2 * int((np.abs(highest[inner] - highest[at]) <= 1).sum()) > len(inner) > 2


def _one_hot_end(table: Table, usable: Sequence[int]) -> tuple[list[int], float]:
    """The last columns that come nearest to one-hot, and the share of rows where they are."""
    total, best, best_count = np.zeros(len(table.numbers)), 0.0, 0
    for count, at in enumerate(usable[:0:-1][:WIDEST_ONE_HOT], 1):
        column = np.nan_to_num(table.numbers[:, at])
        if at in table.words or ((column == 0) | (column == 1)).mean() < ONE_HOT_SURE:
            break
        total += column
        if count > 1 and (share := float((total == 1).mean())) > best:
            best, best_count = share, count
    if best < ONE_HOT_POSSIBLE:
        return [], 0
    # The first classes may have no rows here; the picture before them gives their number.
    start = 784 if 784 < len(usable) - best_count < 794 else -best_count
    return list(usable[start:]), best


def _span(positions: Sequence[int]) -> str:
    return f"{positions[0] + 1}-{positions[-1] + 1}"


def _ambiguous(table: Table, options: Sequence[Sequence[int]]) -> DataError:
    if not options:
        return NoLabel(
            f"{table.path}: no column looks like classes. Choose the label with --label and a "
            "column's name or number"
        )
    described = []
    for positions in options[:6]:
        if len(positions) > 1:
            described.append(f"--label {_span(positions)} (one-hot)")
            continue
        at = positions[0]
        name = table.head.names[at] if table.head.names else ""
        choice = name if re.fullmatch(r"[^\W\d][\w.]*", name) else str(at + 1)
        title = f"{table.title(at)}: " if name and choice != name else ""
        described.append(
            f"--label {choice} ({title}{listed(columns.as_text(table, at).values, 3)})"
        )
    return DataError(
        f"{table.path}: cannot tell which column is the label. Choose it: {' or '.join(described)}"
    )
