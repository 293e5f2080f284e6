"""`tf.linalg`: the later names of the matrix operations."""

from ..framework import refuse_missing_names
from ..nn.activations import l2_normalize as l2_normalize
from ..ops import diagonals as _diagonals
from ..ops import solving as _solving
from ..ops.clipping import global_norm as global_norm
from ..ops.creation import eye as eye
from ..ops.products import *
from ..ops.reductions import norm as norm

band_part, cross = _diagonals.matrix_band_part, _diagonals.cross
diag, diag_part = _diagonals.matrix_diag, _diagonals.matrix_diag_part
tensor_diag, tensor_diag_part = _diagonals.diag, _diagonals.diag_part
set_diag, trace = _diagonals.matrix_set_diag, _diagonals.trace
adjoint = transpose = matrix_transpose = _diagonals.matrix_transpose

cholesky, cholesky_solve = _solving.cholesky, _solving.cholesky_solve
det, logdet, slogdet = _solving.matrix_determinant, _solving.logdet, _solving.slogdet
eigh, eigvalsh = _solving.self_adjoint_eig, _solving.self_adjoint_eigvals
inv, solve, lstsq = _solving.matrix_inverse, _solving.matrix_solve, _solving.matrix_solve_ls
qr, svd, triangular_solve = _solving.qr, _solving.svd, _solving.matrix_triangular_solve

refuse_missing_names(__name__)
