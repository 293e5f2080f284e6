"""Reads the cells of a table into one matrix of numbers, with its words kept beside it."""

import contextlib
import csv
import io
import itertools
import math
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tailrace.datasets.dataset import CELLS_AT_ONCE, Array, DataError, row_blocks
from tailrace.datasets.files import unpacked
from tailrace.datasets.rows import counted
from tailrace.datasets.tables import blocks, cells
from tailrace.datasets.tables.head import Head, Record, read_head, records

HEAD_LINES = 200
HEAD_CHARACTERS = 2**17
# Narrow tables keep float64, for the sake of time stamps and long codes.
WIDEST_PRECISE = 200
LARGEST = float(np.finfo(np.float32).max)
GAPS = dict.fromkeys(cells.BLANKS, "nan")
TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean"}


@dataclass
class Words:
    """The cells of one column that are neither numbers nor blank."""

    codes_by_word: dict[str, int] = field(default_factory=dict)
    rows: "array[int]" = field(default_factory=lambda: array("q"))
    codes: "array[int]" = field(default_factory=lambda: array("q"))


@dataclass
class Table:
    path: str
    head: Head
    # NaN where a cell is blank or a word.
    numbers: Array
    words: dict[int, Words]
    lines: Array
    notes: list[str]
    # Whether some cell may be like 007.
    has_padding: bool = False

    def title(self, at: int) -> str:
        """How messages speak of a column."""
        name = self.head.names[at] if self.head.names else ""
        return f"column {name!r}" if name else f"column {at + 1}"

    def error(self, row: int, at: int, cause: str) -> DataError:
        return DataError(f"{self.path}:{self.lines[row]}: {self.title(at)} {cause}")

    def take(self, keep: Array, columns: Sequence[int], replaced: dict[int, Array]) -> Array:
        """Some rows and columns, some with new values. It reuses the memory of `numbers`."""
        if replaced and self.numbers.dtype == np.uint8:
            self.numbers = self.numbers.astype(np.float32)
        for at, values in replaced.items():
            self.numbers[:, at] = values
        flat, chosen, filled = self.numbers.reshape(-1), np.array(columns), 0
        for rows in row_blocks(self.numbers):
            block = self.numbers[rows][keep[rows]].take(chosen, axis=1)
            flat[filled : filled + block.size] = block.ravel()
            filled += block.size
        return flat[:filled].reshape(-1, len(columns))


def read_table(path: str, known_values: Collection[str] = ()) -> Table:
    try:
        with unpacked(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as text:
            start = text.readlines(HEAD_CHARACTERS) + list(itertools.islice(text, 5))
            head = read_head(path, start[:HEAD_LINES], known_values)
            table = _read_body(path, head, itertools.chain(start[head.first_line - 1 :], text))
    except UnicodeDecodeError:
        raise DataError(
            f"{path}:{_undecodable_line(path)}: it is not UTF-8 text. If it is a table, save it "
            'as "CSV UTF-8"'
        ) from None
    except csv.Error as error:
        raise DataError(f"{path}: a quote is not closed, or it is no table ({error})") from None
    _drop_totals(table)
    return table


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


def _read_body(path: str, head: Head, text: Iterator[str]) -> Table:
    table = Table(path, head, np.empty(0), {}, np.empty(0), list(head.notes))
    wide_type = np.float64 if head.width <= WIDEST_PRECISE else np.float32
    # A bytearray grows in place, where joining blocks would need the memory twice. Pixels stay
    # bytes until a number comes that is not one.
    content = bytearray()
    stored_type: type[np.generic] = np.uint8
    line, count, places = head.first_line, 0, []
    # The columns that NumPy's parser cannot take as numbers.
    worded = set(range(head.width) if head.decimal_mark == "," else head.coded)
    while lines := list(itertools.islice(text, max(CELLS_AT_ONCE // head.width, 1))):
        block = blocks.plain_bytes(lines, head) if stored_type is np.uint8 and not worded else None
        if block is None:
            table.has_padding = table.has_padding or blocks.has_padded_number(lines, head.separator)
            block = None if worded else blocks.plain_numbers(lines, head)
        if block is None and (columns := blocks.plain_columns(lines, head, worded)):
            block = _convert(table, columns, count, worded)
        if block is not None:
            places.append(np.arange(line, line + len(lines)))
            line += len(lines)
        else:
            rows, line = _split(table, lines, text, line)
            places.append(np.array([row.line for row in rows], int))
            texts = np.array([row.cells for row in rows], object).reshape(-1, head.width)
            block = _convert(table, list(texts.T), count, worded)
        if block.dtype != np.uint8:
            if (is_huge := np.abs(block) > LARGEST).any():
                row, at = np.argwhere(is_huge)[0]
                cause = f"holds {block[row, at]}, which is too large to learn from"
                raise DataError(f"{path}:{places[-1][row]}: {table.title(at)} {cause}")
            if stored_type is np.uint8 and not (block == np.rint(block.clip(0, 255))).all():
                earlier, content, stored_type = content, bytearray(), wide_type
                for start in range(0, len(earlier), CELLS_AT_ONCE):
                    part = np.frombuffer(earlier[start : start + CELLS_AT_ONCE], np.uint8)
                    content += part.astype(wide_type).tobytes()
                del earlier
        content += np.ascontiguousarray(block, stored_type).data
        count += len(block)
    if not count:
        raise DataError(f"{path}: it has no rows")
    table.numbers = np.frombuffer(content, stored_type).reshape(count, head.width)
    table.lines = np.concatenate(places)
    return table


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
    head = table.head
    block = np.empty((len(columns[0]), head.width))
    for at, column in enumerate(columns):
        if column.dtype != object:
            block[:, at] = column
            continue
        texts = column.tolist()
        if at not in head.coded and head.decimal_mark != ",":
            filled: Iterator[Any] = map(GAPS.get, texts, texts)
            with contextlib.suppress(ValueError):
                block[:, at] = np.fromiter(map(float, filled), np.float64)
                if np.isnan(block[:, at]).any():
                    worded.add(at)
                continue
        worded.add(at)
        places = dict(zip(dict.fromkeys(texts), itertools.count()))
        values, codes = np.full(len(places), math.nan), np.full(len(places), -1, np.int64)
        for cell, place in places.items():
            if isinstance(meaning := cells.meaning(cell, head.decimal_mark), float):
                values[place] = meaning
            else:
                known = (table.words.get(at) or table.words.setdefault(at, Words())).codes_by_word
                codes[place] = known.setdefault(meaning, len(known))
        chosen = np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))
        block[:, at] = values[chosen]
        if len(rows := np.flatnonzero(codes[chosen] >= 0).astype(np.int64)):
            table.words[at].rows.frombytes((rows + first_row).tobytes())
            table.words[at].codes.frombytes(codes[chosen[rows]].tobytes())
    return block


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
