"""Parses the records of a dataset many at a time, although its function is written for one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tailrace.engine import Array

from .. import errors
from ..framework import Operation, Tensor
from ..runtime.hosted import ROW_WISE
from ..runtime.schedule import Schedule
from ..runtime.steps import Element


class Decoders:
    """The row-wise operations that lead on from `given`, such as a parse and then a `decode_raw`.

    `tensors` are those given, and then all that the operations give.
    """

    def __init__(self, given: Sequence[Tensor], fetches: Sequence[Tensor | Operation]) -> None:
        self.tensors = list(given)
        self.operations: list[Operation] = []
        known = set(given)
        for op in Schedule(fetches, known.copy()).operations:
            if _is_row_wise(op) and op.inputs[0] in known:
                self.operations.append(op)
                self.tensors += op.outputs
                known.update(op.outputs)

    def __call__(self, columns: Element) -> list[Array] | None:
        """None if the rows must go one by one: one of them is bad, or they differ in shape."""
        values = dict(zip(self.tensors, columns, strict=False))
        for op in self.operations:
            constants = [x.node.value for x in op.inputs[1:]]
            try:
                found = ROW_WISE[op.type](values[op.inputs[0]], *constants, **op.attrs)
            except (ValueError, errors.OpError):
                return None
            arrays = [found] if isinstance(found, np.ndarray) else found
            values.update(zip(op.outputs, arrays, strict=True))
        return list(values.values())


def _is_row_wise(op: Operation) -> bool:
    if op.type not in ROW_WISE or op.control_inputs:
        return False
    return all(x.node.value is not None for x in op.inputs[1:])
