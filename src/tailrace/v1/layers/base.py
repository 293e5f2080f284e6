"""The base of layers and recurrent cells: a variable scope, and what was made in it."""

from __future__ import annotations

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..framework import (
    GraphKeys,
    Symbolic,
    Tensor,
    TensorShape,
    add_to_collection,
    as_dtype,
    convert_to_tensor,
    get_default_graph,
    graph_of,
    init_scope,
    name_scope,
    nest,
    user_location,
)
from ..framework.defaults import default_session
from ..ops.casting import cast
from ..ops.creation import placeholder
from ..ops.shaping import shape as shape_of
from ..ops.sharing import get_variable
from ..ops.variable_scopes import VariableScope, variable_scope
from ..ops.variables import Variable
from .spellings import as_initializer

__all__ = ["InputSpec", "Layer"]


class InputSpec:
    """What a layer asks of an input. `axes` maps an axis to its length."""

    def __init__(
        self,
        dtype: Any = None,
        shape: Any = None,
        ndim: int | None = None,
        max_ndim: int | None = None,
        min_ndim: int | None = None,
        axes: Mapping[int, Any] | None = None,
    ) -> None:
        self.dtype, self.shape, self.axes = dtype, shape, axes or {}
        self.ndim, self.max_ndim, self.min_ndim = ndim, max_ndim, min_ndim

    def unmet_by(self, x: Symbolic) -> str | None:
        """The first requirement that `x` does not meet."""
        rank = x.shape.rank
        if rank is None and (self.ndim, self.min_ndim, self.max_ndim) != (None, None, None):
            return "a known rank (give the placeholder a shape, or call set_shape)"
        if self.ndim not in (None, rank):
            return f"rank {self.ndim}"
        if self.min_ndim is not None and (rank or 0) < self.min_ndim:
            return f"rank {self.min_ndim} or more"
        if self.max_ndim is not None and (rank or 0) > self.max_ndim:
            return f"rank {self.max_ndim} or less"
        if self.dtype is not None and as_dtype(self.dtype).base_dtype is not x.dtype.base_dtype:
            return f"the dtype {as_dtype(self.dtype).name}"
        for axis, size in self.axes.items():
            if not x.shape[axis].is_compatible_with(size):
                return f"a length of {size} on axis {axis}"
        return None if x.shape.is_compatible_with(self.shape) else f"the shape {self.shape}"


def snake_case(class_name: str) -> str:
    """BasicLSTMCell gives basic_lstm_cell, and Conv2DTranspose gives conv2d_transpose."""
    name = re.sub(r"(?<=.)(?=[A-Z][a-z0-9])|(?<=[a-z])(?=[A-Z])", "_", class_name).lower()
    return f"private{name}" if name.startswith("_") else name  # No scope starts with "_".


class _LayerCounts(Counter[str]):
    """How many layers of each kind one graph has named."""


def _numbered(stem: str) -> str:
    counts = get_default_graph().kept(_LayerCounts)
    counts[stem] += 1
    return f"{stem}_{counts[stem]}"


class Layer:
    """A subclass makes its variables in `build`, which runs once, and computes in `call`.

    The variable scope is settled at first use, so it lies inside whichever scope is open then.
    """

    input_spec: Any = None

    def __init__(
        self,
        trainable: bool = True,
        name: str | VariableScope | None = None,
        dtype: Any = None,
        *,
        activity_regularizer: Callable[[Tensor], Any] | None = None,
        _scope: str | VariableScope | None = None,
        _reuse: Any = None,
    ) -> None:
        self.trainable, self.built = trainable, False
        self.activity_regularizer = activity_regularizer
        self._dtype = None if dtype is None else as_dtype(dtype).base_dtype.name
        default_name = snake_case(type(self).__name__)
        self._base_name = (name.name if isinstance(name, VariableScope) else name) or default_name
        self._name = name if name and isinstance(name, str) else _numbered(default_name)
        self._given_name, self._reuse = name, _reuse
        self._trainable_weights: list[Variable] = []
        self._non_trainable_weights: list[Variable] = []
        self._updates: list[Any] = []
        self._losses: list[Tensor] = []
        self._scope: VariableScope | None = None
        if _scope:
            with variable_scope(_scope) as self._scope:
                pass

    def build(self, input_shape: Any) -> None:
        self.built = True

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        leaves = nest.flatten(inputs)
        with graph_of(leaves).as_default():
            own_scope = self._set_scope(kwargs.pop("scope", None))
            reuse = self.built or self._reuse
            with (
                variable_scope(own_scope, reuse=reuse, auxiliary_name_scope=False) as scope,
                name_scope(scope.original_name_scope),
            ):
                inputs = nest.map_structure(_as_input, inputs)
                self._check_inputs(inputs)
                if not self.built:
                    self._build_for(inputs)
                if "scope" in inspect.signature(self.call).parameters:
                    kwargs["scope"] = scope
                outputs = self.call(inputs, *args, **kwargs)
                self._penalize_activity(outputs)
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)

    def _set_scope(self, scope: str | VariableScope | None = None) -> VariableScope:
        if self._scope is None:
            # A layer that reuses must find the first one's variables, so its name is not numbered.
            target = self._base_name if scope is None and self._reuse else scope
            with variable_scope(target, self._base_name) as self._scope:
                pass
        return self._scope

    def _check_inputs(self, inputs: Any) -> None:
        for spec, x in zip(nest.flatten(self.input_spec), nest.flatten(inputs), strict=False):
            if spec is not None and (wanted := spec.unmet_by(x)):
                raise self._mistake(f"needs an input with {wanted}, but got {x!r}")

    def _mistake(self, problem: str) -> ValueError:
        name = self._scope.name if self._scope else self._base_name
        return ValueError(user_location().annotate(f'the layer "{name}" {problem}'))

    def _known_length(self, shape: Any, axis: int) -> int:
        """A length on which the shape of a variable depends."""
        size = TensorShape(shape)[axis].value
        if size is None:
            raise self._mistake(f"needs to know axis {axis} of its input {shape}: call set_shape")
        return int(size)

    def _build_for(self, inputs: Any) -> None:
        leaves = nest.flatten(inputs)
        are_tensors = all(isinstance(x, Symbolic) for x in leaves)
        if self._dtype is None and leaves and isinstance(leaves[0], Symbolic):
            self._dtype = leaves[0].dtype.base_dtype.name
        with init_scope():
            self.build(nest.map_structure(lambda x: x.shape, inputs) if are_tensors else None)
        self.built = True

    def _penalize_activity(self, outputs: Any) -> None:
        if self.activity_regularizer:
            with name_scope("ActivityRegularizer"):
                for output in nest.flatten(outputs):
                    if (loss := self.activity_regularizer(output)) is not None:
                        self.add_loss(loss / cast(shape_of(output)[0], loss.dtype))

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Callable[[Any], Any] | None = None,
        trainable: bool | None = None,
        constraint: Any = None,
        **options: Any,
    ) -> Variable:
        """A variable in the layer's scope. The other options are those of `tf.get_variable`."""
        own_scope, version = self._set_scope(), get_default_graph().version
        trainable = (trainable is None or trainable) and self.trainable
        reuse = self.built or self._reuse
        with variable_scope(own_scope, reuse=reuse, auxiliary_name_scope=False) as scope:
            variable = get_variable(
                name,
                shape,
                dtype or self.dtype or np.float32,
                as_initializer(initializer),
                trainable=trainable,
                constraint=constraint,
                **options,
            )
        if regularizer and variable.op.index >= version:  # A shared one has its penalty already.
            with name_scope(f"{scope.original_name_scope}{name}/Regularizer/"), init_scope():
                self.add_loss(regularizer(variable))
        # A custom getter may hand back a tensor in the variable's place.
        trains = trainable and getattr(variable, "trainable", False)
        (self._trainable_weights if trains else self._non_trainable_weights).append(variable)
        return variable

    def add_variable(self, *args: Any, **kwargs: Any) -> Variable:
        return self.add_weight(*args, **kwargs)

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        for loss in nest.flatten(losses):
            if (value := loss() if callable(loss) else loss) is not None:
                self._losses.append(convert_to_tensor(value))
                add_to_collection(GraphKeys.REGULARIZATION_LOSSES, self._losses[-1])

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        """A frozen layer changes nothing."""
        for update in nest.flatten(updates) if self.trainable else ():
            self._updates.append(update() if callable(update) else update)
            add_to_collection(GraphKeys.UPDATE_OPS, self._updates[-1])

    def compute_output_shape(self, input_shape: Any) -> Any:
        """Found by trying an unbuilt twin of the layer in a graph of its own."""
        twin = object.__new__(type(self))
        with type(get_default_graph())().as_default():
            vars(twin).update(vars(self))
            Layer.__init__(twin, dtype=self.dtype)
            outputs = twin(placeholder(self.dtype or np.float32, input_shape))
        return nest.map_structure(lambda x: x.shape, outputs)

    def count_params(self) -> int:
        return sum(variable.shape.num_elements() or 0 for variable in self.weights)

    def get_weights(self) -> Any:
        return default_session().run(self.weights)

    def set_weights(self, weights: Iterable[Any]) -> None:
        for variable, value in zip(self.weights, weights, strict=True):
            variable.load(value)

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        return self._dtype

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise self._mistake("has no scope until it is first called")
        return self._scope.name

    @property
    def trainable_weights(self) -> list[Variable]:
        return list(self._trainable_weights) if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        return ([] if self.trainable else self._trainable_weights) + self._non_trainable_weights

    @property
    def weights(self) -> list[Variable]:
        return self.trainable_weights + self.non_trainable_weights

    @property
    def variables(self) -> list[Variable]:
        return self.weights

    @property
    def trainable_variables(self) -> list[Variable]:
        return self.trainable_weights

    @property
    def non_trainable_variables(self) -> list[Variable]:
        return self.non_trainable_weights

    @property
    def updates(self) -> list[Any]:
        return list(self._updates)

    @property
    def losses(self) -> list[Tensor]:
        return list(self._losses)


def _as_input(value: Any) -> Any:
    return convert_to_tensor(value) if isinstance(value, np.ndarray | float | int) else value


def as_function(layer: type[Layer], *call_options: str) -> Callable[..., Tensor]:
    """The functional form: the inputs, then the class's arguments, `reuse` and `call_options`."""

    def function(inputs: Any, *args: Any, reuse: Any = None, **kwargs: Any) -> Tensor:
        options = {key: kwargs.pop(key) for key in call_options if key in kwargs}
        with graph_of([inputs]).as_default():
            instance = layer(*args, _reuse=reuse, **kwargs)
            # A name that is given is the scope as it stands, and is not numbered.
            instance._set_scope(instance._given_name or None)
            outputs: Tensor = instance(convert_to_tensor(inputs), **options)
        return outputs

    function.__name__ = function.__qualname__ = snake_case(layer.__name__)
    return function
