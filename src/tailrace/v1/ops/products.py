"""Matrix products."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import Node

from ..framework import Tensor, apply, convert_to_tensor, define, name_scope, overloads
from ..framework.building import operands
from .shaping import with_rank

__all__ = ["matmul"]


@define("BatchMatMulV2", "x y")
def _batch_matmul(x: Node, y: Node, *, adj_x: bool, adj_y: bool) -> Node:
    return (engine.swap_last_axes(x) if adj_x else x) @ (engine.swap_last_axes(y) if adj_y else y)


@define("MatMul", "a b")
def _matmul(a: Node, b: Node, *, transpose_a: bool, transpose_b: bool) -> Node:
    return _batch_matmul(with_rank(a, 2), with_rank(b, 2), adj_x=transpose_a, adj_y=transpose_b)


def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The `is_sparse` arguments are hints, which the executor has no need of."""
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError("tf.matmul takes transpose or adjoint for an operand, not both")
    flip_a, flip_b = transpose_a or adjoint_a, transpose_b or adjoint_b
    with name_scope(name, "MatMul", [a, b]) as scope:
        # Unlike elsewhere, neither argument takes the other's dtype.
        a, b = convert_to_tensor(a, name="a"), convert_to_tensor(b, name="b")
        if all(x.shape.rank in (1, 2) for x in (a, b)):
            return apply("MatMul", scope, a, b, transpose_a=flip_a, transpose_b=flip_b)
        return apply("BatchMatMulV2", scope, a, b, adj_x=flip_a, adj_y=flip_b)


def _matmul_operator(x: Any, y: Any) -> Tensor:
    with operands("matmul", x, y) as (scope, a, b):
        return matmul(a, b, name=scope)


overloads["matmul"] = _matmul_operator
