"""Static shapes, as TensorFlow 1 shows them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, overload

from tailrace import engine


def _known_only(function: Callable[[int, int], Any]) -> Callable[[Dimension, Any], Any]:
    """A method that gives None if either length is unknown, and leaves strangers to themselves."""

    def method(self: Dimension, other: Any) -> Any:
        try:
            theirs = Dimension(other).value
        except (TypeError, ValueError):
            return NotImplemented
        return None if self.value is None or theirs is None else function(self.value, theirs)

    return method


def _arithmetic(function: Callable[[int, int], int]) -> Callable[[Dimension, Any], Any]:
    compute = _known_only(function)

    def method(self: Dimension, other: Any) -> Any:
        result = compute(self, other)
        return result if result is NotImplemented else Dimension(result)

    return method


class Dimension:
    """One length of a static shape; its `value` is None if that is unknown."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        if isinstance(value, Dimension):
            value = value.value
        elif value is not None:
            if int(value) != value and not isinstance(value, str):
                raise ValueError(f"a length must be a whole number, not {value!r}")
            value = int(value)
            if value < 0:
                raise ValueError(f"a length cannot be negative, but got {value}")
        self.value: int | None = value

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("this length is unknown until the graph runs: use tf.shape")
        return self.value

    def is_compatible_with(self, other: Any) -> bool:
        theirs = Dimension(other).value
        return self.value is None or theirs is None or self.value == theirs

    def assert_is_compatible_with(self, other: Any) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"the lengths {self} and {other} are not compatible")

    def merge_with(self, other: Any) -> Dimension:
        self.assert_is_compatible_with(other)
        return Dimension(other) if self.value is None else self

    __eq__, __ne__ = _known_only(operator.eq), _known_only(operator.ne)
    __lt__, __le__ = _known_only(operator.lt), _known_only(operator.le)
    __gt__, __ge__ = _known_only(operator.gt), _known_only(operator.ge)
    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(lambda a, b: b - a)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(lambda a, b: b % a)
    __floordiv__, __rfloordiv__ = _arithmetic(operator.floordiv), _arithmetic(lambda a, b: b // a)
    __div__ = __floordiv__  # Python 2's `/`.


class TensorShape:
    """A list of Dimensions, or None for `dims` if even the rank is unknown."""

    __slots__ = ("dims",)

    def __init__(self, dims: Any) -> None:
        if isinstance(dims, TensorShape):
            dims = dims.dims
        elif dims is not None:
            try:
                listed = iter(dims)
            except TypeError:
                listed = iter([dims])
            dims = [Dimension(dim) for dim in listed]
        self.dims: list[Dimension] | None = dims

    @classmethod
    def from_engine(cls, shape: engine.Shape | None) -> TensorShape:
        return cls(shape and [dim if isinstance(dim, int) else None for dim in shape])

    def to_engine(self) -> engine.Shape | None:
        if self.dims is None:
            return None
        return tuple(engine.UNKNOWN if dim.value is None else dim.value for dim in self.dims)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        if self.dims is None:
            return "<unknown>"
        return f"({', '.join(map(str, self.dims))}{',' if len(self.dims) == 1 else ''})"

    @property
    def rank(self) -> int | None:
        return None if self.dims is None else len(self.dims)

    ndims = rank

    def _listed(self) -> list[Dimension]:
        if self.dims is None:
            raise ValueError("this shape's rank is unknown until the graph runs: use tf.shape")
        return self.dims

    def __len__(self) -> int:
        return len(self._listed())

    def __iter__(self) -> Iterator[Dimension]:
        return iter(self._listed())

    def __bool__(self) -> bool:
        return self.dims is not None

    @overload
    def __getitem__(self, key: int) -> Dimension: ...
    @overload
    def __getitem__(self, key: slice) -> TensorShape: ...
    def __getitem__(self, key: int | slice) -> Dimension | TensorShape:
        if not isinstance(key, slice):
            return Dimension(None) if self.dims is None else self.dims[key]
        if self.dims is not None:
            return TensorShape(self.dims[key])
        start, stop = key.start or 0, -1 if key.stop is None else key.stop
        return TensorShape(None if min(start, stop) < 0 else ([None] * stop)[key])

    def __eq__(self, other: object) -> bool:
        try:
            return self.dims == TensorShape(other).dims
        except (TypeError, ValueError):
            return NotImplemented

    def __add__(self, other: Any) -> TensorShape:
        return self.concatenate(other)

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape(other).concatenate(self)

    def as_list(self) -> list[Any]:
        return [dim.value for dim in self._listed()]

    def is_fully_defined(self) -> bool:
        return engine.is_static(self.to_engine())

    def assert_is_fully_defined(self) -> None:
        if not self.is_fully_defined():
            raise ValueError(f"the shape {self} is not fully defined")

    def num_elements(self) -> int | None:
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def concatenate(self, other: Any) -> TensorShape:
        theirs = TensorShape(other).dims
        return TensorShape(None if self.dims is None or theirs is None else self.dims + theirs)

    def merge_with(self, other: Any) -> TensorShape:
        other = TensorShape(other)
        try:
            return self.from_engine(engine.unify_shapes(self.to_engine(), other.to_engine()))
        except engine.ShapeError:
            raise ValueError(f"the shapes {self} and {other} are not compatible") from None

    def is_compatible_with(self, other: Any) -> bool:
        other = TensorShape(other)
        if self.dims is None or other.dims is None:
            return True
        return self.rank == other.rank and all(map(Dimension.is_compatible_with, self, other))

    def assert_is_compatible_with(self, other: Any) -> None:
        self.merge_with(other)

    def most_specific_compatible_shape(self, other: Any) -> TensorShape:
        other = TensorShape(other)
        if self.dims is None or self.rank != other.rank:
            return TensorShape(None)
        return TensorShape([a if a == b else None for a, b in zip(self, other, strict=True)])

    def with_rank(self, rank: int) -> TensorShape:
        self.assert_has_rank(rank)
        return self.merge_with([None] * rank)

    def with_rank_at_least(self, rank: int) -> TensorShape:
        return self._require_rank(operator.ge, rank, "at least ")

    def with_rank_at_most(self, rank: int) -> TensorShape:
        return self._require_rank(operator.le, rank, "at most ")

    def assert_has_rank(self, rank: int) -> None:
        self._require_rank(operator.eq, rank, "")

    def assert_same_rank(self, other: Any) -> None:
        if (rank := TensorShape(other).rank) is not None:
            self.assert_has_rank(rank)

    def _require_rank(self, fits: Callable[[int, int], bool], rank: int, bound: str) -> TensorShape:
        if self.rank is not None and not fits(self.rank, rank):
            raise ValueError(f"the shape {self} must have rank {bound}{rank}")
        return self
