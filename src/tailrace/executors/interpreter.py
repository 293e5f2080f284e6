"""Runs a Program one node at a time on NumPy. This is the definition of what a Program means."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tailrace.engine import (
    EXTENT,
    HOST,
    UNKNOWN,
    Array,
    EvaluationError,
    Node,
    Program,
    concrete,
    resolve,
    show,
)

from .blas import Arrays
from .row_updates import row_updates
from .storage import Cell, Rows, store_together

Run: TypeAlias = Callable[[Sequence[Array]], list[Array]]
Evaluate: TypeAlias = Callable[[Sequence[int], Sequence[Array]], list[Array]]


class Interpreter:
    """Calling it gives the results, as new arrays, and stores the updates in the cells.

    `on_trip` is told of each body of a loop or a branch that is about to run.
    """

    def __init__(
        self,
        program: Program,
        cells: Sequence[Cell],
        on_trip: Callable[[Program], None] | None = None,
    ) -> None:
        cell_of, in_place = dict(zip(program.state, cells, strict=True)), row_updates(program)
        scatters = dict.fromkeys(node for nodes in in_place.values() for node in nodes)
        whole = {old: new for old, new in program.updates.items() if old not in in_place}
        outputs = [*program.results, *whole.values(), *(x for s in scatters for x in s.inputs[1:])]
        nodes = [node for node in program.nodes if node not in scatters]
        inputs, xp = [*program.feeds, *program.state], Arrays(evenly=bool(program.updates))
        self._evaluate = Evaluator(inputs, nodes, outputs, xp, on_trip and _announcing(xp, on_trip))
        self._cells = cells
        self._updated = [cell_of[old] for old in whole]
        self._scatters = {cell_of[old]: [x.primitive for x in in_place[old]] for old in in_place}
        self._result_count = len(program.results)

    def __call__(self, sizes: Sequence[int], feeds: Sequence[Array]) -> list[Array]:
        outputs = self._evaluate(sizes, [*feeds, *map(Cell.read, self._cells)])
        results = [np.array(value, order="C") for value in outputs[: self._result_count]]
        # A view may be of a cell that is about to be overwritten.
        updates = iter([x if x.base is None else x.copy() for x in outputs[self._result_count :]])
        stores: dict[Cell, Array | Rows] = {cell: next(updates) for cell in self._updated}
        for cell, scatters in self._scatters.items():
            stores[cell] = cell.scattered([(x, next(updates), next(updates)) for x in scatters])
        if stores:
            store_together(stores)
        return results


def _announcing(xp: Arrays, on_trip: Callable[[Program], None]) -> Callable[[Program], Evaluate]:
    def prepare(body: Program) -> Evaluate:
        evaluate = Evaluator(body.feeds, body.nodes, body.results, xp, _announcing(xp, on_trip))

        def announced(sizes: Sequence[int], feeds: Sequence[Array]) -> list[Array]:
            on_trip(body)
            return evaluate(sizes, feeds)

        return announced

    return prepare


class Evaluator:
    """Computes `outputs` from `inputs` through `nodes`, which are in topological order.

    `prepare` gives the way to run the body of a loop or a branch, if it is not to be interpreted.
    """

    def __init__(
        self,
        inputs: Sequence[Node],
        nodes: Sequence[Node],
        outputs: Sequence[Node],
        xp: Arrays | None = None,
        prepare: Callable[[Program], Evaluate] | None = None,
    ) -> None:
        xp = xp or Arrays()
        prepare = prepare or (lambda body: Evaluator(body.feeds, body.nodes, body.results, xp))
        slots = {node: slot for slot, node in enumerate(dict.fromkeys([*inputs, *nodes]))}
        self._constants: list[Any] = [node.value for node in slots][len(inputs) :]
        self._extents = [(slots[x], x.attrs["size"]) for x in nodes if x.primitive is EXTENT]
        self._outputs = [slots[node] for node in outputs]
        self._steps = []
        self._sizes: list[Sequence[int]] = []  # Of the calls under way: a host call may nest one.
        used_later = set(self._outputs)
        for node in reversed(nodes):
            if node.primitive.evaluate is not None:
                operands = [slots[x] for x in node.inputs]
                finished = set(operands) - used_later
                used_later |= finished
                attrs = {
                    key: _Subprogram(x, prepare(x), self._sizes) if isinstance(x, Program) else x
                    for key, x in node.attrs.items()
                }
                evaluate = functools.partial(node.primitive.evaluate, xp, **attrs)
                self._steps.append((node, evaluate, operands, slots[node], tuple(finished)))
        self._steps.reverse()

    def __call__(self, sizes: Sequence[int], inputs: Sequence[Array]) -> list[Any]:
        depth = len(self._sizes)
        try:
            self._sizes.append(sizes)
            return self._evaluate(sizes, [*inputs, *self._constants])
        finally:
            del self._sizes[depth:]

    def _evaluate(self, sizes: Sequence[int], values: list[Any]) -> list[Any]:
        for slot, size in self._extents:
            values[slot] = np.int64(resolve(size, sizes))
        with np.errstate(all="ignore"):
            for node, evaluate, operands, slot, finished in self._steps:
                arrays = [values[operand] for operand in operands]
                try:
                    values[slot] = evaluate(*arrays)
                except (ValueError, IndexError) as error:
                    if node.primitive is HOST:
                        raise
                    raise EvaluationError(_describe(error, arrays), node) from None
                for operand in finished:
                    values[operand] = None
        return [as_array(values[slot]) for slot in self._outputs]


class _Subprogram:
    """The body of a loop or a branch, which runs at the sizes of the call that it is part of."""

    def __init__(self, program: Program, evaluate: Evaluate, sizes: list[Sequence[int]]) -> None:
        self._results, self._evaluate, self._sizes = program.results, evaluate, sizes

    def __call__(self, feeds: Sequence[Any]) -> list[Array]:
        arrays = [x if x.__class__ is np.ndarray else as_array(x) for x in feeds]
        return self._evaluate(self._sizes[-1], arrays)

    def empty_stacks(self) -> list[Array]:
        shapes = (
            tuple(0 if n == UNKNOWN else n for n in x.type.shape or ()) for x in self._results
        )
        return [
            np.zeros((0, *concrete(shape, self._sizes[-1])), x.dtype)
            for x, shape in zip(self._results, shapes, strict=True)
        ]


def as_array(value: Any) -> Array:
    """NumPy hands a single string back bare, and would then store it without its final zeros."""
    return np.asarray(value, object if isinstance(value, bytes) else None)


def _describe(error: Exception, operands: Sequence[Any]) -> str:
    shapes = ", ".join(show(np.shape(x)) for x in operands if np.ndim(x))
    return f"{str(error).strip()} (operands {shapes})" if shapes else str(error)
