"""Finds a model's columns in a table where names cannot tell them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tailrace.datasets.dataset import DataError, Layout
from tailrace.datasets.rows import counted, listed
from tailrace.datasets.tables import cells, columns
from tailrace.datasets.tables.label import guessed_label, is_named_label
from tailrace.datasets.tables.table import Table

# One odd column may be a novelty. This many, or one that is plainly no feature, mean a shift.
SHIFTED = 2


class Match(NamedTuple):
    features: list[int]
    label: list[int] | None


def by_position(table: Table, layout: Layout, label: list[int] | None) -> Match:
    """The features and the label of a table laid out like the first, with or without extras."""
    own = [at for at in range(table.head.width) if at not in (label or ())]
    while not (matches := _like_training(own, layout, label)):
        if not own or columns.kind_of(table, own[-1]) != "empty":
            return _among_extras(table, layout, own, label)
        own.pop()
    if len(own) == layout.width:
        if any(is_named_label(table, at) for at in own):
            raise _wrong_width(table, layout, " with its label")
        return matches[0]
    misfits = [_misfits(table, layout, match.features) for match in matches]
    best = [match for match, count in zip(matches, misfits, strict=True) if count == min(misfits)]
    if best[0].features != best[-1].features:
        raise DataError(
            f"{table.path}: cannot tell whether it lacks the label or the columns that training "
            "ignored: give it both, or neither"
        )
    if min(misfits) >= SHIFTED:
        for features in (own[-layout.width :], own[: layout.width]):
            if _misfits(table, layout, features) <= min(misfits) - SHIFTED:
                extras = sorted(set(own) - set(features))
                titles = listed([table.title(at) for at in extras])
                table.notes.append(f"took {titles} for no feature, unlike in training")
                spare = [at for at in extras if not columns.is_identifier(table, at)]
                return Match(features, label or spare * (len(spare) == len(layout.label_positions)))
    return best[-1]  # Of two with the same features, this one has the label.


def _like_training(own: Sequence[int], layout: Layout, label: list[int] | None) -> list[Match]:
    labels, ignored = set(layout.label_positions), set(layout.ignored_positions)
    full, matches = range(layout.width + len(labels) + len(ignored)), []
    for absent in (set(), labels, ignored, labels | ignored):
        kept = [at for at in full if at not in absent]
        # Tables of pixels differ in where they keep the label.
        if len(kept) == len(own) and not ((label or layout.picture_shape) and labels - absent):
            pairs = list(zip(own, kept, strict=True))
            found = [at for at, original in pairs if original in labels]
            used = [at for at, original in pairs if original not in labels | ignored]
            matches.append(Match(used, label or found))
    return matches


def _misfits(table: Table, layout: Layout, used: Sequence[int]) -> int:
    """How many of these columns are unlike the features that they would stand for."""
    count = 0
    sample = table.numbers[:: len(table.numbers) // 200 + 1]
    for k, (at, low, high) in enumerate(zip(used, layout.lowest, layout.highest, strict=False)):
        if is_named_label(table, at):
            count += SHIFTED
        elif k in layout.categories:
            values = set(map(cells.value_key, columns.as_text(table, at).values))
            count += bool(values) and values.isdisjoint(map(cells.value_key, layout.categories[k]))
        elif columns.kind_of(table, at) == "text":
            words = table.words[at].codes_by_word
            count += any(word.lower() not in cells.NO_NUMBER for word in words)
        elif at not in table.words and columns.is_identifier(table, at):
            count += SHIFTED
        else:
            count += bool(np.mean((sample[:, at] < low) | (sample[:, at] > high)) >= 0.5)
    return count


def _among_extras(table: Table, layout: Layout, own: list[int], label: list[int] | None) -> Match:
    labels = layout.label_positions
    if len(own) > layout.width:
        own = [at for at in own if not columns.is_identifier(table, at)]
    if len(own) > layout.width and not label and (layout.picture_shape or not labels):
        try:
            label = guessed_label(table, own)
        except DataError:
            if len(own) != layout.width + len(labels):
                raise
            label = [own[at - sum(x < at for x in layout.ignored_positions)] for at in labels]
        own = [at for at in own if at not in label]
    if len(own) != layout.width:
        raise _wrong_width(table, layout)
    return Match(own, label)


def _wrong_width(table: Table, layout: Layout, detail: str = "") -> DataError:
    return DataError(
        f"{table.path}: it has {counted(table.head.width, 'column')}{detail}, but the model takes "
        f"{counted(layout.width, 'feature')}"
    )
