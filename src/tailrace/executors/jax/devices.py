"""Where arrays lie: each device has its share of the rows, and the whole of everything else."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec, SingleDeviceSharding

from tailrace.engine import Array

from .rules import Value


class Devices:
    def __init__(self, devices: Sequence[Any]) -> None:
        self.count, self.kind = len(devices), devices[0].device_kind
        mesh = Mesh(np.array(devices), ("rows",), axis_types=(AxisType.Auto,))
        self.by_rows = NamedSharding(mesh, PartitionSpec("rows"))
        self.everywhere: Any = NamedSharding(mesh, PartitionSpec())
        if self.count == 1:
            self.everywhere = SingleDeviceSharding(devices[0])

    def to_split(self, shapes: Sequence[Sequence[int]]) -> list[bool]:
        """The feeds that are as long as the largest are taken for the batch.

        A wrong guess costs only time: XLA keeps the meaning, however the operands lie.
        """
        rows = max(shapes, key=np.prod, default=())[:1]
        is_worth = self.count > 1 and bool(rows) and rows[0] >= self.count
        return [is_worth and shape[:1] == rows for shape in shapes]

    def put(self, array: Array, split: bool = False) -> Value:
        """JAX reads an array at its leisure, so it is given a copy. Shares are filled out evenly."""
        if split:
            array = np.pad(array, [(0, -len(array) % self.count)] + [(0, 0)] * (array.ndim - 1))
        else:
            array = np.array(array, order="C")
        sharding = self.by_rows if split else self.everywhere
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__, array.dtype)

    def trimmed(self, padded: Value, rows: int) -> Value:
        """Undoes the filling while tracing. It moves nothing: XLA lays uneven shares out so too."""
        return jax.lax.with_sharding_constraint(padded[:rows], self.by_rows)


@functools.cache
def all_devices() -> Devices:
    """Those of every process, on the platform that JAX prefers."""
    return Devices(jax.devices())
