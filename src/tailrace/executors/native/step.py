"""A Program as one native call: loads its code, gives it memory, and calls it."""

from __future__ import annotations

import ctypes
import itertools
import marshal
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tailrace.engine import Array, EvaluationError, Node, Program, concrete, type_of

from ..interpreter import Interpreter, Run
from ..storage import LINE, Cell, Scratch, address_of, padded
from ..tiers import has_open_loop, interpreting_cost
from . import frame, llvm
from .interrupts import SILENT, interruptible
from .manifest import Manifest, Outlook
from .pool import pool_for
from .target import Target

ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.py_object)
GAP = 8192  # Between two threads' scratch, so that neither prefetches what the other writes.
# In microseconds, as roughly estimated: a step that Ctrl-C may stop, and one that it may undo.
LONG, VERY_LONG = 10_000, 100_000
UNDONE_BYTES_PER_MICROSECOND = 100  # Copying the state first then adds a few percent at most.


class NativeStep:
    """Every node of the Program must have a native rule."""

    def __init__(
        self,
        program: Program,
        cells: Sequence[Cell],
        outlook: Outlook,
        target: Target,
        scratch: Scratch,
    ) -> None:
        def build() -> bytes:
            from .compiler import compile_program

            manifest, code = compile_program(program, outlook, target)
            return marshal.dumps((tuple(manifest), code))

        fields, code = marshal.loads(llvm.cached(f"{program}\n{outlook}", target, build))
        self._program, self._cells, self._target = program, cells, target
        self.manifest = manifest = Manifest(*fields)
        self._library = llvm.Library(code, target, ["step"])
        self._entry = ENTRY(self._library.addresses["step"])
        self._frame = np.zeros(manifest.words, np.int64)
        self._frame[frame.ARRAY_TYPE] = id(np.ndarray)
        self._frame[[frame.ALARM, frame.LATE_ALARM]] = SILENT
        arrays = program.arrays
        self._constants = [_fitted(arrays[i].value, arrays[i], ()) for _, i in manifest.constants]
        for (word, _), array in zip(manifest.constants, self._constants, strict=True):
            self._frame[word] = address_of(array)
        for word, number in manifest.state:
            self._frame[word] = address_of(cells[number].array)
        self._capacity: Sequence[int] | None = None
        self._scratch, self._block = scratch, scratch.room(0)
        self._may_be_long, self._may_never_end = False, has_open_loop(program)

    def _make_room(self, sizes: Sequence[int]) -> None:
        """Lay the temporaries out, unless they have been for sizes as large.

        Room for the most of each symbol so far could be far more than any one call needs.
        """
        if self._capacity is not None and all(map(int.__le__, sizes, self._capacity)):
            return
        needs = Counter[tuple[int, int]]()
        for word, copies, itemsize, dims in self.manifest.scratch:
            *outer, inner = (
                factor * math.prod(sizes[x] for x in symbols) for factor, *symbols in dims
            )
            size = math.prod(outer) * padded(inner, itemsize) * itemsize
            for chunk in range(copies):
                key = (chunk if copies > 1 else -1, word + chunk)
                needs[key] = max(needs[key], size)
        starts, end = {}, 0
        for _, keys in itertools.groupby(sorted(needs), key=lambda key: key[0]):
            for key in keys:
                starts[key[1]], end = end, end + needs[key] + LINE
            end += GAP
        self._capacity = None  # Memory may run out here, or Ctrl-C be pressed.
        self._block = self._scratch.room(end)
        self._frame[list(starts)] = [address_of(self._block) + start for start in starts.values()]
        self._may_be_long = interpreting_cost(self._program, tuple(sizes)) > LONG
        self._capacity = tuple(sizes)

    def bind(self, sizes: Sequence[int]) -> Run:
        """The step for these sizes. It checks every feed before it touches any."""
        self._make_room(sizes)
        table = self._frame.copy()
        table[frame.SIZES : frame.SIZES + len(sizes)] = sizes
        if self.manifest.threads > 1:
            table[[frame.POOL, frame.DISPATCH]] = pool_for(self.manifest.threads, self._target)
        entry, empty = self._entry_for(sizes, table), np.empty
        address = ctypes.c_void_p(address_of(table))
        types = [(concrete(node.shape, sizes), node.dtype) for node in self._program.results]

        def run(feeds: Sequence[Array], _memory: object = (table, self._block)) -> list[Array]:
            results = [empty(shape, dtype) for shape, dtype in types] if types else []
            status = entry(address, (*feeds, *results))
            while status:
                if status == frame.DONE_BUT_NON_FINITE:
                    for cell in self._cells:
                        cell.report_if_non_finite()
                    break
                # Otherwise nothing has changed. After Ctrl-C, the handler has chosen to go on.
                if status == frame.CHECK_FAILED:  # The interpreter says why.
                    return Interpreter(self._program, self._cells)(sizes, feeds)
                if status == frame.UNFIT_FEED:
                    feeds = self._fitted_feeds(feeds, sizes)
                if status == frame.WORKERS_GONE:
                    pool_for(self.manifest.threads, self._target)
                status = entry(address, (*feeds, *results))
            return results

        return run

    def _entry_for(self, sizes: Sequence[int], table: Array) -> Callable[[Any, Any], int]:
        program = self._program
        cost = interpreting_cost(program, tuple(sizes)) if self._may_be_long else 0
        if cost <= LONG and not self._may_never_end:
            return self._entry
        pairs = zip(program.state, self._cells, strict=True)
        changed = [cell for x, cell in pairs if x in program.updates]
        room = cost * UNDONE_BYTES_PER_MICROSECOND if cost > VERY_LONG else 0
        can_undo = sum(cell.array.nbytes for cell in changed) <= room
        return interruptible(self._entry, table, changed if can_undo else None, self._target)

    def _fitted_feeds(self, feeds: Sequence[Array], sizes: Sequence[int]) -> list[Array]:
        """One that is not read may be anything: a branch is given its other side's operands."""
        pairs, reads = zip(feeds, self._program.feeds, strict=True), self._program.reads
        return [_fitted(x, node, sizes) if node in reads else x for x, node in pairs]


def _fitted(value: Any, node: Node, sizes: Sequence[int]) -> Array:
    """The value as a plain, contiguous and aligned array, if it is of the node's type."""
    array: Array = np.array(value, order="C", copy=None)
    if (array.dtype, array.shape) != (node.dtype, concrete(node.shape, sizes)):
        raise EvaluationError(f"needs {node.type}, but got {type_of(array)}", node)
    return array if array.flags.aligned else array.copy()
