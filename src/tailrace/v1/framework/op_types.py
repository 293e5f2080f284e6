"""The table that says what each of TensorFlow's op types means, in the engine's terms.

A composition runs twice. When an operation is built it sees the inputs' partial types, and gives
dtypes, static shapes, static values and early errors. When a run is lowered it sees nodes that
are specialised to the feeds. It may use ranks freely: if one is unknown the first time, the engine
raises RankUnknown, and the op type's `types` says what it can.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from tailrace import engine
from tailrace.engine import Node, Type

Composition: TypeAlias = Callable[..., Node | Sequence[Node]]
Typing: TypeAlias = Callable[..., Type | Sequence[Type]]
Defined = TypeVar("Defined", bound=Composition)

OP_TYPES: dict[str, OpType] = {}


class Input(NamedTuple):
    name: str
    dtype: str  # Empty for the dtype that the op's inputs share; else "index" or "any".
    is_list: bool


def unshaped(dtype: DTypeLike | None = None) -> Typing:
    """One output of unknown shape, with this dtype or else the first input's."""
    return lambda *inputs, **_: Type(inputs[0].dtype if dtype is None else np.dtype(dtype), None)


def several_unshaped(first: Node, count: int) -> list[Type]:
    return [Type(first.dtype, None)] * count


def all_unshaped(count: int) -> Typing:
    """So many outputs of unknown shape, with the first input's dtype."""
    return lambda first, *_, **__: several_unshaped(first, count)


def like_first(*inputs: Node, **_: Any) -> Type:
    return inputs[0].type


class OpType:
    """How one type of operation is built and lowered.

    inputs: their names, as in "tensor shape:index" or "*values axis:index". Those without a colon
        share the dtype of the first; "index" and "any" have their own; a star marks a list.
    types(*nodes, **attrs): the outputs' types, where the composition cannot tell them.
    differentiable: whether gradients pass through.
    writes: how many leading inputs are variables; the outputs are their new values.
    random: the composition's first argument is the operation's stream of random words.
    effect: the nodes are computed even if nothing uses them, as a check or a host call must be.
    outputs: how many of the nodes are tensors, if not all.
    special: the composition is called as compose(lowering, operation), and only when lowering.
    """

    def __init__(
        self,
        name: str,
        inputs: str,
        compose: Composition,
        *,
        types: Typing | None = None,
        differentiable: bool = True,
        writes: int = 0,
        random: bool = False,
        effect: bool = False,
        outputs: int | None = None,
        special: bool = False,
    ) -> None:
        assert name not in OP_TYPES, name
        self.name, self.compose = name, compose
        self.types = types or (like_first if writes else unshaped())
        self.inputs = [
            Input(word.partition(":")[0].lstrip("*"), word.partition(":")[2], word[0] == "*")
            for word in inputs.split()
        ]
        self.differentiable = differentiable and not writes
        self.writes, self.random, self.effect = writes, random, effect
        self.outputs, self.special = outputs, special
        OP_TYPES[name] = self

    def infer(self, inputs: Sequence[Node], attrs: dict[str, Any]) -> Sequence[Node]:
        """Nodes that hold what is known of the outputs before any run."""
        if not self.special:
            stream = [engine.parameter(engine.STREAM)] if self.random else []
            try:
                return as_nodes(self.compose(*stream, *inputs, **attrs))[: self.outputs]
            except engine.RankUnknown:
                pass
        types = self.types(*inputs, **attrs)
        listed = [types] if isinstance(types, Type) else types
        return [engine.parameter(type) for type in listed[: self.outputs]]


def as_nodes(result: Node | Sequence[Node]) -> Sequence[Node]:
    return (result,) if isinstance(result, Node) else result


def define(name: str, inputs: str, **traits: Any) -> Callable[[Defined], Defined]:
    """Enter a composition, (*input nodes, **attrs) -> nodes, in the table. See `OpType`."""

    def enter(compose: Defined) -> Defined:
        OpType(name, inputs, compose, **traits)
        return compose

    return enter


def define_special(
    name: str, inputs: str, types: Typing, **traits: Any
) -> Callable[[Defined], Defined]:
    """Enter an op type that needs more of a run than its inputs: (lowering, operation) -> nodes."""
    return define(name, inputs, types=types, special=True, **traits)


class ValueNeeded(engine.RankUnknown):
    """An input that decides a rank or an axis is not a constant."""


def integers(node: Node) -> list[int]:
    """The elements of an input, such as a list of axes, that has to be a constant."""
    if node.dtype.kind not in "iu":
        raise TypeError(f"needs integers, but got {node.dtype}")
    if node.value is None:
        raise ValueNeeded
    return list(node.value.ravel().tolist())


def integer(node: Node) -> int:
    values = integers(node)
    if len(values) != 1:
        raise ValueError(f"needs one integer, but got {values}")
    return values[0]
