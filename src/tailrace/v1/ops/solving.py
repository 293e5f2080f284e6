"""Inverses, linear systems and factorisations."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import SELECT, Node
from tailrace.engine import factorizations as factor
from tailrace.engine import swap_last_axes as flipped

from ..framework import Tensor, apply, define, name_scope, record
from ..framework.op_types import all_unshaped
from .diagonals import matrix_diag_part
from .elementwise import log
from .reductions import reduce_sum

__all__ = [
    "cholesky",
    "cholesky_solve",
    "matrix_determinant",
    "matrix_inverse",
    "matrix_solve",
    "matrix_solve_ls",
    "matrix_triangular_solve",
    "qr",
    "self_adjoint_eig",
    "self_adjoint_eigvals",
    "svd",
]


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


define("Cholesky", "input")(factor.CHOLESKY)
define("MatrixDeterminant", "input")(factor.DETERMINANT)


@define("LogMatrixDeterminant", "input", types=all_unshaped(2))
def _log_determinant(x: Node) -> list[Node]:
    return [factor.DETERMINANT_SIGN(x), factor.LOG_ABS_DETERMINANT(x)]


@define("MatrixInverse", "input")
def _inverse(x: Node, *, adjoint: bool) -> Node:
    x = engine.expect_shape(x, factor.square_shape(x))
    return factor.inverse(flipped(x) if adjoint else x)


@define("MatrixSolve", "matrix rhs")
def _solve(matrix: Node, rhs: Node, *, adjoint: bool) -> Node:
    return factor.SOLVE(flipped(matrix) if adjoint else matrix, rhs)


@define("MatrixTriangularSolve", "matrix rhs")
def _triangular_solve(matrix: Node, rhs: Node, *, lower: bool, adjoint: bool) -> Node:
    offsets = factor.offsets(matrix)
    return _solve(SELECT(offsets <= 0 if lower else offsets >= 0, matrix, 0), rhs, adjoint=adjoint)


@define("MatrixSolveLs", "matrix rhs l2_regularizer")
def _least_squares(a: Node, b: Node, ridge: Node, *, fast: bool) -> Node:
    """The fast way takes the smaller normal equations; the other copes with a deficient rank."""
    if not fast:
        return _pseudo_inverse(a) @ b

    def solve(gram: Node, rhs: Node) -> Node:
        return factor.SOLVE(gram + ridge * factor.identity_like(gram), rhs)

    rows, columns = factor.sides(a)
    if not (isinstance(rows, int) and isinstance(columns, int)):
        raise engine.RankUnknown if engine.UNKNOWN in (rows, columns) else engine.SizeNeeded
    if rows >= columns:
        return solve(flipped(a) @ a, flipped(a) @ b)
    return flipped(a) @ solve(a @ flipped(a), b)


def _pseudo_inverse(a: Node) -> Node:
    values, left, right = _svd(a, full_matrices=False)
    noise = engine.reduce(engine.MAX, values, -1, keepdims=True) * float(np.finfo(a.dtype).eps)
    is_kept = values > noise * engine.cast(engine.as_node(engine.length(values, -1)), a.dtype)
    inverses = SELECT(is_kept, 1 / SELECT(is_kept, values, 1), 0)
    return (right * engine.expand_dims(inverses, -2)) @ flipped(left)


@define("SelfAdjointEigV2", "input", types=all_unshaped(2))
def _eigensystem(x: Node) -> list[Node]:
    x = factor.mirrored(engine.expect_shape(x, factor.square_shape(x)))
    return [factor.EIGENVALUES(x), factor.EIGENVECTORS(x)]


@define("Qr", "input", types=all_unshaped(2))
def _qr(x: Node, *, full_matrices: bool) -> list[Node]:
    q = factor.ORTHONORMAL(x, full=full_matrices)
    r = flipped(q) @ x
    return [q, SELECT(factor.offsets(r) >= 0, r, 0)]


@define("Svd", "input", types=all_unshaped(3))
def _svd(x: Node, *, full_matrices: bool) -> list[Node]:
    vectors = (factor.SINGULAR_VECTORS(x, axis=axis, full=full_matrices) for axis in (0, 1))
    return [factor.SINGULAR_VALUES(x), *vectors]


def cholesky(input: Any, name: str | None = None) -> Tensor:
    return apply("Cholesky", name, input)


def cholesky_solve(chol: Any, rhs: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "cholesky_solve", [chol, rhs]):
        return matrix_triangular_solve(chol, matrix_triangular_solve(chol, rhs), adjoint=True)


def matrix_determinant(input: Any, name: str | None = None) -> Tensor:
    return apply("MatrixDeterminant", name, input)


def slogdet(input: Any, name: str | None = None) -> LogMatrixDeterminant:
    return LogMatrixDeterminant(*record("LogMatrixDeterminant", name, input).outputs)


def logdet(matrix: Any, name: str | None = None) -> Tensor:
    """Of a positive definite matrix."""
    with name_scope(name, "logdet", [matrix]):
        return 2.0 * reduce_sum(log(matrix_diag_part(cholesky(matrix))), -1)


def matrix_inverse(input: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    return apply("MatrixInverse", name, input, adjoint=adjoint)


def matrix_solve(matrix: Any, rhs: Any, adjoint: bool = False, name: str | None = None) -> Tensor:
    return apply("MatrixSolve", name, matrix, rhs, adjoint=adjoint)


def matrix_triangular_solve(
    matrix: Any, rhs: Any, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    return apply("MatrixTriangularSolve", name, matrix, rhs, lower=lower, adjoint=adjoint)


def matrix_solve_ls(
    matrix: Any, rhs: Any, l2_regularizer: Any = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    if not fast and l2_regularizer != 0:
        raise ValueError("tf.matrix_solve_ls applies l2_regularizer only with fast=True")
    return apply("MatrixSolveLs", name, matrix, rhs, l2_regularizer, fast=fast)


def self_adjoint_eig(tensor: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
    values, vectors = record("SelfAdjointEigV2", name, tensor).outputs
    return values, vectors


def self_adjoint_eigvals(tensor: Any, name: str | None = None) -> Tensor:
    return self_adjoint_eig(tensor, name)[0]


def qr(input: Any, full_matrices: bool = False, name: str | None = None) -> Qr:
    return Qr(*record("Qr", name, input, full_matrices=full_matrices).outputs)


def svd(
    tensor: Any, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Any:
    """The singular values come first, and the right vectors are columns, unlike NumPy's."""
    outputs = record("Svd", name, tensor, full_matrices=full_matrices).outputs
    return tuple(outputs) if compute_uv else outputs[0]
