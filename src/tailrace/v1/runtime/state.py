"""What a session keeps from run to run: its variables and its random streams."""

from __future__ import annotations

import functools
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from tailrace import engine
from tailrace.executors import Cell, Turns, peers, settings

from ..framework import Operation, user_location
from .probing import Prober

if TYPE_CHECKING:
    from .session import Session


class State:
    """A Cell for each variable and each random operation, made when a run first needs it."""

    def __init__(self, session: Session | None = None) -> None:
        # A cycle would keep the variables' memory after the session is dropped.
        self._session = weakref.ref(session) if session else None
        self._chosen_executor = settings.chosen_executor.get()
        self.initialized: set[Operation] = set()
        self._cells: dict[Operation, Cell] = {}
        self.warns_of_non_finite = True
        self.turns, self.prober = Turns(), Prober()
        self.first_trip_counts: dict[Operation, engine.Dim] = {}
        self.resources: dict[object, Any] = {}  # What host operations keep, such as tables.

    @functools.cached_property
    def executor(self) -> str:
        """Settled by the first run, since the variables may then be on a device."""
        return settings.executor(self._chosen_executor)

    @property
    def session(self) -> Session:
        session = self._session() if self._session else None
        assert session is not None
        return session

    def cell(self, op: Operation) -> Cell:
        if op not in self._cells:
            self._cells.setdefault(op, _stream(op) if op.op_type.random else self._variable(op))
        return self._cells[op]

    def _variable(self, op: Operation) -> Cell:
        node = op.outputs[0].node
        # A running minimum may well start at infinity.
        start = op.attrs["initial_value"]
        is_meant = start is not None and start.dtype.kind == "f" and not np.isfinite(start).all()
        owner = weakref.ref(self)  # As above, and for the same reason.

        def warn() -> None:
            if state := owner():
                state._warn_of_non_finite(op)

        return Cell(engine.concrete(node.shape), node.dtype, None if is_meant else warn)

    def _warn_of_non_finite(self, op: Operation) -> None:
        """One variable soon spoils the others, so only the first is worth a warning."""
        if self.warns_of_non_finite:
            self.warns_of_non_finite = False
            user_location().warn(
                f'this run left NaN or infinity in the variable "{op.name}" ({op.location}). The '
                "usual causes are too high a learning rate, unscaled inputs, and a log or a "
                "division that meets zero."
            )


def _stream(op: Operation) -> Cell:
    """Seeds of zero ask for a stream that is new in every session."""
    cell = Cell(engine.concrete(engine.STREAM.shape or ()), engine.STREAM.dtype)
    seeds = op.attrs["seed"], op.attrs["seed2"]
    cell.array[:2] = seeds if any(seeds) else np.frombuffer(peers.entropy(16), np.int64)
    return cell
