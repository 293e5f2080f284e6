"""Names that TensorFlow 1.0 dropped, where the meaning is certain."""

from typing import Any

from ..framework import Tensor
from .diagonals import matrix_band_part as batch_matrix_band_part
from .diagonals import matrix_diag as batch_matrix_diag
from .diagonals import matrix_diag_part as batch_matrix_diag_part
from .elementwise import multiply as mul
from .elementwise import negative as neg
from .elementwise import reciprocal as inv
from .elementwise import subtract as sub
from .indexing import where as select
from .joining import concat as concat_v2
from .joining import split as split_v
from .joining import stack as pack
from .joining import unstack as unpack
from .products import matmul
from .solving import cholesky as batch_cholesky
from .solving import matrix_determinant as batch_matrix_determinant
from .solving import matrix_inverse as batch_matrix_inverse
from .solving import matrix_solve as batch_matrix_solve

__all__ = [
    "batch_cholesky",
    "batch_matmul",
    "batch_matrix_band_part",
    "batch_matrix_determinant",
    "batch_matrix_diag",
    "batch_matrix_diag_part",
    "batch_matrix_inverse",
    "batch_matrix_solve",
    "concat_v2",
    "inv",
    "mul",
    "neg",
    "pack",
    "select",
    "split_v",
    "sub",
    "unpack",
]


def batch_matmul(
    x: Any, y: Any, adj_x: bool = False, adj_y: bool = False, name: str | None = None
) -> Tensor:
    return matmul(x, y, adjoint_a=adj_x, adjoint_b=adj_y, name=name)
