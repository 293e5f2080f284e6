"""Small files that ask for far more than a cap allows. Prints what reading each one gave."""

import functools
import gzip
import io
import json
import os
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
import sklearn.datasets  # noqa: F401  So that its import is not counted against a file.
from caps import capped

import tailrace.v1 as tf
from tailrace.datasets.idx import read_idx
from tailrace.datasets.loading import load
from tailrace.formats import sorted_table
from tailrace.formats.checkpoint import write_bundle
from tailrace.formats.encoding import checksum, fixed32, varints
from tailrace.formats.limits import DEEPEST_NESTING
from tailrace.formats.messages import BundleEntryProto
from tailrace.models import files
from tailrace.v1.io.reading import lines

BOMBS = {}


def bomb(make):
    BOMBS[make.__name__] = make


def written(data):
    Path("case").write_bytes(data)
    return "case"


def endless(start, filler=b"\0"):
    """Five gigabytes in five megabytes."""
    return written(gzip.compress(start) + gzip.compress(filler * 2**20) * 5000)


@bomb
def idx():
    return functools.partial(read_idx, endless(b"\0\0\x08\x02" + struct.pack(">II", 5000, 2**20)))


@bomb
def record():
    length = struct.pack("<Q", 2**32)
    path = endless(length + fixed32(checksum(length)))
    return lambda: list(tf.io.tf_record_iterator(path, "GZIP"))


@bomb
def line():
    path = written(gzip.compress(b"a" * 2**20) * 600)
    return lambda: list(lines(path, "GZIP"))


@bomb
def libsvm_text():
    path = written(gzip.compress(b"1 1:1\n") + gzip.compress(b"\n" * 2**20) * 600)
    return lambda: load(path)


@bomb
def table_rows():
    rows = (b"200," * 255 + b"200\n") * 2**10
    return functools.partial(load, written(gzip.compress(rows) * 300))


@bomb
def table_line():
    return functools.partial(load, written(gzip.compress(b"1," * 2**19) * 600))


@bomb
def table_width():
    return functools.partial(load, written(gzip.compress(b"1," * 2**19) * 20))


@bomb
def libsvm_width():
    return functools.partial(load, written(b"0 1:1\n1 2000000000:1\n"))


def npz(shape, size):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member := io.BytesIO(), header)
    with zipfile.ZipFile("case", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", member.getvalue())
        archive.getinfo("x.npy").file_size += size
        np.save(member := io.BytesIO(), np.arange(2))
        archive.writestr("y.npy", member.getvalue())
    return lambda: load("case")


BOMBS["npz_header"] = lambda: npz((2, 2**28), 0)
BOMBS["npz_size"] = lambda: npz((2, 2**30), 2**34)


@bomb
def borrowed_keys():
    block = varints(0, 10**5, 0) + b"k" * 10**5
    block += b"".join(varints(10**5, 4, 0) + fixed32(n) for n in range(10**4)) + fixed32(0)
    index = varints(0, 1, 4) + b"k" + varints(0, len(block)) + fixed32(0)
    framed = [x + b"\0" + fixed32(checksum(x, b"\0")) for x in (block, index)]
    footer = varints(0, 0, len(framed[0]), len(index)).ljust(40, b"\0") + sorted_table.MAGIC
    return functools.partial(tf.train.list_variables, written(b"".join(framed) + footer))


@bomb
def shared_bytes():
    write_bundle("case", {"w": np.zeros(10**5)})
    table = sorted_table.read_table("case.index")
    assert BundleEntryProto.FromString(table[b"w"]).size == 8 * 10**5
    table |= {b"w%d" % n: table[b"w"] for n in range(1000)}
    Path("case.index").write_bytes(sorted_table.encode_table(table))
    return lambda: tf.train.list_variables("case")


def constants(values, size, count):
    message = tf.MetaGraphDef()
    for n in range(count):
        tensor = message.graph_def.node.add(name=f"c{n}", op="Const").attr["value"].tensor
        tensor.dtype, tensor.int_val[:] = tf.int32.as_datatype_enum, values
        tensor.tensor_shape.dim.add(size=size)
    return message


def imported(data):
    path = written(data)

    def read():
        with tf.Graph().as_default() as graph:
            tf.train.import_meta_graph(path)
        assert graph.as_graph_def().ByteSize() < 10**6
        assert "MemoryError" not in str([op.attrs.get("reason") for op in graph.get_operations()])
        return sorted({op.type for op in graph.get_operations()})

    return read


BOMBS["repeated_value"] = lambda: imported(constants([7], 2**30, 9).SerializeToString())
BOMBS["short_lists"] = lambda: imported(constants([1, 2], 2**24, 99).SerializeToString())
BOMBS["nested_text"] = lambda: imported(
    b"graph_def { node { " + b"attr { value { func { " * 9999 + b"} } } " * 9999 + b"} }"
)


@bomb
def endless_lists():
    message = constants([1], 2**28, 1)
    add = message.graph_def.node.add
    add(name="reshape", op="Reshape", input=["c0", "c0"])
    add(name="unpack", op="Unpack", input=["c0"]).attr["num"].i = 2**28
    return imported(message.SerializeToString())


@bomb
def nested_loops():
    message = constants([1], 1, 1)
    for n in range(20_000):
        message.graph_def.node.add(name=f"c{n + 1}", op="Enter", input=[f"c{n}"])
    return imported(message.SerializeToString())


@bomb
def branches_within_the_limit():
    """As TensorFlow writes them, each in the true side of the one before."""
    message = constants([1], 1, 1)
    add = message.graph_def.node.add
    add(name="p", op="Placeholder").attr["dtype"].type = tf.bool.as_datatype_enum
    value, depths = "c0", range(DEEPEST_NESTING)
    for n in depths:
        add(name=f"if{n}/Switch", op="Switch", input=[value, "p"])
        value = f"if{n}/Switch:1"
    for n in reversed(depths):
        value = add(name=f"if{n}/Merge", op="Merge", input=[f"if{n}/Switch", value]).name
    read = imported(message.SerializeToString())
    return lambda: "If" in read()


@bomb
def huge_graph():
    os.truncate(written(b""), 2**31 + 1)
    return lambda: tf.train.import_meta_graph("case")


@bomb
def nested_json():
    metadata, arrays = files._read(
        str(Path(__file__).parents[1] / "models/version_1/mlp.safetensors")
    )
    metadata["classes"] = "[" * 10**6
    metadata["checksum"] = files._checksum(metadata, arrays)
    return functools.partial(files.load, written(safetensors.numpy.save(arrays, metadata)))


def outcome(make):
    for path in Path().iterdir():
        path.unlink()
    read = make()
    try:
        with capped():
            return f"read {read()}"
    except Exception as error:
        return f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    print(json.dumps({name: outcome(make) for name, make in BOMBS.items()}, indent=1))
