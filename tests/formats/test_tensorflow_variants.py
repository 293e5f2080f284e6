"""Less usual files that TensorFlow 1.15 reads. The expected values are the ones that it gave."""

import gzip
import zlib

import numpy as np
import pytest
from tensorboard.compat.proto.tensor_pb2 import TensorProto

import tailrace.v1 as tf
from tailrace.formats.checkpoint import open_checkpoint, write_bundle, write_single_file
from tailrace.formats.checkpoint.reader import slice_key
from tailrace.formats.messages import BundleHeaderProto, SavedTensorSlices
from tailrace.formats.records import encode_record
from tailrace.formats.sorted_table import encode_table, read_table
from tailrace.formats.tensors import array_of


def tensor(dtype, size, **values):
    shape = {"dim": [{"size": size}]}
    return TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=shape, **values)


@pytest.mark.parametrize(
    ("message", "values"),
    [
        (tensor(tf.float32, 2, float_val=[1, 2, 3]), [1, 2]),
        (tensor(tf.float32, 4, float_val=[1, 2]), [1, 2, 2, 2]),
        (tensor(tf.uint8, 2, int_val=[-1, 300]), [255, 44]),
        (tensor(tf.float16, 2, half_val=[-17408, 15360]), [-1, 1]),
        (tensor(tf.string, 2, tensor_content=b"\2\1abc"), [b"ab", b"c"]),
        (tensor(tf.string, 2), [b"", b""]),
    ],
)
def test_constants(message, values):
    assert array_of(message).tolist() == values


@pytest.mark.parametrize("size", [3, 5000])
def test_one_value_stands_for_all_through_a_second_saving(size, session):
    graph = tf.GraphDef()
    node = graph.node.add(name="c", op="Const")
    node.attr["value"].tensor.CopyFrom(tensor(tf.float32, size, float_val=[1.5]))
    tf.import_graph_def(graph, name="")
    [again] = tf.import_graph_def(session.graph.as_graph_def(), return_elements=["c:0"])
    variable = tf.Variable(again)
    session.run(variable.initializer)
    changed, constant = session.run([variable.assign_add(np.arange(size, dtype="f4")), again])
    assert (changed.tolist(), constant.tolist()) == ([n + 1.5 for n in range(size)], [1.5] * size)


def test_true_is_always_one():
    assert array_of(tensor(tf.bool, 2, tensor_content=b"\7\0")).tobytes() == b"\1\0"


def test_a_zero_in_the_name_of_a_slice_is_escaped():
    assert slice_key("a\0b", [(0, 1)]) == b"\0a\0\xffb\0\1\1\1\x80\x81"


@pytest.mark.parametrize("version", [{"min_consumer": 2}, {"bad_consumers": [1]}])
def test_a_later_checkpoint_is_refused(version, tmp_path):
    write_bundle(str(tmp_path / "bundle"), {})
    write_single_file(str(tmp_path / "single"), {})
    headers = {
        tmp_path / "bundle.index": BundleHeaderProto(num_shards=1, version=version),
        tmp_path / "single": SavedTensorSlices(meta={"versions": version}),
    }
    for path, header in headers.items():
        assert open_checkpoint(str(path)).tensors == {}
        path.write_bytes(encode_table(read_table(path) | {b"": header.SerializeToString()}))
        with pytest.raises(NotImplementedError, match=rf"{path.name}.*later version"):
            tf.train.NewCheckpointReader(path)


@pytest.mark.parametrize("kind", ["GZIP", "ZLIB"])
def test_compressed_records_are_read_once_they_are_flushed(kind, tmp_path):
    with tf.io.TFRecordWriter(path := tmp_path / "records", kind) as writer:
        assert list(tf.io.tf_record_iterator(path, kind)) == []
        writer.write(b"abc")
        writer.flush()
        assert list(tf.io.tf_record_iterator(path, kind)) == [b"abc"]


@pytest.mark.parametrize(("kind", "pack"), [("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
def test_no_compressed_record_is_lost_in_silence(kind, pack, tmp_path):
    """TensorFlow stops without a word after the first of two joined files, or at a cut."""
    records = [np.random.default_rng(0).bytes(200_000), bytes(3_000_000)]
    path, whole = tmp_path / "records", b"".join(pack(encode_record(x)) for x in records)
    path.write_bytes(whole + bytes(9))
    assert list(tf.io.tf_record_iterator(path, kind)) == records
    for cut in (1, 5, 1000):
        path.write_bytes(whole[:-cut])
        with pytest.raises(tf.errors.DataLossError, match="cut short"):
            list(tf.io.tf_record_iterator(path, kind))
