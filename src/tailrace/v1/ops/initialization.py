"""Initialisers: functions from a shape to a variable's first value."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from ..framework import DType, Tensor, TensorShape, as_dtype, dtypes, refuse_arguments
from .creation import constant, eye, fill, ones, zeros
from .elementwise import sign
from .random import random_normal, random_uniform, truncated_normal
from .shaping import reshape, transpose

__all__ = [
    "constant_initializer",
    "glorot_normal_initializer",
    "glorot_uniform_initializer",
    "ones_initializer",
    "orthogonal_initializer",
    "random_normal_initializer",
    "random_uniform_initializer",
    "truncated_normal_initializer",
    "uniform_unit_scaling_initializer",
    "variance_scaling_initializer",
    "zeros_initializer",
]

TRUNCATED_DEVIATION = 0.87962566103423978  # Of a unit normal that is cut off at 2.


class Initializer:
    """A subclass keeps its constructor's arguments as attributes, and gives `_make`."""

    def __init__(self, dtype: Any = dtypes.float32) -> None:
        self.dtype = as_dtype(dtype)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        refuse_arguments("an initializer", partition_info=partition_info)
        return self._make(shape, as_dtype(self.dtype if dtype is None else dtype).base_dtype)

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    def get_config(self) -> dict[str, Any]:
        return {key: x.name if isinstance(x, DType) else x for key, x in vars(self).items()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


def float_dtype(dtype: Any) -> DType:
    if not (found := as_dtype(dtype)).is_floating:
        raise ValueError(f"this initializer needs a float dtype, but got {found.name}")
    return found


def known_lengths(shape: Any) -> list[int]:
    return [int(length) for length in TensorShape(shape)]


class _Filling(Initializer):
    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        """Before 1.0 these were functions from a shape to a tensor."""
        if "shape" in options or (
            arguments and isinstance(arguments[0], list | tuple | TensorShape)
        ):
            return cls()(*arguments, **options)
        return super().__new__(cls)


class Zeros(_Filling):
    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return zeros(shape, dtype)


class Ones(_Filling):
    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return ones(shape, dtype)


class Constant(Initializer):
    def __init__(
        self, value: Any = 0, dtype: Any = dtypes.float32, verify_shape: bool = False
    ) -> None:
        if not (np.isscalar(value) or isinstance(value, list | tuple | np.ndarray)):
            raise TypeError(f"tf.constant_initializer needs numbers or an array, not {value!r}")
        super().__init__(dtype)
        self.value, self.verify_shape = value, verify_shape

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        if np.isscalar(self.value) and not self.verify_shape:
            result = fill(known_lengths(shape), constant(self.value, dtype, name="value"), "Const")
            result.graph.unbuilt -= 2  # TensorFlow makes it one constant.
            return result
        return constant(self.value, dtype, shape, verify_shape=self.verify_shape)


class RandomUniform(Initializer):
    def __init__(
        self,
        minval: Any = 0,
        maxval: Any = None,
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class RandomNormal(Initializer):
    def __init__(
        self,
        mean: Any = 0.0,
        stddev: Any = 1.0,
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__(float_dtype(dtype))
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(RandomNormal):
    def _make(self, shape: Any, dtype: DType) -> Tensor:
        return truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class UniformUnitScaling(Initializer):
    def __init__(
        self, factor: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(float_dtype(dtype))
        self.factor, self.seed = factor, seed

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        limit = self.factor * math.sqrt(3 / max(math.prod(known_lengths(shape)[:-1]), 1))
        return random_uniform(shape, -limit, limit, dtype, self.seed)


def _fans(shape: Any) -> dict[str, float]:
    """How many inputs and outputs meet at one weight. Leading axes are a kernel's window."""
    lengths = known_lengths(shape) or [1]
    *window, inputs, outputs = lengths * 2 if len(lengths) == 1 else lengths
    fan_in, fan_out = inputs * math.prod(window), outputs * math.prod(window)
    return {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}


class VarianceScaling(Initializer):
    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        distributions = ["truncated_normal", "untruncated_normal", "normal", "uniform"]
        if scale <= 0:
            raise ValueError(f"scale must be positive, but is {scale}")
        if mode not in _fans([]):
            raise ValueError(f"mode must be one of {list(_fans([]))}, not {mode!r}")
        if distribution.lower() not in distributions:
            raise ValueError(f"distribution must be one of {distributions}, not {distribution!r}")
        super().__init__(float_dtype(dtype))
        self.scale, self.mode, self.seed = scale, mode, seed
        self.distribution = distribution.lower()

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        variance = self.scale / max(_fans(shape)[self.mode], 1)
        if self.distribution == "uniform":
            limit = math.sqrt(3 * variance)
            return random_uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return random_normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        deviation = math.sqrt(variance) / TRUNCATED_DEVIATION
        return truncated_normal(shape, 0.0, deviation, dtype, self.seed)


class GlorotUniform(VarianceScaling):
    _distribution = "uniform"

    def __init__(self, seed: int | None = None, dtype: Any = dtypes.float32) -> None:
        super().__init__(1.0, "fan_avg", self._distribution, seed, dtype)

    def get_config(self) -> dict[str, Any]:
        return {"seed": self.seed, "dtype": self.dtype.name}


class GlorotNormal(GlorotUniform):
    _distribution = "truncated_normal"


class Identity(Initializer):
    def __init__(self, gain: float = 1.0, dtype: Any = dtypes.float32) -> None:
        super().__init__(float_dtype(dtype))
        self.gain = gain

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        rows, columns = known_lengths(TensorShape(shape).with_rank(2))
        return self.gain * eye(rows, columns, dtype=dtype)


class Orthogonal(Initializer):
    def __init__(
        self, gain: float = 1.0, seed: int | None = None, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__(float_dtype(dtype))
        self.gain, self.seed = gain, seed

    def _make(self, shape: Any, dtype: DType) -> Tensor:
        from .diagonals import diag_part
        from .solving import qr

        *leading, columns = known_lengths(TensorShape(shape).with_rank_at_least(2))
        rows = math.prod(leading)
        tall = [max(rows, columns), min(rows, columns)]
        q, r = qr(random_normal(tall, dtype=dtype, seed=self.seed))
        q *= sign(diag_part(r))  # Undoes the factorisation's preference for some signs.
        return self.gain * reshape(transpose(q) if rows < columns else q, [*leading, columns])


constant_initializer = Constant
glorot_normal_initializer = GlorotNormal
glorot_uniform_initializer = GlorotUniform
ones_initializer = Ones
orthogonal_initializer = Orthogonal
random_normal_initializer = RandomNormal
random_uniform_initializer = RandomUniform
truncated_normal_initializer = TruncatedNormal
uniform_unit_scaling_initializer = UniformUnitScaling
variance_scaling_initializer = VarianceScaling
zeros_initializer = Zeros
