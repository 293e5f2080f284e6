"""Primitives that pass a value on unchanged but say something of it, and calls to Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .node import Node, Primitive
from .types import Shape, Type, show, unify_shapes


def _marker(name: str, gradient: Callable[..., list[Node | None]] | None) -> Primitive:
    return Primitive(
        name,
        shape=lambda x, *_: x.type.shape,
        evaluate=lambda xp, x, *_: x,
        gradient=gradient,
        folds=gradient is None,
    )


STOP_GRADIENT = _marker("stop_gradient", None)
WATCH = _marker("watch", lambda grad, out, x, *rest: [None, grad] if rest else [grad])
"""A fresh node for a value that is differentiated against: no rewrite sees through it.

WATCH(fed, original) has the fed value, and sends the gradient on to the node it stands in for.
"""


def _check(xp: Any, x: Any, holds: Any, *culprits: Any, message: str) -> Any:
    if not xp.all(holds):
        first = np.argmin(holds)
        shown = (np.broadcast_to(value, np.shape(holds)).flat[first] for value in culprits)
        raise ValueError(message.format(*shown) if culprits else message)
    return x


CHECK = Primitive(
    "check",
    shape=lambda x, *_, message: x.type.shape,
    evaluate=_check,
    gradient=lambda grad, out, x, *_, message: [grad],
)


def check(x: Node, holds: Node, message: str, *culprits: Node) -> Node:
    """`x`, provided that `holds` is true everywhere; else the run fails and changes nothing.

    Each {} in the message shows one of the culprits, at the first element that fails.
    """
    if holds.value is not None and holds.value.all():
        return x
    return CHECK(x, holds, *culprits, message=message)


def _expect_shape(xp: Any, x: Any, shape: Shape) -> Any:
    actual = np.shape(x)
    if len(actual) != len(shape) or any(
        isinstance(dim, int) and dim != size for dim, size in zip(shape, actual, strict=True)
    ):
        raise ValueError(f"needs the shape {show(shape)}")
    return x


EXPECT_SHAPE = Primitive(
    "expect_shape",
    shape=lambda x, shape: unify_shapes(x.type.shape, shape),
    evaluate=_expect_shape,
    gradient=lambda grad, out, x, shape: [grad],
)


def expect_shape(x: Node, shape: Shape | None) -> Node:
    """`x`, known from here on to have the shape. What cannot be checked now is checked later."""
    return x if unify_shapes(x.type.shape, shape) == x.type.shape else EXPECT_SHAPE(x, shape=shape)


def _copy(x: Any) -> Any:
    """A bare string would otherwise lose its final zeros."""
    return np.array(x, object if isinstance(x, bytes) else None)


HOST = Primitive(
    "host",
    shape=lambda *_, function, type: type.shape,
    dtype=lambda *_, function, type: type.dtype,
    evaluate=lambda xp, *arrays, function, type: function(*map(_copy, arrays)),
    folds=False,
)


def host(function: Callable[..., Any], type: Type, *inputs: Node) -> Node:
    """Call Python once a run, with copies of the inputs. Its exceptions reach the caller."""
    return HOST(*inputs, function=function, type=type)
