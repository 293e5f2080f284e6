"""Faults of files as the `tf.errors` that programs catch."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from . import errors

_BY_NUMBER: dict[int | None, type[errors.OpError]] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], errors.PermissionDeniedError),
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EFBIG], errors.ResourceExhaustedError),
    **dict.fromkeys([errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY], errors.FailedPreconditionError),
}


@contextmanager
def as_op_errors(action: str) -> Iterator[None]:
    """`action` completes the sentence "cannot ..."."""
    from tailrace.formats.encoding import DamagedFile

    try:
        yield
    except OSError as error:
        kind = _BY_NUMBER.get(error.errno, errors.UnknownError)
        raise kind(None, None, f"cannot {action}: {error}") from None
    except DamagedFile as error:
        raise errors.DataLossError(None, None, f"cannot {action}: damaged: {error}") from None
    except NotImplementedError as error:
        raise NotImplementedError(f"cannot {action}: {error}") from None
