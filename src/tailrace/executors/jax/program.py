"""Runs any Program on JAX, as far as it can. What cannot be traced is interpreted."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from tailrace.engine import Array, Node, Program

from .. import peers
from ..interpreter import Evaluate, Interpreter, Run
from ..profile import Record
from ..regions import CompiledBody, Regions
from ..storage import Cell
from ..tiers import Sizes, interpreting_cost
from . import support
from .devices import Devices, all_devices
from .step import JaxStep

# Rough microseconds: for XLA to compile, in all and for each node, and for a trip to a device.
PATIENCE, PATIENCE_PER_NODE, ROUND_TRIP = 100_000, 2_000, 200
NOT_HOT = "interpreted: it computes nothing from variables, and would not repay compiling"


class JaxProgram(Regions[JaxStep]):
    """Each new set of sizes is compiled when it first runs."""

    _obstacle = staticmethod(support.obstacle)
    _storage_obstacle = staticmethod(support.storage_obstacle)

    def __init__(self, program: Program, cells: Sequence[Cell], devices: Devices) -> None:
        self._devices = devices
        super().__init__(program, cells)

    @property
    def summary(self) -> list[str]:
        devices = f"{self._devices.count} x {self._devices.kind}"
        return [f"jax: {len(self.steps)} jitted, on {devices}", *super().summary]

    def _compiled(self, part: Program, cells: Sequence[Cell], feeds: Sequence[Node]) -> JaxStep:
        return JaxStep(part, cells, self._devices)

    def _body(self, program: Program) -> Evaluate:
        return CompiledBody(lambda *_: JaxProgram(program, (), self._devices))


class JaxTiers:
    """A Program that computes from variables goes straight to the devices, where they are.

    Initialisers and input pipelines seldom repay XLA, which compiles afresh for every shape. They
    are interpreted until that has cost as much as compiling would.
    """

    def __init__(self, program: Program, cells: Sequence[Cell], name: str) -> None:
        self._program, self._interpreter = program, Interpreter(program, cells)
        self._compiled = JaxProgram(program, cells, all_devices())
        variables = {x for x in program.state if x.dtype.kind == "f"}
        used = [*(x for node in program.nodes for x in node.inputs), *program.updates.values()]
        self._is_eager = not variables.isdisjoint(used)
        self._trains = not variables.isdisjoint(program.updates)
        self._record = Record(name, program)

    def bind(self, sizes: Sizes, settle: Callable[[Run], None]) -> Run:
        """How to run at these sizes. `settle` is told when there is a final way to."""
        if self._is_eager:
            return self._jitted(sizes)
        self._record.notes[NOT_HOT] = None
        interpreted = self._record.timed("interpreted", functools.partial(self._interpreter, sizes))
        patience = PATIENCE + PATIENCE_PER_NODE * len(self._program.nodes)
        loss, lost = interpreting_cost(self._program, sizes) - ROUND_TRIP, 0.0

        def counted(feeds: Sequence[Array]) -> list[Array]:
            nonlocal lost
            if (lost := lost + loss) <= patience:
                return interpreted(feeds)
            settle(final := self._jitted(sizes))
            return final(feeds)

        return counted

    def _jitted(self, sizes: Sizes) -> Run:
        self._record.notes.pop(NOT_HOT, None)
        self._record.notes.update(dict.fromkeys(self._compiled.summary))
        jitted = self._record.timed("jax", self._compiled.bind(sizes))

        def in_a_job(feeds: Sequence[Array]) -> list[Array]:
            if not peers.is_aside():
                return jitted(feeds)
            if self._trains:
                raise peers.OutOfStep("with several processes, only the main thread may train")
            return self._interpreter(sizes, feeds)

        return in_a_job if peers.is_joined() else jitted
