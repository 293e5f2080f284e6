"""Sums and products of sparse tensors. None of them makes its operand dense."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import UNKNOWN, Node, Type

from ..framework import Tensor, apply, define, either, integers, name_scope
from ..framework.sparse_tensor import SparseTensor, SparseTensorValue
from ..ops.elementwise import abs as magnitude
from ..ops.joining import concat
from ..ops.products import matmul
from ..ops.segments import unsorted_segment_sum
from ..ops.shaping import size, with_rank
from ..ops.sorting import unique_with_counts
from .arrangement import sparse_reorder, sparse_retain
from .coordinates import PARTS, columns, dense_type, flattened, places, sparse_argument, unflattened

__all__ = ["sparse_add", "sparse_matmul", "sparse_reduce_sum", "sparse_tensor_dense_matmul"]


@define("SparseTensorDenseMatMul", f"{PARTS} b")
def _matmul(indices: Node, values: Node, shape: Node, b: Node, **attrs: bool) -> Node:
    order = -1 if attrs["adjoint_a"] else 1
    coordinates, dims = columns(indices, engine.expect_shape(shape, (2,)))
    (rows, inner), (height, depth) = coordinates[::order], dims[::order]
    b = engine.swap_last_axes(with_rank(b, 2)) if attrs["adjoint_b"] else with_rank(b, 2)
    sides = engine.as_node(depth), engine.as_node(engine.length(b, 0))
    b = engine.check(b, engine.EQUAL(*sides), "cannot multiply {} columns by {} rows", *sides)
    terms = engine.GATHER(b, inner) * engine.expand_dims(with_rank(values, 1), 1)
    return engine.SCATTER_ADD(engine.full([height, engine.length(b, 1)], 0, b.dtype), rows, terms)


def sparse_tensor_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    parts, attrs = sparse_argument(sp_a).parts(), {"adjoint_a": adjoint_a, "adjoint_b": adjoint_b}
    with name_scope(name, "SparseTensorDenseMatMul", parts):
        return apply("SparseTensorDenseMatMul", None, *parts, b, **attrs)


def sparse_matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Despite its name this takes dense tensors, with hints that they hold many zeros."""
    return matmul(a, b, transpose_a, transpose_b, name=name or "SparseMatMul")


@define("SparseReduceSum", f"{PARTS} *reduction_axes:index", types=dense_type)
def _reduce_sum(indices: Node, values: Node, shape: Node, *axes: Node, keep_dims: bool) -> Node:
    coordinates, dims = columns(indices, shape)
    summed = engine.positive_axes(integers(axes[0]) if axes else None, len(dims))
    kept = [axis for axis in range(len(dims)) if axis not in summed]
    values, dims = with_rank(values, 1), [dims[axis] for axis in kept]
    targets = places([coordinates[axis] for axis in kept], dims, engine.length(values, 0))
    sums = engine.SCATTER_ADD(engine.full([engine.total(dims)], 0, values.dtype), targets, values)
    return engine.expand_dims(engine.reshape(sums, dims), summed if keep_dims else ())


def sparse_reduce_sum(
    sp_input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    reduction_axes: Any = None,
    keep_dims: bool | None = None,
) -> Tensor:
    axis = either(axis=axis, reduction_axes=reduction_axes)
    keep = bool(either(keepdims=keepdims, keep_dims=keep_dims))
    parts = sparse_argument(sp_input).parts()
    return apply("SparseReduceSum", None, *parts, [] if axis is None else [axis], keep_dims=keep)


def _same_shape(x: Node, shape: Node, other: Node) -> Node:
    other = engine.expect_shape(other, shape.type.shape)
    return engine.check(
        x, engine.EQUAL(shape, other), "cannot add the lengths {} and {}", shape, other
    )


@define("SparseTensorDenseAdd", f"{PARTS} b", types=lambda *inputs: inputs[-1].type)
def _add_to_dense(indices: Node, values: Node, shape: Node, b: Node) -> Node:
    positions, _ = flattened(indices, _same_shape(shape, shape, engine.shape_of(b)))
    sums = engine.SCATTER_ADD(engine.reshape(b, [engine.element_count(b)]), positions, values)
    return engine.reshape(sums, engine.lengths(b))


@define("SparsePlaces", "indices shape other_shape", types=lambda x, *_: Type(x.dtype, (UNKNOWN,)))
def _places(indices: Node, shape: Node, other: Node) -> Node:
    return _same_shape(flattened(indices, shape)[0], shape, other)


@define("SparseCoordinates", "places shape", types=lambda x, _: Type(x.dtype, (UNKNOWN,) * 2))
def _coordinates(positions: Node, shape: Node) -> Node:
    return unflattened(positions, engine.from_vector(shape))


def sparse_add(a: Any, b: Any, threshold: Any = None, thresh: Any = None) -> Tensor | SparseTensor:
    """Dense if either is. Else two elements that cancel to within `threshold` are left out."""
    if not isinstance(a, SparseTensor | SparseTensorValue):
        a, b = b, a
    a = sparse_argument(a)
    if not isinstance(b, SparseTensor | SparseTensorValue):
        return apply("SparseTensorDenseAdd", None, *a.parts(), b)
    b, threshold = sparse_argument(b), either(threshold=threshold, thresh=thresh)
    with name_scope(None, "SparseAdd", a.parts()):
        both = concat([a.indices, b.indices], 0)
        positions = apply("SparsePlaces", None, both, a.dense_shape, b.dense_shape)
        distinct, numbers, counts = unique_with_counts(positions)
        sums = unsorted_segment_sum(concat([a.values, b.values], 0), numbers, size(distinct))
        indices = apply("SparseCoordinates", None, distinct, a.dense_shape)
        total = SparseTensor(indices, sums, a.dense_shape)
        if threshold is not None:
            total = sparse_retain(total, (counts < 2) | (magnitude(sums) >= threshold))
        return sparse_reorder(total)
