"""Errors, refusals and warnings point at the user's line and say what is wrong."""

import sys
import warnings

import numpy as np
import pytest
from pytest import approx

import tailrace.v1 as tf

pytestmark = pytest.mark.filterwarnings("error::tailrace.v1.TailraceWarning")


def next_line():
    return sys._getframe(1).f_lineno + 1


@pytest.fixture
def warned():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught


def assert_one_warning(warned, line, words):
    assert [(x.category, x.filename, x.lineno) for x in warned] == [
        (tf.TailraceWarning, __file__, line)
    ]
    assert words in str(warned[0].message)


def test_static_clash_names_the_line_the_operation_and_the_shapes():
    images, weights = tf.placeholder(tf.float32, [None, 784]), tf.zeros([128, 10])
    with pytest.raises(ValueError) as caught, tf.name_scope("hidden"):
        line = next_line()
        tf.matmul(images, weights)
    assert str(caught.value).splitlines() == [
        f'{__file__}:{line}: MatMul "hidden/MatMul" cannot multiply [?, 784] by [128, 10]: '
        "784 != 128",
        "    tf.matmul(images, weights)",
        "    inputs: Placeholder:0 float32[?, 784], zeros:0 float32[128, 10]",
    ]
    with pytest.raises(ValueError, match="needs rank 2"):
        tf.matmul(tf.zeros([128]), weights)


def test_clash_among_feeds_names_the_line_that_built_the_operation(session):
    a, b = tf.placeholder(tf.float32, [None, None]), tf.placeholder(tf.float32, [None, None])
    line = next_line()
    product = tf.matmul(a, b)
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        product.eval({a: np.ones((4, 2)), b: np.ones((3, 5))})
    assert f'{__file__}:{line}: MatMul "MatMul" cannot multiply [4, 2] by [3, 5]' in str(
        caught.value
    )


def test_bad_value_names_the_line_that_built_the_operation(session):
    labels, logits = tf.placeholder(tf.int64, [None]), tf.Variable(tf.zeros([2, 3]))
    logits.initializer.run()
    line = next_line()
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = tf.train.GradientDescentOptimizer(1).minimize(loss)
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=rf":{line}: .*label 3 is not in \[0, 3"
    ):
        step.run({labels: [0, 3]})


def test_axis_that_a_run_computes_is_refused(session):
    axis = tf.placeholder(tf.int32, [])
    with pytest.raises(tf.errors.UnimplementedError, match="axes and counts to be constants"):
        tf.reduce_sum([[1]], axis).eval({axis: 0})


@pytest.mark.parametrize(
    ("labels", "logits"), [((2, 1), (2, 10)), ((10,), (2, 10)), ((2,), (2, 10)), ((1, 1), (1, 10))]
)
def test_cross_entropy_does_not_broadcast_labels(session, labels, logits):
    with pytest.raises(ValueError, match=r"tf.one_hot"):
        tf.nn.softmax_cross_entropy_with_logits(labels=tf.ones(labels), logits=tf.zeros(logits))
    y, z = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    loss = tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=z)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"tf.one_hot"):
        loss.eval({y: np.ones(labels), z: np.zeros(logits)})


def test_labels_may_be_wrapped_in_a_list(session):
    y, z = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None, 2])
    loss = tf.nn.softmax_cross_entropy_with_logits_v2(labels=tf.stop_gradient([y]), logits=z)
    assert loss.eval({y: np.eye(2), z: [[1, 2]] * 2}) == approx([1.3132616, 0.31326166])


def test_one_examples_labels_need_no_batch_axis(session):
    z = tf.placeholder(tf.float32, [None, 2])
    loss = tf.nn.softmax_cross_entropy_with_logits(labels=[0, 1], logits=z)
    assert loss.eval({z: [[0, 0]]}) == approx([np.log(2)])


@pytest.mark.parametrize(
    "loss",
    [tf.losses.log_loss, lambda y, z: tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=z)],
)
def test_shapeless_labels_are_not_broadcast_either(session, loss):
    y, p = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[2\] and \[2, 1\]: reshape"):
        loss(y, p).eval({y: [1, 0], p: [[0.9], [0.1]]})


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("estimator", "out of scope.*Estimators"),
        ("enable_eager_execution", "out of scope.*eager"),
        ("train.ClusterSpec", "out of scope.*parameter servers"),
        ("nn.no_such_thing", "does not have tf.nn.no_such_thing"),
    ],
)
def test_missing_name_says_why(name, reason):
    owner, _, last = name.rpartition(".")
    with pytest.raises(AttributeError, match=reason):
        getattr(getattr(tf, owner) if owner else tf, last)


def test_unsupported_argument_is_refused_by_name():
    with pytest.raises(NotImplementedError, match=r"import_scope='a' of tf.Variable"):
        tf.Variable(1, import_scope="a")
    with pytest.raises(NotImplementedError, match="target='grpc"):
        tf.Session("grpc://worker")
    with pytest.raises(ValueError, match="axis and reduction_indices"):
        tf.reduce_sum([1], 0, reduction_indices=0)


def test_vector_meeting_a_column_in_a_loss_warns_once(session, warned):
    y, w = tf.placeholder(tf.float32, [None]), tf.Variable([[1.0]])
    w.initializer.run()
    predictions = tf.matmul(y[:, None], w)
    line = next_line()
    loss = tf.reduce_mean(tf.square(y - predictions))
    assert loss.eval({y: [0, 1]}) == 0.5
    assert not warned
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    for fetches in (step, [step, loss]):
        session.run(fetches, {y: [0, 1]})
    assert_one_warning(warned, line, "(N,) and (N, 1)")


def test_softmax_passed_as_logits_warns_once(warned):
    chances = tf.identity(tf.nn.softmax(tf.zeros([1, 2])))
    for _ in range(2):
        line = next_line()
        tf.nn.softmax_cross_entropy_with_logits(labels=[[0, 1]], logits=chances)
    assert_one_warning(warned, line, 'the softmax "Softmax"')


def test_variable_that_turns_non_finite_warns_once(session, warned):
    v, w = tf.Variable(1e30, name="v"), tf.Variable(1.0)
    lowest = tf.Variable(np.inf)
    tf.global_variables_initializer().run()
    step = tf.group(v.assign(v * v), w.assign(v), lowest.assign(lowest))
    for _ in range(3):
        line = next_line()
        session.run(step)
    assert_one_warning(warned, line, 'the variable "v"')


def test_graph_that_grows_in_a_loop_warns_once(session, warned):
    v = tf.Variable(0)
    prebuilt = [v.assign(i) for i in range(60)]
    v.initializer.run()
    for update in prebuilt:
        session.run(update)
    assert not warned
    for i in range(110):
        line = next_line()
        session.run(v.assign(i))
    assert_one_warning(warned, line, "adds to the graph")
