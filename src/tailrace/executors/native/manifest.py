"""What the compiler is told of a run, and what it tells the loader."""

from __future__ import annotations

from typing import NamedTuple


class Outlook(NamedTuple):
    """The run that code is tuned for. The code is right for any other, too."""

    sizes: tuple[int, ...]
    threads: int
    mostly_zeros: tuple[int, ...]  # The numbers of such feeds.


class Manifest(NamedTuple):
    """What goes in each word of the frame. It is plain data, to be kept beside the code."""

    words: int
    threads: int
    state: list[tuple[int, int]]  # A word, and the number of the piece of state.
    constants: list[tuple[int, int]]  # A word, and the number among the Program's arrays.
    # A first word, the copies, the item size, and the lengths, innermost last. Each length is a
    # factor, and the symbols that multiply it.
    scratch: list[tuple[int, int, int, list[tuple[int, ...]]]]
    summary: str
