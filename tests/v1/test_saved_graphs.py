"""Graphs that TensorFlow 1.15 saved, and those that tailrace saved, run again after an import."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from saved.networks import NETWORKS, feeds_for, observe

import tailrace.v1 as tf

SAVED = Path(__file__).parent / "saved"


def assert_answers(name, **found):
    expected = json.loads((SAVED / name / "answers.json").read_text())
    for key, value in found.items():
        assert_allclose(value, expected[key], rtol=1e-4, atol=1e-6, err_msg=key)


def restore(session, prefix):
    saver = tf.train.import_meta_graph(f"{prefix}.meta")
    saver.restore(session, prefix)
    return saver


def frozen(name):
    return tf.GraphDef.FromString((SAVED / name / "frozen.pb").read_bytes())


@pytest.mark.parametrize("name", sorted(NETWORKS.keys() - {"dynamic_lstm"}))
def test_tensorflows_checkpoint_gives_its_outputs_and_trains_on(session, name):
    restore(session, SAVED / name / "model")
    assert_answers(name, **observe(session))
    assert tf.train.get_global_step().eval() == 5


def test_tensorflows_gradient_of_a_loop_is_refused_but_a_new_one_trains(session):
    restore(session, SAVED / "dynamic_lstm" / "model")
    feeds = feeds_for(session.graph)
    output, loss = session.run(["output:0", "loss:0"], feeds)
    with pytest.raises(tf.errors.UnimplementedError, match=r"gradient of a loop.*call minimize"):
        session.run("train", feeds)
    step = tf.train.GradientDescentOptimizer(0.5).minimize(session.graph.as_graph_element("loss:0"))
    for _ in range(2):
        step.run(feeds)
    assert_answers("dynamic_lstm", output=output, loss=loss, trained=session.run("output:0", feeds))


@pytest.mark.parametrize("name", NETWORKS)
def test_tensorflows_frozen_graph_gives_its_outputs(session, name):
    [output] = tf.import_graph_def(frozen(name), return_elements=["output:0"])
    assert (output.name, output.shape[1]) == ("import/output:0", 3)
    assert_answers(name, output=output.eval(feeds_for(session.graph, scope="import/")))


def test_tensorflows_way_to_dilate_a_convolution(session):
    """It moves every second pixel into a picture of its own, and back after a plain convolution."""
    random = np.random.default_rng(0)
    x, filter = (tf.constant(random.normal(size=x)) for x in [(2, 5, 4, 1), (2, 2, 1, 3)])
    tf.constant([2, 2], name="blocks"), tf.constant([[0, 1], [0, 0]], name="margins")
    graph_def = session.graph_def
    graph_def.node.add(name="a", op="SpaceToBatchND", input=[x.name, "blocks", "margins"])
    plain = graph_def.node.add(name="b", op="Conv2D", input=["a", filter.name])
    plain.attr["strides"].list.i[:], plain.attr["padding"].s = [1] * 4, b"VALID"
    graph_def.node.add(name="c", op="BatchToSpaceND", input=["b", "blocks", "margins"])
    [y] = tf.import_graph_def(graph_def, return_elements=["c:0"])
    assert_allclose(y.eval(), tf.nn.atrous_conv2d(x, filter, 2, "VALID").eval())


def test_a_single_file_checkpoint(session):
    restore(session, SAVED / "mlp" / "single_file.ckpt")
    assert_answers("mlp", **observe(session))


def test_tensorflows_saved_model(session):
    message = tf.saved_model.loader.load(session, ["serve"], SAVED / "mlp" / "saved_model")
    signature = message.signature_def["serving_default"]
    feeds = {signature.inputs["rows"].name: feeds_for(session.graph)["x:0"]}
    assert_answers("mlp", output=session.run(signature.outputs["scores"].name, feeds))
    with pytest.raises(RuntimeError, match=r"tags \['train'\], only \['serve'\]"):
        tf.saved_model.load(session, ["train"], SAVED / "mlp" / "saved_model")


def test_collections_and_variables_come_back(session):
    restore(session, SAVED / "mlp" / "model")
    names = ["dense/kernel:0", "dense/bias:0", "resources/dense/kernel:0", "resources/dense/bias:0"]
    assert [x.name for x in tf.trainable_variables()] == names
    assert set(tf.trainable_variables()) < set(tf.global_variables())
    assert tf.get_collection("outputs") == [session.graph.get_tensor_by_name("output:0")]
    bias = tf.trainable_variables()[1]
    assert bias.eval().any()
    tf.global_variables_initializer().run()
    assert not bias.eval().any()


@pytest.mark.parametrize("name", NETWORKS)
def test_training_continues_from_our_own_files(session, name, tmp_path):
    NETWORKS[name](tf)
    tf.global_variables_initializer().run()
    session.run("train", feeds_for(session.graph, training=True))
    prefix = tf.train.Saver().save(session, tmp_path / "first")
    expected = observe(session)
    with tf.Session(graph=tf.Graph()) as second:
        prefix = restore(second, prefix).save(second, tmp_path / "second")
        assert second.graph.version == session.graph.version
    with tf.Session(graph=tf.Graph()) as third:
        restore(third, prefix)
        for key, value in observe(third).items():
            assert_allclose(value, expected[key], rtol=1e-5, err_msg=key)


def test_what_tensorflow_wrote_survives_being_saved_again(session, tmp_path):
    prefix = restore(session, SAVED / "convnet" / "model").save(session, tmp_path / "again")
    with tf.Session(graph=tf.Graph()) as second:
        restore(second, prefix)
        assert_answers("convnet", **observe(second))


@pytest.mark.parametrize("name", NETWORKS)
def test_freezing_our_own_graph(session, name):
    NETWORKS[name](tf)
    tf.global_variables_initializer().run()
    expected = session.run("output:0", feeds_for(session.graph))
    graph_def = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["output"])
    assert not {"VariableV2", "Gradient"} & {node.op for node in graph_def.node}
    with tf.Session(graph=tf.Graph()) as second:
        tf.import_graph_def(graph_def, name="")
        assert_allclose(second.run("output:0", feeds_for(second.graph)), expected, rtol=1e-5)


def test_freezing_names_an_output_that_is_not_there(session):
    tf.constant(1, name="one")
    with pytest.raises(AssertionError, match="one:0 is not in graph: name a node"):
        tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["one:0"])


def test_input_map_joins_a_frozen_graph_to_new_operations(session):
    x = tf.placeholder(tf.float32, [None, 5])
    output, op = tf.import_graph_def(frozen("mlp"), {"x": x / 2}, ["output:0", "output"], "net")
    [slope] = tf.gradients(output[:, 0], x)
    feeds = {x: feeds_for(session.graph, scope="net/")["net/x:0"] * 2}
    assert op is output.op
    assert_answers("mlp", output=output.eval(feeds))
    assert slope.eval(feeds).any()


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"return_elements": ["absent:0"]}, "has no 'absent:0'"),
        ({"return_elements": ["output:1"]}, "has no 'output:1'"),
        ({"input_map": {"absent:0": 1.0}}, "has no 'absent:0'"),
        ({"input_map": {"x:0": np.zeros((1, 5), int)}}, "input_map cannot put"),
    ],
)
def test_wrong_names_and_dtypes_are_refused(arguments, problem):
    with pytest.raises(ValueError, match=problem):
        tf.import_graph_def(frozen("mlp"), **arguments)


def test_an_import_scope_keeps_two_copies_apart(session):
    prefix = SAVED / "mlp" / "model"
    for scope in ("a", "b"):
        tf.train.import_meta_graph(f"{prefix}.meta", import_scope=scope).restore(session, prefix)
    session.run("a/train", feeds_for(session.graph, scope="a/"))
    assert_answers("mlp", output=session.run("b/output:0", feeds_for(session.graph, scope="b/")))
    assert len(tf.trainable_variables("b/")) == 4


def test_importing_into_the_graph_that_was_saved_restores_its_variables(session, tmp_path):
    variable = tf.Variable(1.0, name="v")
    variable.load(5.0)
    prefix = tf.train.Saver({"renamed": variable}).save(session, tmp_path / "m")
    variable.load(0.0)
    restore(session, prefix)
    assert (variable.eval(), tf.global_variables()) == (5, [variable])


def test_our_saved_model(session, tmp_path):
    x = tf.placeholder(tf.float32, [None, 2, 2])
    y = tf.layers.dense(tf.layers.flatten(x), 2)
    tf.global_variables_initializer().run()
    with pytest.warns(tf.TailraceWarning, match="TensorFlow cannot.*Flatten"):
        tf.saved_model.simple_save(session, tmp_path, {"x": x}, {"y": y})
    with pytest.raises(AssertionError, match="already exists"):
        tf.saved_model.builder.SavedModelBuilder(tmp_path)
    with tf.Session(graph=tf.Graph()) as second:
        signature = tf.saved_model.load(second, ["serve"], tmp_path).signature_def[
            "serving_default"
        ]
        found = second.run(signature.outputs["y"].name, {x.name: np.ones((1, 2, 2))})
    assert_allclose(found, session.run(y, {x: np.ones((1, 2, 2))}))
