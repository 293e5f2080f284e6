"""Writes a whole plan as one module: its kernels, its phases, and the entry that Python calls."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from tailrace.engine import Program

from .. import frame
from ..planning.costs import Costs
from ..planning.fusion import Task
from ..planning.kernels import Block, Product, Role, Transposition
from ..planning.memory import Memory
from ..planning.schedule import Phase, Plan
from ..planning.tiling import Group, chunk_start, shares
from .arrays import take_arrays
from .assembler import Code, Module, Variable
from .dots import write_dot_products
from .loops import write_loops
from .points import Point
from .runtime import flush_denormals, set_float_mode
from .scope import KERNEL_PARAMETERS, Scope, frame_word, length_of
from .sparse import write_outer_products
from .transposition import write_transposition
from .values import BOOL, I64, POINTER, Integer, Value


def write_step(plan: Plan, memory: Memory, costs: Costs, program: Program) -> str:
    """The entry is `step(frame, arrays)`, for a tuple of the feeds and then the results."""
    module, alarm = Module(costs.target), frame.ALARM
    for number, phase in enumerate(plan.phases):
        alarm = frame.LATE_ALARM if _stores_state(phase) else alarm
        with module.function(f"phase{number}", [POINTER, I64]) as code:
            for order, group in enumerate(phase.groups):
                tiles, calls = _tile_lengths(group, costs, plan.chunks), []
                for position, task in enumerate(group.tasks):
                    scope = Scope(Code(module, KERNEL_PARAMETERS), memory, costs, task.split, tiles)
                    _write_kernel(scope, task)
                    name = module.shared(f"kernel{number}_{order}_{position}", scope.code)
                    calls.append((name, scope.given_numbers))
                _write_group(code, group, calls, plan.chunks, alarm)
    with module.function("step", [POINTER, POINTER], I64) as code:
        take_arrays(code, memory, program)
        _run_phases(code, plan, memory)
    return str(module)


def _stores_state(phase: Phase) -> bool:
    kernels = (task.kernel for group in phase.groups for task in group.tasks)
    return any(x.buffer.role is Role.STATE for kernel in kernels for x in kernel.writes)


def _has_rung(code: Code, alarm: int) -> Value:
    """It then stays so until the step is over, and no kernel meets what a skipped one left."""
    address = code.load(frame_word(code, alarm), POINTER)
    return code.emit(f"load atomic i64, {address} monotonic, align 8", I64).differs(0)


def _write_kernel(scope: Scope, task: Task) -> None:
    kernel = task.kernel
    if isinstance(kernel, Product):
        write = write_dot_products if kernel.lanes is kernel.depth else write_outer_products
        origin = Point(scope, {}, scope.costs.lanes(kernel.result.dtype))
        with origin.inside(kernel.batch(kernel.lanes)) as point:
            write(point, kernel)
    elif isinstance(kernel, Transposition):
        write_transposition(scope, kernel)
    else:
        write_loops(scope, kernel)
    scope.finish()


def _tile_lengths(group: Group, costs: Costs, chunks: int) -> list[int]:
    if group.split is None:
        return []
    parts = shares(costs.length(group.split.units), chunks, group.granule)
    lengths = {tile for part in parts for tile in (min(part, group.tile), part % group.tile)}
    return sorted(lengths - {0})


def _write_group(
    code: Code, group: Group, calls: Sequence[tuple[str, list[int]]], chunks: int, alarm: int
) -> None:
    frame_address, chunk = code.arguments

    def call_kernels(start: Integer, length: Integer, is_first: Value) -> None:
        with code.when(_has_rung(code, alarm)):
            code.leave()
        tile = [frame_address, chunk, code.integer(start), code.integer(length), is_first]
        for name, numbers in calls:
            code.invoke(f"@{name}", [*tile, *map(code.integer, numbers)])

    if group.split is None:
        with code.when(chunk.equals(0)):
            return call_kernels(0, 0, code.constant(True, BOOL))
    length = length_of(code, group.split.units)
    first, following = (
        code.integer(code.least(chunk_start(length, number, chunks, group.granule), length))  # type: ignore[arg-type]
        for number in (chunk, chunk + 1)
    )
    stop = code.select(chunk.equals(chunks - 1), code.integer(length), following)
    position = Variable(first)
    with code.repeat() as again:  # Even an empty share must clear its partial sums.
        start = position.get()
        call_kernels(start, code.least(stop - start, group.tile), start.equals(first))
        position.set(start + group.tile)
        again.set(position.get() < stop)


@contextlib.contextmanager
def _trips(code: Code, block: Block, memory: Memory) -> Iterator[None]:
    """Write a block's loop. Kernels find the trip's number in the frame."""
    count, done = length_of(code, block.trips), Variable(code.integer(0))
    with code.repeat() as again:
        goes_on = done.get() < count
        if block.condition:
            flag = code.load(frame_word(code, memory.places[block.condition].word), POINTER)
            goes_on = goes_on & code.load(flag, BOOL).equals(block.runs_if)
        again.set(goes_on)
        with code.when(goes_on):
            trip = count - 1 - done.get() if block.reverse else done.get()
            code.store(trip, frame_word(code, memory.trip_words[block]))
            done.set(done.get() + 1)
            yield


def _run_phases(code: Code, plan: Plan, memory: Memory) -> None:
    frame_address, mode = code.arguments[0], flush_denormals(code)

    def is_set(word: int) -> Value:
        return code.load(frame_word(code, word), I64).differs(0)

    def leave_if(condition: Value, status: int) -> None:
        with code.when(condition):
            for flag in (frame.FAILED, frame.NON_FINITE):
                code.store(code.integer(0), frame_word(code, flag))
            set_float_mode(code, mode)
            code.leave(code.integer(status))

    if any(phase.is_parallel for phase in plan.phases):
        forked = code.offset(code.load(frame_word(code, frame.POOL), POINTER), frame.FORKED, I64)
        leave_if(code.load(forked, I64).differs(0), frame.WORKERS_GONE)
    first_store = next(filter(_stores_state, plan.phases), None)
    entered: list[tuple[Block, contextlib.ExitStack]] = []

    def enter(blocks: Sequence[Block]) -> None:
        while tuple(block for block, _ in entered) != tuple(blocks[: len(entered)]):
            entered.pop()[1].close()
        for block in blocks[len(entered) :]:
            entered.append((block, stack := contextlib.ExitStack()))
            stack.enter_context(_trips(code, block, memory))
            leave_if(_has_rung(code, frame.ALARM), frame.INTERRUPTED)

    for number, phase in enumerate(plan.phases):
        enter(phase.blocks)
        if phase is first_store:
            leave_if(_has_rung(code, frame.ALARM), frame.INTERRUPTED)
        function = Value(code, f"@phase{number}", POINTER)
        if phase.is_parallel:
            pool, dispatch = (
                code.load(frame_word(code, word), POINTER) for word in (frame.POOL, frame.DISPATCH)
            )
            code.invoke(dispatch.name, [pool, function, frame_address, code.integer(plan.chunks)])
        else:
            with code.loop(0, plan.chunks) as chunk:
                code.invoke(function.name, [frame_address, chunk])
        if any(task.kernel.checks for group in phase.groups for task in group.tasks):
            leave_if(is_set(frame.FAILED), frame.CHECK_FAILED)
    enter(())
    leave_if(is_set(frame.NON_FINITE), frame.DONE_BUT_NON_FINITE)
    set_float_mode(code, mode)
    code.leave(code.integer(frame.DONE))
