"""Ctrl-C during a long step. Python's handler cannot run until the step is over, so one in compiled
code stands in for it, and sets a word that the step looks at before each tile.
"""

from __future__ import annotations

import ctypes
import functools
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from tailrace.engine import Array

from ..storage import Cell, address_of, aligned_zeros, store_together
from . import frame
from .pool import runtime
from .target import Target

_SIGACTION_BYTES = 512  # More than any system's `struct sigaction`.
_set_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(
    ("PyOS_setsig", ctypes.pythonapi)
)
_silence = aligned_zeros(8)
SILENT = address_of(_silence)
"""The address of an alarm that never rings."""


def interruptible(
    entry: Callable[[Any, Any], int], table: Array, undone: list[Cell] | None, target: Target
) -> Callable[[Any, Any], int]:
    """The entry, but Ctrl-C stops it, and reaches Python's handler once the state is whole.

    `undone` are the cells that it changes, to be copied first. With None, a step that has begun to
    store its updates finishes.
    """
    library = runtime(target)
    handler, alarm = library.addresses["ring"], library.addresses["alarm"]
    has_rung = ctypes.c_int64.from_address(alarm)
    words = [frame.ALARM] if undone is None else [frame.ALARM, frame.LATE_ALARM]

    def call(address: Any, arrays: Any) -> int:
        is_main = threading.current_thread() is threading.main_thread()
        if not (is_main and callable(signal.getsignal(signal.SIGINT))):
            return entry(address, arrays)
        before = {cell: cell.array.copy("K") for cell in undone or ()}
        restore_handler, has_rung.value = _handler_restorer(), 0
        try:
            table[words] = alarm
            _set_handler(signal.SIGINT, handler)
            status = entry(address, arrays)
        finally:
            restore_handler()
            table[words] = SILENT
            if has_rung.value:
                if undone is not None:
                    store_together(before)
                    status = frame.INTERRUPTED
                signal.raise_signal(signal.SIGINT)
        return status

    return call


def _handler_restorer() -> Callable[[], object]:
    """Another library's handler may need flags that only `sigaction` would put back."""
    if sys.platform == "win32":
        get_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)
        current = get_handler(("PyOS_getsig", ctypes.pythonapi))(signal.SIGINT)
        return functools.partial(_set_handler, signal.SIGINT, current)
    sigaction, action = _sigaction(), ctypes.create_string_buffer(_SIGACTION_BYTES)
    sigaction(signal.SIGINT, None, action)
    return functools.partial(sigaction, signal.SIGINT, action, None)


@functools.cache
def _sigaction() -> Any:
    return ctypes.PyDLL(None).sigaction
