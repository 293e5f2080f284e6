"""`tf.keras.initializers`, which programs hand to `tf.layers` and `tf.get_variable`."""

from __future__ import annotations

from typing import Any

from ..framework import dtypes, refuse_missing_names
from ..initializers import glorot_normal as glorot_normal
from ..initializers import glorot_uniform as glorot_uniform
from ..initializers import he_normal as he_normal
from ..initializers import he_uniform as he_uniform
from ..initializers import lecun_normal as lecun_normal
from ..initializers import lecun_uniform as lecun_uniform
from ..ops import initialization as _kinds

Initializer, VarianceScaling = _kinds.Initializer, _kinds.VarianceScaling
Constant = constant = _kinds.Constant
Identity = identity = _kinds.Identity
Ones = ones = _kinds.Ones
Orthogonal = orthogonal = _kinds.Orthogonal
Zeros = zeros = _kinds.Zeros


# Keras has narrower defaults than the core for these three.


class RandomUniform(_kinds.RandomUniform):
    def __init__(
        self,
        minval: Any = -0.05,
        maxval: Any = 0.05,
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__(minval, maxval, seed, dtype)


class RandomNormal(_kinds.RandomNormal):
    def __init__(
        self,
        mean: Any = 0.0,
        stddev: Any = 0.05,
        seed: int | None = None,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__(mean, stddev, seed, dtype)


class TruncatedNormal(RandomNormal, _kinds.TruncatedNormal):
    pass


uniform = random_uniform = RandomUniform
normal = random_normal = RandomNormal
truncated_normal = TruncatedNormal

refuse_missing_names(__name__)
