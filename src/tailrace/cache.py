"""The cache folder: results that are costly to make, kept from one process to the next.

An entry is its data followed by a checksum. Whatever goes wrong (a damaged entry, a read-only
disk, another process at work) reads as a miss, so the cache can cost time but never an answer.
"""

import contextlib
import mmap
import os
import re
import stat
import sys
from collections.abc import Callable

from zlib_ng import zlib_ng

from tailrace.drafts import SUFFIX_PATTERN, Drafts

SIZE_LIMIT = 512 * 2**20
MOST_ENTRIES = 2000  # Each write looks at them all.
# Eviction goes by this suffix, since TAILRACE_CACHE may name a folder that holds other files.
SUFFIX = ".tailrace"
CHECKSUM_SIZE = 4


class _Mapping(mmap.mmap):
    """An entry, mapped for reading only."""


def folder() -> str | None:
    """Where entries are kept: TAILRACE_CACHE, else `tailrace` in the user's cache folder.

    A user without a home has none, and must not get one wherever a program is started.
    """
    usual = [os.environ.get("XDG_CACHE_HOME", ""), os.path.expanduser("~/.cache")]
    ours = (os.path.join(place, "tailrace") for place in usual if os.path.isabs(place))
    return os.environ.get("TAILRACE_CACHE") or next(ours, None)


def read(name: str) -> bytes | None:
    """The data last written under a name, or None. What is checked is the copy that is returned."""
    data = _checked(name, os.read)
    return None if data is None else bytes(data)


def view(name: str) -> memoryview | None:
    """Like `read`, but mapped into memory instead of copied."""
    return _checked(name, lambda file, size: _Mapping(file, size, access=mmap.ACCESS_READ))


def _checked(name: str, load: Callable[[int, int], bytes | mmap.mmap]) -> memoryview | None:
    try:
        with open(path := _path(name), "rb", buffering=0, opener=_open_entry) as file:
            status = os.fstat(file.fileno())
            is_entry = stat.S_ISREG(status.st_mode) and 0 < status.st_size <= SIZE_LIMIT
            if not (is_entry and _is_private(status)):
                return None
            entry = memoryview(load(file.fileno(), status.st_size))
    except (OSError, ValueError):  # A file that has just shrunk cannot be mapped.
        return None
    data = entry[:-CHECKSUM_SIZE]
    if entry[-CHECKSUM_SIZE:] != _checksum(name, data):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Eviction spares what was used last.
    return data


def _open_entry(path: str, flags: int) -> int:
    """A pipe would never open, and a link could lead anywhere."""
    if sys.platform != "win32":
        flags |= os.O_NONBLOCK | os.O_NOFOLLOW
    return os.open(path, flags)


def release(data: object) -> None:
    """If an array lies in a mapped entry, give back its memory. It can still be read."""
    while data is not None and not isinstance(data, _Mapping):
        data = data.obj if isinstance(data, memoryview) else getattr(data, "base", None)
    if data is not None and sys.platform != "win32":
        data.madvise(mmap.MADV_DONTNEED)


def write(name: str, data: bytes | memoryview) -> None:
    """Keep data under a name, which must be usable as a file name."""
    if len(data) > SIZE_LIMIT // 2 or (place := folder()) is None:
        return
    with contextlib.suppress(OSError), Drafts(durable=False) as drafts:
        os.makedirs(place, mode=0o700, exist_ok=True)
        drafts.publish(drafts.write(_path(name), data, _checksum(name, data), mode=0o600))
        _evict(place)


def _path(name: str) -> str:
    if (place := folder()) is None or not _is_private(os.stat(place)):
        raise PermissionError("there is no cache folder that can be trusted")
    return os.path.join(place, name + SUFFIX)


def _checksum(name: str, data: bytes | memoryview) -> bytes:
    """Covers the name too, so that one entry cannot stand in for another."""
    return zlib_ng.crc32(data, zlib_ng.crc32(name.encode())).to_bytes(CHECKSUM_SIZE)


def _is_private(status: os.stat_result) -> bool:
    """Entries hold machine code, so whoever can write them could act as this user."""
    if sys.platform == "win32":  # Its mode bits say nothing, and profile folders are private.
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _evict(place: str) -> None:
    """Remove what was used longest ago until the rest fits, the drafts of killed writers included.

    Another process may be removing the same entries, and Windows keeps any that is in use.
    """
    ours, entries = re.compile(rf".*{re.escape(SUFFIX)}({SUFFIX_PATTERN})?"), []
    for name in filter(ours.fullmatch, os.listdir(place)):
        with contextlib.suppress(OSError):
            status = os.lstat(path := os.path.join(place, name))
            entries.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
        total += size
        if total > SIZE_LIMIT or count > MOST_ENTRIES:
            with contextlib.suppress(OSError):
                os.remove(path)
