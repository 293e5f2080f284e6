"""A network with a loss and an optimiser, which learns one epoch at a time."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import tailrace.v1 as tf
from tailrace.datasets.dataset import Array
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.executors import expecting

from .augmentation import distorted
from .history import Score
from .network import Network
from .settings import Settings
from .shapes import Layer

OPTIMIZERS: dict[str, Callable[[tf.Tensor], tf.train.Optimizer]] = {
    "adam": tf.train.AdamOptimizer,
    "sgd": tf.train.GradientDescentOptimizer,
    "momentum": functools.partial(tf.train.MomentumOptimizer, momentum=0.9, use_nesterov=True),
    "rmsprop": tf.train.RMSPropOptimizer,
    "adagrad": tf.train.AdagradOptimizer,
}
# A perceptron learns from a row until the right class leads by this much. Without a margin it
# never settles on noisy data; with this one, the softmax of its scores is a fair probability.
MARGIN = 3.0
# Rows are distorted, and progress is reported, this many steps at a time.
STEPS_AT_ONCE = 32


class Diverged(ValueError):
    """The loss or the weights stopped being finite."""


class Learner:
    """It pickles, optimiser and all, so that learning can go on later as if it had not paused."""

    def __init__(
        self,
        settings: Settings,
        preprocessing: Preprocessing,
        class_count: int,
        layers: Sequence[Layer] | None = None,
        executor: str | None = None,
    ) -> None:
        if settings.augment and not preprocessing.layout.picture_shape:
            raise ValueError("augment distorts pictures, and these rows are not pictures")
        self.settings, self._class_count = settings, class_count
        self.random = np.random.default_rng(settings.seed)
        self.steps, self.executor = 0, executor
        self.network = network = Network(
            settings, preprocessing, class_count, layers, executor=executor
        )
        network.session.state.warns_of_non_finite = False  # `Diverged` says more.
        with network.session.graph.as_default():
            self._bytes = tf.placeholder(tf.uint8, [None, preprocessing.width])
            self._inputs = tf.cast(self._bytes, tf.float32) * float(preprocessing.scale[0])
            self._labels = tf.placeholder(tf.int32, [None])
            # As constants these would make each data set compile a step of its own.
            self._rate, self._penalty = (tf.placeholder(tf.float32, []) for _ in range(2))
            losses, hits = self._judge(network.scores(self._inputs))
            self._loss, self._hits = tf.reduce_mean(losses), tf.reduce_sum(hits)
            self._step = self._descend()
            self._variables = tf.global_variables()
            slots = self._variables[2 * len(network.weights) :]
            network.session.run(tf.variables_initializer(slots))

    def _judge(self, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each row's loss, and 1 where its class has the highest score."""
        targets = tf.one_hot(self._labels, self._class_count)
        right = tf.reduce_sum(scores * targets, 1)
        best_wrong = tf.reduce_max(scores - 1e30 * targets, 1)
        if self.settings.model == "perceptron":
            losses = tf.nn.relu(MARGIN + best_wrong - right)
        else:
            losses = tf.nn.softmax_cross_entropy_with_logits_v2(targets, scores)
        return losses, tf.cast(right > best_wrong, tf.float32)

    def _descend(self) -> tf.Operation:
        assert self.settings.optimizer
        optimizer = OPTIMIZERS[self.settings.optimizer](self._rate)
        # The penalty goes straight into the gradient: the loss that is shown is the data's alone.
        weights = optimizer.compute_gradients(self._loss)
        count = len(self.network.weights)
        penalised = [(gradient + self._penalty * x, x) for gradient, x in weights[:count]]
        return optimizer.apply_gradients(penalised + weights[count:])

    def prepared(self, features: Array, is_finite: bool = False) -> Array:
        """Rows to feed. Pixels are not copied, if they are bytes or already run from 0 to 1."""
        preprocessing = self.network.preprocessing
        layout = preprocessing.layout
        black, white = layout.pixel_range
        if layout.picture_shape and black == 0 and features.shape[1:] == (layout.width,):
            # `take` would copy the whole of an array that lies otherwise, for every batch.
            features = np.ascontiguousarray(features)
            is_scaled = features.dtype == np.float32 and white == 1
            if features.dtype == np.uint8 or (is_scaled and (is_finite or features.max() >= 0)):
                return features
        return preprocessing.transform(features)

    def _entrance(self, prepared: Array) -> tf.Tensor:
        return self._bytes if prepared.dtype == np.uint8 else self._inputs

    def steps_for(self, rows: int) -> int:
        assert self.settings.batch
        return math.ceil(rows / self.settings.batch)

    def epoch(
        self,
        inputs: Array,
        labels: Array,
        rows: Array,
        rates: Array,
        penalty: float,
        later: int = 0,
    ) -> Iterator[tuple[int, Score]]:
        """Learns from the chosen rows, a step for each rate. Yields the steps and score so far.

        `later` is the number of epochs that are planned after this one.
        """
        order, rates = self.random.permutation(rows), rates.astype(np.float32)
        # Batches are nearly equal, since a last one of a few rows would only add noise.
        bounds = (np.arange(len(rates) + 1) * len(rows) // len(rates)).tolist()
        run, fetches = self.network.session.run, [self._loss, self._hits, self._step]
        entrance, strength = self._entrance(inputs), np.array(penalty, np.float32)
        total_loss = total_hits = 0.0
        for first in range(0, len(rates), STEPS_AT_ONCE):
            edges = bounds[first : first + STEPS_AT_ONCE + 1]
            with expecting((later + 1) * len(rates) - first - 1):
                for step, (x, y) in enumerate(self._batches(inputs, labels, order, edges), first):
                    feeds = {
                        entrance: x,
                        self._labels: y,
                        self._rate: rates[step, ...],
                        self._penalty: strength,
                    }
                    loss, hits, _ = run(fetches, feeds)
                    self.steps += 1
                    if not math.isfinite(loss):
                        raise self._diverged(x)
                    total_loss += float(loss) * len(y)
                    total_hits += float(hits)
            yield step + 1, Score(total_loss / edges[-1], total_hits / edges[-1])

    def _batches(
        self, inputs: Array, labels: Array, order: Array, edges: list[int]
    ) -> Iterator[tuple[Array, Array]]:
        """Plain rows are gathered as late as can be, so that the step finds them in the cache."""
        start, warped = edges[0], None
        if self.settings.augment:
            chosen = inputs.take(order[start : edges[-1]], axis=0)
            warped = distorted(chosen, self.network.preprocessing.layout, self.random)
        for low, high in itertools.pairwise(edges):
            rows = order[low:high]
            x = inputs.take(rows, axis=0) if warped is None else warped[low - start : high - start]
            yield x, labels.take(rows)

    def score(self, inputs: Array, labels: Array, later: int) -> Score:
        """`later` is the number of times that as many rows will be scored again."""
        total_loss = total_hits = 0.0
        for rows in (portions := self.network.portions(len(inputs))):
            feeds = {self._entrance(inputs): inputs[rows], self._labels: labels[rows]}
            with expecting(later * len(portions)):
                loss, hits = self.network.session.run([self._loss, self._hits], feeds)
            total_loss += float(loss) * len(labels[rows])
            total_hits += float(hits)
        if not math.isfinite(total_loss):
            raise self._diverged(inputs)
        return Score(total_loss / len(inputs), total_hits / len(inputs))

    def layers(self) -> tuple[Layer, ...]:
        """A copy of the weights. No loss has yet shown what the last step did, so check them."""
        layers = self.network.layers()
        if not all(np.isfinite(array).all() for layer in layers for array in layer):
            raise self._diverged(np.zeros(0))
        return layers

    def _diverged(self, inputs: Array) -> Diverged:
        settings = self.settings
        if not np.abs(inputs).max(initial=0) < np.float32(1e6):
            cause = "the features hold huge or infinite numbers"
        elif (settings.penalty or 0) > 1:
            cause = f"the penalty of {settings.penalty:g} is too high; try a much lower one"
        else:
            cause = f"the rate of {settings.rate:g} is too high; try a much lower one"
        return Diverged(
            f"training stopped after {self.steps:,} steps, because the loss is not finite. "
            f"Most likely {cause}"
        )

    def __getstate__(self) -> tuple[Any, ...]:
        arguments = self.settings, self.network.preprocessing, self._class_count
        return arguments, self.random, self.steps, self.network.session.run(self._variables)

    def __setstate__(self, state: tuple[Any, ...], executor: str | None = "interpreter") -> None:
        """The executor is not kept: the machine that unpickles this may not have it."""
        settings, preprocessing, class_count = state[0]
        Learner.__init__(self, settings, preprocessing, class_count, executor=executor)
        _, self.random, self.steps, values = state
        self.network.assign(self._variables, values)

    def move_to(self, executor: str | None) -> None:
        if executor != self.executor:
            self.__setstate__(self.__getstate__(), executor)
