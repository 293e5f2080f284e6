"""The training loop: it judges each epoch, keeps the best, and knows when to stop."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from tailrace.datasets.dataset import Array, Examples, Layout
from tailrace.datasets.preprocessing import Preprocessing
from tailrace.executors import sharing
from tailrace.executors.settings import executor as chosen_executor

from .defaults import completed
from .history import Ending, Epoch, History, Progress
from .learner import Diverged, Learner
from .model import Model
from .settings import Settings
from .shapes import Layer, weight_shapes
from .solver import score_and_gradient, solutions
from .splitting import split
from .upstrokes import with_upstrokes

WARM_UP = 0.05  # The share of the steps over which the rate rises.
STREAM_STEPS = 100  # On a stream, the rate falls as one over the root of the steps in this unit.
# With each comes a way to get the weights as they then are.
Reports = Iterator[tuple[Progress, Callable[[], tuple[Layer, ...]]]]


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
    preprocessing = preprocessing_for(features, len(classes), layout)
    return teach(Examples(features, labels), classes, settings, preprocessing, executor, progress)


def preprocessing_for(features: Array, class_count: int, layout: Layout | None) -> Preprocessing:
    if features.ndim != 2 or not features.size:
        raise ValueError(f"training needs rows of features, not an array of shape {features.shape}")
    if class_count < 2:
        raise ValueError(f"training needs 2 classes or more, but there is {class_count} class")
    return Preprocessing.fit(features, layout)


@sharing.job()
def teach(
    examples: Examples,
    classes: Sequence[str],
    settings: Settings,
    preprocessing: Preprocessing,
    executor: str | None,
    progress: Callable[[Progress], None] | None = None,
    is_finite: bool = False,
) -> Model:
    """Learns afresh, through all the epochs of the settings."""
    features, labels = examples
    examples = Examples(features, _checked(labels, len(features), len(classes)))
    settings = completed(settings, len(features), preprocessing, len(classes))
    assert settings.patience and settings.validation is not None
    random = np.random.default_rng(settings.seed)
    rows, held = split(examples, settings.validation, random)
    if settings.optimizer == "lbfgs":
        chosen_executor(executor)  # Only prediction will use it, but a wrong name is refused now.
        reports = _solved(settings, preprocessing, examples, rows, held, len(classes))
    else:
        learner = Learner(settings, preprocessing, len(classes), executor=executor)
        learner.random = random
        lessons = learner.prepared(features, is_finite), examples.labels, rows
        if settings.augment:
            lessons = with_upstrokes(*lessons, classes, preprocessing.layout, random)
        reports = _stepped(learner, *lessons, held)
    epochs, best, layers, ending = _followed(reports, settings.patience, progress)
    history = History(epochs, best.number, ending, len(rows), len(held))
    return Model(settings, tuple(classes), preprocessing, layers, history)


def _followed(
    reports: Reports, patience: int, progress: Callable[[Progress], None] | None
) -> tuple[tuple[Epoch, ...], Epoch, tuple[Layer, ...], Ending]:
    """The epochs until it is time to stop, the best of them, its weights, and why they ended."""
    epochs: list[Epoch] = []
    best: tuple[Epoch, tuple[Layer, ...]] | None = None
    ending: Ending = "finished"
    try:
        for report, layers in reports:
            if epoch := report.finished:
                epochs.append(epoch)
                if best is None or _merit(epoch) > _merit(best[0]):
                    best = epoch, layers()
            if progress:
                progress(report)
            if epoch and best and best[0].number + patience <= epoch.number < report.epochs:
                ending = "no improvement"
                break
    except KeyboardInterrupt:
        if best is None:
            raise
        ending = "interrupted"
    assert best
    return tuple(epochs), *best, ending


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


def _stepped(learner: Learner, inputs: Array, labels: Array, rows: Array, held: Array) -> Reports:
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
                judged = learner.score(*validation, later) if len(held) else (None, None)
                epoch = Epoch(number, time.perf_counter() - started, *score, *judged)
            done = (before + taken / steps) / settings.epochs
            yield Progress(number, settings.epochs, done, score.loss, epoch), learner.layers


def _solved(
    settings: Settings,
    preprocessing: Preprocessing,
    examples: Examples,
    rows: Array,
    held: Array,
    class_count: int,
) -> Reports:
    """Each step of the solver passes over all the rows, and so is an epoch."""
    assert settings.epochs and settings.penalty is not None
    weight_shapes(settings, preprocessing, class_count)  # It refuses too many.
    started, inputs = time.perf_counter(), preprocessing.transform(examples.features)
    if not np.isfinite(inputs).all():
        raise Diverged("training cannot start: the features hold huge or infinite numbers")
    validation = inputs[held], examples.labels[held]
    lessons = inputs[rows] if len(held) else inputs, examples.labels[rows]
    found = solutions(*lessons, class_count, settings.penalty)
    for number, (layer, score, is_last) in enumerate(islice(found, settings.epochs), 1):
        judged = score_and_gradient(layer, *validation)[0] if len(held) else (None, None)
        epoch = Epoch(number, time.perf_counter() - started, *score, *judged)
        planned = number if is_last else settings.epochs
        yield (
            Progress(number, planned, number / planned, score.loss, epoch),
            partial(tuple, [layer]),
        )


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
