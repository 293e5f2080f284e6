"""Turns a Program into kernels: its nodes, its loops and branches, and the stores that end it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Program

from ...row_updates import row_updates
from ...storage import inner_dimension, row_room
from ..manifest import Outlook
from ..support import without_ones
from .indices import Indices, element, loops_over
from .kernels import Access, Block, Buffer, Index, Kernel, Role, parts, zero_of
from .rules import Rules
from .sources import Source, loaded, temporary


def translate(program: Program, outlook: Outlook) -> list[Kernel]:
    """The kernels, in a right order."""
    feeds = {}
    for number, x in enumerate(program.feeds):
        if x in program.reads:
            buffer = _external(x, Role.FEED, number)
            buffer.mostly_zeros = number in outlook.mostly_zeros
            feeds[x] = loaded(buffer, x.shape)
    state = {x: _external(x, Role.STATE, number) for number, x in enumerate(program.state)}
    results = [
        loaded(_external(x, Role.RESULT, number), x.shape)
        for number, x in enumerate(program.results)
    ]
    whole = _Translation(program, outlook.sizes, _array_numbers(program, 0), feeds, state, results)
    return _without_unused(whole.kernels)


def _array_numbers(program: Program, first: int) -> dict[Node, int]:
    """Where each constant lies in `Program.arrays`, and where those in a node's bodies begin."""
    own = program.own_arrays
    numbers, first = {x: i for i, x in enumerate(own, first)}, first + len(own)
    for node in filter(engine.bodies, program.nodes):
        numbers[node], first = first, first + sum(len(x.arrays) for x in engine.bodies(node))
    return numbers


def _without_unused(kernels: Sequence[Kernel]) -> list[Kernel]:
    kept = []
    used = {x for kernel in kernels for block in kernel.blocks for x in block.lasting}
    for kernel in reversed(kernels):
        written = (access.buffer for access in kernel.writes)
        if kernel.checks or any(x.role is not Role.TEMPORARY or x in used for x in written):
            kept.append(kernel)
            used.update(kernel.buffers)
    return kept[::-1]


class _Translation(Rules):
    """A whole Program, or a body, whose state is what its loop carries.

    `results` are the places that the results are written to, and `trips` the most that are planned.
    """

    def __init__(
        self,
        program: Program,
        sizes: Sequence[int],
        array_numbers: Mapping[Node, int],
        feeds: Mapping[Node, Source],
        state: Mapping[Node, Buffer],
        results: Sequence[Source],
        trips: int = 1,
    ) -> None:
        # A run that fails must change nothing, so only what a loop carries may be added to early.
        running = {x: buffer for x, buffer in state.items() if buffer.role is Role.TEMPORARY}
        super().__init__(program, sizes, running, trips)
        self.state, self.bundles = state, dict[Node, list[Source]]()
        self.array_numbers = array_numbers
        for x, number in array_numbers.items():
            if x.value is not None:
                self.given[x] = loaded(_external(x, Role.CONSTANT, number), x.shape)
        self.given |= {**feeds, **{x: loaded(buffer, x.shape) for x, buffer in state.items()}}
        self.homes = dict(zip(program.results, results, strict=True)) if running else {}
        self.in_place = row_updates(program)
        deferred = {node for nodes in self.in_place.values() for node in nodes}
        self.add([node for node in program.nodes if node not in deferred])
        for node, place in zip(program.results, results, strict=True):
            self.write(node.shape, self.sources[node], place)
        self.store_updates(program)

    def inside(self, block: Block, body: _Translation) -> None:
        for kernel in body.kernels:
            kernel.blocks = (block, *kernel.blocks)
            self.kernels.append(kernel)

    def loop(self, node: Node, *operands: Node) -> Source:
        body, carried, sequences = (node.attrs[key] for key in ("body", "carried", "sequences"))
        trips = engine.dim_of(node.inputs[0])
        buffers = {feed: temporary(feed) for feed in body.feeds[:carried]}
        ends = [loaded(buffer, feed.shape) for feed, buffer in buffers.items()]
        for x, place in zip(operands, ends, strict=False):
            self.write(x.shape, self.sources[x], place)
        condition = buffers[body.feeds[0]] if node.attrs["conditional"] else None
        block = Block(trips, node.attrs["reverse"], condition, frozenset(buffers.values()))

        def row(source: Source) -> Source:
            now = Index(trips=((block, 1),))
            return source._replace(at=lambda at: source.at([now, *at]))

        pairs = enumerate(zip(body.feeds[carried:], operands[carried:], strict=True))
        feeds = {
            feed: row(self.sources[x]) if number < sequences else self.computed(x)
            for number, (feed, x) in pairs
        }
        shapes = [(trips, *x.shape) for x in body.results[carried:]]
        stacks = [
            loaded(Buffer(without_ones(shape), x.dtype), shape)
            for x, shape in zip(body.results[carried:], shapes, strict=True)
        ]
        updates = dict(zip(buffers, body.results, strict=False))
        trip = Program([*feeds], [*buffers], body.results[carried:], updates, body.effects)
        # The trip lists its nodes in another order than the body, which the loader goes by.
        numbers, rows = _array_numbers(body, self.array_numbers[node]), list(map(row, stacks))
        most = engine.resolve(trips, self.sizes)
        self.inside(block, _Translation(trip, self.sizes, numbers, feeds, buffers, rows, most))
        self.bundles[node] = [*ends, *stacks]
        return _NO_VALUE

    def cond(self, node: Node, predicate: Node, *operands: Node) -> Source:
        sides = engine.bodies(node)
        results = [loaded(temporary(x), x.shape) for x in sides[0].results]
        sources = list(map(self.computed, operands))
        flag = temporary(predicate)
        self.write((), self.sources[predicate], loaded(flag, ()))
        first = self.array_numbers[node]
        for side in sides:
            block = Block(1, condition=flag, runs_if=side is node.attrs["when_true"])
            numbers, first = _array_numbers(side, first), first + len(side.arrays)
            feeds = dict(zip(side.feeds, sources, strict=True))
            self.inside(block, _Translation(side, self.sizes, numbers, feeds, {}, results))
        self.bundles[node] = results
        return _NO_VALUE

    def part(self, node: Node, bundle: Node) -> Source:
        source: Source = self.bundles[bundle][node.attrs["index"]]
        return source

    def store_updates(self, program: Program) -> None:
        """State is overwritten last. A value that reads what is gone by then is computed early."""
        whole = {old: new for old, new in program.updates.items() if old not in self.in_place}
        overwritten: set[Buffer] = set()
        for old, new in whole.items():
            own = element(self.state[old], old.shape, indices := loops_over(old.shape)[1])
            overwritten.add(own.buffer)
            self.keep_from(new, indices, overwritten, own)
        overwritten.update(self.state[old] for old in self.in_place)
        for scatters in self.in_place.values():
            for x in (x for scatter in scatters for x in scatter.inputs[1:]):
                self.keep_from(x, loops_over(x.shape)[1], overwritten)
        first = len(self.kernels)
        for old, new in whole.items():
            self.write(old.shape, self.sources[new], loaded(self.state[old], old.shape))
        for old, scatters in self.in_place.items():
            for scatter in scatters:
                self.store_rows(scatter, self.state[old])
        # Windows are copied out where they are used, but must not see state that has been updated.
        self.kernels[first:] = sorted(
            self.kernels[first:], key=lambda kernel: kernel.writes[0].buffer in overwritten
        )

    def keep_from(
        self, x: Node, indices: Indices, overwritten: set[Buffer], but: Access | None = None
    ) -> None:
        reads = (part for part in parts(self.sources[x].at(indices)) if isinstance(part, Access))
        if any(access.buffer in overwritten and access != but for access in reads):
            self.store(x)


_NO_VALUE = Source(lambda indices: zero_of(np.dtype(bool)))
"""What a loop or a branch stands for. Only its parts are ever read."""


def _external(node: Node, role: Role, number: int) -> Buffer:
    shape = without_ones(node.shape)
    buffer = Buffer(shape, node.dtype, role, len(shape) - 1, number)
    if role is Role.STATE and len(shape) == node.rank == 2:
        stored = engine.concrete(shape)
        buffer.inner, buffer.room = inner_dimension(stored), row_room(stored, node.dtype.itemsize)
    return buffer
