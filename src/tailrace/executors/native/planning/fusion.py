"""Joins kernels that run one after another, so that values stay in registers between them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from .costs import arithmetic_cycles
from .kernels import Axis, Kernel, Product, conflicts, substituted

MOST_STATEMENTS = 8  # More would run out of registers for addresses.
FARTHEST_JOIN = 48  # Kernels to look across, which keeps planning linear in a Program's size.
DEAREST_EPILOGUE = 4  # In cycles. An epilogue's code is repeated for each register of the tile.


class Task(NamedTuple):
    """A kernel, and the loop of it that is cut into tiles and shared among threads."""

    kernel: Kernel
    split: Axis | None


def fuse(tasks: Sequence[Task]) -> list[Task]:
    """Move loops up into earlier loops of the same shape, then products down into their users."""
    joined = _join_each(tasks, _joined_loops)
    return _join_each(joined[::-1], _with_epilogue)[::-1]


def _join_each(tasks: Sequence[Task], join: Callable[[Task, Task], Task | None]) -> list[Task]:
    """Move each task back into one before it, past any that it does not conflict with."""
    done: list[Task] = []
    for task in tasks:
        position, result = len(done), task
        for before in reversed(range(len(done))[-FARTHEST_JOIN:]):
            if both := join(done[before], task):
                position, result = before, both
                break
            if conflicts(done[before].kernel, task.kernel):
                break
        done[position : position + 1] = [result]
    return done


def _joined_loops(first: Task, second: Task) -> Task | None:
    kernel, other = first.kernel, second.kernel
    if type(kernel) is not Kernel or type(other) is not Kernel:
        return None
    if [axis.extent for axis in kernel.axes] != [axis.extent for axis in other.axes]:
        return None
    axes: dict[Axis | None, Axis] = dict(zip(other.axes, kernel.axes, strict=True))
    if (axes.get(other.lanes), axes.get(second.split)) != (kernel.lanes, first.split):
        return None
    moved = substituted(other.statements, axes=dict(zip(other.axes, kernel.axes, strict=True)))
    both = replace(kernel, statements=kernel.statements + moved)
    summed = {s.target.buffer for s in both.statements if s.target and s.combine}
    for buffer in conflicts(kernel, other):
        # Each point may touch only its own element of a buffer that both use.
        accesses = {access for access in both.accesses if access.buffer is buffer}
        if buffer in summed or len(accesses) > 1 or {*accesses.pop().axes} != {*kernel.axes}:
            return None
    return Task(both, first.split) if len(both.statements) <= MOST_STATEMENTS else None


def _with_epilogue(user: Task, task: Task) -> Task | None:
    product, kernel = task.kernel, user.kernel
    if not isinstance(product, Product) or type(kernel) is not Kernel:
        return None
    if {product.lanes, task.split} & {*product.summed} or arithmetic_cycles(
        kernel
    ) > DEAREST_EPILOGUE:
        return None
    result = product.result
    reads = [access for access in kernel.reads if access.buffer is result.buffer]
    if len(reads) != 1 or conflicts(product, kernel) != {result.buffer}:
        return None
    pairs = zip(reads[0].indices, result.indices, strict=True)
    axes = {
        a.axis: b.axis for a, b in pairs if a.axis and b.axis and a.axis.extent == b.axis.extent
    }
    if not len(axes) == len(kernel.axes) == len(result.indices) or kernel.lanes is None:
        return None
    if axes[kernel.lanes] is not product.lanes or any(s.combine for s in kernel.statements):
        return None
    epilogue = substituted(kernel.statements, axes=axes)
    return Task(replace(product, statements=product.statements + epilogue), task.split)
