"""An array whose rows are converted and reordered only when somebody asks for them."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tailrace import cache

Array = np.ndarray[Any, Any]


class LazyRows:
    """Behaves as if the array were converted at once and copied by every shuffle.

    MNIST as floats is 172 MB, yet a training loop needs only a hundred rows of it at a time.
    """

    def __init__(self, array: Array, convert: Callable[[Array], Array] | None = None) -> None:
        self._array = array
        self._convert = convert
        self._order: Array | None = None
        if convert and array.flags.writeable:  # Its owner might change it before it is read.
            self.whole()

    def whole(self) -> Array:
        """All the rows, in an array that stays live: a write to it shows in later reads."""
        if self._convert or self._order is not None or not self._array.flags.writeable:
            source = self._array
            self._array, self._convert, self._order = self.rows(0, None), None, None
            cache.release(source)
        return self._array

    def rows(self, start: int, stop: int | None) -> Array:
        """A copy of some rows."""
        if self._order is not None:
            rows = self._array.take(self._order[start:stop], axis=0)
            return self._convert(rows) if self._convert else rows
        rows = self._array[start:stop]
        return self._convert(rows) if self._convert else rows.copy()

    def shuffle(self, permutation: Array) -> None:
        self._order = permutation if self._order is None else self._order[permutation]
        if self._others_can_write():
            self.whole()

    def _others_can_write(self) -> bool:
        # Two references are ours: the attribute and the argument. Counting them spares a second
        # 172 MB in the many programs that look at the whole array once and let go of it.
        shared = self._array.base is not None or sys.getrefcount(self._array) > 2
        return shared and self._array.flags.writeable
