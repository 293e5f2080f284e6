"""The settings that suit a model and its data, for whatever the user left open."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

from tailrace.datasets.preprocessing import Preprocessing

from .settings import Settings

# Judging epochs by a few dozen rows picks a lucky one, and a small table has none to spare.
FEWEST_ROWS_TO_VALIDATE = 1000
VALIDATION_SHARE, MOST_VALIDATION_ROWS = 0.1, 5000
SMALLEST_BATCH, LARGEST_BATCH, STEPS_IN_AN_EPOCH = 16, 128, 16
# A small data set gets more epochs, to make up this many steps.
FEWEST_STEPS, MOST_EPOCHS = 1500, 200
STRONGEST_PRIOR = 6
# Rows times weights. Beyond this, a few epochs of small steps cost less than solving does.
LARGEST_SOLVED, MOST_SOLVING_EPOCHS = 2**24, 1000
# For a network with hidden layers, and for a linear model of one input.
RATES = {
    "adam": (0.003, 0.1),
    "sgd": (0.2, 3.0),
    "momentum": (0.05, 0.5),
    "rmsprop": (0.002, 0.1),
    "adagrad": (0.1, 2.0),
}


class Recipe(NamedTuple):
    epochs: int
    hidden: tuple[int, ...] | None = None
    channels: tuple[int, ...] | None = None
    pace: float = 1.0  # Scales the optimiser's rate.


# Without and with augmentation, which repays a larger network and longer training.
RECIPES = {
    "softmax": (Recipe(15), Recipe(15)),
    "perceptron": (Recipe(15), Recipe(15)),
    "mlp": (Recipe(12, (512,)), Recipe(30, (512, 256))),
    "cnn": (Recipe(8, (256,), (16, 32)), Recipe(18, (256,), (32, 48), pace=2 / 3)),
}


def completed(
    settings: Settings, rows: int, preprocessing: Preprocessing, class_count: int
) -> Settings:
    """The same settings with no gaps, for learning from this many rows."""
    is_open = not (settings.optimizer or settings.epochs or settings.obstacle_to_lbfgs)
    is_small = rows * preprocessing.width * class_count <= LARGEST_SOLVED
    # On MNIST's pixels, small steps end at a model that is up to a point more accurate.
    is_table = not preprocessing.layout.picture_shape
    if not (settings.optimizer == "lbfgs" or (is_open and is_small and is_table)):
        return for_steps(settings, rows, preprocessing)
    return _filled(
        settings,
        initialization="zeros",
        optimizer="lbfgs",
        epochs=MOST_SOLVING_EPOCHS,
        penalty=usual_penalty(settings, rows, preprocessing),
        validation=0.0,  # There is one optimum, and so no epoch to choose.
        patience=settings.epochs or MOST_SOLVING_EPOCHS,
    )


def for_steps(settings: Settings, rows: int, preprocessing: Preprocessing) -> Settings:
    """As `completed`, for learning a batch at a time."""
    if (optimizer := settings.optimizer or "adam") == "lbfgs":
        raise ValueError("the lbfgs optimizer needs all the rows at once, so cannot learn a stream")
    recipe = RECIPES[settings.model][bool(settings.augment)]
    rate = RATES[optimizer][settings.is_linear] * recipe.pace
    if settings.is_linear:  # The more inputs share in a score, the less each weight has to move.
        rate /= math.sqrt(preprocessing.width)
    share = min(VALIDATION_SHARE, MOST_VALIDATION_ROWS / rows)
    batch = settings.batch or min(max(rows // STEPS_IN_AN_EPOCH, SMALLEST_BATCH), LARGEST_BATCH)
    enough = min(math.ceil(FEWEST_STEPS / math.ceil(rows / batch)), MOST_EPOCHS)
    epochs = settings.epochs or max(recipe.epochs, enough)
    return _filled(
        settings,
        hidden=recipe.hidden,
        channels=recipe.channels,
        activation=None if settings.is_linear else "relu",
        initialization="zeros" if settings.is_linear else "glorot",
        optimizer=optimizer,
        rate=rate,
        batch=batch,
        epochs=epochs,
        penalty=usual_penalty(settings, rows, preprocessing),
        validation=share if rows >= FEWEST_ROWS_TO_VALIDATE else 0.0,
        # The gains come late, as the rate falls, so only a long drought is a reason to stop.
        patience=max(epochs // 2, 10),
    )


def _filled(settings: Settings, **choices: Any) -> Settings:
    gaps = {name: value for name, value in choices.items() if getattr(settings, name) is None}
    return dataclasses.replace(settings, **gaps)


def usual_penalty(settings: Settings, rows: int, preprocessing: Preprocessing) -> float:
    """A standard normal prior on each weight, as in scikit-learn's LogisticRegression.

    Hidden layers learn a small, noisy table by heart unless the prior narrows with its width.
    """
    if settings.is_linear or preprocessing.layout.picture_shape:
        return 1 / rows
    return min(max(preprocessing.width / 2, 1), STRONGEST_PRIOR) / rows
