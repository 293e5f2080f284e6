"""When to stop interpreting a Program and compile it.

The executors round differently, so the moment must be the same in every run of a script. It is
worked out from the Program, its sizes and its loops' trips, never from a clock or from the cache.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import math
import platform
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeAlias

from tailrace import engine
from tailrace.engine import Array, Node, Program

from . import settings
from .interpreter import Interpreter, Run
from .profile import Record
from .storage import Cell, Scratch

if TYPE_CHECKING:
    from .native.regions import NativeProgram

Sizes: TypeAlias = tuple[int, ...]

# What compiling would save, in microseconds: on each node, element and multiply-add.
NODE_COST, ELEMENT_COST, TERM_COST = 1.5, 5e-4, 1e-5
USUAL_TRIPS = 20  # Of a loop that data ends.
# How much of that must have been lost first: in all, and for each node that is to be compiled.
PATIENCE, PATIENCE_PER_NODE = 5_000, 200
# An initialiser or a final evaluation may never run again, so it must be far dearer than that.
FEWEST_CALLS, FIRST_CALL_PATIENCE = 3, 10
# Code is tuned afresh only for sizes this many times larger or smaller, and after longer.
SIZE_RATIO, RETUNING_PATIENCE = 6, 100
MOST_NODES = 40_000  # LLVM's time grows faster than a step's length, and here nears a minute.
NOT_HOT = "interpreted: it did not run for long enough to repay compiling"


_coming_calls = ContextVar("coming_calls", default=0)


@contextlib.contextmanager
def expecting(calls: int) -> Iterator[None]:
    """Says that what runs inside will run so many times more, so it need not prove to be hot."""
    token = _coming_calls.set(calls)
    try:
        yield
    finally:
        _coming_calls.reset(token)


class _TooManyTrips(Exception):
    pass


class _Trips:
    """What the trips of loops cost in one call, where only the data tells how many there are."""

    def __init__(self) -> None:
        self.cost, self.limit = 0.0, math.inf

    def count(self, body: Program) -> None:
        self.cost += NODE_COST * len(body.nodes)
        if self.cost > self.limit:
            raise _TooManyTrips


class Tiers:
    """A Program, with the interpreter and whatever native code it has earned."""

    def __init__(
        self, program: Program, cells: Sequence[Cell], name: str, scratch: Scratch, executor: str
    ) -> None:
        self._program, self._cells, self._scratch = program, cells, scratch
        self._trips, counts_trips = _Trips(), has_open_loop(program)
        self._interpreter = Interpreter(program, cells, self._trips.count if counts_trips else None)
        # A call of Python cannot be taken back, so a run that makes one cannot start again.
        self._may_restart = counts_trips and all(
            x.primitive is not engine.HOST for x in program.walk()
        )
        self._compiled: dict[Sizes, NativeProgram] = {}
        self._record = Record(name, program)
        self._calls, self._lost = 0, 0.0
        self._executor, self._threads = executor, settings.threads()
        if self._executor == "interpreter":
            self._only_interpret("that executor was asked for")
        elif obstacle := _native_obstacle():
            self._do_without_native(obstacle)
        elif len(program.nodes) > MOST_NODES:
            self._only_interpret(f"it has more than {MOST_NODES:,} nodes")

    def _only_interpret(self, why: str) -> None:
        self._executor = "interpreter"
        self._record.notes[f"interpreted: {why}"] = None

    def _do_without_native(self, obstacle: str) -> None:
        if self._executor == "native":
            raise RuntimeError(f"the executor is native, but {obstacle}")
        self._only_interpret(obstacle)

    def bind(self, sizes: Sizes, settle: Callable[[Run], None]) -> Run:
        """How to run at these sizes. `settle` is told when there is a final way to."""
        tuned = self._nearest(sizes)
        if tuned is None:
            run = self._record.timed("interpreted", functools.partial(self._interpreter, sizes))
        else:
            run = self._record.timed("native", self._compiled[tuned].bind(sizes))
        is_tuned = tuned is not None and _distance(tuned, sizes) < SIZE_RATIO
        if is_tuned or self._executor == "interpreter":
            return run
        loss, known = interpreting_cost(self._program, sizes), len(self._compiled)
        patience = PATIENCE + PATIENCE_PER_NODE * len(self._program.nodes)
        patience *= RETUNING_PATIENCE if known else 1
        trains = any(
            x.dtype.kind == "f" and x in self._program.reads for x in self._program.updates
        )
        longest_call = patience * FIRST_CALL_PATIENCE if self._may_restart else math.inf

        def counted(feeds: Sequence[Array]) -> list[Array]:
            if len(self._compiled) == known:
                self._calls, self._lost = self._calls + 1, self._lost + loss
                coming = _coming_calls.get()
                is_repeated = trains or self._calls + coming >= FEWEST_CALLS
                needed = patience * (1 if is_repeated else FIRST_CALL_PATIENCE)
                if self._lost + coming * loss < needed and (known or self._executor == "auto"):
                    self._trips.limit = longest_call
                    try:
                        return run(feeds)
                    except _TooManyTrips:
                        pass  # Nothing has been stored, so native code can start again.
                    finally:
                        self._lost += self._trips.cost
                        self._trips.cost, self._trips.limit = 0, math.inf
                self._record.timed("compiled", functools.partial(self._compile, sizes))(feeds)
            settle(final := self.bind(sizes, settle))
            return final(feeds)

        if not known:
            self._record.notes[NOT_HOT] = None
        return counted

    def _nearest(self, sizes: Sizes) -> Sizes | None:
        return min(self._compiled, key=lambda tuned: _distance(tuned, sizes), default=None)

    def _compile(self, sizes: Sizes, feeds: Sequence[Array]) -> None:
        self._record.notes.pop(NOT_HOT, None)
        if obstacle := _loading_obstacle():
            return self._do_without_native(obstacle)
        from .native.regions import NativeProgram

        native = NativeProgram(
            self._program, self._cells, sizes, feeds, self._threads, self._scratch
        )
        self._compiled[sizes] = native
        self._calls, self._lost = 0, 0.0
        self._record.notes.update(dict.fromkeys(native.summary))


def interpreting_cost(program: Program, sizes: Sizes) -> float:
    cost = 0.0
    for node in program.nodes:
        cost += NODE_COST if node.inputs else 0
        for body in engine.bodies(node):
            cost += interpreting_cost(body, sizes) * _expected_runs(node, sizes)
        if node.inputs and engine.is_determined(node.type.shape):
            elements = math.prod(engine.concrete(node.shape, sizes))
            cost += elements * ELEMENT_COST
            if all(engine.is_determined(x.type.shape) for x in node.inputs):
                cost += math.prod(engine.concrete(_terms(node), sizes)) * TERM_COST
    return cost


def has_open_loop(program: Program) -> bool:
    """Whether data decides how long it runs, so that no estimate holds."""
    return any(x.primitive is engine.LOOP and _is_open(x) for x in program.walk())


def _is_open(loop: Node) -> bool:
    return bool(loop.attrs["conditional"] or engine.dim_of(loop.inputs[0]) == engine.UNKNOWN)


def _terms(node: Node) -> engine.Shape:
    """The lengths that multiply to a product's count of multiply-adds."""
    if node.primitive is engine.MATMUL:
        return (*node.shape, node.inputs[0].shape[-1])
    if node.primitive in engine.CONVOLUTIONS:
        _, filter, response = engine.sides(node)
        return (*response.shape, *filter.shape[:-1])
    return (0,)


def _expected_runs(node: Node, sizes: Sizes) -> float:
    """Of each body of a loop or a branch."""
    if node.primitive is engine.COND:
        return 0.5
    return USUAL_TRIPS if _is_open(node) else engine.resolve(engine.dim_of(node.inputs[0]), sizes)


def _distance(a: Sizes, b: Sizes) -> float:
    return max((max(x, y, 1) / max(min(x, y), 1) for x, y in zip(a, b, strict=True)), default=1)


@functools.cache
def _native_obstacle() -> str | None:
    if platform.machine().lower() not in ("x86_64", "amd64", "aarch64", "arm64"):
        return f"no code is generated for {platform.machine()} processors"
    if sys.maxsize < 2**32:
        return "no code is generated for a 32-bit Python"
    is_installed = importlib.util.find_spec("llvmlite")
    return None if is_installed else "llvmlite is not installed: pip install llvmlite"


@functools.cache
def _loading_obstacle() -> str | None:
    """Asked only when code is wanted. Where the system forbids it, LLVM would crash."""
    try:
        from llvmlite import binding

        binding.check_jit_execution()
    except (ImportError, OSError) as error:
        return f"llvmlite does not work here: {error}"
    return None
