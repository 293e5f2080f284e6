"""A Program as one jitted call, which takes over the buffers of the state that it updates."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Program

from .. import peers
from ..interpreter import Evaluator, Interpreter, Run
from ..row_updates import row_updates
from ..storage import Cell
from .devices import Devices
from .feeds import Route
from .finiteness import Watch
from .rules import RULES, Value
from .tracing import Trace

LARGEST_INLINED = 4096  # A constant with more elements is an argument: XLA is slow to compile it.
# Or XLA would skip the rounding of a cast to a narrower float and back.
COMPILER_OPTIONS = {"xla_allow_excess_precision": False}


class JaxStep:
    """Every node of the Program must be one that can be traced.

    A call waits for the device only if it has results, or a check that needs the device's values.
    """

    def __init__(self, program: Program, cells: Sequence[Cell], devices: Devices) -> None:
        self._program, self._cells, self._devices = program, cells, devices
        cell_of = dict(zip(program.state, cells, strict=True))
        self._changed = [cell_of[x] for x in program.updates]
        self._unchanged = {x: cell for x, cell in cell_of.items() if x not in program.updates}
        # One that is not read may be anything: a branch is given its other side's operands.
        self._fed = {at: x for at, x in enumerate(program.feeds) if x in program.reads}
        self._arrays = {x: np.asarray(x.value) for x in program.arrays}
        self._large = {
            x: array for x, array in self._arrays.items() if array.size > LARGEST_INLINED
        }
        self._constants: list[Value] = []
        self._early = _checks_of_feeds(program)
        conditions = [x.inputs[1] for x in self._early]
        self._conditions = Evaluator(
            program.feeds, engine.topological_order(conditions), conditions
        )

    def jitted(self, sizes: Sequence[int]) -> tuple[Value, Route]:
        """A function of lists of arrays, and the way that its feeds are to come."""
        program, devices = self._program, self._devices
        types = [(x.dtype, engine.concrete(x.shape, sizes)) for x in self._fed.values()]
        route = Route(types, devices, is_awaited=bool(program.results))

        def step(changed: list[Value], unchanged: list[Value], *sent: list[Value]) -> Value:
            nodes = [*program.updates, *self._unchanged, *self._large, *self._fed.values()]
            given = dict(zip(nodes, [*changed, *unchanged, *route.receive(*sent)], strict=True))
            with (
                jax.default_matmul_precision(jax.default_matmul_precision.value or "highest"),
                jax.numpy_rank_promotion("allow"),
                jax.numpy_dtype_promotion("standard"),
                np.errstate(all="ignore"),
            ):
                trace = Trace(program, given, sizes, self._early)
                verdict = [] if trace.holds is True else [jnp.asarray(trace.holds)]
                return _next_state(program, trace), [*trace.results, *verdict]

        everywhere = devices.everywhere
        return jax.jit(
            step,
            in_shardings=(everywhere, everywhere, devices.by_rows, everywhere),
            out_shardings=everywhere,
            donate_argnums=0,
            compiler_options=COMPILER_OPTIONS,
        ), route

    def bind(self, sizes: Sequence[int]) -> Run:
        (step, route), watch = self.jitted(sizes), Watch(self._cells, self._changed)
        result_count, is_first = len(self._program.results), True

        def run(feeds: Sequence[Array]) -> list[Array]:
            nonlocal is_first
            if self._early and not all(x.all() for x in self._conditions(sizes, feeds)):
                return self._interpret(sizes, feeds)
            # Not `with`, which Ctrl-C can cut short, leaving the user's own JAX code with 64 bits.
            users_setting = jax.enable_x64.get_local()
            try:
                jax.enable_x64.set_local(True)
                fed = route.send([feeds[at] for at in self._fed])
                outputs = self._begin(step, sizes, fed) if is_first else self._go_on(step, fed)
                is_first = False
                for output in outputs[1:]:
                    output.copy_to_host_async()
                results = [np.array(x, order="C") for x in outputs]
                if len(results) > result_count and not results.pop():
                    return self._interpret(sizes, feeds)
                watch.after_call(results)
            finally:
                jax.enable_x64.set_local(users_setting)
            return results

        return run

    def _interpret(self, sizes: Sequence[int], feeds: Sequence[Array]) -> list[Array]:
        """A check has failed, and nothing has changed. The interpreter says why."""
        return Interpreter(self._program, self._cells)(sizes, feeds)

    def _resident(self, cell: Cell) -> Value:
        if cell.on_device is None:
            peers.note(cell.array)
            cell.on_device = self._devices.put(cell.array)
        return cell.on_device

    def _begin(self, step: Value, sizes: Sequence[int], sent: Value) -> list[Value]:
        """The first call is the one that may run out of memory, so the host keeps the state."""
        listing = np.frombuffer(f"{self._program}{sizes}".encode(), np.uint8)
        peers.note(listing, *self._arrays.values())
        peers.note(*(cell.array for cell in self._changed if cell.on_device is None))
        self._constants = self._constants or list(map(self._devices.put, self._large.values()))
        changed = [self._devices.put(cell.array) for cell in self._changed]
        unchanged = [*map(self._resident, self._unchanged.values()), *self._constants]
        outcome = peers.in_step(lambda: jax.block_until_ready(step(changed, unchanged, *sent)))
        return self._keep([outcome])

    def _go_on(self, step: Value, sent: Value) -> list[Value]:
        changed = list(map(self._resident, self._changed))
        unchanged = [*map(self._resident, self._unchanged.values()), *self._constants]
        # The call uses up the old state, so Ctrl-C must not come between it and the keeping of the
        # new. Python runs no signal handler while C code passes the one to the other.
        outcome: list[Value] = []
        try:
            call = itertools.starmap(step, [(changed, unchanged, *sent)])
            peers.in_step(lambda: outcome.extend(call))
            return self._keep(outcome)
        except BaseException:
            if outcome:
                self._keep(outcome)
            raise

    def _keep(self, outcome: list[Value]) -> list[Value]:
        [(state, outputs)] = outcome
        for cell, value in zip(self._changed, state, strict=True):
            cell.on_device, cell.is_unchecked = value, True
        return list(outputs)


def _next_state(program: Program, trace: Trace) -> list[Value]:
    """The old state if a check has failed. An update of some rows still touches no others."""
    values, holds = trace.values, trace.holds
    if holds is True:
        return [values[x] for x in program.updates.values()]
    by_rows, state = row_updates(program), []
    for old, new in program.updates.items():
        value = values[old] if old in by_rows else jnp.where(holds, values[new], values[old])
        for scatter in by_rows.get(old, ()) if value.size else ():
            indices, rows = (values[x] for x in scatter.inputs[1:])
            indices = jnp.where(holds, indices.astype(np.int64), len(value))
            value = RULES[scatter.primitive](value, indices, rows)
        state.append(value)
    return state


def _checks_of_feeds(program: Program) -> list[Node]:
    """Those of labels, indices and rates, which the host can make before it starts the step."""
    light = set(program.feeds)
    for node in program.nodes:
        is_light = node.dtype.kind in "biu" or (node.dtype.kind == "f" and not node.rank)
        is_plain = node.primitive not in (engine.PARAMETER, engine.MATMUL)
        if node.value is not None or (is_light and is_plain and light.issuperset(node.inputs)):
            light.add(node)
    return [x for x in program.nodes if x.primitive is engine.CHECK and x.inputs[1] in light]
