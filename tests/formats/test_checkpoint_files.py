"""The checkpoint formats, against files that TensorFlow 1.15 wrote."""

import errno
import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import cramjam
import numpy as np
import pytest

from tailrace.formats import sorted_table
from tailrace.formats.checkpoint import open_checkpoint, write_bundle, write_single_file
from tailrace.formats.encoding import DamagedFile, checksum, fixed32, varints
from tailrace.formats.messages import BundleEntryProto
from tailrace.formats.sorted_table import encode_table, read_table

RECORDER = runpy.run_path(str(Path(__file__).parents[1] / "v1/recorded/record_checkpoints.py"))
RECORDED, VALUES = RECORDER["FOLDER"], RECORDER["values"]()
OLD, NEW = {"w": np.zeros(3)}, {"w": np.ones(5000), "b": np.ones(2)}


@pytest.fixture(autouse=True)
def among_copies(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RECORDED, tmp_path / "copies"))


def described(arrays):
    return {name: (x.dtype, x.shape, x.tolist()) for name, x in arrays.items()}


def contents(path):
    reader = open_checkpoint(path)
    return described({name: reader.read(name) for name in reader.tensors})


WHOLE_FILES = sorted(x for x in os.listdir(RECORDED) if x != "checkpoint" and "d-0" not in x)


@pytest.mark.parametrize("path", [*WHOLE_FILES, "plain", "single_file_sharded-?????-of-00002"])
def test_reads_what_tensorflow_wrote(path):
    assert contents(path) == described(VALUES)


def test_writes_the_data_and_the_entries_that_tensorflow_does():
    write_bundle("ours", VALUES)
    data = "{}.data-00000-of-00001".format
    assert Path(data("ours")).read_bytes() == Path(data("plain")).read_bytes()
    assert read_table("ours.index") == read_table("plain.index")


def test_a_single_file_replaces_a_bundle():
    write_bundle("ours", OLD)
    write_single_file("ours", VALUES)
    assert contents("ours") == described(VALUES)
    assert read_table("ours").keys() == read_table("single_file").keys()


def test_an_index_may_have_many_blocks(monkeypatch):
    monkeypatch.setattr(sorted_table, "BLOCK_SIZE", 50)
    write_bundle("ours", VALUES)
    assert os.path.getsize("ours.index") > os.path.getsize("plain.index") + 200
    assert contents("ours") == described(VALUES)


def write_compressed_table(block):
    def framed(data, kind):
        return data + kind + fixed32(checksum(data, kind))

    first, handle = framed(block, b"\1"), varints(0, len(block))
    index = varints(0, 1, len(handle)) + b"k" + handle + fixed32(0) + fixed32(1)
    footer = varints(0, 0, len(first), len(index)).ljust(40, b"\0") + sorted_table.MAGIC
    Path("table").write_bytes(first + framed(index, b"\0") + footer)


def test_a_block_may_be_compressed():
    block = varints(0, 1, 99) + b"k" + b"v" * 99 + fixed32(0) + fixed32(1)
    write_compressed_table(bytes(cramjam.snappy.compress_raw(block)))
    assert read_table("table") == {b"k": b"v" * 99}
    for false_length in (9, 2**32 - 1):
        write_compressed_table(varints(false_length) + b"abc")
        with pytest.raises(DamagedFile):
            read_table("table")


@pytest.mark.parametrize("name", ["sharded.index", "plain.data-00000-of-00001", "single_file"])
def test_damage_is_reported_or_is_harmless(name):
    whole, reported = Path(name).read_bytes(), 0
    places = [*range(0, len(whole), 17), *range(len(whole) - 48, len(whole))]
    for place in places:
        flipped = whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]
        for damaged in (flipped, whole[:place]):
            Path(name).write_bytes(damaged)
            try:
                assert contents(name) == described(VALUES)
            except DamagedFile:
                reported += 1
    assert reported > 2 * len(places) - 48  # Nothing reads the padding of the footer.


@pytest.mark.parametrize("name", [b"long", b"words", b"numbers/int8"])
@pytest.mark.parametrize("dims", [[2**40, 2], [2**62, 2**62, 0], [-1, 2], [1] * 99])
def test_a_false_shape_allocates_nothing(name, dims):
    table = read_table("sharded.index")
    entry = BundleEntryProto.FromString(table[name])
    entry.shape.CopyFrom(type(entry.shape)(dim=[{"size": x} for x in dims]))
    Path("sharded.index").write_bytes(encode_table(table | {name: entry.SerializeToString()}))
    with pytest.raises(DamagedFile):
        contents("sharded")


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("prefix", ["plain", "sharded"])
def test_the_checkpoint_is_whole_at_every_moment(prefix, has_links, monkeypatch):
    seen = []

    def watched(change):
        def call(*paths):
            seen.append(contents(prefix))
            change(*paths)
            seen.append(contents(prefix))

        return call

    def refuse(*_):
        raise OSError(errno.EPERM, "no hard links here")

    monkeypatch.setattr(os, "replace", watched(os.replace))
    monkeypatch.setattr(os, "remove", watched(os.remove))
    monkeypatch.setattr(os, "link", watched(os.link) if has_links else refuse)
    write_bundle(prefix, NEW)
    old, new = described(VALUES), described(NEW)
    assert seen[0] == old
    assert seen == [old] * seen.count(old) + [new] * seen.count(new)
    files = sorted(map(str, Path().glob(f"{prefix}*")))
    assert files == [f"{prefix}.data-00000-of-00001", f"{prefix}.index"]


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a limit on the size of files")
@pytest.mark.parametrize("reaction", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_failed_save_leaves_the_previous_checkpoint(reaction):
    write_bundle("ours", OLD)
    before = sorted(os.listdir())
    script = f"""if True:
        import resource, signal, numpy
        from tailrace.formats.checkpoint import write_bundle
        signal.signal(signal.SIGXFSZ, signal.{reaction})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        write_bundle("ours", dict(w=numpy.ones(5000)))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.returncode == (1 if reaction == "SIG_IGN" else -signal.SIGXFSZ)
    assert contents("ours") == described(OLD)
    assert (sorted(os.listdir()) == before) == (reaction == "SIG_IGN")
    write_bundle("ours", NEW)
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("step", [1, -1, 7])
def test_tensors_small_and_large_are_read_in_any_order_and_share_no_memory(step):
    random = np.random.default_rng(0)
    sizes = [0, 1, 65_535, 1, 65_536, 65_537, 0, *random.integers(30_000, size=23)]
    arrays = {f"{n:02}": random.integers(256, size=x, dtype="u1") for n, x in enumerate(sizes)}
    write_bundle("mixed", arrays)
    reader = open_checkpoint("mixed")
    for name in (f"{turn // 2 * step % 30:02}" for turn in range(60)):
        np.testing.assert_array_equal(found := reader.read(name), arrays[name])
        found += 1
