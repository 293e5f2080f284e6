"""Reads a feature from many serialised Examples at once, with no Python for each example.

It knows the layout that protocol buffer libraries write. For any other bytes, valid or not, it
raises `Irregular`, and the caller parses them one by one.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .encoding import LONGEST_VARINT
from .tensors import Array

# The tags of fields that have a length, by number. A Feature has one for each kind of list.
_FIRST, _SECOND, _THIRD = 0x0A, 0x12, 0x1A
_LIST_TAGS = {"O": _FIRST, "f": _SECOND, "i": _THIRD}
_LONGEST_LENGTH = 35  # In bits.


class Irregular(Exception):
    """Bytes that are damaged, or laid out in an unusual way."""


class Column(NamedTuple):
    rows: Array  # The examples that have the feature.
    counts: Array  # How many values each of those has.
    values: Array


class Examples:
    """Finds the features with these keys. Positions are those in all the records, end to end."""

    def __init__(self, records: Sequence[bytes], keys: Sequence[bytes]) -> None:
        sizes = np.fromiter(map(len, records), np.int64, len(records))
        _require(sizes)
        self._data = b"".join(records)
        self._bytes = np.frombuffer(self._data, np.uint8)
        ends = sizes.cumsum()
        rows, starts, ends = self._entries(self._last(ends - sizes, ends, _FIRST), ends)
        _require(self._tags(starts) == _FIRST)
        key_starts, key_ends = self._contents(starts)
        self._read_lists(self._last(key_ends, ends, _SECOND), ends)
        self._places = {key: place for place, key in enumerate(keys)}
        # For each key and example, the number of its entry. Of two with one key, the last counts.
        self._chosen = np.full((len(keys), len(records)), -1)
        by_length = defaultdict(list)
        for key in sorted(keys):
            by_length[len(key)].append(key)
        lengths = key_ends - key_starts
        if 0 in by_length:
            raise Irregular
        for length, group in by_length.items():
            [entries] = (lengths == length).nonzero()
            wanted, found = np.array(group), self._items(key_starts[entries], f"S{length}")
            nearest = wanted[:-1].searchsorted(found)
            is_wanted = wanted[nearest] == found
            places = np.array([self._places[key] for key in group])[nearest[is_wanted]]
            entries = entries[is_wanted]
            self._chosen[places, rows[entries]] = entries

    def column(self, key: bytes, dtype: np.dtype[Any]) -> Column:
        """The dtype is float32, int64 or object. A list of several strings is `Irregular`."""
        entries = self._chosen[self._places[key]]
        [rows] = (entries >= 0).nonzero()
        entries = entries[rows]
        _require(self._kinds[entries] == _LIST_TAGS[dtype.kind])
        starts, ends = self._starts[entries], self._ends[entries]
        if dtype.hasobject:
            is_filled = self._is_filled[entries]
            strings = self._slices(starts[is_filled], ends[is_filled])
            return Column(rows, is_filled.astype(np.int64), np.array(strings, object))
        sizes = ends - starts
        if len(sizes) and sizes[0] and not np.count_nonzero(sizes - sizes[0]):
            packed = self._items(starts, f"V{sizes[0]}").view(np.uint8)
        else:
            packed = np.frombuffer(b"".join(self._slices(starts, ends)), np.uint8)
        if dtype.kind == "i":
            return Column(rows, *_varints(packed, sizes))
        _require(sizes % 4 == 0)
        return Column(rows, sizes // 4, packed.view("<f4"))

    def _read_lists(self, features: Array, ends: Array) -> None:
        """A list has one string, one packed run of numbers, or nothing. Any other has no kind."""
        lists, list_ends = self._contents(features)
        starts, value_ends = self._contents(lists)
        self._is_filled = lists < ends
        is_single = (value_ends == ends) & (self._tags(lists) == _FIRST)
        self._kinds = self._tags(features) * ((list_ends == ends) & (is_single == self._is_filled))
        self._starts, self._ends = np.minimum(starts, ends), ends

    def _tags(self, starts: Array) -> Array:
        return self._bytes.take(starts, mode="clip")

    def _contents(self, starts: Array) -> tuple[Array, Array]:
        """Where the contents start and end, of fields that start here."""
        at, shift = starts + 1, 7
        lengths = self._bytes.take(at, mode="clip").astype(np.int64)
        while np.count_nonzero(goes_on := lengths >> shift):
            if shift == _LONGEST_LENGTH:
                raise Irregular
            at += goes_on
            lengths += (goes_on * self._bytes.take(at, mode="clip") - goes_on) << shift
            shift += 7
        at += 1
        return at, at + lengths

    def _last(self, starts: Array, ends: Array, tag: int) -> Array:
        """Where the contents start, of fields that reach exactly to these ends."""
        contents, found = self._contents(starts)
        _require((found == ends) & (self._tags(starts) == tag))
        return contents

    def _entries(self, at: Array, ends: Array) -> list[Array]:
        """The example, start and end of each map entry: every example's first, then its second."""
        rows, turns = np.arange(len(at)), []
        while count := np.count_nonzero(is_open := at < ends):
            if count < len(rows):
                rows, at, ends = rows[is_open], at[is_open], ends[is_open]
            starts, stops = self._contents(at)
            turns.append((rows, at, starts, stops, ends))
            at = stops
        if not turns:
            raise Irregular
        rows, at, starts, stops, ends = map(np.concatenate, zip(*turns, strict=True))
        _require((stops <= ends) & (self._tags(at) == _FIRST))
        return [rows, starts, stops]

    def _items(self, starts: Array, code: str) -> Array:
        """An item of this dtype from each of the positions."""
        count = max(len(self._data) - np.dtype(code).itemsize + 1, 0)
        items: Array = np.ndarray(count, code, self._data, strides=(1,))[starts]
        return items

    def _slices(self, starts: Array, ends: Array) -> list[bytes]:
        data = self._data
        return [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _require(conditions: Array) -> None:
    if np.count_nonzero(conditions) < conditions.size:
        raise Irregular


def _varints(packed: Array, sizes: Array) -> tuple[Array, Array]:
    """How many numbers each run of bytes holds, and all the numbers."""
    is_last = packed < 0x80
    if is_last.all():
        return sizes, packed.astype(np.int64)
    ends, stops = sizes.cumsum(), np.flatnonzero(is_last) + 1
    _require(is_last[ends[sizes > 0] - 1])
    lengths = stops.copy()
    lengths[1:] -= stops[:-1]
    _require(lengths <= LONGEST_VARINT)
    starts = stops - lengths
    shifts = 7 * (np.arange(len(packed)) - starts.repeat(lengths))
    counts = stops.searchsorted(ends, "right") - stops.searchsorted(ends - sizes, "right")
    return counts, np.add.reduceat((packed & 0x7F).astype(np.int64) << shifts, starts)
