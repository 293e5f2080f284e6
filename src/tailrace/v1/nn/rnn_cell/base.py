"""What every recurrent cell is: a layer from an input and a state to an output and a state."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from ...framework import Symbolic, Tensor, TensorShape, dtypes, name_scope, nest
from ...layers.base import Layer
from ...ops.casting import cast
from ...ops.creation import zeros
from ...ops.shaping import reshape, shape
from ...ops.variable_scopes import get_variable_scope, variable_scope

__all__ = ["LSTMStateTuple", "LayerRNNCell", "RNNCell"]


class LSTMStateTuple(NamedTuple):
    c: Any
    h: Any

    @property
    def dtype(self) -> Any:
        if self.c.dtype != self.h.dtype:
            raise TypeError(f"the state has two dtypes: {self.c.dtype} and {self.h.dtype}")
        return self.c.dtype


class RNNCell(Layer):
    """A subclass gives `state_size`, `output_size` and `call`, which may use `tf.get_variable`."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        with variable_scope(
            scope or get_variable_scope(), custom_getter=self._noting, auxiliary_name_scope=False
        ) as entered:
            return super().__call__(inputs, state, scope=entered if scope else None)

    def _noting(self, getter: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        variable = getter(*args, **kwargs)
        trains = getattr(variable, "trainable", False)
        (self._trainable_weights if trains else self._non_trainable_weights).append(variable)
        return variable

    def _inner_layers(self) -> list[Layer]:
        return [x for x in nest.flatten(list(vars(self).values())) if isinstance(x, Layer)]

    @property
    def trainable_weights(self) -> list[Any]:
        inner = [x for layer in self._inner_layers() for x in layer.trainable_weights]
        return [*dict.fromkeys(self._trainable_weights + inner)] if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Any]:
        inner = [x for layer in self._inner_layers() for x in layer.weights]
        own, trained = self._trainable_weights + self._non_trainable_weights, self.trainable_weights
        return [x for x in dict.fromkeys(own + inner) if x not in trained]

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            if isinstance(batch_size, Symbolic):
                batch_size = reshape(cast(batch_size, dtypes.int32), [])

            def filled(size: Any) -> Tensor:
                dims = [size] if isinstance(size, Symbolic) else TensorShape(size).as_list()
                return zeros([batch_size, *dims], dtype)

            return nest.map_structure(filled, self.state_size)

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        if inputs is not None:
            batch_size, dtype = inputs.shape[0].value or shape(inputs)[0], inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError("an initial state needs inputs, or else a batch_size and a dtype")
        return self.zero_state(batch_size, dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A cell of its own in the same graph, as a decoder needs beside its encoder."""

        def copied(value: Any) -> Any:
            return copy.deepcopy(value, memo) if isinstance(value, RNNCell) else value

        twin = copy.copy(self)
        vars(twin).update(nest.map_structure(copied, vars(self)))
        return twin


class LayerRNNCell(RNNCell):
    """A cell that makes its variables in `build`."""

    def __call__(
        self, inputs: Any, state: Any, scope: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        return Layer.__call__(self, inputs, state, *args, scope=scope, **kwargs)
