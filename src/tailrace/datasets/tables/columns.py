"""Reads one column of a table as numbers or as text, and tells which it is."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from tailrace.datasets.dataset import Array
from tailrace.datasets.rows import class_name
from tailrace.datasets.tables import cells
from tailrace.datasets.tables.parsing import spellings
from tailrace.datasets.tables.table import Table

MOST_CATEGORIES = 1000
# With more distinct numbers than this, a column measures something.
FEW_VALUES = 20
QUANTITY = re.compile(r"([$€£¥]?)\s*([-+]?[\d.,]*\d)(\s*(?:[^\W\d_]|[%°$€£/]){0,8})")
IDENTIFIER = re.compile(r"(?i:|#|id|idx|index|no\.?|row.?(id|num\w*|names?)?|unnamed: 0)")
IDENTIFIER_ENDING = re.compile(r".*([\W_](?i:id)|[a-z](Id|ID)|(?i:code number))")


class Text(NamedTuple):
    """Each row's position among the values, or -1."""

    codes: Array
    values: list[str]


def kind_of(table: Table, at: int) -> Literal["numbers", "text", "empty"]:
    numbers = table.numbers[:, at]
    if at not in table.words:
        return "empty" if np.isnan(numbers[0]) and np.isnan(numbers).all() else "numbers"
    words = table.words[at]
    uses = zip(words.codes_by_word, np.bincount(words.codes).tolist(), strict=True)
    counts = {word: count for word, count in uses if word.lower() not in cells.NO_NUMBER}
    numbers = numbers[~np.isnan(numbers)]
    if not counts:
        return "numbers" if len(numbers) else "text"
    few = len(np.unique(numbers)) <= FEW_VALUES
    if len(numbers) and few and min(counts.values()) > max(0.02 * len(numbers), 1):
        return "text"  # Such as 2, 3, 4, "5 or more".
    quantities = [QUANTITY.fullmatch(word) for word in counts]
    if all(quantities):
        units = {match[1] + match[3] for match in quantities if match}
        spaced = all(not unit[:1].isalpha() for unit in units)
        if len(units) == 1 or (spaced and len(counts) > FEW_VALUES):
            return "numbers"
    # A few words among numbers are slips, which `as_numbers` reports.
    words_count = sum(counts.values())
    slips = 9 * words_count <= len(numbers) or words_count == 1 < len(numbers)
    measured = not few and (len(counts) <= 3 or 9 * len(counts) <= len(numbers))
    most = sum(map(bool, quantities)) > max(0.9 * len(counts), FEW_VALUES)
    spaced = most and sum(" " in word for word in counts) > 0.9 * len(counts)
    return "numbers" if slips or measured or spaced else "text"


def as_numbers(table: Table, at: int) -> Array:
    """A unit that every cell carries is dropped; any other word is an error."""
    result = table.numbers[:, at].astype(np.float64)
    if at not in table.words:
        return result
    words, values = table.words[at], []
    unit = None if np.isnan(result).all() else ""
    for code, word in enumerate(words.codes_by_word):
        value, cause = None, "which is not a number"
        if word.lower() in cells.NO_NUMBER:
            value = np.nan
        elif match := QUANTITY.fullmatch(word):
            own = _unit(match)
            unit = own if unit is None else unit
            if own != unit:
                cause = "whose unit differs from that of other rows"
            else:
                value = cells.number(match[2], table.head.decimal_mark)
                if cells.GROUPED.fullmatch(match[2]):
                    cause = "whose comma may mark decimals or thousands: write it with a point"
        if value is None:
            raise table.error(words.rows[words.codes.index(code)], at, f"holds {word!r}, {cause}")
        values.append(value)
    result[words.rows] = np.array(values)[words.codes]
    return result


def unit_of(table: Table, at: int) -> str:
    """What `as_numbers` drops from the column's cells."""
    words = table.words[at].codes_by_word if at in table.words else {}
    return next(map(_unit, filter(None, map(QUANTITY.fullmatch, words))), "")


def _unit(quantity: re.Match[str]) -> str:
    return quantity[1] + quantity[3].strip()


def as_text(table: Table, at: int, known: Collection[str] = ()) -> Text:
    """Numbers in numeric order, then words in alphabetical order, each in its usual spelling.

    A known value is never taken for a gap, though it be spelt like one.
    """
    numbers = table.numbers[:, at]
    present = ~np.isnan(numbers)
    distinct, positions = np.unique(numbers[present], return_inverse=True)
    codes = np.full(len(numbers), -1)
    codes[present] = positions
    values = [class_name(value) for value in distinct.tolist()]
    if at not in table.words:
        return Text(codes, values)
    words = table.words[at]
    counts = Counter(dict(zip(words.codes_by_word, np.bincount(words.codes).tolist(), strict=True)))
    # Among codes such as EU and AS, NA is North America.
    regions = len(counts) > 2 and all(len(word) == 2 and word.isupper() for word in counts)
    spellings: dict[str, str] = {}
    for word, _ in counts.most_common():
        if regions or word in known or word.lower() not in cells.NO_TEXT:
            spellings.setdefault(cells.value_key(word), word)
    usual = sorted(spellings.values())
    places = {cells.value_key(word): place for place, word in enumerate(usual, len(values))}
    recoded = np.array([places.get(cells.value_key(word), -1) for word in words.codes_by_word])
    codes[words.rows] = recoded[words.codes]
    return Text(codes, values + usual)


def as_classes(table: Table, at: int, known: Collection[str] = ()) -> Text:
    """As `as_text`, but 1.10 is not 1.1, 07 is not 7, and no digit of a long number is lost."""
    text, numbers = as_text(table, at, known), table.numbers[:, at]
    rows = np.flatnonzero(~np.isnan(numbers))
    values = np.unique(numbers[rows]).astype(np.float64)
    if not len(rows) or not (table.has_padding or (values % 1).any() or abs(values).max() >= 2**24):
        return text
    written = spellings(table, at, rows)
    names = {cell: _class_name(cell, table.head.decimal_mark) for cell in dict.fromkeys(written)}
    words = text.values[len(values) :]
    numeric = sorted({*names.values()} - {*words}, key=lambda name: (float(name), name))
    places = {name: place for place, name in enumerate(numeric + words)}
    codes = np.where(text.codes < 0, -1, text.codes + len(numeric) - len(values))
    codes[rows] = [places[names[cell]] for cell in written]
    return Text(codes, numeric + words)


def _class_name(cell: str, decimal_mark: str) -> str:
    meaning, word = cells.meaning(cell, decimal_mark), cells.clean(cell).removeprefix("+")
    if isinstance(meaning, str):
        return meaning
    keeps_zeros = meaning % 1 and cells.FRACTION[decimal_mark or "."].fullmatch(word)
    return word.replace(",", ".") if keeps_zeros else class_name(meaning)


def is_free_text(text: Text) -> bool:
    """Names, dates and remarks seldom repeat, so nothing can be learned from their spelling."""
    return len(text.values) > min(max((text.codes >= 0).sum() // 2, FEW_VALUES), MOST_CATEGORIES)


def is_identifier(table: Table, at: int) -> bool:
    """Row numbers would give the answer away in a table that is sorted by class."""
    name = table.head.names[at] if table.head.names else None
    named = name is not None and (IDENTIFIER.fullmatch(name) or IDENTIFIER_ENDING.fullmatch(name))
    if not named and at > 0:
        return False
    if at in table.words and (named or kind_of(table, at) == "text"):
        return bool(named) and len(as_text(table, at).values) > 0.8 * len(table.numbers)
    numbers = as_numbers(table, at)
    numbers = numbers[~np.isnan(numbers)]
    if (numbers != np.rint(numbers)).any():
        return False
    distinct, steps = len(np.unique(numbers)) > 0.8 * len(numbers), np.diff(numbers)
    if named:
        return distinct or str(name).lower() == "id"
    if len(numbers) < 10 or not distinct:
        return False
    # Serial numbers are long, and are handed out roughly in order.
    serial = name is None and np.median(numbers) >= 1e5 and (steps > 0).mean() > 0.65
    return bool(serial or (numbers[0] in (0, 1) and (steps == 1).all()))
