"""ONNX Runtime gives the answers of the graph that was exported."""

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import tailrace.v1 as tf
from tailrace import engine
from tailrace.engine import factorizations
from tailrace.exporting.rules import RULES
from tailrace.exporting.sessions import from_graph

IMAGES = (2, 5, 6, 2)
FILTER = np.linspace(-1, 1, 36, dtype=np.float32).reshape(3, 3, 2, 2)


def integers(x):
    return tf.cast(x * 9, tf.int32)


def unary(*names):
    return lambda x: [getattr(tf, name)(x) for name in names]


def with_gradient(function):
    return lambda x: [y := function(x), *tf.gradients(y * y, x)]


def halved(x):
    return tf.while_loop(lambda x: tf.norm(x) > 0.3, lambda x: x / 2, [x])


def recurrent(x):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), tf.transpose(x, [1, 0, 2]), dtype=x.dtype)


CASES = {
    "functions": (unary("abs", "exp", "sin", "cos", "tanh", "sigmoid", "sign", "negative"), (3, 4)),
    "rounding": (lambda x: unary("floor", "rint", "ceil")(x * 5), (3, 4)),
    "positive": (lambda x: [*unary("log", "sqrt")(x + 2), (x + 2) ** x, 1 / (x + 2)], (3, 4)),
    "near zero": (lambda x: [1e9 * y for y in unary("log1p", "expm1")(x * 1e-9)], (3, 4)),
    "far from zero": (lambda x: unary("log1p", "expm1")(x * 3 + 2.5), (3, 4)),
    "angles": (lambda x: [tf.atan2(x, x[::-1]), tf.nn.softplus(x)], (3, 4)),
    "quotients": (lambda x: [x // 0.3, x % -0.3, integers(x) // -2, integers(x) % 4], (3, 4)),
    "logic": (lambda x: [tf.where(x > 0, x <= 0.5, (x < -0.5) | ~(x < 0) & (x > 0))], (3, 4)),
    "reductions": (unary("reduce_max", "reduce_min", "reduce_prod", "reduce_mean"), (3, 4)),
    "any and all": (lambda x: [tf.reduce_any(x > 0.5, 1), tf.reduce_all(x > -0.8, 0)], (3, 4)),
    "slices": (with_gradient(lambda x: tf.pad(x[::-1, 1::2], [[1, 2], [0, 1]])), (3, 4)),
    "broadcasts": (with_gradient(lambda x: tf.tile(x, [2, 1]) * x[:1]), (3, 4)),
    "order": (lambda x: [*tf.nn.top_k(x, 2), tf.argmax(x, 1), tf.cumsum(x, 1)], (3, 4)),
    "indices": (with_gradient(lambda x: tf.gather(x, [[2, 0], [2, 2]])), (3, 4)),
    "masks": (lambda x: [tf.where(x > 0), tf.boolean_mask(x, x > 0)], (3, 4)),
    "distinct": (lambda x: tf.unique(integers(x / 4)), (12,)),
    "convolution": (with_gradient(lambda x: tf.nn.conv2d(x, FILTER, 2, "SAME")), IMAGES),
    "dilation": (with_gradient(lambda x: tf.nn.atrous_conv2d(x, FILTER, 2, "VALID")), IMAGES),
    "pooling": (
        lambda x: [tf.nn.max_pool(x, 3, 2, "SAME"), tf.nn.avg_pool(x, 2, 1, "SAME")],
        IMAGES,
    ),
    "while": (lambda x: [halved(x)], (3, 4)),
    "scan": (
        with_gradient(lambda x: tf.scan(lambda a, b: tf.tanh(a + b), x, reverse=True)),
        (3, 4),
    ),
    "cond": (lambda x: [tf.cond(x[0, 0] > 0, lambda: x @ tf.transpose(x), lambda: x)], (3, 4)),
    "recurrent": (recurrent, (3, 2, 2)),
}


def runtime_for(model):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


@pytest.mark.parametrize("case", CASES)
def test_onnx_runtime_agrees_for_any_number_of_rows(session, case):
    function, shape = CASES[case]
    x = tf.placeholder(tf.float32, [None, *shape[1:]])
    outputs = {f"y{number}": y for number, y in enumerate(function(x))}
    tf.global_variables_initializer().run()
    runtime = runtime_for(from_graph(session, {"x": x}, outputs))
    for rows, sign in ((shape[0], 1), (shape[0] + 2, -1)):
        values = np.random.default_rng(0).uniform(-0.8, 1, (rows, *shape[1:])).astype(np.float32)
        values.flat[0] = sign * 0.5
        expected = session.run(list(outputs.values()), {x: values})
        for ours, theirs in zip(expected, runtime.run(None, {"x": values}), strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            assert_allclose(theirs, ours, rtol=1e-4, atol=1e-5)


def test_every_primitive_has_a_rule_or_a_reason():
    never_left = {engine.PARAMETER, engine.EXTENT, engine.PRIMITIVES["inner"]}
    refused = {x for x in vars(factorizations).values() if isinstance(x, engine.Primitive)}
    assert set(engine.PRIMITIVES.values()) - RULES.keys() <= {*never_left, *refused, engine.HOST}


def test_dropout_draws_from_the_runtimes_generator(session):
    x, keep = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32)
    outputs, ones = {"y": tf.nn.dropout(x, keep)}, np.ones(4000, np.float32)
    for share in (1, 0.25):
        runtime = runtime_for(from_graph(session, {"x": x}, outputs, {keep: share}))
        [y] = runtime.run(None, {"x": ones})
        assert y.max() == 1 / share and abs(np.mean(y > 0) - share) < 0.05


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (tf.matrix_inverse, "MatrixInverse.*it needs solve"),
        (lambda x: tf.reshape(tf.py_func(abs, [x], x.dtype), [4]), "PyFunc.*a call of Python"),
        (lambda x: tf.assign(tf.Variable(tf.eye(2)), x), "the outputs change variables"),
        (lambda x: x, "both an input and an output"),
    ],
)
def test_what_onnx_cannot_hold_is_refused(session, function, problem):
    x = tf.placeholder(tf.float32, [2, 2])
    outputs = {"y": function(x)}
    with pytest.raises(ValueError, match=problem):
        from_graph(session, {"x": x}, outputs)
