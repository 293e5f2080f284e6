"""A convolution as a product whose factors are read where they lie, with no copy of the windows.

The lanes run along the channels that the result has. Where those are too few to fill them, or the
padding would be most of the work, the caller falls back on a product of windows.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from tailrace import engine
from tailrace.engine import Node

from .indices import Indices, element, loops_over, under_window
from .kernels import Access, Apply, Expression, Index, Product, Statement
from .sources import Source, Sources, loaded, temporary

FEWEST_CHANNELS = 8
SHORTEST_SKIPPED, FEWEST_SKIPPING = 128, 24
MOST_WASTE = 1.35  # Terms that are computed, for each that is needed.


def pays_to_skip(filter: Node) -> bool:
    """Whether to copy the windows is worth it, so that a product can skip a response's zeros."""
    *window, outputs = engine.concrete(filter.shape)
    return math.prod(window) >= SHORTEST_SKIPPED and outputs >= FEWEST_SKIPPING


def convolve_in_place(sources: Sources, node: Node) -> Source | None:
    image, filter, response = engine.sides(node)
    has_rows, has_depth = (engine.count(x.shape[:-1]) != 1 for x in (response, filter))
    if node.dtype.kind != "f" or engine.resolve(node.shape[-1], ()) < FEWEST_CHANNELS:
        return None
    if node.primitive is engine.TRANSPOSED_CONVOLUTION:
        return _transposed(sources, node) if has_rows else None
    if not (has_rows and has_depth):
        return None
    padded = _padded(sources, image, node.attrs["padding"])
    (row, *places, output), (*window, input) = map(_indices, (response.shape, filter.shape[:-1]))
    positions, taps, buffer = [row, *places], [*window, input], temporary(node)
    outer, summed = (positions, taps) if node is response else (taps, positions)
    factors = [
        padded.at(under_window(node, [*positions, *taps])),
        sources.in_buffer(node.inputs[1]).at([*summed, output]),
    ]
    _multiply(
        sources, element(buffer, node.shape, [*outer, output]), factors, outer, output, summed
    )
    return loaded(buffer, node.shape)


class _Phase(NamedTuple):
    """Every `stride`-th position of an image along one axis. They all meet the same taps."""

    first: int
    positions: int
    taps: range  # Falling, so that the places that they meet rise.
    first_place: int
    place_step: int

    @property
    def last_place(self) -> int:
        return self.first_place + self.positions - 1 + (len(self.taps) - 1) * self.place_step


def _phases(size: int, window: int, stride: int, dilation: int, before: int) -> list[_Phase]:
    phases = []
    for first in range(min(stride, size)):
        taps = range((first + before) % stride, window, stride)[::-1]
        first_place = (first + before - taps.start * dilation) // stride
        phases.append(_Phase(first, len(range(first, size, stride)), taps, first_place, dilation))
    return phases


def _transposed(sources: Sources, node: Node) -> Source | None:
    """Each phase is a plain convolution of the response, with some of the filter's taps."""
    image, filter, response = engine.sides(node)
    sizes, places = (engine.concrete(x.shape[1:-1]) for x in (image, response))
    window = engine.concrete(filter.shape[:-2])
    strides, dilations = node.attrs["strides"], node.attrs["dilations"]
    befores = [before for before, _ in node.attrs["padding"]]
    is_regular = all(
        k >= s and n >= 2 * s and 1 in (s, d)
        for k, s, d, n in zip(window, strides, dilations, sizes, strict=True)
    )
    if not is_regular or math.prod(sizes) > MOST_WASTE * math.prod(places) * math.prod(strides):
        return None
    axes = list(map(_phases, sizes, window, strides, dilations, befores))
    if response.shape[-1] == 1 and all(min(len(x.taps) for x in axis) == 1 for axis in axes):
        return None  # A phase would have nothing to sum over.
    margins = [
        (max(0, *(-x.first_place for x in axis)), max(0, *(x.last_place + 1 - n for x in axis)))
        for axis, n in zip(axes, places, strict=True)
    ]
    padded, weights = _padded(sources, response, margins), sources.in_buffer(filter)
    buffer = temporary(node)
    for phases in itertools.product(*axes):
        row, *positions, input = _indices(
            (image.shape[0], *(x.positions for x in phases), image.shape[-1])
        )
        *numbers, output = _indices((*(len(x.taps) for x in phases), response.shape[-1]))
        at, under, taps = [], [], []
        for axis, (phase, position, number) in enumerate(
            zip(phases, positions, numbers, strict=True)
        ):
            at.append(position.scaled(strides[axis], phase.first))
            under.append(
                position.plus(number.scaled(phase.place_step, phase.first_place + margins[axis][0]))
            )
            taps.append(number.scaled(phase.taps.step, phase.taps.start))
        factors = [padded.at([row, *under, output]), weights.at([*taps, input, output])]
        target = element(buffer, node.shape, [row, *at, input])
        _multiply(sources, target, factors, [row, *positions], input, [*numbers, output])
    return loaded(buffer, node.shape)


def _indices(shape: engine.Shape) -> list[Index]:
    return loops_over(shape)[1]


def _padded(sources: Sources, x: Node, margins: Sequence[tuple[int, int]]) -> Source:
    """Padded anew for each use, it is only ever held a tile at a time."""
    if not any(map(any, margins)):
        return sources.in_buffer(x)
    margins = [(0, 0), *margins, (0, 0)]
    shape = engine.padded_lengths(x.shape, tuple(margins))
    buffer = sources.zeros(shape, x.dtype)
    axes, indices = loops_over(x.shape)
    moved = [index.scaled(1, before) for index, (before, _) in zip(indices, margins, strict=True)]
    sources.emit(axes, element(buffer, shape, moved), sources.sources[x].at(indices))
    return loaded(buffer, shape)


def _multiply(
    sources: Sources,
    target: Access,
    factors: Sequence[Expression],
    rows: Indices,
    column: Index,
    summed: Indices,
) -> None:
    (*outer_rows, row), (*outer_summed, depth) = (
        [index.axis for index in indices if index.axis] for indices in (rows, summed)
    )
    assert column.axis
    statement = Statement(target, Apply("multiply", tuple(factors), target.dtype), "add")
    axes = (*outer_rows, *outer_summed, row, column.axis, depth)
    sources.kernels.append(Product(axes, (statement,)))
