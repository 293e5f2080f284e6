"""What the text of one cell means."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

BLANKS = {"", "?"}
# These mean "no value" among numbers. Among words, some of them are words like any other.
NO_TEXT = {"na", "n/a", "#n/a", "null", "<na>", "\\n"}
NO_NUMBER = NO_TEXT | {"none", "-", "--", ".", "missing", "unknown", "\N{EN DASH}", "\N{EM DASH}"}
LABEL_NAMES = {"label", "labels", "class", "classlabel", "target", "y"}
# A cell that `float` would accept, but whose spelling matters in a class name: 007, 1_2.
CODE = re.compile(r"0\d+|\d+(_\d+)+|\d{16,}")
DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|[\d.\s]*\d,(\d\d?|\d{4,})([eE][-+]?\d+)?)")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.\s'])\d{3}(\1\d{3})*([.,]\d*)?")
FRACTION = {".": re.compile(r"-?[0-9]+\.[0-9]+"), ",": re.compile(r"-?[0-9]+,[0-9]+")}
PLAIN_SIGNS = str.maketrans("\N{MINUS SIGN}\uff0d\uff0b\uff0e\uff0c", "--+.,")
INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0\u200b\ufeff]")


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", INVISIBLE.sub("", cell)).strip()


def number(cell: str, decimal_mark: str = ".") -> float | None:
    """The value of a clean cell: NaN if it is blank, None if it is not a number.

    With no decimal mark known, 1,234 could be either of two numbers, and so is none.
    """
    if cell in BLANKS:
        return math.nan
    cell = cell.translate(PLAIN_SIGNS)
    if grouped := GROUPED.fullmatch(cell):
        mark = grouped[1]
        if cell.count(mark) > 1 or mark not in (decimal_mark or ".,"):
            cell = cell.replace(mark, "")
    try:
        return float(cell.replace(",", ".") if decimal_mark == "," else cell)
    except ValueError:
        return None


def meaning(cell: str, decimal_mark: str) -> float | str:
    """A cell's value, or else its word."""
    if FRACTION[decimal_mark or "."].fullmatch(cell):  # The usual case, at a fifth of the cost.
        return float(cell.replace(",", "."))
    word = clean(cell)
    value = None if CODE.fullmatch(word) else number(word, decimal_mark)
    return word if value is None else value


def name_key(name: str) -> str:
    """Column names that differ only in case, spaces and punctuation are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) or name


def value_key(value: str) -> str:
    """Male, MALE and "male." are one value; but a and A, or Aa and AA, are two."""
    key = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
    return " ".join(key.split()) if len(key) > 2 or key == "no" else value


def matched(names: Sequence[str], known: Sequence[str]) -> list[int | None]:
    """Each name's place among the known ones: by its spelling, or else as the same word or number.

    So 0.50 finds 0.5, unless either list tells two such spellings apart.
    """

    def key(name: str) -> str | float:
        is_short_number = re.fullmatch(r"[-+]?[0-9.]{1,15}", name)
        return value if is_short_number and (value := number(name)) is not None else value_key(name)

    exact = {name: place for place, name in enumerate(known)}
    near = {key(name): place for place, name in enumerate(known)}
    counts = Counter(map(key, names)) | Counter(map(key, known))
    near = {same: at for same, at in near.items() if isinstance(same, str) or counts[same] == 1}
    return [exact.get(name, near.get(key(name))) for name in names]
