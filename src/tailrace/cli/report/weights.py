"""The first layer's weights: blue where an input counts in favour, red where it counts against."""

from typing import NamedTuple

import numpy as np

from tailrace.datasets.dataset import Array
from tailrace.models import Model

BLUE, RED = np.array([33, 102, 172]) / 255, np.array([178, 24, 43]) / 255
MOST_CLASSES, MOST_PICTURES, MOST_INPUTS, MOST_UNITS = 100, 40, 30, 12


class WeightPictures(NamedTuple):
    pictures: list[tuple[str, Array]]
    total: int


class WeightTable(NamedTuple):
    inputs: list[str]
    units: list[str]
    values: Array
    # The values, scaled to -1..1.
    strengths: Array
    total: int


def weight_pictures(model: Model) -> WeightPictures:
    weights = model.layers[0].weights
    if weights.ndim == 2:
        weights = weights.reshape(*model.preprocessing.layout.picture_shape or (), -1)
    pictures = [
        (name, _blue_and_red(weights[..., unit].sum(axis=2)))
        for unit, name in _units(model, MOST_PICTURES).items()
    ]
    return WeightPictures(pictures, weights.shape[-1])


def weight_table(model: Model) -> WeightTable:
    weights, names = model.layers[0].weights, model.preprocessing.names
    units = _units(model, MOST_UNITS)
    inputs = _strongest(weights, MOST_INPUTS)
    values = weights[np.ix_(inputs, list(units))]
    strengths = values / (np.abs(values).max() or 1)
    shown = [names[at] for at in inputs]
    return WeightTable(shown, list(units.values()), values, strengths, weights.shape[-1])


def _units(model: Model, most: int) -> dict[int, str]:
    """The first layer's outputs that are worth showing, with their names."""
    if len(model.layers) == 1:
        return dict(enumerate(model.classes[:MOST_CLASSES]))
    weights = model.layers[0].weights
    strongest = _strongest(weights.reshape(-1, weights.shape[-1]).T, most)
    return {unit: f"{'filter' if weights.ndim == 4 else 'unit'} {unit + 1}" for unit in strongest}


def _strongest(matrix: Array, most: int) -> list[int]:
    """The rows that hold the largest weights, the largest first."""
    return list(map(int, np.argsort(-np.linalg.norm(matrix, axis=1), kind="stable")[:most]))


def _blue_and_red(weights: Array) -> Array:
    # One outlying weight would leave all the others pale.
    limit = np.quantile(np.abs(weights), 0.99) or np.abs(weights).max() or 1
    strengths = (weights / limit).clip(-1, 1)[..., np.newaxis]
    picture: Array = 1 - np.abs(strengths) * (1 - np.where(strengths > 0, BLUE, RED))
    return picture
