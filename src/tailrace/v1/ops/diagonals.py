"""Diagonals and bands of matrices, and the cross product."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import EQUAL, SELECT, SUM, Node, factorizations
from tailrace.engine.factorizations import offsets

from ..framework import Tensor, apply, define, name_scope
from .shaping import with_rank

__all__ = [
    "cross",
    "diag",
    "diag_part",
    "matrix_band_part",
    "matrix_diag",
    "matrix_diag_part",
    "matrix_set_diag",
    "matrix_transpose",
    "trace",
]


@define("MatrixDiag", "diagonal")
def _matrix_diag(diagonal: Node) -> Node:
    dims = engine.lengths(diagonal)
    last = dims[engine.positive_axis(-1, diagonal.rank)]
    repeated = engine.broadcast(engine.expand_dims(diagonal, -1), [*dims, last])
    return SELECT(EQUAL(offsets(repeated), 0), repeated, 0)


def _diagonal_length(x: Node) -> engine.Length:
    if isinstance(side := factorizations.shorter_side(x), int):
        return side
    rows, columns = map(engine.as_node, engine.lengths(x)[-2:])
    return engine.MINIMUM(rows, columns) if side == engine.UNKNOWN else rows


@define("MatrixDiagPart", "input")
def diagonal_of(x: Node) -> Node:
    sums = engine.reduce(SUM, SELECT(EQUAL(offsets(x), 0), x, 0), -1)
    return engine.take(sums, sums.rank - 1, 0, _diagonal_length(x))


@define("MatrixSetDiag", "input diagonal")
def _matrix_set_diag(x: Node, diagonal: Node) -> Node:
    diagonal = engine.expect_shape(diagonal, diagonal_of(x).shape)
    padded = engine.spread(diagonal, diagonal.rank - 1, 0, engine.length(x, -2))
    return SELECT(EQUAL(offsets(x), 0), engine.expand_dims(padded, -1), x)


@define("MatrixBandPart", "input num_lower:index num_upper:index")
def _matrix_band_part(x: Node, lower: Node, upper: Node) -> Node:
    offset = offsets(x)
    lower, upper = (engine.cast(with_rank(side, 0), offset.dtype) for side in (lower, upper))
    return SELECT(((lower < 0) | (-offset <= lower)) & ((upper < 0) | (offset <= upper)), x, 0)


@define("Diag", "diagonal")
def _diag(diagonal: Node) -> Node:
    if not diagonal.rank:
        raise ValueError("needs a diagonal with at least one axis")
    return engine.reshape(
        _matrix_diag(engine.reshape(diagonal, [-1])), engine.lengths(diagonal) * 2
    )


@define("DiagPart", "input")
def _diag_part(x: Node) -> Node:
    half = x.rank // 2
    if not half or x.rank % 2:
        raise ValueError(f"needs an even number of axes, but got {engine.show(x.shape)}")
    x = engine.expect_shape(x, (engine.unify_shapes(x.shape[:half], x.shape[half:]) or ()) * 2)
    dims = engine.lengths(x)[:half]
    return engine.reshape(diagonal_of(engine.reshape(x, [engine.total(dims)] * 2)), dims)


define("Trace", "x")(lambda x: engine.reduce(SUM, diagonal_of(x), -1))


@define("MatrixTranspose", "a")
def _matrix_transpose(a: Node) -> Node:
    factorizations.sides(a)
    return engine.swap_last_axes(a)


@define("Cross", "a b")
def _cross(a: Node, b: Node) -> Node:
    shape = engine.unify_shapes(engine.unify_shapes(a.shape, b.shape), (*a.shape[:-1], 3))
    first, second = (
        [engine.take(engine.expect_shape(x, shape), a.rank - 1, i, 1) for i in range(3)]
        for x in (a, b)
    )
    parts = [first[i - 2] * second[i - 1] - first[i - 1] * second[i - 2] for i in range(3)]
    return engine.concat(parts, a.rank - 1)


def diag(diagonal: Any, name: str | None = None) -> Tensor:
    return apply("Diag", name, diagonal)


def diag_part(input: Any, name: str | None = None) -> Tensor:
    return apply("DiagPart", name, input)


def matrix_diag(diagonal: Any, name: str = "diag") -> Tensor:
    return apply("MatrixDiag", name, diagonal)


def matrix_diag_part(input: Any, name: str = "diag_part") -> Tensor:
    return apply("MatrixDiagPart", name, input)


def matrix_set_diag(input: Any, diagonal: Any, name: str = "set_diag") -> Tensor:
    return apply("MatrixSetDiag", name, input, diagonal)


def matrix_band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    return apply("MatrixBandPart", name, input, num_lower, num_upper)


def matrix_transpose(a: Any, name: str = "matrix_transpose", conjugate: bool = False) -> Tensor:
    with name_scope(name, "matrix_transpose", [a]):
        return apply("MatrixTranspose", "transpose", a)


def trace(x: Any, name: str | None = None) -> Tensor:
    return apply("Trace", name, x)


def cross(a: Any, b: Any, name: str | None = None) -> Tensor:
    return apply("Cross", name, a, b)
