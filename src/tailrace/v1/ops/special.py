"""The error and gamma functions, as arithmetic that fuses with its neighbours."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import Chebyshev

from tailrace import engine
from tailrace.engine import LOG, SELECT, Array, Node

from .elementwise import unary

__all__ = ["digamma", "erf", "erfc", "lgamma"]

_FARTHEST = 26  # The last whole number whose erfc is a normal float64.
_NEAR_ZERO = 0.5
_LARGE = 8  # From here on, Stirling's series is as exact as float64.
_BERNOULLI = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6]


def _polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """The constant term comes first."""
    result = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        result = (result + coefficient) * x
    return result + coefficients[0]


@functools.cache
def _tail_fit(degree: int) -> Chebyshev:
    """With t = 2 / (2 + z), erfc(z) * exp(z * z) / t is so smooth that a polynomial in t fits."""

    def scaled(t: Array) -> Array:
        return np.array([math.erfc(z) * math.exp(z * z) * (1 + z / 2) for z in 2 / t - 2])

    return Chebyshev.interpolate(scaled, degree, [2 / (2 + _FARTHEST), 1])


def _tail(x: Node) -> Node:
    """erfc(|x|)."""
    z = engine.MINIMUM(SELECT(x < 0, -x, x), 2 * _FARTHEST)
    fit = _tail_fit(22 if x.dtype == np.float64 else 11)
    t, (offset, scale) = 2 / (2 + z), fit.mapparms()
    powers = np.polynomial.chebyshev.cheb2poly(fit.coef).tolist()
    return t * _polynomial(t * float(scale) + float(offset), powers) * engine.EXP(-(z * z))


def _erfc(x: Node) -> Node:
    tail = _tail(x)
    return SELECT(x < 0, 2 - tail, tail)


def _erf(x: Node) -> Node:
    """Near zero, one less the tail would cancel, so Taylor's series is used."""
    terms = range(12 if x.dtype == np.float64 else 7)
    series = [2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in terms]
    is_near, rest = engine.ABS(x) < _NEAR_ZERO, 1 - _tail(x)
    near = SELECT(is_near, x, 0)
    return SELECT(is_near, near * _polynomial(near * near, series), SELECT(x < 0, -rest, rest))


def _stepped_up(x: Node) -> tuple[Node, Node, list[Node]]:
    """Of |x|: a large number that is whole steps above it, whether any were taken, and those."""
    z = SELECT(x < 0, -x, x)
    is_small = z < _LARGE
    steps = [SELECT(is_small, z + step, 1) for step in range(_LARGE)]
    return SELECT(is_small, z + _LARGE, z), is_small, steps


def _angle(x: Node) -> Node:
    """Pi times a negative number's distance from a whole one. Elsewhere it is merely harmless."""
    return SELECT(x < 0, x - engine.RINT(x), 0.25) * math.pi


def _lgamma(x: Node) -> Node:
    z, _, steps = _stepped_up(x)
    series = [b / (2 * n * (2 * n - 1)) for n, b in enumerate(_BERNOULLI, 1)]
    stirling = (z - 0.5) * (LOG(z) - 1) + (math.log(2 * math.pi) - 1) / 2
    positive = (
        stirling + _polynomial(1 / (z * z), series) / z - LOG(math.prod(steps[1:], start=steps[0]))
    )
    reflected = math.log(math.pi) - LOG(engine.ABS(x * engine.SIN(_angle(x)))) - positive
    return SELECT(x < 0, reflected, positive)


def _digamma(x: Node) -> Node:
    z, is_small, steps = _stepped_up(x)
    series = [0, *(b / (2 * n) for n, b in enumerate(_BERNOULLI, 1))]
    skipped = SELECT(is_small, sum((1 / step for step in steps[1:]), 1 / steps[0]), 0)
    positive = LOG(z) - 0.5 / z - _polynomial(1 / (z * z), series) - skipped
    reflected = positive - 1 / x - math.pi * engine.COS(_angle(x)) / engine.SIN(_angle(x))
    is_pole = (x <= 0) & engine.EQUAL(x, engine.RINT(x))
    return SELECT(is_pole, math.inf, SELECT(x < 0, reflected, positive))


def _widened(function: Callable[[Node], Node], dtype: type) -> Callable[[Node], Node]:
    def compose(x: Node) -> Node:
        wide = np.promote_types(engine.common_dtype([x], "f"), dtype)
        return engine.cast(function(engine.cast(x, wide)), x.dtype)

    return compose


erf = unary("Erf", _widened(_erf, np.float32))
erfc = unary("Erfc", _widened(_erfc, np.float32))
# Their terms cancel, by more than float32 can spare.
lgamma = unary("Lgamma", _widened(_lgamma, np.float64))
digamma = unary("Digamma", _widened(_digamma, np.float64))
