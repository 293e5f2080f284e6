"""Samplers of the classes that a sampled loss looks at, in place of them all."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import INDEX, SELECT, Array, Node

from ..framework import Tensor, define, graph_of, record, refuse_arguments
from ..ops.random import bounds_passed, seeds, uniform
from ..ops.shaping import with_rank

__all__ = [
    "fixed_unigram_candidate_sampler",
    "log_uniform_candidate_sampler",
    "uniform_candidate_sampler",
]

_WIDE = np.dtype(np.float64)
_SURETY = 36  # The draws hold too few distinct classes with a chance of at most exp(-this).


class Candidates(NamedTuple):
    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor


class _Distribution(NamedTuple):
    draw: Callable[[Node, int], Node]  # (stream, count) -> classes
    chance: Callable[[Node], Node]  # classes -> their probabilities
    likeliest: Callable[[int], Array]  # count -> that many of the largest probabilities, falling


def _uniform(range_max: int) -> _Distribution:
    return _Distribution(
        lambda stream, count: engine.cast(uniform(stream, count, _WIDE) * range_max, INDEX),
        lambda classes: engine.full(engine.lengths(classes), 1 / range_max, _WIDE),
        lambda count: np.full(count, 1 / range_max),
    )


def _log_uniform(range_max: int) -> _Distribution:
    span = math.log1p(range_max)

    def draw(stream: Node, count: int) -> Node:
        return (
            engine.cast(engine.EXP(uniform(stream, count, _WIDE) * span), INDEX) - 1
        ) % range_max

    return _Distribution(
        draw,
        lambda classes: engine.LOG1P(1 / (engine.cast(classes, _WIDE) + 1)) / span,
        lambda count: np.log1p(1 / np.arange(1, count + 1)) / span,
    )


def _fixed(range_max: int, weights: Array) -> _Distribution:
    sums = np.cumsum(weights)
    chances = weights / sums[-1]

    def draw(stream: Node, count: int) -> Node:
        points = engine.reshape(uniform(stream, count, _WIDE), [1, count])
        return engine.reshape(bounds_passed(engine.constant([sums / sums[-1]]), points), [count])

    return _Distribution(
        draw,
        lambda classes: engine.GATHER(engine.constant(chances), classes),
        lambda count: np.sort(chances)[::-1][:count],
    )


def _enough_draws(likeliest: Array) -> int:
    """Janson's tail bound for a sum of geometric waits, if the likeliest classes come first."""
    rates = 1 - np.cumsum(likeliest) + likeliest
    mean = float(np.sum(1 / rates))
    slack = _SURETY / (float(rates[-1]) * mean)
    return math.ceil(mean * (1 + slack + math.sqrt(2 * slack)))


def _first_distinct(draws: Node, count: int, range_max: int) -> tuple[Node, Node]:
    """The first `count` different classes, and how many draws it took to meet them."""
    backwards = engine.flip(draws, 0)
    is_last = engine.EQUAL(
        engine.last_occurrences(backwards, range_max), engine.positions(draws, 0)
    )
    is_new = engine.flip(is_last, 0)
    met = engine.CUMULATIVE_SUM(engine.cast(is_new, np.int32), axis=0)
    places = SELECT(is_new, engine.MINIMUM(met - 1, count), count)
    classes = engine.take(
        engine.SCATTER(engine.full([count + 1], 0, INDEX), places, draws), 0, 0, count
    )
    return classes, engine.reduce(engine.SUM, engine.cast(met < count, _WIDE)) + 1


def _define_sampler(op_type: str, distribute: Callable[..., _Distribution]) -> None:
    @define(op_type, "true_classes:index", random=True, differentiable=False)
    def compose(
        stream: Node,
        true_classes: Node,
        *,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int,
        seed2: int,
        **options: Any,
    ) -> list[Node]:
        """A fixed number of draws keeps every shape independent of the data."""
        if not 1 <= num_sampled <= (range_max if unique else math.inf):
            raise ValueError(f"cannot sample {num_sampled} different classes out of {range_max}")
        true_classes = engine.expect_shape(with_rank(true_classes, 2), (engine.UNKNOWN, num_true))
        true_classes = engine.within(true_classes, range_max, "class")
        draw, chance, likeliest = distribute(range_max, **options)
        if not unique:
            sampled = draw(stream, num_sampled)
            counts = [chance(x) * num_sampled for x in (true_classes, sampled)]
        else:
            if not (largest := likeliest(num_sampled))[-1]:
                raise ValueError(f"cannot sample {num_sampled} classes: fewer have any weight")
            draws = draw(stream, _enough_draws(largest))
            sampled, tries = _first_distinct(draws, num_sampled, range_max)
            # TensorFlow's estimate: the chance of being drawn at all, unless no draw was a repeat.
            counts = [
                SELECT(tries > num_sampled, -engine.EXPM1(tries * engine.LOG1P(-p)), p * tries)
                for p in map(chance, (true_classes, sampled))
            ]
        return [sampled, *(engine.cast(x, np.float32) for x in counts)]


_define_sampler("UniformCandidateSampler", _uniform)
_define_sampler("LogUniformCandidateSampler", _log_uniform)
_define_sampler("FixedUnigramCandidateSampler", _fixed)


def _sample(
    op_type: str, name: str | None, true_classes: Any, seed: int | None, *sizes: Any, **options: Any
) -> Candidates:
    attrs = dict(
        zip(("num_true", "num_sampled", "unique", "range_max"), map(int, sizes), strict=True)
    )
    with graph_of([true_classes]).as_default():
        return Candidates(
            *record(op_type, name, true_classes, **attrs, **seeds(seed), **options).outputs
        )


def uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    sizes = num_true, num_sampled, unique, range_max
    return _sample("UniformCandidateSampler", name, true_classes, seed, *sizes)


def log_uniform_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    """Suits classes that are numbered from the commonest down, as words are."""
    sizes = num_true, num_sampled, unique, range_max
    return _sample("LogUniformCandidateSampler", name, true_classes, seed, *sizes)


def fixed_unigram_candidate_sampler(
    true_classes: Any,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str = "",
    distortion: float = 1.0,
    num_reserved_ids: int = 0,
    num_shards: int = 1,
    shard: int = 0,
    unigrams: Sequence[float] = (),
    seed: int | None = None,
    name: str | None = None,
) -> Candidates:
    refuse_arguments(
        "tf.nn.fixed_unigram_candidate_sampler",
        vocab_file=vocab_file or None,
        num_shards=num_shards != 1 and num_shards,
        shard=shard or None,
    )
    weights = np.append(np.zeros(num_reserved_ids), np.asarray(unigrams, _WIDE) ** distortion)
    if len(weights) != range_max:
        raise ValueError(f"range_max is {range_max}, but there are weights for {len(weights)} ids")
    if not (weights.min() >= 0 and weights.max() > 0):
        raise ValueError("unigrams cannot be negative, or all zero")
    sizes = num_true, num_sampled, unique, range_max
    return _sample(
        "FixedUnigramCandidateSampler", name, true_classes, seed, *sizes, weights=weights
    )
