"""An image's last three axes are its rows, its columns and its channels."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Length, Node

from ..framework import Tensor, convert_to_tensor
from ..ops.shaping import ensure_shape, with_rank

ROWS, COLUMNS, CHANNELS = -3, -2, -1


def image_argument(image: Any) -> Tensor:
    """An image or a batch of them. As in TensorFlow, an unknown rank stands for one image."""
    tensor = convert_to_tensor(image, name="image")
    if tensor.shape.rank is None:
        return ensure_shape(tensor, [None] * 3)
    if tensor.shape.rank not in (3, 4):
        raise ValueError(
            f"an image has the shape (height, width, channels), and a batch of them one more "
            f"axis in front, but {tensor.name} has the shape {tensor.shape}"
        )
    return tensor


def pixel_count(scalar: Node) -> Length:
    if scalar.dtype.kind not in "iu":
        raise TypeError(f"counts pixels in integers, but got {scalar.dtype}")
    return engine.as_length(with_rank(scalar, 0))


def as_float(length: Length, dtype: Any = np.float32) -> Node:
    return engine.cast(engine.as_node(length), dtype)


def require(x: Node, holds: Node, message: str, *culprits: Length) -> Node:
    """`engine.check` on scalars, but failing as the graph is built if they are known by then."""
    shown = [x if isinstance(x, Node) else engine.as_node(x) for x in culprits]
    if holds.value is not None and not holds.value:
        raise ValueError(message.format(*("?" if x.value is None else x.value for x in shown)))
    return engine.check(x, holds, message, *shown)


def channels(x: Node, count: int) -> list[Node]:
    """Each of exactly so many channels, with its axis kept."""
    last = x.shape[engine.positive_axis(CHANNELS, x.rank)]
    if engine.unify(last, count) is None:
        raise ValueError(f"needs {count} along the last axis, but got {engine.show(x.shape)}")
    x = engine.expect_shape(x, (*x.shape[:-1], count))
    return [engine.take(x, CHANNELS, position, 1) for position in range(count)]
