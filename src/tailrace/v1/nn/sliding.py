"""How a window slides over an image: what convolution and pooling share."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from tailrace import engine
from tailrace.engine import Length, Node

from ..ops.shaping import with_rank

_CHANNELS_LAST = ("NWC", "NHWC", "NDHWC")
_CHANNELS_FIRST = ("NCW", "NCHW", "NCDHW")


def format_name(rank: int, channels_first: bool) -> str:
    """`rank` counts the spatial axes, here and below."""
    if not 1 <= rank <= 3:
        raise ValueError(f"windows slide over 1, 2 or 3 spatial axes, not {rank}")
    return (_CHANNELS_FIRST if channels_first else _CHANNELS_LAST)[rank - 1]


def is_channels_first(data_format: str | None) -> bool:
    if data_format not in (None, *_CHANNELS_LAST, *_CHANNELS_FIRST):
        raise ValueError(f"data_format must be like 'NHWC' or 'NCHW', not {data_format!r}")
    return data_format in _CHANNELS_FIRST


def sliding_attrs(rank: int, padding: Any, data_format: str | None, **steps: Any) -> dict[str, Any]:
    """An operation's attrs. Each of `steps` may be one number, or one for each (spatial) axis."""
    channels_first = is_channels_first(data_format)
    attrs: dict[str, Any] = {"padding": padding, "data_format": format_name(rank, channels_first)}
    if isinstance(padding, list | tuple):
        amounts = [operator.index(amount) for pair in padding for amount in pair]
        if len(amounts) != 2 * (rank + 2) or min(amounts) < 0:
            raise ValueError(f"padding needs two amounts for each of {rank + 2} axes: {padding}")
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": amounts}
    elif padding not in ("SAME", "VALID"):
        raise ValueError(f"padding must be 'SAME' or 'VALID', not {padding!r}")
    for name, value in steps.items():
        given = value if isinstance(value, Iterable) else [1 if value is None else value]
        listed = [int(number) for number in given]
        if len(listed) not in (1, rank, rank + 2) or min(listed) < 1 or listed != list(given):
            raise ValueError(f"{name} must be 1, {rank} or {rank + 2} positive integers: {value}")
        if len(listed) != rank + 2:
            listed *= rank // len(listed)
            listed = [1, 1, *listed] if channels_first else [1, *listed, 1]
        attrs[name] = listed
    return attrs


class Sliding:
    """An operation's attrs, read for the engine, whose images have their channels last."""

    def __init__(
        self,
        *,
        strides: Sequence[int],
        padding: str,
        data_format: str,
        dilations: Sequence[int] | None = None,
        explicit_paddings: Sequence[int] = (),
    ) -> None:
        self.rank, self._padding = len(strides) - 2, padding
        last = self.rank + 1
        self.order = [0, *range(2, last + 1), 1] if data_format[1] == "C" else [*range(last + 1)]
        self.strides = self.spatial(strides, "strides")
        self.dilations = self.spatial(dilations or [1] * len(strides), "dilations")
        explicit = explicit_paddings or [0] * 2 * len(strides)
        self._before, self._after = (self.spatial(explicit[i::2], "paddings", 0) for i in (0, 1))

    def spatial(self, values: Sequence[int], name: str, neutral: int = 1) -> list[int]:
        rows, *spatial, channels = (values[axis] for axis in self.order)
        if (rows, channels) != (neutral, neutral):
            raise ValueError(f"needs {name} of {neutral} for rows and channels, not {list(values)}")
        return spatial

    def to_engine(self, x: Node) -> Node:
        return engine.transpose(with_rank(x, self.rank + 2), self.order)

    def from_engine(self, x: Node) -> Node:
        return engine.transpose(x, map(self.order.index, range(self.rank + 2)))

    def margins(
        self, spatial: Sequence[Length], window: Sequence[int]
    ) -> list[tuple[Length, Length]]:
        """For each spatial axis, the padding before it and its whole padded length."""
        margins = []
        for axis, size in enumerate(spatial):
            before: Length = self._before[axis]
            padding: Length = self._before[axis] + self._after[axis]
            if self._padding == "SAME":
                # The last window starts inside the image. An odd element of padding goes after.
                remaining = (size - 1) % self.strides[axis] + 1
                overhang = engine.span(window[axis], self.dilations[axis]) - remaining
                padding = engine.as_length(engine.MAXIMUM(engine.as_node(overhang), 0))
                before = padding // 2
            margins.append((before, size + padding))
        return margins

    def fixed_padding(
        self, spatial: Sequence[Length], window: Sequence[int]
    ) -> tuple[tuple[int, int], ...] | None:
        """The zeros before and after each spatial axis, if its length is a number."""
        padding = []
        for size, (before, whole) in zip(spatial, self.margins(spatial, window), strict=True):
            if not (isinstance(size, int) and isinstance(before, int) and isinstance(whole, int)):
                return None
            padding.append((before, whole - size - before))
        return tuple(padding)

    def steps(self, padding: tuple[tuple[int, int], ...] | None) -> dict[str, Any]:
        """The attributes of the engine's convolutions."""
        return {
            "strides": tuple(self.strides),
            "dilations": tuple(self.dilations),
            "padding": padding or ((0, 0),) * self.rank,
        }

    def padded(self, x: Node, window: Sequence[int]) -> Node:
        """`x` itself if it needs no padding, else `x` among zeros."""
        for axis, (before, whole) in enumerate(self.margins(engine.lengths(x)[1:-1], window), 1):
            if not isinstance(whole, int) or whole != x.shape[axis]:
                x = engine.spread(x, axis, before, whole)
        return x

    def windows(self, padded: Node, window: Sequence[int]) -> Node:
        return engine.windows(padded, window, self.strides, self.dilations)

    def window_axes(self) -> range:
        return range(self.rank + 1, 2 * self.rank + 1)
