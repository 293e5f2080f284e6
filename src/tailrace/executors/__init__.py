"""Ways to run a Program. None of them knows of TensorFlow."""

from .function import Function, Traced
from .storage import Cell
from .tiers import expecting

__all__ = ["Cell", "Function", "Traced", "expecting"]
