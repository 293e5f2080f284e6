"""What loops and branches do beyond the recorded answers, written out and as primitives."""

import numpy as np
import pytest
import test_recorded
from recorded import observe

import tailrace.v1 as tf
from tailrace import engine
from tailrace.v1.runtime.lowering import Lowering
from tailrace.v1.runtime.state import State

LOOPS = {
    "control_flow": "while_with_a_count while_with_a_growing_shape while_writes_variables scan "
    "random_numbers_in_a_loop folds tensor_arrays_in_loops",
    "recurrent": "lstm sequence_length time_major_from_a_state dropout",
}


@pytest.fixture
def never_unrolled(monkeypatch):
    monkeypatch.setattr(engine.loops, "MOST_UNROLLED_NODES", -1)


@pytest.fixture(params=["unrolled", "primitive"])
def either_form(request):
    if request.param == "primitive":
        request.getfixturevalue("never_unrolled")


def lowered(fetches, *fed):
    state = State()
    state.initialized.update(x.op for x in tf.global_variables())
    rows = {engine.UNKNOWN: engine.Size(0)}
    types = [x.node.type._replace(shape=tuple(rows.get(n, n) for n in x.node.shape)) for x in fed]
    program = Lowering(state, fetches, list(zip(fed, types, strict=True))).finish().program
    program.check()
    return program


def primitives(program):
    return [node.primitive for node in program.nodes]


def lstm_step(steps):
    x = tf.placeholder(tf.float32, [None, steps, 3])
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicLSTMCell(4), x, dtype=tf.float32)
    return [*tf.gradients(outputs[:, -1], [x, *tf.trainable_variables()])], x


@pytest.mark.parametrize(
    ("family", "name"), [(family, name) for family in LOOPS for name in LOOPS[family].split()]
)
def test_the_loop_primitive_gives_the_recorded_answers(never_unrolled, family, name):
    test_recorded.test_agrees_with_tensorflow(family, name, observe.cases(family)[name])


def test_a_short_loop_is_written_out_at_a_linear_cost():
    program = lowered(*lstm_step(28))
    assert program.is_determined
    assert not {engine.LOOP, engine.SPREAD} & set(primitives(program))
    whole_sequences = [x for x in program.nodes if 28 in x.shape]
    assert len(whole_sequences) == 2  # The input and its gradient.


def test_a_long_loop_runs_once_each_way_and_prints_the_same_every_time():
    program = lowered(*lstm_step(500))
    assert program.is_determined
    assert primitives(program).count(engine.LOOP) == 2
    tf.reset_default_graph()
    assert str(lowered(*lstm_step(500))) == str(program)
    assert " at 0x" not in str(program)


def test_only_the_first_of_several_lengths_is_written_out():
    x, state = tf.placeholder(tf.float32, [None, 2]), State()
    y = tf.scan(tf.multiply, x, x[0])
    for length, has_loop in [(3, False), (4, True), (3, False)]:
        lowering = Lowering(state, [y], [(x, x.node.type._replace(shape=(length, 2)))])
        assert (engine.LOOP in primitives(lowering.finish().program)) == has_loop


def test_an_unrolled_tensor_array_is_built_once():
    x = tf.placeholder(tf.float32, [None, 2])
    array = tf.TensorArray(tf.float32, 20)

    def body(i, y, array):
        return i + 1, tf.sin(y), array.write(i, y)

    stacked = tf.while_loop(lambda i, *_: i < 20, body, [0, x, array])[2].stack()
    program = lowered([stacked, *tf.gradients(stacked * stacked, x)], x)
    assert primitives(program).count(engine.CONCAT) == 1
    assert not {engine.LOOP, engine.SPREAD, engine.SELECT} & set(primitives(program))


def test_a_light_or_settled_branch_leaves_no_primitive():
    x, flag = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.bool, [])
    light = tf.cond(flag, lambda: tf.nn.dropout(x, 0.5), lambda: x)
    settled = tf.cond(tf.shape(x)[1] > 1, lambda: x @ tf.ones([2, 2]), lambda: tf.exp(x))
    found = primitives(lowered([light, settled, *tf.gradients([light, settled], x)], x, flag))
    assert not {engine.COND, engine.EXP} & set(found)


def test_a_loop_computes_only_what_is_fetched(session):
    count, unfed = tf.placeholder(tf.int32, []), tf.placeholder(tf.float32, [])
    ends = tf.while_loop(lambda i, y: i < count, lambda i, y: (i + 1, y + unfed), [0, 0.0])
    assert session.run(ends[0], {count: 3}) == 3


def derivatives(y, x):
    found = [y]
    for _ in range(3):
        found += tf.gradients(found[-1], x)
    return found


def test_derivatives_of_higher_order(session, either_form):
    x = tf.placeholder(tf.float64, [])

    def alternately(i, y):
        return i + 1, tf.cond(y > 2, lambda: tf.gather([x], i * 0) * y, lambda: y * x)

    powers = [
        tf.while_loop(lambda i, y: i < 4, alternately, [0, x])[1],
        tf.while_loop(lambda y: y < 7, lambda y: y * x, [x]),
        tf.scan(lambda y, factor: y * factor, tf.fill([5], x))[-1],
        tf.foldl(lambda y, row: y * tf.reduce_prod(tf.map_fn(abs, row)), tf.fill([2, 2], x), x),
    ]
    expected = [1.5**5, 5 * 1.5**4, 20 * 1.5**3, 60 * 1.5**2]
    found = session.run([derivatives(y, x) for y in powers], {x: 1.5})
    np.testing.assert_allclose(found, [expected] * len(powers))


def test_second_derivative_through_shapes_that_change(session, never_unrolled):
    x = tf.placeholder(tf.float64, [1])
    shapes = [tf.TensorShape([None])]
    grown = tf.while_loop(lambda y: tf.size(y) < 4, lambda y: tf.concat([y, y * x], 0), [x], shapes)
    found = session.run(derivatives(tf.reduce_sum(grown, keepdims=True), x), {x: [2]})
    np.testing.assert_allclose(np.ravel(found), [18, 21, 16, 6])  # Of x + 2 x**2 + x**3.


def test_a_loop_over_no_rows(session):
    x, w = tf.placeholder(tf.float32, [None, 2]), tf.constant([1.0, 2.0])
    y = tf.map_fn(lambda row: row * w, x)
    rows, gradient = session.run([y, *tf.gradients(y, w)], {x: np.zeros((0, 2))})
    assert (rows.shape, gradient.tolist()) == ((0, 2), [0, 0])


def test_a_gradient_sees_the_draws_and_the_calls_of_its_own_run(session, either_form):
    x, calls = tf.ones([4]), []

    def counted():
        calls.append(None)
        return np.float32(len(calls))

    def step(value):
        return (
            value * tf.random_uniform([], 1, 2) * tf.reshape(tf.py_func(counted, [], "float"), [])
        )

    y = tf.map_fn(step, x)
    values, gradient = session.run([y, *tf.gradients(y, x)])
    np.testing.assert_allclose(gradient, values, rtol=1e-6)
    assert len(calls) == 4
    draws = [*(values / [1, 2, 3, 4]), *(session.run(y) / [5, 6, 7, 8])]
    assert len(set(np.round(draws, 6))) == 8


def test_the_branch_not_taken_calls_nothing_and_undoes_nothing(session):
    flag, v, calls = tf.placeholder(tf.bool, []), tf.Variable(1.0), []
    plain = v.assign_add(1.0)
    branch = tf.cond(
        flag,
        lambda: tf.group(v.assign(v * 10), tf.py_func(lambda: calls.append(1), [], [])),
        tf.no_op,
    )
    session.run(v.initializer)
    session.run([plain, branch], {flag: False})
    assert (v.eval(), calls) == (2, [])
    session.run([plain, branch], {flag: True})
    assert (v.eval(), calls) == (30, [1])


def test_the_inside_of_a_body_is_out_of_reach(session):
    v, inner = tf.Variable(0), []

    def body(i):
        inner.extend([i + 1, v.assign_add(1)])
        with tf.control_dependencies(inner):
            return tf.identity(inner[0])

    loop = tf.while_loop(lambda i: i < 2, body, [0])
    session.run(v.initializer)
    for tensor in inner:
        with pytest.raises(tf.errors.InvalidArgumentError, match="something from inside it"):
            session.run(tensor)
    with pytest.raises(tf.errors.InvalidArgumentError, match="cannot be fed"):
        session.run(loop, {inner[0]: 5})


def test_sequences_must_be_equally_long(session):
    x, y = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
    for other in (y, tf.boolean_mask(y, y > 0)):
        sums = tf.map_fn(sum, (x, other), tf.float32)
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"equally long.* 2 and 3"):
            session.run(sums, {x: [1, 2], y: [1, 2, 3]})


def test_one_cell_listed_twice_becomes_two_where_it_cannot_be_shared():
    keep = tf.placeholder(tf.float32)
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.BasicRNNCell(3), output_keep_prob=keep)
    tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell([cell] * 2), tf.ones([1, 2, 5]), dtype=tf.float32)
    assert {x.name: x.shape.as_list() for x in tf.global_variables() if "kernel" in x.name} == {
        "rnn/multi_rnn_cell/cell_0/basic_rnn_cell/kernel:0": [8, 3],
        "rnn/multi_rnn_cell/cell_1/basic_rnn_cell/kernel:0": [6, 3],
    }


def test_print_writes_as_tensorflow_does(session, capsys):
    data = [[[1.5, 2], [0.1, 4]], tf.range(5), True, "text"]
    printed = tf.Print(7, data, "seen: ", first_n=2)
    assert [session.run(printed) for _ in range(3)] == [7] * 3
    assert capsys.readouterr().err == "seen: [[1.5 2][0.1...]...][0 1 2...][1][text]\n" * 2
    session.run(tf.print("rows", tf.reshape(tf.range(16), [2, 8]), {"half": tf.constant(0.5)}))
    assert (
        capsys.readouterr().err
        == "rows [[0 1 2 ... 5 6 7]\n [8 9 10 ... 13 14 15]] {'half': 0.5}\n"
    )


def test_print_in_a_loop_writes_each_trip_in_order(session, capsys, either_form):
    session.run(tf.while_loop(lambda i: i < 3, lambda i: tf.Print(i + 1, [i]), [0]))
    assert capsys.readouterr().err == "[0]\n[1]\n[2]\n"


def test_an_lstm_takes_its_state_as_one_tensor_as_it_once_did():
    with tf.Graph().as_default(), tf.Session() as session:
        cell, steps = tf.nn.rnn_cell.BasicLSTMCell(2), [tf.ones([1, 3])] * 2
        joined = tf.constant([[1.0, 2, 3, 4]])
        _, old = tf.nn.rnn(cell, steps, joined)
        _, new = tf.nn.rnn(cell, steps, tuple(tf.split(joined, 2, 1)))
        session.run(tf.global_variables_initializer())
        np.testing.assert_allclose(old.eval(), np.hstack(session.run(new)), rtol=1e-6)
