"""Classifiers: their training, their files, and estimators for scikit-learn.

Each name is imported when it is first used, since scikit-learn alone takes a second to import.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators import (
        ConvNetClassifier,
        MLPClassifier,
        PerceptronClassifier,
        SoftmaxClassifier,
    )
    from .files import load, save
    from .history import Epoch, History, Progress
    from .learner import Diverged
    from .model import Model
    from .settings import Settings
    from .shapes import Layer
    from .training import train

__all__ = [
    "ConvNetClassifier",
    "Diverged",
    "Epoch",
    "History",
    "Layer",
    "MLPClassifier",
    "Model",
    "PerceptronClassifier",
    "Progress",
    "Settings",
    "SoftmaxClassifier",
    "load",
    "save",
    "train",
]

_HOMES = {
    "estimators": "ConvNetClassifier MLPClassifier PerceptronClassifier SoftmaxClassifier",
    "files": "load save",
    "history": "Epoch History Progress",
    "learner": "Diverged",
    "model": "Model",
    "settings": "Settings",
    "shapes": "Layer",
    "training": "train",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
