"""Reads NumPy's files, once it is known that they hold what their headers promise."""

import contextlib
import math
import os
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np

from tailrace.datasets.dataset import Array, DataError
from tailrace.formats.limits import LARGEST_ARRAY, most_unpacked, past_limit

LONGEST_HEADER = 2**16


def members_of(path: str) -> list[str]:
    with open(path, "rb") as file, _explained(path), zipfile.ZipFile(file) as archive:
        return archive.namelist()


def read_array(path: str, member: str | None = None) -> Array:
    """The array in an .npy file, or the one of that name in an .npz file."""
    with open(path, "rb") as file, _explained(f"{path}: {member}" if member else path):
        size = os.fstat(file.fileno()).st_size
        if member is None:
            return _read(file, size)
        with zipfile.ZipFile(file) as archive:
            entry = archive.getinfo(f"{member}.npy")
            # Python unpacks the other methods without a bound, and NumPy never writes them.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise DataError("it is not packed as NumPy packs it: unpack it first")
            if entry.file_size > (limit := most_unpacked(size, LARGEST_ARRAY)):
                raise DataError(past_limit("it", limit))
            with archive.open(entry) as stream:
                return _read(stream, entry.file_size)


def _read(file: IO[bytes], size: int) -> Array:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    start = file.tell()
    if not is_first_version and int.from_bytes(file.read(4), "little") > LONGEST_HEADER:
        raise ValueError("its header is too long")
    file.seek(start)
    shape, _, dtype = (
        np.lib.format.read_array_header_1_0(file)
        if is_first_version
        else np.lib.format.read_array_header_2_0(file)
    )
    if dtype.hasobject:
        raise DataError(
            "it holds pickled objects, which can run any code: save numbers or str instead"
        )
    found = size - file.tell()
    # Elements of no size would take no room here, and any amount when they are converted.
    if min(shape, default=0) < 0 or math.prod(shape) * max(dtype.itemsize, 1) > found:
        raise ValueError(f"its header promises {dtype} {shape}, but {found:,} bytes follow")
    file.seek(0)
    return np.asarray(np.lib.format.read_array(file, allow_pickle=False))


@contextlib.contextmanager
def _explained(where: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{where}: {error}") from None
    except MemoryError:
        raise DataError(f"{where}: there is not enough memory for it") from None
    except Exception as error:  # A header is Python source, whose parser raises any kind.
        raise DataError(f"{where}: it is damaged or cut short ({error})") from None
