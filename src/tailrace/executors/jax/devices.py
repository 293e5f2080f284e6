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

    def put(self, array: Array) -> Value:
        """A copy on every device. JAX would go on reading the array itself, at its leisure."""
        return _placed(np.array(array, order="C"), self.everywhere)

    def split(self, array: Array) -> Value:
        """A copy, with rows of zeros added so that the shares are equal."""
        zeros = np.zeros((-len(array) % self.count, *array.shape[1:]), array.dtype)
        return _placed(np.concatenate([array, zeros]), self.by_rows)

    def trimmed(self, padded: Value, rows: int) -> Value:
        """Drops those rows while tracing. Nothing moves, as XLA lays uneven shares out alike."""
        return jax.lax.with_sharding_constraint(padded[:rows], self.by_rows)


def _placed(array: Array, sharding: Any) -> Value:
    """Each process fills only its own devices. `device_put` would compare all their arrays."""
    return jax.make_array_from_callback(array.shape, sharding, array.__getitem__, array.dtype)


@functools.cache
def all_devices() -> Devices:
    """Those of every process, on the platform that JAX prefers."""
    return Devices(jax.devices())
