"""Parses a block of unquoted rows by arithmetic on its bytes, in half the time of `np.loadtxt`.

A decimal of up to eight characters fits one 64-bit integer, in which all its digits are worked on
at once. Of any other cell, each different spelling becomes a Python string only once.
"""

from typing import NamedTuple

import numpy as np

from tailrace.datasets.dataset import Array
from tailrace.datasets.tables.head import COMMENT, SPACES, Head

CELLS_AT_ONCE = 2**13  # The temporaries stay in the cache.
LONGEST_CELL = MOST_ODD_COLUMNS = 64  # Each eight bytes, and each column, are a pass.
MOST_LONG_NUMBERS = 0.1  # As a share of the cells. NumPy's parser is quicker at those.
# By the bits below the decimal mark, which are all 64 if there is none; plus one for a minus sign.
DIVISORS = np.ones(66)
DIVISORS[0:64:8] = 10.0 ** np.arange(7, -1, -1)
DIVISORS[1::8] = -DIVISORS[::8]


class Spelt(NamedTuple):
    """Some cells of a column: their rows, and which of the texts each has."""

    rows: Array
    codes: Array
    texts: list[str]  # In the order in which they first appear.


def parse(text: str, head: Head) -> tuple[Array, dict[int, Spelt]] | None:
    """The short decimals, and by column the other cells. None if another parser must do it."""
    if head.separator == SPACES or '"' in text or not text.endswith("\n"):
        return None
    if ("#" in text or "`" in text) and any(map(COMMENT.match, text.split("\n"))):
        return None
    content = b"\0" * 7 + b"\n" + text.encode()
    data = np.frombuffer(content, np.uint8)
    is_break = data == ord("\n")
    bounds = np.flatnonzero(is_break | (data == ord(head.separator)))
    count = np.count_nonzero(is_break) - 1
    if len(bounds) != count * head.width + 1 or not is_break[bounds[:: head.width]].all():
        return None
    # For each place, the eight bytes before it.
    before = np.ndarray(len(data) - 7, "<u8", content, strides=1)
    numbers, is_plain = np.empty(len(bounds) - 1), np.empty(len(bounds) - 1, bool)
    for first in range(0, len(numbers), CELLS_AT_ONCE):
        part, edges = slice(first, first + CELLS_AT_ONCE), bounds[first : first + CELLS_AT_ONCE + 1]
        numbers[part], is_plain[part] = _decimals(data, before, edges, head.decimal_mark or ".")
    odd = np.flatnonzero(~is_plain)
    starts, ends = bounds[odd] + 1, bounds[odd + 1]
    long_numbers = np.count_nonzero((ends - starts > 8) & (data[ends - 1] - np.uint8(48) < 10))
    if (ends - starts > LONGEST_CELL).any() or long_numbers > MOST_LONG_NUMBERS * len(numbers):
        return None
    rows, columns = np.divmod(odd, head.width)
    if len(odd_columns := np.flatnonzero(np.bincount(columns))) > MOST_ODD_COLUMNS:
        return None
    others, blanks = {}, np.zeros(count, int)
    for at in odd_columns.tolist():
        own = np.flatnonzero(columns == at)
        spelt = others[at] = Spelt(rows[own], *_spellings(content, before, starts[own], ends[own]))
        if any(is_blank := [not cell.strip() for cell in spelt.texts]):
            blanks[spelt.rows] += np.take(is_blank, spelt.codes)
    return None if blanks.max() == head.width else (numbers.reshape(count, head.width), others)


def _decimals(data: Array, before: Array, edges: Array, mark: str) -> tuple[Array, Array]:
    """The value of each cell between the edges, and whether it is a plain decimal at all.

    Both parts of the final quotient are exact, so it is the nearest float, as Python gives.
    """
    starts, ends = edges[:-1] + 1, edges[1:]
    is_negative = data.take(starts) == ord("-")
    lengths = ends - starts - is_negative
    spare, point = (64 - 8 * lengths).view(np.uint64), ord(mark) ^ ord("0")
    # A byte for each character, with the first one lowest, and a digit as its value.
    leading = (before[ends - 8] ^ 0x3030303030303030) >> spare
    digits = leading << spare
    points = (digits.view(np.uint8) == point).view(np.uint64)
    below, has_point = points - 1, points != 0
    digits ^= points * point
    is_plain = ((digits.view(np.uint8) > 9).view(np.uint64) | (points & below)) == 0
    is_plain &= (lengths > has_point) & (lengths <= 8)
    start = leading.astype(np.uint16)
    is_plain &= (start << 8 != 0) | (start == point << 8) | (lengths == 1)  # Not 07.
    digits += (digits & below * has_point) * 255  # Closes the gap that the mark left.
    # Neighbours are joined into numbers of two digits, of four and of eight.
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    digits = digits * (10_000 << 32 | 1) >> 32
    divisors = DIVISORS.take(np.bitwise_count(below) + is_negative)
    return digits.view(np.int64) / divisors, is_plain


def _spellings(
    content: bytes, before: Array, starts: Array, ends: Array
) -> tuple[Array, list[str]]:
    """A code for each cell, and the text of each code. Cells are told apart eight bytes a time."""
    lengths = ends - starts
    codes = lengths
    for done in range(0, lengths.max(), 8):
        spare = (8 * (done + 8 - lengths).clip(0)).view(np.uint64)
        pieces = before[(ends - done - 8).clip(0)] >> spare
        codes = _ranks(codes * len(codes) + _ranks(pieces))
    firsts = np.full(codes.max() + 1, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    places = np.sort(firsts)
    spans = zip(starts[places].tolist(), ends[places].tolist(), strict=True)
    return places.searchsorted(firsts)[codes], [content[start:end].decode() for start, end in spans]


def _ranks(values: Array) -> Array:
    ranks: Array = np.unique(values, return_inverse=True)[1]
    return ranks
