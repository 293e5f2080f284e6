"""What a monitored session and its hooks say to one another."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from tailrace.executors import peers

from ..runtime.session import Session
from .coordinator import Coordinator

__all__ = [
    "SecondOrStepTimer",
    "SessionRunArgs",
    "SessionRunContext",
    "SessionRunHook",
    "SessionRunValues",
]


class SessionRunArgs(NamedTuple):
    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    results: Any
    options: Any
    run_metadata: Any


class SessionRunContext:
    def __init__(self, original_args: SessionRunArgs, session: Session) -> None:
        self.original_args, self.session = original_args, session
        self.stop_requested = False

    def request_stop(self) -> None:
        self.stop_requested = True


class SessionRunHook:
    def begin(self) -> None:
        """The last chance to add to the graph."""

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        """The variables are restored or initialised by now."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """What to fetch and feed beside the caller's own."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """`run_values.results` are the values of this hook's fetches."""

    def end(self, session: Session) -> None:
        """Not called if the session ends in an error other than the end of its input."""


class SecondOrStepTimer:
    """Is due at the first step, and then after so many seconds or steps."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("give an interval either in seconds or in steps")
        self._seconds, self._steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._step: int | None = None
        self._time = 0.0

    def should_trigger_for_step(self, step: int) -> bool:
        if self._step is None or self._step == step:
            return self._step is None
        if self._steps is not None:
            return bool(step >= self._step + self._steps)
        return bool(peers.as_first(time.time() >= self._time + (self._seconds or 0)))

    def update_last_triggered_step(self, step: int) -> tuple[float | None, int | None]:
        """The seconds and the steps since the last time."""
        now = time.time()
        elapsed = (None, None) if self._step is None else (now - self._time, step - self._step)
        self._time, self._step = now, step
        return elapsed

    def last_triggered_step(self) -> int | None:
        return self._step
