"""Softmax regression by L-BFGS, which finds its one optimum in a few dozen passes over the rows.

It works in NumPy alone: on a small table, building a graph would take ten times as long as the
solving does, and so would importing SciPy's optimisers.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tailrace.datasets.dataset import Array, row_blocks
from tailrace.executors.blas import Arrays

from .history import Score
from .shapes import Layer

TOLERANCE = 1e-4  # Of the gradient's largest entry, as in scikit-learn's LogisticRegression.
REMEMBERED_STEPS = 10
ENOUGH_DESCENT = 1e-4  # The share of what the slope promises that a step must gain.
MOST_HALVINGS = 30

_matmul = Arrays().matmul  # Its rounding does not follow the number of BLAS's threads.


class Point(NamedTuple):
    values: Array  # A row of weights for each class, and then the biases, all in one vector.
    objective: float
    gradient: Array
    score: Score


class Move(NamedTuple):
    step: Array
    change: Array  # Of the gradient.
    curvature: float


def solutions(
    inputs: Array, labels: Array, class_count: int, penalty: float
) -> Iterator[tuple[Layer, Score, bool]]:
    """Ever better weights, their score, and whether they are the last, being the optimum."""
    # The weights of a strong penalty curve far more than the biases, unless they are rescaled.
    unit, width = 1 / math.sqrt(1 + penalty), inputs.shape[1]

    def layer_of(values: Array) -> Layer:
        weights = unit * values[:-class_count].reshape(class_count, width).T
        return Layer(weights.astype(np.float32), values[-class_count:].astype(np.float32))

    def point_at(values: Array) -> Point:
        score, slopes = score_and_gradient(layer_of(values), inputs, labels)
        weights, strength = values[:-class_count], penalty * unit**2
        gradient = [unit * slopes.weights.T.ravel() + strength * weights, slopes.biases]
        objective = score.loss + strength / 2 * _dot(weights, weights)
        return Point(values, objective, np.concatenate(gradient), score)

    for point, is_last in _minimised(point_at, np.zeros((width + 1) * class_count)):
        yield layer_of(point.values), point.score, is_last


def score_and_gradient(layer: Layer, inputs: Array, labels: Array) -> tuple[Score, Layer]:
    """Of the mean cross-entropy. Each class has a row of scores, since NumPy is slow across few."""
    weights, biases = layer.weights.T, layer.biases[:, np.newaxis]
    of_weights, of_biases, loss, hits = np.zeros(weights.shape), np.zeros(len(biases)), 0.0, 0
    for rows in row_blocks(inputs, max(weights.shape)):
        block = inputs[rows]
        right = labels[rows].astype(np.intp) * len(block) + np.arange(len(block))
        scores = _matmul(weights, block.T) + biases
        scores -= scores.max(axis=0)
        shortfalls, errors = scores.take(right), np.exp(scores)
        totals = errors.sum(axis=0)
        loss += float((np.log(totals) - shortfalls).sum(dtype=np.float64))
        hits += int(np.count_nonzero(shortfalls == 0))
        errors /= totals
        errors.reshape(-1)[right] -= 1
        of_weights += _matmul(errors, block)
        of_biases += errors.sum(axis=1)
    count = len(inputs)
    return Score(loss / count, hits / count), Layer(of_weights.T / count, of_biases / count)


def _minimised(point_at: Callable[[Array], Point], start: Array) -> Iterator[tuple[Point, bool]]:
    """L-BFGS, for a convex function."""
    point, moves = point_at(start), deque[Move](maxlen=REMEMBERED_STEPS)
    while True:
        step = _proposal(point.gradient, moves)
        for _ in range(MOST_HALVINGS):
            reached = point_at(point.values + step)
            needed = point.objective + ENOUGH_DESCENT * _dot(point.gradient, step)
            # A slope that still falls proves a gain too, where rounding hides it.
            if reached.objective <= needed or _dot(reached.gradient, step) <= 0:
                break
            step = step / 2
        else:
            reached = point
        change = reached.gradient - point.gradient
        moves.append(Move(step, change, _dot(step, change)))
        point = reached
        is_last = not (moves[-1].curvature > 0 and np.abs(point.gradient).max() > TOLERANCE)
        yield point, is_last
        if is_last:
            return


def _proposal(gradient: Array, moves: Sequence[Move]) -> Array:
    """Newton's step, for the curvature that the latest moves have shown."""
    if not moves:
        return -gradient / max(math.sqrt(_dot(gradient, gradient)), 1)
    step, shares = -gradient, []
    for move in reversed(moves):
        shares.append(_dot(move.step, step) / move.curvature)
        step -= shares[-1] * move.change
    step *= moves[-1].curvature / _dot(moves[-1].change, moves[-1].change)
    for move in moves:
        step += (shares.pop() - _dot(move.change, step) / move.curvature) * move.step
    return step


def _dot(a: Array, b: Array) -> float:
    """BLAS would share a long sum among its threads, and round it by their number."""
    return float(a.dot(b) if len(a) < 1000 else np.einsum("i,i", a, b))
