import gzip
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tailrace.datasets.dataset import DataError
from tailrace.datasets.loading import load, load_like, read_inputs
from tailrace.datasets.preprocessing import Preprocessing

PICTURES = np.random.default_rng(0).integers(0, 256, (12, 5, 6), dtype=np.uint8)
ROWS = PICTURES.reshape(12, -1)
LABELS = np.arange(12) % 3


def test_mnist_is_built_in():
    data = load("mnist")
    assert data.features.shape == (60000, 784)
    assert list(data.labels[:5]) == [5, 0, 4, 1, 9]
    assert list(data.test.labels[:5]) == [7, 2, 1, 0, 4]
    assert (data.layout.drawings, data.layout.drawing_span) == (True, 20 / 28)
    scaled = Preprocessing.fit(data.features, data.layout).transform(data.features[:9])
    assert_allclose(scaled, data.features[:9] / 255, rtol=1e-6)
    assert len(load_like("mnist", data.layout, data.classes).labels) == 10000


def test_blobs_and_circles():
    circles, blobs = load("circles"), load("blobs")
    assert (circles.labels == (np.hypot(*circles.features.T) < 0.75)).mean() > 0.99
    centres = np.array([blobs.features[blobs.labels == k].mean(axis=0) for k in range(3)])
    nearest = np.square(blobs.features[:, None] - centres).sum(axis=2).argmin(axis=1)
    assert (nearest == blobs.labels).mean() > 0.97


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}-{content}.idx{rank}-ubyte",
        "MNIST/raw/{split}-{content}-idx{rank}-ubyte.gz",
        "{split}-{content}-idx{rank}-ubyte/{split}-{content}-idx{rank}-ubyte",
    ],
)
def test_idx_by_folder_or_by_file(tmp_path, write_set, pattern):
    images, labels = write_set(tmp_path, pattern)
    for source in tmp_path, tmp_path / pattern.format(split="train", content="images", rank=3):
        data = load(source)
        assert data.layout.picture_shape == (2, 3, 1)
        assert_array_equal(data.features, images.reshape(12, 6))
        assert_array_equal(data.test.labels, labels)


def test_emnist_is_turned_upright_and_its_letters_named(tmp_path, idx_bytes):
    (tmp_path / "emnist-letters-train-images-idx3-ubyte").write_bytes(idx_bytes(PICTURES))
    (tmp_path / "emnist-letters-train-labels-idx1-ubyte").write_bytes(idx_bytes(LABELS + 1))
    data = load(tmp_path)
    assert (data.classes, data.test) == (("A", "B", "C"), None)
    assert_array_equal(data.features.reshape(12, 6, 5), PICTURES.transpose(0, 2, 1))


def test_the_shipped_digits_never_stand_in_for_a_folder(tmp_path):
    with pytest.raises(DataError, match="empty"):
        load(tmp_path)
    with pytest.raises(DataError, match="no such file"):
        load(tmp_path / "absent")


@pytest.mark.parametrize("x", [PICTURES, PICTURES[..., None], PICTURES[:, None], PICTURES / 255])
@pytest.mark.parametrize("y", [LABELS, LABELS[:, None] * 1.0, np.eye(3)[LABELS]])
def test_npz(tmp_path, x, y):
    np.savez(tmp_path / "a.npz", x_train=x, y_train=y, x_test=x[:4], y_test=y[:4])
    data = load(tmp_path / "a.npz")
    assert (data.classes, data.layout.picture_shape) == (("0", "1", "2"), (5, 6, 1))
    preprocessing = Preprocessing.fit(data.features, data.layout)
    assert_allclose(preprocessing.transform(data.features), ROWS / 255, rtol=1e-6)
    assert_allclose(preprocessing.transform(data.test.features), ROWS[:4] / 255, rtol=1e-6)
    assert_array_equal(data.labels, LABELS)


@pytest.mark.parametrize(
    "names", [("x", "y"), ("X_train", "y_train"), ("trainX", "trainY"), ("my_images", "my_labels")]
)
def test_a_pair_of_arrays(tmp_path, names):
    np.save(tmp_path / names[0], ROWS)
    np.save(tmp_path / names[1], np.array(["b", "a", "c"])[LABELS])
    np.savez(tmp_path / "both", **{names[0]: ROWS, names[1]: np.array(["b", "a", "c"])[LABELS]})
    for source in "", f"{names[0]}.npy", f"{names[1]}.npy", "both.npz":
        data = load(tmp_path / source)
        assert_array_equal(data.features, ROWS)
        assert [data.classes[code] for code in data.labels[:3]] == ["b", "a", "c"]


def test_arrays_to_classify_take_the_models_scale(tmp_path):
    np.savez(tmp_path / "a", x=PICTURES, y=LABELS)
    np.save(tmp_path / "one", PICTURES[3] / 255)
    inputs = read_inputs([tmp_path / "one.npy"], load(tmp_path / "a.npz").layout)
    assert_allclose(inputs.features, ROWS[3:4], rtol=1e-5)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": ROWS, "y": LABELS[:5]}, "12 rows, but 5 labels"),
        ({"x": ROWS}, "no labels"),
        ({"a": ROWS, "b": LABELS}, "cannot tell features from labels among a, b"),
        ({"x": ROWS, "y": LABELS.astype(object)}, "pickled objects"),
        ({"x": ROWS, "y": np.ones((12, 2))}, "row 1 is neither one label nor one-hot"),
        ({"x": np.where(LABELS == 2, np.inf, 0), "y": LABELS}, "row 3 holds an infinite"),
    ],
)
def test_bad_arrays(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DataError, match=message):
        load(tmp_path / "a.npz")


def test_a_pickle_is_refused_with_a_way_to_convert_it(tmp_path):
    (tmp_path / "mnist.pkl.gz").write_bytes(gzip.compress(pickle.dumps([(ROWS, LABELS)] * 3, 2)))
    with pytest.raises(DataError, match=r"pickle.*numpy\.savez"):
        load(tmp_path / "mnist.pkl.gz")
