"""A trained classifier."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.datasets.dataset import Array
from tailrace.datasets.preprocessing import Preprocessing

from .history import History
from .network import Layer, Network, portions
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Model:
    """All that prediction needs, and how it was trained. The settings have no gaps left."""

    settings: Settings
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    layers: tuple[Layer, ...]
    history: History

    def probabilities(self, features: Array) -> Array:
        """For each row of raw features, a probability for each class."""
        network = self._network
        result = np.empty((len(features), len(self.classes)))
        for rows in portions(len(features)):
            inputs = network.prepared(features[rows])
            feeds = {network.entrance(inputs): inputs}
            result[rows] = network.session.run(network.probabilities, feeds)
        if len(unanswered := np.flatnonzero(np.isnan(result).any(axis=1))):
            raise ValueError(
                f"row {unanswered[0] + 1} holds a number too large for the model to classify"
            )
        return result

    @functools.cached_property
    def _network(self) -> Network:
        # In single precision a row's answer would vary with its neighbours and with the executor.
        class_count = len(self.classes)
        return Network(self.settings, self.preprocessing, class_count, self.layers, tf.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}
