"""A tensor given by the coordinates and the values of some of its elements."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tailrace import engine
from tailrace.engine import Node

from .building import apply, convert_to_tensor
from .defaults import default_session
from .dtypes import int64
from .op_types import define
from .operation import Tensor
from .refusals import either
from .scopes import name_scope
from .shapes import TensorShape

if TYPE_CHECKING:
    from ..runtime.session import Session

__all__ = ["SparseTensor", "SparseTensorValue", "convert_to_tensor_or_sparse_tensor"]


class SparseTensorValue(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


@define("ElementsAt", "dense indices:index shape:index")
def _elements_at(dense: Node, indices: Node, shape: Node) -> Node:
    """Those of a tensor that is broadcast to the shape."""
    positions = engine.full([engine.length(indices, 0)], 0, engine.INDEX)
    for axis, size in enumerate(map(engine.as_node, engine.lengths(dense)), -dense.rank):
        column = engine.length(shape, 0) + axis
        wanted = engine.take(shape, 0, column, 1)
        fits = engine.EQUAL(size, wanted) | engine.EQUAL(size, 1)
        dense = engine.check(dense, fits, "cannot broadcast the length {} to {}", size, wanted)
        coordinate = engine.squeeze(engine.take(indices, 1, column, 1), 1)
        positions = positions * size + engine.SELECT(size > 1, coordinate, 0)
    return engine.gather(engine.reshape(dense, [engine.element_count(dense)]), positions)


class SparseTensor:
    """Three tensors, which are fed and fetched together. No dense operation takes it."""

    __array_ufunc__ = None

    def __init__(
        self, indices: Any, values: Any, dense_shape: Any = None, shape: Any = None
    ) -> None:
        """`shape` is the spelling from before 1.0."""
        dense_shape = either(dense_shape=dense_shape, shape=shape)
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self.indices = convert_to_tensor(indices, int64, "indices")
            self.values = convert_to_tensor(values, name="values")
            self.dense_shape = convert_to_tensor(dense_shape, int64, "dense_shape")
        shapes = [x.shape for x in self.parts()]
        counts = shapes[1].with_rank(1).concatenate(shapes[2].with_rank(1))
        if not shapes[0].is_compatible_with(counts):
            raise ValueError(
                "a SparseTensor needs a row of indices for each value and a column for each axis, "
                "but the shapes of its parts are {}, {} and {}".format(*shapes)
            )
        self.graph, self.dtype, self.op = self.values.graph, self.values.dtype, self.values.op

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        given = sparse_tensor_value
        if not isinstance(given, SparseTensor | SparseTensorValue):
            raise TypeError(f"expected a SparseTensor or a SparseTensorValue, but got {given!r}")
        return cls(given.indices, given.values, given.dense_shape)

    def parts(self) -> list[Tensor]:
        return [self.indices, self.values, self.dense_shape]

    def with_values(self, values: Any) -> SparseTensor:
        return SparseTensor(self.indices, values, self.dense_shape)

    @property
    def shape(self) -> TensorShape:
        known = self.dense_shape.node.known
        if known is not None:
            return TensorShape.from_engine(tuple(known.tolist()))
        rank = self.dense_shape.shape.with_rank(1).as_list()[0]
        return TensorShape(None if rank is None else [None] * rank)

    def get_shape(self) -> TensorShape:
        return self.shape

    def _opposite(self, dense: Any) -> Tensor:
        """The element of a dense tensor that goes with each value."""
        with self.graph.as_default():
            dense = convert_to_tensor(dense, self.dtype)
        return apply("ElementsAt", None, dense, self.indices, self.dense_shape)

    def __mul__(self, dense: Any) -> SparseTensor:
        return self.with_values(self.values * self._opposite(dense))

    def __truediv__(self, dense: Any) -> SparseTensor:
        return self.with_values(self.values / self._opposite(dense))

    def eval(
        self, feed_dict: Mapping[Any, Any] | None = None, session: Session | None = None
    ) -> Any:
        return (session or default_session()).run(self, feed_dict)

    def __repr__(self) -> str:
        return "SparseTensor(indices={}, values={}, dense_shape={})".format(*self.parts())


def convert_to_tensor_or_sparse_tensor(
    value: Any, dtype: Any = None, name: str | None = None
) -> Tensor | SparseTensor:
    if not isinstance(value, SparseTensor | SparseTensorValue):
        return convert_to_tensor(value, dtype, name)
    sparse = value if isinstance(value, SparseTensor) else SparseTensor.from_value(value)
    convert_to_tensor(sparse.values, dtype)
    return sparse
