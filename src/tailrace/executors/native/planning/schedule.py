"""Puts kernels into groups and phases, for threads to share.

Kernels that split the same label and need only each other's matching slices form a group, which
takes one tile at a time through all of them. A kernel that sums over its split loop leaves a
partial sum for each thread. Anything else waits for the next phase. The cost model picks the
strategy.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .costs import Costs
from .fusion import Task
from .kernels import (
    CHUNK,
    Axis,
    Block,
    Buffer,
    Kernel,
    Product,
    Scattering,
)
from .ordering import assign_levels
from .partial_sums import with_partial_sums
from .splits import Strategy, label_axes, strategies
from .tiling import Group, make_group

BARRIER_CYCLES = 4500
LONGEST_WHOLE_SUM = 1 << 15
CYCLES_PER_SHARED_BYTE = 0.5  # For what one core writes and another then reads.

Level: TypeAlias = tuple[int, int]


@dataclass
class Phase:
    """Groups that need nothing of each other. Threads meet at its end."""

    groups: list[Group]
    is_parallel: bool

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.groups[0].tasks[0].kernel.blocks


@dataclass
class Plan:
    phases: list[Phase]
    chunks: int  # How many shares each split loop has. Sums are grouped by share, not by thread.
    cycles: float

    @property
    def groups(self) -> list[Group]:
        return [group for phase in self.phases for group in phase.groups]


def schedule(kernels: Sequence[Kernel], costs: Costs, threads: int) -> Plan:
    labels = label_axes(kernels)
    cycles = functools.cache(lambda kernel: costs.kernel(kernel, kernel.lanes))
    useful = int(sum(map(cycles, kernels)) / BARRIER_CYCLES)
    counts = sorted({n for n in (1, min(threads, useful), min(threads, useful) // 4) if n >= 1})
    options, best = strategies(kernels, labels, costs), Plan([], 1, math.inf)
    for chunks in reversed(counts):
        if best.cycles < sum(cycles(x) * costs.runs(x.blocks) for x in kernels) / chunks:
            break  # Fewer threads could not even do the arithmetic in that time.
        for strategy in options if chunks > 1 else options[:2]:
            plan = _Scheduler(labels, costs, cycles, chunks).plan(kernels, strategy, best.cycles)
            best = plan if plan and plan.cycles < best.cycles else best
    return best


class _Scheduler:
    def __init__(
        self,
        labels: dict[Axis, Hashable],
        costs: Costs,
        cycles: Callable[[Kernel], float],
        chunks: int,
    ) -> None:
        self.labels, self.costs, self.cycles, self.chunks = labels, costs, cycles, chunks

    def label(self, task: Task) -> Hashable:
        return task.split and self.labels[task.split]

    def plan(self, kernels: Sequence[Kernel], strategy: Strategy, limit: float) -> Plan | None:
        """None if it is sure to take more cycles than the limit."""
        ranks = {label: rank for rank, label in enumerate(strategy.ranking)}

        def split(kernel: Kernel) -> Task:
            axes = [axis for axis in kernel.axes if self.labels[axis] in ranks]
            if isinstance(kernel, Scattering):
                axes = [axis for axis in axes if kernel.writes[0].dimension_of(axis) is not None]
            ranked = sorted(axes, key=lambda axis: ranks[self.labels[axis]])
            if kernel.folds_into_part:  # Threads keep partial sums of whole buffers only.
                return Task(kernel, next((x for x in ranked if x in kernel.writes[0].axes), None))
            first = next(iter(ranked), None)
            if isinstance(kernel, Product) and self.costs.points(kernel.summed) > LONGEST_WHOLE_SUM:
                # Tile by tile, the late terms of a long sum are not lost to rounding.
                return Task(kernel, next((x for x in kernel.summed if x in axes), first))
            return Task(kernel, strategy.exceptions.get(kernel, first))

        tasks = with_partial_sums(list(map(split, kernels)), self.chunks, self.labels, split)
        members: dict[tuple[Level, Hashable], list[Task]] = defaultdict(list)
        # No phase reaches into or out of a loop's body.
        for number, (_, run) in enumerate(itertools.groupby(tasks, lambda x: x.kernel.blocks)):
            labels = list(map(self.label, stretch := list(run)))
            levels = assign_levels(stretch, labels, strategy.ranking[:1])
            for task, level, label in zip(stretch, levels, labels, strict=True):
                members[(number, level), label].append(task)
        if self.least_cycles(members) > limit:
            return None
        homes: dict[Buffer, set[Hashable]] = defaultdict(set)
        for key, group in members.items():
            for kernel, axis in group:
                for access in kernel.accesses:
                    homes[access.buffer].add((key, access.dimension_of(axis)))
        local = {buffer for buffer, places in homes.items() if len(places) == 1}
        by_level: dict[Level, list[Group]] = defaultdict(list)
        for (place, _), group in members.items():
            cycles = sum(self.cycles(task.kernel) for task in group)
            by_level[place].append(make_group(group, cycles, local, self.costs, self.chunks))
        timed = [self.phase(by_level[level]) for level in sorted(by_level)]
        phases = [phase for phase, _ in timed]
        sharing = self.shared_bytes(phases) * CYCLES_PER_SHARED_BYTE
        return Plan(
            phases,
            self.chunks,
            sum(cycles * self.costs.runs(x.blocks) for x, cycles in timed) + sharing,
        )

    def least_cycles(self, members: Mapping[tuple[Level, Hashable], list[Task]]) -> float:
        work: dict[Level, float] = defaultdict(float)
        for (level, _), group in members.items():
            work[level] += sum(self.cycles(task.kernel) for task in group)
        return sum(min(x, BARRIER_CYCLES + x / self.chunks) for x in work.values())

    def phase(self, groups: list[Group]) -> tuple[Phase, float]:
        alone = sum(group.cycles_alone for group in groups)
        together = BARRIER_CYCLES + sum(group.cycles_shared for group in groups)
        is_parallel = self.chunks > 1 and together < alone
        return Phase(groups, is_parallel), together if is_parallel else alone

    def shared_bytes(self, phases: Sequence[Phase]) -> float:
        """How much each core reads of what others wrote, in this run or the last."""
        writers: dict[Buffer, tuple[Hashable, int]] = {}
        readers: dict[tuple[Buffer, Hashable], tuple[int, int]] = {}
        for phase in phases:
            runs = self.costs.runs(phase.blocks)
            for kernel, split in (task for group in phase.groups for task in group.tasks):
                for access in kernel.accesses:
                    owner: Hashable = "first"
                    if phase.is_parallel and split is not None:
                        owner = "each" if CHUNK in access.axes else access.dimension_of(split)
                    if access in kernel.writes:
                        writers[access.buffer] = owner, runs
                    else:
                        readers[access.buffer, owner] = self.costs.touched(access), runs
        total = 0.0
        for (buffer, owner), (size, reads) in readers.items():
            writer, writes = writers.get(buffer, (owner, 0))
            if writer != owner:
                part = 1 if owner in (None, "first") else 1 / self.chunks
                moved = min(size * reads, self.costs.bytes(buffer) * writes)
                total += moved * part * (1 - 1 / self.chunks)
        return total
