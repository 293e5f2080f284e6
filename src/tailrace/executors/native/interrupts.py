"""Ctrl-C during a long step. Python's handler cannot run until the step is over, so one in compiled
code stands in for it, and sets a word that the step looks at before each tile.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal.getsignal` takes microseconds.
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

SIGINT = int(signal.SIGINT)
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
    words, late_alarm = table.data, SILENT if undone is None else alarm
    note_handler, restore_handler = _handler_keeper()

    def call(address: Any, arrays: Any) -> int:
        is_main = threading.get_ident() == threading.main_thread().ident
        if not (is_main and callable(_signal.getsignal(SIGINT))):
            return entry(address, arrays)
        before = {cell: cell.array.copy("K") for cell in undone or ()}
        note_handler()
        has_rung.value = 0
        try:
            words[frame.ALARM], words[frame.LATE_ALARM] = alarm, late_alarm
            _set_handler(SIGINT, handler)
            status = entry(address, arrays)
        finally:
            restore_handler()
            words[frame.ALARM] = words[frame.LATE_ALARM] = SILENT
            if has_rung.value:
                if undone is not None:
                    store_together(before)
                    status = frame.INTERRUPTED
                signal.raise_signal(SIGINT)
        return status

    return call


def _handler_keeper() -> tuple[Callable[[], object], Callable[[], object]]:
    """Ways to note the handler and to put it back, with any flags that another library gave it."""
    if sys.platform == "win32":
        prototype, noted = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int), ctypes.c_void_p()
        get_handler = prototype(("PyOS_getsig", ctypes.pythonapi))
        return (
            lambda: setattr(noted, "value", get_handler(SIGINT)),
            functools.partial(_set_handler, SIGINT, noted),
        )
    sigaction, action = _sigaction(), ctypes.create_string_buffer(_SIGACTION_BYTES)
    return (
        functools.partial(sigaction, SIGINT, None, action),
        functools.partial(sigaction, SIGINT, action, None),
    )


@functools.cache
def _sigaction() -> Any:
    return ctypes.PyDLL(None).sigaction
