"""Loops: written out where they are short and their length is known, and a primitive otherwise.

LOOP(count, *carried, *sequences, *invariants) runs `body` on the carried values, a row of each
sequence and the invariants. The body's first results are the next carried values; the others are
stacked. A `conditional` loop also ends when its first carried value is false.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from .arrangement import MAX, full_like, reduce, squeeze, transpose
from .bodies import Outcome, Routine, Subprogram, fitted, residuals, stand_in, trace, widest
from .bundles import INNER, PART, Compound, is_compound, parts, substitute
from .control import HOST, check, expect_shape
from .differentiation import gradients
from .elementwise import EQUAL
from .node import Node, constant, parameter, topological_order
from .program import Program
from .sizes import INDEX, Length, as_node, dim_of, length
from .slices import shape_of, stack, take
from .types import UNKNOWN, Array, Dim, Type, is_determined

# Written out, a loop is ordinary primitives that a compiler can fuse. Its gradient brings these
# nodes to about 2,500, at about 2 ms each to compile.
MOST_UNROLLED_NODES = 1000
LEAST_NODES_PER_TRIP = 8  # A trip that folds away takes time to write out all the same.
ENDLESS = np.iinfo(INDEX).max


def _stacked(values: Sequence[Array]) -> Array:
    """Values of several shapes, which only a gradient keeps, lie in a vector of arrays."""
    if len({value.shape for value in values}) == 1:
        return np.stack(values)
    return np.fromiter(values, object, len(values))


def _evaluate(
    xp: Any,
    count: Any,
    *operands: Any,
    body: Subprogram,
    carried: int,
    sequences: int,
    reverse: bool,
    conditional: bool,
) -> list[Any]:
    state, rows, invariants = _divided(operands, carried, sequences)
    # Laid out once here, rather than by every trip that needs them contiguous.
    rows, invariants = (
        [np.require(x, None, "C") if np.ndim(x) else x for x in xs] for xs in (rows, invariants)
    )
    outputs = []
    for trip in reversed(range(int(count))) if reverse else range(int(count)):
        if conditional and not state[0]:
            break
        results = body([*state, *(x[trip] for x in rows), *invariants])
        state = results[:carried]
        outputs.append(results[carried:])
    if not outputs:
        return [*state, *body.empty_stacks()[carried:]]
    return [*state, *map(_stacked, zip(*(outputs[::-1] if reverse else outputs), strict=True))]


def _divided(items: Sequence[Any], carried: int, sequences: int) -> list[list[Any]]:
    end = carried + sequences
    return [list(items[:carried]), list(items[carried:end]), list(items[end:])]


def _stack_type(loop: Node, row: Type) -> Type:
    trips: Dim = UNKNOWN if loop.attrs["conditional"] else dim_of(loop.inputs[0])
    return Type(row.dtype, None if row.shape is None else (trips, *row.shape))


def _row(sequence: Node) -> Node:
    return parameter(Type(sequence.dtype, sequence.type.shape and sequence.shape[1:]))


def _history(loop: Node, node: Node) -> Node:
    return INNER(loop, node=node, type=_stack_type(loop, node.type))


def _is_final(part: Node) -> bool:
    return part.primitive is PART and part.attrs["index"] < part.inputs[0].attrs["carried"]


def _stacked_node(part: Node) -> Node:
    """The node of the body that a part is the history of."""
    results = part.inputs[0].attrs["body"].results
    node: Node = part.attrs["node"] if part.primitive is INNER else results[part.attrs["index"]]
    return node


def _results(loop: Node) -> list[Node]:
    body, carried = loop.attrs["body"], loop.attrs["carried"]
    stacks = [_stack_type(loop, x.type) for x in body.results[carried:]]
    return parts(loop, [*(x.type for x in body.feeds[:carried]), *stacks])


def _varying(nodes: Sequence[Node], arguments: Collection[Node]) -> set[Node]:
    """The nodes that may differ from trip to trip, or that must not be computed twice."""
    found = set(arguments)
    for node in topological_order(nodes):
        if node.primitive is HOST or is_compound(node) or not found.isdisjoint(node.inputs):
            found.add(node)
    return found


def _gradient(
    seeds: Mapping[Node, Node],
    loop: Node,
    count: Node,
    *operands: Node,
    body: Program,
    carried: int,
    sequences: int,
    reverse: bool,
    conditional: bool,
) -> list[Node | None]:
    """A loop the other way round, which carries the gradients and reads the forward values."""
    finals: dict[int, Node] = {}
    for part in filter(_is_final, seeds):
        index = part.attrs["index"]
        finals[index] = finals[index] + seeds[part] if index in finals else seeds[part]
    stacks = [part for part in seeds if not _is_final(part)]
    stack_seeds = [parameter(_stacked_node(part).type) for part in stacks]

    # Only what a gradient reaches is carried: zeros could turn into NaN on their way.
    active: list[int] = []
    reached = sorted(finals)
    while True:
        active = reached
        state = [parameter(body.feeds[i].type) for i in active]
        outputs = [*(body.results[i] for i in active), *map(_stacked_node, stacks)]
        found = gradients(outputs, body.feeds, [*state, *stack_seeds])
        reached = [i for i in range(carried) if i in active or found[i] is not None]
        if reached == active:
            break
    grads = {i: grad for i, grad in enumerate(found) if grad is not None}
    stacked = [i for i in grads if carried <= i < carried + sequences]
    summed = [i for i in grads if i >= carried + sequences]
    totals = [parameter(body.feeds[i].type) for i in summed]
    results = [
        *(grads[i] if i in grads else full_like(body.feeds[i], 0) for i in active),
        *(total + grads[i] for total, i in zip(totals, summed, strict=True)),
        *(grads[i] for i in stacked),
    ]

    kept = residuals(results, _varying(outputs, body.feeds[: carried + sequences]))
    replacements = {node: stand_in(node) for node in kept}
    _, rows, invariants = _divided(body.feeds, carried, sequences)
    _, row_sources, invariant_values = _divided(operands, carried, sequences)
    given = dict(zip(rows, row_sources, strict=True))
    feeds = [*state, *totals, *stack_seeds, *replacements.values(), *invariants]
    ends = _results(loop)
    backward = LOOP(
        as_node(length(_history(loop, constant(True)), 0)) if conditional else count,
        *(finals[i] if i in finals else full_like(ends[i], 0) for i in active),
        *(full_like(operands[i], 0) for i in summed),
        *(seeds[part] for part in stacks),
        *(given[node] if node in given else _history(loop, node) for node in kept),
        *invariant_values,
        body=Program(feeds, (), substitute(results, replacements)),
        carried=len(active) + len(summed),
        sequences=len(stacks) + len(kept),
        reverse=not reverse,
        conditional=False,
    )
    answers = dict(zip([*active, *summed, *stacked], _results(backward), strict=True))
    return [
        None,
        *(
            expect_shape(answers[i], x.type.shape) if i in answers else None
            for i, x in enumerate(operands)
        ),
    ]


def _narrow(loop: Node, used: Sequence[Node]) -> dict[Node, Node]:
    body, carried, sequences = (loop.attrs[key] for key in ("body", "carried", "sequences"))
    stacked = list(dict.fromkeys(_stacked_node(x) for x in used if not _is_final(x)))
    kept = {x.attrs["index"] for x in used if _is_final(x)}
    kept |= {0} if loop.attrs["conditional"] else set()
    while True:
        results = [*(body.results[i] for i in sorted(kept)), *stacked]
        reads = set(topological_order([*body.effects, *results]))
        inputs = [i for i, feed in enumerate(body.feeds) if feed in reads or i in kept]
        if all(i in kept for i in inputs if i < carried):
            break
        kept = {i for i in inputs if i < carried}
    attrs = {
        "body": Program.simplified([body.feeds[i] for i in inputs], (), results, {}, body.effects),
        "carried": len(kept),
        "sequences": sum(carried <= i < carried + sequences for i in inputs),
    }
    sealed = LOOP(loop.inputs[0], *(loop.inputs[1 + i] for i in inputs), **loop.attrs | attrs)

    def position(part: Node) -> int:
        if _is_final(part):
            return inputs.index(part.attrs["index"])
        return len(kept) + stacked.index(_stacked_node(part))

    return {loop: sealed} | {x: PART(sealed, index=position(x), type=x.type) for x in used}


LOOP: Compound = Compound("loop", evaluate=_evaluate, gradient=_gradient, narrow=_narrow)


def _loop(
    step: Routine,
    count: Length,
    state: Sequence[Node],
    sequences: Sequence[Node],
    invariants: Sequence[Node],
    **attrs: bool,
) -> Outcome:
    """Trace the body until the carried types cover all that it makes of them."""
    types = [x.type for x in state]
    while True:
        feeds = [*map(parameter, types), *map(_row, sequences), *map(stand_in, invariants)]
        body = trace(step, feeds, invariants)
        started = [fitted(x, new.type) for x, new in zip(state, body.results, strict=False)]
        wider = [
            widest(type if start is x else start.type, new.type)
            for type, start, x, new in zip(types, started, state, body.results, strict=False)
        ]
        if wider == types:
            break
        state, types = started, wider
    operands = [as_node(count), *state, *sequences, *invariants]
    loop = LOOP(*operands, body=body, carried=len(state), sequences=len(sequences), **attrs)
    return Outcome(_results(loop), [loop] if body.effects else [])


def _cost(trip: Outcome, arguments: Sequence[Node]) -> int:
    nodes = topological_order([*trip.results, *trip.effects], skip=set(arguments).__contains__)
    if any(node.primitive is LOOP for node in nodes):
        return MOST_UNROLLED_NODES
    return max(sum(bool(node.inputs) for node in nodes), LEAST_NODES_PER_TRIP)


def while_loop(step: Routine, state: Sequence[Node], invariants: Sequence[Node]) -> Outcome:
    """Replace the state by step([*state, *invariants]) for as long as its first value is true."""
    current, cost = state, 0
    effects: list[Node] = []
    while current[0].value is not None and cost <= MOST_UNROLLED_NODES:
        if not current[0].value:
            return Outcome(current, effects)
        trip = step(arguments := [*current, *invariants])
        current, cost = trip.results, cost + _cost(trip, arguments)
        effects += trip.effects
    return _loop(step, ENDLESS, state, (), invariants, reverse=False, conditional=True)


def scan(
    step: Routine,
    state: Sequence[Node],
    sequences: Sequence[Node],
    invariants: Sequence[Node],
    axis: int = 0,
    reverse: bool = False,
    may_unroll: bool = True,
) -> Outcome:
    """Run step([*state, *slices, *invariants]) along an axis of equally long sequences.

    Its first results are the next state. The others are stacked along the same axis.
    """
    count = length(sequences[0], axis)
    if may_unroll and isinstance(count, int) and count:
        trips = range(count)[:: -1 if reverse else 1]
        if unrolled := _unrolled(step, state, sequences, invariants, axis, trips):
            return unrolled

    def checked_step(arguments: Sequence[Node]) -> Outcome:
        results, effects = step(arguments)
        return Outcome([*results, *map(shape_of, results[len(state) :])], effects)

    rows = [_moved(x, axis, 0) for x in sequences]
    results, effects = _loop(
        checked_step, count, state, rows, invariants, reverse=reverse, conditional=False
    )
    stacks = results[len(state) :]
    outputs = map(_regular, stacks[: len(stacks) // 2], stacks[len(stacks) // 2 :])
    return Outcome([*results[: len(state)], *(_moved(x, 0, axis) for x in outputs)], effects)


def _regular(stacked: Node, shapes: Node) -> Node:
    if stacked.type.shape is not None and is_determined(stacked.shape[1:]):
        return stacked
    same = EQUAL(shapes, reduce(MAX, shapes, 0))
    return check(stacked, same, "needs a result of the same shape from every step")


def _moved(x: Node, source: int, destination: int) -> Node:
    if source == destination:
        return x
    order = [axis for axis in range(x.rank) if axis != source]
    return transpose(x, [*order[:destination], source, *order[destination:]])


def _unrolled(
    step: Routine,
    state: Sequence[Node],
    sequences: Sequence[Node],
    invariants: Sequence[Node],
    axis: int,
    trips: range,
) -> Outcome | None:
    outputs: dict[int, Sequence[Node]] = {}
    effects: list[Node] = []
    for index in trips:
        slices = [squeeze(take(x, axis, index, 1), axis) for x in sequences]
        trip = step(arguments := [*state, *slices, *invariants])
        state, outputs[index] = trip.results[: len(state)], trip.results[len(state) :]
        effects += trip.effects
        if len(trips) * _cost(trip, arguments) > MOST_UNROLLED_NODES:
            return None
        if not all(is_determined(x.type.shape) for x in outputs[index]):
            return None
    columns = zip(*(outputs[index] for index in sorted(outputs)), strict=True)
    return Outcome([*state, *(stack(column, axis) for column in columns)], effects)
