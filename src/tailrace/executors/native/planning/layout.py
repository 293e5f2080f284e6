"""Chooses the loop that each kernel's vector lanes run along, and so each buffer's layout.

A wide layer takes lanes along its features, and a narrow one along the batch. Where a buffer
lies the wrong way for a kernel, a transposed copy is made, if that is worth its cost.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from tailrace.engine import Size

from ...storage import fills_vectors
from .costs import Costs
from .kernels import (
    Access,
    Apply,
    Axis,
    Block,
    Buffer,
    Expression,
    Kernel,
    Product,
    Role,
    Scattering,
    Statement,
    Transposition,
    along,
    substituted,
)

LATER_CYCLES = 4  # What later kernels are taken to spend on each vector of a new buffer.
GATHER_CYCLES = 2  # For each element that is neither loaded nor stored as part of a vector.


def choose_layouts(kernels: Sequence[Kernel], costs: Costs) -> list[Kernel]:
    layout = _Layout(kernels, costs)
    for kernel in kernels:
        layout.place(kernel)
    return layout.kernels


class _Layout:
    def __init__(self, kernels: Sequence[Kernel], costs: Costs) -> None:
        self.costs = costs
        self.kernels: list[Kernel] = []
        self.copies: dict[Hashable, Buffer] = {}
        self.wanted = _wanted_layouts(kernels)
        self.readers = Counter[Hashable]()
        for kernel in kernels:
            for access in (x for x in kernel.reads if x.buffer.role is Role.STATE):
                self.readers[_elements(access)] += costs.runs(kernel.blocks)
        self.blocks: tuple[Block, ...] = ()

    def place(self, kernel: Kernel) -> None:
        costs, self.blocks = self.costs, kernel.blocks
        target, options = kernel.statements[0].target, _lane_options(kernel)
        lanes = min(reversed(options), key=lambda axis: self.cycles(kernel, axis), default=None)
        if target and target.buffer.inner is None:
            target.buffer.inner = self.best_inner(kernel, target, lanes)[1]
            is_whole = costs.points(target.axes) * target.dtype.itemsize == costs.bytes(
                target.buffer
            )
            target.buffer.mostly_zeros |= is_whole and _keeps_zeros(kernel.statements[0].value)
        reads = self.to_copy(kernel, _read_as_vectors(kernel, lanes), lanes)
        swaps = {access: self.conformed(access, lanes) for access in reads}
        staged = target
        if target and self.to_copy(kernel, _written_as_vectors(kernel, lanes), lanes):
            staged = _fresh(target, lanes)
        [statement] = substituted(kernel.statements, swaps)
        statements = (statement._replace(target=staged),)
        self.kernels.append(replace(kernel, statements=statements, lanes=lanes))
        if staged and target and staged is not target:
            self.copy(staged, target)

    def cycles(self, kernel: Kernel, lanes: Axis) -> float:
        costs = self.costs
        own = costs.kernel(kernel, lanes)
        for access in (*_read_as_vectors(kernel, lanes), *_written_as_vectors(kernel, lanes)):
            if access.buffer.inner is not None and self.copy_key(access, lanes) not in self.copies:
                is_gathered = access.contiguous_axis is not lanes and not self.to_copy(
                    kernel, [access], lanes
                )
                own += (
                    costs.points(access.axes) * GATHER_CYCLES
                    if is_gathered
                    else self.copying(access, lanes) / self.sharers(access)
                )
        fresh = [access for access in kernel.writes if access.buffer.inner is None]
        own += sum(self.best_inner(kernel, access, lanes)[0] for access in fresh)
        return own * _batch_penalty(kernel.axes, lanes)

    def sharers(self, access: Access) -> int:
        """How many kernels would use a copy, as the steps of an unrolled loop do with a weight."""
        return max(self.readers[_elements(access)], 1)

    def copying(self, access: Access, lanes: Axis, source: Axis | None = None) -> float:
        """The cost of making an access contiguous along `lanes`."""
        source = source or access.contiguous_axis
        if source is lanes:
            return 0
        if source is None:
            return self.costs.points(access.axes) * GATHER_CYCLES
        return self.costs.transposition(access.axes, source, lanes)

    @staticmethod
    def to_copy(kernel: Kernel, accesses: Iterable[Access], lanes: Axis | None) -> list[Access]:
        """Plain loops can gather what transposing would not make contiguous; products cannot."""
        usable = (lanes,) if isinstance(kernel, Product) else (lanes, None)
        fixed = kernel.writes[0].buffer if isinstance(kernel, Scattering) else None
        return [
            access
            for access in accesses
            if access.contiguous_axis not in usable
            and not access.choices
            and access.buffer is not fixed
        ]

    def best_inner(self, kernel: Kernel, target: Access, lanes: Axis | None) -> tuple[float, int]:
        """The layout for a new buffer, and what it will cost the kernels that use it."""
        follows_lanes = target in _written_as_vectors(kernel, lanes)
        wanted = self.wanted.get(target.buffer)
        if (
            wanted is None
            and target.indices
            and fills_vectors(self.costs.length(target.buffer.shape[-1]))
        ):
            wanted = len(target.indices) - 1  # Unless all agree, they transpose back and forth.
        choices = []
        for dimension, index in reversed(list(enumerate(target.indices))):
            axis = index.terms[-1][0] if index.terms else None
            cycles = LATER_CYCLES * float(self.costs.vectors(target.axes, axis))
            if axis and wanted is not None and target.indices[wanted].terms:
                cycles = self.copying(target, target.indices[wanted].terms[-1][0], axis)
            if follows_lanes and lanes and axis is not lanes:
                cycles += self.copying(target, lanes, axis) if axis else float("inf")
            choices.append((cycles * _batch_penalty(target.axes, axis), dimension))
        return min(choices, key=lambda choice: choice[0], default=(0, -1))

    def conformed(self, access: Access, lanes: Axis | None) -> Access:
        """The same elements, in a buffer that is contiguous along `lanes`."""
        key, copy = self.copy_key(access, lanes), _fresh(access, lanes)
        if key not in self.copies:
            self.copies[key] = copy.buffer
            self.copy(access, copy)
        return copy._replace(buffer=self.copies[key])

    def copy_key(self, access: Access, lanes: Axis | None) -> Hashable:
        """A copy is made within a block, and is good only there."""
        return _elements(access), [axis is lanes for axis in access.axes].index(True), self.blocks

    def copy(self, source: Access, target: Access) -> None:
        axes = {axis: Axis(axis.extent) for axis in source.axes}
        statements = substituted([Statement(target, source)], axes=axes)
        inner = target.contiguous_axis or source.contiguous_axis
        assert inner is not None
        crosses = source.contiguous_axis not in (None, inner) and target.contiguous_axis
        kind = Transposition if crosses else Kernel
        self.kernels.append(kind(tuple(axes.values()), statements, axes[inner], self.blocks))


def _batch_penalty(axes: Sequence[Axis], lanes: Axis | None) -> int:
    """Lanes along a batch of images would make a tile of them too large for any cache."""
    batch = [axis for axis in axes if isinstance(axis.extent, Size)] or axes[:1]
    return 8 if len(axes) > 3 and lanes in batch else 1


def _lane_options(kernel: Kernel) -> Sequence[Axis]:
    [(target, _, _, continues)], options = kernel.statements, kernel.axes
    if isinstance(kernel, Product):
        options = kernel.axes[-3:] if len(kernel.summed) == 1 else kernel.axes[-2:-1]
    if target and isinstance(kernel, Scattering):  # Lanes must not depend on each other.
        return [axis for index in target.indices if not index.offset for axis, _ in index.terms]
    if target and continues:  # It cannot go by way of a copy.
        return [x for x in options if x is target.contiguous_axis or x not in target.axes]
    return options


def _read_as_vectors(kernel: Kernel, lanes: Axis | None) -> list[Access]:
    return [access for access in kernel.reads if lanes in access.axes]


def _written_as_vectors(kernel: Kernel, lanes: Axis | None) -> list[Access]:
    return [access for access in kernel.writes if lanes in access.axes]


def _fresh(access: Access, lanes: Axis | None) -> Access:
    axes = list(dict.fromkeys(access.axes))
    assert lanes is not None
    shape = tuple(axis.extent for axis in axes)
    buffer = Buffer(shape, access.dtype, inner=axes.index(lanes))
    buffer.mostly_zeros = access.buffer.mostly_zeros
    return Access(buffer, tuple(map(along, axes)))


def _elements(access: Access) -> Hashable:
    """The same for accesses of different kernels that cover the same elements in the same way."""
    steps = [([(axis.extent, step) for axis, step in i.terms], i.offset) for i in access.indices]
    return access.buffer, repr(steps), tuple(index.trips for index in access.indices)


def _wanted_layouts(kernels: Iterable[Kernel]) -> dict[Buffer, int]:
    """The layouts that let values flow into state and results with no transposing."""
    wanted: dict[Buffer, int] = {}
    for kernel in reversed(list(kernels)):
        for target in kernel.writes if kernel.statements[0].combine is None else ():
            inner = (
                wanted.get(target.buffer) if target.buffer.inner is None else target.buffer.inner
            )
            axis = target.indices[inner].axis if inner is not None and target.indices else None
            for access in kernel.reads:
                dimension = access.dimension_of(axis)
                if dimension is not None and len(access.axes) == len(kernel.axes):
                    wanted.setdefault(access.buffer, dimension)
    return wanted


def _keeps_zeros(value: Expression) -> bool:
    """Whether a value is likely to be zero wherever a sparse buffer that it reads is."""
    if isinstance(value, Access):
        return value.buffer.mostly_zeros
    if isinstance(value, Apply) and value.function in ("cast", "divide"):
        return _keeps_zeros(value.operands[0])
    return False
