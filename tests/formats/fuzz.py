"""Feeds spoiled files to each reader, under a cap on memory and time.

    python tests/formats/fuzz.py CASES [FIRST_SEED] [TARGET...]

A target writes a file named "case", and gives a function that reads it as a user would. That must
return, or raise the documented kind of error with that name in its message.
"""

import collections
import gzip
import io
import json
import os
import random
import re
import shutil
import struct
import sys
import tempfile
import traceback
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np
import safetensors.numpy
from caps import TooSlow, capped
from google.protobuf import text_format
from mutations import number, spoil_message, spoiled, spoiled_json

import tailrace.v1 as tf
from tailrace.datasets.dataset import DataError
from tailrace.datasets.idx import read_idx
from tailrace.datasets.loading import load
from tailrace.formats import messages, sorted_table
from tailrace.formats.encoding import checksum, fixed32
from tailrace.formats.records import encode_record
from tailrace.models import files

TESTS = Path(__file__).parents[1]
CHECKPOINTS, GRAPHS = TESTS / "v1/recorded/checkpoints", TESTS / "v1/saved"
DAMAGED = (tf.errors.DataLossError, tf.errors.NotFoundError, NotImplementedError)
TARGETS = {}


def target(*errors):
    return lambda make: TARGETS.setdefault(make.__name__, (make, errors))


def sometimes(random, data):
    return spoiled(random, data) if random.random() < 0.5 else data


def packed(random, data, pack=lambda data: gzip.compress(data, mtime=0)):
    """Damage within the packing, where its checksum cannot tell, or to the packing."""
    return random.choice([pack(spoiled(random, data)), spoiled(random, pack(data))])


@target(ValueError)
def idx(random):
    shape = [random.choice([2, 2, 0, number(random) % 2**32]) for _ in range(random.randrange(4))]
    shape += random.choice([[], [], [1] * 70])
    header = bytes([0, 0, random.choice([8, 8, 11, 14]), len(shape)])
    data = header + struct.pack(f">{len(shape)}I", *shape) + bytes(random.choice([0, 2, 4, 8]))
    Path("case").write_bytes(random.choice([sometimes(random, data), packed(random, data)]))
    return lambda: read_idx("case")


def read_checkpoint():
    reader = tf.train.NewCheckpointReader("case")
    for name in reader.get_variable_to_shape_map():
        reader.get_tensor(name)
    reader.debug_string()


def write_table(random, path, source, message_class):
    table = sorted_table.read_table(source)
    key = random.choice(sorted(table))
    match random.randrange(4):
        case 0:
            data = spoiled(random, source.read_bytes())
        case 1:  # The first block is spoiled, and then given its right checksum.
            data = sorted_table.encode_table(table)
            size = len(sorted_table._encode_block(sorted(table.items())))
            block = spoiled(random, data[:size]).ljust(size, b"\0")[:size] + random.choice(
                [b"\0", b"\0", b"\0", b"\1"]
            )
            data = block + fixed32(checksum(block)) + data[size + 5 :]
        case _:
            message = spoil_message(random, message_class(key).FromString(table[key]))
            data = sorted_table.encode_table(table | {key: message.SerializeToString()})
    Path(path).write_bytes(data)


@target(*DAMAGED)
def bundle(random):
    def kind(key):
        return messages.BundleEntryProto if key else messages.BundleHeaderProto

    write_table(random, "case.index", CHECKPOINTS / "sharded.index", kind)
    for file in sorted(CHECKPOINTS.glob("sharded.data*")):
        data = file.read_bytes()
        Path(f"case{file.suffix}").write_bytes(
            spoiled(random, data) if random.random() < 0.1 else data
        )
    return read_checkpoint


@target(*DAMAGED)
def single_file(random):
    source = CHECKPOINTS / "single_file_partitioned"
    write_table(random, "case", source, lambda key: messages.SavedTensorSlices)
    return read_checkpoint


@target(*DAMAGED)
def checkpoint_list(random):
    Path("case").write_bytes(spoiled(random, (CHECKPOINTS / "checkpoint").read_bytes()))
    return lambda: tf.train.latest_checkpoint(".", "case")


def records_of(random, contents):
    """Lengths may be false, under checksums that are right."""
    length = struct.pack("<Q", number(random) % 2**64)
    false = length + fixed32(checksum(length)) + b"short"
    return b"".join(map(encode_record, contents)) + random.choice([b"", b"", false])


@target(*DAMAGED)
def records(random):
    data = records_of(random, [random.randbytes(size) for size in (5, 0, 300)])
    kind = random.choice(["", "GZIP", "ZLIB"])
    choices = {"": sometimes(random, data), "GZIP": packed(random, data)}
    Path("case").write_bytes(choices.get(kind, packed(random, data, zlib.compress)))
    return lambda: list(tf.io.tf_record_iterator("case", kind))


@target(*DAMAGED)
def events(random):
    event = tf.Event(step=3, summary={"value": [{"tag": "loss", "histo": {"bucket": [1, 2]}}]})
    content = sometimes(random, spoil_message(random, event).SerializeToString())
    Path("case").write_bytes(sometimes(random, records_of(random, [content] * 2)))
    return lambda: list(tf.train.summary_iterator("case"))


def own_graph():
    """With operations whose attributes are JSON."""
    with tf.Graph().as_default():
        x, weights = tf.placeholder(tf.float32, [None, 2]), tf.Variable([[1.0], [2.0]])
        y = tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), [0, x])[1]
        y = tf.cond(y[0, 0] > 0, lambda: tf.nn.dropout(y, 0.5), lambda: y)
        tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(tf.matmul(y, weights)))
        return tf.train.Saver().export_meta_graph()


OWN_GRAPH = own_graph().SerializeToString()


@target(OSError, ValueError)
def graph(random):
    name = random.choice(["mlp", "convnet", "nested_loops", "dynamic_lstm"])
    message = tf.MetaGraphDef.FromString(OWN_GRAPH)
    match random.randrange(8):
        case 0:
            message.ParseFromString((GRAPHS / "mlp/model.meta").read_bytes())
        case 1 | 2 | 3:
            message.Clear()
            message.graph_def.ParseFromString((GRAPHS / name / "frozen.pb").read_bytes())
    for node in message.graph_def.node:
        if "_tailrace" in node.attr and random.random() < 0.1:
            described = spoiled_json(random, json.loads(node.attr["_tailrace"].s))
            node.attr["_tailrace"].s = json.dumps(described).encode()
    match random.randrange(12):
        case 0:
            data = spoiled(random, message.SerializeToString(deterministic=True))
        case 1:
            data = spoiled(
                random, text_format.MessageToBytes(tf.MetaGraphDef.FromString(OWN_GRAPH))
            )
        case _:
            data = spoil_message(random, message).SerializeToString()
    Path("case").write_bytes(data)

    def read():
        with tf.Graph().as_default() as imported:
            tf.train.import_meta_graph("case")
        for op in imported.get_operations():  # An import turns a node's fault into a stand-in.
            if op.type == "Unavailable" and re.search(
                "to allocate|MemoryError", op.attrs["reason"]
            ):
                raise MemoryError(op.attrs["reason"])

    return read


@target(OSError, RuntimeError, ValueError, tf.OpError, NotImplementedError)
def saved_model(random):
    file = Path(shutil.copytree(GRAPHS / "mlp/saved_model", "case"), "saved_model.pb")
    message = spoil_message(random, messages.SavedModel.FromString(file.read_bytes()))
    file.write_bytes(message.SerializeToString())
    return lambda: tf.saved_model.loader.load(tf.Session(graph=tf.Graph()), ["serve"], "case")


@target(ValueError)
def model_file(random):
    source = TESTS / f"models/version_1/{random.choice(['softmax', 'mlp', 'cnn'])}.safetensors"
    metadata, arrays = files._read(str(source))
    part = random.choice(["classes", "preprocessing", "preprocessing", "settings", "history"])
    name = random.choice(sorted(arrays))
    match way := random.randrange(6):
        case 0:
            metadata[part] = spoiled(random, metadata[part].encode()).decode(errors="replace")
        case 1:
            array, dtype = arrays[name], random.choice(["bool", "int8", "float16", "complex64"])
            others = [array.astype(dtype), array[1:], array.ravel(), np.zeros((0, 2**40))]
            arrays[name] = random.choice(others)
        case 2 | 3 | 4:
            metadata[part] = json.dumps(spoiled_json(random, json.loads(metadata[part])))
    metadata["checksum"] = files._checksum(metadata, arrays)
    data = safetensors.numpy.save(arrays, metadata)
    Path("case").write_bytes(spoiled(random, source.read_bytes()) if way == 5 else data)

    def read():
        model = files.load("case")
        assert len(model.preprocessing.names) == model.preprocessing.width
        model.probabilities(np.zeros((2, model.preprocessing.layout.width)))

    return read


@target(DataError)
def libsvm(random):
    data = b"".join(b"%d 1:0.5 %d:-2e1 # note\n" % (row % 2, row + 2) for row in range(6))
    data += random.choice([b"", b"1 %d:1\n" % number(random)])
    Path("case").write_bytes(random.choice([sometimes(random, data), packed(random, data)]))
    return lambda: load("case")


def npy_bytes(random, array, is_spoiled):
    header = np.lib.format.header_data_from_array_1_0(array)
    if is_spoiled and random.random() < 0.6:
        kinds = ["O", "V0", "S0", "U1", ">f2", "<c8", "<M8[s]", "(9999,9999)f8", [("a", "f4")], 5]
        shape = tuple(random.choice([*array.shape, number(random)]) for _ in range(array.ndim))
        header |= random.choice([{"descr": random.choice(kinds)}, {"shape": shape}])
        is_spoiled = False
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, header)
    data = file.getvalue() + array.tobytes()
    return spoiled(random, data) if is_spoiled else data


def arrays_of(random):
    arrays, chosen = {"x": np.eye(6, 4), "y": np.arange(6) % 2}, random.choice("xxy-")
    return {f"{name}.npy": npy_bytes(random, x, name == chosen) for name, x in arrays.items()}


@target(DataError)
def npy(random):
    os.mkdir("case")
    for name, data in arrays_of(random).items():
        Path("case", name).write_bytes(data)
    return lambda: load("case")


@target(DataError)
def npz(random):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in arrays_of(random).items():
            archive.writestr(zipfile.ZipInfo(name), data, random.choice([0, 8]))
    Path("case").write_bytes(sometimes(random, file.getvalue()))
    return lambda: load("case")


def outcome(name, seed):
    make, errors = TARGETS[name]
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    read = make(random.Random(f"{name} {seed}"))
    try:
        with capped():
            read()
    except (Exception, TooSlow) as error:
        text = str(error)
        if isinstance(error, errors) and "case" in text and "not enough memory" not in text:
            return "refused"
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        where = " ".join(f"{os.path.basename(x.filename)}:{x.lineno}" for x in frames)
        print(name, seed, where, repr(error)[:200], file=sys.stderr)
        return "faults"
    return "read"


def main(cases, first=0, *names):
    import sklearn.datasets  # noqa: F401  So that its import is not counted against a case.

    warnings.simplefilter("ignore")
    seeds = range(int(first), int(first) + int(cases))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        counts = {x: collections.Counter(outcome(x, n) for n in seeds) for x in names or TARGETS}
    print(json.dumps(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
