"""Diagonals, norms, linear systems and factorisations."""

import numpy as np


def fixed(given, *dims):
    return given(*dims, shape=dims)


def definite(given, *batch):
    x = given.array(*batch, 3, 3)
    return given.value(x @ x.swapaxes(-1, -2) + np.eye(3, dtype="float32"))


def diagonals(tf, given):
    wide, tall = given(2, 2, 3), fixed(given, 3, 2)
    return (
        tf.diag(given(2)),
        tf.diag(fixed(given, 2, 1)),
        tf.diag_part(fixed(given, 2, 2)),
        tf.matrix_diag(given(2, 2)),
        tf.matrix_diag_part(wide),
        tf.matrix_diag_part(tall),
        tf.matrix_set_diag(tall, fixed(given, 2)),
        tf.matrix_band_part(wide, 0, 1),
        tf.linalg.band_part(tall, -1, 0),
        tf.matrix_transpose(wide),
        tf.trace(wide),
        tf.cross(given(2, 3), given(2, 3)),
    )


def norms(tf, given):
    given.ignore("name")
    x = fixed(given, 2, 3, 2)
    vectors = [tf.norm(x, order, 1) for order in ("euclidean", 1, 2.5, np.inf)]
    matrices = [tf.norm(x, order, (2, 1)) for order in ("fro", 1, np.inf)]
    return (
        tf.norm(x),
        tf.norm(x, keep_dims=True),
        vectors,
        matrices,
        given.run(tf.norm(x, 2, (0, 1))),
    )


def systems(tf, given):
    a, b = given(2, 3, 3), given(2, 3, 2)
    return (
        tf.matrix_inverse(a),
        given.run(tf.matrix_inverse(a, adjoint=True)),  # 1.15's gradient of this is wrong.
        tf.matrix_determinant(a),
        tf.matrix_solve(a, b),
        tf.matrix_solve(a, b, adjoint=True),
    )


def triangular(tf, given):
    a, b = definite(given, 2), given(2, 3, 1)
    return (
        tf.matrix_triangular_solve(a, b),
        tf.matrix_triangular_solve(a, b, lower=False, adjoint=True),
        tf.cholesky(a),
        tf.cholesky_solve(tf.cholesky(a), b),
        tf.linalg.logdet(a),
        given.run(tf.linalg.slogdet(-a)),
    )


def least_squares(tf, given):
    given.ignore("name", "shape")
    deficient = tf.matrix_solve_ls([[1.0, 2], [2, 4], [3, 6]], given.array(3, 1), fast=False)
    return (
        tf.matrix_solve_ls(given(4, 2), given(4, 1), 0.1),
        tf.matrix_solve_ls(fixed(given, 2, 3), given(2, 1)),
        given.run(deficient),
    )


def eigensystem(tf, given):
    """Vectors are squared, because their signs are arbitrary."""
    values, vectors = tf.self_adjoint_eig(given(2, 3, 3))
    return values, tf.square(vectors), tf.self_adjoint_eigvals(fixed(given, 2, 2))


def singular(*dims):
    def case(tf, given):
        given.ignore("name")
        x = fixed(given, *dims)
        values, left, right = tf.svd(x)
        full = [part.shape.as_list() for part in tf.svd(x, full_matrices=True)]
        return values, left * left, right * right, tf.svd(x, compute_uv=False), full

    return case


def qr(tf, given):
    others = [tf.qr(given(2, 3)), tf.qr(given(3, 2), full_matrices=True)]
    return tf.qr(fixed(given, 4, 2)), given.run(others)


CASES = {
    **{
        case.__name__: case
        for case in (diagonals, norms, systems, triangular, least_squares, eigensystem, qr)
    },
    "tall_svd": singular(3, 2),
    "wide_svd": singular(2, 2, 3),
    "open_rows": lambda tf, given: given.run(
        [tf.matrix_diag_part(given(3, 2)), tf.matrix_inverse(given(2, 2, shape=None))]
    ),
    "singular": lambda tf, given: tf.matrix_inverse(given.value([[1.0, 2], [2, 4]])),
    "not_definite": lambda tf, given: tf.cholesky([[1.0, 2], [2, 1]]),
    "not_square": lambda tf, given: tf.matrix_determinant(fixed(given, 2, 3)),
    "not_three": lambda tf, given: tf.cross(fixed(given, 2), fixed(given, 2)),
    "unknown_norm": lambda tf, given: tf.norm(given(2), "fro"),
}
