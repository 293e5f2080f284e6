"""Tells what a file is by its first bytes, since suffixes lie, and opens it unpacked."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from tailrace.datasets.dataset import DataError
from tailrace.formats.limits import LARGEST_TEXT, most_unpacked, past_limit

Form = Literal["idx", "npy", "zip", "picture", "libsvm", "table"]

PACKINGS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
FORMS: dict[bytes, Form] = {
    rb"\0\0[\x08-\x0e]": "idx",
    rb"\x93NUMPY": "npy",
    rb"PK\x03\x04": "zip",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\0\0|II\*\0|MM\0\*|RIFF....WEBP": "picture",
    rb"P[1-6]\s+(#|\d+\s+\d)|....ftypavif": "picture",
    rb"(\s*#[^\n]*\n)*\s*([-+.\deE]+\s+)+(qid:\d+ +)?\d+:[-+.\deE]+(\s|\Z)": "libsvm",
}
REFUSALS = {
    rb"\s*\Z": "it is empty",
    rb"(?i)\s*<(!doctype|html|head|\?xml)": "it is an HTML or XML page, as a failed download is",
    rb"version https://git-lfs": "it is a Git LFS pointer; `git lfs pull` fetches the data",
    rb"\x80[\x02-\x05]|\(+(cnumpy|[dl]p\d+\n)": (
        "it is a pickle, and loading one can run any code. If you trust it, convert it; for "
        'mnist.pkl.gz: python -c "import gzip, pickle, numpy; a, _, b = pickle.load(gzip.open('
        "'mnist.pkl.gz'), encoding='latin1'); numpy.savez('mnist.npz', x_train=a[0], "
        'y_train=a[1], x_test=b[0], y_test=b[1])"'
    ),
    rb"....ftyp(hei|mif1)": "it is a HEIC picture: export it as JPEG or PNG",
    rb"\xd0\xcf\x11\xe0": "it is a spreadsheet: save it as CSV",
    rb"PAR1": "it is a Parquet file: save it as CSV",
    rb"\s*(\{\s*\"|\[\s*[\[{])": "it is JSON: save it as CSV",
    rb".{257}ustar": "it is an archive: unpack it first",
    rb"\xff\xfe|\xfe\xff": "it is UTF-16 text: save it as UTF-8",
}


def form_of(path: str) -> Form:
    with unpacked(path) as file:
        start = file.read(1024).removeprefix(b"\xef\xbb\xbf")
    for pattern, form in FORMS.items():
        if re.match(pattern, start, re.DOTALL):
            return form
    for pattern, cause in REFUSALS.items():
        if re.match(pattern, start, re.DOTALL):
            raise DataError(f"{path}: {cause}")
    return "table"


@contextmanager
def unpacked(path: str) -> Iterator[io.BufferedReader]:
    try:
        with open(path, "rb") as file:
            start = file.peek(8)
            unpack = next((how for magic, how in PACKINGS.items() if re.match(magic, start)), None)
            yield io.BufferedReader(_Limited(path, unpack(file))) if unpack else file
    except EOFError:
        raise DataError(f"{path}: it is cut short, as by an unfinished download") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise DataError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


class _Limited(io.RawIOBase):
    """Unpacked text, of which there may be only so much."""

    def __init__(self, path: str, file: io.BufferedIOBase) -> None:
        self._path, self._file = path, file
        self._limit = most_unpacked(os.path.getsize(path), LARGEST_TEXT)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        if self._file.tell() > self._limit:
            raise DataError(f"{self._path}: {past_limit('it', self._limit)}")
        return count
