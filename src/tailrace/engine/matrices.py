"""The matrix product."""

from __future__ import annotations

from .arrangement import sum_to, swap_last_axes
from .elementwise import NUMBERS, common_dtype
from .node import Node, Primitive
from .sizes import lengths
from .types import Shape, ShapeError, broadcast_shapes, show, unify


def _product_shape(a: Node, b: Node) -> Shape:
    problem = f"cannot multiply {show(a.shape)} by {show(b.shape)}"
    if a.rank < 2 or b.rank < 2:
        raise ShapeError(f"{problem}: both need rank 2 or more")
    if unify(a.shape[-1], b.shape[-2]) is None:
        raise ShapeError(f"{problem}: {a.shape[-1]} != {b.shape[-2]}")
    return (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])


def _product_gradient(grad: Node, out: Node, a: Node, b: Node) -> list[Node]:
    gradients = [grad @ swap_last_axes(b), swap_last_axes(a) @ grad]
    if out.rank == 2:
        return gradients
    return [sum_to(gradient, lengths(x)) for gradient, x in zip(gradients, (a, b), strict=True)]


MATMUL = Primitive(
    "matmul",
    shape=_product_shape,
    dtype=lambda a, b: common_dtype([a, b], NUMBERS),
    evaluate=lambda xp, a, b: xp.matmul(a, b),
    gradient=_product_gradient,
)
