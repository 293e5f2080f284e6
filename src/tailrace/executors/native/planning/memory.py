"""Gives each buffer a place: a word in the frame that holds its address, or none at all."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from tailrace.engine import Shape, replaced

from .kernels import Axis, Buffer, Product, Role, Scattering
from .schedule import Plan
from .tiling import Group


class Place(NamedTuple):
    word: int
    shape: Shape  # As stored: a tiled buffer holds one tile of its cut dimension.
    cut: int | None  # If it is tiled, each chunk has a copy, and their words are consecutive.


class Memory:
    """Buffers that are missing from `places` never leave the registers."""

    def __init__(self, plan: Plan, first_word: int) -> None:
        self.places: dict[Buffer, Place] = {}
        self.words = first_word
        self._chunks = plan.chunks
        self._tile_words: list[int] = []
        kernels = [task.kernel for group in plan.groups for task in group.tasks]
        users = Counter(x for kernel in kernels for x in {a.buffer for a in kernel.accesses})
        self._in_registers = {
            target.buffer
            for kernel in kernels
            for target, _, combine in kernel.statements
            if target and target.buffer.role is Role.TEMPORARY and users[target.buffer] == 1
            if (combine is None and not isinstance(kernel, Scattering))
            or (isinstance(kernel, Product) and len(kernel.statements) > 1)
        }
        for group in plan.groups:
            self._place(group)

    def _new_words(self, count: int) -> int:
        self.words += count
        return self.words - count

    def _place(self, group: Group) -> None:
        """Tiles take over the room of those that are finished with, to stay in cache."""
        used = [dict.fromkeys(x.buffer for x in task.kernel.accesses) for task in group.tasks]
        last_use = {buffer: number for number, buffers in enumerate(used) for buffer in buffers}
        free = self._tile_words[::-1]
        for number, buffers in enumerate(used):
            for buffer in buffers:
                if buffer in self.places or buffer in self._in_registers:
                    continue
                cut = group.tiled.get(buffer)
                if cut is None:
                    self.places[buffer] = Place(self._new_words(1), buffer.shape, None)
                    continue
                if not free:
                    free.append(self._new_words(self._chunks))
                    self._tile_words += free
                self.places[buffer] = Place(
                    free.pop(),
                    replaced(buffer.shape, cut, group.tile * Axis(buffer.shape[cut]).scale),
                    cut,
                )
            finished = [x for x in buffers if last_use[x] == number and x in group.tiled]
            free += [self.places[x].word for x in finished if x in self.places]
