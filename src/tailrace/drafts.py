"""How every file is saved: written under another name, put on the disk, and then renamed.

So a kill, a full disk or a power cut leaves the earlier file or the new one, and never a part.
"""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from typing import BinaryIO, NamedTuple, Self

SUFFIX_PATTERN = r"\.draft-[0-9a-f]{16}"
# How some network and virtual file systems say that they cannot be told to sync.
_CANNOT_SYNC = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EBADF)
_has_turn = ContextVar("has_turn", default=False)


class Draft(NamedTuple):
    name: str
    destination: str


class Drafts:
    """Files that are all written before any is renamed. Those left at the end are removed.

    `durable=False` does not wait for the disk, and suits only files whose loss is harmless.
    """

    def __init__(self, *, durable: bool = True) -> None:
        self._durable = durable
        self._unpublished: list[Draft] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for draft in self._unpublished:
            with contextlib.suppress(OSError):
                os.remove(draft.name)

    def new(self, destination: str) -> Draft:
        self._unpublished.append(Draft(f"{destination}.draft-{os.urandom(8).hex()}", destination))
        return self._unpublished[-1]

    @contextlib.contextmanager
    def open(self, draft: Draft, mode: int | None = None) -> Iterator[BinaryIO]:
        """Without a `mode`, the file is as private as the one that it will replace."""
        mode = _mode_of(draft.destination) if mode is None else mode

        def create(name: str, flags: int) -> int:
            return os.open(name, flags, 0o666 if mode is None else mode)

        with _naming(draft), open(draft.name, "xb", opener=create) as file:
            if mode is not None and sys.platform != "win32":
                with contextlib.suppress(OSError):  # Memory sticks have no permissions.
                    os.fchmod(file.fileno(), mode)  # The umask may have taken some away.
            yield file
            file.flush()
            if self._durable:
                _sync(file.fileno())

    def write(self, destination: str, *parts: bytes | memoryview, mode: int | None = None) -> Draft:
        with self.open(draft := self.new(destination), mode) as file:
            file.writelines(parts)
        return draft

    def copy(self, source: Draft, destination: str) -> Draft:
        draft = self.new(destination)
        try:
            os.link(source.name, draft.name)
        except OSError:  # Memory sticks and mounted cloud drives have no hard links.
            import shutil

            with open(source.name, "rb") as original, self.open(draft) as file:
                shutil.copyfileobj(original, file)
        return draft

    def publish(self, *drafts: Draft) -> None:
        """After a power cut any of these may have been renamed, but none of a later call first."""
        for draft in drafts:
            with _naming(draft):
                os.replace(draft.name, draft.destination)
            self._unpublished.remove(draft)
        if self._durable:
            for folder in {os.path.dirname(draft.destination) for draft in drafts}:
                sync_folder(folder)


@contextlib.contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Like `open(path, "wb")`, but the file changes only if the block ends well."""
    if os.path.exists(path) and not os.path.isfile(path):  # Renaming would replace even a device.
        with open(path, "wb") as stream:
            yield stream
        return
    with Drafts() as drafts:
        draft = drafts.new(os.path.realpath(path) if os.path.islink(path) else path)
        with drafts.open(draft) as file:
            yield file
        drafts.publish(draft)


def write_atomically(path: str, data: bytes, *, through_link: bool = True) -> None:
    """TensorFlow replaces a symbolic link, and spares the file that it leads to."""
    if through_link or not os.path.islink(path):
        with replacing(path) as file:
            file.write(data)
    else:
        with Drafts() as drafts:
            drafts.publish(drafts.write(path, data))


def make_folder(folder: str) -> None:
    """With any that are missing above it. A file is on the disk only if its folders are."""
    missing, above = [], os.path.abspath(folder)
    while not os.path.exists(above) and above not in missing:
        missing.append(above)
        above = os.path.dirname(above)
    os.makedirs(folder or ".", exist_ok=True)
    for made in missing:
        sync_folder(os.path.dirname(made))


def sync_folder(folder: str) -> None:
    """Puts the names in a folder on the disk, if it can be opened: on Windows none can."""
    with contextlib.suppress(PermissionError):
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def taking_turns(folder: str) -> Iterator[None]:
    """Threads and processes enter one at a time, where the system can lock a folder."""
    with contextlib.ExitStack() as held:
        # A signal handler may save in the middle of a save, and must not wait for itself.
        if sys.platform != "win32" and not _has_turn.get():
            import fcntl

            held.callback(_has_turn.reset, _has_turn.set(True))
            with contextlib.suppress(OSError):
                held.callback(os.close, descriptor := os.open(folder or ".", os.O_RDONLY))
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A fork may hold it open.
        yield


def remove_if_present(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def _sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


def _mode_of(path: str) -> int | None:
    """Its owner can always write the new file, which is the owner's own work."""
    try:
        return stat.S_IMODE(os.stat(path).st_mode) & 0o777 | 0o600
    except OSError:
        return None


@contextlib.contextmanager
def _naming(draft: Draft) -> Iterator[None]:
    """An error would name no file, or the draft, which the user knows nothing of."""
    try:
        yield
    except OSError as error:
        if error.errno is None or error.filename not in (None, draft.name):
            raise
        raise OSError(error.errno, error.strerror, draft.destination) from None
