"""LevelDB's sorted table: blocks of keys and values, a block that lists them, and a footer."""

import os
from collections.abc import Iterator, Mapping

from .encoding import Cursor, DamagedFile, checksum, fixed32, varints

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
FOOTER_SIZE = 48
BLOCK_SIZE = 256 * 1024
PLAIN, SNAPPY = b"\0", b"\1"
MOST_SNAPPY_GROWTH = 22  # Its densest code stands for 64 bytes in 3.
MOST_KEY_GROWTH = 32  # TensorFlow writes every 16th key in full.

Entry = tuple[bytes, bytes]


def encode_table(entries: Mapping[bytes, bytes]) -> bytes:
    table = bytearray()

    def add_block(block_entries: list[Entry]) -> bytes:
        block = _encode_block(block_entries)
        handle = varints(len(table), len(block))
        table.extend(block + PLAIN + fixed32(checksum(block, PLAIN)))
        return handle

    index = [(group[-1][0], add_block(group)) for group in _groups(sorted(entries.items()))]
    handles = add_block([]) + add_block(index)  # The first is for filters, which nobody writes.
    return bytes(table) + handles.ljust(FOOTER_SIZE - len(MAGIC), b"\0") + MAGIC


def _groups(entries: list[Entry]) -> Iterator[list[Entry]]:
    start = size = 0
    for stop, (key, value) in enumerate(entries, 1):
        size += len(key) + len(value)
        if size >= BLOCK_SIZE or stop == len(entries):
            yield entries[start:stop]
            start, size = stop, 0


def _encode_block(entries: list[Entry]) -> bytes:
    """No key borrows a prefix from the one before, so a search may start at any of them."""
    block, starts = bytearray(), []
    for key, value in entries:
        starts.append(len(block))
        block += varints(0, len(key), len(value)) + key + value
    starts = starts or [0]
    return bytes(block) + b"".join(map(fixed32, [*starts, len(starts)]))


def read_table(path: str) -> dict[bytes, bytes]:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - FOOTER_SIZE, 0))
        footer = Cursor(ending := file.read(FOOTER_SIZE))
        if size < FOOTER_SIZE or not ending.endswith(MAGIC):
            raise DamagedFile(f"{path} is cut short, or is another kind of file")
        file.seek(0)
        table = file.read()
    *_, offset, length = (footer.varint() for _ in range(4))
    entries: dict[bytes, bytes] = {}
    blocks = Cursor(table)
    for _, value in _decode_block(Cursor(table, offset), length):
        handle = Cursor(value)
        if handle.varint() != blocks.position:
            raise DamagedFile(f"the blocks of {path} do not follow one another")
        entries.update(_decode_block(blocks, handle.varint()))
    return entries


def _decode_block(table: Cursor, length: int) -> Iterator[Entry]:
    block, compression = table.take(length), table.take(1)
    if table.take(4) != fixed32(checksum(block, compression)):
        raise DamagedFile("a block of its index fails its checksum")
    if compression != PLAIN:
        block = _decompress(block, compression)
    end = len(block) - 4 * (1 + int.from_bytes(block[-4:], "little"))
    if end < 0:
        raise DamagedFile("a block of its index is shorter than it says")
    cursor, key, room = Cursor(block[:end]), b"", MOST_KEY_GROWTH * len(block)
    while cursor.position < end:
        shared, fresh, size = cursor.varint(), cursor.varint(), cursor.varint()
        if shared > len(key) or (room := room - shared) < 0:
            raise DamagedFile("a name in its index borrows too much from the one before")
        key = key[:shared] + cursor.take(fresh)
        yield key, cursor.take(size)


def _decompress(block: bytes, compression: bytes) -> bytes:
    """Releases 0.12 to 1.1 compressed the index of a sharded checkpoint."""
    import cramjam

    if compression != SNAPPY or Cursor(block).varint() > MOST_SNAPPY_GROWTH * len(block):
        raise DamagedFile("a block of its index is not in Snappy's format")
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise DamagedFile(str(error)) from None
