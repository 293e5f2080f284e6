"""The training loop: it judges each epoch, keeps the best, and knows when to stop."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np

from tailrace.datasets.dataset import Array, Layout
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.executors import sharing

from .defaults import completed
from .history import Epoch, History, Progress
from .learner import Learner
from .model import Model
from .settings import Settings
from .shapes import Layer
from .splitting import stratified_split
from .upstrokes import with_upstrokes

WARM_UP = 0.05  # The share of the steps over which the rate rises.
STREAM_STEPS = 100  # On a stream, the rate falls as one over the root of the steps in this unit.


def train(
    features: Array,
    labels: Array,
    classes: Sequence[str],
    settings: Settings | None = None,
    *,
    layout: Layout | None = None,
    progress: Callable[[Progress], None] | None = None,
    executor: str | None = None,
) -> Model:
    """The best model for rows of raw features, whose labels are positions in `classes`.

    Ctrl-C ends training early, with the best model so far; within the first epoch there is none,
    and the interrupt goes on to the caller. A loss that is not finite raises `Diverged`.
    """
    settings = settings or Settings()
    if settings.model == "cnn" and not (layout and layout.picture_shape):
        raise ValueError("the cnn model needs pictures, and these rows are not: try the mlp model")
    learner = new_learner(features, len(classes), settings, layout, executor)
    return teach(learner, learner.prepared(features), labels, classes, progress)


def new_learner(
    features: Array,
    class_count: int,
    settings: Settings,
    layout: Layout | None,
    executor: str | None,
) -> Learner:
    if features.ndim != 2 or not features.size:
        raise ValueError(f"training needs rows of features, not an array of shape {features.shape}")
    if class_count < 2:
        raise ValueError(f"training needs 2 classes or more, but there is {class_count} class")
    preprocessing = Preprocessing.fit(features, layout)
    settings = completed(settings, len(features), preprocessing)
    return Learner(settings, preprocessing, class_count, executor=executor)


@sharing.job()
def teach(
    learner: Learner,
    inputs: Array,
    labels: Array,
    classes: Sequence[str],
    progress: Callable[[Progress], None] | None = None,
) -> Model:
    """Runs a new learner through all the epochs of its settings, on rows that it prepared."""
    settings = learner.settings
    assert settings.patience and settings.validation is not None
    labels = _checked(labels, len(inputs), len(classes))
    rows, held = stratified_split(labels, settings.validation, learner.random)
    lessons = inputs, labels, rows
    if settings.augment:
        layout = learner.network.preprocessing.layout
        lessons = with_upstrokes(*lessons, classes, layout, learner.random)
    epochs: list[Epoch] = []
    best: tuple[Epoch, tuple[Layer, ...]] | None = None
    ending: Literal["finished", "no improvement", "interrupted"] = "finished"
    try:
        for report in _reports(learner, *lessons, held):
            if epoch := report.finished:
                epochs.append(epoch)
                if best is None or _merit(epoch) > _merit(best[0]):
                    best = epoch, learner.layers()
            if progress:
                progress(report)
            if (
                epoch
                and best
                and best[0].number + settings.patience <= epoch.number < report.epochs
            ):
                ending = "no improvement"
                break
    except KeyboardInterrupt:
        if best is None:
            raise
        ending = "interrupted"
    assert best
    history = History(tuple(epochs), best[0].number, ending, len(rows), len(held))
    return Model(settings, tuple(classes), learner.network.preprocessing, best[1], history)


@sharing.job()
def teach_once(
    learner: Learner,
    features: Array,
    labels: Array,
    classes: Sequence[str],
    penalty: float,
    rows_in_all: int,
) -> Model:
    """One pass over the latest rows of a stream. Its end is unknown, so the rate falls slowly."""
    settings, started = learner.settings, time.perf_counter()
    assert settings.rate
    steps = learner.steps + np.arange(learner.steps_for(len(features)))
    rates = settings.rate / np.sqrt(1 + steps / STREAM_STEPS)
    inputs, labels = learner.prepared(features, is_finite=True), labels.astype(np.int32)
    *_, (_, score) = learner.epoch(inputs, labels, np.arange(len(labels)), rates, penalty)
    epoch = Epoch(1, time.perf_counter() - started, *score, None, None)
    history = History((epoch,), 1, "finished", rows_in_all, 0)
    return Model(settings, tuple(classes), learner.network.preprocessing, learner.layers(), history)


def _reports(
    learner: Learner, inputs: Array, labels: Array, rows: Array, held: Array
) -> Iterator[Progress]:
    settings, started = learner.settings, time.perf_counter()
    assert settings.epochs and settings.rate and settings.penalty is not None
    steps, validation = learner.steps_for(len(rows)), (inputs[held], labels[held])
    for before in range(settings.epochs):
        number, moments = before + 1, (before + (np.arange(steps) + 0.5) / steps) / settings.epochs
        rates = settings.rate * np.minimum(moments / WARM_UP, (1 - moments) / (1 - WARM_UP))
        later = settings.epochs - number
        for taken, score in learner.epoch(inputs, labels, rows, rates, settings.penalty, later):
            epoch = None
            if taken == steps:
                judged = learner.score(*validation) if len(held) else (None, None)
                epoch = Epoch(number, time.perf_counter() - started, *score, *judged)
            done = (before + taken / steps) / settings.epochs
            yield Progress(number, settings.epochs, done, score.loss, epoch)


def _merit(epoch: Epoch) -> tuple[float, ...]:
    """With nothing held back to judge by, the latest epoch is the best."""
    if epoch.validation_accuracy is None or epoch.validation_loss is None:
        return (epoch.number,)
    return epoch.validation_accuracy, -epoch.validation_loss


def _checked(labels: Array, rows: int, class_count: int) -> Array:
    if labels.shape != (rows,):
        raise ValueError(f"{rows:,} rows need as many labels, not an array of shape {labels.shape}")
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= class_count:
        raise ValueError(f"labels must be whole numbers from 0 to {class_count - 1}")
    return labels.astype(np.int32, copy=False)
