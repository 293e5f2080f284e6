"""NumPy's parser, for a block of lines in which each is one whole row. Others go to `csv`."""

import re
from collections.abc import Collection

import numpy as np

from tailrace.datasets.dataset import Array
from tailrace.datasets.tables.head import COMMENT, SPACES, Head


def plain_numbers(lines: list[str], head: Head, maybe_bytes: bool) -> Array | None:
    """The rows, if every cell is a number."""
    if not lines[0].strip():
        return None
    separator = None if head.separator == SPACES else head.separator
    for dtype in [np.uint8] * maybe_bytes + [np.float64]:
        try:
            block = np.loadtxt(lines, dtype, comments=None, delimiter=separator, ndmin=2)
        except ValueError:
            continue
        return block if block.shape == (len(lines), head.width) else None
    return None


def plain_columns(lines: list[str], head: Head, worded: Collection[int]) -> list[Array] | None:
    """Each column as numbers, or as texts: the `worded` ones, or all if another has a word too."""
    text = "".join(lines)
    if head.separator == SPACES or not lines[0].strip():
        return None
    if ' "' in text and re.search(rf'(?m)(^|[{head.separator}]) +"', text):
        return None  # NumPy takes a quote after a space for part of the cell.
    if ("#" in text or "`" in text) and any(map(COMMENT.match, lines)):
        return None
    everything = range(head.width)
    for texts in [worded] * (len(worded) < head.width) + [everything]:
        dtype = np.dtype([(str(at), object if at in texts else float) for at in everything])
        try:
            # The first line comes again, to be swallowed if the last leaves a quote open.
            block = np.loadtxt(
                [*lines, lines[0]], dtype, comments=None, delimiter=head.separator, quotechar='"'
            )
        except ValueError:
            continue
        if block.shape != (len(lines) + 1,):
            return None
        columns = [block[str(at)][:-1] for at in everything]
        return None if texts is everything and _has_empty_row(columns) else columns
    return None


def _has_empty_row(columns: list[Array]) -> bool:
    rows = list(range(len(columns[0])))
    for column in columns:
        rows = [row for row in rows if not column[row].strip()]
    return bool(rows)


def has_padded_number(lines: list[str], separator: str) -> bool:
    """Whether a cell may start with a zero and another digit."""
    text = np.frombuffer("".join(["\n", *lines]).encode(), np.uint8)
    starts = (text[:-2] == ord(separator)) | (text[:-2] <= ord('"'))
    return bool((starts & (text[1:-1] == ord("0")) & (text[2:] - ord("0") < 10)).any())
