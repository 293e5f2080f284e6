"""contrib's initialisers."""

from __future__ import annotations

from typing import Any

from ...framework import dtypes
from ...ops.initialization import TRUNCATED_DEVIATION, VarianceScaling

__all__ = ["variance_scaling_initializer", "xavier_initializer", "xavier_initializer_conv2d"]


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = dtypes.float32,
) -> VarianceScaling:
    """Unlike the core's, this makes up for truncation with a round 1.3."""
    if uniform:
        return VarianceScaling(factor, mode.lower(), "uniform", seed, dtype)
    scale = factor * 1.3 * TRUNCATED_DEVIATION**2
    return VarianceScaling(scale, mode.lower(), "truncated_normal", seed, dtype)


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = dtypes.float32
) -> VarianceScaling:
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


xavier_initializer_conv2d = xavier_initializer
