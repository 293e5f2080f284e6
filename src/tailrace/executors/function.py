"""A function of arrays that is traced to a Program, once for each kind of feed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from tailrace.engine import Array, Program, Size, SizeNeeded, Type, type_of

from .interpreter import Interpreter
from .storage import Cell


class Traced(NamedTuple):
    program: Program
    cells: Sequence[Cell]  # One for each of `program.state`.


class Function:
    """Call it with arrays; it returns new arrays and updates the cells that `trace` named.

    `trace` is given the feeds' types. Where `any_rows` allows it, a feed's first length is
    symbolic, so that one Program serves every batch size.
    """

    def __init__(
        self, trace: Callable[[Sequence[Type]], Traced], any_rows: Sequence[bool], name: str
    ) -> None:
        self._trace, self._any_rows, self._name = trace, any_rows, name
        self._programs: dict[tuple[Type, ...], Interpreter | None] = {}
        self._calls: dict[Hashable, Callable[[Sequence[Array]], list[Array]]] = {}

    def __call__(self, feeds: Sequence[Array]) -> list[Array]:
        key = tuple([(x.shape, x.dtype) for x in feeds])
        if key not in self._calls:
            self._calls[key] = self._specialise(feeds)
        return self._calls[key](feeds)

    def _specialise(self, feeds: Sequence[Array]) -> Callable[[Sequence[Array]], list[Array]]:
        exact = tuple(map(type_of, feeds))
        symbols: dict[int, int] = {}
        general = tuple(
            Type(x.dtype, (Size(symbols.setdefault(len(x), len(symbols))), *x.shape[1:]))
            if any_rows and x.ndim
            else type_of(x)
            for x, any_rows in zip(feeds, self._any_rows, strict=True)
        )
        if general != exact and general not in self._programs:
            try:
                traced = self._trace(general)
                self._programs[general] = (
                    Interpreter(*traced) if traced.program.is_determined else None
                )
            except SizeNeeded:
                self._programs[general] = None
        run = self._programs.get(general) or Interpreter(*self._trace(exact))
        return functools.partial(run, tuple(symbols))
