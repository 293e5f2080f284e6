"""The format before 0.12: one sorted table that holds the values too."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from tailrace.drafts import Drafts, sync_folder, taking_turns

from ..encoding import DamagedFile, check_version
from ..messages import SavedTensorSlices, parse
from ..sorted_table import encode_table, read_table
from ..tensors import Array, Shape, listed_values, shape_of, tensor_message
from .names import remove_bundle, single_files
from .reader import WHOLE, Extents, Reader, Saved, extents_of, slice_key

VERSION = 1


class SingleFileReader(Reader):
    """A sharded checkpoint is several such files, and a tensor's slices may be in any of them."""

    def __init__(self, path: str) -> None:
        self.prefix, self.tensors = path, {}
        self._table: dict[bytes, bytes] = {}
        slices: dict[str, list[Extents]] = {}
        for table in map(read_table, single_files(path)):
            header = parse(SavedTensorSlices, table.get(b"", b""))
            if not header.HasField("meta"):
                raise DamagedFile("it does not list its tensors")
            check_version(header.meta.versions, VERSION)
            self._table |= table
            for x in header.meta.tensor:
                slices.setdefault(x.name, []).extend(extents_of(x.slice))
                self.tensors[x.name] = Saved(x.type, shape_of(x.shape), slices[x.name])

    def _read_piece(self, key: bytes, dtype: np.dtype[Any], shape: Shape) -> Array:
        piece = parse(SavedTensorSlices, self._table.get(key, b""))
        return listed_values(piece.data.data, dtype, shape)


def write_single_file(
    path: str, arrays: Mapping[str, Array], beside: Mapping[str, bytes] | None = None
) -> None:
    header, table = SavedTensorSlices(meta={"versions": {"producer": VERSION}}), {}
    for name, array in arrays.items():
        tensor = tensor_message(array, listed=True)
        whole: dict[str, Any] = {"extent": [{}] * array.ndim}
        header.meta.tensor.add(
            name=name, shape=tensor.tensor_shape, type=tensor.dtype, slice=[whole]
        )
        piece = SavedTensorSlices(data={"name": name, "slice": whole, "data": tensor})
        table[slice_key(name, [(0, WHOLE)] * array.ndim)] = piece.SerializeToString()
    files = {path: encode_table({b"": header.SerializeToString(), **table}), **(beside or {})}
    with taking_turns(os.path.dirname(path)), Drafts() as drafts:
        drafts.publish(*[drafts.write(name, content) for name, content in files.items()])
        remove_bundle(path)  # A reader would prefer it.
    sync_folder(os.path.dirname(path))
