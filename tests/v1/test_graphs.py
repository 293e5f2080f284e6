"""Names, reprs, dtypes and Python's protocols, all before any run."""

import copy
import operator

import numpy as np
import pytest

import tailrace.v1 as tf


def test_names_are_unique_whatever_their_case():
    assert [tf.constant(1, name=name).name for name in ("a", "a", "A", "a_1")] == [
        "a:0",
        "a_1:0",
        "A_2:0",
        "a_1_1:0",
    ]
    x = tf.placeholder(tf.float32)
    assert [x.name, (x + 1).name, tf.add(x, 1).name] == ["Placeholder:0", "add:0", "Add_1:0"]
    assert [tf.Variable(1).name, tf.Variable(1).name] == ["Variable:0", "Variable_1:0"]


def test_name_with_a_space_is_refused():
    with pytest.raises(ValueError, match="'a b' is not a valid name"):
        tf.constant(1, name="a b")
    with pytest.raises(ValueError, match="'a b' is not a valid scope"), tf.name_scope("a b"):
        pass


def test_name_scopes_are_numbered_and_can_be_reopened():
    names = []
    for _ in range(2):
        with tf.name_scope("L") as scope:
            names.append(tf.Variable(1.0, name="w").name)
    with tf.name_scope("other"), tf.name_scope(scope):
        names.append(tf.constant(1).name)
        with tf.name_scope(None):
            names.append(tf.constant(1).name)
    assert names == ["L/w:0", "L_1/w:0", "L_1/Const:0", "Const:0"]


def test_reprs():
    x, anything = tf.placeholder(tf.float32, [None, 784]), tf.placeholder("int64", name="a")
    assert repr(x) == "<tf.Tensor 'Placeholder:0' shape=(?, 784) dtype=float32>"
    assert str(x) == 'Tensor("Placeholder:0", shape=(?, 784), dtype=float32)'
    assert repr(anything) == "<tf.Tensor 'a:0' shape=<unknown> dtype=int64>"
    assert str(anything) == 'Tensor("a:0", dtype=int64)'
    assert repr(tf.no_op()) == "<tf.Operation 'NoOp' type=NoOp>"


def test_variable_has_a_reference_dtype():
    v = tf.Variable(tf.zeros([2, 3]))
    assert str(v) == repr(v) == "<tf.Variable 'Variable:0' shape=(2, 3) dtype=float32_ref>"
    assert v.dtype != tf.float32
    assert v.dtype.base_dtype == (v + 1).dtype == tf.convert_to_tensor(v).dtype == tf.float32


def test_dimension_serves_as_an_integer_if_it_is_known():
    rows, columns = tf.placeholder(tf.float32, [None, 784]).shape
    assert (int(columns), rows.value, len(range(columns))) == (784, None, 784)
    assert tf.zeros([columns * 2, columns]).shape == (1568, 784)
    assert np.zeros(tf.TensorShape([2, 3])).shape == (2, 3)
    for misuse in (lambda: int(rows), lambda: columns / 2):
        with pytest.raises(TypeError):
            misuse()
    with pytest.raises(ValueError, match="rank is unknown"):
        tf.TensorShape(None).as_list()


def test_variable_takes_the_dtype_of_its_value():
    values = [np.random.randn(), np.random.randn(1), 1]
    assert [tf.Variable(x).dtype.base_dtype for x in values] == [tf.float32, tf.float64, tf.int32]


@pytest.mark.parametrize(
    ("build", "dtypes"),
    [
        (lambda t: t + tf.constant(1), "float32 and int32"),
        (lambda t: tf.matmul(t, tf.cast(t, tf.float64)), "float32 and float64"),
        (lambda t: tf.equal(tf.argmax(t), tf.constant(1)), "int64 and int32"),
        (lambda t: tf.add(1, t), "int32 and float32"),
        (lambda t: tf.subtract(1, t), "int32 and float32"),
        (lambda t: tf.maximum(0, t), "int32 and float32"),
        (lambda t: tf.add(np.ones(1), t), "float64 and float32"),
        (lambda t: tf.matmul(t, np.ones((1, 1))), "float32 and float64"),
        (lambda t: tf.matmul(np.ones((1, 1)), t), "float64 and float32"),
        (lambda t: tf.matmul(t, [[1]]), "float32 and int32"),
        (lambda t: tf.constant(2) * 0.5, "expected int32"),
        (lambda t: tf.constant(2) * 2.0, "expected int32"),
        (lambda t: tf.reduce_mean([True]), "bool"),
    ],
)
def test_dtypes_are_never_promoted(build, dtypes):
    with pytest.raises(TypeError, match=dtypes):
        build(tf.constant([[1.0]]))


def test_plain_operand_takes_the_tensors_dtype(session):
    t, two = tf.constant([1.0, 2.0]), tf.constant(2)
    assert tf.add(t, 1).eval().tolist() == [2, 3]
    assert (t * np.ones(2)).dtype == (np.float64(2) * t).dtype == tf.float32
    assert session.run([two * np.array([0.5]), np.array([0.5]) * two]) == [[0], [0]]


def test_tensor_has_no_value_in_python():
    t = tf.constant([1.0])
    for misuse in (bool, list):
        with pytest.raises(tf.errors.OperatorNotAllowedInGraphError):
            misuse(t)
    for misuse in (len, float, lambda t: operator.setitem(t, 0, 2)):
        with pytest.raises(TypeError):
            misuse(t)
    with pytest.raises(NotImplementedError, match="fetch it first"):
        np.array(t)


def test_variable_is_true_and_augmented_assignment_only_rebinds():
    v = tf.Variable(0.0)
    assert v
    v += 1
    assert v.op.type == "AddV2"


def test_equality_is_identity():
    a = tf.constant(1)
    assert [a == a, a == tf.constant(1), a == 1, a in {a}] == [True, False, False, True]
    assert (a > 0).dtype == tf.bool
    assert copy.deepcopy(tf.float32) is tf.float32


def test_finalized_graph_cannot_change():
    tf.get_default_graph().finalize()
    for change in (lambda: tf.constant(1), lambda: tf.add_to_collection("k", 1)):
        with pytest.raises(RuntimeError, match="finalized"):
            change()


def test_graph_finds_its_parts():
    x = tf.constant(1.0, name="x")
    y = tf.square(x)
    graph = tf.get_default_graph()
    assert graph.get_tensor_by_name("x:0") is x
    assert graph.get_operations() == [x.op, y.op]
    assert x.consumers() == [graph.get_operation_by_name("Square")]
    with pytest.raises(KeyError, match="has 1 outputs"):
        graph.get_tensor_by_name("x:1")
    with pytest.raises(ValueError, match="'x:0'"):
        graph.get_tensor_by_name("x")


def test_collections_of_variables():
    with tf.name_scope("layer"):
        w = tf.Variable(1.0)
    frozen = tf.Variable(1.0, trainable=False)
    local = tf.Variable(1.0, False, [tf.GraphKeys.LOCAL_VARIABLES])
    assert tf.global_variables() == tf.all_variables() == [w, frozen]
    assert tf.trainable_variables() == tf.global_variables("layer") == [w]
    assert tf.local_variables() == [local]


def test_switches_and_namespaces_of_later_releases():
    tf.disable_v2_behavior()
    tf.disable_eager_execution()
    assert not tf.executing_eagerly()
    assert tf.dtypes.float32 is tf.float32
    assert tf.debugging.assert_less is tf.assert_less


def test_registered_type_converts_to_a_tensor(session):
    class Half:
        pass

    tf.register_tensor_conversion_function(Half, lambda value, **_: tf.constant(0.5))
    assert tf.multiply(4.0, Half()).eval() == 2
    assert [tf.is_tensor(Half()), tf.is_tensor(tf.Variable(1))] == [False, True]


def test_static_value_is_known_only_without_feeds_or_state():
    assert tf.get_static_value(tf.shape(tf.placeholder(tf.float32, [None, 3]))[1] * 2) == 6
    assert tf.get_static_value(tf.Variable(1) + 1) is None
    assert tf.get_static_value(tf.placeholder_with_default(1, [])) is None
