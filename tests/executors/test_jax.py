"""What the table of cases cannot show of the JAX executor: state, failures, and several devices."""

import os
import re
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace import engine as e
from tailrace.engine import factorizations as f
from tailrace.executors import Cell, using
from tailrace.executors.interpreter import Interpreter
from tailrace.executors.jax import finiteness
from tailrace.executors.jax.devices import Devices, all_devices
from tailrace.executors.jax.program import JaxProgram
from tailrace.executors.jax.step import JaxStep

N, F32 = e.Size(0), np.dtype("f4")


def given(dtype, *shape):
    return e.parameter(e.Type(np.dtype(dtype), shape))


def bound(program, cells=(), rows=1, count=1):
    return JaxProgram(program, cells, Devices(jax.devices()[:count])).bind([rows])


def on(executor):
    with using(executor):
        session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


@pytest.fixture
def classifier():
    """A step with batch statistics, dropout, a mean and checks of its feeds."""
    tf.set_random_seed(0)
    x, labels = tf.placeholder(tf.float32, [None, 6]), tf.placeholder(tf.int64, [None])
    hidden = tf.layers.batch_normalization(tf.layers.dense(x, 8, tf.tanh), training=True)
    logits = tf.layers.dense(tf.nn.dropout(hidden, rate=0.3), 3)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(None, labels, logits))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return x, labels, logits, tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)


def test_training_gives_the_interpreters_variables_however_the_rows_divide(classifier):
    x, labels, logits, step = classifier
    found = []
    for session in (on("interpreter"), on("jax")):
        random, outputs = np.random.default_rng(0), []
        for rows in (7, 7, 2, 7):
            feeds = {x: random.normal(size=(rows, 6)), labels: random.integers(3, size=rows)}
            outputs.append(session.run([logits, step], feeds)[0])
        found.append([*outputs, *session.run(tf.global_variables())])
    for expected, actual in zip(*found, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)
    variable = session.state.cell(tf.global_variables()[0].op).on_device
    assert variable.is_fully_replicated and len(variable.devices()) == jax.device_count()
    assert not jax.config.jax_enable_x64


def test_a_bad_label_changes_nothing_and_names_the_line(classifier):
    x, labels, _, step = classifier
    messages = []
    for session in (on("interpreter"), on("jax")):
        before = session.run(tf.global_variables())
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"test_jax.py:\d+") as caught:
            session.run(step, {x: np.ones((2, 6)), labels: [1, 3]})
        messages.append(str(caught.value))
        np.testing.assert_equal(session.run(tf.global_variables()), before)
    assert messages[0] == messages[1]


@pytest.mark.skipif(jax.device_count() < 2, reason="needs several devices")
def test_uneven_rows_are_split_and_never_gathered():
    x, w = given(F32, N, 64), given(F32, 64, 5)
    [grad] = e.gradients([e.TANH(x @ w)], [w])
    program, rows = e.Program.simplified([x], [w], [], {w: w - grad}), 100 * jax.device_count() - 1
    step, route = JaxStep(program, [Cell((64, 5), F32)], all_devices()).jitted([rows])
    sent = route.send([np.ones((rows, 64), F32)])
    code = step.lower([np.ones((64, 5), F32)], [], *sent).compile().as_text()
    assert "f32[100,64]" in code and f"[{rows}," not in code
    assert set(re.findall(r"all-[a-z]+|collective-permute", code)) == {"all-reduce"}


@pytest.mark.parametrize("count", [1, None])
def test_state_is_donated_and_shares_no_memory_with_feeds_or_results(count):
    x, w = given(F32, N, 100_000), given(F32, 100_000)
    cell, feed = Cell((100_000,), F32), np.zeros((1, 100_000), F32)
    add = bound(e.Program([x], [w], [], {w: w + e.reduce(e.SUM, x, 0)}), [cell], count=count)
    read = bound(e.Program([], [w], [w]), [cell], count=count)
    seen = []
    for number in range(20):
        feed[:], before = number, cell.on_device
        add([feed])
        feed[:] = np.nan
        assert number in (0, 11) or before.is_deleted()
        if number == 10:
            seen += read([])
            cell.array[0] += 1000
    seen += read([])
    assert [array[:2].tolist() for array in seen] == [[55, 55], [1190, 190]]
    assert all(array.flags.owndata and array.flags.writeable for array in seen)


def looping(x, w):
    def trip(given):
        state, row = given
        return e.Outcome([state + e.check(row, row < 5, "{} is too large", row)])

    return e.scan(trip, [e.constant(0, F32)], [x * w], [], may_unroll=False).results[0]


def endless(x, w):
    def trip(given):
        left = given[1] - 1
        return e.Outcome([~e.EQUAL(left, -4), left], [e.check(left, left < 5, "would never end")])

    start = e.reduce(e.MAX, x * w)
    return e.while_loop(trip, [start > 0, start], []).results[1]


def branching(x, w):
    def checked(given):
        return e.Outcome([e.check(given[0], given[0] < 0, "is not negative")])

    top = e.reduce(e.MAX, x * w)
    return e.cond(top > 5, checked, lambda given: e.Outcome(given), [top]).results[0]


def whole(x, w):
    return e.cast(e.reduce(e.MAX, x * w), "i8")


FAILURES = {
    "too large": looping,
    "would never end": endless,
    "is not negative": branching,
    "is not in": lambda x, w: e.gather(x, whole(x, w)),
    "cannot take 1 from position 9": lambda x, w: e.reshape(e.take(x, 0, whole(x, w), 1), []),
    "cannot take 3": lambda x, w: e.reduce(e.MAX, e.spread(x, 0, whole(x, w) + 4, 8, -2)),
    "negative integer powers": lambda x, w: e.cast(e.POWER(2, 3 - whole(x, w)), F32),
    "not positive definite": lambda x, w: e.reshape(
        f.CHOLESKY(e.reshape(5 - e.reduce(e.MAX, x * w), [1, 1])), []
    ),
}


@pytest.mark.parametrize("message", FAILURES)
def test_a_failure_on_the_device_changes_no_state(message):
    x, w, total, table = given(F32, 3), given(F32), given(F32), given(F32, 4, 2)
    value = FAILURES[message](x, w)
    rows = e.SCATTER_ADD(table, e.constant([1, 1]), e.broadcast(value, [2, 2]))
    program = e.Program.simplified([x], [w, total, table], [], {total: total + value, table: rows})
    good, bad, found = np.array([0, 2, 1], F32), np.array([0, 9, 1], F32), []
    for make in (lambda cells: lambda feeds: Interpreter(program, cells)([], feeds), None):
        cells = [Cell(node.shape, F32) for node in program.state]
        cells[0].array[...] = 1
        run = make(cells) if make else bound(program, cells)
        run([good]), run([good])
        with pytest.raises(e.EvaluationError, match=message):
            run([bad])
        run([good])
        found.append([cell.read() for cell in cells])
    assert found[0][1] != 0
    for expected, actual in zip(*found, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-6)


def test_edge_values_mean_what_they_do_in_numpy():
    a, b, i, j = given(F32, 6), given(F32, 6), given("i8", 6), given("i8", 6)
    feeds = [
        np.array([1, -1, 0, np.nan, 7, 1.0001], F32),
        np.array([0, 0, 0, 1, -2, 1], F32),
        np.array([2**62 + 1, -7, 7, 0, -(2**63), 1]),
        np.array([1, 0, -2, 0, 3, 1]),
    ]
    results = [
        *(a // b, a % b, i // j, i % j, i + 1, e.MAXIMUM(a, b), e.reduce(e.MAX, a)),
        e.cast(e.cast(a, "f2"), F32),
        e.cast(a, "f8") + 2.0**-40,
        e.reduce(e.MIN, e.cast(i, "u8")),
        e.overlap_add(e.reshape(j, [1, 3, 2, 1]), [4], [1], [1]),
        e.SCATTER(e.full([4], 0, F32), e.ABS(j), a),
    ]
    program = e.Program([a, b, i, j], [], results)
    for actual, expected in zip(
        bound(program)(feeds), Interpreter(program, [])([], feeds), strict=True
    ):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_quotients_are_correctly_rounded(dtype):
    x, array = given(dtype, N), np.arange(1, 5000, dtype=dtype)
    [quotients] = bound(e.Program([x], [], [x / 49]), rows=len(array))([array])
    np.testing.assert_array_equal(quotients, array / 49, strict=True)


def test_python_and_strings_run_between_jitted_regions():
    x, w, calls = tf.placeholder(tf.float32, [None]), tf.Variable(2.0), []
    doubled = tf.py_func(lambda y: calls.append(y.tolist()) or y * 2, [x * w], tf.float32)
    doubled.set_shape([None])
    positive = tf.boolean_mask(doubled, doubled > 0)
    fetches = [tf.as_string(tf.assign_add(w, tf.reduce_sum(positive)), precision=0), positive]
    session = on("jax")
    found = [session.run(fetches, {x: [1, -1]}) for _ in range(2)]
    np.testing.assert_equal(found, [[b"6", [4]], [b"18", [12]]])
    assert calls == [[2, -2], [6, -6]]


@pytest.mark.parametrize(("size", "is_moved"), [(4, False), (2_000_000, True)])
def test_random_numbers_go_on_alike_if_they_prove_worth_moving_to_the_device(size, is_moved):
    drawn = tf.random_uniform([size], seed=3)
    [op] = [x for x in tf.get_default_graph().get_operations() if x.type == "RandomUniform"]
    host, device, places = on("interpreter"), on("jax"), []
    while len(places) < 50 and places[-2:] != [True, True]:
        np.testing.assert_array_equal(device.run(drawn), host.run(drawn), strict=True)
        places.append(device.state.cell(op).on_device is not None)
    assert (places[0], places[-1]) == (False, is_moved)


def test_a_large_constant_is_an_argument_and_not_code():
    i, table = given("i4", N), np.arange(100_000, dtype=F32)
    program = e.Program([i], [], [e.gather(e.constant(table), i)])
    step = JaxStep(program, [], Devices(jax.devices()[:1]))
    assert step.bind([2])([np.array([5, 70_000], "i4")])[0].tolist() == [5, 70_000]
    jitted, route = step.jitted([2])
    with jax.enable_x64(True):
        assert len(jitted.lower([], [table], *route.send([np.zeros(2, "i4")])).as_text()) < 10_000


@pytest.mark.parametrize("notice", ["early step", "later steps", "loss", "evaluation", "read"])
def test_state_that_turns_infinite_is_reported_once(notice):
    reports, x, w = [], given(F32), given(F32)
    cell = Cell((), F32, lambda: reports.append(1))
    train = bound(e.Program([x], [w], [w + x] * (notice == "loss"), {w: w + x}), [cell])
    for _ in range(0 if notice == "early step" else finiteness.EARLY_CALLS + 1):
        train([np.ones((), F32)])
    assert not reports
    for _ in range(finiteness.CALLS_BETWEEN_LOOKS if notice == "later steps" else 1):
        train([np.array(np.inf, F32)])
    if notice == "evaluation":
        bound(e.Program([], [w], [w > 0]), [cell])([])
    elif notice == "read":
        cell.read()
    assert reports == [1]
    train([np.ones((), F32)]), cell.read()
    assert reports == [1]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_an_interruption_loses_no_state():
    a, b = given("i4"), given("i4")
    cells = [Cell((), a.dtype), Cell((), a.dtype)]
    run = bound(e.Program([], [a, b], [], {a: a + 1, b: b + 1}), cells)
    run([]), run([])
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(50):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
                while True:
                    run([])
            assert cells[0].read() == cells[1].read() > 0
    finally:
        signal.signal(signal.SIGVTALRM, handler)
    assert not jax.config.jax_enable_x64


def test_the_users_own_settings_of_jax_do_not_matter():
    x, w = given(F32, N, 3), given(F32, 3)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        [result] = bound(e.Program([x, w], [], [x + w]))([np.ones((1, 3), F32), np.ones(3, F32)])
    assert result.tolist() == [[2, 2, 2]]


def test_the_other_executors_do_not_import_jax():
    code = (
        "import sys, tailrace.v1 as tf; tf.Session().run(tf.ones(2)); print('jax' in sys.modules)"
    )
    settings = os.environ | {"TAILRACE_EXECUTOR": "auto"}
    assert subprocess.check_output([sys.executable, "-c", code], env=settings).strip() == b"False"
