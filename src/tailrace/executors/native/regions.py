"""Runs any Program natively, as far as it can. What has no native rule is interpreted."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from tailrace.engine import Array, Node, Program

from ..interpreter import Evaluate, Evaluator
from ..regions import CompiledBody, Regions
from ..storage import Cell, Scratch
from ..tiers import interpreting_cost
from . import support
from .manifest import Outlook
from .step import NativeStep
from .target import current_target

SPARSEST_DENSE = 0.3  # A feed with a smaller share of non-zeros is expected to stay that way.
SAMPLED_ROWS = 16
CALL_COST = 7  # In microseconds, for each trip that the interpreter hands to a compiled body.


class NativeProgram(Regions[NativeStep]):
    """Its code is tuned to these sizes and feeds, and right for any."""

    _obstacle = staticmethod(support.obstacle)
    _storage_obstacle = staticmethod(support.storage_obstacle)
    _data_operands = staticmethod(support.data_operands)

    def __init__(
        self,
        program: Program,
        cells: Sequence[Cell],
        sizes: Sequence[int],
        feeds: Sequence[Array],
        threads: int,
        scratch: Scratch | None = None,
    ) -> None:
        self._outlook, self._scratch = Outlook(tuple(sizes), threads, ()), scratch or Scratch()
        self._sparse = {
            x for x, array in zip(program.feeds, feeds, strict=True) if _is_sparse(array)
        }
        super().__init__(program, cells)

    @property
    def summary(self) -> list[str]:
        return [*(f"native: {step.manifest.summary}" for step in self.steps), *super().summary]

    def _compiled(self, part: Program, cells: Sequence[Cell], feeds: Sequence[Node]) -> NativeStep:
        sparse = tuple(number for number, x in enumerate(feeds) if x in self._sparse)
        outlook = self._outlook._replace(mostly_zeros=sparse)
        return NativeStep(part, cells, outlook, current_target(), self._scratch)

    def _body(self, program: Program) -> Evaluate:
        if interpreting_cost(program, self._outlook.sizes) < CALL_COST:
            return Evaluator(program.feeds, program.nodes, program.results)
        threads, scratch = self._outlook.threads, self._scratch
        return CompiledBody(
            functools.partial(NativeProgram, program, (), threads=threads, scratch=scratch)
        )


def _is_sparse(array: Array) -> bool:
    if array.ndim < 2 or array.dtype.hasobject:
        return False
    sample = array[:: len(array) // SAMPLED_ROWS + 1]
    return bool(np.count_nonzero(sample) < SPARSEST_DENSE * sample.size)
