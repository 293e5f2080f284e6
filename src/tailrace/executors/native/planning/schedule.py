"""Puts kernels into groups and phases, for threads to share.

Kernels that split the same label and need only each other's matching slices form a group, which
takes one tile at a time through all of them. A kernel that sums over its split loop leaves a
partial sum for each thread. Anything else waits for the next phase. The cost model picks the
strategy.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from .costs import Costs
from .fusion import Task
from .kernels import (
    CHUNK,
    Access,
    Apply,
    Axis,
    Buffer,
    Expression,
    Index,
    Kernel,
    Scattering,
    Statement,
    along,
)
from .ordering import assign_levels
from .splits import Strategy, label_axes, strategies
from .tiling import Group, make_group

BARRIER_CYCLES = 4500
CYCLES_PER_SHARED_BYTE = 0.5  # For what one core writes and another then reads.


@dataclass
class Phase:
    """Groups that need nothing of each other. Threads meet at its end."""

    groups: list[Group]
    is_parallel: bool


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
    cycles = {kernel: costs.kernel(kernel, kernel.lanes) for kernel in kernels}
    useful = int(sum(cycles.values()) / BARRIER_CYCLES)
    counts = sorted({n for n in (1, min(threads, useful), min(threads, useful) // 4) if n >= 1})
    plans = [
        _Scheduler(labels, costs, cycles, chunks).plan(kernels, strategy)
        for number, strategy in enumerate(strategies(kernels, labels, costs))
        for chunks in counts
        if chunks > 1 or number < 2
    ]
    return min(plans, key=lambda plan: plan.cycles)


class _Scheduler:
    def __init__(
        self, labels: dict[Axis, Hashable], costs: Costs, cycles: dict[Kernel, float], chunks: int
    ) -> None:
        self.labels, self.costs, self.cycles, self.chunks = labels, costs, cycles, chunks

    def label(self, task: Task) -> Hashable:
        return task.split and self.labels[task.split]

    def plan(self, kernels: Sequence[Kernel], strategy: Strategy) -> Plan:
        ranks = {label: rank for rank, label in enumerate(strategy.ranking)}

        def split(kernel: Kernel) -> Task:
            axes = [axis for axis in kernel.axes if self.labels[axis] in ranks]
            if isinstance(kernel, Scattering):
                axes = [axis for axis in axes if kernel.writes[0].dimension_of(axis) is not None]
            first = min(axes, key=lambda a: ranks[self.labels[a]], default=None)
            return Task(kernel, strategy.exceptions.get(kernel, first))

        tasks = list(self.with_partial_sums(list(map(split, kernels)), split))
        levels = assign_levels(tasks, list(map(self.label, tasks)), strategy.ranking[:1])
        members: dict[tuple[int, Hashable], list[Task]] = defaultdict(list)
        for task, level in zip(tasks, levels, strict=True):
            members[level, self.label(task)].append(task)
        homes: dict[Buffer, set[Hashable]] = defaultdict(set)
        for key, group in members.items():
            for kernel, axis in group:
                for access in kernel.accesses:
                    homes[access.buffer].add((key, access.dimension_of(axis)))
        local = {buffer for buffer, places in homes.items() if len(places) == 1}
        by_level: dict[int, list[Group]] = defaultdict(list)
        for (level, _), group in members.items():
            cycles = sum(self.cycles[task.kernel] for task in group)
            by_level[level].append(make_group(group, cycles, local, self.costs, self.chunks))
        timed = [self.phase(by_level[level]) for level in sorted(by_level)]
        phases = [phase for phase, _ in timed]
        sharing = self.shared_bytes(phases) * CYCLES_PER_SHARED_BYTE
        return Plan(phases, self.chunks, sum(cycles for _, cycles in timed) + sharing)

    def with_partial_sums(
        self, tasks: Sequence[Task], split: Callable[[Kernel], Task]
    ) -> Iterator[Task]:
        """What sums over its split loop gets a sum for each chunk. An adder then joins those."""
        last_writer = {x.buffer: task for task in tasks for x in task.kernel.writes}
        partials: dict[Buffer, Buffer] = {}
        begun: set[Buffer] = set()
        for task in tasks:
            kernel, [statement] = task.kernel, task.kernel.statements
            if self.chunks == 1 or not (statement.target and statement.combine):
                yield task
                continue
            target, whole = statement.target, statement.target.buffer
            if task.split and task.split not in target.axes:
                partial = partials.setdefault(whole, self.partial(whole))
                target = Access(partial, (along(CHUNK), *(target.indices or (Index(),))))
            if target != statement.target or statement.continues:
                changed = statement._replace(target=target, continues=target.buffer in begun)
                kernel = replace(kernel, statements=(changed,))
                self.cycles[kernel] = self.cycles[task.kernel]
            begun.add(target.buffer)
            yield Task(kernel, task.split)
            if whole in partials and last_writer[whole] is task:
                yield split(self.adder(statement, partials[whole], whole in begun))

    def partial(self, whole: Buffer) -> Buffer:
        assert whole.inner is not None
        shape, inner = (self.chunks, *(whole.shape or (1,))), whole.inner + 1 if whole.shape else 1
        return Buffer(shape, whole.dtype, inner=inner, is_partial=True)

    def adder(self, summing: Statement, partial: Buffer, has_own_part: bool) -> Kernel:
        target, _, combine, _ = summing
        assert target and combine and target.buffer.inner is not None
        axes = tuple(replace(axis) for axis in target.axes)
        self.labels.update(zip(axes, (self.labels[axis] for axis in target.axes), strict=True))
        whole = Access(target.buffer, tuple(map(along, axes)))
        terms: list[Expression] = [whole] * has_own_part
        terms += [
            Access(partial, (Index(offset=chunk), *(whole.indices or (Index(),))))
            for chunk in range(self.chunks)
        ]
        while len(terms) > 1:
            terms = [*terms[2:], Apply(combine, (terms[0], terms[1]), whole.dtype)]
        adder = Kernel(axes, (Statement(whole, terms[0]),), whole.contiguous_axis)
        self.cycles[adder] = self.costs.kernel(adder, adder.lanes)
        return adder

    def phase(self, groups: list[Group]) -> tuple[Phase, float]:
        alone = sum(group.cycles_alone for group in groups)
        together = BARRIER_CYCLES + sum(group.cycles_shared for group in groups)
        is_parallel = self.chunks > 1 and together < alone
        return Phase(groups, is_parallel), together if is_parallel else alone

    def shared_bytes(self, phases: Sequence[Phase]) -> float:
        """How much each core reads of what others wrote, in this run or the last."""
        writers: dict[Buffer, Hashable] = {}
        readers: dict[tuple[Buffer, Hashable], int] = {}
        for phase in phases:
            for kernel, split in (task for group in phase.groups for task in group.tasks):
                for access in kernel.accesses:
                    owner: Hashable = "first"
                    if phase.is_parallel and split is not None:
                        owner = "each" if CHUNK in access.axes else access.dimension_of(split)
                    if access in kernel.writes:
                        writers[access.buffer] = owner
                    else:
                        readers[access.buffer, owner] = self.costs.touched(access)
        total = 0.0
        for (buffer, owner), size in readers.items():
            if writers.get(buffer, owner) != owner:
                part = 1 if owner in (None, "first") else 1 / self.chunks
                total += size * part * (1 - 1 / self.chunks)
        return total
