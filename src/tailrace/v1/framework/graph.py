"""A graph: its operations, their names, its collections and the scopes now open in it."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

from tailrace.executors import forking

from .defaults import Pushed, defaults
from .locations import Location
from .op_types import OP_TYPES
from .operation import Operation, Tensor
from .operators import Symbolic

Kept = TypeVar("Kept")

_VALID_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/]*")


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    TRAINABLE_RESOURCE_VARIABLES = "trainable_resource_variables"
    ACTIVATIONS, BIASES, WEIGHTS = "activations", "biases", "weights"
    ASSET_FILEPATHS = "asset_filepaths"
    GLOBAL_STEP = "global_step"
    INIT_OP, LOCAL_INIT_OP, READY_OP = "init_op", "local_init_op", "ready_op"
    LOSSES, REGULARIZATION_LOSSES = "losses", "regularization_losses"
    QUEUE_RUNNERS = "queue_runners"
    SAVEABLE_OBJECTS, SAVERS = "saveable_objects", "savers"
    SUMMARIES, SUMMARY_OP = "summaries", "summary_op"
    TABLE_INITIALIZERS = "table_initializer"
    TRAIN_OP, UPDATE_OPS = "train_op", "update_ops"


class OpenScopes(threading.local):
    """What applies to the operations that this thread builds next."""

    name = ""
    control_inputs: tuple[Operation, ...] = ()

    @contextmanager
    def changed(self, **settings: Any) -> Iterator[None]:
        before = {key: getattr(self, key) for key in settings}
        vars(self).update(settings)
        try:
            yield
        finally:
            vars(self).update(before)


class Graph:
    def __init__(self) -> None:
        self.seed: int | None = None
        # How many more operations TensorFlow would have built by now. It numbers them all, and a
        # random one without a seed of its own takes the number as one.
        self.unbuilt = 0
        self.finalized = False
        self.has_steps = False  # Whether a run may need more than one Program.
        self.op_types: set[str] = set()
        self.scopes = OpenScopes()
        self._operations: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._collections: dict[Hashable, list[Any]] = {}
        self._kept: dict[object, Any] = {}
        self._warnings: set[Hashable] = set()
        self._lock = forking.guarded(threading.RLock(), forking.LAST)

    @property
    def version(self) -> int:
        return len(self._operations)

    def as_default(self) -> Pushed[Graph]:
        return Pushed(defaults.graphs, self)

    def as_graph_def(self, *, add_shapes: bool = False) -> Any:
        from .serialization import graph_def

        return graph_def(self, add_shapes)

    def finalize(self) -> None:
        self.finalized = True

    def _unsafe_unfinalize(self) -> None:
        """Private in TensorFlow, but programs that use a Supervisor call it."""
        self.finalized = False

    def _check_open(self) -> None:
        if self.finalized:
            raise RuntimeError("the graph is finalized, and cannot be changed")

    def add_operation(
        self, op_type: str, full_name: str, inputs: Sequence[Tensor], attrs: dict[str, Any]
    ) -> Operation:
        """Record an operation under a name that `claim_name` gave."""
        self._check_open()
        if not _VALID_NAME.fullmatch(full_name):
            raise ValueError(
                f"{full_name!r} is not a valid name: use letters, digits and any of _ . - /"
            )
        for tensor in inputs:
            self._check_own(tensor)
        with self._lock:
            if full_name in self._operations:
                raise ValueError(f"the graph has an operation named {full_name!r} already")
            controls = self.scopes.control_inputs
            op = Operation(self, OP_TYPES[op_type], full_name, inputs, attrs, controls)
            self._operations[full_name] = op
            self.op_types.add(op_type)
        return op

    def _check_own(self, element: Tensor | Operation) -> None:
        if element.graph is not self:
            raise ValueError(f"{element!r} belongs to another graph")

    def warn_once(self, mistake: str, location: Location, message: str) -> None:
        """Warn of a kind of mistake, unless that was done for the same line of this graph."""
        if (mistake, location) not in self._warnings:
            self._warnings.add((mistake, location))
            location.warn(message)

    # Names

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """The name within the open scope, numbered if it is taken in any mix of cases."""
        stem = unique = f"{self.scopes.name}/{name}" if self.scopes.name else name
        with self._lock:
            number = uses = self._name_counts.get(stem.lower(), 0)
            while unique.lower() in self._name_counts:
                unique, number = f"{stem}_{number}", number + 1
            if mark_as_used:
                self._name_counts[unique.lower()] = 1
                self._name_counts[stem.lower()] = uses + 1
        return unique

    def reserve_name(self, full_name: str) -> None:
        """Keep `unique_name` from giving a name that an imported operation is about to take."""
        self._name_counts.setdefault(full_name.lower(), 1)

    def claim_name(self, name: str) -> str:
        """A name that ends in a slash is a scope opened earlier, and is taken as it is."""
        if not isinstance(name, str):
            raise TypeError(f"a name must be a string, not {name!r}")
        return name[:-1] if name.endswith("/") else self.unique_name(name)

    def get_name_scope(self) -> str:
        return self.scopes.name

    @contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """None and the empty name go back to the top level."""
        scope = self.claim_name(name) if name else ""
        if scope and not _VALID_NAME.fullmatch(scope):
            raise ValueError(f"{name!r} is not a valid scope name")
        with self.scopes.changed(name=scope):
            yield f"{scope}/" if scope else ""

    # Other scopes

    def control_dependencies(
        self, control_inputs: Iterable[Any] | None
    ) -> AbstractContextManager[None]:
        """None lifts the dependencies of the enclosing blocks."""
        if control_inputs is None:
            return self.scopes.changed(control_inputs=())
        elements = map(self.as_graph_element, control_inputs)
        added = [x.op if isinstance(x, Tensor) else x for x in elements]
        combined = dict.fromkeys([*self.scopes.control_inputs, *added])
        return self.scopes.changed(control_inputs=tuple(combined))

    def device(self, device_name_or_function: Any) -> AbstractContextManager[None]:
        """Placement cannot change a result, and is left to the executor."""
        return nullcontext()

    def colocate_with(self, op: Any, ignore_existing: bool = False) -> AbstractContextManager[None]:
        return self.device(None)

    # Finding things

    def get_operations(self) -> list[Operation]:
        return list(self._operations.values())

    def get_operation_by_name(self, name: str) -> Operation:
        if ":" in name:
            raise ValueError(f"{name!r} names a tensor: an operation's name has no colon")
        if name not in self._operations:
            raise KeyError(f"the graph has no operation named {name!r}")
        return self._operations[name]

    def get_tensor_by_name(self, name: str) -> Tensor:
        op_name, _, position = name.rpartition(":")
        if not op_name or not position.isdecimal():
            raise ValueError(f"{name!r} is not a tensor's name, which looks like '{name}:0'")
        outputs = self.get_operation_by_name(op_name).outputs
        if int(position) >= len(outputs):
            raise KeyError(f"there is no {name!r}: {op_name!r} has {len(outputs)} outputs")
        return outputs[int(position)]

    def as_graph_element(
        self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True
    ) -> Tensor | Operation:
        """The tensor or operation of this graph that a name or an object stands for."""
        if isinstance(obj, bytes):
            obj = obj.decode()
        if isinstance(obj, str):
            is_tensor = ":" in obj or not allow_operation
            obj = self.get_tensor_by_name(obj) if is_tensor else self.get_operation_by_name(obj)
        elif isinstance(obj, Symbolic):
            obj = obj.as_graph_element()
        if not isinstance(obj, Tensor | Operation):
            raise TypeError(f"a {type(obj).__name__} is neither a tensor nor an operation")
        if not (allow_tensor if isinstance(obj, Tensor) else allow_operation):
            raise TypeError(f"{obj!r} is not {'a tensor' if allow_tensor else 'an operation'}")
        self._check_own(obj)
        return obj

    # Collections

    @property
    def collections(self) -> list[Hashable]:
        return list(self._collections)

    def get_all_collection_keys(self) -> list[str]:
        return [key for key in self._collections if isinstance(key, str)]

    def get_collection_ref(self, name: Hashable) -> list[Any]:
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Hashable, scope: str | None = None) -> list[Any]:
        """`scope` is a regular expression that the start of an item's name must match."""
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        return [item for item in items if hasattr(item, "name") and re.match(scope, item.name)]

    def kept(self, make: Callable[[], Kept]) -> Kept:
        """What a part of the API keeps for this graph, made when it is first needed."""
        found: Kept = (
            self._kept[make] if make in self._kept else self._kept.setdefault(make, make())
        )
        return found

    def add_to_collection(self, name: Hashable, value: Any) -> None:
        self._check_open()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: str | Iterable[Hashable], value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def clear_collection(self, name: Hashable) -> None:
        self._check_open()
        self._collections.pop(name, None)


_global_graph = Graph()


def get_default_graph() -> Graph:
    return defaults.graphs[-1] if defaults.graphs else _global_graph


def reset_default_graph() -> None:
    global _global_graph
    if defaults.graphs:
        raise AssertionError(
            "cannot reset the default graph inside `with tf.Session()` or `with graph.as_default()`"
        )
    _global_graph = Graph()


def graph_of(values: Iterable[Any]) -> Graph:
    """The graph of the first tensor or operation among the values, else the default one."""
    for value in values:
        if isinstance(value, Symbolic | Operation):
            return value.graph
    return get_default_graph()
