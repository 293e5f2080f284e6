import gzip
import struct

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / "data-cache"
    monkeypatch.setenv("TAILRACE_CACHE", str(folder))
    return folder


@pytest.fixture
def idx_bytes():
    """Encodes an array of bytes as an IDX file."""

    def encode(array):
        header = bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape)
        return header + array.astype(np.uint8).tobytes()

    return encode


@pytest.fixture
def write_set(idx_bytes):
    """Writes a tiny data set under names that follow a pattern, and returns its arrays."""

    def write(folder, pattern="{split}-{content}-idx{rank}-ubyte.gz", pack=gzip.compress):
        images, labels = np.arange(12 * 6).reshape(12, 2, 3), np.arange(12)
        for split in "train", "t10k":
            for content, array in ("images", images), ("labels", labels):
                path = folder / pattern.format(split=split, content=content, rank=array.ndim)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(pack(idx_bytes(array)))
        return images, labels

    return write
