"""Reads a file into a `Table`, each block of lines by the quickest parser that suits it."""

import contextlib
import csv
import io
import itertools
import math
from collections.abc import Collection, Iterator
from typing import Any, TextIO

import numpy as np

from tailrace.datasets.dataset import Array, DataError
from tailrace.datasets.files import unpacked
from tailrace.datasets.rows import counted
from tailrace.datasets.tables import blocks, cells, short_cells
from tailrace.datasets.tables.head import SEPARATORS, Head, Record, read_head, records
from tailrace.datasets.tables.short_cells import Spelt
from tailrace.datasets.tables.table import Table, Words
from tailrace.formats.limits import LARGEST_TEXT, MOST_FEATURES

CHARACTERS_AT_ONCE = 2**20
HEAD_LINES = 200
HEAD_CHARACTERS = 2**17
# Narrow tables keep float64, for the sake of time stamps and long codes.
WIDEST_PRECISE = 200
LARGEST = float(np.finfo(np.float32).max)
GAPS = dict.fromkeys(cells.BLANKS, "nan")
TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean"}


def read_table(path: str, known_values: Collection[str] = ()) -> Table:
    try:
        with unpacked(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as text:
            start = text.readlines(HEAD_CHARACTERS) + list(itertools.islice(text, 5))
            _check_width(path, start[:HEAD_LINES])
            head = read_head(path, start[:HEAD_LINES], known_values)
            table = _read_body(path, head, io.StringIO("".join(start[head.first_line - 1 :])), text)
    except UnicodeDecodeError:
        raise DataError(
            f"{path}:{_undecodable_line(path)}: it is not UTF-8 text. If it is a table, save it "
            'as "CSV UTF-8"'
        ) from None
    except csv.Error as error:
        raise DataError(f"{path}: a quote is not closed, or it is no table ({error})") from None
    _drop_totals(table)
    return table


def _check_width(path: str, lines: list[str]) -> None:
    for number, line in enumerate(lines, 1):
        if max(map(line.count, SEPARATORS)) > MOST_FEATURES or len(line) > LARGEST_TEXT:
            raise DataError(
                f"{path}:{number}: it is past the limit of {MOST_FEATURES:,} features, or of "
                f"{LARGEST_TEXT:,} characters in a line"
            )


def spellings(table: Table, at: int, rows: Array) -> list[str]:
    """How some cells of a column are written. The file is read again, so this is for rare needs."""
    head, wanted = table.head, set(table.lines[rows].tolist())
    with unpacked(table.path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        body = itertools.islice(text, head.first_line - 1, None)
        found = records(body, head.separator, head.first_line)
        return [row.cells[at] for row in found if row.line in wanted]


def _undecodable_line(path: str) -> int:
    with unpacked(path) as file:
        lines = enumerate(file, 1)
        return next(at for at, line in lines if line.decode(errors="ignore").encode() != line)


def _read_body(path: str, head: Head, start: TextIO, rest: TextIO) -> Table:
    table = Table(path, head, np.empty(0), {}, np.empty(0), list(head.notes))
    wide_type = np.float64 if head.width <= WIDEST_PRECISE else np.float32
    # A bytearray grows in place, where joining blocks would need the memory twice. Pixels stay
    # bytes until a number comes that is not one.
    content = bytearray()
    stored_type: type[np.generic] = np.uint8
    line, count, places = head.first_line, 0, []
    # The columns that NumPy's parser cannot take as numbers.
    worded = set(range(head.width) if head.decimal_mark == "," else head.coded)
    more, may_be_short = itertools.chain(start, rest), True
    while text := _whole_lines(start, head.width) or _whole_lines(rest, head.width):
        block = blocks.plain_bytes(text, head) if stored_type is np.uint8 and not worded else None
        if block is None and may_be_short:
            block = _of_short_cells(table, text, count, worded)
            may_be_short = block is not None  # Later blocks tend to be alike.
        if block is None:
            lines = io.StringIO(text).readlines()
            table.has_padding = table.has_padding or blocks.has_padded_number(text, head.separator)
            block = None if worded else blocks.plain_numbers(lines, head)
        if block is None and (columns := blocks.plain_columns(lines, head, worded)):
            block = _convert(table, columns, count, worded)
        if block is not None:
            places.append(np.arange(line, line + len(block)))
            line += len(block)
        else:
            rows, line = _split(table, lines, more, line)
            places.append(np.array([row.line for row in rows], int))
            texts = np.array([row.cells for row in rows], object).reshape(-1, head.width)
            block = _convert(table, list(texts.T), count, worded)
        if block.dtype != np.uint8:
            if (is_huge := (block > LARGEST) | (block < -LARGEST)).any():
                row, at = np.argwhere(is_huge)[0]
                cause = f"holds {block[row, at]}, which is too large to learn from"
                raise DataError(f"{path}:{places[-1][row]}: {table.title(at)} {cause}")
            if stored_type is np.uint8 and not (block == np.rint(block.clip(0, 255))).all():
                content, stored_type = _widened(content, wide_type), wide_type
        content += np.ascontiguousarray(block, stored_type).data
        count += len(block)
    if not count:
        raise DataError(f"{path}: it has no rows")
    table.numbers = np.frombuffer(content, stored_type).reshape(count, head.width)
    table.lines = np.concatenate(places)
    return table


def _whole_lines(file: TextIO, width: int) -> str:
    """Some work is done for each column of a block, so a wide table's blocks are larger."""
    return file.read(CHARACTERS_AT_ONCE * min(width // 1000 + 1, 4)) + file.readline()


def _widened(content: bytearray, dtype: type[np.generic]) -> bytearray:
    wide = bytearray(len(content) * np.dtype(dtype).itemsize)
    np.frombuffer(wide, dtype)[:] = np.frombuffer(content, np.uint8)
    return wide


def _of_short_cells(table: Table, text: str, first_row: int, worded: set[int]) -> Array | None:
    if not (parsed := short_cells.parse(text, table.head)):
        return None
    block, others = parsed
    for at, spelt in others.items():
        table.has_padding |= blocks.has_padded_number("\n".join(spelt.texts), table.head.separator)
        values = _plain_values(table.head, at, spelt.texts)
        if values is None or np.isnan(values).any():
            worded.add(at)
        if values is None:
            values = _meanings(table, at, spelt, first_row)
        block[spelt.rows, at] = values[spelt.codes]
    return block


def _split(
    table: Table, lines: list[str], more: Iterator[str], line: int
) -> tuple[list[Record], int]:
    """The rows that start in these lines, and the next line. A quoted cell may run on."""
    width, rows, used = table.head.width, [], 0

    def supply() -> Iterator[str]:
        nonlocal used
        for text in itertools.chain(lines, more):
            used += 1
            yield text
        raise DataError(f"{table.path}:{unfinished}: a quote opens here and is never closed")

    unfinished = line
    for row in records(supply(), table.head.separator, line):
        if any(map(str.strip, row.cells)):
            if len(row.cells) >= width and not "".join(row.cells[width:]).strip():
                rows.append(Record(row.line, row.cells[:width]))
            elif not row.cells[0].startswith("#"):
                raise DataError(
                    f"{table.path}:{row.line}: it has {counted(len(row.cells), 'cell')}, "
                    f"where other rows have {width}"
                )
        unfinished = line + used
        if used >= len(lines):
            break
    return rows, line + used


def _convert(table: Table, columns: list[Array], first_row: int, worded: set[int]) -> Array:
    """The numbers of some rows. Their words go to the table, and where they were to `worded`."""
    block = np.empty((len(columns[0]), table.head.width))
    for at, column in enumerate(columns):
        if column.dtype != object:
            block[:, at] = column
            continue
        values = _plain_values(table.head, at, texts := column.tolist())
        if values is None or np.isnan(values).any():
            worded.add(at)
        if values is None:
            places = dict(zip(dict.fromkeys(texts), itertools.count()))
            codes = np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))
            spelt = Spelt(np.arange(len(texts)), codes, list(places))
            values = _meanings(table, at, spelt, first_row)[codes]
        block[:, at] = values
    return block


def _plain_values(head: Head, at: int, texts: list[str]) -> Array | None:
    """If each text is a gap, or a number as Python writes them."""
    if at not in head.coded and head.decimal_mark != ",":
        filled: Iterator[Any] = map(GAPS.get, texts, texts)
        with contextlib.suppress(ValueError):
            return np.fromiter(map(float, filled), np.float64)
    return None


def _meanings(table: Table, at: int, spelt: Spelt, first_row: int) -> Array:
    """The number that each text stands for. The cells that are words go to the table."""
    values, codes = np.full(len(spelt.texts), math.nan), np.full(len(spelt.texts), -1, np.int64)
    for place, cell in enumerate(spelt.texts):
        if isinstance(meaning := cells.meaning(cell, table.head.decimal_mark), float):
            values[place] = meaning
        else:
            known = (table.words.get(at) or table.words.setdefault(at, Words())).codes_by_word
            codes[place] = known.setdefault(meaning, len(known))
    codes = codes[spelt.codes]
    if (is_word := codes >= 0).any():
        table.words[at].rows.frombytes((spelt.rows[is_word] + first_row).astype(np.int64).tobytes())
        table.words[at].codes.frombytes(codes[is_word].tobytes())
    return values


def _drop_totals(table: Table) -> None:
    """A spreadsheet's last row may sum the others; it is no example, and "Total" no class."""
    last = len(table.numbers) - 1
    in_last = {at: words for at, words in table.words.items() if words.rows[-1] == last}
    # The words that no other row has.
    own = {
        at: next(reversed(words.codes_by_word))
        for at, words in in_last.items()
        if np.bincount(words.codes)[words.codes[-1]] == 1
    }
    if last < 2 or not any(cells.name_key(word) in TOTALS for word in own.values()):
        return
    for at, words in in_last.items():
        del words.rows[-1], words.codes[-1]
        if at in own:
            del words.codes_by_word[own[at]]
        if not words.rows:
            del table.words[at]
    table.notes.append(f"skipped the totals on line {table.lines[last]}")
    table.numbers, table.lines = table.numbers[:last], table.lines[:last]
