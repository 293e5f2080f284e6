"""The elements of sparse tensors in other places. Results are in row-major order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tailrace import engine
from tailrace.engine import GATHER, INDEX, UNKNOWN, Node, Type

from ..framework import Tensor, define, either, name_scope, record
from ..framework.sparse_tensor import SparseTensor
from ..ops.indexing import boolean_mask, gather
from ..ops.shaping import lengths_in, with_rank
from .coordinates import PARTS, columns, flattened, sparse_argument, sparse_types, unflattened

__all__ = [
    "sparse_concat",
    "sparse_fill_empty_rows",
    "sparse_reorder",
    "sparse_reshape",
    "sparse_retain",
    "sparse_transpose",
]


@define("SparseReorder", PARTS, types=sparse_types)
def _reorder(indices: Node, values: Node, shape: Node) -> list[Node]:
    order = engine.ARGSORT(flattened(indices, shape)[0])
    return [GATHER(with_rank(indices, 2), order), engine.gather(with_rank(values, 1), order), shape]


def sparse_reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    return SparseTensor(*record("SparseReorder", name, *sparse_argument(sp_input).parts()).outputs)


def sparse_transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> SparseTensor:
    indices, values, shape = sparse_argument(sp_input).parts()
    with name_scope(name, "SparseTranspose", [values]):
        if perm is None:
            return sparse_reorder(SparseTensor(indices[:, ::-1], values, shape[::-1]))
        turned = SparseTensor(gather(indices, perm, axis=1), values, gather(shape, perm))
        return sparse_reorder(turned)


@define("SparseReshape", f"{PARTS} new_shape:index", types=sparse_types)
def _reshape(indices: Node, values: Node, shape: Node, new_shape: Node) -> list[Node]:
    positions, old = flattened(indices, shape)
    count, wanted = engine.as_node(engine.total(old)), engine.to_vector(lengths_in(new_shape))
    rest = count // engine.MAXIMUM(engine.ABS(engine.reduce(engine.PRODUCT, wanted)), 1)
    new = engine.SELECT(engine.EQUAL(wanted, -1), rest, wanted)
    found = engine.reduce(engine.PRODUCT, new)
    new = engine.check(
        new, engine.EQUAL(found, count), "cannot fit {} elements in {}", count, found
    )
    return [unflattened(positions, engine.from_vector(new)), values, new]


def sparse_reshape(sp_input: Any, shape: Any, name: str | None = None) -> SparseTensor:
    parts = sparse_argument(sp_input).parts()
    return SparseTensor(*record("SparseReshape", name, *parts, shape).outputs)


def sparse_retain(sp_input: Any, to_retain: Any) -> SparseTensor:
    indices, values, shape = sparse_argument(sp_input).parts()
    return SparseTensor(boolean_mask(indices, to_retain), boolean_mask(values, to_retain), shape)


def _joined_types(*parts: Node, **_: Any) -> list[Type]:
    return sparse_types(parts[0], parts[len(parts) // 3])


@define("SparseConcat", "*indices:index *values *shapes:index", types=_joined_types)
def _concat(*parts: Node, concat_dim: int, expands: bool) -> list[Node]:
    count = len(parts) // 3
    pieces = list(map(columns, parts[:count], parts[2 * count :]))
    shapes = engine.stack([engine.to_vector(dims) for _, dims in pieces])
    rank = len(pieces[0][1])
    axis = engine.positive_axis(concat_dim, rank)
    is_axis, widest = engine.EQUAL(engine.iota(rank), axis), engine.reduce(engine.MAX, shapes, 0)
    shape = engine.SELECT(is_axis, engine.reduce(engine.SUM, shapes, 0), widest)
    if not expands:
        problem = "cannot join the lengths {} and {}"
        shape = engine.check(shape, is_axis | engine.EQUAL(shapes, widest), problem, shapes, widest)
    moved = []
    start: engine.Length = 0
    for coordinates, dims in pieces:
        moved.append(engine.stack(engine.replaced(coordinates, axis, coordinates[axis] + start), 1))
        start += dims[axis]
    return _reorder(engine.concat(moved, 0), engine.concat(parts[count : 2 * count], 0), shape)


def sparse_concat(
    axis: int | None = None,
    sp_inputs: Sequence[Any] = (),
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: int | None = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    if not sp_inputs:
        raise ValueError("tf.sparse_concat needs at least one tensor")
    parts = zip(*(sparse_argument(x).parts() for x in sp_inputs), strict=True)
    expands = bool(expand_nonconcat_dim or expand_nonconcat_dims)
    axis = either(axis=axis, concat_dim=concat_dim)
    return SparseTensor(
        *record("SparseConcat", name, *parts, concat_dim=axis, expands=expands).outputs
    )


def _filled_types(*inputs: Node) -> list[Type]:
    return [*sparse_types(*inputs), Type(engine.constant(True).dtype, (UNKNOWN,))]


@define("SparseFillEmptyRows", f"{PARTS} default_value", types=_filled_types)
def _fill_empty_rows(indices: Node, values: Node, shape: Node, default: Node) -> list[Node]:
    (rows, *_), dims = columns(indices, shape)
    sizes = engine.SCATTER_ADD(engine.full(dims[:1], 0, INDEX), rows, engine.full_like(rows, 1))
    empty = engine.NONZERO(sizes < 1)
    indices = engine.concat([indices, engine.spread(empty, 1, 0, len(dims))], 0)
    fillers = engine.broadcast(with_rank(default, 0), [engine.length(empty, 0)])
    return [*_reorder(indices, engine.concat([values, fillers], 0), shape), sizes < 1]


def sparse_fill_empty_rows(
    sp_input: Any, default_value: Any, name: str | None = None
) -> tuple[SparseTensor, Tensor]:
    """The tensor with `default_value` at the start of each empty row, and which those were."""
    given = sparse_argument(sp_input).parts()
    *parts, were_empty = record("SparseFillEmptyRows", name, *given, default_value).outputs
    return SparseTensor(*parts), were_empty
