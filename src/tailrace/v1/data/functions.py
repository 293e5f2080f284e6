"""The functions that `map`, `filter` and their like are given: built once, and run often."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace.engine import Array, EvaluationError, Type
from tailrace.executors import Function, Traced

from .. import errors
from ..framework import Operation, Tensor, init_scope, name_scope, record
from ..io.structure import Structure
from ..ops.control import identity
from ..runtime import bodies as bodies  # It defines the op type of the arguments.
from ..runtime.lowering import Lowering
from ..runtime.schedule import Schedule
from ..runtime.session import Session, invalid_argument
from ..runtime.steps import STEP_TYPES, Element, kept
from .decoders import Decoders
from .pictures import PICTURES_A_THREAD, decode_together, early_decoder
from .row_wise import for_rows
from .streams import Item, Rows, Source, Stream, count_of, elements, in_pieces, slices

_GIVEN = ("Arguments", "Placeholder", "PlaceholderWithDefault", "PyFunc")
_FEWEST_RECORDS = 8  # Fewer are decoded faster one by one.


class Opening(NamedTuple):
    """One initialisation of an iterator: the values it was given, and what outlasts an epoch."""

    session: Session
    values: dict[Tensor, Array]
    memory: dict[object, Any]


class Transform:
    """Computes `results` from each element, whose components are `given`."""

    def __init__(
        self, name: str, given: list[Tensor], captured: list[Tensor], results: list[Tensor]
    ) -> None:
        self.decoders = Decoders(given, results)
        self._whole = _Part(name, given, captured, results)
        self._rest = _Part(name, self.decoders.tensors, captured, results)

    def bind(self, opening: Opening) -> Callable[[Element], Element]:
        return self._whole.bind(opening)

    def map(self, opening: Opening, stream: Iterable[Item], threads: int = 1) -> Stream:
        if not self.decoders.operations:
            return self._whole.map(opening, stream, threads)
        return self._decoding(opening, stream, threads)

    def _decoding(self, opening: Opening, stream: Iterable[Item], threads: int) -> Stream:
        call = self.bind(opening)
        for item in in_pieces(stream):
            is_many = count_of(item) >= _FEWEST_RECORDS
            if isinstance(item, Rows) and is_many and (columns := self.decoders(item.read())):
                yield from self._rest.map(opening, slices(columns), threads)
            else:
                yield from map(call, elements([item]))


class ElementFunction(Transform):
    """`tensors_of` takes what the function returns, and lists the tensors to compute.

    `captured` are the tensors from outside whose values are fixed when the iterator is initialised.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        structure: Structure,
        tensors_of: Callable[[Any], Sequence[Tensor]],
    ) -> None:
        if not callable(function):
            raise TypeError(f"{name} needs a function, not {function!r}")
        pairs = zip(structure.dtypes, structure.shapes, strict=True)
        types = [Type(dtype.numpy, shape.to_engine()) for dtype, shape in pairs]
        with name_scope(name) as scope, init_scope():
            entry = record("Arguments", None, types=types)
            given = structure.pack(entry.outputs)
            returned = function(*given) if type(given) is tuple else function(given)
            results = list(map(identity, tensors_of(returned)))
        self.captured = _captured(entry, results)
        super().__init__(scope, entry.outputs, self.captured, results)


class _Part:
    """A Transform, or what follows its decoders. Rows go through it together where they can."""

    def __init__(
        self, name: str, given: list[Tensor], captured: list[Tensor], results: list[Tensor]
    ) -> None:
        self._name, self._captured, self._results = name, captured, results
        self._feeds = [*given, *captured]
        # A Program gives the results that are not fed. The feeds are listed after those.
        listed = [*(x for x in results if x not in self._feeds), *self._feeds]
        self._places = list(map({x: place for place, x in enumerate(listed)}.__getitem__, results))

    def bind(self, opening: Opening, more: Sequence[Tensor] = ()) -> Callable[[Element], Element]:
        """The values of `more` come first in each element."""
        session, feeds, results = opening.session, [*more, *self._feeds], self._results
        captured = [opening.values[x] for x in self._captured]
        dtypes = [x.node.dtype for x in results]

        def call(element: Element) -> Element:
            feed_dict = dict(zip(feeds, [*element, *captured], strict=True))
            return list(map(np.asarray, Session.run(session, results, feed_dict), dtypes))

        return call

    def map(self, opening: Opening, stream: Iterable[Item], threads: int) -> Stream:
        call = self.bind(opening)
        for item in stream:
            if isinstance(item, Rows) and (source := self._source(opening, item)):
                yield Rows(source, item.numbers)
            elif isinstance(item, Rows) and threads > 1 and self._decoder:
                yield from self._with_threads(opening, item, self._decoder, threads)
            else:
                yield from map(call, elements([item]))

    @functools.cached_property
    def _decoder(self) -> Operation | None:
        return early_decoder(self._results, self._feeds)

    def _with_threads(self, opening: Opening, rows: Rows, op: Operation, threads: int) -> Stream:
        """Only rows are read ahead, as that has no effects. All but the decoding keeps its turn."""
        call, finish = self.bind(opening), self.bind(opening, op.outputs)
        captured, most = [opening.values[x] for x in self._captured], PICTURES_A_THREAD * threads
        for start in range(0, len(rows.numbers), most):
            part = rows[start : start + most]
            try:
                group = list(part.elements())
            except errors.OpError:  # The rows before the bad one are good.
                yield from map(call, part.elements())
                continue
            feeds = [dict(zip(self._feeds, [*x, *captured], strict=True)) for x in group]
            pictures = decode_together(opening.session, op, feeds, threads)
            for picture, element in zip(pictures, group, strict=True):
                yield finish([*picture, *element]) if picture else call(element)

    def _source(self, opening: Opening, rows: Rows) -> Source | None:
        """The same for each epoch, so that a shuffle after `repeat` still moves only numbers."""
        inner, mapped = opening.memory.get(self, (None, None))
        if inner is not rows.source:
            opening.memory[self] = _, mapped = rows.source, self._mapped(opening, rows)
        source: Source | None = mapped
        return source

    def _mapped(self, opening: Opening, rows: Rows) -> Source | None:
        session, inner = opening.session, rows.source
        captured = [opening.values[x] for x in self._captured]
        types = (
            *(Type(x.dtype, x.shape[1:]) for x in rows[:1].read()),
            *(Type(x.dtype, x.shape) for x in captured),
        )
        function = kept(session, (self, types), lambda: self._for_rows(session, types))
        if function is None:
            return None

        def source(numbers: Array) -> Element:
            feeds = [*inner(numbers), *captured]
            try:
                arrays = [*session.state.turns.call(function, feeds), *feeds]
            except EvaluationError as error:
                raise invalid_argument(error) from None
            return [arrays[place] for place in self._places]

        return source

    def _for_rows(self, session: Session, types: Sequence[Type]) -> Function | None:
        count = len(types) - len(self._captured)
        # Whatever is wrong shows again, in its own time, when the elements go one by one.
        with contextlib.suppress(errors.OpError):
            feeds = list(zip(self._feeds, types, strict=True))
            program = Lowering(session.state, self._results, feeds).finish().program

            def trace(types: Sequence[Type]) -> Traced:
                stacked = for_rows(program, types[:count])
                assert stacked is not None
                return Traced(stacked, [])

            if for_rows(program, [Type(x.dtype, (1, *(x.shape or ()))) for x in types[:count]]):
                return Function(trace, [at < count for at in range(len(types))], self._name)
        return None


def _captured(entry: Operation, results: Sequence[Tensor]) -> list[Tensor]:
    """Constants, variables and tables are left where they are, and used afresh by each call."""

    def is_given(op: Operation) -> bool:
        return op.type in _GIVEN or op.type in STEP_TYPES or op.op_type.random

    inside = [op for op in Schedule(results, ()).operations if op.index > entry.index]
    outside = dict.fromkeys(x for op in inside for x in op.inputs if x.op.index < entry.index)
    return [x for x in outside if any(map(is_given, Schedule([x], ()).live))]
