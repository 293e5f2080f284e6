"""`tf.logging`, which writes through the standard logger named "tensorflow"."""

import collections
import logging
from logging import DEBUG, ERROR, FATAL, INFO, WARN
from typing import Any

from .framework import refuse_missing_names, user_location

__all__ = [
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "debug",
    "error",
    "fatal",
    "flush",
    "get_verbosity",
    "info",
    "log",
    "log_every_n",
    "log_first_n",
    "log_if",
    "set_verbosity",
    "vlog",
    "warn",
    "warning",
]

_logger = logging.getLogger("tensorflow")
if not logging.getLogger().handlers:
    _handler = logging.StreamHandler()
    _handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
    _logger.addHandler(_handler)

_calls: collections.Counter[object] = collections.Counter()

debug, info, error, fatal = _logger.debug, _logger.info, _logger.error, _logger.critical
warn = warning = _logger.warning
log = vlog = _logger.log
get_verbosity, set_verbosity = _logger.getEffectiveLevel, _logger.setLevel


def get_logger() -> logging.Logger:
    return _logger


def flush() -> None:
    for handler in _logger.handlers:
        handler.flush()


def log_if(level: int, msg: str, condition: object, *args: Any) -> None:
    if condition:
        log(level, msg, *args)


def log_every_n(level: int, msg: str, n: int, *args: Any) -> None:
    log_if(level, msg, _earlier_calls() % n == 0, *args)


def log_first_n(level: int, msg: str, n: int, *args: Any) -> None:
    log_if(level, msg, _earlier_calls() < n, *args)


def _earlier_calls() -> int:
    """From the same line of the program."""
    _calls[line := user_location()] += 1
    return _calls[line] - 1


refuse_missing_names(__name__)
