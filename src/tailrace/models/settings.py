"""The choices that go into training, and what they default to."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

MODELS = ("softmax", "perceptron", "mlp", "cnn")
ACTIVATIONS = ("relu", "leaky_relu", "elu", "tanh", "sigmoid")
INITIALIZATIONS = ("he", "glorot", "lecun", "normal", "zeros")
OPTIMIZERS = ("adam", "sgd", "momentum", "rmsprop", "adagrad", "lbfgs")
LARGEST = 3e38  # Training is in single precision.


@dataclasses.dataclass(frozen=True)
class Settings:
    """None leaves a choice to be made from the model and the data. A bad value is a ValueError."""

    model: str = "mlp"
    hidden: tuple[int, ...] | None = None  # The sizes of the dense hidden layers.
    channels: tuple[int, ...] | None = None  # Of each convolution in a cnn.
    activation: str | None = None
    initialization: str | None = None
    optimizer: str | None = None
    rate: float | None = None  # At its peak: it rises briefly, then falls to zero.
    batch: int | None = None
    epochs: int | None = None
    penalty: float | None = None  # Times half the sum of the squared weights.
    validation: float | None = None  # The share of the rows that is held back to judge epochs.
    patience: int | None = None  # Training stops after this many epochs with no better model.
    augment: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("model", self.model, MODELS)
        _check_choice("augment", self.augment, (False, True))
        _check_count("seed", self.seed, least=0)
        for name, value in vars(self).items():
            if value is not None:
                self._check(name, value)
        if self.initialization == "zeros" and not self.is_linear:
            raise ValueError(
                f"the {self.model} model cannot start from zeros: "
                "all the units of a hidden layer would stay alike"
            )

    @property
    def is_linear(self) -> bool:
        return self.model in ("softmax", "perceptron")

    @property
    def obstacle_to_lbfgs(self) -> str | None:
        if self.model != "softmax":
            return "is for the softmax model alone"
        if self.rate is not None or self.batch is not None:
            return "chooses its own steps from all the rows, so takes no rate or batch"
        if self.augment:
            return "needs the same rows in each epoch, so cannot augment"
        return None if self.initialization in (None, "zeros") else "starts from zeros"

    def _check(self, name: str, value: Any) -> None:
        match name:
            case "hidden" | "activation" if self.is_linear:
                raise ValueError(f"the {self.model} model has no hidden layer, so takes no {name}")
            case "channels" if self.model != "cnn":
                raise ValueError(f"the {self.model} model has no convolution, so takes no {name}")
            case "hidden" | "channels":
                if not isinstance(value, tuple) or not value:
                    raise ValueError(f"{name} must be a tuple of one or more sizes, not {value!r}")
                for size in value:
                    _check_count(f"each size in {name}", size)
            case "activation":
                _check_choice(name, value, ACTIVATIONS)
            case "optimizer":
                _check_choice(name, value, OPTIMIZERS)
                if value == "lbfgs" and (obstacle := self.obstacle_to_lbfgs):
                    raise ValueError(f"the lbfgs optimizer {obstacle}")
            case "initialization":
                _check_choice(name, value, INITIALIZATIONS)
            case "batch" | "epochs" | "patience":
                _check_count(name, value)
            case "rate" if not (_is_below(value, LARGEST) and value > 0):
                raise ValueError(
                    f"rate must be a number above 0 and below {LARGEST}, not {value!r}"
                )
            case "penalty" if not _is_below(value, LARGEST):
                raise ValueError(
                    f"penalty must be a number from 0 to below {LARGEST}, not {value!r}"
                )
            case "validation" if not _is_below(value, 1):
                raise ValueError(f"validation must be a share from 0 to below 1, not {value!r}")


def _check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def _check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}")


def _is_below(value: object, limit: float) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < limit
