"""A trained classifier."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from tailrace.datasets.dataset import Array, row_blocks
from tailrace.datasets.preprocessing import Preprocessing

from .history import History
from .settings import Settings
from .shapes import Layer

if TYPE_CHECKING:
    from .predictor import Predictor


@dataclass(frozen=True, eq=False)
class Model:
    """All that prediction needs, and how it was trained. The settings have no gaps left."""

    settings: Settings
    classes: tuple[str, ...]
    preprocessing: Preprocessing
    layers: tuple[Layer, ...]
    history: History
    _predictors: dict[Any, Predictor] = field(default_factory=dict, init=False, repr=False)

    def probabilities(self, features: Array, executor: str | None = None) -> Array:
        """For each row of raw features, a probability for each class. NaN is a missing value.

        Bytes and float32 go through the network in single precision, and all else in double.
        """
        if features.__class__ is not np.ndarray:
            features = np.asarray(features)
        if (result := self.complete_answer(features, executor)) is not None:
            return result
        result = np.empty((len(features), len(self.classes)))
        for rows in row_blocks(features):
            block = features[rows]
            filled = np.where(np.isnan(block), self.preprocessing.fillers, block)
            result[rows] = self._predictor(filled, executor)(filled)
        if len(unanswered := np.flatnonzero(np.isnan(result[:, 0]))):
            raise ValueError(
                f"row {unanswered[0] + 1} holds a number too large for the model to classify"
            )
        return result

    def complete_answer(self, features: Array, executor: str | None = None) -> Array | None:
        """The probabilities, or None if a value is missing, infinite or too large."""
        if features.shape[1:] != (width := self.preprocessing.layout.width,):
            raise ValueError(f"expected rows of {width} features, not shape {features.shape}")
        predict = self._predictors.get((features.dtype, executor))
        result = (predict or self._predictor(features, executor))(features)
        if len(result) == 1:  # NumPy would take as long as the network did.
            return None if math.isnan(result.item(0)) else result
        return None if np.isnan(result[:, 0]).any() else result

    def _predictor(self, features: Array, executor: str | None) -> Predictor:
        from .predictor import Predictor

        if (key := (features.dtype, executor)) not in self._predictors:
            self._predictors[key] = Predictor(self, *key)
        return self._predictors[key]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictors": {}}
