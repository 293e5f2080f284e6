"""The integers and checksums that all of these formats are built from."""

from typing import Any

import google_crc32c
from numpy.typing import NDArray

LONGEST_VARINT = 10


class DamagedFile(Exception):
    """Bytes that are not what their format says they must be."""


def checksum(*parts: bytes | NDArray[Any]) -> int:
    """CRC32C, rotated and shifted so that data which holds checksums can have one too."""
    crc = 0
    for part in parts:
        crc = google_crc32c.extend(crc, part)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def fixed32(number: int) -> bytes:
    return number.to_bytes(4, "little")


def varints(*numbers: int) -> bytes:
    """Seven bits a byte, lowest first; the top bit says that more follow."""
    encoded = bytearray()
    for number in numbers:
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)


def check_version(versions: Any, ours: int) -> None:
    """A VersionDef says which readers can follow a file."""
    if versions.min_consumer > ours or ours in versions.bad_consumers:
        raise NotImplementedError("it is in a later version of the format")


class Cursor:
    """Reads through bytes, and never past their end."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self._data, self.position = data, position

    def take(self, count: int) -> bytes:
        start, self.position = self.position, self.position + count
        if self.position > len(self._data):
            raise DamagedFile("a length points past the end of the data")
        return self._data[start : self.position]

    def varint(self) -> int:
        at = self.position
        if at < len(self._data) and (number := self._data[at]) <= 0x7F:  # As most are.
            self.position = at + 1
            return number
        number = 0
        for place in range(LONGEST_VARINT):
            (byte,) = self.take(1)
            number |= (byte & 0x7F) << 7 * place
            if byte <= 0x7F:
                return number
        raise DamagedFile("a number does not end")
