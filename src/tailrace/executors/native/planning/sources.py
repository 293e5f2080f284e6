"""What translation works with: each node as a function from indices to an expression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tailrace import engine
from tailrace.engine import Node, Shape

from ..support import without_ones
from .indices import Indices, broadcast_indices, element, loops_over
from .kernels import Access, Axis, Buffer, Expression, Kernel, Statement, zero_of


class Source(NamedTuple):
    at: Callable[[Indices], Expression]
    size: int = 0  # How many operations and views lie between this and memory.
    computes: bool = False
    is_uniform: bool = False  # Whether it is the same at all indices.
    is_buffer: bool = False  # Whether its indices are a buffer's own.


def temporary(node: Node) -> Buffer:
    return Buffer(without_ones(node.shape), node.dtype)


def loaded(buffer: Buffer, shape: Shape) -> Source:
    return Source(
        lambda at: element(buffer, shape, at), is_uniform=not buffer.shape, is_buffer=True
    )


class Sources:
    """The source of each node so far, and the kernels that fill the buffers that they read."""

    def __init__(self) -> None:
        self.kernels: list[Kernel] = []
        self.sources: dict[Node, Source] = {}
        self.homes: dict[Node, Source] = {}  # Where a node must end up, and so may as well be kept.

    def emit(self, axes: Sequence[Axis], target: Access | None, value: Expression) -> None:
        self.kernels.append(Kernel(tuple(axes), (Statement(target, value),)))

    def write(self, shape: Shape, source: Source, place: Source) -> None:
        axes, indices = loops_over(shape)
        target, value = place.at(indices), source.at(indices)
        assert isinstance(target, Access)
        if target != value:
            self.emit(axes, target, value)

    def copy(self, shape: Shape, source: Source, target: Buffer) -> None:
        self.write(shape, source, loaded(target, shape))

    def store(self, node: Node) -> Source:
        """Compute a node into a buffer, which all its later users read."""
        place = self.homes.pop(node, None) or loaded(temporary(node), node.shape)
        self.write(node.shape, self.sources[node], place)
        self.sources[node] = place
        return place

    def in_buffer(self, x: Node) -> Source:
        """`x` under a buffer's own indices, which it is stored for unless it has them."""
        return self.sources[x] if self.sources[x].is_buffer else self.store(x)

    def computed(self, x: Node) -> Source:
        """`x` with its arithmetic done, so that to read it again costs only the load."""
        return self.store(x) if self.sources[x].computes else self.sources[x]

    def zeros(self, shape: Shape, dtype: engine.DType) -> Buffer:
        buffer = Buffer(without_ones(shape), dtype)
        self.copy(shape, Source(lambda indices: zero_of(dtype)), buffer)
        return buffer

    def view(self, x: Node, locate: Callable[[Indices], Indices]) -> Source:
        source = self.sources[x]
        return Source(
            lambda at: source.at(locate(at)), source.size + 1, source.computes, source.is_uniform
        )

    def repeated(self, x: Node, shape: Shape) -> Source:
        """`x`, broadcast. Its arithmetic is done first, rather than once for each repeat."""
        source = self.sources[x]
        is_smaller = engine.count(x.shape) != engine.count(shape)
        if source.computes and not source.is_uniform and is_smaller:
            self.store(x)
        return self.view(x, lambda indices: broadcast_indices(x.shape, indices))
