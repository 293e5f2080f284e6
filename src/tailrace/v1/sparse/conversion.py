"""Ways into and out of the sparse form."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import INDEX, Node, Type

from ..framework import (
    Symbolic,
    Tensor,
    TensorShape,
    apply,
    convert_to_tensor,
    define,
    dtypes,
    name_scope,
)
from ..framework.sparse_tensor import SparseTensor
from ..ops.casting import cast
from ..ops.creation import placeholder, zeros, zeros_like
from ..ops.elementwise import not_equal
from ..ops.indexing import gather_nd, where
from ..ops.joining import concat
from ..ops.shaping import shape as shape_of
from ..ops.shaping import with_rank
from .coordinates import flattened, sparse_argument

__all__ = ["sparse_placeholder", "sparse_tensor_to_dense", "sparse_to_dense", "sparse_to_indicator"]


def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    def named(part: str) -> str | None:
        return name and f"{name}/{part}"

    if not isinstance(shape, Symbolic):
        static = TensorShape(shape)
        if static.is_fully_defined():
            shape = np.array(static.as_list(), np.int64)
        else:
            shape = placeholder(dtypes.int64, [static.rank], named("shape"))
    shape = convert_to_tensor(shape, dtypes.int64, named("shape"))
    values = placeholder(dtype, [None], named("values"))
    indices = placeholder(dtypes.int64, [None, shape.shape[0]], named("indices"))
    return SparseTensor(indices, values, shape)


def _dense_type(indices: Node, shape: Node, values: Node, *_: Node, **__: Any) -> Type:
    rank = with_rank(shape, 1).shape[0]
    return Type(
        values.dtype,
        engine.shape_from(engine.from_vector(shape)) if isinstance(rank, int) else None,
    )


@define(
    "SparseToDense",
    "sparse_indices:index output_shape:index sparse_values default_value",
    types=_dense_type,
)
def _to_dense(
    indices: Node, shape: Node, values: Node, default: Node, *, validate_indices: bool
) -> Node:
    """Each element is looked up among the values, which suits strings and booleans too."""
    if indices.rank < 2:
        indices = engine.reshape(indices, [engine.element_count(indices), 1])
    positions, dims = flattened(indices, shape)
    count = engine.length(positions, 0)
    numbers = engine.iota(count, INDEX)
    if validate_indices:
        rises = engine.GATHER(positions, engine.MAXIMUM(numbers - 1, 0)) < positions
        problem = "indices[{}] is repeated or out of order: use tf.sparse_reorder"
        positions = engine.check(positions, rises | (numbers < 1), problem, numbers)
    choices = engine.concat(
        [engine.reshape(with_rank(default, 0), [1]), engine.broadcast(values, [count])], 0
    )
    chosen = engine.SCATTER(engine.full([engine.total(dims)], 0, INDEX), positions, numbers + 1)
    return engine.reshape(engine.GATHER(choices, chosen), dims)


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """One value may stand for all of them."""
    given = sparse_indices, output_shape, sparse_values, default_value
    return apply("SparseToDense", name, *given, validate_indices=validate_indices)


def sparse_tensor_to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    indices, values, shape = sparse_argument(sp_input).parts()
    if default_value is None:
        with values.graph.as_default():
            default_value = zeros([], values.dtype)
    return sparse_to_dense(indices, shape, values, default_value, validate_indices, name)


def sparse_to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Tensor:
    """Booleans whose last axis says which ids are among the values."""
    indices, ids, shape = sparse_argument(sp_input).parts()
    with name_scope(name, "SparseToIndicator", [ids]) as scope:
        indices = concat([indices[:, :-1], cast(ids, dtypes.int64)[:, None]], 1)
        shape = concat([shape[:-1], cast([vocab_size], dtypes.int64)], 0)
        return sparse_to_dense(indices, shape, True, False, False, scope)


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    with name_scope(name, "dense_to_sparse", [tensor]):
        tensor = convert_to_tensor(tensor)
        indices = where(not_equal(tensor, zeros_like(tensor)))
        return SparseTensor(
            indices, gather_nd(tensor, indices), shape_of(tensor, None, dtypes.int64)
        )
