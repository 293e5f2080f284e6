import numpy as np
import pytest
from engine_cases import CASES, build

from tailrace import engine as e
from tailrace.executors.interpreter import Interpreter
from tailrace.executors.native import support
from tailrace.executors.native.codegen.arithmetic import RULES
from tailrace.executors.native.regions import NativeProgram
from tailrace.executors.storage import Scratch

AWKWARD_ROWS = (0, 1, 15, 17, 1003)
TINY = np.finfo("f4").tiny  # Native code flushes what is smaller.


def differentiable(name):
    _, parameters, result = build(name, "f8")
    return any(grad is not None for grad in e.gradients([result], parameters))


def scalar_of(result):
    """A smooth function that weighs each element differently."""
    flat = e.reshape(result, [-1])
    return e.reduce(e.SUM, e.SIN(flat * 0.1 + e.positions(flat, 0, flat.dtype) % 7)) * 0.1


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("name", list(filter(differentiable, CASES)))
def test_gradient_agrees_with_finite_differences(name, order):
    inputs, parameters, result = build(name, "f8")
    floats = [i for i, x in enumerate(parameters) if x.dtype.kind == "f"]
    value = scalar_of(result)
    if order == 2:
        value = sum(scalar_of(g) for g in e.gradients([value], parameters) if g is not None)
    grads = e.gradients([value], [parameters[i] for i in floats])
    grads = [
        e.full_like(parameters[i], 0) if g is None else g
        for i, g in zip(floats, grads, strict=True)
    ]
    program = e.Program.simplified(parameters, [], [value, *grads])
    program.check()
    run, random, step = Interpreter(program, []), np.random.default_rng(0), 1e-6
    for rows in (1, 5):
        arrays = [x.draw(random, rows, "f8") for x in inputs]
        for i, grad in zip(floats, run([rows], arrays)[1:], strict=True):
            direction = random.normal(size=arrays[i].shape)
            above, below = (
                run([rows], e.replaced(arrays, i, arrays[i] + sign * step * direction))[0]
                for sign in (1, -1)
            )
            slope = (above - below) / (2 * step)
            assert np.sum(grad * direction) == pytest.approx(slope, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("bits", "dtype", "planned_rows"),
    [(512, "f4", 5000), (512, "f4", 1), (256, "f4", 100), (128, "f4", 5000), (512, "f8", 100)],
)
@pytest.mark.parametrize("name", CASES)
def test_native_agrees_with_interpreter(name, bits, dtype, planned_rows, monkeypatch):
    monkeypatch.setenv("TAILRACE_VECTOR_BITS", str(bits))
    inputs, parameters, result = build(name, dtype)
    grads = e.gradients([result * result] if result.dtype.kind == "f" else [], parameters)
    program = e.Program.simplified(parameters, [], [result, *(g for g in grads if g is not None)])
    random = np.random.default_rng(1)
    sample = [x.draw(random, 50, dtype) for x in inputs]
    scratch = Scratch()
    native = NativeProgram(program, [], [planned_rows], sample, threads=3, scratch=scratch)
    for rows in AWKWARD_ROWS:
        arrays = [x.draw(random, rows, dtype) for x in inputs]
        expected = Interpreter(program, [])([rows], arrays)
        run = native.bind([rows])
        scratch.room(0)[:] = 255  # NaN, for any kernel that counts on what it did not write.
        for actual, wanted in zip(run(arrays), expected, strict=True):
            if wanted.dtype.kind == "f":
                scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
                np.testing.assert_allclose(actual, wanted, 1e-4, 2e-5 * scale + TINY, strict=True)
            else:
                np.testing.assert_array_equal(actual, wanted, strict=True)


def test_the_table_has_every_primitive_that_has_a_gradient_or_a_native_rule():
    covered = set()
    for name in CASES:
        _, parameters, result = build(name, "f4")
        grads = [g for g in e.gradients([result], parameters) if g is not None]
        covered.update(node.primitive for node in e.topological_order([result, *grads]))
    wanted = {p for p in e.PRIMITIVES.values() if p.gradient or p.elementwise}
    assert wanted | support.COMPILED <= covered


def test_every_elementwise_primitive_has_a_native_rule():
    assert {p.name for p in e.PRIMITIVES.values() if p.elementwise} <= {*RULES, "cast"}
