"""`tf.distributions`: those that policies and variational autoencoders use."""

from __future__ import annotations

import math
from typing import Any

from .framework import (
    Tensor,
    TensorShape,
    convert_to_tensor,
    dtypes,
    refuse_arguments,
    refuse_missing_names,
)
from .framework.building import first_dtype
from .nn.activations import log_softmax, softmax, softplus
from .ops.assertions import required
from .ops.casting import cast
from .ops.creation import ones_like, zeros_like
from .ops.elementwise import clip_by_value, exp, log, log1p, sigmoid, sqrt, square
from .ops.indexing import one_hot, where_v2
from .ops.joining import concat
from .ops.random import random_normal, random_uniform
from .ops.reductions import argmax, reduce_sum
from .ops.shaping import reshape, shape
from .ops.special import erfc

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "MultivariateNormalDiag",
    "Normal",
    "Uniform",
    "kl_divergence",
]

_LOG_ROOT_TAU = math.log(math.tau) / 2


class Distribution:
    """A batch of distributions. A subclass defines the methods of these names with an underscore.

    `_like` has the shape of the noise that one draw from each of them takes.
    """

    _like: Tensor
    _event_axes = 0

    def _start(self, validate_args: bool, name: str, *parameters: Any) -> list[Tensor]:
        """The parameters as tensors of one dtype."""
        refuse_arguments(type(self).__name__, validate_args=validate_args)
        first = convert_to_tensor(parameters[0], first_dtype(parameters))
        tensors = [first, *(convert_to_tensor(x, first.dtype) for x in parameters[1:])]
        self._like = zeros_like(sum(tensors[1:], first))
        self.name, self.dtype = name, self._like.dtype
        return tensors

    def _measure(self, what: str, *arguments: Any) -> Tensor:
        if not hasattr(self, f"_{what}"):
            raise NotImplementedError(f"{type(self).__name__} has no {what}")
        result: Tensor = getattr(self, f"_{what}")(*arguments)
        return result

    @property
    def batch_shape(self) -> TensorShape:
        dims = self._like.shape
        return dims[:-1] if self._event_axes else dims

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "") -> Tensor:
        leading = reshape(convert_to_tensor(sample_shape, dtypes.int32), [-1])
        return self._measure("sample", concat([leading, shape(self._like)], 0), seed)

    def log_prob(self, value: Any, name: str = "") -> Tensor:
        return self._measure("log_prob", convert_to_tensor(value, dtype_hint=self._like.dtype))

    def prob(self, value: Any, name: str = "") -> Tensor:
        return exp(self.log_prob(value))

    def cdf(self, value: Any, name: str = "") -> Tensor:
        return self._measure("cdf", convert_to_tensor(value, self._like.dtype))

    def entropy(self, name: str = "") -> Tensor:
        return self._measure("entropy")

    def mean(self, name: str = "") -> Tensor:
        return self._measure("mean")

    def mode(self, name: str = "") -> Tensor:
        return self._measure("mode")

    def stddev(self, name: str = "") -> Tensor:
        return self._measure("stddev")

    def variance(self, name: str = "") -> Tensor:
        return square(self.stddev())

    def kl_divergence(self, other: Distribution, name: str = "") -> Tensor:
        if not isinstance(other, type(self)) or self._event_axes != other._event_axes:
            kinds = f"{type(self).__name__} and {type(other).__name__}"
            raise NotImplementedError(f"there is no formula for the divergence of {kinds}")
        return self._measure("kl_divergence", other)

    def cross_entropy(self, other: Distribution, name: str = "") -> Tensor:
        return self.entropy() + self.kl_divergence(other)


def kl_divergence(
    distribution_a: Distribution,
    distribution_b: Distribution,
    allow_nan_stats: bool = True,
    name: str | None = None,
) -> Tensor:
    return distribution_a.kl_divergence(distribution_b)


class Normal(Distribution):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        self.loc, self.scale = self._start(validate_args, name, loc, scale)

    def _joint(self, terms: Tensor) -> Tensor:
        return reduce_sum(terms, -1) if self._event_axes else terms

    def _sample(self, dims: Tensor, seed: int | None) -> Tensor:
        return random_normal(dims, dtype=self.dtype, seed=seed) * self.scale + self.loc

    def _log_prob(self, x: Tensor) -> Tensor:
        distance = (x - self.loc) / self.scale
        return self._joint(-0.5 * square(distance) - log(self._stddev()) - _LOG_ROOT_TAU)

    def _cdf(self, x: Tensor) -> Tensor:
        if self._event_axes:
            raise NotImplementedError(f"{type(self).__name__} has no cdf")
        return erfc((self.loc - x) / (self.scale * math.sqrt(2))) / 2

    def _entropy(self) -> Tensor:
        return self._joint(log(self._stddev()) + (0.5 + _LOG_ROOT_TAU))

    def _mean(self) -> Tensor:
        return self.loc + self._like

    _mode = _mean

    def _stddev(self) -> Tensor:
        """A diagonal of scales may have any signs, since only its square counts."""
        return (abs(self.scale) if self._event_axes else self.scale) + self._like

    def _kl_divergence(self, other: Normal) -> Tensor:
        ratio, distance = self._stddev() / other._stddev(), (self.loc - other.loc) / other.scale
        return self._joint((square(distance) + square(ratio) - 1) / 2 - log(ratio))


class MultivariateNormalDiag(Normal):
    _event_axes = 1

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        refuse_arguments(type(self).__name__, scale_identity_multiplier=scale_identity_multiplier)
        if loc is None and scale_diag is None:
            raise ValueError("MultivariateNormalDiag needs a loc or a scale_diag")
        loc = zeros_like(scale_diag) if loc is None else loc
        scale = ones_like(loc) if scale_diag is None else scale_diag
        super().__init__(loc, scale, validate_args, name=name)


class Uniform(Distribution):
    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        self.low, self.high = self._start(validate_args, name, low, high)

    def _sample(self, dims: Tensor, seed: int | None) -> Tensor:
        return random_uniform(dims, self.low, self.high, self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return where_v2(
            (x < self.low) | (x >= self.high), cast(-math.inf, self.dtype), -self._entropy()
        )

    def _cdf(self, x: Tensor) -> Tensor:
        return clip_by_value((x - self.low) / (self.high - self.low), 0, 1)

    def _entropy(self) -> Tensor:
        return log(self.high - self.low)

    def _mean(self) -> Tensor:
        return (self.low + self.high) / 2

    def _stddev(self) -> Tensor:
        return (self.high - self.low) / math.sqrt(12)


class _Discrete(Distribution):
    logits: Tensor
    probs: Tensor

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        if (logits is None) == (probs is None):
            raise ValueError(f"{type(self).__name__} needs either logits or probs")
        name = name or type(self).__name__
        [given] = self._start(validate_args, name, probs if logits is None else logits)
        self.dtype = dtypes.as_dtype(dtype)
        if logits is None:
            self.logits, self.probs = self._to_logits(given), given
        else:
            self.logits, self.probs = given, self._to_probs(given)

    def _to_logits(self, probs: Tensor) -> Tensor:
        return log(probs) if self._event_axes else log(probs) - log1p(-probs)

    def _to_probs(self, logits: Tensor) -> Tensor:
        return softmax(logits) if self._event_axes else sigmoid(logits)


class Bernoulli(_Discrete):
    def _sample(self, dims: Tensor, seed: int | None) -> Tensor:
        noise = random_uniform(dims, dtype=self._like.dtype, seed=seed)
        return cast(noise < self.probs, self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = cast(x, self._like.dtype)
        return -x * softplus(-self.logits) - (1 - x) * softplus(self.logits)

    def _entropy(self) -> Tensor:
        return -self._log_prob(self.probs)

    def _mean(self) -> Tensor:
        return self.probs

    def _mode(self) -> Tensor:
        return cast(self.probs > 0.5, self.dtype)

    def _stddev(self) -> Tensor:
        return sqrt(self.probs * (1 - self.probs))

    def _kl_divergence(self, other: Bernoulli) -> Tensor:
        return self._log_prob(self.probs) - other._log_prob(self.probs)


class Categorical(_Discrete):
    _event_axes = 1

    def _sample(self, dims: Tensor, seed: int | None) -> Tensor:
        """The largest logit after Gumbel's noise, which suits a batch of any rank."""
        noise = random_uniform(dims, dtype=dtypes.float64, seed=seed)
        return cast(argmax(cast(self.logits, noise.dtype) - log(-log(noise)), -1), self.dtype)

    def _expected(self, weights: Tensor) -> Tensor:
        """A class of no weight adds nothing, even if its own chance is zero."""
        return reduce_sum(weights * where_v2(weights > 0, log_softmax(self.logits), 0), -1)

    def _log_prob(self, x: Tensor) -> Tensor:
        x, classes = cast(x, dtypes.int64), shape(self.logits, out_type=dtypes.int64)[-1]
        x = required(x, (x >= 0) & (x < classes), "there is no class {}")
        return self._expected(one_hot(x, classes, dtype=self._like.dtype))

    def _entropy(self) -> Tensor:
        return -self._expected(self.probs)

    def _mode(self) -> Tensor:
        return cast(argmax(self.logits, -1), self.dtype)

    def _kl_divergence(self, other: Categorical) -> Tensor:
        weights = softmax(self.logits)
        return self._expected(weights) - other._expected(weights)


refuse_missing_names(__name__)
