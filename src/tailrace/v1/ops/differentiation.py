"""`tf.gradients`.

It records one operation, which is expanded only when a run is lowered: by then the feeds have cut
the graph, and formulas that overflow have been rewritten.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tailrace import engine
from tailrace.engine import Node, Type

from ..framework import (
    IndexedSlices,
    Operation,
    Symbolic,
    Tensor,
    constant_value,
    convert_to_tensor,
    define_special,
    name_scope,
    record,
)
from ..runtime.schedule import in_order
from .casting import cast
from .creation import ones_like, zeros_like
from .elementwise import add_n
from .joining import concat, stack, unstack
from .shaping import reshape

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering

__all__ = ["AggregationMethod", "UnconnectedGradients", "gradients", "hessians"]

Flow = tuple[Tensor, Any]
"""A tensor, and the gradient that has come as far as it: None for ones."""

_BROADCASTING = {"Add", "AddV2", "Sub", "Mul", "RealDiv", "SquaredDifference", "Maximum", "Minimum"}


class UnconnectedGradients:
    NONE, ZERO = "none", "zero"


class AggregationMethod:
    """Orders of summation, which all give the same gradient."""

    ADD_N = DEFAULT = 0
    EXPERIMENTAL_TREE, EXPERIMENTAL_ACCUMULATE_N = 1, 2


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: str = UnconnectedGradients.NONE,
) -> list[Any]:
    """For each of `xs`, the gradient of the sum of `ys`; None where no path joins them.

    The arguments that place, gate and aggregate gradients cannot change a result here.
    """
    if unconnected_gradients not in ("none", "zero"):
        raise ValueError(
            f"unconnected_gradients is 'none' or 'zero', not {unconnected_gradients!r}"
        )
    ys, xs = _listed(ys), _listed(xs)
    seeds = [None] * len(ys) if grad_ys is None else _listed(grad_ys)
    if len(seeds) != len(ys):
        raise ValueError(f"there are {len(ys)} ys, but {len(seeds)} grad_ys")
    with name_scope(name, "gradients", [*ys, *xs]):
        ys, xs = [convert_to_tensor(y) for y in ys], list(map(_source, xs))
        stops = [] if stop_gradients is None else list(map(_source, _listed(stop_gradients)))
        found = _backwards(list(zip(ys, seeds, strict=True)), xs, stops)
        if unconnected_gradients == UnconnectedGradients.ZERO:
            return [found[x] if x in found else zeros_like(x) for x in xs]
        return [found.get(x) for x in xs]


def _backwards(flows: list[Flow], xs: list[Tensor], stops: list[Tensor]) -> dict[Tensor, Any]:
    """Each custom gradient, from the last to the first, ends one stretch and starts the next."""
    path = _path([y for y, _ in flows], xs, stops)
    passed = in_order({x.op for x in path if x not in stops and not path.isdisjoint(x.op.inputs)})
    _refuse_enclosed_rules(passed)
    ruled = [op for op in passed if op.custom_gradient]
    if not ruled:
        return _stretch(flows, xs, stops, path)
    # A cut through the whole path keeps the stretches apart. But an earlier gradient also uses
    # values from behind its own inputs, which such a cut would lose.
    can_cut = all(op.type != "Gradient" for op in passed)
    cuts = [x for x in path if x.variable is None and (can_cut or x.op.custom_gradient)]
    cuts.sort(key=lambda x: (x.op.index, x.value_index))
    parts: dict[Tensor, list[Any]] = {x: [] for x in xs}

    def arrive(found: Mapping[Tensor, Any]) -> None:
        for x in parts.keys() & found.keys():
            parts[x].append(found[x])

    for op in reversed(ruled):
        ends = [x for x in cuts if x.op.index <= op.index]
        reached = _path([y for y, _ in flows], [*xs, *ends], {*stops, *ends})
        ends = [x for x in ends if x in reached]
        found = _stretch(flows, [*xs, *ends], [*stops, *ends], reached)
        flows = [(x, found.pop(x)) for x in ends if x.op is not op]
        arrive(found)
        flows += _by_rule(op, {x: found[x] for x in op.outputs if x in found and x not in stops})
    arrive(_stretch(flows, xs, stops, _path([y for y, _ in flows], xs, stops)))
    return {x: _total(terms) for x, terms in parts.items() if terms}


def _stretch(
    flows: Sequence[Flow], xs: Sequence[Tensor], stops: list[Tensor], path: set[Tensor]
) -> dict[Tensor, Any]:
    """The true derivatives, for those of `xs` that are on the path."""
    ys = [y for y, _ in flows]
    lookups = _lookups(ys, xs, path, stops)
    sources = list(dict.fromkeys(part for x in xs if x in path for part in lookups.get(x, [x])))
    if not sources:
        return {}
    seeds = [
        ones_like(y) if seed is None else convert_to_tensor(seed, y.dtype) for y, seed in flows
    ]
    attrs = {"sources": sources, "stops": stops, "watched": sources + stops, "path": path}
    found = dict(zip(sources, record("Gradient", None, ys, seeds, **attrs).outputs, strict=True))
    whole = {x: found[x] for x in xs if x in found}
    return whole | {x: _sparse_gradient(x, rows, found) for x, rows in lookups.items()}


def _by_rule(op: Operation, found: Mapping[Tensor, Tensor]) -> list[Flow]:
    if not (found and op.custom_gradient):
        return []
    pairs = zip(op.inputs, op.custom_gradient(*map(found.get, op.outputs)), strict=True)
    return [(x, grad) for x, grad in pairs if grad is not None and x.dtype.is_floating]


def _refuse_enclosed_rules(operations: Sequence[Operation]) -> None:
    """A loop or a branch is differentiated as a whole, once it has been lowered."""
    for op in operations:
        inside = {x for body in op.attrs.get("bodies", ()) for x in body.hidden}
        if ruled := in_order(x for x in inside if x.custom_gradient):
            problem = "has a custom gradient, which tailrace cannot apply inside a loop or a branch"
            raise NotImplementedError(ruled[0].describe(problem))


def _total(terms: Sequence[Any]) -> Any:
    if len(terms) == 1:
        return terms[0]
    if not all(isinstance(x, IndexedSlices) for x in terms):
        return add_n(terms)
    indices = concat([cast(x.indices, "int64") for x in terms], 0)
    return IndexedSlices(concat([x.values for x in terms], 0), indices, terms[0].dense_shape)


def hessians(ys: Any, xs: Any, name: str = "hessians", **options: Any) -> list[Tensor]:
    """For each of `xs`, the second derivatives, with its shape twice over."""

    def hessian(x: Any) -> Tensor:
        dims, [slope] = x.shape.as_list(), gradients(ys, x, **options)
        if slope is None:
            raise ValueError(f"there is no gradient with respect to {x.name}")
        if not x.shape.is_fully_defined():
            raise NotImplementedError(f"tf.hessians needs a fully known shape, but got {x!r}")
        parts = unstack(reshape(slope, [x.shape.num_elements()]))
        rows = [gradients(part, x, unconnected_gradients="zero")[0] for part in parts]
        return reshape(stack(rows), dims + dims)

    with name_scope(name, "hessians", _listed(xs)):
        return [hessian(x) for x in _listed(xs)]


def reached_by_gradient(
    ys: Sequence[Tensor], xs: Sequence[Symbolic], stops: Sequence[Tensor] = ()
) -> list[Symbolic]:
    """Those of `xs` that a gradient would reach. Nothing is added to the graph."""
    path = _path(ys, list(map(_source, xs)), stops)
    return [x for x in xs if _source(x) in path]


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _source(x: Any) -> Tensor:
    tensor = x.as_tensor() if isinstance(x, Symbolic) else convert_to_tensor(x)
    return tensor if tensor.variable is None else tensor.variable


def _path(ys: Sequence[Tensor], xs: Sequence[Tensor], stops: Collection[Tensor]) -> set[Tensor]:
    """The tensors that a gradient passes on its way from `ys` to any of `xs`."""

    def passes_on(tensor: Tensor) -> bool:
        return tensor.op.op_type.differentiable and tensor not in stops

    reached = {y for y in ys if y.dtype.is_floating}
    pending = list(reached)
    while pending:
        if passes_on(tensor := pending.pop()):
            new = {x for x in tensor.op.inputs if x.dtype.is_floating} - reached
            reached |= new
            pending += new
    path = reached.intersection(xs)
    for tensor in sorted(reached, key=lambda tensor: tensor.op.index):
        if passes_on(tensor) and not path.isdisjoint(tensor.op.inputs):
            path.add(tensor)
    return path


def _lookups(
    ys: Sequence[Tensor], xs: Sequence[Tensor], path: set[Tensor], stops: Collection[Tensor]
) -> dict[Tensor, list[Tensor]]:
    """The variables that reach `ys` only as gathered rows, each with those rows."""
    users: dict[Tensor | None, list[Tensor]] = defaultdict(list)
    for tensor in sorted(path, key=lambda tensor: tensor.op.index):
        if tensor.variable is None and tensor not in stops:
            for x in tensor.op.inputs:
                users[x.variable].append(tensor)

    def is_rows(tensor: Tensor) -> bool:
        return tensor.op.type == "GatherV2" and constant_value(tensor.op.inputs[2]) == 0

    direct = {y.variable for y in ys}
    return {x: users[x] for x in xs if x not in direct and users[x] and all(map(is_rows, users[x]))}


def _sparse_gradient(
    variable: Tensor, lookups: Sequence[Tensor], found: Mapping[Tensor, Tensor]
) -> IndexedSlices:
    dims = variable.shape.as_list()
    values = [reshape(found[rows], [-1, *dims[1:]]) for rows in lookups]
    indices = [reshape(rows.op.inputs[1], [-1]) for rows in lookups]
    if len({x.dtype for x in indices}) > 1:
        indices = [cast(x, "int64") for x in indices]
    return IndexedSlices(concat(values, 0), concat(indices, 0), dims)


def _types(*_: Node, sources: Sequence[Tensor], **__: Any) -> list[Type]:
    return [x.node.type for x in sources]


@define_special("Gradient", "*ys:any *grad_ys:any", _types)
def _gradient(lowering: Lowering, op: Operation) -> list[Node]:
    """A variable's gradient is the sum over each value of it that was read."""
    for step in in_order({tensor.op for tensor in op.attrs["path"]}):
        _warn_of_outer_broadcast(lowering, step)
    inputs = lowering.inputs(op)
    ys, seeds = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    versions = [lowering.versions(x) for x in op.attrs["sources"]]
    stops = [node for x in op.attrs["stops"] for node in lowering.versions(x)]
    found = iter(engine.gradients(ys, [x for nodes in versions for x in nodes], seeds, stops))
    results = []
    for nodes in versions:
        parts = [part for _ in nodes if (part := next(found)) is not None]
        results.append(functools.reduce(engine.ADD, parts or [engine.full_like(nodes[0], 0)]))
    return results


def _warn_of_outer_broadcast(lowering: Lowering, op: Operation) -> None:
    if op.type not in _BROADCASTING or not all(x in lowering.values for x in op.inputs):
        return
    flat, column = sorted((lowering.values[x].type.shape or () for x in op.inputs), key=len)
    if len(flat) == 1 and flat[0] not in (1, engine.UNKNOWN) and column == (flat[0], 1):
        op.graph.warn_once(
            "broadcast",
            op.location,
            f'{op.type} "{op.name}" meets shapes (N,) and (N, 1) on the way to a loss, and pairs '
            "every row with every other in an (N, N) result. Give both the same shape, with "
            "tf.reshape or tf.squeeze.",
        )
