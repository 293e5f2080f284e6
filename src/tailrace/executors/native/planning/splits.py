"""The ways in which kernels may be cut up for threads and tiles.

Loops that walk the same dimension of some buffer have one label: the batch, or a layer's width.
A strategy is an order of labels, and each kernel splits its first-ranked loop.

With the batch first, that is the schedule by rows: a tile of examples goes forward and backward
while in cache. With weights first, it is the schedule by slabs: each thread keeps to its own
rows of every weight matrix.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from tailrace.engine import Size

from .costs import L1_BYTES, Costs
from .kernels import Axis, Kernel, Role, Scattering

SHORTEST_SPLIT, SHORTEST_SLAB = 32, 96


class Strategy(NamedTuple):
    ranking: tuple[Hashable, ...]
    # No order of labels suits both halves of an autoencoder: one's rows are the other's columns.
    exceptions: Mapping[Kernel, Axis]


def label_axes(kernels: Sequence[Kernel]) -> dict[Axis, Hashable]:
    """Also sets each loop's scale, such that those with one label have as many units."""
    parents: dict[Hashable, Hashable] = {}

    def root(item: Hashable) -> Hashable:
        while (parent := parents.setdefault(item, item)) != item:
            parents[item] = item = parents[parent]
        return item

    for kernel in kernels:
        for axis in kernel.axes:
            if isinstance(axis.extent, Size):
                parents[root(axis)] = root(Size(*axis.extent.symbols))
            for access in kernel.accesses:
                if (dimension := access.dimension_of(axis)) is not None:
                    parents[root(axis)] = root((access.buffer, dimension))
    labels = {axis: root(axis) for kernel in kernels for axis in kernel.axes}
    units: dict[Hashable, int] = defaultdict(int)
    for axis, label in labels.items():
        units[label] = math.gcd(units[label], axis.extent if isinstance(axis.extent, int) else 1)
    for axis, label in labels.items():
        axis.scale = (
            axis.extent.factor if isinstance(axis.extent, Size) else axis.extent
        ) // units[label]
    return labels


def strategies(
    kernels: Sequence[Kernel], labels: dict[Axis, Hashable], costs: Costs
) -> list[Strategy]:
    """A few orders of the labels that are long enough to split."""
    lengths = {
        label: costs.length(axis.units)
        for axis, label in labels.items()
        if not isinstance(axis.extent, int) or axis.extent >= SHORTEST_SPLIT
    }
    weights, passing, largest = Counter[Hashable](), Counter[Hashable](), Counter[Hashable]()
    outermost: list[Hashable] = []
    for access in (access for kernel in kernels for access in kernel.accesses):
        size = costs.touched(access)
        is_state = access.buffer.role is Role.STATE and not access.choices
        for axis in (axis for axis in access.axes if labels[axis] in lengths):
            (weights if is_state else passing)[labels[axis]] += size
            largest[labels[axis]] = max(largest[labels[axis]], size)
            if is_state and axis is not access.contiguous_axis and size > L1_BYTES:
                outermost.append(labels[axis])
    rows = sorted((x for x in lengths if not weights[x]), key=lambda x: -passing[x])
    columns = sorted(weights, key=lambda x: (-weights[x], -lengths[x]))
    slabs = [x for x in outermost if lengths[x] >= SHORTEST_SLAB and 2 * weights[x] > largest[x]]
    orders = [rows + columns, slabs + rows + columns, slabs + columns + rows, columns + rows]
    rankings = list(dict.fromkeys(tuple(dict.fromkeys(order)) for order in orders))
    found = [Strategy(ranking, {}) for ranking in rankings]
    owned = {k: x for k, x in _weight_rows(kernels, costs).items() if labels[x] in slabs}
    for ranking in (x for x in rankings if slabs and x[0] == slabs[0]):
        exceptions = {
            kernel: axis
            for kernel, axis in owned.items()
            if any(labels[x] in ranking[: ranking.index(labels[axis])] for x in kernel.axes)
        }
        found += [Strategy(ranking, exceptions)] if exceptions else []
    return found


def _weight_rows(kernels: Sequence[Kernel], costs: Costs) -> dict[Kernel, Axis]:
    """The loop that walks down a large weight matrix, or its gradient, in each kernel with one."""
    rows = {
        buffer: 1 - buffer.inner
        for kernel in kernels
        for buffer in kernel.buffers
        if buffer.role is Role.STATE and len(buffer.shape) == 2 and buffer.inner is not None
        if costs.bytes(buffer) > L1_BYTES
    }
    found: dict[Kernel, Axis] = {}
    for kernel in (*reversed(kernels), *kernels):
        walking = (x.indices[rows[x.buffer]].axis for x in kernel.accesses if x.buffer in rows)
        if (axis := next(walking, None)) and not isinstance(kernel, Scattering):
            found.setdefault(kernel, axis)
            for access in kernel.accesses:
                dimension = access.dimension_of(axis)
                if dimension is not None and len(access.indices) == len(kernel.axes) == 2:
                    rows.setdefault(access.buffer, dimension)
    return found
