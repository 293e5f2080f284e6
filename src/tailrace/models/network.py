"""The four networks, each in a graph and a session of its own."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import tailrace.v1 as tf
from tailrace.datasets.dataset import Array
from tailrace.datasets.preprocessing import Preprocessing

from .settings import Settings

ACTIVATIONS: dict[str | None, Any] = {
    "relu": tf.nn.relu,
    "leaky_relu": tf.nn.leaky_relu,
    "elu": tf.nn.elu,
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
}
INITIALIZERS: dict[str | None, Any] = {
    "he": tf.variance_scaling_initializer(2.0, distribution="uniform"),
    "glorot": tf.glorot_uniform_initializer(),
    "lecun": tf.variance_scaling_initializer(1.0, distribution="uniform"),
    "normal": tf.truncated_normal_initializer(stddev=0.1),
    "zeros": tf.zeros_initializer(),
}
# A picture with a shorter side than this is padded and gets a smaller window, lest it vanish.
SHORTEST_UNPADDED = 12
ROWS_AT_ONCE = 250
MOST_WEIGHTS = 200_000_000  # Training keeps about five copies, which then fill 4 GB.


class Layer(NamedTuple):
    """Dense weights are [inputs, outputs]; a convolution's are [height, width, in, out]."""

    weights: Array
    biases: Array


def weight_shapes(
    settings: Settings, preprocessing: Preprocessing, class_count: int
) -> list[tuple[int, ...]]:
    shapes: list[tuple[int, ...]] = []
    height, width, depth = _picture_shape(preprocessing)
    for channels in settings.channels or ():
        is_padded = _padding(height, width) == "SAME"
        window, lost = (3, 0) if is_padded else (5, 4)
        shapes.append((window, window, depth, channels))
        height, width = (math.ceil((side - lost) / 2) for side in (height, width))
        depth = channels
    sizes = [height * width * depth, *(settings.hidden or ()), class_count]
    shapes += itertools.pairwise(sizes)
    if (count := sum(math.prod(map(int, shape)) for shape in shapes)) > MOST_WEIGHTS:
        raise ValueError(
            f"this network would have {count:,} weights, and the limit is {MOST_WEIGHTS:,}: "
            "choose smaller layers, or give it fewer features"
        )
    return shapes


def check_layers(layers: Sequence[Layer], shapes: Sequence[tuple[int, ...]]) -> None:
    found = [(layer.weights.shape, layer.biases.shape) for layer in layers]
    if found != [(shape, shape[-1:]) for shape in shapes]:
        raise ValueError(
            f"the settings ask for weights of the shapes {list(shapes)}, "
            f"but the model has {[weights for weights, _ in found]}"
        )


def _picture_shape(preprocessing: Preprocessing) -> tuple[int, int, int]:
    """To a convolution, a row that is no picture is a sequence."""
    return preprocessing.layout.picture_shape or (1, preprocessing.width, 1)


def _padding(height: int, width: int) -> str:
    return "SAME" if min(height, width) < SHORTEST_UNPADDED else "VALID"


class Network:
    """From features to a score for each class. It starts from `layers`, or else from the seed."""

    def __init__(
        self,
        settings: Settings,
        preprocessing: Preprocessing,
        class_count: int,
        layers: Sequence[Layer] | None = None,
        dtype: tf.DType = tf.float32,
    ) -> None:
        self.preprocessing = preprocessing
        self.session = tf.Session(graph=tf.Graph())
        initializer = INITIALIZERS[settings.initialization]
        with self.session.graph.as_default():
            tf.set_random_seed(settings.seed)
            shapes = weight_shapes(settings, preprocessing, class_count)
            self.weights = [tf.Variable(initializer(shape, dtype)) for shape in shapes]
            self.biases = [tf.Variable(tf.zeros(shape[-1:], dtype)) for shape in shapes]
            self._bytes = tf.placeholder(tf.uint8, [None, preprocessing.width])
            self._inputs = tf.cast(self._bytes, dtype) * float(preprocessing.scale[0])
            self.scores = self._forward(ACTIVATIONS.get(settings.activation))
            self.probabilities = tf.nn.softmax(self.scores)
            if layers is None:
                self.session.run(tf.global_variables_initializer())
            else:
                check_layers(layers, shapes)
                weights, biases = zip(*layers, strict=True)
                self.assign([*self.weights, *self.biases], [*weights, *biases])

    def _forward(self, activation: Any) -> tf.Tensor:
        x = self._inputs
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            if len(weights.shape) == 4:
                x = self._convolved(x, weights)
            else:
                x = tf.matmul(_flat(x, weights), weights)
            # After the pooling these two give the same result, for a quarter of the work.
            x = activation(x + biases)
        return tf.nn.xw_plus_b(_flat(x, self.weights[-1]), self.weights[-1], self.biases[-1])

    def _convolved(self, x: tf.Tensor, weights: tf.Variable) -> tf.Tensor:
        if len(x.shape) == 2:
            x = tf.reshape(x, [-1, *_picture_shape(self.preprocessing)])
        x = tf.nn.conv2d(x, weights, [1, 1, 1, 1], _padding(int(x.shape[1]), int(x.shape[2])))
        return tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")

    def prepared(self, features: Array) -> Array:
        """Rows to feed. Pixels are not copied, if they are bytes or already run from 0 to 1."""
        layout = self.preprocessing.layout
        black, white = layout.pixel_range
        if layout.picture_shape and black == 0 and features.shape[1:] == (layout.width,):
            # `take` would copy the whole of an array that lies otherwise, for every batch.
            features = np.ascontiguousarray(features)
            is_scaled = features.dtype == np.float32 and white == 1
            if features.dtype == np.uint8 or (is_scaled and not np.isnan(features.max())):
                return features
        return self.preprocessing.transform(features)

    def entrance(self, prepared: Array) -> tf.Tensor:
        """The tensor to feed these rows to."""
        return self._bytes if prepared.dtype == np.uint8 else self._inputs

    def layers(self) -> tuple[Layer, ...]:
        values = self.session.run([*self.weights, *self.biases])
        return tuple(map(Layer, values[: len(self.weights)], values[len(self.weights) :]))

    def assign(self, variables: Sequence[tf.Variable], values: Sequence[Array]) -> None:
        tensors = [variable.as_graph_element() for variable in variables]
        self.session.set_variables(dict(zip(tensors, values, strict=True)))


def _flat(x: tf.Tensor, weights: tf.Variable) -> tf.Tensor:
    return x if len(x.shape) == 2 else tf.reshape(x, [-1, int(weights.shape[0])])


def portions(rows: int) -> Iterator[slice]:
    """Rows to pass through a network together, so that its memory does not grow with the data."""
    return (slice(start, start + ROWS_AT_ONCE) for start in range(0, rows, ROWS_AT_ONCE))
