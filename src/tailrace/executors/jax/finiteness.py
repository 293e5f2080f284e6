"""Looks for NaN and infinity in the state on a device, without making each step wait for it.

A run that only reads looks first, so no answer is given from a spoiled variable unremarked. A
training loop looks after each of its early steps, then now and again, and at a NaN loss.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from tailrace.engine import Array

from ..storage import Cell
from .rules import Value

EARLY_CALLS, CALLS_BETWEEN_LOOKS = 8, 100


class Watch:
    """For the calls of one step, which uses these cells and changes some."""

    def __init__(self, cells: Sequence[Cell], changed: Sequence[Cell]) -> None:
        self._cells = [cell for cell in cells if cell.on_non_finite]
        self._trains = any(cell.on_non_finite for cell in changed)
        self._calls = 0

    def after_call(self, results: Sequence[Array]) -> None:
        self._calls += 1
        is_due = self._calls <= EARLY_CALLS or self._calls % CALLS_BETWEEN_LOOKS == 0
        if is_due or not self._trains or not all(math.isfinite(x) for x in results if not x.ndim):
            self._look()

    def _look(self) -> None:
        if not any(cell.is_unchecked and cell.on_non_finite for cell in self._cells):
            return
        verdicts = np.asarray(_are_finite([cell.on_device for cell in self._cells]))
        for cell, is_finite in zip(self._cells, verdicts, strict=True):
            if is_finite:
                cell.is_unchecked = False
            elif cell.is_unchecked:
                cell.read()  # Which reports it.


@jax.jit
def _are_finite(arrays: list[Value]) -> Value:
    return jnp.stack([jnp.isfinite(x).all() for x in arrays])
