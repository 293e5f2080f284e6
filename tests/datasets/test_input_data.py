"""The literal values are those that TensorFlow 1.15.5 gives."""

import gzip
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tailrace.v1 as tf
from tailrace.datasets.mnist import shipped_files
from tailrace.v1.examples.tutorials.mnist.input_data import DataSet, read_data_sets


def five_rows(**options):
    """Each image's one pixel equals its label."""
    return DataSet(np.arange(5, dtype=np.uint8).reshape(5, 1, 1, 1), np.arange(5), **options)


def batches(data, count, size=3, **options):
    return ["".join(map(str, data.next_batch(size, **options)[1])) for _ in range(count)]


def test_an_absent_folder_gives_the_shipped_digits_and_stays_absent(tmp_path, capsys):
    train, validation, test = read_data_sets(tmp_path / "MNIST_data")
    assert [data.num_examples for data in (train, validation, test)] == [55000, 5000, 10000]
    assert validation.labels[:5].tolist() == [5, 0, 4, 1, 9]
    assert train.labels[:5].tolist() == [7, 3, 4, 6, 1]
    assert train.labels.dtype == np.uint8
    raw = gzip.decompress(Path(shipped_files()["test", "images"]).read_bytes())
    pixels = np.frombuffer(raw, np.uint8, offset=16).reshape(10000, 784)
    assert_array_equal(test.images, pixels * np.float32(1 / 255), strict=True)
    assert capsys.readouterr().out.count("Extracting") == 4
    assert list(tmp_path.iterdir()) == []


def test_options_on_a_folder_with_its_own_files(tmp_path, write_set):
    images, _ = write_set(tmp_path)
    options = {"dtype": tf.uint8, "reshape": False, "validation_size": 2, "one_hot": True}
    data = read_data_sets(tmp_path, source_url="http://example.com/fashion/", **options)
    train = pickle.loads(pickle.dumps(data.train))
    assert_array_equal(train.images, images[2:, :, :, None].astype(np.uint8), strict=True)
    assert_array_equal(train.labels, np.eye(12)[2:], strict=True)
    with pytest.raises(ValueError, match="between 0 and 12"):
        read_data_sets(tmp_path)
    with pytest.raises(TypeError, match="uint8 or float32"):
        read_data_sets(tmp_path, dtype=tf.float64, validation_size=0)


def test_the_digits_never_stand_in_for_another_source(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"example\.com/clothes"):
        read_data_sets(tmp_path, source_url="http://example.com/clothes/")
    with pytest.raises(FileNotFoundError, match="folder's name"):
        read_data_sets(tmp_path / "Fashion_MNIST")
    mirror = "http://yann.lecun.com/exdb/mnist/"
    assert read_data_sets(tmp_path, source_url=mirror).test.num_examples == 10000


def test_fake_data():
    data = read_data_sets("unused", fake_data=True, one_hot=True).train
    assert data.num_examples == 10000
    assert data.next_batch(2, fake_data=True) == ([[1] * 784] * 2, [[1] + [0] * 9] * 2)


def test_batches_wrap_and_an_epoch_counts_only_once_it_is_left():
    data = five_rows()
    seen = [(*batches(data, 1, shuffle=False), data.epochs_completed) for _ in range(6)]
    assert seen == [("012", 0), ("340", 1), ("123", 1), ("401", 2), ("234", 2), ("012", 3)]


def test_a_batch_larger_than_the_data_is_full():
    assert batches(five_rows(), 2, 12, shuffle=False) == ["012340123401", "234012340123"]


def test_impossible_batches():
    with pytest.raises(ValueError, match="cannot take -1 of 5"):
        five_rows().next_batch(-1)
    with pytest.raises(ValueError, match="cannot take 1 of 0"):
        DataSet(np.zeros((0, 4)), [], reshape=False).next_batch(1)


def test_shuffles_use_the_global_generator_and_leave_its_seed_alone():
    np.random.seed(0)
    data = five_rows()
    assert batches(data, 4) == ["201", "342", "104", "314"]
    assert data.labels[:2].tolist() == [1, 4]
    assert_array_equal(np.rint(data.images[:, 0] * 255), data.labels)


def test_a_seed_or_the_graphs_seed_makes_batches_repeatable():
    assert batches(five_rows(seed=1), 4) == ["214", "032", "430", "130"]
    with tf.Graph().as_default():
        tf.set_random_seed(1)
        assert batches(five_rows(), 4) == ["214", "032", "430", "130"]


def test_writes_count_until_a_shuffle_replaces_the_array():
    data = five_rows()
    early = data.labels
    early += 10
    data.next_batch(1)
    early[:] = -1
    data.labels[1:] += 10
    images, labels = data.next_batch(4)
    assert_array_equal(labels, np.rint(images[:, 0] * 255) + 20)


def test_programs_may_replace_the_private_arrays():
    data = five_rows()
    data.next_batch(5)
    kept = data.labels % 2 == 0
    data._images, data._labels = data._images[kept], data._labels[kept]
    data._num_examples, data._index_in_epoch = 3, 0
    images, labels = data.next_batch(6)
    assert sorted(labels) == [0, 0, 2, 2, 4, 4]
    assert_array_equal(np.rint(images[:, 0] * 255), labels)


def test_batches_never_copy_the_whole_set(tmp_path):
    train, _, test = read_data_sets(tmp_path, one_hot=True)
    assert test.images.shape == (10000, 784)
    tracemalloc.start()
    for data in train, test:
        for _ in range(120):
            data.next_batch(500)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23
