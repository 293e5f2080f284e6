"""Runs a recurrent cell over a sequence: a list of steps (static), or a tensor (dynamic).

Steps run one after another and in memory, whatever `parallel_iterations` and `swap_memory` say.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tailrace import engine
from tailrace.engine import Node

from ..framework import Tensor, apply, convert_to_tensor, define, dtypes, nest, user_location
from ..ops.casting import cast
from ..ops.joining import concat, reverse, stack, unstack
from ..ops.looping import scan_along, while_loop
from ..ops.reductions import reduce_all
from ..ops.sequences import reverse_sequence
from ..ops.shaping import shape
from ..ops.tensor_arrays import TensorArray, flow_of, with_flows
from ..ops.variable_scopes import variable_scope

__all__ = [
    "bidirectional_dynamic_rnn",
    "bidirectional_rnn",
    "dynamic_rnn",
    "raw_rnn",
    "rnn",
    "static_bidirectional_rnn",
    "static_rnn",
]


def assert_like_rnncell(cell_name: str, cell: Any) -> None:
    if not (callable(cell) and hasattr(cell, "state_size") and hasattr(cell, "output_size")):
        raise TypeError(f"{cell_name} must be a recurrent cell, not {cell!r}")


def _first_state(cell: Any, given: Any, inputs: Tensor, batch_axis: int, dtype: Any) -> Any:
    assert_like_rnncell("cell", cell)
    if given is not None:
        return given
    if dtype is None:
        raise ValueError(user_location().annotate("an RNN needs a dtype or an initial_state"))
    rows = inputs.shape[batch_axis].value or shape(inputs)[batch_axis]
    if hasattr(cell, "get_initial_state"):
        return cell.get_initial_state(inputs=None, batch_size=rows, dtype=dtype)
    return cell.zero_state(rows, dtype)


def _lengths(sequence_length: Any) -> Tensor | None:
    if sequence_length is None:
        return None
    lengths = cast(sequence_length, dtypes.int32)
    if lengths.shape.rank not in (None, 1):
        raise ValueError(f"sequence_length needs one length for each row, but is {lengths}")
    return lengths


@define("SelectRows", "running:any new *old")
def _select_rows(running: Node, new: Node, old: Node | None = None) -> Node:
    """Rows that have ended keep their old values, or else get zeros. A scalar always moves on."""
    if not new.rank:
        return new
    running = engine.expand_dims(engine.expect_shape(running, new.shape[:1]), range(1, new.rank))
    return engine.SELECT(running, new, 0 if old is None else old)


def select_rows(running: Tensor, *new_and_old: Any) -> Any:
    def selected(new: Any, *old: Any) -> Any:
        return apply("SelectRows", None, running, new, old) if flow_of(new) is new else new

    return nest.map_structure(selected, *new_and_old)


def _step(cell: Any, inputs: Any, state: Any, time: Any, lengths: Tensor | None) -> tuple[Any, Any]:
    output, after = cell(inputs, state)
    if lengths is None:
        return output, after
    running = lengths > time
    return select_rows(running, output), select_rows(running, after, state)


def raw_rnn(
    cell: Any,
    loop_fn: Callable[..., Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """`loop_fn` makes (finished, input, state, emitted, own) of (time, output, state, own)."""

    def step(time: Any, finished: Any, inputs: Any, history: Any, state: Any, own: Any) -> Any:
        output, after = cell(inputs, state)
        ended, inputs, after, emitted, changed = loop_fn(
            time + 1, output, after, None if first_own is None else own
        )
        emitted, after = select_rows(~finished, emitted), select_rows(~finished, after, state)
        history = nest.map_structure(lambda array, x: array.write(time, x), history, emitted)
        return (
            time + 1,
            finished | ended,
            inputs,
            history,
            after,
            own if changed is None else changed,
        )

    assert_like_rnncell("cell", cell)
    with variable_scope(scope or "rnn"):
        time = convert_to_tensor(0)
        finished, inputs, state, example, first_own = loop_fn(time, None, None, None)
        if example is None:
            example = nest.map_structure(lambda _: nest.flatten(state)[0], cell.output_size)
        history = nest.map_structure(lambda x: TensorArray(x.dtype, 0, True), example)
        start = time, finished, inputs, history, state, () if first_own is None else first_own
        *_, history, state, own = while_loop(lambda _, done, *__: ~reduce_all(done), step, start)
    return history, state, None if first_own is None else own


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """The outputs, which are zero past a row's length, and each row's state at its length."""
    with variable_scope(scope or "rnn"):
        sequences = [convert_to_tensor(x) for x in nest.flatten(inputs)]
        for sequence in sequences:
            if sequence.shape.rank is None or sequence.shape.rank < 2:
                problem = f"dynamic_rnn needs inputs of [batch, time, ...], but got {sequence}"
                raise ValueError(user_location().annotate(problem))
        lengths = _lengths(sequence_length)
        state = _first_state(cell, initial_state, sequences[0], int(time_major), dtype)
        returned: list[Any] = []

        def step(carried: list[Tensor], rows: list[Tensor]) -> tuple[list[Any], list[Any]]:
            time, before = carried[0], with_flows(state, carried[1:])
            returned[:] = _step(cell, nest.pack_sequence_as(inputs, rows), before, time, lengths)
            output, after = map(nest.flatten, returned)
            return [time + 1, *after], output

        start = [0, *map(flow_of, nest.flatten(state))]
        (_, *last), outputs = scan_along(step, start, sequences, axis=0 if time_major else 1)
        return nest.pack_sequence_as(returned[0], outputs), with_flows(returned[1], last)


def static_rnn(
    cell: Any,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    if not isinstance(inputs, list | tuple):
        raise TypeError(f"static_rnn needs a list with an input for each step, not {inputs!r}")
    if not inputs:
        raise ValueError("static_rnn needs at least one input")
    with variable_scope(scope or "rnn") as entered:
        first, lengths = convert_to_tensor(nest.flatten(inputs)[0]), _lengths(sequence_length)
        state, outputs = _first_state(cell, initial_state, first, 0, dtype), []
        for time, step_inputs in enumerate(inputs):
            output, state = _step(cell, step_inputs, state, time, lengths)
            outputs.append(output)
            entered.reuse_variables()
        return outputs, state


def _backwards(sequences: Any, lengths: Any, time_axis: int) -> Any:
    def reversed_in_time(x: Any) -> Tensor:
        if lengths is None:
            return reverse(x, [time_axis])
        return reverse_sequence(x, lengths, time_axis, 1 - time_axis)

    return nest.map_structure(reversed_in_time, sequences)


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Both directions' outputs, in the order of the inputs, and both last states."""
    time_axis, lengths = 0 if time_major else 1, _lengths(sequence_length)
    options = {"dtype": dtype, "time_major": time_major}
    with variable_scope(scope or "bidirectional_rnn"):
        forward = dynamic_rnn(cell_fw, inputs, lengths, initial_state_fw, scope="fw", **options)
        inputs = _backwards(inputs, lengths, time_axis)
        backward = dynamic_rnn(cell_bw, inputs, lengths, initial_state_bw, scope="bw", **options)
    return (forward[0], _backwards(backward[0], lengths, time_axis)), (forward[1], backward[1])


def _steps_backwards(steps: Sequence[Any], lengths: Any) -> list[Any]:
    if lengths is None:
        return list(reversed(steps))
    columns = [stack(column) for column in zip(*map(nest.flatten, steps), strict=True)]
    rows = zip(*map(unstack, _backwards(columns, lengths, 0)), strict=True)
    return [nest.pack_sequence_as(steps[0], row) for row in rows]


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """Each step's two outputs side by side, and both last states."""
    lengths = _lengths(sequence_length)
    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = static_rnn(cell_fw, inputs, initial_state_fw, dtype, lengths, "fw")
        inputs = _steps_backwards(inputs, lengths)
        backward, state_bw = static_rnn(cell_bw, inputs, initial_state_bw, dtype, lengths, "bw")
    backward = _steps_backwards(backward, lengths)
    return nest.map_structure(lambda *both: concat(both, 1), forward, backward), state_fw, state_bw


rnn, bidirectional_rnn = static_rnn, static_bidirectional_rnn  # Their names before 1.0.
