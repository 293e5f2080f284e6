"""Reads libsvm's text format: a label, then `index:value` for each feature that is not 0."""

import io
from dataclasses import replace
from typing import IO, Any

import numpy as np

from tailrace.datasets.arrays import rows_from
from tailrace.datasets.dataset import DataError
from tailrace.datasets.files import unpacked
from tailrace.datasets.rows import Request, Rows, labels_from
from tailrace.formats.limits import MOST_FEATURES

# Rows are held dense, so a short file could otherwise ask for any amount of memory.
MOST_CELLS = 2**30


def read_libsvm(path: str, request: Request) -> Rows:
    with unpacked(path) as file:
        content = file.read().removeprefix(b"\xef\xbb\xbf").splitlines()
    lines = [at + 1 for at, line in enumerate(content) if line.partition(b"#")[0].strip()]
    try:
        matrix, values = _parse(content)
    except ValueError:
        raise _first_fault(path, content) from None
    layout, notes = request.layout, []
    # Indices start at 1, but some writers start at 0. A model remembers which in its column names.
    first = int(0 not in matrix.indices)
    if layout and layout.columns and layout.columns[0] in ("0", "1"):
        first = int(layout.columns[0])
    width = layout.width if layout else matrix.shape[1] - first
    if width > MOST_FEATURES or len(values) * width > MOST_CELLS:
        raise DataError(
            f"{path}: {len(values):,} rows of {width:,} features are past the limit of "
            f"{MOST_FEATURES:,} features and {MOST_CELLS:,} cells"
        )
    if ((matrix.indices < first) | (matrix.indices >= first + width)).any():
        notes.append(f"ignored features outside the model's {first} to {first + width - 1}")
    matrix.resize(len(values), first + width)
    rows = rows_from(path, matrix[:, first:].toarray(), labels_from(values, ""), request)
    names = tuple(str(first + at) for at in range(width))
    layout = layout or replace(rows.layout, columns=names)
    return Rows(rows.features, layout, rows.labels, np.array(lines), notes)


def _parse(lines: list[bytes]) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    file: IO[bytes] = io.BytesIO(b"\n".join(lines))
    try:
        matrix, values = load_svmlight_file(file, dtype=np.float32, zero_based=True)
    except OverflowError:
        raise ValueError("an index is too large") from None
    if not np.isfinite(values).all() or np.isinf(matrix.data).any():
        raise ValueError("a number is not finite")
    return matrix, values


def _first_fault(path: str, lines: list[bytes]) -> DataError:
    """The parser does not say where it failed, so halve the lines until one is left."""
    start, stop, cause = 0, len(lines), ""
    while start < stop:
        middle = (start + stop + 1) // 2
        try:
            _parse(lines[start:middle])
            start = middle
        except ValueError as error:
            stop, cause = middle, str(error)
            if stop - start == 1:
                break
    return DataError(f"{path}:{stop}: expected a label, then index:value pairs ({cause})")
