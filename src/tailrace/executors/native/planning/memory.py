"""Gives each buffer a place: a word in the frame that holds its address, or none at all."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tailrace.engine import Shape, replaced, resolve

from .kernels import Buffer, Kernel, Product, Role, Scattering
from .schedule import Plan
from .tiling import Group


class Place(NamedTuple):
    word: int
    copies: int  # One, or one for each chunk. Their words are consecutive.
    shape: Shape  # Of one copy, which has just a tile of the dimension that is cut.
    cut: int | None = None
    scale: int = 1  # The elements along that dimension for each unit of a tile.


class Memory:
    """Buffers that are missing from `places` never leave the registers."""

    def __init__(self, plan: Plan, first_word: int) -> None:
        self.places: dict[Buffer, Place] = {}
        self.words = first_word
        self.chunks = plan.chunks
        self._tile_words: list[int] = []
        kernels = [task.kernel for group in plan.groups for task in group.tasks]
        users = Counter(buffer for kernel in kernels for buffer in kernel.buffers)
        self._in_registers = {x for kernel in kernels for x in _passed_on(kernel) if users[x] == 1}
        blocks = dict.fromkeys(block for kernel in kernels for block in kernel.blocks)
        self._in_registers.difference_update(*(block.lasting for block in blocks))
        self.trip_words = {block: self._new_words(1) for block in blocks}
        for group in plan.groups:
            self._place(group)

    def _new_words(self, count: int) -> int:
        self.words += count
        return self.words - count

    def _place(self, group: Group) -> None:
        """Tiles take over the room of those that are finished with, to stay in cache."""
        used = [task.kernel.buffers for task in group.tasks]
        last_use = {buffer: number for number, buffers in enumerate(used) for buffer in buffers}
        free = self._tile_words[::-1]
        for number, buffers in enumerate(used):
            for buffer in buffers:
                if buffer not in self.places and buffer not in self._in_registers:
                    self.places[buffer] = self._new_place(buffer, group, free)
            finished = [x for x in buffers if last_use[x] == number and x in group.tiled]
            free += [self.places[x].word for x in finished if x in self.places]

    def _new_place(self, buffer: Buffer, group: Group, free: list[int]) -> Place:
        chunks, cut = self.chunks, group.tiled.get(buffer)
        if buffer.is_partial:
            return Place(self._new_words(chunks), chunks, replaced(buffer.shape, 0, 1))
        if cut is None:
            return Place(self._new_words(1), 1, buffer.shape)
        if not free:
            free.append(self._new_words(chunks))
            self._tile_words += free
        assert group.split is not None
        scale = resolve(buffer.shape[cut] // group.split.units, ())
        return Place(
            free.pop(), chunks, replaced(buffer.shape, cut, group.tile * scale), cut, scale
        )


def _passed_on(kernel: Kernel) -> Iterator[Buffer]:
    """The temporaries whose values a kernel's later statements take from registers."""
    has_epilogue = isinstance(kernel, Product) and len(kernel.statements) > 1
    for target, _, combine, _ in () if isinstance(kernel, Scattering) else kernel.statements:
        if target and target.buffer.role is Role.TEMPORARY and (has_epilogue or not combine):
            yield target.buffer
