"""The model's answer at every point of the plane, for data with two numeric columns."""

import colorsys
from typing import NamedTuple

import numpy as np

from tailrace.cli.answers import classify
from tailrace.cli.report.charts import Axis, axis_around
from tailrace.cli.scores import Scores
from tailrace.datasets.dataset import Array
from tailrace.models import Model

WIDTH, HEIGHT = 400, 280
MOST_POINTS = 1500


class Point(NamedTuple):
    x: float
    y: float
    label: int
    is_mistaken: bool


class Boundary(NamedTuple):
    x: Axis
    y: Axis
    picture: Array
    points: list[Point]
    # Of each class, as CSS spells them.
    colours: list[str]


def boundary(model: Model, features: Array, scores: Scores) -> Boundary | None:
    layout = model.preprocessing.layout
    if layout.width != 2 or layout.categories or layout.picture_shape:
        return None
    rows = np.flatnonzero(~np.isnan(features).any(axis=1))
    if not len(rows):
        return None
    x, y = (
        axis_around(name, float(column.min()), float(column.max()))
        for name, column in zip(model.preprocessing.names, features[rows].T, strict=True)
    )
    grid = np.meshgrid(np.linspace(x.low, x.high, WIDTH), np.linspace(y.high, y.low, HEIGHT))
    answers, confidence = classify(model, np.stack(grid, axis=-1).reshape(-1, 2))
    colours, chance = _colours(len(scores.classes)), 1 / len(model.classes)
    tint = 0.1 + 0.3 * (confidence[:, np.newaxis] - chance) / (1 - chance)
    picture = (1 - tint * (1 - colours[answers] / 255)).reshape(HEIGHT, WIDTH, 3)
    is_mistaken = scores.labels != scores.answers
    points = [
        Point(features[row, 0], features[row, 1], scores.labels[row], is_mistaken[row])
        for row in np.random.default_rng(0).permutation(rows)[:MOST_POINTS].tolist()
    ]
    return Boundary(x, y, picture, points, [f"#{bytes(colour).hex()}" for colour in colours])


def _colours(count: int) -> Array:
    """Blue, orange, and onwards by steps around the wheel that never come back to a hue."""
    hues = [0.58, *(0.07 + 0.382 * step for step in range(count - 1))]
    shares = np.array([colorsys.hls_to_rgb(hue % 1, 0.42, 0.75) for hue in hues])
    return np.asarray(255 * shares, np.uint8)
