"""A tensor that is zero but for some of its rows, as the gradient of an embedding is."""

from __future__ import annotations

from typing import Any, NamedTuple

from tailrace import engine
from tailrace.engine import Array, Node, Type

from .building import apply, constant_value, convert_to_tensor
from .op_types import define
from .operation import Tensor
from .operators import Symbolic
from .shapes import TensorShape


class IndexedSlicesValue(NamedTuple):
    values: Array
    indices: Array
    dense_shape: Array | None = None


@define("Densify", "values indices:index shape:index", types=lambda x, *_: Type(x.dtype, None))
def _densify(values: Node, indices: Node, shape: Node) -> Node:
    zeros = engine.full(engine.from_vector(shape), 0, values.dtype)
    return engine.scatter_add(zeros, indices, values)


class IndexedSlices(Symbolic):
    """Rows with the same index add up. An operation that is given this gets the whole tensor."""

    device = ""

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values, self.indices = convert_to_tensor(values), convert_to_tensor(indices)
        self.dense_shape = None if dense_shape is None else convert_to_tensor(dense_shape)
        self.graph, self.dtype = self.values.graph, self.values.dtype
        self.name, self.op = self.values.name, self.values.op

    def with_values(self, values: Any) -> IndexedSlices:
        return IndexedSlices(values, self.indices, self.dense_shape)

    def parts(self) -> list[Tensor]:
        return [x for x in (self.values, self.indices, self.dense_shape) if x is not None]

    @property
    def shape(self) -> TensorShape:
        return TensorShape(constant_value(self.dense_shape))

    def as_tensor(self) -> Tensor:
        if self.dense_shape is None:
            raise ValueError(f"{self!r} needs a dense_shape to be used as a tensor")
        return apply("Densify", None, *self.parts())

    def as_graph_element(self) -> Tensor:
        return self.values

    def __repr__(self) -> str:
        return f"IndexedSlices(indices={self.indices}, values={self.values})"


def stored_values(x: Any) -> Any:
    """As in TensorFlow, the rows of a sparse gradient count one by one, even with equal indices."""
    return x.values if isinstance(x, IndexedSlices) else x


def stored_as(x: Any, values: Tensor) -> Any:
    """New values in the form of `x`: a gradient that stays sparse moves only its own rows."""
    return x.with_values(values) if isinstance(x, IndexedSlices) else values
