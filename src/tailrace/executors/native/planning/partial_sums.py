"""Gives each thread a sum of its own, where a kernel sums over the loop that the threads share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from .fusion import Task
from .kernels import (
    CHUNK,
    Access,
    Apply,
    Axis,
    Block,
    Buffer,
    Expression,
    Index,
    Kernel,
    Statement,
    along,
    zero_of,
)


def with_partial_sums(
    tasks: Sequence[Task],
    chunks: int,
    labels: dict[Axis, Hashable],
    split: Callable[[Kernel], Task],
) -> list[Task]:
    """An adder joins the sums after their last term, or after the loop that carries their total."""
    if chunks == 1:
        return list(tasks)
    last_term = {x.buffer: i for i, task in enumerate(tasks) for x in task.kernel.writes}
    ends = {block: i for i, task in enumerate(tasks) for block in task.kernel.blocks}
    starts = {x: i for i, task in reversed(list(enumerate(tasks))) for x in task.kernel.blocks}
    begun: set[Buffer] = set()
    sums: dict[Buffer, _Sums] = {}
    changed = []
    for task in tasks:
        kernel, [statement] = task.kernel, task.kernel.statements
        if (target := statement.target) and statement.combine and not kernel.folds_into_part:
            is_carried = any(target.buffer in block.carried for block in kernel.blocks)
            if task.split and task.split not in target.axes:
                if target.buffer not in sums:
                    sums[target.buffer] = _Sums(kernel, chunks, labels)
                target = sums[target.buffer].own(target)
            continues = is_carried or (statement.continues and target.buffer in begun)
            if (target, continues) != (statement.target, statement.continues):
                statements = (statement._replace(target=target, continues=continues),)
                task = Task(replace(kernel, statements=statements), task.split)
        begun.update(x.buffer for x in task.kernel.writes)
        changed.append(task)
    before, after = defaultdict[int, list[Kernel]](list), defaultdict[int, list[Kernel]](list)
    for whole, parts in sums.items():
        blocks = parts.term.blocks
        if blocks and whole in blocks[-1].carried:
            before[starts[blocks[-1]]] += parts.clearing(blocks[:-1])
            after[ends[blocks[-1]]].append(parts.adder(blocks[:-1], True))
        else:
            after[last_term[whole]].append(parts.adder(blocks, whole in begun))
    return [
        each
        for i, task in enumerate(changed)
        for each in (
            *map(split, sorted(before[i], key=lambda kernel: len(kernel.blocks))),
            task,
            *map(split, sorted(after[i], key=lambda kernel: -len(kernel.blocks))),
        )
    ]


class _Sums:
    """The threads' parts of the total that `term` adds to."""

    def __init__(self, term: Kernel, chunks: int, labels: dict[Axis, Hashable]) -> None:
        self.term, self._chunks, self._labels = term, chunks, labels
        whole = term.writes[0].buffer
        assert whole.inner is not None
        shape, inner = (chunks, *(whole.shape or (1,))), whole.inner + 1 if whole.shape else 1
        self._buffer = Buffer(shape, whole.dtype, inner=inner, is_partial=True)

    def own(self, whole: Access, chunk: Index = along(CHUNK)) -> Access:  # noqa: B008
        return Access(self._buffer, (chunk, *(whole.indices or (Index(),))))

    def _all(self) -> tuple[Access, list[Access]]:
        """The total and each part, under new loops."""
        [target] = self.term.writes
        axes = [replace(axis) for axis in target.axes]
        self._labels.update(zip(axes, (self._labels[axis] for axis in target.axes), strict=True))
        whole = Access(target.buffer, tuple(map(along, axes)))
        return whole, [self.own(whole, Index(offset=chunk)) for chunk in range(self._chunks)]

    def clearing(self, blocks: tuple[Block, ...]) -> list[Kernel]:
        whole, parts = self._all()
        zero = zero_of(whole.dtype)
        return [
            Kernel(whole.axes, (Statement(x, zero),), whole.contiguous_axis, blocks) for x in parts
        ]

    def adder(self, blocks: tuple[Block, ...], has_own_part: bool) -> Kernel:
        (whole, parts), combine = self._all(), self.term.statements[0].combine
        assert combine
        terms: list[Expression] = [*[whole] * has_own_part, *parts]
        while len(terms) > 1:
            terms = [*terms[2:], Apply(combine, (terms[0], terms[1]), whole.dtype)]
        return Kernel(whole.axes, (Statement(whole, terms[0]),), whole.contiguous_axis, blocks)
