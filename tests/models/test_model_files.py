import dataclasses
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

from tailrace.datasets.dataset import Layout
from tailrace.models import Settings, files, load, save, train


@pytest.fixture(scope="module")
def model(table):
    features, labels, _ = table
    features = np.column_stack([features, labels % 2])
    layout = Layout(4, ("a", "größe", 'say "c"', "soil"), {3: ("clay", "sand")})
    settings = Settings(hidden=(np.int64(20), 3), epochs=2, validation=0.2)
    return train(features, labels, ["<b>", "007", "名"], settings, layout=layout)


@pytest.fixture
def path(model, tmp_path):
    save(model, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_model_comes_back_whole(model, path):
    loaded, rows = load(path), np.array([[1, 4000, np.nan, 1], [0, 7000, 0, 0]])
    np.testing.assert_array_equal(loaded.probabilities(rows), model.probabilities(rows))
    assert loaded.classes == ("<b>", "007", "名")
    assert loaded.preprocessing.layout == model.preprocessing.layout
    assert (loaded.settings, loaded.history) == (model.settings, model.history)


def test_a_cnn_comes_back(bars, tmp_path):
    *data, layout = bars
    model = train(*data, Settings("cnn", channels=(2, 3), hidden=(4,), epochs=1), layout=layout)
    save(model, tmp_path / "cnn")
    found = load(tmp_path / "cnn").probabilities(data[0])
    np.testing.assert_array_equal(found, model.probabilities(data[0]))


def test_other_programs_can_read_the_file(model, path):
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata()["format_version"] == "1"
        np.testing.assert_array_equal(file.get_tensor("layers.1.weights"), model.layers[1].weights)


def test_a_failed_save_leaves_the_old_file(model, path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(OSError, match=r"No space.*model\.safetensors'$"):
        save(dataclasses.replace(model, classes=("a", "b", "c")), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_only_an_ordinary_file_is_replaced(model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="not an ordinary file"):
        save(model, tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a model file"),
        (lambda data: data[:-9], "cut short"),
        (lambda data: pickle.dumps({"weights": [1]}), "not a model file"),
        (lambda data: safetensors.numpy.save({"w": np.ones(2)}), "not a tailrace model"),
        (lambda data: data[:-3] + bytes([data[-3] ^ 1]) + data[-2:], "checksum"),
        (lambda data: data.replace(b"clay", b"play"), "checksum"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(path, spoil, message):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=rf"cannot load .*model\.safetensors: .*{message}"):
        load(path)


def test_a_later_version_is_refused(model, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "VERSION", "2")
        save(model, path)
    with pytest.raises(ValueError, match="format version 2, and this tailrace reads version 1"):
        load(path)


def test_parts_that_do_not_fit_are_refused(model, path):
    save(dataclasses.replace(model, classes=("a", "b")), path)
    with pytest.raises(ValueError, match="parts do not make a model"):
        load(path)


def test_only_the_estimators_import_scikit_learn(path):
    program = (
        "import sys, numpy; from tailrace.models import load, train;"
        "load(sys.argv[1]).probabilities(numpy.zeros((1, 4))); print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, path], text=True) == "False\n"
