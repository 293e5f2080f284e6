"""Matrix products, and sums of products over any axes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Node

from ..framework import Tensor, apply, convert_to_tensor, define, name_scope, overloads
from ..framework.building import operands
from .shaping import with_rank

__all__ = ["einsum", "matmul", "tensordot"]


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


Labelled = tuple[Node, Sequence[Hashable]]
"""A node, and a label for each of its axes. Axes with the same label go together."""


def _arranged(x: Node, labels: Sequence[Hashable], wanted: Sequence[Hashable]) -> Node:
    """Sum away the axes whose labels are not wanted, and put the others in the wanted order."""
    x = engine.reduce(engine.SUM, x, [i for i, label in enumerate(labels) if label not in wanted])
    left = [label for label in labels if label in wanted]
    return engine.transpose(x, map(left.index, wanted))


def _contract(first: Labelled, second: Labelled, kept: Sequence[Hashable]) -> Labelled:
    """One matrix product that sums over the labels that are not kept."""
    (a, a_labels), (b, b_labels) = first, second
    shared = [label for label in a_labels if label in b_labels]
    batch = [label for label in shared if label in kept]
    summed = [label for label in shared if label not in kept]
    rows = [label for label in a_labels if label in kept and label not in shared]
    columns = [label for label in b_labels if label in kept and label not in shared]
    a = _arranged(a, a_labels, [*batch, *rows, *summed])
    b = _arranged(b, b_labels, [*batch, *summed, *columns])
    start, a_end, b_end = len(batch), len(batch) + len(rows), len(batch) + len(summed)
    engine.unify_shapes(a.shape[:start] + a.shape[a_end:], b.shape[:b_end])

    def as_matrices(x: Node, cut: int) -> Node:
        dims = engine.lengths(x)
        return engine.reshape(
            x, [*dims[:start], engine.total(dims[start:cut]), engine.total(dims[cut:])]
        )

    product = as_matrices(a, a_end) @ as_matrices(b, b_end)
    dims = engine.lengths(a)[:a_end] + engine.lengths(b)[b_end:]
    return engine.reshape(product, dims), [*batch, *rows, *columns]


@define("Tensordot", "a b")
def _tensordot(a: Node, b: Node, *, a_axes: list[int], b_axes: list[int]) -> Node:
    a_labels, b_labels = list(range(a.rank)), list(range(a.rank, a.rank + b.rank))
    for a_axis, b_axis in zip(a_axes, b_axes, strict=True):
        b_labels[engine.positive_axis(b_axis, b.rank)] = engine.positive_axis(a_axis, a.rank)
    kept = list(set(a_labels) ^ set(b_labels))
    return _contract((a, a_labels), (b, b_labels), kept)[0]


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    if isinstance(axes, int | np.integer):
        axes = range(-axes, 0), range(axes)
    a_axes, b_axes = (np.ravel(listed).astype(int).tolist() for listed in axes)
    if len(a_axes) != len(b_axes):
        raise ValueError(f"tf.tensordot cannot pair the axes {a_axes} with {b_axes}")
    return apply("Tensordot", name, a, b, a_axes=a_axes, b_axes=b_axes)


@define("Einsum", "*inputs")
def _einsum(*inputs: Node, equation: str) -> Node:
    left, arrow, output = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(inputs):
        raise ValueError(f"has {len(inputs)} inputs for the {len(terms)} terms of {equation!r}")
    if not arrow:
        output = "..." + "".join(sorted(x for x in left if x.isalpha() and left.count(x) == 1))
    elided = [
        x.rank - len(term) + 3 if "..." in term else 0
        for x, term in zip(inputs, terms, strict=True)
    ]
    labels = [_labels(term, count) for term, count in zip(terms, elided, strict=True)]
    wanted = _labels(output, max(elided))
    if missing := [label for label in wanted if not any(label in own for own in labels)]:
        raise ValueError(f"has no input with the axes {missing} of {equation!r}")
    factors = [(with_rank(x, len(own)), own) for x, own in zip(inputs, labels, strict=True)]
    result: Labelled = factors[0]
    for position in range(1, len(factors)):
        later = [label for own in labels[position + 1 :] for label in own]
        result = _contract(result, factors[position], [*wanted, *later])
    return _arranged(*result, wanted)


def _labels(term: str, elided: int) -> list[Hashable]:
    """The axes that an ellipsis stands for are numbered from its end."""
    before, dots, after = term.partition("...")
    letters = before + after
    if len(set(letters)) < len(letters) or not all(map(str.isalpha, letters)):
        raise ValueError(f"needs distinct letters in each term, but got {term!r}")
    return [*before, *range(-elided if dots else 0, 0), *after]


def einsum(equation: str, *inputs: Any, name: str | None = None) -> Tensor:
    return apply("Einsum", name or "einsum", inputs, equation=equation)
