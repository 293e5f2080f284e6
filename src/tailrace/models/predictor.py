"""From raw rows to probabilities in one run, so that a single row costs one native call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

import tailrace.v1 as tf
from tailrace.datasets.dataset import Array
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.executors import expecting, sharing

from .network import Network

if TYPE_CHECKING:
    from .model import Model


class Predictor:
    """For rows of one dtype. A row that holds NaN or a huge number gets NaN for every class."""

    def __init__(self, model: Model, dtype: Any, executor: str | None) -> None:
        self._dtype = dtype = dtype if dtype in (np.uint8, np.float32) else np.dtype(np.float64)
        self._class_count, width = len(model.classes), model.preprocessing.layout.width
        precision = tf.float64 if dtype == np.float64 else tf.float32
        self._network = network = Network(
            model.settings,
            model.preprocessing,
            self._class_count,
            model.layers,
            precision,
            executor,
        )
        self._run = network.session.run
        with network.session.graph.as_default():
            # One row has a Program of its own, since code that is tuned for many suits it badly.
            self._row, self._rows = (tf.placeholder(dtype, [rows, width]) for rows in (1, None))
            self._of_row, self._of_rows = map(self._probabilities, (self._row, self._rows))

    def _probabilities(self, features: tf.Tensor) -> tf.Tensor:
        network = self._network
        inputs = transformed(network.preprocessing, features, network.dtype)
        scores = network.scores(inputs)
        if features.dtype.is_floating:  # Or an activation that saturates would hide an infinity.
            single = tf.cast(inputs, tf.float32)
            scores += tf.cast(tf.reduce_sum(single - single, 1, keepdims=True), scores.dtype)
        # In single precision a row would not add up to 1 as closely as scikit-learn asks.
        return tf.nn.softmax(tf.cast(scores, tf.float64))

    def __call__(self, features: Array) -> Array:
        if len(features) == 1:
            single: Array = self._run(self._of_row, {self._row: features})
            return single
        result = np.empty((len(features), self._class_count))
        portions = self._network.portions(len(features))
        with sharing.job():
            for done, rows in enumerate(portions, 1):
                with expecting(len(portions) - done):
                    portion = features[rows].astype(self._dtype, copy=False)
                    result[rows] = self._run(self._of_rows, {self._rows: portion})
        return result


def transformed(
    preprocessing: Preprocessing, features: tf.Tensor, dtype: tf.DType, has_gaps: bool = False
) -> tf.Tensor:
    """`Preprocessing.transform` as a graph. Unless it `has_gaps`, NaN stays NaN."""
    layout = preprocessing.layout
    if layout.picture_shape and not preprocessing.offset.any():
        # Zeros stay zeros, which the first product may skip.
        numbers = tf.cast(features, dtype) * float(preprocessing.scale[0])
    else:
        centred = tf.cast(features, tf.float64) - preprocessing.offset
        numbers = tf.cast(centred * preprocessing.scale, dtype)
    if has_gaps:
        numbers = tf.where_v2(tf.is_nan(numbers), tf.zeros([], dtype), numbers)
    if not layout.categories:
        return numbers
    numeric = np.array([at for at in range(layout.width) if at not in layout.categories], np.int32)
    sources = [at for at, text in layout.categories.items() for _ in text]
    codes = [code for text in layout.categories.values() for code in range(len(text))]
    is_hot = tf.equal(tf.gather(tf.cast(features, dtype), sources, axis=1), codes)
    hot = tf.cast(is_hot, dtype) * tf.constant(preprocessing.seen, dtype)
    return tf.concat([tf.gather(numbers, numeric, axis=1), hot], 1)
