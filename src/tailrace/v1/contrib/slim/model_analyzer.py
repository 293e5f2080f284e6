"""`slim.model_analyzer`."""

from __future__ import annotations

from collections.abc import Iterable

from ...framework import refuse_missing_names
from ...ops.variables import Variable


def analyze_vars(variables: Iterable[Variable], print_info: bool = False) -> tuple[int, int]:
    """How many numbers the variables hold, and how many bytes."""
    numbers = size = 0
    for variable in variables:
        count = variable.shape.num_elements() or 0
        numbers, size = numbers + count, size + count * variable.dtype.size
        if print_info:
            print(f"{variable.name} {variable.dtype.base_dtype.name} {variable.shape}: {count}")
    if print_info:
        print(f"In all: {numbers} numbers in {size} bytes")
    return numbers, size


refuse_missing_names(__name__)
