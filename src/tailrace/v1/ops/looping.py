"""`tf.while_loop`, and the loops over a tensor's rows: `tf.scan`, `tf.map_fn` and the folds.

Trips run one after another and in memory, whatever `parallel_iterations` and `swap_memory` say.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tailrace import engine
from tailrace.engine import UNKNOWN, Node, Outcome, Type

from ..framework import (
    Operation,
    Tensor,
    TensorShape,
    as_dtype,
    convert_to_tensor,
    define_special,
    name_scope,
    nest,
    user_location,
)
from ..runtime.bodies import Body, Enclosure, enclose, result_types
from ..runtime.lowering import Lowering
from .branching import truth
from .control import identity, stop_gradient
from .elementwise import logical_and
from .joining import concat
from .tensor_arrays import TensorArray, flow_of, with_flows

__all__ = ["foldl", "foldr", "map_fn", "scan", "while_loop"]

Step = Callable[[list[Tensor], list[Tensor]], tuple[Sequence[Any], Sequence[Any]]]


@define_special("While", "*loop_vars:any *input:any", result_types)
def _while(lowering: Lowering, op: Operation) -> list[Node]:
    """The condition is computed before the loop and at the end of each trip, and carried first."""
    condition, body = op.attrs["bodies"]
    count = len(body.results)
    inside = Enclosure(lowering, op, count)
    changing = count + len(inside.state)

    def tested(values: Sequence[Node], invariants: Sequence[Node]) -> Outcome:
        (holds, *state), effects = inside.run(
            condition, values[:count], [*values[count:], *invariants]
        )
        return Outcome([truth(holds), *values[:count], *state], effects)

    def trip(arguments: Sequence[Node]) -> Outcome:
        values, effects = inside.run(body, arguments[1 : 1 + count], arguments[1 + count :])
        results, later_effects = tested(values, arguments[1 + changing :])
        return Outcome(results, [*effects, *later_effects])

    start, first_effects = tested([*inside.arguments, *inside.state], inside.invariants)
    (_, *ends), effects = engine.while_loop(trip, start, inside.invariants)
    return inside.finish(ends[:count], ends[count:], [*first_effects, *effects])


def _next_values(values: Sequence[Any], types: Sequence[Type], loop: str) -> list[Tensor]:
    """What a body returned for the next trip, which must fit what it was given."""
    if len(values) != len(types):
        problem = f"the body of {loop} is given {len(types)} values, but returns {len(values)}"
        raise ValueError(user_location().annotate(problem))
    tensors = []
    for value, type in zip(values, types, strict=True):
        tensor = identity(convert_to_tensor(flow_of(value), dtype_hint=as_dtype(type.dtype)))
        shape = TensorShape.from_engine(type.shape)
        if tensor.node.dtype != type.dtype or not shape.is_compatible_with(tensor.shape):
            problem = (
                f"a value enters {loop} as {type}, but is {tensor.node.type} after one trip. The "
                "dtype must stay, and so must the shape, but for tf.while_loop's shape_invariants"
            )
            raise ValueError(user_location().annotate(problem))
        tensors.append(tensor)
    return tensors


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    if not nest.is_sequence(loop_vars):
        raise TypeError(f"loop_vars must be a list or a tuple, not {loop_vars!r}")
    if not (callable(cond) and callable(body)):
        raise TypeError("tf.while_loop needs functions as its cond and body")
    leaves = nest.flatten(loop_vars)
    if not leaves:
        raise ValueError("tf.while_loop needs at least one loop variable")
    with name_scope(name, "while", leaves):
        starts = [convert_to_tensor(flow_of(x)) for x in leaves]
        types = _invariant_types(leaves, starts, shape_invariants)
        limits = [] if maximum_iterations is None else [convert_to_tensor(maximum_iterations)]
        counters = [convert_to_tensor(0, limit.dtype) for limit in limits]
        carried = [*types, *(x.node.type for x in counters)]
        returned = []

        def test(arguments: list[Tensor]) -> list[Tensor]:
            holds = identity(cond(*with_flows(loop_vars, arguments[: len(types)])))
            truth(holds.node)
            return [logical_and(arguments[-1] < limits[0], holds) if limits else holds]

        def advance(arguments: list[Tensor]) -> list[Tensor]:
            value = body(*with_flows(loop_vars, arguments[: len(types)]))
            returned.append(value if nest.is_sequence(value) else [value])
            values = _next_values(nest.flatten(value), types, "tf.while_loop")
            return [*values, *(counter + 1 for counter in arguments[len(types) :])]

        bodies = [Body.build(test, carried), Body.build(advance, carried)]
        ends = enclose("While", [*starts, *counters], bodies, carried, "Exit")[: len(types)]
        # TensorFlow's result has the structure that the body gave, and comes bare if it is single.
        result = with_flows(returned[0], _differentiable(ends, back_prop))
        if return_same_structure:
            return nest.pack_sequence_as(loop_vars, nest.flatten(result))
        return result[0] if len(ends) == 1 else result


def _invariant_types(leaves: Sequence[Any], starts: Sequence[Tensor], shapes: Any) -> list[Type]:
    types = [x.node.type for x in starts]
    if shapes is None:
        return types
    if len(invariants := nest.flatten(shapes)) != len(starts):
        raise ValueError("shape_invariants needs one tf.TensorShape for each loop variable")
    for position, (leaf, start, shape) in enumerate(zip(leaves, starts, invariants, strict=True)):
        if not isinstance(leaf, TensorArray):
            start.shape.assert_is_compatible_with(shape)
            types[position] = Type(start.node.dtype, TensorShape(shape).to_engine())
    return types


def _differentiable(tensors: list[Tensor], back_prop: bool) -> list[Tensor]:
    return tensors if back_prop else [stop_gradient(x) for x in tensors]


@define_special("Scan", "*initial_and_sequences:any *input:any", result_types)
def _scan(lowering: Lowering, op: Operation) -> list[Node]:
    [body], count, axis = op.attrs["bodies"], op.attrs["carried"], op.attrs["axis"]
    inside = Enclosure(lowering, op, len(body.entry.outputs))
    initial, sequences = inside.arguments[:count], inside.arguments[count:]
    changing = count + len(inside.state)

    def step(given: Sequence[Node]) -> Outcome:
        slices, invariants = given[changing:][: len(sequences)], given[changing + len(sequences) :]
        results, effects = inside.run(
            body, [*given[:count], *slices], [*given[count:changing], *invariants]
        )
        outputs, state = results[count : len(body.results)], results[len(body.results) :]
        return Outcome([*results[:count], *state, *outputs], effects)

    sequences = [_as_long_as(sequences[0], x, axis) for x in sequences]
    # Where the length varies from run to run, one compiled body serves better than code for each.
    trips = sequences[0].shape[axis]
    is_steady = (
        isinstance(trips, int) and lowering.state.first_trip_counts.setdefault(op, trips) == trips
    )
    results, effects = engine.scan(
        step,
        [*initial, *inside.state],
        sequences,
        inside.invariants,
        axis,
        op.attrs["reverse"],
        may_unroll=is_steady,
    )
    return inside.finish([*results[:count], *results[changing:]], results[count:changing], effects)


def _as_long_as(first: Node, other: Node, axis: int) -> Node:
    problem = "needs equally long sequences, but got {} and {}"
    dims = [x.shape[engine.positive_axis(axis, x.rank)] for x in (first, other)]
    if engine.unify(*dims) is None:
        raise ValueError(problem.format(*dims))
    if first is other or UNKNOWN not in dims:
        return other
    a, b = (engine.as_node(engine.length(x, axis)) for x in (first, other))
    return engine.check(other, engine.EQUAL(a, b), problem, a, b)


def scan_along(
    step: Step,
    initial: Sequence[Any],
    sequences: Sequence[Any],
    axis: int = 0,
    reverse: bool = False,
) -> tuple[list[Tensor], list[Tensor]]:
    """Loop step(state, slices) -> (state, outputs), for the last state and the stacked outputs."""
    starts, sources = ([convert_to_tensor(x) for x in group] for group in (initial, sequences))
    trips: engine.Dim | None = UNKNOWN
    carried, rows = [x.node.type for x in starts], []
    for source in sources:
        dtype, shape = source.node.type
        if shape is not None:
            if trips is None or len(shape) <= axis:
                raise ValueError(
                    user_location().annotate(f"cannot loop over axis {axis} of {source}")
                )
            trips = engine.unify(trips, shape[axis])
        rows.append(Type(dtype, shape and engine.replaced(shape, axis)))
    if trips is None or not sources:
        shapes = ", ".join(str(x.shape) for x in sources)
        raise ValueError(
            user_location().annotate(f"needs equally long sequences, but got {shapes}")
        )

    def build(arguments: list[Tensor]) -> list[Tensor]:
        state, outputs = step(arguments[: len(starts)], arguments[len(starts) :])
        return [*_next_values(state, carried, "the loop"), *map(identity, outputs)]

    body = Body.build(build, [*carried, *rows])
    stacks = [
        Type(dtype, None if shape is None else (*shape[:axis], trips, *shape[axis:]))
        for dtype, shape in (x.node.type for x in body.results[len(starts) :])
    ]
    attrs = {"carried": len(starts), "axis": axis, "reverse": reverse}
    results = enclose("Scan", [*starts, *sources], [body], [*carried, *stacks], "Exit", **attrs)
    return results[: len(starts)], results[len(starts) :]


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    """`dtype` gives the structure and dtypes of the results, where they differ from `elems`."""
    with name_scope(name, "map", nest.flatten(elems)):
        elems = nest.map_structure(convert_to_tensor, elems)
        wanted = nest.map_structure(lambda x: x.dtype, elems) if dtype is None else dtype

        def step(_: list[Tensor], rows: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
            value = fn(nest.pack_sequence_as(elems, rows))
            if not nest.is_sequence(wanted):
                return [], [convert_to_tensor(value, wanted)]
            nest.assert_same_structure(wanted, value, check_types=False)
            return [], list(map(convert_to_tensor, nest.flatten(value), nest.flatten(wanted)))

        _, stacks = scan_along(step, [], nest.flatten(elems))
        return nest.pack_sequence_as(wanted, _differentiable(stacks, back_prop))


def _accumulate(
    fn: Callable[[Any, Any], Any], elems: Any, initializer: Any, reverse: bool, keeps_all: bool
) -> tuple[Any, list[Tensor]]:
    """The accumulator's structure, and either its every value or its last."""
    sequences = [convert_to_tensor(x) for x in nest.flatten(elems)]
    ends = []
    if initializer is None:
        initializer = nest.pack_sequence_as(elems, [x[-1 if reverse else 0] for x in sequences])
        ends = [x[-1:] if reverse else x[:1] for x in sequences]
        sequences = [x[:-1] if reverse else x[1:] for x in sequences]

    def step(state: list[Tensor], rows: list[Tensor]) -> tuple[list[Any], list[Any]]:
        value = fn(nest.pack_sequence_as(initializer, state), nest.pack_sequence_as(elems, rows))
        values = nest.flatten(value) if nest.is_sequence(initializer) else [value]
        tensors = _next_values(values, [x.node.type for x in state], "the loop")
        return tensors, tensors if keeps_all else []

    last, stacks = scan_along(step, nest.flatten(initializer), sequences, reverse=reverse)
    if keeps_all and ends:
        pairs = zip(ends, stacks, strict=True)
        stacks = [concat([rest, end] if reverse else [end, rest], 0) for end, rest in pairs]
    return initializer, stacks if keeps_all else last


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    with name_scope(name, "scan", nest.flatten(elems)):
        structure, stacks = _accumulate(fn, elems, initializer, reverse, keeps_all=True)
        return nest.pack_sequence_as(structure, _differentiable(stacks, back_prop))


def _fold(default_name: str, reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        with name_scope(name, default_name, nest.flatten(elems)):
            structure, last = _accumulate(fn, elems, initializer, reverse, keeps_all=False)
            return nest.pack_sequence_as(structure, _differentiable(last, back_prop))

    return fold


foldl, foldr = _fold("foldl", reverse=False), _fold("foldr", reverse=True)
