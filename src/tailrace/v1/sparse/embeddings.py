"""One vector for each row of sparse ids, combined from the ids' embeddings."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import Node

from ..framework import Tensor, apply, define, dtypes, name_scope
from ..framework.sparse_tensor import SparseTensor
from ..nn.embeddings import embedding_lookup
from ..ops.casting import cast
from ..ops.creation import ones_like
from ..ops.elementwise import quotient_or_zero
from ..ops.indexing import boolean_mask
from ..ops.joining import concat
from ..ops.reductions import reduce_max, reduce_prod
from ..ops.segments import summed_segments
from ..ops.shaping import reshape, shape, with_rank
from .arrangement import sparse_fill_empty_rows, sparse_reshape, sparse_retain
from .coordinates import sparse_argument

__all__ = ["embedding_lookup_sparse", "safe_embedding_lookup_sparse"]


@define("CombineEmbeddings", "embeddings weights rows:index count:index")
def _combine(embeddings: Node, weights: Node, rows: Node, count: Node, *, combiner: str) -> Node:
    """A row without ids gives zeros."""
    weights = engine.expand_dims(with_rank(weights, 1), range(1, embeddings.rank))
    size = engine.as_length(engine.MAXIMUM(count, 0))
    sums = summed_segments(embeddings * weights, rows, size)
    if combiner == "sum":
        return sums
    if combiner == "mean":
        return quotient_or_zero(sums, summed_segments(weights, rows, size))
    squares = summed_segments(weights * weights, rows, size)
    return sums / engine.SQRT(engine.SELECT(squares > 0, squares, 1))


def _combined(
    embeddings: Tensor,
    weights: Tensor | None,
    ids: SparseTensor,
    count: Tensor,
    combiner: str,
    name: str,
) -> Tensor:
    if combiner not in ("mean", "sqrtn", "sum"):
        raise ValueError(f"combiner is 'mean', 'sqrtn' or 'sum', not {combiner!r}")
    weights = cast(ones_like(ids.values) if weights is None else weights, embeddings.dtype)
    given = embeddings, weights, ids.indices[:, 0], count
    return apply("CombineEmbeddings", name, *given, combiner=combiner)


def embedding_lookup_sparse(
    params: Any,
    sp_ids: Any,
    sp_weights: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> Tensor:
    """As in TensorFlow, the result ends at the last row that has an id."""
    ids = sparse_argument(sp_ids)
    weights = None if sp_weights is None else sparse_argument(sp_weights).values
    with name_scope(name, "embedding_lookup_sparse", ids.parts()) as scope:
        embeddings = embedding_lookup(params, ids.values, partition_strategy, max_norm=max_norm)
        count = reduce_max(ids.indices[:, 0]) + 1
        return _combined(embeddings, weights, ids, count, combiner or "mean", scope)


def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: Any,
    sparse_weights: Any = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> Tensor:
    """Combines along the last of any number of axes, and drops ids that are negative."""
    ids, combiner = sparse_argument(sparse_ids), combiner or "mean"
    with name_scope(name, "embedding_lookup", ids.parts()) as scope:
        outer, is_valid = ids.dense_shape[:-1], ids.values >= 0
        weights = ones_like(ids.values)
        if sparse_weights is not None:
            weights = sparse_argument(sparse_weights).values
            is_valid = is_valid if combiner == "sum" else is_valid & (weights > 0)
        count = reduce_prod(outer)
        ids = sparse_retain(sparse_reshape(ids, [count, ids.dense_shape[-1]]), is_valid)
        weights = boolean_mask(weights, is_valid)
        if default_id is not None:
            weights = sparse_fill_empty_rows(ids.with_values(weights), 1)[0].values
            ids, _ = sparse_fill_empty_rows(ids, default_id)
        rows = embedding_lookup(
            embedding_weights, ids.values, partition_strategy, max_norm=max_norm
        )
        flat = _combined(rows, weights, ids, count, combiner, "combined")
        return reshape(flat, concat([outer, shape(flat, out_type=dtypes.int64)[1:]], 0), scope)
