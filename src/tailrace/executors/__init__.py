"""Ways to run a Program. None of them knows of TensorFlow."""

from .function import Function, Traced
from .settings import EXECUTORS, using
from .storage import Cell
from .tiers import expecting
from .turns import Turns

__all__ = ["EXECUTORS", "Cell", "Function", "Traced", "Turns", "expecting", "using"]
