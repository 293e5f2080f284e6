"""`tf.data.Iterator`: one-shot, initialisable, reinitialisable and feedable."""

from __future__ import annotations

import threading
import typing
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tailrace.engine import Array
from tailrace.executors import forking

from .. import errors
from ..framework import (
    Graph,
    Operation,
    Tensor,
    convert_to_tensor,
    dtypes,
    get_default_graph,
    refuse_arguments,
)
from ..io.structure import Structure
from ..runtime.hosted import one_string
from ..runtime.session import Session
from ..runtime.stages import evaluate
from ..runtime.steps import Element, define_steps, kept, record_step, string
from .functions import Opening
from .streams import elements

if TYPE_CHECKING:
    from .datasets import Dataset

define_steps("IteratorGetNext IteratorToStringHandle MakeIterator")


class _Position:
    """How far an iterator has come in one session."""

    def __init__(self) -> None:
        self.lock = forking.reopened(threading.RLock())
        self.elements: typing.Iterator[Element] | None = None
        self.failure: str | None = None

    def start(self, session: Session, dataset: Dataset, values: Sequence[Array]) -> None:
        opening = Opening(session, dict(zip(dataset.captured, values, strict=True)), {})
        with self.lock:
            self.elements = elements(dataset.stream(opening))


class Iterator:
    """Made by a dataset's methods, by `from_structure` or by `from_string_handle`."""

    def __init__(
        self,
        structure: Structure,
        graph: Graph,
        *,
        one_shot: Dataset | None = None,
        initial: Dataset | None = None,
        handle: Tensor | None = None,
    ) -> None:
        self.structure, self._graph = structure, graph
        self._one_shot, self._handle = one_shot, handle
        self._name = graph.unique_name("IteratorV2").encode()
        self._initializer = None if initial is None else self._starter(initial, "MakeIterator")
        self._own_handle = handle if handle is not None else self._handle_step(None)
        self.output_types, self.output_shapes = structure.each("dtype"), structure.each("shape")
        self.output_classes = structure.each("kind")

    @staticmethod
    def from_structure(
        output_types: Any,
        output_shapes: Any = None,
        shared_name: str | None = None,
        output_classes: Any = None,
    ) -> Iterator:
        refuse_arguments("Iterator.from_structure", shared_name=shared_name or None)
        structure = Structure.declared(output_types, output_shapes, output_classes)
        return Iterator(structure, get_default_graph())

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        handle = convert_to_tensor(string_handle, dtypes.string)
        structure = Structure.declared(output_types, output_shapes, output_classes)
        return Iterator(structure, handle.graph, handle=handle)

    @property
    def initializer(self) -> Operation:
        if self._initializer is None:
            raise ValueError("this iterator has no initializer: use make_initializer(dataset)")
        return self._initializer

    def make_initializer(self, dataset: Dataset, name: str | None = None) -> Operation:
        self._require_fit(dataset.structure)
        return self._starter(dataset, name or "make_initializer")

    def _require_fit(self, other: Structure) -> None:
        self.structure.require_same_types(other)
        pairs = zip(self.structure.components, other.components, strict=True)
        if not all(ours.shape.is_compatible_with(theirs.shape) for ours, theirs in pairs):
            raise TypeError(
                f"expected the shapes {self.structure.each('shape')}, but got {other.each('shape')}"
            )

    def _starter(self, dataset: Dataset, name: str) -> Operation:
        def start(session: Session, *values: Array) -> None:
            target = self if self._handle is None else self._chosen(session, values[-1])
            kept(session, target, _Position).start(
                session, dataset, values[: len(dataset.captured)]
            )

        with self._graph.as_default():
            return record_step("MakeIterator", name, start, [*dataset.captured, *self._choice()])

    def _choice(self) -> list[Tensor]:
        return [] if self._handle is None else [self._handle]

    def get_next(self, name: str | None = None) -> Any:
        action = self._next if self._handle is None else self._next_of_chosen
        types, shapes = self.structure.dtypes, self.structure.shapes
        with self._graph.as_default():
            op = record_step("IteratorGetNext", name, action, self._choice(), types, shapes)
            return self.structure.pack(op.outputs)

    def _next(self, session: Session) -> Element:
        position = kept(session, self, _Position)
        with position.lock:
            if position.elements is None:
                if self._one_shot is None or position.failure:
                    problem = position.failure or "is not initialized: run its initializer first"
                    raise errors.FailedPreconditionError(None, None, f"the iterator {problem}")
                position.start(session, self._one_shot, evaluate(session, self._one_shot.captured))
                assert position.elements is not None
            try:
                return next(position.elements)
            except StopIteration:
                raise errors.OutOfRangeError(None, None, "End of sequence") from None
            except errors.OutOfRangeError:
                raise
            except BaseException as error:
                # The stream is dead, and must not pass for one that has ended.
                position.elements = None
                position.failure = f"cannot go on after this {type(error).__name__}: {error}"
                raise

    def _next_of_chosen(self, session: Session, handle: Array) -> Element:
        return self._chosen(session, handle)._next(session)

    def _chosen(self, session: Session, handle: Array) -> Iterator:
        """The iterator that a handle stands for, checked the first time."""

        def find() -> Iterator:
            found: Iterator | None = session.state.resources.get((Iterator, name))
            if found is None:
                raise ValueError(f"{name!r:.80} is not what a string_handle() gave in this session")
            try:
                self._require_fit(found.structure)
            except TypeError as error:
                raise ValueError(str(error)) from None
            return found

        return kept(session, (self, name := one_string(handle)), find)

    def string_handle(self, name: str | None = None) -> Tensor:
        """Without a name this adds nothing to the graph, which may be finalized by now."""
        return self._own_handle if name is None or self._choice() else self._handle_step(name)

    def _handle_step(self, name: str | None) -> Tensor:
        def publish(session: Session) -> Element:
            session.state.resources[Iterator, self._name] = self
            return [string(self._name)]

        with self._graph.as_default():
            step = record_step("IteratorToStringHandle", name, publish, (), [dtypes.string])
        return step.outputs[0]
