"""`tf.errors`: what a run raises."""

from __future__ import annotations

from typing import Any

from .framework import Operation, refuse_missing_names
from .framework.operators import OperatorNotAllowedInGraphError as OperatorNotAllowedInGraphError


class OpError(Exception):
    error_code = 2

    def __init__(
        self, node_def: Any, op: Operation | None, message: str, error_code: int | None = None
    ) -> None:
        super().__init__(node_def, op, message)
        self.node_def, self.op, self.message = node_def, op, message
        if error_code is not None:
            self.error_code = error_code

    def __str__(self) -> str:
        return self.message


class CancelledError(OpError):
    error_code = 1


class UnknownError(OpError):
    error_code = 2


class InvalidArgumentError(OpError):
    error_code = 3


class DeadlineExceededError(OpError):
    error_code = 4


class NotFoundError(OpError):
    error_code = 5


class AlreadyExistsError(OpError):
    error_code = 6


class PermissionDeniedError(OpError):
    error_code = 7


class ResourceExhaustedError(OpError):
    error_code = 8


class FailedPreconditionError(OpError):
    error_code = 9


class AbortedError(OpError):
    error_code = 10


class OutOfRangeError(OpError):
    error_code = 11


class UnimplementedError(OpError):
    error_code = 12


class InternalError(OpError):
    error_code = 13


class UnavailableError(OpError):
    error_code = 14


class DataLossError(OpError):
    error_code = 15


class UnauthenticatedError(OpError):
    error_code = 16


refuse_missing_names(__name__)
