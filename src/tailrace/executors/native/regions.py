"""Runs any Program natively, as far as it can. What has no native rule is interpreted."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Program, bodies

from ..interpreter import Evaluator, Run
from ..row_updates import row_updates
from ..storage import Cell, Scratch
from .manifest import Outlook
from .step import NativeStep
from .support import LEAVES, data_operands, obstacle, storage_obstacle
from .target import current_target

SPARSEST_DENSE = 0.3  # A feed with a smaller share of non-zeros is expected to stay that way.
SAMPLED_ROWS = 16


class NativeProgram:
    """Stages alternate between the two executors. The last is native, and stores the updates."""

    def __init__(
        self,
        program: Program,
        cells: Sequence[Cell],
        sizes: Sequence[int],
        feeds: Sequence[Array],
        threads: int,
        scratch: Scratch | None = None,
    ) -> None:
        self._program, self._cells = program, dict(zip(program.state, cells, strict=True))
        self._outlook, self._scratch = Outlook(tuple(sizes), threads, ()), scratch or Scratch()
        self._sparse = {
            x for x, array in zip(program.feeds, feeds, strict=True) if _is_sparse(array)
        }
        self._obstacles = {
            x: why for x in program.nodes if x.primitive not in LEAVES and (why := obstacle(x))
        }
        self._stages: list[tuple[list[Node], list[Node], NativeStep | Evaluator]] = []
        outputs = [*program.results, *program.updates.values()]
        self._is_whole = not self._obstacles and not any(map(storage_obstacle, outputs))
        if self._is_whole:
            self._stages.append(([], [], self._compiled(program, program.feeds, program.state)))
        else:
            self._divide()

    @property
    def summary(self) -> list[str]:
        steps = [stage for *_, stage in self._stages if isinstance(stage, NativeStep)]
        reasons = {f"{node.primitive}: {why}": node.origin for node, why in self._obstacles.items()}
        return [
            *(f"native: {step.manifest.summary}" for step in steps),
            *(f"interpreted: {why} ({origin})" for why, origin in reasons.items()),
        ]

    def _compiled(self, part: Program, feeds: Sequence[Node], state: Sequence[Node]) -> NativeStep:
        """`feeds` and `state` are the nodes of the whole that the part's own stand for."""
        sparse = tuple(number for number, x in enumerate(feeds) if x in self._sparse)
        outlook = self._outlook._replace(mostly_zeros=sparse)
        cells = [self._cells[x] for x in state]
        return NativeStep(part, cells, outlook, current_target(), self._scratch)

    def _divide(self) -> None:
        program = self._program
        levels: dict[Node, int] = {}  # Even for native stages, and odd for interpreted ones.
        latest_effect = 0
        for node in program.nodes:
            if node.primitive not in LEAVES:
                level = max((levels.get(x, 0) for x in self._operands(node)), default=0)
                acts = node.primitive is engine.HOST or any(x.effects for x in bodies(node))
                if acts:
                    level = max(level, latest_effect)
                levels[node] = level + (level + (node in self._obstacles)) % 2
                if acts or node.primitive is engine.CHECK:
                    latest_effect = max(latest_effect, levels[node])
        last = max(levels.values(), default=0)
        last += last % 2
        for scatters in row_updates(program).values():
            if self._obstacles.keys().isdisjoint(scatters):
                levels |= dict.fromkeys(scatters, last)
        self._late = {old: new for old, new in program.updates.items() if storage_obstacle(new)}
        in_place = {old: new for old, new in program.updates.items() if old not in self._late}
        needed = {*program.results, *self._late.values()}
        for level in reversed(range(last + 1)):
            nodes = [node for node in levels if levels[node] == level]
            outputs, updates = [x for x in nodes if x in needed], in_place if level == last else {}
            used = [*(x for node in nodes for x in self._operands(node)), *updates.values()]
            outside = [x for x in dict.fromkeys(used) if levels.get(x) != level]
            inputs = [x for x in outside if x in levels or x.primitive is engine.PARAMETER]
            if level % 2:
                leaves = [x for x in outside if x not in inputs]
                body = functools.partial(
                    _NativeBody, threads=self._outlook.threads, scratch=self._scratch
                )
                evaluator = Evaluator(inputs, [*leaves, *nodes], outputs, prepare=body)
                self._stages.append((inputs, outputs, evaluator))
            elif nodes or updates:
                inputs = [x for x in inputs if x not in self._cells]
                self._stages.append(
                    (inputs, outputs, self._region(inputs, nodes, outputs, updates))
                )
            needed.update(inputs)
        self._stages.reverse()
        self._leaves = [
            x for x in dict.fromkeys([*program.results, *self._late.values()]) if x not in levels
        ]

    def _operands(self, node: Node) -> Sequence[Node]:
        """A failed check is run again in the interpreter, which needs all that it shows."""
        needs_all = node in self._obstacles or node.primitive is engine.CHECK
        return node.inputs if needs_all else data_operands(node)

    def _region(
        self, inputs: list[Node], nodes: list[Node], outputs: list[Node], updates: dict[Node, Node]
    ) -> NativeStep:
        copies = {x: engine.parameter(x.type) for x in inputs}
        for node in nodes:
            operands = tuple(copies.get(x, x) for x in node.inputs)
            copies[node] = Node(node.primitive, operands, node.attrs, node.type, node.known)
            copies[node].origin = node.origin
        part = Program(
            [copies[x] for x in inputs],
            self._program.state,
            [copies[x] for x in outputs],
            {old: copies.get(new, new) for old, new in updates.items()},
            [copies[x] for x in nodes if x.primitive is engine.CHECK],
        )
        return self._compiled(part, inputs, part.state)

    def bind(self, sizes: Sequence[int]) -> Run:
        runs = [
            stage.bind(sizes) if isinstance(stage, NativeStep) else functools.partial(stage, sizes)
            for *_, stage in self._stages
        ]
        if self._is_whole:
            return runs[0]
        program, state = self._program, {x: cell.array for x, cell in self._cells.items()}
        leaves = Evaluator([*program.feeds, *state], self._leaves, self._leaves)

        def run(feeds: Sequence[Array]) -> list[Array]:
            values = dict(zip(program.feeds, feeds, strict=True)) | state
            before = map(np.array, leaves(sizes, [*feeds, *state.values()]))
            kept = dict(zip(self._leaves, before, strict=True))
            for (inputs, outputs, stage), stage_run in zip(self._stages, runs, strict=True):
                results = stage_run([values[x] for x in inputs])
                if isinstance(stage, Evaluator):
                    # A result may be a view of state, which the last stage overwrites.
                    results = [x if x.base is None else x.copy() for x in results]
                values.update(zip(outputs, results, strict=True))
            values |= kept
            for old, new in self._late.items():
                self._cells[old].store(values[new])
            return [np.array(values[x], order="C") for x in program.results]

        return run


class _NativeBody:
    """The body of a loop or a branch: compiled when it first runs, and one call for each trip."""

    def __init__(self, program: Program, threads: int, scratch: Scratch) -> None:
        self._program, self._threads, self._scratch = program, threads, scratch
        self._native: NativeProgram | None = None
        self._bound: tuple[Sequence[int], Run] | None = None

    def __call__(self, sizes: Sequence[int], feeds: Sequence[Array]) -> list[Array]:
        if self._bound is None or self._bound[0] != sizes:
            if self._native is None:
                self._native = NativeProgram(
                    self._program, (), sizes, feeds, self._threads, self._scratch
                )
            self._bound = sizes, self._native.bind(sizes)
        return self._bound[1](feeds)


def _is_sparse(array: Array) -> bool:
    if array.ndim < 2 or array.dtype.hasobject:
        return False
    sample = array[:: len(array) // SAMPLED_ROWS + 1]
    return bool(np.count_nonzero(sample) < SPARSEST_DENSE * sample.size)
