import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import tailrace.v1 as tf
from tailrace import models
from tailrace.datasets.dataset import Layout

SAVED = Path(__file__).parents[1] / "v1" / "saved"
SHAPES = {
    "mlp": (4, 5),
    "convnet": (4, 6, 6, 2),
    "static_lstm": (4, 2, 2),
    "dynamic_lstm": (4, 3, 2),
    "nested_loops": (4, 3),
}
TABLE = Layout(3, ("year", "island", "mass"), {1: ("Biscoe", "Dream", "Torgersen")})


def lines(outcome):
    assert (outcome.status, outcome.err) == (0, "")
    return [" ".join(line.split()) for line in outcome.out.splitlines()]


def section(listed, title):
    rest = [*listed[listed.index(title) + 1 :], ""]
    return rest[: rest.index("")]


def assert_tensorflows_answer(path, name, x="x:0"):
    runtime = onnxruntime.InferenceSession(path)
    feeds = {x: np.random.RandomState(0).normal(size=SHAPES[name]).astype(np.float32)}
    feeds |= {"lengths:0": np.int32([3, 1, 2, 3])} if name == "dynamic_lstm" else {}
    expected = json.loads((SAVED / name / "answers.json").read_text())["output"]
    assert_allclose(runtime.run(None, feeds)[0], expected, rtol=1e-4)


def classifier(layout, **settings):
    """A model in a file, and rows with a missing cell and a value that training never met."""
    random = np.random.default_rng(0)
    rows = random.integers(0, 256, (30, layout.width)).astype(np.float32)
    if layout.categories:
        rows[:, 0], rows[:, 1] = rows[:, 0] + 1e6, rows[:, 1] % 2
    settings = models.Settings(epochs=1, **settings)
    model = models.train(rows, np.arange(30) % 2, ["no", "yes"], settings, layout=layout)
    models.save(model, "classifier.tailrace")
    rows[0, 0], rows[1, 1], rows[2, 1] = np.nan, np.nan, 2
    return model, rows


@pytest.mark.parametrize("path", ["model", "model.meta", "model.index", "single_file.ckpt"])
def test_inspect_a_checkpoint(command, path):
    listed = lines(command("inspect", SAVED / "mlp" / path))
    assert "dense/kernel float32 [5, 4]" in section(listed, "Variables (120 numbers)")
    assert section(listed, "Inputs") == ["x:0 float32 [?, 5]", "labels:0 int32 [?]"]
    assert section(listed, "Likely outputs") == ["output:0 float32 [?, 3]", "loss:0 float32 []"]


@pytest.mark.parametrize("name", SHAPES)
def test_inspect_finds_the_outputs(command, name):
    listed = lines(command("inspect", SAVED / name / "model"))
    found = {x.split()[0] for x in section(listed, "Likely outputs")}
    assert found - {"rnn/Min:0"} == {"output:0", "loss:0"}  # dynamic_rnn leaves that one unused.


def test_inspect_a_saved_model(command):
    listed = lines(command("inspect", SAVED / "mlp" / "saved_model"))
    assert section(listed, "Tags") == ["serve"]
    assert section(listed, "Signature serving_default") == [
        "input rows x:0 float32 [?, 5]",
        "output scores output:0 float32 [?, 3]",
    ]


def test_inspect_a_folder_of_ours_names_what_cannot_run(command, session):
    x = tf.py_func(abs, [tf.placeholder(tf.float32, name="x")], tf.float32, name="call")
    tf.multiply(x, tf.Variable(2.0, name="w"), name="y")
    tf.global_variables_initializer().run()
    tf.train.Saver().save(session, "run/model", 7)
    listed = lines(command("inspect", "run"))
    assert listed[0] == "run: a checkpoint with its graph"
    assert listed[-1] == "call PyFunc a saved graph may not call Python, or read or write files"


def test_inspect_a_classifier(command):
    classifier(TABLE, model="softmax")
    listed = lines(command("inspect", "classifier.tailrace"))
    assert "layers.0.weights float32 [5, 2]" in listed
    assert "island one of Biscoe, Dream, Torgersen" in section(listed, "Inputs")
    assert listed[-2:] == ["0 no", "1 yes"]


@pytest.mark.parametrize("name", ["inspect", "export"])
@pytest.mark.parametrize("file", ["frozen.pb", "model.meta", "model.index", "single_file.ckpt"])
def test_a_file_that_is_cut_short(command, name, file):
    Path(file).write_bytes((SAVED / "mlp" / file).read_bytes()[:301])
    outcome = command(name, file)
    assert outcome.status == 1
    assert outcome.err.startswith(f"tailrace {name}: {file}: ") and "damaged" in outcome.err


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("absent", "no such file or checkpoint"),
        (".", "holds no SavedModel"),
        (__file__, "no graph"),
    ],
)
def test_a_path_that_is_none_of_these(command, path, problem):
    outcome = command("inspect", path)
    assert outcome.status == 1 and problem in outcome.err


@pytest.mark.parametrize("name", SHAPES)
def test_export_a_frozen_graph(command, name):
    assert lines(command("export", SAVED / name / "frozen.pb"))[0].startswith("Wrote frozen.onnx")
    assert_tensorflows_answer("frozen.onnx", name)


def test_export_a_checkpoint_with_a_value_built_in(command):
    options = "--output", "output", "--set", "training=False", "--out", "net.onnx"
    lines(command("export", SAVED / "convnet" / "model", *options))
    assert_tensorflows_answer("net.onnx", "convnet")


def test_export_a_saved_model_under_its_signatures_names(command):
    listed = lines(command("export", SAVED / "mlp" / "saved_model"))
    assert listed == ["Wrote saved_model.onnx, from rows to scores."]
    assert_tensorflows_answer("saved_model.onnx", "mlp", x="rows")


def test_export_from_the_middle_of_a_graph(command):
    lines(command("export", SAVED / "mlp" / "frozen.pb", "--input", "resources/dense/BiasAdd=1,3"))
    runtime = onnxruntime.InferenceSession("frozen.onnx")
    [scores] = runtime.run(None, {"resources/dense/BiasAdd:0": np.log(np.float32([[1, 2, 5]]))})
    assert_allclose(scores, [[0.125, 0.25, 0.625]], rtol=1e-5)


@pytest.mark.parametrize(
    ("layout", "kind"), [(TABLE, "mlp"), (Layout(36, picture_shape=(6, 6, 1)), "cnn")]
)
def test_export_a_classifier_with_its_preprocessing(command, layout, kind):
    model, rows = classifier(layout, model=kind)
    lines(command("export", "classifier.tailrace"))
    runtime = onnxruntime.InferenceSession("classifier.onnx")
    [probabilities] = runtime.run(["probabilities"], {"features": rows})
    assert_allclose(probabilities, model.probabilities(rows), rtol=1e-4)
    assert json.loads(runtime.get_modelmeta().custom_metadata_map["classes"]) == ["no", "yes"]
    assert "is a classifier" in command("export", "classifier.tailrace", "--output", "y").err


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("mlp/model", "--output, perhaps among output:0, loss:0"),
        ("mlp/model --output absent", "no operation named 'absent'"),
        ("mlp/frozen.pb --input x=a", "a shape is numbers"),
        ("mlp/frozen.pb --set x=one", "a value is a number"),
        ("mlp/frozen.pb --set x=1", "cannot feed a value of shape ()"),
        ("mlp/saved_model --signature other", "among ['serving_default']"),
        ("mlp/model --output output --out mlp/model.index", "exists but is no ONNX file"),
        ("alone.meta --output output", "no checkpoint with their values"),
        ("mlp/saved_model/variables/variables", "holds only variables"),
    ],
)
def test_export_says_what_is_missing(command, arguments, problem):
    shutil.copytree(SAVED / "mlp", "mlp")
    shutil.copy("mlp/model.meta", "alone.meta")
    outcome = command("export", *arguments.split())
    assert outcome.status == 1 and problem in outcome.err
    assert not list(Path().glob("*.onnx"))


def test_export_names_its_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install onnx" in command("export", SAVED / "mlp" / "frozen.pb").err
