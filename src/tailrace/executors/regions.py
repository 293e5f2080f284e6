"""Divides a Program into regions that an executor compiles, and interprets what lies between."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Program, bodies

from .interpreter import Evaluate, Evaluator, Run
from .row_updates import row_updates
from .storage import Cell, store_together

LEAVES = (engine.PARAMETER, engine.CONSTANT, engine.EXTENT)


class Bindable(Protocol):
    def bind(self, sizes: Sequence[int]) -> Run: ...


Step = TypeVar("Step", bound=Bindable)


class Regions(abc.ABC, Generic[Step]):
    """Stages alternate between the two executors. The last is compiled, and stores the updates."""

    def __init__(self, program: Program, cells: Sequence[Cell]) -> None:
        self._program, self._cells = program, dict(zip(program.state, cells, strict=True))
        self._obstacles = {
            x: why
            for x in program.nodes
            if x.primitive not in LEAVES and (why := self._obstacle(x))
        }
        self._stages: list[tuple[list[Node], list[Node], Step | Evaluator]] = []
        outputs = [*program.results, *program.updates.values()]
        self._is_whole = not self._obstacles and not any(map(self._storage_obstacle, outputs))
        if self._is_whole:
            self._stages.append(([], [], self._compiled(program, cells, program.feeds)))
        else:
            self._divide()

    @abc.abstractmethod
    def _obstacle(self, node: Node) -> str | None:
        """Why a node must be interpreted, if it must."""

    @abc.abstractmethod
    def _storage_obstacle(self, node: Node) -> str | None:
        """Why compiled code cannot hold a node's value, if it cannot."""

    @abc.abstractmethod
    def _compiled(self, part: Program, cells: Sequence[Cell], feeds: Sequence[Node]) -> Step:
        """`feeds` are the nodes of the whole that the part's own stand for."""

    @abc.abstractmethod
    def _body(self, program: Program) -> Evaluate:
        """The way to run the body of a loop or a branch that is itself interpreted."""

    def _data_operands(self, node: Node) -> Sequence[Node]:
        """Those whose values compiled code reads."""
        return node.inputs

    @property
    def steps(self) -> list[Step]:
        return [stage for *_, stage in self._stages if not isinstance(stage, Evaluator)]

    @property
    def summary(self) -> list[str]:
        reasons = {f"{node.primitive}: {why}": node.origin for node, why in self._obstacles.items()}
        return [f"interpreted: {why} ({origin})" for why, origin in reasons.items()]

    def _levels(self) -> dict[Node, int]:
        """The stage of each node but the leaves: even if it is compiled, odd if interpreted."""
        levels: dict[Node, int] = {}
        latest_effect = 0
        for node in self._program.nodes:
            if node.primitive not in LEAVES:
                level = max((levels.get(x, 0) for x in self._operands(node)), default=0)
                acts = node.primitive is engine.HOST or any(x.effects for x in bodies(node))
                if acts:
                    level = max(level, latest_effect)
                levels[node] = level + (level + (node in self._obstacles)) % 2
                if acts or node.primitive is engine.CHECK:
                    latest_effect = max(latest_effect, levels[node])
        return levels

    def _divide(self) -> None:
        program, levels = self._program, self._levels()
        last = max(levels.values(), default=0)
        last += last % 2
        for scatters in row_updates(program).values():
            if self._obstacles.keys().isdisjoint(scatters):
                levels |= dict.fromkeys(scatters, last)
        # Updates are stored all at once, so Python stores them all if it must store any.
        is_late = any(map(self._storage_obstacle, program.updates.values()))
        self._late, in_place = (program.updates, {}) if is_late else ({}, program.updates)
        needed = {*program.results, *self._late.values()}
        for level in reversed(range(last + 1)):
            nodes = [node for node in levels if levels[node] == level]
            outputs, updates = [x for x in nodes if x in needed], in_place if level == last else {}
            used = [*(x for node in nodes for x in self._operands(node)), *updates.values()]
            outside = [x for x in dict.fromkeys(used) if levels.get(x) != level]
            inputs = [x for x in outside if x in levels or x.primitive is engine.PARAMETER]
            if level % 2:
                leaves = [x for x in outside if x not in inputs]
                evaluator = Evaluator(inputs, [*leaves, *nodes], outputs, prepare=self._body)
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
        self._read_here = [x for x in self._cells if x in needed]

    def _operands(self, node: Node) -> Sequence[Node]:
        """A failed check is run again in the interpreter, which needs all that it shows."""
        needs_all = node in self._obstacles or node.primitive is engine.CHECK
        return node.inputs if needs_all else self._data_operands(node)

    def _region(
        self, inputs: list[Node], nodes: list[Node], outputs: list[Node], updates: dict[Node, Node]
    ) -> Step:
        copies = {x: engine.parameter(x.type) for x in inputs}
        for node in nodes:
            operands = tuple(copies.get(x, x) for x in node.inputs)
            copies[node] = Node(node.primitive, operands, node.attrs, node.type, node.known)
            copies[node].origin = node.origin
        checks = [
            x for x in nodes if x.primitive is engine.CHECK or any(y.effects for y in bodies(x))
        ]
        part = Program(
            [copies[x] for x in inputs],
            self._program.state,
            [copies[x] for x in outputs],
            {old: copies.get(new, new) for old, new in updates.items()},
            [copies[x] for x in checks],
        )
        return self._compiled(part, [self._cells[x] for x in part.state], inputs)

    def bind(self, sizes: Sequence[int]) -> Run:
        runs = [
            functools.partial(stage, sizes) if isinstance(stage, Evaluator) else stage.bind(sizes)
            for *_, stage in self._stages
        ]
        if self._is_whole:
            return runs[0]
        program, cells = self._program, {x: self._cells[x] for x in self._read_here}
        leaves = Evaluator([*program.feeds, *cells], self._leaves, self._leaves)

        def run(feeds: Sequence[Array]) -> list[Array]:
            state = {x: cell.read() for x, cell in cells.items()}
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
            if self._late:
                store_together({self._cells[old]: values[new] for old, new in self._late.items()})
            return [np.array(values[x], order="C") for x in program.results]

        return run


class CompiledBody:
    """The body of a loop or a branch: compiled when it first runs, and one call for each trip."""

    def __init__(self, compile: Callable[[Sequence[int], Sequence[Array]], Bindable]) -> None:
        self._compile = compile
        self._compiled: Bindable | None = None
        self._bound: tuple[Sequence[int], Run] | None = None

    def __call__(self, sizes: Sequence[int], feeds: Sequence[Array]) -> list[Array]:
        if self._bound is None or self._bound[0] != sizes:
            self._compiled = self._compiled or self._compile(sizes, feeds)
            self._bound = sizes, self._compiled.bind(sizes)
        return self._bound[1](feeds)
