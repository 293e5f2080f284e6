"""The cache folder: results that are costly to make, kept from one process to the next.

An entry is its data followed by a checksum. Whatever goes wrong (a damaged entry, a read-only
disk, another process at work) reads as a miss, so the cache can cost time but never an answer.
"""

import contextlib
import mmap
import os
import sys

from zlib_ng import zlib_ng

SIZE_LIMIT = 512 * 2**20
# Eviction goes by this suffix, since TAILRACE_CACHE may name a folder that holds other files.
SUFFIX = ".tailrace"
CHECKSUM_SIZE = 4


class _Mapping(mmap.mmap):
    """An entry, mapped for reading only."""


def folder() -> str:
    """Where entries are kept: TAILRACE_CACHE, else `tailrace` in the user's cache folder."""
    usual = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("TAILRACE_CACHE") or os.path.join(usual, "tailrace")


def read(name: str) -> bytes | None:
    """The data last written under a name, or None."""
    data = view(name)
    return None if data is None else bytes(data)


def view(name: str) -> memoryview | None:
    """Like `read`, but mapped into memory instead of copied."""
    path = _path(name)
    try:
        with open(path, "rb") as file:
            if not (_is_private(os.stat(folder())) and _is_private(os.fstat(file.fileno()))):
                return None
            entry = memoryview(_Mapping(file.fileno(), 0, access=mmap.ACCESS_READ))
    except (OSError, ValueError):  # An empty file cannot be mapped.
        return None
    data = entry[:-CHECKSUM_SIZE]
    if entry[-CHECKSUM_SIZE:] != _checksum(name, data):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # Eviction spares what was used last.
    return data


def release(data: object) -> None:
    """If an array lies in a mapped entry, give back its memory. It can still be read."""
    while data is not None and not isinstance(data, _Mapping):
        data = data.obj if isinstance(data, memoryview) else getattr(data, "base", None)
    if data is not None and sys.platform != "win32":
        data.madvise(mmap.MADV_DONTNEED)


def write(name: str, data: bytes | memoryview) -> None:
    """Keep data under a name, which must be usable as a file name."""
    if len(data) > SIZE_LIMIT // 2:
        return
    draft = _path(f"{name}.{os.urandom(8).hex()}")
    try:
        os.makedirs(folder(), mode=0o700, exist_ok=True)
        if not _is_private(os.stat(folder())):
            return
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(data)
            file.write(_checksum(name, data))
        os.replace(draft, _path(name))
        _evict()
    except OSError:
        with contextlib.suppress(OSError):
            os.remove(draft)


def _path(name: str) -> str:
    return os.path.join(folder(), name + SUFFIX)


def _checksum(name: str, data: bytes | memoryview) -> bytes:
    """Covers the name too, so that one entry cannot stand in for another."""
    return zlib_ng.crc32(data, zlib_ng.crc32(name.encode())).to_bytes(CHECKSUM_SIZE)


def _is_private(status: os.stat_result) -> bool:
    """Entries hold machine code, so whoever can write them could act as this user."""
    if sys.platform == "win32":  # Its mode bits say nothing, and profile folders are private.
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _evict() -> None:
    """Remove the entries that were used longest ago, until the rest fit the limit."""
    entries = [entry for entry in os.scandir(folder()) if entry.name.endswith(SUFFIX)]
    size = 0
    for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime_ns, reverse=True):
        size += entry.stat().st_size
        if size > SIZE_LIMIT:
            os.remove(entry)
