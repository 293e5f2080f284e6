"""Layers that each run in both directions, and read both directions of the layer below."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...nn.recurrence import bidirectional_dynamic_rnn, static_bidirectional_rnn
from ...ops.joining import concat
from ...ops.variable_scopes import get_variable_scope, variable_scope

__all__ = ["stack_bidirectional_dynamic_rnn", "stack_bidirectional_rnn"]


def _stacked(
    layer: Callable[..., Any], inputs: Any, scope: Any, *columns: Sequence[Any] | None
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """The columns are the cells and the initial states, of each direction."""
    count = len(columns[0] or ())
    if not count or any(column and len(column) != count for column in columns) or not columns[1]:
        raise ValueError("needs equally many forward cells, backward cells and initial states")
    states = []
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for number in range(count):
            with variable_scope(f"cell_{number}"):
                inputs, *last = layer(inputs, *(x[number] if x else None for x in columns))
            states.append(last)
    forward, backward = zip(*states, strict=True)
    return inputs, forward, backward


def stack_bidirectional_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Any,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> Any:
    def layer(x: Any, fw: Any, bw: Any, state_fw: Any, state_bw: Any) -> Any:
        return static_bidirectional_rnn(
            fw, bw, x, state_fw, state_bw, dtype, sequence_length, get_variable_scope()
        )

    return _stacked(layer, inputs, scope, cells_fw, cells_bw, initial_states_fw, initial_states_bw)


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Any,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> Any:
    def layer(x: Any, fw: Any, bw: Any, state_fw: Any, state_bw: Any) -> Any:
        outputs, states = bidirectional_dynamic_rnn(
            fw, bw, x, sequence_length, state_fw, state_bw, dtype, time_major=time_major
        )
        return concat(outputs, 2), *states

    return _stacked(layer, inputs, scope, cells_fw, cells_bw, initial_states_fw, initial_states_bw)
