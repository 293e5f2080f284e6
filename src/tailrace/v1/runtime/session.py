"""Sessions. `run` is called in the user's innermost loop, so it does as little as it can."""

from __future__ import annotations

import reprlib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from numpy import ndarray

from tailrace.engine import Array, EvaluationError

from .. import errors
from ..framework import Graph, Operation, Tensor, get_default_graph, nest, refuse_arguments
from ..framework.defaults import Pushed, defaults
from ..framework.indexed_slices import IndexedSlices, IndexedSlicesValue
from ..framework.locations import Location
from ..framework.sparse_tensor import SparseTensor, SparseTensorValue
from .afterwards import postpone_encodings
from .config import ConfigProto, list_local_devices
from .feeds import NUMERIC, fed_tensor, flat_feeds
from .hosted import DECODERS
from .plan import Plan, Stage
from .probing import RanksNeeded
from .state import State

if TYPE_CHECKING:
    from .stages import StagedPlan

_NO_FEEDS: Mapping[Any, Any] = {}
_RUNS_THAT_MAKE_A_LOOP = 50  # More than a loop over a model's variables is likely to take.
# What is fetched in parts, and what holds the parts' values.
_COMPOSITES: dict[type, Any] = {IndexedSlices: IndexedSlicesValue, SparseTensor: SparseTensorValue}


class Session:
    """Holds the variables' values, and runs parts of a graph."""

    def __init__(
        self, target: str = "", graph: Graph | None = None, config: ConfigProto | None = None
    ) -> None:
        refuse_arguments("tf.Session", target=target or None)
        if not isinstance(graph, Graph | None):
            raise TypeError(f"graph must be a tf.Graph, not {graph!r}")
        if not isinstance(config, ConfigProto | None):
            raise TypeError(f"config must be a tf.ConfigProto, not {config!r}")
        self.graph, self.sess_str = graph or get_default_graph(), target
        self.state = State(self)
        self._closed = False
        self._plans: dict[Hashable, Plan] = {}
        self._staged: dict[Hashable, StagedPlan] = {}
        self._turns = self.state.turns
        self._contexts = ExitStack()
        self._version_last_planned = self.graph.version
        self._fresh_fetches: Counter[Location] = Counter()

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: Any = None,
        run_metadata: Any = None,
    ) -> Any:
        """The values of the fetches, in the same structure; None for each operation."""
        if options is not None or run_metadata is not None:
            from .tracing import traced

            return traced(partial(Session.run, self, fetches, feed_dict), options, run_metadata)
        if feed_dict is None:
            feed_dict = _NO_FEEDS
        kind = fetches.__class__
        key = (kind, tuple(fetches) if kind is list else fetches, *feed_dict)
        try:
            plan = self._plans.get(key)
        except TypeError:
            plan, key = None, ()
        if plan is None:
            if staged := self._staged.get(key):
                return staged.run(self, feed_dict)
            if not isinstance(feed_dict, Mapping):
                raise TypeError(f"feed_dict must be a dict, not a {type(feed_dict).__name__}")
            if _is_nested(fetches, feed_dict):
                return self._run_nested(fetches, feed_dict)
            if not isinstance(made := self._plan(fetches, feed_dict), Plan):
                return self._staged.setdefault(key, made).run(self, feed_dict)
            plan = self._plans.setdefault(key, made)
            self._check_open()  # Another thread may have closed it meanwhile.

        feeds = [*feed_dict.values()]
        for value in feeds:
            if value.__class__ is not ndarray or value.dtype not in NUMERIC:
                plan.convert(feeds)
                break
        turns, function = self._turns, plan.function
        try:
            try:
                # What `turns.call` comes to when no other thread is about.
                try:
                    if is_alone := turns.lock.acquire(False) and not turns.others:
                        turns.running = function
                        results = function(feeds)
                finally:
                    try:  # noqa: SIM105
                        turns.lock.release()
                    except RuntimeError:  # Another thread has it.
                        pass
                if not is_alone:
                    results = turns.call(function, feeds)
            except RanksNeeded as need:
                prober = self.state.prober
                self._check_open()
                results = prober.run(need, function, feeds, turns)
        except EvaluationError as error:
            raise invalid_argument(error) from None
        if plan.initializes:
            self.state.initialized.update(plan.initializes)
            plan.initializes = []
        return None if plan.gives_nothing else plan.deliver(results, feeds)

    def make_callable(
        self, fetches: Any, feed_list: Sequence[Any] | None = None, accept_options: bool = False
    ) -> Callable[..., Any]:
        """`run` as a function of the values to feed, in the order of `feed_list`."""
        keys = list(feed_list or ())

        def call(*values: Any, **options: Any) -> Any:
            if len(values) != len(keys):
                raise TypeError(f"expected {len(keys)} values to feed, but got {len(values)}")
            if options and not accept_options:
                raise TypeError(f"got {sorted(options)}, but accept_options was not set")
            return self.run(fetches, dict(zip(keys, values, strict=True)), **options)

        return call

    def _run_nested(self, fetches: Any, feed_dict: Mapping[Any, Any]) -> Any:
        feeds = dict(pair for item in feed_dict.items() for pair in flat_feeds(*item))
        leaves = nest.flatten(fetches)
        if _COMPOSITES.keys().isdisjoint(map(type, leaves)):
            return nest.pack_sequence_as(fetches, Session.run(self, leaves, feeds))
        parts = [x.parts() if type(x) in _COMPOSITES else x for x in leaves]
        found = nest.pack_sequence_as(parts, Session.run(self, nest.flatten(parts), feeds))
        values = [
            _COMPOSITES[type(x)](*value) if type(x) in _COMPOSITES else value
            for x, value in zip(leaves, found, strict=True)
        ]
        return nest.pack_sequence_as(fetches, values)

    def _plan(self, fetches: Any, feed_dict: Mapping[Any, Any]) -> Plan | StagedPlan:
        self._check_open()
        if isinstance(stage := fetches, Stage):
            wanted = postpone_encodings(stage.fetches, list, stage.fed)
            return Plan(self.state, *wanted, stage.fed, stage.done)
        if not self.graph.version:
            raise RuntimeError("the session's graph is empty: build operations before running")
        container = type(fetches) if nest.is_sequence(fetches) else None
        elements = [self._element(fetch) for fetch in nest.flatten(fetches)]
        self._watch_growth(elements)
        fed = [fed_tensor(self.graph, x) for x in feed_dict]
        if self.graph.has_steps or not self.graph.op_types.isdisjoint(DECODERS):
            from .stages import StagedPlan, decoders_of, steps_of

            if steps_of(elements, fed) or decoders_of(elements, fed):
                return StagedPlan(elements, container, fed)
        return Plan(self.state, *postpone_encodings(elements, container, fed), fed)

    def _element(self, fetch: Any) -> Tensor | Operation:
        try:
            return self.graph.as_graph_element(fetch)
        except TypeError as error:
            hint = "; was a tensor's name given to its value?" if hasattr(fetch, "dtype") else ""
            raise TypeError(f"cannot fetch {reprlib.repr(fetch)}: {error}{hint}") from None
        except (KeyError, ValueError) as error:
            raise ValueError(f"cannot fetch {fetch!r}: {error.args[0]}") from None

    def _watch_growth(self, fetches: Sequence[Tensor | Operation]) -> None:
        operations = [x.op if isinstance(x, Tensor) else x for x in fetches]
        fresh = [op.location for op in operations if op.index >= self._version_last_planned]
        self._version_last_planned = self.graph.version
        for location in dict.fromkeys(fresh):
            self._fresh_fetches[location] += 1
            if self._fresh_fetches[location] == _RUNS_THAT_MAKE_A_LOOP:
                self.graph.warn_once(
                    "growth",
                    location,
                    "this line adds to the graph each time round a loop, so every run is prepared "
                    "afresh. Build the operation once, before the loop, and feed what changes.",
                )

    def set_variables(self, values: Mapping[Tensor, Array]) -> None:
        """Give variables values of their own dtypes and shapes, in one step between runs."""
        self._check_open()
        if foreign := [x.name for x in values if x.graph is not self.graph]:
            raise ValueError(f"{foreign[0]} belongs to another graph than the session's")
        self._turns.store({self.state.cell(x.op): value for x, value in values.items()})
        self.state.initialized.update(x.op for x in values)

    def _check_open(self) -> None:
        if self._closed:
            self._plans.clear()
            raise RuntimeError("this session is closed")

    @property
    def graph_def(self) -> Any:
        return self.graph.as_graph_def()

    def list_devices(self) -> list[Any]:
        return list_local_devices()

    def as_default(self) -> Pushed[Session]:
        return Pushed(defaults.sessions, self)

    def close(self) -> None:
        self._closed, self._plans, self._staged, self.state = True, {}, {}, State(self)
        self._turns = self.state.turns

    def __enter__(self) -> Self:
        self._contexts.enter_context(self.graph.as_default())
        self._contexts.enter_context(self.as_default())
        return self

    def __exit__(self, *_: Any) -> None:
        self._contexts.close()
        self.close()


class InteractiveSession(Session):
    """The default session from when it is made until it is closed."""

    def __init__(
        self, target: str = "", graph: Graph | None = None, config: ConfigProto | None = None
    ) -> None:
        super().__init__(target, graph, config)
        self._contexts.enter_context(self.as_default())
        if graph is not None:
            self._contexts.enter_context(graph.as_default())

    def close(self) -> None:
        self._contexts.close()
        super().close()


def _is_nested(fetches: Any, feed_dict: Mapping[Any, Any]) -> bool:
    """A plan serves one fetch, or a plain list or tuple of them, with a tensor for each key."""
    parts = fetches if type(fetches) in (list, tuple) else [fetches]
    return any(nest.is_sequence(x) or type(x) in _COMPOSITES for x in parts) or any(
        nest.is_sequence(x) or isinstance(x, SparseTensor) for x in feed_dict
    )


def invalid_argument(error: EvaluationError) -> errors.OpError:
    op = error.node.origin
    if not isinstance(op, Operation):
        return errors.InvalidArgumentError(None, None, str(error))
    return errors.InvalidArgumentError(None, op, op.describe(f"failed: {error}"))
