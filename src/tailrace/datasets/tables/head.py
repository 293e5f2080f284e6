"""Works out from its first lines how a table is written and where its rows begin."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tailrace.datasets.dataset import DataError
from tailrace.datasets.rows import counted
from tailrace.datasets.tables import cells

SPACES = " "
SEPARATORS = ("\t", ";", ",", "|")
COMMENT = re.compile(r"\s*(#+(\s|$)|```)")
# How many cells of each row are looked at to choose the separator and the decimal mark.
CELLS_SAMPLED = 40


class Record(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Head:
    separator: str
    decimal_mark: str
    width: int
    names: tuple[str, ...] | None
    # From a first row of counts and class names, as TensorFlow's and scikit-learn's sets have.
    class_names: tuple[str, ...] | None
    first_line: int
    # The columns with cells like 007.
    coded: frozenset[int]
    notes: tuple[str, ...]


def records(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Record]:
    """Every row, with the line where it starts. A comment is a row without cells."""
    line = first_line

    def prepared() -> Iterator[str]:
        for at, text in enumerate(lines, first_line):
            if at == line and COMMENT.match(text) and not text.startswith("#\t"):
                yield ""
            else:
                yield text.strip().replace("\t", " ") if separator == SPACES else text

    reader = csv.reader(prepared(), delimiter=separator, skipinitialspace=True)
    for row in reader:
        yield Record(line, row)
        line = first_line + reader.line_num


def read_head(path: str, lines: Sequence[str], known_values: Collection[str]) -> Head:
    """A model's known values tell a few rows of words from a header."""
    separator = _separator(lines)
    rows = [Record(line, list(map(cells.clean, row))) for line, row in records(lines, separator)]
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise DataError(f"{path}: it has no rows")
    width = _usual_width([row.cells for row in rows])
    body = [row.cells for row in rows if len(row.cells) == width]
    mark = _decimal_mark(separator, [cell for row in body for cell in row[:CELLS_SAMPLED]])
    names, class_names, notes = None, None, []
    counts = next((at for at, row in enumerate(rows[:4]) if _is_counts(row.cells, body[-1])), None)
    if counts is not None:
        class_names, skipped, start = (
            tuple(filter(None, rows[counts].cells[2:])),
            counts,
            counts + 1,
        )
    else:
        header, start = _find_header(rows, body, mark)
        if header and 2 * sum(cell in known_values for cell in header) > width:
            header, start = None, 0
        names = header and _fitted(path, rows[start - 1].line, header, body)
        skipped = start - (header is not None)
    if skipped:
        notes.append(f"skipped {counted(skipped, 'line')} above the table")
    if start == len(rows):
        raise DataError(f"{path}: it has no rows below its header")
    first_line = rows[start].line
    if not names and first_line > 1:
        names = _commented_header(lines[first_line - 2], separator, width)
    coded = {
        at
        for row in rows[start:]
        for at, cell in enumerate(row.cells)
        if cells.CODE.fullmatch(cell)
    }
    return Head(
        separator,
        mark,
        width,
        tuple(names) if names else None,
        class_names,
        first_line,
        frozenset(coded),
        tuple(notes),
    )


def _usual_width(rows: Sequence[list[str]]) -> int:
    # Later rows win a tie, since titles come first.
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _separator(lines: Sequence[str]) -> str:
    """The separator that cuts most rows alike and, of those that do, lays bare most numbers."""
    scores: dict[str, tuple[bool, int, int]] = {}
    for separator in (*SEPARATORS, SPACES):
        rows = [row.cells for row in records(lines, separator) if row.cells]
        if not rows or (width := _usual_width(rows)) == 1:
            continue
        alike = [row for row in rows if len(row) == width]
        sample = [cell.strip() for row in alike[-20:] for cell in row[:CELLS_SAMPLED]]
        numbers = sum(
            cells.number(cell, ",") is not None and not cell.endswith(",") for cell in sample
        )
        if separator != SPACES or not scores:
            scores[separator] = (2 * len(alike) >= len(rows), numbers, len(alike))
    return max(scores, key=lambda separator: scores[separator], default=",")


def _decimal_mark(separator: str, sample: Sequence[str]) -> str:
    commas = sum(bool(cells.DECIMAL_COMMA.fullmatch(cell)) for cell in sample)
    commas += sum(bool(re.fullmatch(r"[1-9]\d?\d?(\.\d{3}){2,}", cell)) for cell in sample)
    points = sum(bool(re.fullmatch(r"[-+]?(0\.\d+|[\d,]*\.(\d\d?|\d{4,}))", c)) for c in sample)
    if commas > points:
        return ","
    return "." if points or separator == "," else ""


def _is_counts(row: list[str], example: list[str]) -> bool:
    """Whether a row is the number of rows, the number of features, and the names of classes."""
    if len(row) < 2:
        return False
    rows, features = (cells.number(cell) or 0.5 for cell in row[:2])
    if not rows.is_integer() or features != len(example) - 1 - (not example[-1]):
        return False
    names = list(filter(None, row[2:]))
    if len(names) < 2:
        return not names and len(row) != len(example)
    # A row of data may start with the same numbers, but then others have words where it does.
    words = [
        cells.number(name, ",") is None and name.lower() not in cells.NO_NUMBER for name in names
    ]
    return all(words) and cells.number(example[2] if example[2:] else "0", ",") is not None


def _find_header(
    rows: Sequence[Record], body: Sequence[list[str]], mark: str
) -> tuple[list[str] | None, int]:
    """The header, if there is one, and the position of the first row of data."""
    width = len(body[0])

    def kind(cell: str) -> int:
        """1 for a number, -1 for a word, 0 for no value."""
        if cell in cells.BLANKS or cell.lower() in cells.NO_NUMBER:
            return 0
        return -1 if cells.number(cell, mark or ".") is None else 1

    numeric = [at for at in range(width) if sum(kind(row[at]) for row in body[1:][-20:]) > 0]
    headers: list[int] = []
    start = 0
    for position, (_, row) in enumerate(rows):
        if len(row) == width > 2 and sum(map(bool, row)) == 1 and kind(row[0]) < 0:
            start = position + 1  # A title, which a spreadsheet pads to the table's width.
            continue
        if len(row) == width:
            kinds = [kind(row[at]) for at in numeric]
            if numeric and not any(kinds):
                continue  # Part of a title if a header follows, and otherwise a row of gaps.
            if sum(kinds) < 0 or (not headers and _names_columns(row, body, bool(numeric))):
                headers.append(position)
                if numeric:
                    continue
            elif len(body) == 1 and all(kind(cell) <= 0 for cell in row) and width > 1:
                headers.append(position)
            break
        if sum(map(kind, row)) > 0 and not row[0].startswith("#"):
            break  # A row of data with the wrong length, which is reported later.
        if len(row) >= max(width - 1, 2) and all(kind(cell) < 0 for cell in row[:width]):
            headers.append(position)
        start = position + 1
    if not headers:
        return None, start
    # Group names above the header and units below it have gaps or repeats.
    fitting = [position for position in headers if len(rows[position].cells) == width] or headers
    best = max(fitting, key=lambda position: len(set(rows[position].cells) - {""}))
    return rows[best].cells, best + 1


def _names_columns(row: list[str], body: Sequence[list[str]], among_numbers: bool) -> bool:
    """Whether a row is a header even though it has no words where numbers belong."""
    others = [other for other in body if other is not row]
    if not others:
        return False
    unique = [all(other[at] != cell for other in others) for at, cell in enumerate(row)]
    names = cells.LABEL_NAMES - {"y"} | {"id"}
    if any(alone and cell.lower() in names for cell, alone in zip(row, unique, strict=True)):
        return True
    if not among_numbers:
        return all(unique)
    # Columns may be named by years or wavelengths, and pandas numbers those that have no names.
    values = [cells.number(cell) for cell in row]
    numbers = [value for value, cell in zip(values, row, strict=True) if value is not None and cell]
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    if len(steps) != 1 or min(steps) <= 0 or not numbers[0].is_integer():
        return False
    for at in (0, -1):
        if values[at] is None and unique[at] and 2 * len({o[at] for o in others}) < len(others):
            return True
    from_zero = numbers[:3] == [0, 1, 2]
    return from_zero and (len(numbers) > 8 or 2 * sum(unique) >= len(row))


def _fitted(path: str, line: int, header: list[str], body: Sequence[list[str]]) -> list[str]:
    header, width = [header[0].lstrip("#") or header[0], *header[1:]], len(body[0])
    if any(header[width:]):
        raise DataError(f"{path}:{line}: it has {len(header)} names, but rows have {width} cells")
    if len(header) >= width:
        return header[:width]
    # Either the rows end with a separator, or they start with a row name, as R writes them.
    return ["", *header] if any(row[-1] for row in body) else [*header, ""]


def _commented_header(line: str, separator: str, width: int) -> list[str] | None:
    """NumPy's `savetxt` writes the header as a comment."""
    if not line.startswith("#"):
        return None
    row = [cells.clean(cell) for cell in next(records([line.lstrip("# ")], separator)).cells]
    return row if len(row) == width and all(cells.number(cell) is None for cell in row) else None
