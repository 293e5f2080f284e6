"""The format since 0.12: an index, and data files that hold the tensors back to back."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

import numpy as np

from tailrace.drafts import Drafts, taking_turns

from ..encoding import Cursor, DamagedFile, check_version, checksum, fixed32, varints
from ..messages import BundleEntryProto, BundleHeaderProto, parse
from ..sorted_table import encode_table, read_table
from ..tensors import (
    Array,
    Shape,
    dtype_number,
    from_raw_bytes,
    raw_bytes,
    shape_message,
    shape_of,
    take_strings,
)
from .names import bundle_files, data_path, index_path
from .reader import Reader, Saved, extents_of

VERSION = 1
READ_AHEAD = 1 << 16  # Opening a file costs more than reading so many bytes.


class BundleReader(Reader):
    def __init__(self, prefix: str) -> None:
        table = read_table(index_path(prefix))
        header = parse(BundleHeaderProto, table.pop(b"", b""))
        if header.num_shards < 1:
            raise DamagedFile("its index has no header")
        check_version(header.version, VERSION)
        if header.endianness:
            raise NotImplementedError("it was written by a big-endian machine")
        self.prefix, self._shards = prefix, header.num_shards
        self._last_read: tuple[int | None, int, Array] = None, 0, np.empty(0, np.uint8)
        self._entries = {key: parse(BundleEntryProto, value) for key, value in table.items()}
        _check_places(self._entries.values())
        self.tensors = {
            key.decode(errors="replace"): Saved(x.dtype, shape_of(x.shape), extents_of(x.slices))
            for key, x in self._entries.items()
            if not key.startswith(b"\0")
        }

    def _read_piece(self, key: bytes, dtype: np.dtype[Any], shape: Shape) -> Array:
        if key not in self._entries:
            raise DamagedFile("the index lacks a part of it")
        entry = self._entries[key]
        data = self._bytes(entry.shard_id, entry.offset, entry.offset + entry.size)
        if dtype.hasobject:
            array = take_strings(Cursor(data.tobytes()), shape, gap=4)
            encoded, crc = _encode(array)
            actual = crc if np.array_equal(encoded, data) else None
        else:
            array, actual = from_raw_bytes(data, dtype, shape), checksum(data)
        if actual != entry.crc32c:
            path = data_path(self.prefix, entry.shard_id, self._shards)
            raise DamagedFile(f"its bytes in {path} fail their checksum")
        return array

    def _bytes(self, shard: int, start: int, end: int) -> Array:
        """Small tensors that follow one another are read together."""
        last_shard, offset, data = self._last_read
        if shard != last_shard or not offset <= start <= end <= offset + len(data):
            with open(path := data_path(self.prefix, shard, self._shards), "rb") as file:
                size = file.seek(0, os.SEEK_END)
                if not 0 <= start <= end <= size:
                    raise DamagedFile(f"{path} has {size} bytes, but the index needs {end}")
                offset = file.seek(start)
                data = np.empty(max(end - start, min(READ_AHEAD, size - start)), np.uint8)
                # Memory that a file which has just shrunk leaves unfilled will fail the checksum.
                file.readinto(data.data)
            if len(data) > READ_AHEAD:
                return data
            self._last_read = shard, offset, data
        return data[start - offset : end - offset].copy()


def _check_places(entries: Iterable[Any]) -> None:
    """If tensors could share bytes, a small file could fill any memory."""
    places = sorted((x.shard_id, x.offset, x.offset + x.size) for x in entries if x.size > 0)
    for (shard, _, end), (next_shard, start, _) in itertools.pairwise(places):
        if shard == next_shard and start < end:
            raise DamagedFile("its index puts two tensors in one place")


def _encode(array: Array) -> tuple[Array, int]:
    """The bytes and their checksum, in which the lengths of strings count as 32-bit numbers."""
    if not array.dtype.hasobject:
        data = raw_bytes(array)
        return data, checksum(data)
    lengths = list(map(len, array.flat))
    fixed = b"".join(x.to_bytes(8 if x >> 32 else 4, "little") for x in lengths)
    rest = fixed32(checksum(fixed)) + b"".join(array.flat)
    return np.frombuffer(varints(*lengths) + rest, np.uint8), checksum(fixed, rest)


def write_bundle(
    prefix: str, arrays: Mapping[str, Array], beside: Mapping[str, bytes] | None = None
) -> None:
    """However this ends, the prefix names a whole checkpoint: the old one, or the new one.

    Two files cannot be replaced at once. But the index holds the count of shards, which is part of
    the data file's name. So an old checkpoint is first replaced, in one rename, by an index that
    finds the new data under another count; and then the usual name is free to change.

    `beside` holds other files by path. Nothing changes until they too are written.
    """
    index, data = index_path(prefix), data_path(prefix, 0, 1)
    with taking_turns(os.path.dirname(prefix)), Drafts() as drafts:
        with drafts.open(values := drafts.new(data)) as file:
            entries = _write_data(file, arrays)
        others = [drafts.write(path, content) for path, content in (beside or {}).items()]
        listing = drafts.write(index, _index(entries, 1))
        if os.path.exists(index):
            shards = 2
            while os.path.exists(detour := data_path(prefix, 0, shards)):
                shards += 1
            interim = drafts.write(index, _index(entries, shards))
            drafts.publish(drafts.copy(values, detour))
            drafts.publish(interim, *others)
            drafts.publish(values)
        else:
            drafts.publish(values, *others)
        drafts.publish(listing)
        for path in bundle_files(prefix):
            if path not in (index, data):
                with contextlib.suppress(OSError):  # The save has succeeded all the same.
                    os.remove(path)


def _index(entries: Mapping[bytes, bytes], shards: int) -> bytes:
    header = BundleHeaderProto(num_shards=shards, version={"producer": VERSION})
    return encode_table({b"": header.SerializeToString(), **entries})


def _write_data(file: BinaryIO, arrays: Mapping[str, Array]) -> dict[bytes, bytes]:
    entries, offset = {}, 0
    for name, array in sorted(arrays.items()):
        data, crc = _encode(array)
        entries[name.encode()] = BundleEntryProto(
            dtype=dtype_number(array.dtype),
            shape=shape_message(array.shape),
            offset=offset,
            size=len(data),
            crc32c=crc,
        ).SerializeToString()
        offset += file.write(data.data)
    return entries
