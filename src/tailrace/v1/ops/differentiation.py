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
from .joining import concat, stack, unstack
from .shaping import reshape

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering

__all__ = ["AggregationMethod", "UnconnectedGradients", "gradients", "hessians"]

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
        path = _path(ys, xs, stops)
        lookups = _lookups(ys, xs, path, stops)
        wanted = (part for x in xs if x in path for part in lookups.get(x, [x]))
        sources = list(dict.fromkeys(wanted))
        found: dict[Tensor, Any] = {}
        if sources:
            seeds = [
                ones_like(y) if seed is None else convert_to_tensor(seed, y.dtype)
                for y, seed in zip(ys, seeds, strict=True)
            ]
            attrs = {"sources": sources, "stops": stops, "watched": sources + stops, "path": path}
            outputs = record("Gradient", None, ys, seeds, **attrs).outputs
            found = dict(zip(sources, outputs, strict=True))
            found |= {x: _sparse_gradient(x, rows, found) for x, rows in lookups.items()}
        if unconnected_gradients == UnconnectedGradients.ZERO:
            return [found[x] if x in found else zeros_like(x) for x in xs]
        return [found.get(x) for x in xs]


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


def has_gradient(y: Symbolic, xs: Sequence[Symbolic]) -> bool:
    """Whether a gradient would reach any of `xs`. Nothing is added to the graph."""
    return bool(_path([y.as_tensor()], list(map(_source, xs)), ()))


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
