"""Learning rates that change with the step."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..framework import Tensor, convert_to_tensor, name_scope
from ..ops.casting import cast
from ..ops.elementwise import add, ceil, cos, equal, exp, floor, log, maximum, minimum, multiply
from ..ops.elementwise import divide as quotient
from ..ops.indexing import where_v2

__all__ = [
    "cosine_decay",
    "cosine_decay_restarts",
    "exponential_decay",
    "inverse_time_decay",
    "linear_cosine_decay",
    "natural_exp_decay",
    "piecewise_constant",
    "piecewise_constant_decay",
    "polynomial_decay",
]


@contextmanager
def _schedule(
    name: str, learning_rate: Any, step: Any, *others: Any
) -> Iterator[tuple[str, list[Tensor]]]:
    """Open a scope, and give it with all the numbers in the learning rate's dtype."""
    if step is None:
        raise ValueError("a decaying rate needs a step: see tf.train.get_or_create_global_step")
    with name_scope(name, values=[learning_rate, step]) as scope:
        # A whole number would otherwise make the rate an integer.
        rate = float(learning_rate) if isinstance(learning_rate, int) else learning_rate
        first = convert_to_tensor(rate, name="initial_learning_rate")
        yield scope, [first, *(cast(x, first.dtype) for x in (step, *others))]


def _periods(step: Tensor, period: Tensor, staircase: bool) -> Tensor:
    return floor(step / period) if staircase else step / period


def _half_wave(fraction: Tensor) -> Tensor:
    """Falls from 1 to 0 as the fraction goes from 0 to 1."""
    return 0.5 * (1 + cos(math.pi * fraction))


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, decay_rate
    with _schedule(name or "ExponentialDecay", *given) as (scope, (rate, step, period, factor)):
        return multiply(rate, factor ** _periods(step, period, staircase), scope)


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    factor = exp(-1.0 * decay_rate)
    return exponential_decay(learning_rate, global_step, decay_steps, factor, staircase, name)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, decay_rate
    with _schedule(name or "InverseTimeDecay", *given) as (scope, (rate, step, period, factor)):
        return quotient(rate, 1 + factor * _periods(step, period, staircase), scope)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, end_learning_rate, power
    with _schedule(name or "PolynomialDecay", *given) as (scope, (rate, step, span, end, power)):
        if cycle:
            span *= maximum(ceil(step / span), 1)
        return add((rate - end) * (1 - minimum(step, span) / span) ** power, end, scope)


def cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, alpha
    with _schedule(name or "CosineDecay", *given) as (_, (rate, step, span, least)):
        return multiply(rate, (1 - least) * _half_wave(minimum(step, span) / span) + least)


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> Tensor:
    """Each period is `t_mul` times as long as the last, and starts `m_mul` times as high."""
    given = learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha
    with _schedule(name or "SGDRDecay", *given) as (scope, numbers):
        rate, step, first, growth, damping, least = numbers
        time, is_even = step / first, equal(growth, 1)
        restarts = floor(where_v2(is_even, time, log(1 - time * (1 - growth)) / log(growth)))
        start = where_v2(is_even, restarts, (1 - growth**restarts) / (1 - growth))
        wave = damping**restarts * _half_wave((time - start) / growth**restarts)
        return multiply(rate, (1 - least) * wave + least, scope)


def linear_cosine_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    num_periods: Any = 0.5,
    alpha: Any = 0.0,
    beta: Any = 0.001,
    name: str | None = None,
) -> Tensor:
    given = learning_rate, global_step, decay_steps, num_periods, alpha, beta
    with _schedule(name or "LinearCosineDecay", *given) as (scope, numbers):
        rate, step, span, periods, alpha, beta = numbers
        done = minimum(step, span) / span
        return multiply(rate, (alpha + 1 - done) * _half_wave(2 * periods * done) + beta, scope)


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Tensor:
    """A step that lies on a boundary has the earlier value."""
    if len(values) != len(boundaries) + 1:
        raise ValueError(
            f"{len(boundaries)} boundaries need {len(boundaries) + 1} values, not {len(values)}"
        )
    with name_scope(name, "PiecewiseConstant", [x]):
        step, result = convert_to_tensor(x), convert_to_tensor(values[0])
        for boundary, value in zip(boundaries, values[1:], strict=True):
            is_past = step > cast(boundary, step.dtype)
            result = where_v2(is_past, convert_to_tensor(value, result.dtype), result)
        return result


piecewise_constant_decay = piecewise_constant
