"""What training reports: while it runs, and afterwards."""

from __future__ import annotations

from typing import Literal, NamedTuple

Ending = Literal["finished", "no improvement", "interrupted"]


class Score(NamedTuple):
    loss: float
    accuracy: float


class Epoch(NamedTuple):
    """One pass over the training rows, whose figures are averages taken along the way."""

    number: int  # From 1.
    seconds: float  # Since training began.
    loss: float
    accuracy: float
    validation_loss: float | None  # None where no rows were held back.
    validation_accuracy: float | None


class History(NamedTuple):
    epochs: tuple[Epoch, ...]
    best_epoch: int  # The number of the epoch whose weights were kept.
    ending: Ending
    training_rows: int
    validation_rows: int
    # Of the data that `tailrace train` read, by which `tailrace evaluate` knows it again.
    data_checksum: int | None = None


class Progress(NamedTuple):
    epoch: int  # From 1.
    epochs: int
    done: float  # The share of all the planned steps.
    loss: float  # The average of this epoch so far.
    finished: Epoch | None  # Only in the last report of each epoch.
