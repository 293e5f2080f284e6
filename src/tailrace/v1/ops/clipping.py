"""Limits on the length of gradients."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tailrace import engine
from tailrace.engine import SELECT, SUM, Node

from ..framework import (
    Tensor,
    apply,
    convert_to_tensor,
    define,
    integers,
    name_scope,
)
from ..framework.indexed_slices import stored_as, stored_values
from .casting import cast
from .elementwise import multiply
from .shaping import size

__all__ = ["clip_by_average_norm", "clip_by_global_norm", "clip_by_norm", "global_norm"]


def clipped_to_norm(t: Node, limit: Node, axes: engine.Axes) -> Node:
    squares = engine.reduce(SUM, t * t, axes, keepdims=True)
    # The root has no gradient at zero, where any norm below the limit would do.
    norm = SELECT(squares > 0, engine.SQRT(SELECT(squares > 0, squares, 1)), squares)
    return engine.expect_shape(t * (limit / engine.MAXIMUM(norm, limit)), t.type.shape)


@define("ClipByNorm", "t clip_norm *axes:index")
def _clip_by_norm(t: Node, limit: Node, *axes: Node) -> Node:
    return clipped_to_norm(t, limit, integers(axes[0]) if axes else None)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    listed = [] if axes is None else [axes]
    return stored_as(
        t, apply("ClipByNorm", name or "clip_by_norm", stored_values(t), clip_norm, listed)
    )


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> Tensor:
    with name_scope(name, "clip_by_average_norm", [t, clip_norm]) as scope:
        t = convert_to_tensor(t, name="t")
        return apply("ClipByNorm", scope, t, clip_norm * cast(size(t), t.dtype), [])


@define("GlobalNorm", "*tensors", types=lambda first, *_: engine.Type(first.dtype, ()))
def _global_norm(*tensors: Node) -> Node:
    first, *others = (engine.reduce(SUM, x * x) for x in tensors)
    return engine.SQRT(sum(others, first))


def global_norm(t_list: Iterable[Any], name: str | None = None) -> Tensor:
    if not (tensors := [stored_values(t) for t in t_list if t is not None]):
        raise ValueError("there is no norm of no tensors: every gradient is None")
    with name_scope(name, "global_norm", tensors):
        return apply("GlobalNorm", "global_norm", tensors)


@define("ClipFactor", "norm clip_norm")
def _clip_factor(norm: Node, limit: Node) -> Node:
    """An infinite norm gives NaN, so that the fault shows."""
    return limit / engine.MAXIMUM(norm, limit) + norm * 0


def clip_by_global_norm(
    t_list: Iterable[Any], clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    tensors = list(t_list)
    norm = global_norm(tensors, name) if use_norm is None else use_norm
    with name_scope(name, "clip_by_global_norm", [*tensors, clip_norm]) as scope:
        factor = apply("ClipFactor", None, norm, clip_norm)
        clipped = [
            None
            if t is None
            else stored_as(t, multiply(stored_values(t), factor, f"{scope}_{position}"))
            for position, t in enumerate(tensors)
        ]
    return clipped, norm
