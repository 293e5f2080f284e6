"""Linear systems, determinants and factorisations, of one matrix or of a stack of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .arrangement import broadcast, expand_dims
from .arrangement import swap_last_axes as flipped
from .elementwise import EQUAL, SELECT, cast, common_dtype
from .node import Node, Primitive
from .sizes import length, lengths
from .slices import positions, spread, take
from .types import UNKNOWN, Dim, Shape, ShapeError, show, unify, unify_shapes


def sides(x: Node) -> tuple[Dim, Dim]:
    if x.rank < 2:
        raise ShapeError(f"needs a matrix, but got the shape {show(x.shape)}")
    return x.shape[-2], x.shape[-1]


def square_shape(x: Node) -> Shape:
    if (side := unify(*sides(x))) is None:
        raise ShapeError(f"needs a square matrix, but got the shape {show(x.shape)}")
    return (*x.shape[:-2], side, side)


def shorter_side(x: Node) -> Dim:
    rows, columns = sides(x)
    if isinstance(rows, int) and isinstance(columns, int):
        return min(rows, columns)
    return 0 if 0 in (rows, columns) else rows if rows == columns else UNKNOWN


def offsets(x: Node) -> Node:
    """How far each element lies to the right of the diagonal."""
    sides(x)
    return positions(x, x.rank - 1) - positions(x, x.rank - 2)


def identity_like(x: Node) -> Node:
    return broadcast(cast(EQUAL(offsets(x), 0), x.dtype), lengths(x))


def mirrored(x: Node) -> Node:
    """The symmetric matrix that has the lower triangle of `x`."""
    return SELECT(offsets(x) <= 0, x, flipped(x))


def inverse(x: Node) -> Node:
    return SOLVE(x, identity_like(x))


def _symmetric(x: Node) -> Node:
    return (x + flipped(x)) * 0.5


def _primitive(
    name: str,
    shape: Callable[..., Shape | None],
    evaluate: Callable[..., Any],
    gradient: Callable[..., list[Node]] | None,
) -> Primitive:
    return Primitive(
        name,
        shape=shape,
        dtype=lambda *inputs, **_: common_dtype(inputs, "f"),
        evaluate=evaluate,
        gradient=gradient,
    )


def _solution_shape(a: Node, b: Node) -> Shape | None:
    return unify_shapes((*square_shape(a)[:-1], sides(b)[1]), b.shape)


def _solve_gradient(grad: Node, out: Node, a: Node, b: Node) -> list[Node]:
    for_b = SOLVE(flipped(a), grad)
    return [-(for_b @ flipped(out)), for_b]


SOLVE: Primitive = _primitive(
    "solve", _solution_shape, lambda xp, a, b: xp.linalg.solve(a, b), _solve_gradient
)
LOG_ABS_DETERMINANT = _primitive(
    "log_abs_determinant",
    lambda x: square_shape(x)[:-2],
    lambda xp, x: xp.linalg.slogdet(x)[1],
    lambda grad, out, x: [expand_dims(grad, [-2, -1]) * flipped(inverse(x))],
)
DETERMINANT_SIGN = _primitive(
    "determinant_sign", lambda x: square_shape(x)[:-2], lambda xp, x: xp.linalg.slogdet(x)[0], None
)
DETERMINANT = _primitive(
    "determinant",
    lambda x: square_shape(x)[:-2],
    lambda xp, x: xp.linalg.det(x),
    lambda grad, out, x: [expand_dims(grad * out, [-2, -1]) * flipped(inverse(x))],
)

# The next three take a symmetric matrix, of which they read the lower triangle.


def _cholesky_gradient(grad: Node, out: Node, x: Node) -> list[Node]:
    undo = inverse(out)
    return [flipped(undo) @ (mirrored(flipped(out) @ grad) * 0.5) @ undo]


CHOLESKY = _primitive(
    "cholesky", square_shape, lambda xp, x: xp.linalg.cholesky(x), _cholesky_gradient
)


def _inverse_gaps(values: Node) -> Node:
    """1 / (values[j] - values[i]) at (i, j), and 0 on the diagonal."""
    gaps = expand_dims(values, -2) - expand_dims(values, -1)
    on_diagonal = EQUAL(offsets(gaps), 0)
    return SELECT(on_diagonal, 0, 1 / SELECT(on_diagonal, 1, gaps))


def _eigenvalues_gradient(grad: Node, out: Node, x: Node) -> list[Node]:
    vectors = EIGENVECTORS(x)
    return [(vectors * expand_dims(grad, -2)) @ flipped(vectors)]


def _eigenvectors_gradient(grad: Node, out: Node, x: Node) -> list[Node]:
    return [
        _symmetric(out @ (_inverse_gaps(EIGENVALUES(x)) * (flipped(out) @ grad)) @ flipped(out))
    ]


EIGENVALUES: Primitive = _primitive(
    "eigenvalues",
    lambda x: square_shape(x)[:-1],
    lambda xp, x: xp.linalg.eigvalsh(x),
    _eigenvalues_gradient,
)
EIGENVECTORS: Primitive = _primitive(
    "eigenvectors", square_shape, lambda xp, x: xp.linalg.eigh(x)[1], _eigenvectors_gradient
)


def _basis_shape(x: Node, axis: int, full: bool) -> Shape:
    side = sides(x)[axis]
    return (*x.shape[:-2], side, side if full else shorter_side(x))


def _require_unique(basis: Node, x: Node) -> None:
    if basis.shape[-1] != shorter_side(x):
        raise ValueError("has no gradient for the columns that full_matrices adds")


def _orthonormal_gradient(grad: Node, out: Node, x: Node, full: bool) -> list[Node]:
    """Only the leading square of a wide matrix decides the basis."""
    _require_unique(out, x)
    used = length(out, -1)
    triangle = flipped(out) @ take(x, x.rank - 1, 0, used)
    leading = flipped(SOLVE(triangle, flipped(grad - out @ mirrored(flipped(grad) @ out))))
    return [spread(leading, x.rank - 1, 0, length(x, -1))]


ORTHONORMAL = _primitive(
    "orthonormal",
    lambda x, full: _basis_shape(x, 0, full),
    lambda xp, x, full: xp.linalg.qr(x, "complete" if full else "reduced")[0],
    _orthonormal_gradient,
)
"""The Q of a QR factorisation."""


def _singular_vectors(xp: Any, x: Any, axis: int, full: bool) -> Any:
    left, _, right = xp.linalg.svd(x, full)
    return xp.swapaxes(right, -1, -2) if axis else left


def _singular_values_gradient(grad: Node, out: Node, x: Node) -> list[Node]:
    left, right = (SINGULAR_VECTORS(x, axis=axis, full=False) for axis in (0, 1))
    return [(left * expand_dims(grad, -2)) @ flipped(right)]


def _singular_vectors_gradient(grad: Node, out: Node, x: Node, axis: int, full: bool) -> list[Node]:
    _require_unique(out, x)
    values, other = SINGULAR_VALUES(x), SINGULAR_VECTORS(x, axis=1 - axis, full=False)
    overlap, scales = flipped(out) @ grad, expand_dims(values, -2)
    within = out @ (_inverse_gaps(values * values) * (overlap - flipped(overlap)) * scales)
    result = (within + (grad - out @ overlap) / scales) @ flipped(other)
    return [flipped(result) if axis else result]


SINGULAR_VALUES: Primitive = _primitive(
    "singular_values",
    lambda x: (*x.shape[:-2], shorter_side(x)),
    lambda xp, x: xp.linalg.svd(x, compute_uv=False),
    _singular_values_gradient,
)
SINGULAR_VECTORS: Primitive = _primitive(
    "singular_vectors", _basis_shape, _singular_vectors, _singular_vectors_gradient
)
"""As columns: the left ones for axis 0, the right ones for axis 1."""
