"""The four networks, each in a graph and a session of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tailrace.v1 as tf
from tailrace.datasets.dataset import Array
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.executors import using

from .settings import Settings
from .shapes import Layer, check_layers, padding_for, picture_shape_of, weight_shapes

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
VALUES_AT_ONCE = 2**21  # In the widest layer, of the rows that pass through together.


class Network:
    """From features to a score for each class. It starts from `layers`, or else from the seed."""

    def __init__(
        self,
        settings: Settings,
        preprocessing: Preprocessing,
        class_count: int,
        layers: Sequence[Layer] | None = None,
        dtype: tf.DType = tf.float32,
        executor: str | None = None,
    ) -> None:
        self.preprocessing, self.dtype = preprocessing, dtype
        with using(executor):
            self.session = tf.Session(graph=tf.Graph())
        self._activation: Any = ACTIVATIONS.get(settings.activation)
        initializer = INITIALIZERS[settings.initialization if layers is None else "zeros"]
        with self.session.graph.as_default():
            tf.set_random_seed(settings.seed)
            shapes = weight_shapes(settings, preprocessing, class_count)
            self.weights = [tf.Variable(initializer(shape, dtype)) for shape in shapes]
            self.biases = [tf.Variable(tf.zeros(shape[-1:], dtype)) for shape in shapes]
            if layers is None:
                self.session.run(tf.global_variables_initializer())
            else:
                check_layers(layers, shapes)
                weights, biases = zip(*layers, strict=True)
                self.assign([*self.weights, *self.biases], [*weights, *biases])

        # A convolution's windows may be copied out, and each is as large as a filter.
        places, widest = math.prod(picture_shape_of(preprocessing)[:2]), preprocessing.layout.width
        for number, shape in enumerate(shapes):
            repeats = places // 4**number if len(shape) == 4 else 1
            widest = max(widest, repeats * max(math.prod(shape[:-1]) // 4, shape[-1]))
        self._rows_at_once = max(VALUES_AT_ONCE // widest, 1)

    def scores(self, x: tf.Tensor) -> tf.Tensor:
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            if len(weights.shape) == 4:
                x = self._convolved(x, weights)
            else:
                x = tf.matmul(_flat(x, weights), weights)
            # After the pooling these two give the same result, for a quarter of the work.
            x = self._activation(x + biases)
        return tf.nn.xw_plus_b(_flat(x, self.weights[-1]), self.weights[-1], self.biases[-1])

    def _convolved(self, x: tf.Tensor, weights: tf.Variable) -> tf.Tensor:
        if len(x.shape) == 2:
            x = tf.reshape(x, [-1, *picture_shape_of(self.preprocessing)])
        x = tf.nn.conv2d(x, weights, [1, 1, 1, 1], padding_for(int(x.shape[1]), int(x.shape[2])))
        return tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")

    def portions(self, rows: int) -> list[slice]:
        """Rows to pass through together, so that memory does not grow with the data."""
        step = self._rows_at_once
        return [slice(start, start + step) for start in range(0, rows, step)]

    def layers(self) -> tuple[Layer, ...]:
        values = self.session.run([*self.weights, *self.biases])
        return tuple(map(Layer, values[: len(self.weights)], values[len(self.weights) :]))

    def assign(self, variables: Sequence[tf.Variable], values: Sequence[Array]) -> None:
        tensors = [variable.as_graph_element() for variable in variables]
        self.session.set_variables(dict(zip(tensors, values, strict=True)))


def _flat(x: tf.Tensor, weights: tf.Variable) -> tf.Tensor:
    return x if len(x.shape) == 2 else tf.reshape(x, [-1, int(weights.shape[0])])
