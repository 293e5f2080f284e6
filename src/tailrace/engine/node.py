"""Nodes, the one kind of value in a graph, and primitives, which make them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .types import UNKNOWN, Array, DType, RankUnknown, Shape, Type, concrete, is_static, type_of

Operand: TypeAlias = "Node | float"

PRIMITIVES: dict[str, Primitive] = {}
LARGEST_FOLDED = 64  # Enough for shapes and hyperparameters; data is left to the executors.

current_origin: ContextVar[object] = ContextVar("current_origin", default=None)
"""What the nodes now being built stand for. Errors hand it back; the engine never looks inside."""


class EvaluationError(Exception):
    """A node that cannot be computed from the values that reached it."""

    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message)
        self.node = node


def first_dtype(x: Node, *_: Node, **__: Any) -> DType:
    return x.dtype


class Primitive:
    """An operation's shape rule, meaning and gradient. Calling it makes a node.

    shape(*nodes, **attrs) and dtype(*nodes, **attrs) give the result's type.
    evaluate(xp, *arrays, **attrs) gives its value, with the array namespace `xp`.
    gradient(grad, out, *nodes, **attrs) lists the gradients of the leading operands.
    `on_sizes` is `evaluate` for object arrays of lengths, some of them symbolic.
    """

    def __init__(
        self,
        name: str,
        *,
        shape: Callable[..., Shape | None],
        evaluate: Callable[..., Any] | None,
        gradient: Callable[..., Sequence[Node | None]] | None = None,
        dtype: Callable[..., DTypeLike] = first_dtype,
        on_sizes: Callable[..., Any] | None = None,
        elementwise: bool = False,
        folds: bool = True,
    ) -> None:
        self.name, self.shape, self.dtype = name, shape, dtype
        self.evaluate, self.gradient, self.on_sizes = evaluate, gradient, on_sizes
        self.elementwise, self.folds = elementwise, folds
        PRIMITIVES[name] = self

    def __repr__(self) -> str:
        return self.name

    def infer(self, inputs: Sequence[Node], attrs: dict[str, Any]) -> Type:
        try:
            shape = self.shape(*inputs, **attrs)
        except RankUnknown:
            shape = None
        return Type(np.dtype(self.dtype(*inputs, **attrs)), shape)

    def __call__(self, *operands: Operand, **attrs: Any) -> Node:
        """A Python number among the operands takes the dtype of the last node."""
        inputs = tuple(x if isinstance(x, Node) else _number_among(x, operands) for x in operands)
        node = Node(self, inputs, attrs, self.infer(inputs, attrs))
        return _fold(node) if self.folds and any(x.known is not None for x in inputs) else node


class Node:
    """An immutable value: a primitive applied to other nodes. Equality is identity.

    `known` is the value, where that can be told without running anything: an ordinary array for
    a constant, an object array of `Dim`s for arithmetic on shapes.
    """

    __slots__ = ("attrs", "inputs", "known", "origin", "primitive", "type")
    __match_args__ = ("primitive", "inputs")
    __array_ufunc__ = None

    def __init__(
        self,
        primitive: Primitive,
        inputs: tuple[Node, ...],
        attrs: dict[str, Any],
        type: Type,
        known: Array | None = None,
    ) -> None:
        self.primitive, self.inputs, self.attrs, self.type = primitive, inputs, attrs, type
        self.known, self.origin = known, current_origin.get()

    def __repr__(self) -> str:
        return f"<{self.primitive} {self.type}>"

    @property
    def dtype(self) -> DType:
        return self.type.dtype

    @property
    def shape(self) -> Shape:
        if self.type.shape is None:
            raise RankUnknown
        return self.type.shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def value(self) -> Array | None:
        """The array, if this is a constant."""
        return self.known if self.primitive is CONSTANT else None

    def __neg__(self) -> Node:
        return PRIMITIVES["negative"](self)

    def __invert__(self) -> Node:
        return PRIMITIVES["equal"](self, False)

    def __add__(self, other: Operand) -> Node:
        return PRIMITIVES["add"](self, other)

    def __radd__(self, other: float) -> Node:
        return PRIMITIVES["add"](other, self)

    def __sub__(self, other: Operand) -> Node:
        return PRIMITIVES["subtract"](self, other)

    def __rsub__(self, other: float) -> Node:
        return PRIMITIVES["subtract"](other, self)

    def __mul__(self, other: Operand) -> Node:
        return PRIMITIVES["multiply"](self, other)

    def __rmul__(self, other: float) -> Node:
        return PRIMITIVES["multiply"](other, self)

    def __truediv__(self, other: Operand) -> Node:
        return PRIMITIVES["divide"](self, other)

    def __rtruediv__(self, other: float) -> Node:
        return PRIMITIVES["divide"](other, self)

    def __floordiv__(self, other: Operand) -> Node:
        return PRIMITIVES["floor_divide"](self, other)

    def __rfloordiv__(self, other: float) -> Node:
        return PRIMITIVES["floor_divide"](other, self)

    def __mod__(self, other: Operand) -> Node:
        return PRIMITIVES["remainder"](self, other)

    def __matmul__(self, other: Node) -> Node:
        return PRIMITIVES["matmul"](self, other)

    def __and__(self, other: Node) -> Node:
        return PRIMITIVES["minimum"](self, other)

    def __or__(self, other: Node) -> Node:
        return PRIMITIVES["maximum"](self, other)

    def __lt__(self, other: Operand) -> Node:
        return PRIMITIVES["less"](self, other)

    def __le__(self, other: Operand) -> Node:
        return PRIMITIVES["less_equal"](self, other)

    def __gt__(self, other: Operand) -> Node:
        return PRIMITIVES["less"](other, self)

    def __ge__(self, other: Operand) -> Node:
        return PRIMITIVES["less_equal"](other, self)

    def __bool__(self) -> bool:
        raise TypeError("a node has no truth value until it is run")


def _leaf(name: str) -> Primitive:
    """A primitive without operands, whose value an executor takes from outside."""
    return Primitive(
        name, shape=lambda type, **_: type.shape, dtype=lambda type, **_: type.dtype, evaluate=None
    )


PARAMETER, CONSTANT, EXTENT = _leaf("parameter"), _leaf("constant"), _leaf("extent")


def parameter(type: Type) -> Node:
    """A value that is given when a Program runs: a feed, a variable or a random counter."""
    return PARAMETER(type=type)


def constant(value: ArrayLike, dtype: DTypeLike | None = None) -> Node:
    """The array is not copied, and must not change afterwards."""
    array = np.asarray(value, dtype)
    type = type_of(array)
    return Node(CONSTANT, (), {"type": type}, type, array)


def _number_among(number: float, operands: Sequence[Operand]) -> Node:
    return constant(number, next(x for x in reversed(operands) if isinstance(x, Node)).dtype)


def _is_small(node: Node) -> bool:
    return is_static(node.type.shape) and math.prod(concrete(node.shape)) <= LARGEST_FOLDED


def _fold(node: Node) -> Node:
    """Work out as much of a small node's value as its operands allow."""
    primitive, inputs = node.primitive, node.inputs
    if not _is_small(node) or primitive.evaluate is None:
        return node
    try:
        if all(x.primitive is CONSTANT for x in inputs):
            with np.errstate(all="ignore"):
                operands = [x.known for x in inputs]
                if primitive.elementwise and all(x.dtype == np.float32 for x in inputs):
                    # Rounded once, a constant does not depend on NumPy's choice of vector code.
                    operands = [np.asarray(x, np.float64) for x in operands]
                return constant(primitive.evaluate(np, *operands, **node.attrs), node.dtype)
        if primitive.on_sizes and all(
            x.dtype.kind == "i" and _is_small(x) for x in (node, *inputs)
        ):
            known = np.asarray(primitive.on_sizes(np, *map(_sizes, inputs), **node.attrs), object)
            if all(isinstance(entry, int) for entry in known.flat):
                return constant(known, node.dtype)
            node.known = known
    except (ArithmeticError, IndexError, TypeError, ValueError):
        pass  # An index that is itself symbolic, or a fault that is to be reported when it runs.
    return node


def _sizes(node: Node) -> Array:
    if node.known is None:
        return np.full(concrete(node.shape), UNKNOWN, object)
    return node.known.astype(object)


def topological_order(
    roots: Iterable[Node], skip: Callable[[Node], bool] | None = None
) -> list[Node]:
    """The roots and all that they use, operands first. No recursion: graphs can be deep."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif node not in seen and not (skip and skip(node)):
            seen.add(node)
            stack.append((node, True))
            stack.extend((x, False) for x in reversed(node.inputs) if x not in seen)
    return order
