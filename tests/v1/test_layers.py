"""What layers do beyond TensorFlow 1.15's recorded answers: refusals, messages and lowering."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tailrace.v1 as tf
from tailrace import engine
from tailrace.engine.bundles import Compound
from tailrace.v1.runtime.lowering import Lowering
from tailrace.v1.runtime.state import State


def images(*shape):
    return tf.placeholder(tf.float32, [None, *shape])


def test_a_step_with_a_training_flag_has_no_branch_and_keeps_its_rows_symbolic():
    x, training = images(6, 6, 1), tf.placeholder(tf.bool, [])
    maps = tf.layers.conv2d(x, 2, 3, padding="same")
    maps = tf.layers.max_pooling2d(tf.layers.batch_normalization(maps, training=training), 2, 2)
    maps = tf.layers.conv2d_transpose(tf.layers.dropout(maps, training=training), 1, 3, 2, "same")
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.losses.huber_loss(x, maps))
    state, rows = State(), engine.Type(x.node.dtype, (engine.Size(0), 6, 6, 1))
    state.initialized.update(variable.op for variable in tf.global_variables())
    program = Lowering(state, [step], [(x, rows), (training, training.node.type)]).finish().program
    program.check()
    assert program.is_determined
    assert not any(isinstance(node.primitive, Compound) for node in program.nodes)


def test_dropout_keeps_the_mean_and_draws_afresh(session):
    dropped = tf.nn.dropout(tf.ones([200, 100]), 0.8)
    first, second = session.run(dropped), session.run(dropped)
    assert_allclose(np.unique(first), [0, 1.25])
    assert first.mean() == pytest.approx(1, abs=0.03)
    assert (first != second).any()


def test_channels_first_layers_agree_with_channels_last(session):
    values = np.random.default_rng(0).normal(size=(2, 5, 5, 3)).astype(np.float32)

    def network(x, data_format, axis):
        with tf.variable_scope("network", reuse=tf.AUTO_REUSE):
            x = tf.layers.separable_conv2d(x, 4, 3, 2, "same", data_format, dilation_rate=2)
            x = tf.layers.batch_normalization(x, axis, training=True)
            x = tf.layers.conv2d_transpose(x, 2, 3, 2, "same", data_format)
            x = tf.layers.average_pooling2d(x, 3, 2, "same", data_format)
            return tf.layers.flatten(x, data_format=data_format)

    last = network(values, "channels_last", -1)
    first = network(values.transpose(0, 3, 1, 2), "channels_first", 1)
    session.run(tf.global_variables_initializer())
    assert_allclose(*session.run([first, last]), rtol=1e-4, atol=1e-5)


def test_a_transposed_convolution_checks_its_output_shape(session):
    x, kernel = images(2, 2, 1), tf.ones([2, 2, 1, 1])
    feeds = {x: np.ones((3, 2, 2, 1))}
    open_rows = tf.nn.conv2d_transpose(x, kernel, [-1, 4, 4, 1], 2)
    assert_allclose(session.run(open_rows, feeds), np.ones((3, 4, 4, 1)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot make 5 rows"):
        session.run(tf.nn.conv2d_transpose(x, kernel, [5, 4, 4, 1], 2), feeds)
    with pytest.raises(ValueError, match=r"convolves to \[3, 3, 3, 1\], not"):
        tf.nn.conv2d_transpose(x, kernel, [3, 6, 6, 1], 2)


def test_an_empty_batch_passes_through(session):
    x = images(4, 4, 1)
    pooled = tf.nn.max_pool(tf.nn.conv2d(x, tf.ones([3, 3, 1, 2]), 1, "SAME"), 2, 2, "SAME")
    results = session.run([pooled, *tf.gradients(pooled, x)], {x: np.zeros((0, 4, 4, 1))})
    assert [result.shape for result in results] == [(0, 2, 2, 2), (0, 4, 4, 1)]


def test_weights_can_be_read_and_set(session):
    layer = tf.layers.Dense(1)
    output = layer(tf.constant([[1.0, 2.0]]))
    layer.set_weights([[[3], [4]], [5]])
    assert session.run(output) == 16
    assert layer.get_weights()[1] == 5


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: tf.layers.dense(tf.placeholder(tf.float32), 2), "known rank"),
        (lambda: tf.layers.dense(images(None), 2), "needs to know axis -1"),
        (lambda: tf.layers.dense(images(2), 2, "rellu"), "'rellu'"),
        (lambda: tf.layers.conv2d(images(784), 2, 3), 'layer "conv2d" needs an input with rank 4'),
        (lambda: tf.layers.conv2d(images(4, 4, 1), 2, [3, 3, 3]), "kernel_size"),
        (lambda: tf.layers.conv2d(images(4, 4, 1), 2, 3, padding="causal"), "padding"),
        (lambda: tf.layers.dropout(images(2), 1.5, training=tf.placeholder(tf.bool)), "rate"),
        (lambda: tf.nn.conv2d(images(4, 4, 3), tf.ones([3, 3, 1, 2]), 1, "SAME"), "3 channels"),
        (lambda: tf.nn.max_pool(images(4, 4, 1), 2, [2, 2, 2, 1], "SAME"), "strides of 1"),
        (lambda: tf.nn.max_pool(images(4, 4, 1), 0, 1, "SAME"), "ksize"),
        (lambda: tf.nn.avg_pool(images(4, 4, 1), 2, 1, "SAME", "HWC"), "data_format"),
        (lambda: tf.losses.softmax_cross_entropy([0, 1], tf.ones([2, 3])), "sparse_softmax"),
        (lambda: tf.contrib.slim.arg_scope([len]).__enter__(), "add_arg_scope"),
    ],
)
def test_a_mistake_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_built_layer_refuses_other_features():
    layer = tf.layers.Dense(1)
    layer(images(2))
    with pytest.raises(ValueError, match="a length of 2 on axis -1"):
        layer(images(3))


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (tf.layers.batch_normalization, "renorm"),
        (tf.layers.batch_normalization, "virtual_batch_size"),
        (tf.contrib.layers.batch_norm, "batch_weights"),
        (tf.contrib.layers.batch_norm, "zero_debias_moving_mean"),
    ],
)
def test_a_missing_argument_is_refused_by_name(function, argument):
    with pytest.raises(NotImplementedError, match=argument):
        function(images(2), **{argument: True})


@pytest.mark.parametrize("module", ["convolutions", "normalization", "pooling"])
def test_lazy_names_are_all_listed(module):
    assert set(getattr(tf.nn, module).__all__) <= set(dir(tf.nn))
