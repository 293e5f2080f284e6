"""Classifiers: their training, their files, and estimators for scikit-learn."""

from .history import Epoch as Epoch
from .history import History as History
from .history import Progress as Progress
from .settings import Settings as Settings
