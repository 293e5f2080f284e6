"""Where the tiers could part by more than rounding, each is held to the exact answer."""

import numpy as np
import pytest

from tailrace import engine as e
from tailrace.executors.interpreter import Interpreter
from tailrace.executors.native.regions import NativeProgram


@pytest.fixture(params=["interpreter", "native"])
def run(request):
    def run(function, *arrays):
        feeds = [e.parameter(e.type_of(x)) for x in arrays]
        program = e.Program(feeds, [], [function(*feeds)])
        if request.param == "interpreter":
            return Interpreter(program, [])([], arrays)[0]
        step = NativeProgram(program, [], [], arrays, threads=3).bind([])
        step(arrays)  # What one call leaves in memory must not reach the next.
        return step(arrays)[0]

    return run


@pytest.mark.parametrize(
    ("function", "zero"),
    [
        (e.TANH, -0.0),
        (e.EXPM1, -0.0),
        (e.LOG1P, -0.0),
        (e.SIGN, 0.0),
        (lambda x: e.MAXIMUM(x, -x), -0.0),
        (lambda x: e.MINIMUM(-x, x), 0.0),
        (lambda x: x // 2, -0.0),
        (lambda x: (x - 1) // -2, 0.0),
        (lambda x: (x - 4) % 2, 0.0),
        (lambda x: e.reduce(e.SUM, x, 1), 0.0),
        (lambda x: e.overlap_add(e.expand_dims(x, 1), [3], [3], [1]), 0.0),
        (lambda x: e.reduce(e.MAX, e.concat([x, -x], 2), 2), 0.0),
        (lambda x: e.reduce(e.MIN, e.concat([x, -x], 1), 1), 0.0),
    ],
)
def test_the_sign_of_what_comes_of_minus_zero(run, function, zero):
    found = run(function, np.full((2, 3, 19), -0.0, "f4"))
    assert set(map(str, found.flat)) == {str(zero)}


def test_a_million_equal_terms_do_not_drift(run):
    sums = run(lambda x: e.reduce(e.SUM, x, 0), np.full((10**6, 2), 0.1, "f4"))
    np.testing.assert_allclose(sums, 10**5, rtol=1e-4)


@pytest.mark.parametrize("columns", [5, 7, 10])
@pytest.mark.parametrize("bits", ["128", "256"])
def test_dot_products_of_doubles_in_narrow_vectors(run, bits, columns, monkeypatch):
    monkeypatch.setenv("TAILRACE_VECTOR_BITS", bits)
    a, b = (np.arange(rows * 100.0).reshape(rows, 100) % 7 for rows in (4, columns))
    np.testing.assert_array_equal(run(lambda a, b: a @ e.swap_last_axes(b), a, b), a @ b.T)


@pytest.mark.parametrize(("rows", "channels"), [(1, 512), (64, 33)])
def test_a_strided_transposed_convolution_on_threads(run, rows, channels):
    def spread(response, filter):
        attrs = {"strides": (3,), "dilations": (1,), "padding": ((0, 0),)}
        return e.TRANSPOSED_CONVOLUTION(response, filter, e.as_node(60), **attrs)

    random = np.random.default_rng(0)
    shapes = (rows, 20, channels), (3, 16, channels)
    response, filter = (random.integers(4, size=shape).astype("f4") for shape in shapes)
    expected = np.einsum("rpo,kio->rpki", response, filter).reshape(rows, 60, 16)
    np.testing.assert_array_equal(run(spread, response, filter), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("bits", ["128", "256", "512"])
def test_idle_lanes_add_nothing_to_a_sum_of_quotients(run, bits, dtype, monkeypatch):
    monkeypatch.setenv("TAILRACE_VECTOR_BITS", bits)
    ones = np.ones(11, dtype)
    assert run(lambda a, b: e.reduce(e.SUM, a / b), ones, ones * 2) == 5.5
