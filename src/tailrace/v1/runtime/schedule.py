"""Which operations a run needs, and which write each read of a variable sees.

- A read sees the writes that it depends on, else the value from before the run.
- A read that serves only writes of the same variable, or only initialisers, sees every write
  built before it. So a weight clip fetched beside a training step undoes none of it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from ..framework import Operation, Tensor

_FETCHED = 1  # In a set of writes, the bit that stands for any other purpose.


def written_variables(op: Operation) -> list[Tensor]:
    """An assignment's output stands for its variable too."""
    variables = []
    for target in op.inputs[: op.op_type.writes]:
        tensor = target
        while tensor.variable is None:
            known = tensor.written_variable
            tensor = tensor.op.inputs[0] if known is None else known
        target.written_variable = tensor.variable
        variables.append(tensor.variable)
    return variables


def in_order(operations: Iterable[Operation]) -> list[Operation]:
    return sorted(operations, key=lambda op: op.index)


def _union(a: int, b: int) -> int:
    """With thousands of writes these are long, so they are shared rather than copied."""
    return a | b if a and b and a is not b else a or b


class Schedule:
    """`live` holds what the fetches need, short of `fed`: tensors, and operations that have run.

    `operations` adds, in order, what lies behind a fed tensor that a gradient passes through: that
    part gives the gradient its form, and has no effects.
    """

    def __init__(self, fetches: Sequence[Tensor | Operation], fed: Collection[object]) -> None:
        self._fed = fed
        roots = [x.op if isinstance(x, Tensor) else x for x in fetches if x not in fed]
        self.live = self._ancestors(roots)
        paths = [op.attrs["path"] for op in self.live if op.type == "Gradient"]
        self.bypassed = {
            x
            for path in paths
            for x in path
            if x in fed and x.op.inputs and x.op.op_type.differentiable
        }
        self.operations = in_order(self.live | self._ancestors(x.op for x in self.bypassed))
        self.watched = {
            x for op in self.operations if op.type == "Gradient" for x in op.attrs["watched"]
        }
        self._order_writes(roots)

    def _parents(self, op: Operation) -> Iterator[Operation]:
        yield from (tensor.op for tensor in op.inputs if tensor not in self._fed)
        yield from (control for control in op.control_inputs if control not in self._fed)

    def _ancestors(self, roots: Iterable[Operation]) -> set[Operation]:
        found = set(roots)
        pending = list(found)
        while pending:
            for parent in self._parents(pending.pop()):
                if parent not in found:
                    found.add(parent)
                    pending.append(parent)
        return found

    def _order_writes(self, roots: Sequence[Operation]) -> None:
        """Sets of writes are integers, with a higher bit for each later write."""
        self._writes = [op for op in self.operations if op.op_type.writes and op in self.live]
        bits = {op: 2 << position for position, op in enumerate(self._writes)}
        self._initializers = sum(bit for op, bit in bits.items() if op.is_initializer)
        self._writes_to: dict[Tensor, int] = defaultdict(int)
        for op, bit in bits.items():
            for variable in written_variables(op):
                self._writes_to[variable] |= bit

        self._follows: dict[Operation, int] = defaultdict(int)
        self._earlier: dict[Operation, int] = {}
        self._serves: dict[Operation, int] = defaultdict(int, dict.fromkeys(roots, _FETCHED))
        operations, so_far = self.operations if bits else [], 0
        for op in operations:
            self._earlier[op] = so_far
            so_far = _union(so_far, bits.get(op, 0))
            for parent in self._parents(op):
                before = _union(self._follows[parent], bits.get(parent, 0))
                self._follows[op] = _union(self._follows[op], before)

        for op in reversed(operations):
            purpose = self._serves[op] = bits.get(op) or self._serves[op] or _FETCHED
            for parent in self._parents(op):
                self._serves[parent] = _union(self._serves[parent], purpose)

    def write_seen(self, reader: Operation, variable: Tensor) -> Operation | None:
        """The write whose result an operation gets from a variable, if any."""
        if not (writes := self._writes_to[variable]):
            return None
        purpose = self._serves[reader]
        sees_all = not purpose & ~writes or not purpose & ~self._initializers
        seen = writes & (self._earlier if sees_all else self._follows)[reader]
        return self._writes[seen.bit_length() - 2] if seen else None
