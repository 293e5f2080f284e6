import gzip
import re
import struct
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tailrace.datasets.idx import read_idx

PIXELS = np.random.default_rng(0).integers(256, size=(200, 28, 28))


def in_two_members(data):
    return gzip.compress(data[:100]) + gzip.compress(data[100:])


def with_a_flipped_byte(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("name", ["images", "images.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, in_two_members])
def test_the_first_bytes_decide_and_not_the_suffix(tmp_path, idx_bytes, name, pack):
    (tmp_path / name).write_bytes(pack(idx_bytes(PIXELS)))
    assert_array_equal(read_idx(tmp_path / name), PIXELS)


def test_wider_elements_are_big_endian(tmp_path):
    (tmp_path / "floats").write_bytes(b"\0\0\x0d\x01" + struct.pack(">Iff", 2, 1.5, -2))
    assert read_idx(tmp_path / "floats").tolist() == [1.5, -2]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: b"\n<!DOCTYPE html><title>403</title>", "HTML"),
        (lambda data: gzip.compress(b"<html>"), "HTML"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (lambda data: b"PK\x03\x04", "not an IDX file"),
        (lambda data: data[:10], "inside its header"),
        (lambda data: data[:-1], "promises 156,800 bytes .* only 156,799"),
        (lambda data: data + b"\0", "too long"),
        (lambda data: gzip.compress(data)[:2], "cut short"),
        (lambda data: gzip.compress(data)[:-4], "cut short"),
        (lambda data: gzip.compress(data)[:5000], "cut short"),
        (lambda data: with_a_flipped_byte(gzip.compress(data)), "damaged"),
    ],
)
def test_damage_is_named_even_after_the_whole_file_was_cached(tmp_path, idx_bytes, damage, cause):
    path = tmp_path / "images.gz"
    path.write_bytes(gzip.compress(idx_bytes(PIXELS)))
    read_idx(path)
    path.write_bytes(damage(idx_bytes(PIXELS)))
    with pytest.raises(ValueError, match=f"{re.escape(str(path))}: .*{cause}"):
        read_idx(path)


@pytest.mark.parametrize(("promised", "present"), [(2**32 - 1, 10), (10, 2**25)])
def test_a_lying_header_takes_little_memory(tmp_path, promised, present):
    data = b"\0\0\x08\x01" + struct.pack(">I", promised) + bytes(present)
    (tmp_path / "labels").write_bytes(gzip.compress(data, 1))
    tracemalloc.start()
    with pytest.raises(ValueError, match="header promises"):
        read_idx(tmp_path / "labels")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23


def test_the_unpacked_copy_follows_the_content_and_may_be_damaged(tmp_path, idx_bytes, monkeypatch):
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "images.gz"
    for pixels in PIXELS, PIXELS, 255 - PIXELS:
        path.write_bytes(gzip.compress(idx_bytes(pixels), mtime=0))
        assert_array_equal(read_idx(path), pixels)
    entries = list((tmp_path / "cache").iterdir())
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(with_a_flipped_byte(entry.read_bytes()))
    assert_array_equal(read_idx(path), 255 - PIXELS)
