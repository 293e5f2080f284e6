"""What datasets do to their elements, as generators.

A stream holds single elements and `Rows`. Rows are only numbers until somebody reads them, so
slices that are shuffled, repeated and batched cost one gather for each batch. A file's records
stand for themselves, in place of numbers.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from tailrace.engine import Array

from .. import errors
from ..io.stacking import joined, row_count, stacked
from ..runtime.steps import Element

Source: TypeAlias = Callable[[Array], Element]
"""Gives the rows with these numbers, stacked. It has no effects, and is as good at any time."""

_BYTES_AT_ONCE = 1 << 18  # Of rows that are handed out one by one.
_BYTES_READ_AHEAD, _BYTES_A_RECORD = 1 << 20, 256
_DRAWS_AT_ONCE = 256


class Rows:
    """One or more elements of the same shapes."""

    __slots__ = ("numbers", "source")

    def __init__(self, source: Source, numbers: Array) -> None:
        self.source, self.numbers = source, numbers

    def __getitem__(self, part: slice) -> Rows:
        return Rows(self.source, self.numbers[part])

    def read(self) -> Element:
        return self.source(self.numbers)

    def elements(self) -> Iterator[Element]:
        start, count, most = 0, 1, _BYTES_AT_ONCE
        while start < len(self.numbers):
            try:
                columns = self[start : start + count].read()
            except errors.OpError:
                if count == 1:
                    raise
                count, most = 1, 0  # The rows before the bad one are good.
                continue
            for row in range(found := min(count, len(self.numbers) - start)):
                yield [column[row, ...] for column in columns]
            start += found
            count = max(1, found * most // max(1, sum(x.nbytes for x in columns)))


Item: TypeAlias = Rows | Element
Stream: TypeAlias = Iterator[Item]


def count_of(item: Item) -> int:
    return len(item.numbers) if isinstance(item, Rows) else 1


def elements(stream: Iterable[Item]) -> Iterator[Element]:
    for item in stream:
        if isinstance(item, Rows):
            yield from item.elements()
        else:
            yield item


def slices(columns: Element) -> list[Item]:
    numbers = np.arange(row_count(columns))
    rows = Rows(lambda numbers: [x.take(numbers, axis=0) for x in columns], numbers)
    return [rows] if len(numbers) else []


def counted(numbers: range) -> Stream:
    while part := numbers[: 1 << 16]:
        yield Rows(_themselves, part.start + part.step * np.arange(len(part), dtype=np.int64))
        numbers = numbers[len(part) :]


def of_records(records: Iterator[tuple[object, bytes]]) -> Stream:
    """What was read before a fault is handed out before the fault is raised."""
    held, room = list[bytes](), _BYTES_READ_AHEAD
    try:
        for _, record in records:
            held.append(record)
            if (room := room - len(record) - _BYTES_A_RECORD) <= 0:
                yield Rows(_themselves, np.array(held, object))
                held, room = [], _BYTES_READ_AHEAD
    except Exception:
        yield from slices([np.array(held, object)])
        raise
    if held:
        yield Rows(_themselves, np.array(held, object))


def in_pieces(stream: Iterable[Item]) -> Stream:
    """Rows in runs of about as many bytes as are read ahead, to judge by the first of them."""
    for item in stream:
        if isinstance(item, Rows):
            first = item[:1].read()
            sizes = (sum(map(len, x.flat)) if x.dtype.hasobject else x.nbytes for x in first)
            most = 1 + _BYTES_READ_AHEAD // (sum(sizes) + _BYTES_A_RECORD)
            yield from (item[at : at + most] for at in range(0, len(item.numbers), most))
        else:
            yield item


def _themselves(numbers: Array) -> Element:
    return [numbers]


def repeat(start: Callable[[], Iterable[Item]], count: int) -> Stream:
    """A negative count means for ever, unless there is nothing to repeat."""
    for _ in itertools.count() if count < 0 else range(count):
        item = None
        for item in start():
            yield item
        if item is None:
            return


def take(stream: Stream, count: int) -> Stream:
    if count < 0:
        yield from stream
    while count > 0 and (item := next(stream, None)) is not None:
        yield item[:count] if isinstance(item, Rows) else item
        count -= count_of(item)


def skip(stream: Stream, count: int) -> Stream:
    """A negative count skips everything."""
    if count < 0:
        return
    for item in stream:
        if count < count_of(item):
            yield item[count:] if count else item
        count = max(count - count_of(item), 0)


def shard(stream: Stream, count: int, index: int) -> Stream:
    if not 0 <= index < count:
        raise ValueError(f"there is no shard {index} of {count}")
    for item in stream:
        if index < count_of(item):
            yield item[index::count] if isinstance(item, Rows) else item
        index = (index - count_of(item)) % count


def zipped(streams: Sequence[Stream]) -> Stream:
    rests: list[Item | None] = [None] * len(streams)
    while True:
        heads = []
        for rest, stream in zip(rests, streams, strict=True):
            if (head := next(stream, None) if rest is None else rest) is None:
                return
            heads.append(head)
        count = min(map(count_of, heads))
        rests = [x[count:] if count_of(x) > count else None for x in heads]
        rows = [x for x in heads if isinstance(x, Rows)]
        if len(rows) == len(heads):
            yield Rows(_side_by_side(rows), np.arange(count))
        else:
            yield [array for x in heads for array in next(elements([x]))]


def _side_by_side(parts: Sequence[Rows]) -> Source:
    return lambda numbers: [x for part in parts for x in part.source(part.numbers[numbers])]


def groups(stream: Stream, size: int, drop_remainder: bool) -> Iterator[list[Item]]:
    """The items that make up each batch."""
    if size <= 0:
        raise ValueError(f"the batch size must be positive, but is {size}")
    group: list[Item] = []
    room = size
    for item in stream:
        start, count = 0, count_of(item)
        while start < count:
            taken = min(room, count - start)
            group.append(item[start : start + taken] if isinstance(item, Rows) else item)
            start, room = start + taken, room - taken
            if not room:
                yield group
                group, room = [], size
    if group and not drop_remainder:
        yield group


def batch_of(group: Sequence[Item], sparse: Sequence[int]) -> Element:
    if sparse or not any(isinstance(x, Rows) for x in group):
        return stacked(list(elements(group)), sparse)
    parts = [x.read() if isinstance(x, Rows) else [array[None] for array in x] for x in group]
    return parts[0] if len(parts) == 1 else list(map(joined, zip(*parts, strict=True)))


def shuffle(stream: Stream, size: int, random: np.random.Generator) -> Stream:
    """Each element that comes out is drawn from a buffer, and the next one takes its place."""
    if size <= 0:
        raise ValueError(f"the buffer size must be positive, but is {size}")
    source: Source | None = None
    pieces: list[Array] = []  # The buffer, for as long as it holds the rows of one source.
    held = 0
    for item in stream:
        if not isinstance(item, Rows) or source not in (None, item.source):
            earlier = [Rows(source, piece) for piece in pieces if source]
            rest = elements(itertools.chain(earlier, [item], stream))
            yield from _shuffle_elements(rest, size, random)
            return
        source, arrivals = item.source, item.numbers[size - held :]
        if held < size:
            pieces.append(item.numbers[: size - held].copy())
            held += len(pieces[-1])
        if len(arrivals):
            pieces = [joined(pieces)]
            yield Rows(source, _exchange(pieces[0], arrivals, random))
    if source:
        yield Rows(source, random.permutation(joined(pieces)))


def _exchange(buffer: Array, arrivals: Array, random: np.random.Generator) -> Array:
    """Put each arrival, in turn, in a random place of the buffer, and give what was there."""
    places = random.integers(len(buffer), size=len(arrivals))
    order = np.argsort(places.astype(np.min_scalar_type(len(buffer))), kind="stable")
    places, arrivals = places[order], arrivals[order]
    follows = places[1:] == places[:-1]
    leaving = buffer[places]
    leaving[1:][follows] = arrivals[:-1][follows]
    stays = np.append(~follows, True)
    buffer[places[stays]] = arrivals[stays]
    result = np.empty_like(leaving)
    result[order] = leaving
    return result


def _shuffle_elements(stream: Iterator[Element], size: int, random: np.random.Generator) -> Stream:
    buffer = list(itertools.islice(stream, size))
    draws = (random.integers(size, size=_DRAWS_AT_ONCE).tolist() for _ in itertools.count())
    for element, place in zip(stream, itertools.chain.from_iterable(draws), strict=False):
        yield buffer[place]
        buffer[place] = element
    yield from (buffer[place] for place in random.permutation(len(buffer)))


def interleave(streams: Iterator[Stream], cycle_length: int, block_length: int) -> Stream:
    """A stream that ends gives up its turn, and its place goes to a new one in the next round."""
    if min(cycle_length, block_length) <= 0:
        raise ValueError("cycle_length and block_length must be positive")
    cycle: list[Iterator[Element] | None] = [None] * cycle_length
    is_last_round = False
    while any(cycle) or not is_last_round:
        for place, current in enumerate(cycle):
            if current is None:
                if (fresh := next(streams, None)) is None:
                    is_last_round = True
                    continue
                current = cycle[place] = elements(fresh)
            block = list(itertools.islice(current, block_length))
            yield from block
            if len(block) < block_length:
                cycle[place] = None


def remember(stream: Stream, keep: Callable[[list[Item]], None]) -> Stream:
    """Hands all the elements to `keep`, if the stream is read to its end."""
    seen = []
    for item in stream:
        seen.append(item)
        yield item
    sources = {x.source if isinstance(x, Rows) else None for x in seen}
    if len(sources) > 1 or None in sources:  # A shuffle is quick on the rows of one source.
        shapes = {tuple(array.shape for array in x) for x in elements(seen)}
        seen = slices(batch_of(seen, ())) if len(shapes) == 1 else seen
    keep(seen)
