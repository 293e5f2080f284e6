"""The settings that suit a model and its data, for whatever the user left open."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from tailrace.datasets.preprocessing import Preprocessing

from .settings import Settings

# Judging epochs by a few dozen rows picks a lucky one, and a small table has none to spare.
FEWEST_ROWS_TO_VALIDATE = 1000
VALIDATION_SHARE, MOST_VALIDATION_ROWS = 0.1, 5000
SMALLEST_BATCH, LARGEST_BATCH, STEPS_IN_AN_EPOCH = 16, 128, 16
# A small data set gets more epochs, to make up this many steps.
FEWEST_STEPS, MOST_EPOCHS = 1500, 200
# Without and with augmentation, which keeps giving a network something new to learn.
EPOCHS = {"softmax": (15, 15), "perceptron": (15, 15), "mlp": (12, 30), "cnn": (8, 20)}
HIDDEN = {"mlp": ((512,), (512, 256)), "cnn": ((256,), (256,))}
CHANNELS = (16, 32)
STRONGEST_PRIOR = 6
# For a network with hidden layers, and for a linear model of one input.
RATES = {
    "adam": (0.003, 0.1),
    "sgd": (0.2, 3.0),
    "momentum": (0.05, 0.5),
    "rmsprop": (0.002, 0.1),
    "adagrad": (0.1, 2.0),
}


def completed(settings: Settings, rows: int, preprocessing: Preprocessing) -> Settings:
    """The same settings with no gaps, for learning from this many rows."""
    deep_rate, linear_rate = RATES[settings.optimizer]
    share = min(VALIDATION_SHARE, MOST_VALIDATION_ROWS / rows)
    batch = settings.batch or min(max(rows // STEPS_IN_AN_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
    enough = min(math.ceil(FEWEST_STEPS / math.ceil(rows / batch)), MOST_EPOCHS)
    epochs = settings.epochs or max(EPOCHS[settings.model][bool(settings.augment)], enough)
    choices: dict[str, Any] = {
        # The more inputs share in a score, the less each weight has to move.
        "rate": linear_rate / math.sqrt(preprocessing.width) if settings.is_linear else deep_rate,
        "batch": batch,
        "epochs": epochs,
        "penalty": usual_penalty(settings, rows, preprocessing),
        "validation": share if rows >= FEWEST_ROWS_TO_VALIDATE else 0.0,
        # The gains come late, as the rate falls, so only a long drought is a reason to stop.
        "patience": max(epochs // 2, 10),
        "initialization": "zeros",
    }
    if not settings.is_linear:
        choices["hidden"] = HIDDEN[settings.model][bool(settings.augment)]
        choices["activation"] = "relu"
        choices["initialization"] = "glorot"
    if settings.model == "cnn":
        choices["channels"] = CHANNELS
    gaps = {name: value for name, value in choices.items() if getattr(settings, name) is None}
    return dataclasses.replace(settings, **gaps)


def usual_penalty(settings: Settings, rows: int, preprocessing: Preprocessing) -> float:
    """A standard normal prior on each weight, as in scikit-learn's LogisticRegression.

    Hidden layers learn a small, noisy table by heart unless the prior narrows with its width.
    """
    if settings.is_linear or preprocessing.layout.picture_shape:
        return 1 / rows
    return min(max(preprocessing.width / 2, 1), STRONGEST_PRIOR) / rows
