"""Works out which tasks can run in one phase, from what each of them reads and writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from .fusion import Task
from .kernels import Buffer, Role


def assign_levels(
    tasks: Sequence[Task], labels: Sequence[Hashable], first: Sequence[Hashable]
) -> list[int]:
    """Each task's phase: as early as it can be, unless it can wait to join a later task."""
    touches = list(map(_touches, tasks, labels))
    earliest, before = [], _Neighbours()
    for label, touched in zip(labels, touches, strict=True):
        # Work on the first-ranked label starts once all that can go before it has.
        floor = len(tasks) * (label in first)
        earliest.append(max([floor, *(level + gap for level, gap in before.of(touched))]))
        before.add(touched, earliest[-1])
    levels, after = [], _Neighbours()  # Going backwards, levels are kept negated.
    for level, touched in zip(reversed(earliest), reversed(touches), strict=True):
        latest, gap = max(((later + gap, gap) for later, gap in after.of(touched)), default=(0, 1))
        levels.append(level if gap else -latest)
        after.add(touched, -levels[-1])
    return levels[::-1]


class _Touch(NamedTuple):
    thing: Hashable
    writes: bool
    # Tasks that agree on this need only each other's matching tiles. None never does.
    tiles: Hashable


def _touches(task: Task, label: Hashable) -> list[_Touch]:
    kernel, cuts = task.kernel, defaultdict[Buffer, set[int | None]](set)
    for access in kernel.accesses:
        cuts[access.buffer].add(access.dimension_of(task.split))
    touches = []
    for buffer, writes in kernel.buffers.items():
        is_aligned = task.split is None or (len(cuts[buffer]) == 1 and None not in cuts[buffer])
        tiles: Hashable = (label, *cuts[buffer]) if is_aligned else None
        if not is_aligned and writes and kernel.statements[0].combine:
            tiles = (label, "sum")  # Kernels that add to one total can take turns at each tile.
        touches.append(_Touch(buffer, writes, tiles))
    # A run that fails must change nothing, so stores to state wait for the verdict of every check.
    if kernel.checks:
        touches.append(_Touch("verdict", True, "check"))
    elif any(access.buffer.role is Role.STATE for access in kernel.writes):
        touches.append(_Touch("verdict", False, None))
    return touches


class _Neighbours:
    """For each thing, the highest level at which it has been touched in each way."""

    def __init__(self) -> None:
        self._levels: dict[Hashable, dict[_Touch, int]] = defaultdict(dict)

    def add(self, touches: Sequence[_Touch], level: int) -> None:
        for touch in touches:
            levels = self._levels[touch.thing]
            levels[touch] = max(levels.get(touch, level), level)

    def of(self, touches: Sequence[_Touch]) -> Iterator[tuple[int, int]]:
        """The level of each touch that conflicts, and whether a phase must end in between."""
        for touch in touches:
            for other, level in self._levels[touch.thing].items():
                if touch.writes or other.writes:
                    yield level, int(touch.tiles is None or touch.tiles != other.tiles)
