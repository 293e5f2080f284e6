"""`tf.train.Coordinator`, through which threads agree to stop, and `LooperThread`."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .. import errors

__all__ = ["Coordinator", "LooperThread"]

_SECONDS_BETWEEN_CHECKS = 0.01


class Coordinator:
    """Keeps the first error that is reported, for `join` to raise."""

    def __init__(self, clean_stop_exception_types: Iterable[type] | None = None) -> None:
        given = clean_stop_exception_types
        self._clean = (errors.OutOfRangeError,) if given is None else tuple(given)
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._error: BaseException | None = None
        self._threads: list[Any] = []
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """`ex` is an exception, or what `sys.exc_info` gave."""
        error = ex[1] if isinstance(ex, tuple) else ex
        error = None if isinstance(error, self._clean) else error
        with self._lock:
            if self.joined and error is not None:
                raise error
            if not self._stop.is_set():
                self._error = error
                self._stop.set()

    def clear_stop(self) -> None:
        with self._lock:
            self.joined, self._error = False, None
            self._stop.clear()

    def should_stop(self) -> bool:
        return self._stop.is_set()

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        return self._stop.wait(timeout)

    def register_thread(self, thread: Any) -> None:
        with self._lock:
            self._threads.append(thread)

    def join(
        self,
        threads: Iterable[Any] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Wait until the threads end, but only for the grace period once a stop is requested."""
        waiting = list(dict.fromkeys([*self._threads, *(threads or ())]))
        while any(x.is_alive() for x in waiting) and not self.wait_for_stop(
            _SECONDS_BETWEEN_CHECKS
        ):
            pass
        deadline = time.monotonic() + stop_grace_period_secs
        for thread in waiting:
            if thread.is_alive():
                thread.join(max(deadline - time.monotonic(), 0))
        with self._lock:
            self.joined, self._threads = True, []
        self.raise_requested_exception()
        if (alive := [x.name for x in waiting if x.is_alive()]) and not ignore_live_threads:
            raise RuntimeError(f"Coordinator stopped with threads still running: {' '.join(alive)}")

    def raise_requested_exception(self) -> None:
        if self._error is not None:
            raise self._error


class LooperThread(threading.Thread):
    """Calls `target`, or else `run_loop`, at once and then at intervals until told to stop."""

    def __init__(
        self,
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any] | None = None,
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(daemon=True)
        self._coord, self._interval = coord, timer_interval_secs or 0
        self._call = target, args or (), kwargs or {}
        coord.register_thread(self)

    @staticmethod
    def loop(
        coord: Coordinator,
        timer_interval_secs: float | None,
        target: Callable[..., Any],
        args: Sequence[Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> LooperThread:
        looper = LooperThread(coord, timer_interval_secs, target, args, kwargs)
        looper.start()
        return looper

    def run(self) -> None:
        with self._coord.stop_on_exception():
            self.start_loop()
            due = time.monotonic()
            while not self._coord.wait_for_stop(due - time.monotonic()):
                due += self._interval
                self.run_loop()
            self.stop_loop()

    def start_loop(self) -> None:
        """For subclasses."""

    def stop_loop(self) -> None:
        """For subclasses."""

    def run_loop(self) -> None:
        target, args, kwargs = self._call
        if target is not None:
            target(*args, **kwargs)
