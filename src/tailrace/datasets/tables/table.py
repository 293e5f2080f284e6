"""The cells of a table: one matrix of numbers, with its words kept beside it."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tailrace.datasets.dataset import Array, DataError, row_blocks
from tailrace.datasets.tables.head import Head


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
