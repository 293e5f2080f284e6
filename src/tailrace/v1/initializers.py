"""`tf.initializers`."""

from .framework import refuse_missing_names
from .ops import initialization as _kinds
from .ops import variables as _variables

constant = _kinds.Constant
glorot_normal = _kinds.GlorotNormal
glorot_uniform = _kinds.GlorotUniform
identity = _kinds.Identity
ones = _kinds.Ones
orthogonal = _kinds.Orthogonal
random_normal = _kinds.RandomNormal
random_uniform = _kinds.RandomUniform
truncated_normal = _kinds.TruncatedNormal
uniform_unit_scaling = _kinds.UniformUnitScaling
variance_scaling = _kinds.VarianceScaling
zeros = _kinds.Zeros

global_variables = _variables.global_variables_initializer
local_variables = _variables.local_variables_initializer
variables = _variables.variables_initializer


def he_normal(seed: int | None = None) -> _kinds.VarianceScaling:
    return variance_scaling(2.0, seed=seed)


def he_uniform(seed: int | None = None) -> _kinds.VarianceScaling:
    return variance_scaling(2.0, distribution="uniform", seed=seed)


def lecun_normal(seed: int | None = None) -> _kinds.VarianceScaling:
    return variance_scaling(seed=seed)


def lecun_uniform(seed: int | None = None) -> _kinds.VarianceScaling:
    return variance_scaling(distribution="uniform", seed=seed)


refuse_missing_names(__name__)
