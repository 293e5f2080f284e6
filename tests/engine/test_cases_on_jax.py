"""The table of cases, on every device there is. EVERY_SIZE=1 adds more sizes and float64."""

import os

import numpy as np
import pytest
from engine_cases import CASES, build

from tailrace import engine as e
from tailrace.executors.interpreter import Interpreter
from tailrace.executors.jax.devices import all_devices
from tailrace.executors.jax.program import JaxProgram
from tailrace.executors.jax.step import JaxStep

VARIANTS = [("f4", 17), ("f8", 1), ("f4", 0), ("f4", 1003)][: 4 if os.getenv("EVERY_SIZE") else 1]
PARTLY_INTERPRETED = {
    "size from data",
    "expect shape",
    "while",
    "while, filling rows",
}  # The last for its gradient.
TINY = np.finfo("f4").tiny  # XLA flushes what is smaller.


def with_gradients(name, dtype):
    inputs, parameters, result = build(name, dtype)
    grads = e.gradients([result * result] if result.dtype.kind == "f" else [], parameters)
    results = [result, *(grad for grad in grads if grad is not None)]
    return inputs, e.Program.simplified(parameters, [], results)


@pytest.mark.parametrize(("dtype", "rows"), VARIANTS)
@pytest.mark.parametrize("name", CASES)
def test_jax_agrees_with_interpreter(name, dtype, rows, monkeypatch):
    monkeypatch.delattr(JaxStep, "_interpret")  # Its way out of a check that fails.
    inputs, program = with_gradients(name, dtype)
    random = np.random.default_rng(1)
    arrays = [x.draw(random, rows, dtype) for x in inputs]
    compiled = JaxProgram(program, [], all_devices())
    assert (len(compiled.summary) > 1) == (name in PARTLY_INTERPRETED)
    expected = Interpreter(program, [])([rows], arrays)
    for actual, wanted in zip(compiled.bind([rows])(arrays), expected, strict=True):
        if wanted.dtype.kind == "f":
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            error = 2e-5 if dtype == "f4" else 1e-11
            np.testing.assert_allclose(actual, wanted, 5 * error, error * scale + TINY, strict=True)
        else:
            np.testing.assert_array_equal(actual, wanted, strict=True)


def test_the_table_has_every_primitive_that_can_be_traced():
    def primitives(program):
        for node in program.nodes:
            yield node.primitive.name
            for body in e.bodies(node):
                yield from primitives(body)

    covered = {x for name in CASES for x in primitives(with_gradients(name, "f4")[1])}
    never_traced = {"host", "shape", "inner", "stop_gradient", "watch"}
    assert set(e.PRIMITIVES) - covered == never_traced
