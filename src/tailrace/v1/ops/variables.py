"""Variables, their collections and their initialisation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tailrace import engine
from tailrace.engine import UNKNOWN, Array, Node, Type

from ..framework import (
    GraphKeys,
    Operation,
    Symbolic,
    Tensor,
    apply,
    convert_to_tensor,
    define_special,
    get_collection,
    init_scope,
    name_scope,
    refuse_arguments,
    user_location,
)
from ..framework.defaults import default_session
from .assignment import assign, assign_add, assign_sub, scatter_add, scatter_sub, scatter_update
from .control import group, identity

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering
    from ..runtime.session import Session

__all__ = [
    "Variable",
    "all_variables",
    "global_variables",
    "global_variables_initializer",
    "initialize_all_variables",
    "initialize_local_variables",
    "initialize_variables",
    "is_variable_initialized",
    "local_variables",
    "local_variables_initializer",
    "model_variables",
    "moving_average_variables",
    "report_uninitialized_variables",
    "trainable_variables",
    "variables_initializer",
]


@define_special("VariableV2", "", lambda type, **_: type)
def _variable(lowering: Lowering, op: Operation) -> Node:
    return lowering.parameter(op, op.attrs["type"])


class Variable(Symbolic):
    """A tensor whose value a session keeps from run to run. Its shape never changes."""

    device = ""

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: str | None = None,
        constraint: Callable[[Any], Any] | None = None,
        use_resource: bool | None = None,
        synchronization: Any = None,
        aggregation: Any = None,
        shape: Any = None,
    ) -> None:
        refuse_arguments(
            "tf.Variable",
            variable_def=variable_def,
            import_scope=import_scope,
            synchronization=synchronization,
            aggregation=aggregation,
        )
        if initial_value is None:
            raise ValueError("tf.Variable needs an initial value")
        if isinstance(collections, str):
            raise ValueError(f"collections must be a list of names, not {collections!r}")
        with name_scope(name, "Variable", [initial_value]) as scope, init_scope():
            if callable(initial_value):
                with name_scope("Initializer"):
                    initial_value = initial_value()
            self.initial_value = convert_to_tensor(initial_value, dtype, "initial_value")
            self.initial_value.set_shape(expected_shape)
            self.initial_value.set_shape(shape)
            self._reference = _reference(scope, self.initial_value, bool(use_resource))
            self.initializer = assign(self._reference, self.initial_value).op
            self._snapshot = identity(self._reference, "read")
        self._snapshot.variable, self.initializer.is_initializer = self._reference, True
        self.op, self.name = self._reference.op, self._reference.name
        self.graph, self.dtype = self._reference.graph, self._reference.dtype
        self.trainable, self.constraint = trainable is None or bool(trainable), constraint
        keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
        self.graph.add_to_collections(keys + [GraphKeys.TRAINABLE_VARIABLES] * self.trainable, self)

    def as_tensor(self) -> Tensor:
        return self._snapshot

    def as_graph_element(self) -> Tensor:
        return self._reference

    def value(self) -> Tensor:
        return self._snapshot

    def read_value(self) -> Tensor:
        return identity(self._reference, "read")

    def initialized_value(self) -> Tensor:
        """Any initialiser sees the initial values of the variables it reads, so this is a read."""
        return self.read_value()

    def set_shape(self, shape: Any) -> None:
        self.shape.assert_is_compatible_with(shape)

    def eval(self, session: Session | None = None) -> Any:
        return self._reference.eval(session=session)

    def load(self, value: Any, session: Session | None = None) -> None:
        """Set the value without adding to the graph."""
        (session or default_session()).run(self.initializer, {self.initial_value: value})

    def assign(
        self,
        value: Any,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        return _value_or_operation(assign(self, value, name=name), read_value)

    def assign_add(
        self,
        delta: Any,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        return _value_or_operation(assign_add(self, delta, name=name), read_value)

    def assign_sub(
        self,
        delta: Any,
        use_locking: bool = False,
        name: str | None = None,
        read_value: bool = True,
    ) -> Any:
        return _value_or_operation(assign_sub(self, delta, name=name), read_value)

    def scatter_add(
        self, sparse_delta: Any, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        return scatter_add(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_sub(
        self, sparse_delta: Any, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        return scatter_sub(self, sparse_delta.indices, sparse_delta.values, name=name)

    def scatter_update(
        self, sparse_delta: Any, use_locking: bool = False, name: str | None = None
    ) -> Tensor:
        return scatter_update(self, sparse_delta.indices, sparse_delta.values, name=name)

    def _ref(self) -> Tensor:
        """Private in TensorFlow, but programs use it."""
        return self._reference

    ref = _ref  # Its name before 1.0.

    def __repr__(self) -> str:
        return f"<tf.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}>"


def _value_or_operation(result: Tensor, read_value: bool) -> Tensor | Operation:
    return result if read_value else result.op


def _reference(name: str, initial_value: Tensor, use_resource: bool) -> Tensor:
    node = initial_value.node
    if not engine.is_static(node.type.shape):
        problem = f"a variable needs a fully known shape, but its initial value is {initial_value}"
        raise ValueError(user_location().annotate(problem))
    filler = node.inputs[0] if node.primitive is engine.BROADCAST else node
    attrs = {"type": node.type, "initial_value": filler.value, "use_resource": use_resource}
    reference = apply("VariableV2", name, **attrs)
    reference.variable = reference
    if not use_resource:
        reference.dtype = reference.dtype.reference
    return reference


def global_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    return group([variable.initializer for variable in var_list], name=name)


def global_variables_initializer() -> Operation:
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    return variables_initializer(local_variables())


all_variables = global_variables
initialize_variables = variables_initializer
initialize_all_variables = global_variables_initializer
initialize_local_variables = local_variables_initializer

_FLAG = Type(np.dtype(bool), ())
_NAMES = Type(np.dtype(object), (UNKNOWN,))


@define_special("IsVariableInitialized", "ref", lambda ref: _FLAG)
def _is_initialized(lowering: Lowering, op: Operation) -> Node:
    variable, initialized = op.inputs[0].op, lowering.state.initialized
    return engine.host(lambda: np.array(variable in initialized), _FLAG)


def is_variable_initialized(variable: Variable) -> Tensor:
    return apply("IsVariableInitialized", None, variable.as_graph_element())


@define_special("UninitializedVariables", "*refs:any", lambda *refs: _NAMES)
def _uninitialized(lowering: Lowering, op: Operation) -> Node:
    initialized = lowering.state.initialized

    def names() -> Array:
        return np.array([x.op.name.encode() for x in op.inputs if x.op not in initialized], object)

    return engine.host(names, _NAMES)


def report_uninitialized_variables(
    var_list: Sequence[Variable] | None = None, name: str = "report_uninitialized_variables"
) -> Tensor:
    variables = global_variables() + local_variables() if var_list is None else var_list
    return apply("UninitializedVariables", name, [x.as_graph_element() for x in variables])
