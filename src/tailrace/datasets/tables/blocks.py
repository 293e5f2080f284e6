"""Quick parsers for a block of lines in which each is one whole row. Others go to `csv`."""

import re
from collections.abc import Collection

import numpy as np

from tailrace.datasets.dataset import Array
from tailrace.datasets.tables.head import COMMENT, SPACES, Head

BYTES_AT_ONCE = 2**16  # Larger temporaries take four times as long, in page faults.
LINE_END = np.uint16(1024)  # Added to a line's last value, to check that all are equally long.


def plain_bytes(lines: str, head: Head) -> Array | None:
    """The rows, if every cell is a bare number to 255, as pixels are.

    A value is worked out at every character, as if a cell ended there: it halves the time.
    """
    if not lines.endswith("\n"):
        return None
    whole, parts, count = np.frombuffer(b"\n\n\n" + lines.encode(), np.uint8), [], 0
    for start in range(0, len(whole) - 3, BYTES_AT_ONCE):
        text = whole[start : start + BYTES_AT_ONCE + 3]
        digits, is_break = text - np.uint8(ord("0")), text == ord("\n")
        is_digit, is_end = digits < 10, is_break | (text == ord(head.separator))
        is_pair = is_digit[:-1] & is_digit[1:]
        if (
            not (is_digit | is_end).all()
            or (is_end[2:-1] & is_end[3:]).any()  # An empty cell.
            or (is_pair[:-2] & is_pair[2:]).any()  # Four digits.
            or (is_end[:-2] & is_pair[1:] & (digits[1:-1] == 0)).any()  # Such as 07.
        ):
            return None
        digits *= is_digit
        values = digits[:-3] * is_pair[1:-1] * np.uint16(100) + is_break[3:] * LINE_END
        values += digits[1:-2] * np.uint8(10) + digits[2:-1]
        parts.append(values.compress(is_end[3:]))
        count += int(np.count_nonzero(is_break[3:]))
    block = np.concatenate(parts)
    if block.size != count * head.width:
        return None
    block = block.reshape(count, head.width)
    block[:, -1] -= LINE_END
    return block.astype(np.uint8) if block.max() < 256 else None


def plain_numbers(lines: list[str], head: Head) -> Array | None:
    """The rows, if every cell is a number."""
    if not lines[0].strip():
        return None
    separator = None if head.separator == SPACES else head.separator
    try:
        block = np.loadtxt(lines, comments=None, delimiter=separator, ndmin=2)
    except ValueError:
        return None
    return block if block.shape == (len(lines), head.width) else None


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


def has_padded_number(lines: str, separator: str) -> bool:
    """Whether a cell may start with a zero and another digit."""
    whole = np.frombuffer(b"\n" + lines.encode(), np.uint8)
    for start in range(0, len(whole), BYTES_AT_ONCE):
        text = whole[start : start + BYTES_AT_ONCE + 2]
        opens = (text[:-2] == ord(separator)) | (text[:-2] <= ord('"'))
        if (opens & (text[1:-1] == ord("0")) & (text[2:] - ord("0") < 10)).any():
            return True
    return False
