import numpy as np
import pytest

from tailrace import engine as e
from tailrace.executors.interpreter import Interpreter

N = e.Size(0)


def by_hand_softmax(z):
    return e.EXP(z) / e.reduce(e.SUM, e.EXP(z), 1, keepdims=True)


FORMULAS = {
    "logistic": lambda z: 1 / (1 + e.EXP(-z)),
    "logistic of minus": lambda z: 3 / (e.EXP(z) + 1),
    "logistic with exp above": lambda z: e.EXP(z) / (1 + e.EXP(z)),
    "log of logistic": lambda z: e.LOG(1 / (1 + e.EXP(-z))),
    "log of the rest": lambda z: e.LOG(1 - e.SIGMOID(z)),
    "log of one plus exp": lambda z: e.LOG(1 + e.EXP(z)),
    "log of softmax": lambda z: e.LOG(e.softmax(z)),
    "softmax by hand": by_hand_softmax,
    "log of softmax by hand": lambda z: e.LOG(by_hand_softmax(z)),
}


def value_and_gradient(formula, array, rewrite):
    z = e.parameter(e.Type(array.dtype, (N, 3)))
    [y] = e.stabiliser()([formula(z)]) if rewrite else [formula(z)]
    grads = e.gradients([y * (1 + e.positions(y, 1, y.dtype))], [z])
    program = (e.Program.simplified if rewrite else e.Program)([z], [], [y, *grads])
    program.check()
    return Interpreter(program, [])([len(array)], [array])


@pytest.mark.parametrize("name", FORMULAS)
def test_a_rewritten_formula_keeps_its_value_and_gradient(name):
    array = np.random.default_rng(0).normal(size=(5, 3))
    written, rewritten = (value_and_gradient(FORMULAS[name], array, flag) for flag in (False, True))
    np.testing.assert_allclose(rewritten, written, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_that_overflows_as_written_is_finite(name):
    array = np.array([[200, -200, 0]], "f4")
    assert not np.isfinite(value_and_gradient(FORMULAS[name], array, rewrite=False)).all()
    assert np.isfinite(value_and_gradient(FORMULAS[name], array, rewrite=True)).all()


def test_no_rewrite_crosses_a_watched_value():
    z = e.parameter(e.Type(np.dtype("f8"), ()))
    chance = e.WATCH(e.SIGMOID(z))
    [loss] = e.stabiliser()([e.LOG(chance)])
    program = e.Program.simplified([z], [], e.gradients([loss], [chance]))
    assert Interpreter(program, [])([], [np.array(0.0)]) == [2]


def test_simplifying_merges_folds_and_leaves_rows_symbolic():
    x = e.parameter(e.Type(np.dtype("f4"), (N, 6)))
    twice = e.swap_last_axes(e.swap_last_axes(x))
    rows, columns = e.from_vector(e.cast(e.shape_of(x), "i4"))
    result = e.reshape(e.EXP(twice) * 1 + -e.EXP(x), [rows * 2, columns // 2])
    assert str(e.Program.simplified([x], [], [result])).splitlines() == [
        "feed0: float32[n0, 6]",
        "%1: float32[n0, 6] = exp(feed0)",
        "%2: float32[n0, 6] = subtract(%1, %1)",
        "%3: int64[] = extent(size=2n0)",
        "%4: float32[2n0, 3] = reshape(%2, %3, 3:int64)",
        "return %4",
    ]


def test_a_deep_graph_needs_no_recursion():
    y = x = e.parameter(e.Type(np.dtype("f8"), ()))
    for _ in range(5000):
        y = y * 1.001
    program = e.Program.simplified([x], [], e.gradients([y], [x]))
    assert Interpreter(program, [])([], [np.array(1.0)]) == [pytest.approx(1.001**5000)]


def test_philox_gives_its_published_answer():
    """The first known-answer vector of the Random123 library: a key and a counter of zeros."""
    words = e.random_words(e.constant([0, 0, 0]), 4).value
    assert words.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_a_slice_sees_through_a_long_chain_of_joins():
    y = x = e.parameter(e.Type(np.dtype("f8"), (N, 1)))
    for number in range(2000):
        y = e.concat([y, x + number], 1)
    program = e.Program.simplified([x], [], [e.take(y, 1, 4, 1)])
    assert [node.primitive for node in program.nodes] == [e.PARAMETER, e.CONSTANT, e.ADD]
    assert Interpreter(program, [])([1], [np.array([[0.5]])]) == [3.5]


def test_a_spread_that_does_not_fit_is_refused():
    x = e.parameter(e.Type(np.dtype("f4"), (N, 3)))
    with pytest.raises(e.ShapeError, match="3 from position 2 of 4"):
        e.spread(x, 1, 2, 4)


def test_a_single_row_that_was_repeated_to_a_length_from_data_gets_its_whole_gradient():
    x, y = (e.parameter(e.Type(np.dtype("f8"), (rows,))) for rows in (N, e.UNKNOWN))
    program = e.Program.simplified([x, y], [], e.gradients([x * y], [x]))
    assert Interpreter(program, [])([1], [np.ones(1), np.array([1.0, 2, 3])]) == [6]
