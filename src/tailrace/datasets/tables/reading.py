"""Turns a table into rows of features: with a layout of its own, or in a model's columns."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tailrace.datasets import mnist, pixels
from tailrace.datasets.dataset import Array, DataError, Layout
from tailrace.datasets.rows import Labels, NoLabel, Request, Rows, counted, listed
from tailrace.datasets.tables import cells, columns
from tailrace.datasets.tables.label import chosen_label, guessed_label, named, read_labels
from tailrace.datasets.tables.parsing import read_table
from tailrace.datasets.tables.positions import by_position
from tailrace.datasets.tables.table import Table


def read_rows(path: str, request: Request) -> Rows:
    categories = request.layout.categories.values() if request.layout else ()
    table = read_table(path, {value for values in categories for value in values})
    label = None if request.label is None else chosen_label(table, request.label)
    if request.layout is None:
        return _own_rows(table, label)
    return _matched_rows(table, request.layout, label, request.labelled)


def _own_rows(table: Table, label: list[int] | None) -> Rows:
    names, everything = table.head.names, range(table.head.width)
    kinds = [columns.kind_of(table, at) for at in everything]
    ignored = {at: "empty" for at in everything if kinds[at] == "empty"}
    ignored |= {
        at: "an identifier"
        for at in everything
        if at not in ignored and at not in (label or ()) and columns.is_identifier(table, at)
    }
    usable = [at for at in everything if at not in ignored]
    if len(usable) < 2:
        raise DataError(
            f"{table.path}: it needs a label and a feature, but has "
            f"{counted(len(usable), 'usable column')}. Commas, semicolons, tabs or spaces part them"
        )
    label = label or guessed_label(table, usable)
    labels = read_labels(table, label)
    texts = {at: columns.as_text(table, at) for at in usable if kinds[at] == "text"}
    ignored |= {at: "free text" for at, text in texts.items() if columns.is_free_text(text)}
    ignored = {at: why for at, why in ignored.items() if at not in label}
    used = [at for at in usable if at not in ignored and at not in label]
    if not used:
        raise DataError(f"{table.path}: no column of numbers or categories is left to learn from")
    # A separator at the end of each line makes a column that nobody meant.
    meant = [at for at in sorted(ignored) if ignored[at] != "empty" or (names and names[at])]
    if meant:
        table.notes.append(
            f"ignored {listed([f'{table.title(at)} ({ignored[at]})' for at in meant])}"
        )
    layout = Layout(
        len(used),
        columns=tuple(names[at] for at in used) if names else None,
        categories={
            k: tuple(columns.as_classes(table, at).values)
            for k, at in enumerate(used)
            if at in texts
        },
        label_names=tuple(names[at] for at in label) if names else (),
        label_positions=tuple(label),
        ignored_positions=tuple(sorted(ignored)),
    )
    rows = _gather(table, layout, used, labels)
    layout = pixels.with_pictures(layout, rows.features, None)
    if not layout.picture_shape:
        lowest, highest = (
            tuple(np.nan_to_num(extreme.reduce(rows.features)).tolist())
            for extreme in (np.fmin, np.fmax)
        )
        units = tuple("" if at in texts else columns.unit_of(table, at) for at in used)
        layout = replace(layout, units=units, lowest=lowest, highest=highest)
    return replace(rows, layout=layout)


def _matched_rows(table: Table, layout: Layout, label: list[int] | None, labelled: bool) -> Rows:
    names = table.head.names
    used = _by_name(table, names, layout) if names and layout.columns else None
    if used is None:
        used, label = by_position(table, layout, label)
    elif names and labelled and not label:
        label = [at for name in layout.label_names for at in named(names, name)[:1]]
        label = label or _spare_label(table, used)
    if labelled and not label:
        wanted = f" {listed(layout.label_names)}" if layout.label_names else ""
        raise NoLabel(f"{table.path}: it has no label column{wanted}: name one with --label")
    if label and set(label) & set(used):
        raise DataError(f"{table.path}: {table.title(label[0])} is one of the model's features")
    _check_units(table, layout, used)
    rows = _gather(table, layout, used, read_labels(table, label) if label and labelled else None)
    return replace(rows, features=pixels.rescaled(rows.features, layout))


def _spare_label(table: Table, used: Sequence[int]) -> list[int]:
    names, taken = table.head.names or (), set(used)
    spare = [at for at in range(len(names)) if at not in taken]
    return [at for at in spare if cells.name_key(names[at]) in cells.LABEL_NAMES][:1]


def _by_name(table: Table, names: Sequence[str], layout: Layout) -> list[int] | None:
    """Where the model's columns are. None for pixels, which go by many names but in one order."""
    wanted = layout.columns or ()
    keys = Counter(map(cells.name_key, wanted))
    # Names must match exactly where the model itself has two that are nearly alike.
    exact = {name for name in wanted if keys[cells.name_key(name)] > 1}

    def key(name: str) -> tuple[bool, str]:
        return (True, name) if name in exact else (False, cells.name_key(name))

    places: dict[tuple[bool, str], list[int]] = {}
    for at, name in enumerate(names):
        places.setdefault(key(name), []).append(at)
    needed = Counter(map(key, wanted))
    missing = [name for name in wanted if len(places.get(key(name), ())) < needed[key(name)]]
    if missing and layout.picture_shape:
        return None
    if missing:
        raise DataError(
            f"{table.path}: it lacks {counted(len(missing), 'column')} that the model needs: "
            f"{listed(missing)}. It has {listed(names)}"
        )
    for name in wanted:
        if len(places[key(name)]) > needed[key(name)]:
            places[key(name)] = [at for at in places[key(name)] if names[at] == name]
            if len(places[key(name)]) != needed[key(name)]:
                raise DataError(f"{table.path}: several columns are named {name!r}")
    return [places[key(name)].pop(0) for name in wanted]


def _check_units(table: Table, layout: Layout, used: Sequence[int]) -> None:
    for k, (at, learned) in enumerate(zip(used, layout.units, strict=False)):
        unit = "" if k in layout.categories else columns.unit_of(table, at)
        if unit and learned and unit != learned:
            cause = f"is in {unit}, but the model learned from {learned}"
            raise table.error(table.words[at].rows[0], at, cause)
        if unit and not learned:
            table.notes.append(f"{table.title(at)} is in {unit}; the training rows had no unit")


def _gather(table: Table, layout: Layout, used: Sequence[int], labels: Labels | None) -> Rows:
    replaced = {}
    for k, at in enumerate(used):
        if k in layout.categories:
            replaced[at] = _category_codes(table, at, layout.categories[k])
        elif at in table.words:
            replaced[at] = columns.as_numbers(table, at)
    keep = labels.codes >= 0 if labels else np.ones(len(table.numbers), bool)
    if not keep.any():
        raise NoLabel(f"{table.path}: the label column is empty")
    if labels and not keep.all():
        left_out = counted(int((~keep).sum()), "row")
        table.notes.append(f"skipped {left_out} with no label (line {table.lines[keep.argmin()]})")
        labels = labels._replace(codes=labels.codes[keep])
    features = table.take(keep, used, replaced)
    if len(used) == 784 and os.path.basename(table.path).startswith("emnist"):
        features = mnist.upright(table.path, features.reshape(-1, 28, 28)).reshape(-1, 784)
    return Rows(features, layout, labels, table.lines[keep], table.notes)


def _category_codes(table: Table, at: int, known: Sequence[str]) -> Array:
    codes, values = columns.as_classes(table, at, known)
    places = cells.matched(values, known)
    if new := [value for value, place in zip(values, places, strict=True) if place is None]:
        table.notes.append(f"{table.title(at)} has new values, taken as missing: {listed(new, 3)}")
    recoded = [np.nan if place is None else place for place in places]
    result: Array = np.array([*recoded, np.nan])[codes]
    return result
