"""Loop nests over buffers: the form that a Program takes between nodes and machine code."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from tailrace.engine import Dim, DType, Shape, Size, count

SMALLEST_MERGED_BATCH = 16  # A shorter dimension would make the units of a split too coarse.


@dataclass(eq=False)
class Axis:
    """A loop variable, from 0 up to `extent`."""

    extent: Dim
    # Its steps for each unit that tiles are measured in: more than 1 where rows are merged with
    # other dimensions, as in a convolution. Set when loops are labelled.
    scale: int = 1

    @property
    def units(self) -> Dim:
        return self.extent // self.scale


@dataclass(eq=False)
class Block:
    """The body of a loop or of a branch: kernels that run so many times, in turn.

    Each trip first needs the `condition`, if there is one, to hold what it `runs_if`.
    """

    trips: Dim
    reverse: bool = False
    condition: Buffer | None = None
    carried: frozenset[Buffer] = frozenset()
    runs_if: bool = True

    @property
    def lasting(self) -> frozenset[Buffer]:
        """The buffers that matter beyond the last kernel that reads them."""
        return self.carried | {self.condition} if self.condition else self.carried


class Index(NamedTuple):
    """A position along one dimension: a sum of multiples of loop variables, and an offset.

    Or else data decides it. Where that is out of range, nothing is stored and anything is loaded.
    """

    terms: tuple[tuple[Axis, Dim], ...] = ()  # Only a reshaping copy has symbolic multiples.
    offset: int = 0
    chosen: Expression | None = None
    trips: tuple[tuple[Block, int], ...] = ()  # More of the offset: multiples of trips' numbers.

    @property
    def is_shifted(self) -> bool:
        return bool(self.offset or self.trips)

    @property
    def axis(self) -> Axis | None:
        """The loop variable, if the position is just that."""
        plain = len(self.terms) == 1 and self.terms[0][1] == 1 and not self.is_shifted
        return self.terms[0][0] if plain else None

    def scaled(self, factor: Dim, offset: int = 0) -> Index:
        terms = tuple((axis, step * factor) for axis, step in self.terms)
        if isinstance(factor, Size):
            assert not self.is_shifted
            return Index(terms, offset)
        trips = tuple((block, step * factor) for block, step in self.trips)
        return Index(terms, self.offset * factor + offset, trips=trips)

    def plus(self, other: Index) -> Index:
        return Index(
            self.terms + other.terms, self.offset + other.offset, trips=self.trips + other.trips
        )


def along(axis: Axis) -> Index:
    return Index(((axis, 1),))


CHUNK = Axis(0)
"""Not a loop: the number of the share of the work that a thread is doing."""


class Role(enum.Enum):
    FEED = enum.auto()
    RESULT = enum.auto()
    CONSTANT = enum.auto()
    STATE = enum.auto()
    TEMPORARY = enum.auto()


@dataclass(eq=False)
class Buffer:
    """An array in memory, without its dimensions of length 1.

    Dimension `inner` is stored innermost, and the others in their order. Where it is None, the
    layout is still to be chosen.
    """

    shape: Shape
    dtype: DType
    role: Role = Role.TEMPORARY
    inner: int | None = None
    number: int = 0  # Which feed, result, constant array or piece of state it is.
    room: int | None = None  # The inner dimension's padded length, where that is state's.
    mostly_zeros: bool = False
    is_partial: bool = False  # Whether dimension 0 is the chunk: each has its own part of a sum.


class Access(NamedTuple):
    """An element of a buffer. As an expression, its value."""

    buffer: Buffer
    indices: tuple[Index, ...]

    @property
    def dtype(self) -> DType:
        return self.buffer.dtype

    @property
    def axes(self) -> tuple[Axis, ...]:
        found = [axis for index in self.indices for axis, _ in index.terms]
        for index in self.indices:
            if index.chosen is not None:
                found += axes_of(index.chosen)
        return tuple(found)

    @property
    def choices(self) -> list[Expression]:
        return [index.chosen for index in self.indices if index.chosen is not None]

    def dimension_of(self, axis: Axis | None) -> int | None:
        """The dimension that a loop walks from end to end, so that tiles of the two match."""
        if axis is None or self.axes.count(axis) != 1:
            return None
        for dimension, index in enumerate(self.indices):
            if index.terms and index.terms[0][0] is axis and not index.is_shifted:
                steps = [(x, n) for x, n in index.terms if isinstance(n, int)]
                if len(steps) < len(index.terms):
                    return None
                (_, step), *inner = steps
                reach = sum((x.extent - 1) * n if n > 0 else step for x, n in inner)
                is_batch = isinstance(axis.extent, Size) or (
                    dimension == 0 and axis.extent >= SMALLEST_MERGED_BATCH
                )
                covers = self.buffer.shape[dimension] == axis.extent * step
                if covers and isinstance(reach, int) and reach < step and (step == 1 or is_batch):
                    return dimension
        return None

    @property
    def contiguous_axis(self) -> Axis | None:
        """The loop whose steps are neighbours in memory."""
        if self.buffer.inner is None or not self.indices:
            return None
        terms = self.indices[self.buffer.inner].terms
        return next((a for a, step in terms if step == 1 and self.axes.count(a) == 1), None)


class Literal(NamedTuple):
    bits: bytes  # Not a number, so that 0.0 and -0.0 differ and NaN equals itself.
    dtype: DType


def zero_of(dtype: DType) -> Literal:
    return Literal(bytes(dtype.itemsize), dtype)


class Position(NamedTuple):
    """The value of an index or of a symbolic size."""

    of: Index | Size
    dtype: DType


class Apply(NamedTuple):
    function: str
    operands: tuple[Expression, ...]
    dtype: DType


Expression: TypeAlias = Access | Literal | Position | Apply


class Statement(NamedTuple):
    """Stores a value, or with `combine` folds it over the loops that the target leaves out.

    Without a target, the value is a condition that must hold.
    """

    target: Access | None
    value: Expression
    combine: str | None = None
    continues: bool = False  # Whether the fold starts from what an earlier one left in the target.


@dataclass(eq=False)
class Kernel:
    """Statements that run at every point of a nest of loops, with vectors along `lanes`."""

    axes: tuple[Axis, ...]
    statements: tuple[Statement, ...]
    lanes: Axis | None = None
    blocks: tuple[Block, ...] = ()  # Those that it lies in, from the outermost.

    @cached_property
    def reads(self) -> list[Access]:
        values = [s.value for s in self.statements] + [c for x in self.writes for c in x.choices]
        found = (part for value in values for part in parts(value))
        return list(dict.fromkeys(part for part in found if isinstance(part, Access)))

    @cached_property
    def writes(self) -> list[Access]:
        return [s.target for s in self.statements if s.target is not None]

    @cached_property
    def accesses(self) -> list[Access]:
        return [*self.reads, *self.writes]

    @cached_property
    def buffers(self) -> dict[Buffer, bool]:
        """Each buffer that it touches, and whether it writes to it."""
        return {x.buffer: False for x in self.reads} | {x.buffer: True for x in self.writes}

    @property
    def checks(self) -> bool:
        return any(s.target is None for s in self.statements)

    @property
    def folds_into_part(self) -> bool:
        """Whether its totals fill only some of a buffer, as a transposed convolution's do."""
        target, _, combine, _ = self.statements[0]
        if target is None or combine is None:
            return False
        return count(axis.extent for axis in target.axes) != count(target.buffer.shape)


@dataclass(eq=False)
class Transposition(Kernel):
    """A copy whose source is contiguous along another loop than its target."""


@dataclass(eq=False)
class Scattering(Kernel):
    """A kernel whose points may write to the same element, and so must keep their order."""


@dataclass(eq=False)
class Product(Kernel):
    """A matrix product. Its last loops are the rows, the columns and the one that is summed.

    Any before those are further rows, further summed loops, or else a batch.

    With lanes along the summed loop, each result is a dot product. Otherwise one factor is read
    as vectors and the other as scalars, and the statements after the first (the epilogue) use
    each finished result while it is still in a register.
    """

    @property
    def depth(self) -> Axis:
        return self.axes[-1]

    @property
    def result(self) -> Access:
        return self.writes[0]

    @property
    def factors(self) -> tuple[Access, Access]:
        value = self.statements[0].value
        assert isinstance(value, Apply)
        left, right = value.operands
        assert isinstance(left, Access) and isinstance(right, Access)
        return left, right

    def akin(self, axis: Axis) -> tuple[Axis, ...]:
        """The loops that play the same part as this one, which together count as one loop."""
        sides = [access.axes for access in (*self.factors, self.result)]
        return tuple(x for x in self.axes if all((x in side) == (axis in side) for side in sides))

    @cached_property
    def summed(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in self.axes if axis not in self.result.axes)

    def rows(self, lanes: Axis | None) -> tuple[Axis, ...]:
        """The loops that the rows of a register tile are taken from."""
        row, scalars, *_ = self.oriented(lanes)
        may_skip = scalars.buffer.mostly_zeros and len(self.summed) == 1
        return (row,) if lanes is self.depth or may_skip else self.akin(row)

    def batch(self, lanes: Axis | None) -> list[Axis]:
        return [x for x in self.axes[:-3] if x not in (*self.rows(lanes), *self.summed)]

    def oriented(self, lanes: Axis | None) -> tuple[Axis, Access, Axis, Access]:
        """Each outer loop with its factor, such that the second pair has the lanes."""
        (rows, columns), (left, right) = self.axes[-3:-1], self.factors
        return (columns, right, rows, left) if lanes is rows else (rows, left, columns, right)


def parts(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, Apply):
        for operand in dict.fromkeys(expression.operands):
            yield from parts(operand)
    elif isinstance(expression, Access):
        for choice in expression.choices:
            yield from parts(choice)


def axes_of(expression: Expression) -> Collection[Axis]:
    found: dict[Axis, None] = {}
    for part in parts(expression):
        if isinstance(part, Access):
            found.update(dict.fromkeys(part.axes))
        elif isinstance(part, Position) and isinstance(part.of, Index):
            found.update(dict.fromkeys(axis for axis, _ in part.of.terms))
    return found


def substituted(
    statements: Iterable[Statement],
    accesses: Mapping[Access, Access] = {},
    axes: Mapping[Axis, Axis] = {},
) -> tuple[Statement, ...]:
    """The statements with some accesses, or some loop variables, in place of others."""

    def index(old: Index) -> Index:
        terms = tuple((axes.get(axis, axis), step) for axis, step in old.terms)
        return Index(terms, old.offset, old.chosen and expression(old.chosen), old.trips)

    def access(old: Access) -> Access:
        return accesses.get(old) or Access(old.buffer, tuple(map(index, old.indices)))

    def expression(old: Expression) -> Expression:
        if isinstance(old, Access):
            return access(old)
        if isinstance(old, Apply):
            return old._replace(operands=tuple(map(expression, old.operands)))
        if isinstance(old, Position) and isinstance(old.of, Index):
            return old._replace(of=index(old.of))
        return old

    return tuple(
        s._replace(target=s.target and access(s.target), value=expression(s.value))
        for s in statements
    )


def conflicts(first: Kernel, second: Kernel) -> set[Buffer]:
    """The buffers that make the order of two kernels matter."""
    ours, theirs = first.buffers, second.buffers
    if ours.keys().isdisjoint(theirs):
        return set()
    return {x for x, writes in ours.items() if x in theirs and (writes or theirs[x])}
