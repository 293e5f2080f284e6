"""How a step's feeds reach the devices: `send` runs on the host, and `receive` while tracing."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from jax import lax

from tailrace.engine import Array, DType

from .. import peers
from .devices import Devices
from .rules import Value

WORD = np.dtype(np.uint32)
LARGEST_PACKED = 1 << 18  # In bytes. For a larger feed, the copy would outweigh a transfer.


class Route:
    """The feeds that are as long as the largest are taken for the batch, and split by rows.

    A wrong guess costs only time: XLA keeps the meaning, however the operands lie. Other small
    feeds travel together.
    """

    def __init__(
        self, types: Sequence[tuple[DType, tuple[int, ...]]], devices: Devices, is_awaited: bool
    ) -> None:
        self._types, self._devices, self._is_awaited = types, devices, is_awaited
        rows = max((shape for _, shape in types), key=math.prod, default=())[:1]
        splits = devices.count > 1 and rows >= (devices.count,)
        self._split = [at for at, (_, shape) in enumerate(types) if splits and shape[:1] == rows]
        self._packed = [
            at
            for at, (dtype, shape) in enumerate(types)
            if at not in self._split
            and dtype.itemsize >= WORD.itemsize
            and 0 < dtype.itemsize * math.prod(shape) <= LARGEST_PACKED
        ]
        if len(self._packed) < 2:
            self._packed = []
        self._whole = [at for at in range(len(types)) if at not in (*self._split, *self._packed)]

    def send(self, feeds: Sequence[Array]) -> tuple[list[Value], list[Value]]:
        """The arrays that are split, and those that every device has whole."""
        whole, devices = [feeds[at] for at in self._whole], self._devices
        if not self._is_awaited:  # JAX reads them later, when the caller may have refilled them.
            whole = [x.copy() for x in whole]
        if self._packed:
            whole.append(
                np.frombuffer(b"".join([feeds[at].tobytes() for at in self._packed]), WORD)
            )
        if devices.count == 1:
            return [], whole
        peers.note(*feeds)
        return [devices.split(feeds[at]) for at in self._split], list(map(devices.put, whole))

    def receive(self, split: Sequence[Value], whole: Sequence[Value]) -> list[Value]:
        found = dict(zip(self._whole, whole, strict=False))
        for at, padded in zip(self._split, split, strict=True):
            found[at] = self._devices.trimmed(padded, self._types[at][1][0])
        end = 0
        for at in self._packed:
            dtype, shape = self._types[at]
            width = dtype.itemsize // WORD.itemsize
            words = whole[-1][end : (end := end + width * math.prod(shape))]
            words = words.reshape(-1, width) if width > 1 else words
            found[at] = lax.bitcast_convert_type(words, dtype).reshape(shape)
        return [found[at] for at in sorted(found)]
