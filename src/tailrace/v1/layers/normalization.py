"""Batch normalisation."""

from __future__ import annotations

from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Node

from ..framework import Tensor, TensorShape, define, name_scope, record, refuse_arguments
from ..nn.normalization import SMALLEST_FUSED_EPSILON, unbiased
from ..nn.normalization import batch_normalization as normalize
from ..ops import reductions
from ..ops.assignment import assign_sub
from ..ops.casting import cast
from ..ops.initialization import Ones
from ..ops.shaping import reshape
from ..ops.variables import Variable
from .base import InputSpec, Layer, as_function
from .core import ZEROS
from .modes import is_always, while_training

__all__ = ["BatchNormalization", "batch_normalization"]

_ONES = Ones()


@define("BatchMoments", "x")
def _batch_moments(x: Node, *, axes: list[int], shape: list[int], correct: bool) -> list[Node]:
    """The mean, the variance, and the variance that the moving average follows."""
    variance = reductions.variance(x, axes)
    moments = (
        reductions.mean(x, axes),
        variance,
        unbiased(variance, x, axes) if correct else variance,
    )
    return [engine.reshape(moment, shape) for moment in moments]


class BatchNormalization(Layer):
    """The moving averages change only when the operations in UPDATE_OPS are run."""

    _fused_ranks: tuple[int, ...] = (4,)

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = ZEROS,
        gamma_initializer: Any = _ONES,
        moving_mean_initializer: Any = ZEROS,
        moving_variance_initializer: Any = _ONES,
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        *,
        renorm: bool = False,
        renorm_clipping: Any = None,
        renorm_momentum: float = 0.99,
        fused: bool | None = None,
        virtual_batch_size: int | None = None,
        adjustment: Any = None,
        **kwargs: Any,
    ) -> None:
        refuse_arguments(
            "batch normalization",
            renorm=renorm,
            virtual_batch_size=virtual_batch_size,
            adjustment=adjustment,
        )
        super().__init__(**kwargs)
        self.axis, self.momentum, self.epsilon, self.fused = axis, momentum, epsilon, fused
        self.center, self.scale = center, scale
        self._settings = {
            "gamma": (gamma_initializer, gamma_regularizer, True, gamma_constraint),
            "beta": (beta_initializer, beta_regularizer, True, beta_constraint),
            "moving_mean": (moving_mean_initializer, None, False, None),
            "moving_variance": (moving_variance_initializer, None, False, None),
        }
        self.input_spec = InputSpec(min_ndim=1)

    def build(self, input_shape: Any) -> None:
        rank = len(TensorShape(input_shape))
        self.axis = list(engine.positive_axes(self.axis, rank))
        sizes = {axis: self._known_length(input_shape, axis) for axis in self.axis}
        self.input_spec = InputSpec(ndim=rank, axes=sizes)
        self._other_axes = [axis for axis in range(rank) if axis not in sizes]
        self._aligned = [sizes.get(axis, 1) for axis in range(rank)]
        self._shape = list(sizes.values()) if len(sizes) == 1 else self._aligned
        # TensorFlow has a fused kernel for images, and it gives slightly other numbers.
        is_image = rank in self._fused_ranks and self.axis in ([1], [3])
        self.fused = is_image and self.fused in (None, True)
        self._add_parameters()
        self.moving_mean = self._add("moving_mean")
        self.moving_variance = self._add("moving_variance")
        self.built = True

    def _add_parameters(self) -> None:
        self.gamma = self._add("gamma") if self.scale else None
        self.beta = self._add("beta") if self.center else None

    def _add(self, name: str) -> Variable:
        dtype = np.float32 if self.dtype == "float16" else self.dtype
        return self.add_weight(name, self._shape, dtype, *self._settings[name])

    def call(self, inputs: Any, training: Any = False) -> Tensor:
        mean: Any = self.moving_mean
        variance: Any = self.moving_variance
        always = is_always(training)
        if always is not False:
            x = cast(inputs, mean.dtype.base_dtype)
            attrs = {"axes": self._other_axes, "shape": self._shape, "correct": self.fused}
            batch_mean, batch_variance, followed = record("BatchMoments", None, x, **attrs).outputs
            targets = (mean, batch_mean), (variance, followed)
            self.add_update([self._moved(training, *target) for target in targets])
            mean = while_training(training, batch_mean, mean)
            variance = while_training(training, batch_variance, variance)
        beta: Any = self.beta
        gamma: Any = self.gamma
        if self.axis != [len(self._aligned) - 1]:
            mean, variance, beta, gamma = (
                None if x is None else reshape(x, self._aligned)
                for x in (mean, variance, beta, gamma)
            )
        epsilon = max(self.epsilon, SMALLEST_FUSED_EPSILON) if self.fused else self.epsilon
        return normalize(inputs, mean, variance, beta, gamma, epsilon)

    def _moved(self, training: Any, average: Variable, target: Tensor) -> Tensor:
        with name_scope("AssignMovingAvg") as scope:
            gap = average - while_training(training, target, average)
            return assign_sub(average, gap * cast(1.0 - self.momentum, gap.dtype), name=scope)


batch_normalization = as_function(BatchNormalization, "training")
