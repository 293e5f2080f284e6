"""Cells that are made of other cells."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from ...framework import Tensor, TensorShape, constant_value, name_scope, nest
from ...ops.elementwise import add, floor
from ...ops.joining import concat, split
from ...ops.random import random_uniform
from ...ops.variable_scopes import variable_scope
from ..noise import dropout
from ..recurrence import assert_like_rnncell
from .base import LSTMStateTuple, RNNCell

__all__ = ["DeviceWrapper", "DropoutWrapper", "MultiRNNCell", "ResidualWrapper"]


class MultiRNNCell(RNNCell):
    """Layers of cells. One that is listed several times shares its weights among those layers."""

    def __init__(self, cells: Sequence[Any], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not isinstance(cells, list | tuple):
            raise TypeError(f"MultiRNNCell needs a list of cells, not {cells!r}")
        if not cells:
            raise ValueError("MultiRNNCell needs at least one cell")
        if not state_is_tuple and any(nest.is_sequence(cell.state_size) for cell in cells):
            raise ValueError("cells whose states are tuples need state_is_tuple=True")
        self._cells, self._state_is_tuple = list(cells), state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._cells[-1].output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        if not self._state_is_tuple:
            return super().zero_state(batch_size, dtype)
        with name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)

    def build(self, input_shape: Any) -> None:
        """Up to 1.0, `[cell] * n` meant n cells, as it must where no kernel fits them all."""
        first, *others = self._cells
        is_repeated = isinstance(first, RNNCell) and all(cell is first for cell in others)
        is_matrix = isinstance(input_shape, TensorShape) and input_shape.rank == 2
        if is_repeated and is_matrix and input_shape[1].value not in (None, first.output_size):
            self._cells[1:] = map(copy.deepcopy, others)

    def call(self, inputs: Any, state: Any) -> Any:
        if not self._state_is_tuple:
            state = split(state, [cell.state_size for cell in self._cells], 1)
        if not isinstance(state, list | tuple) or len(state) != len(self._cells):
            raise self._mistake(f"needs a tuple of {len(self._cells)} states, but got {state!r}")
        states = []
        for number, (cell, before) in enumerate(zip(self._cells, state, strict=True)):
            with variable_scope(f"cell_{number}"):
                inputs, after = cell(inputs, before)
            states.append(after)
        return inputs, tuple(states) if self._state_is_tuple else concat(states, 1)


class Wrapper(RNNCell):
    """A cell with the state of another, and its output size unless a subclass says otherwise."""

    def __init__(self, cell: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        assert_like_rnncell("cell", cell)
        self.cell = self._cell = self.wrapped_cell = cell

    @property
    def state_size(self) -> Any:
        return self.cell.state_size

    @property
    def output_size(self) -> Any:
        return self.cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return self.cell.zero_state(batch_size, dtype)


# The wrappers below open no scope, so that the variables have the same names with or without them.


class DeviceWrapper(Wrapper):
    """Placement cannot change a result, and is left to the executor."""

    def __init__(self, cell: Any, device: Any, **kwargs: Any) -> None:
        super().__init__(cell, **kwargs)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        return self.cell(inputs, state, scope=scope)


class ResidualWrapper(Wrapper):
    def __init__(
        self, cell: Any, residual_fn: Callable[[Any, Any], Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(cell, **kwargs)
        self._residual_fn = residual_fn or _sums

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        outputs, state = self.cell(inputs, state, scope=scope)
        return self._residual_fn(inputs, outputs), state


def _sums(inputs: Any, outputs: Any) -> Any:
    for before, after in zip(nest.flatten(inputs), nest.flatten(outputs), strict=True):
        before.shape.assert_is_compatible_with(after.shape)
    return nest.map_structure(add, inputs, outputs)


def _spares_memory(state: Any) -> Any:
    return LSTMStateTuple(c=False, h=True) if isinstance(state, LSTMStateTuple) else True


def _chosen(visitor: Callable[[Any], Any], state: Any) -> list[bool]:
    """For each leaf, whether the visitor lets it be dropped out. It may answer for each part."""
    verdict = visitor(state)
    if not nest.is_sequence(state) or verdict is False:
        return [bool(verdict)] * len(nest.flatten(state))
    parts = [state[key] for key in sorted(state)] if isinstance(state, dict) else state
    verdicts = nest.flatten(verdict) if nest.is_sequence(verdict) else [True] * len(parts)
    return [
        is_open and leaf
        for is_open, part in zip(verdicts, parts, strict=True)
        for leaf in _chosen(visitor, part)
    ]


class DropoutWrapper(Wrapper):
    """With `variational_recurrent`, one mask serves every step and every row of a run."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,
        dtype: Any = None,
        seed: int | None = None,
        dropout_state_filter_visitor: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(cell, dtype=dtype, **kwargs)
        self._seed, self._visitor = seed, dropout_state_filter_visitor or _spares_memory
        given = {"input": input_keep_prob, "state": state_keep_prob, "output": output_keep_prob}
        self._keep = {}  # For each place where anything may be dropped.
        for place, chance in given.items():
            known = constant_value(chance)
            if known is not None and not 0 <= known <= 1:
                raise ValueError(f"{place}_keep_prob must lie in [0, 1], but is {known}")
            if known is None or known < 1:
                self._keep[place] = chance if known is None else float(known)
        self._noise: dict[str, list[Tensor]] = {}
        sizes = {"input": input_size, "state": cell.state_size, "output": cell.output_size}
        for place in self._keep if variational_recurrent else ():
            if dtype is None or sizes[place] is None:
                raise ValueError(
                    "variational_recurrent needs a dtype, and for inputs an input_size"
                )
            shapes = ([1, *TensorShape(size).as_list()] for size in nest.flatten(sizes[place]))
            self._noise[place] = [
                random_uniform(shape, dtype=dtype, seed=self._seed_for(place, number))
                for number, shape in enumerate(shapes)
            ]

    def _seed_for(self, place: str, number: int) -> int | None:
        """Derived as in TensorFlow, so that a seed gives the same masks."""
        digest = hashlib.md5(f"{self._seed}{place}_{number}".encode(), usedforsecurity=False)
        return None if self._seed is None else int.from_bytes(digest.digest()[:4]) % 2**31

    def _thinned(self, place: str, values: Any) -> Any:
        if place not in self._keep:
            return values
        leaves, keep = nest.flatten(values), self._keep[place]
        chosen = _chosen(self._visitor, values) if place == "state" else [True] * len(leaves)
        for number, leaf in enumerate(leaves):
            if chosen[number] and self._noise:
                leaves[number] = leaf / keep * floor(keep + self._noise[place][number])
            elif chosen[number]:
                leaves[number] = dropout(leaf, keep, seed=self._seed_for(place, number))
        return nest.pack_sequence_as(values, leaves)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        output, state = self.cell(self._thinned("input", inputs), state, scope=scope)
        state = self._thinned("state", state)
        return self._thinned("output", output), state
