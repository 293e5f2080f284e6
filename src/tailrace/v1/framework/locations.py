"""Where in the user's program something was done."""

from __future__ import annotations

import os
import sys
import warnings
from typing import NamedTuple

import tailrace

_PACKAGE_FOLDER = os.path.dirname(tailrace.__file__) + os.sep


class TailraceWarning(UserWarning):
    """Something that TensorFlow allows, and that is nearly always a mistake."""


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def annotate(self, message: str) -> str:
        """The message, between this place and its line of source."""
        import linecache

        source = linecache.getline(self.file, self.line).strip()
        return f"{self}: {message}" + (f"\n    {source}" if source else "")

    def warn(self, message: str) -> None:
        warnings.warn_explicit(message, TailraceWarning, self.file, self.line)


def user_location() -> Location:
    """The innermost call that is not tailrace's own."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno)
