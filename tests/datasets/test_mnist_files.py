import gzip
import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tailrace.datasets import mnist


def test_the_shipped_files_are_the_canonical_ones():
    files = [Path(path).read_bytes() for path in mnist.shipped_files().values()]
    assert [hashlib.md5(gzip.decompress(file)).hexdigest() for file in files] == [
        "6bbc9ace898e44ae57da46a324031adb",
        "a25bea736e30d166cdddb491f175f624",
        "2646ac647ad5339dbf082846283269ea",
        "27ae3e4e09519cfbb04c329615203637",
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}-{content}-idx{rank}-ubyte.gz",
        "{split}-{content}.idx{rank}-ubyte",
        "{split}-{content}-idx{rank}-ubyte/{split}-{content}.idx{rank}-ubyte",
        "MNIST/raw/{split}-{content}-idx{rank}-ubyte",
    ],
)
def test_finds_files_under_the_names_that_people_have(tmp_path, write_set, pattern):
    images, labels = write_set(tmp_path, pattern, bytes)
    split = mnist.read_split(mnist.find_files(str(tmp_path)), "test")
    assert_array_equal(split.images, images)
    assert_array_equal(split.labels, labels)


def test_emnist_is_turned_upright_and_its_sets_are_not_mixed(tmp_path, write_set):
    images, _ = write_set(tmp_path, "emnist-digits-{split}-{content}-idx{rank}-ubyte.gz")
    split = mnist.read_split(mnist.find_files(str(tmp_path)), "train")
    assert_array_equal(split.images[5], images[5].T)
    write_set(tmp_path, "emnist-letters-{split}-{content}-idx{rank}-ubyte.gz")
    with pytest.raises(ValueError, match=r"emnist-digits-\*, emnist-letters-\*"):
        mnist.find_files(str(tmp_path))


def test_shipped_files_complete_an_interrupted_download_of_mnist(tmp_path):
    copy = shutil.copy(mnist.shipped_files()["train", "labels"], tmp_path)
    assert mnist.find_files(str(tmp_path)) == mnist.shipped_files() | {("train", "labels"): copy}


def test_shipped_files_do_not_complete_other_data(tmp_path, write_set):
    write_set(tmp_path)
    (tmp_path / "t10k-labels-idx1-ubyte.gz").unlink()
    with pytest.raises(FileNotFoundError, match=r"lacks t10k-labels-idx1-ubyte\.gz.*not MNIST"):
        mnist.find_files(str(tmp_path))


@pytest.mark.parametrize(
    ("labels", "message"),
    [(np.zeros(11), "12 images, but .* 11 labels"), (np.zeros((12, 2, 3)), "does not hold labels")],
)
def test_files_that_do_not_belong_together(tmp_path, write_set, idx_bytes, labels, message):
    write_set(tmp_path)
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(idx_bytes(labels))
    with pytest.raises(ValueError, match=message):
        mnist.read_split(mnist.find_files(str(tmp_path)), "train")
