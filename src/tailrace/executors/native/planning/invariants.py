"""Moves what every trip of a loop would compute alike to before the loop."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence

from .kernels import Access, Block, Buffer, Index, Kernel, Position, parts


def hoist_invariants(kernels: Sequence[Kernel], depth: int = 0) -> list[Kernel]:
    """`depth` counts the blocks that all these kernels lie in."""
    ordered: list[Kernel] = []
    for blocks, group in itertools.groupby(
        kernels, lambda kernel: kernel.blocks[depth : depth + 1]
    ):
        if not blocks:
            ordered += group
            continue
        body, staying = hoist_invariants(list(group), depth + 1), []
        writers = Counter(x.buffer for kernel in body for x in kernel.writes)
        for kernel in body:
            if _may_leave(kernel, blocks[0], writers):
                kernel.blocks = kernel.blocks[:-1]
                del writers[kernel.writes[0].buffer]
                ordered.append(kernel)
            else:
                staying.append(kernel)
        ordered += staying
    return ordered


def _may_leave(kernel: Kernel, block: Block, writers: Counter[Buffer]) -> bool:
    if block.trips == 1 or kernel.blocks[-1] is not block or kernel.checks:
        return False
    [target] = kernel.writes
    found = [*parts(target), *parts(kernel.statements[0].value)]
    indices = [i for x in found if isinstance(x, Access) for i in x.indices]
    indices += [x.of for x in found if isinstance(x, Position) and isinstance(x.of, Index)]
    return (
        writers[target.buffer] == 1
        and target.buffer not in block.lasting
        and not any(x.buffer in writers for x in kernel.reads)
        and not any(index.trips for index in indices)
    )
