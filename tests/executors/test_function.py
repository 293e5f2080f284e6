import gc
import multiprocessing
import sys
import threading
import tracemalloc

import numpy as np
import pytest

from tailrace import engine as e
from tailrace.executors import Cell, Function, Traced, blas, expecting, profile, settings, tiers
from tailrace.executors.native import compiler

F32 = np.dtype("f4")


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """The sizes that code has been generated for, starting from an empty cache."""
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("TAILRACE_EXECUTOR", raising=False)
    monkeypatch.setattr(profile, "_records", [])
    sizes, compile_program = [], compiler.compile_program

    def counted(program, outlook, target):
        sizes.append(outlook.sizes)
        return compile_program(program, outlook, target)

    monkeypatch.setattr(compiler, "compile_program", counted)
    return sizes


def learner(body=lambda x, w: e.TANH(x @ w)):
    """A function that takes a step on its weights, and the types that it was traced with."""
    cell, traces = Cell((30, 21), F32), []

    def trace(types):
        traces.append(types)
        x, w = e.parameter(types[0]), e.parameter(e.type_of(cell.array))
        loss = e.reduce(e.SUM, body(x, w))
        updates = {w: w - 0.01 * e.gradients([loss], [w])[0]}
        return Traced(e.Program.simplified([x], [w], [loss], updates), [cell])

    return Function(trace, [True], "step"), cell, traces


def batch(rows):
    return [np.random.default_rng(rows).random((rows, 30), F32)]


def losses(calls):
    function, arrays = learner()[0], batch(50)
    return [function(arrays)[0].item() for _ in range(calls)]


def test_a_short_run_is_never_compiled(compilations):
    losses(20)
    assert compilations == []
    assert "did not run for long enough" in profile.report()


def test_a_run_that_is_announced_to_be_long_is_compiled_at_once(compilations):
    with expecting(10):
        losses(1)
    assert compilations == []
    with expecting(10_000):
        losses(1)
    assert compilations == [(50,)]


def test_a_cached_program_gives_the_same_bits_without_compiling(compilations):
    first = losses(1500)
    assert compilations == [(50,)]
    assert losses(1500) == first
    assert compilations == [(50,)]


def test_a_damaged_cache_costs_only_a_compilation(compilations, tmp_path):
    first = losses(1500)
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-20] + bytes(20))
    assert losses(1500) == first
    assert len(compilations) == 2


def test_a_new_batch_size_neither_traces_nor_compiles(compilations, monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
    function, cell, traces = learner()
    for rows in (100, 1, 0, 5000, *range(2, 40)):
        [x], weights = batch(rows), cell.array.astype("f8")
        assert function([x])[0] == pytest.approx(np.tanh(x @ weights).sum(), rel=1e-4)
    assert (len(traces), compilations) == (1, [(100,)])


def test_a_far_different_size_is_tuned_for_once_it_is_hot(compilations, monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
    function, many = learner()[0], batch(20_000)
    function(batch(1))
    for _ in range(3000):
        function(many)
    assert compilations == [(1,), (20_000,)]


def test_a_program_that_needs_the_row_count_is_traced_for_each(compilations):
    function, cell, traces = learner(lambda x, w: e.take(x, 0, 1, e.length(x, 0) - 1) @ w)
    function(batch(3))
    np.testing.assert_allclose(cell.array[:, 0], -0.01 * batch(3)[0][1:].sum(0), rtol=1e-6)
    function(batch(4))
    assert [types[0].shape[0] for types in traces] == [e.Size(0), 3, 4]


def test_programs_for_old_shapes_are_let_go(compilations, monkeypatch):
    monkeypatch.setattr("tailrace.executors.function.MOST_PROGRAMS", 4)
    function = learner(lambda x, w: e.take(x, 0, 1, e.length(x, 0) - 1) @ w)[0]
    gc.collect()
    before = sum(type(x) is tiers.Tiers for x in gc.get_objects())
    for rows in range(2, 40):
        function(batch(rows))
    gc.collect()
    assert sum(type(x) is tiers.Tiers for x in gc.get_objects()) - before <= 4


def test_a_fed_array_that_changes_in_place_is_read_again(compilations, monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
    (function, cell, _), arrays = learner(lambda x, w: x @ w), [np.zeros((64, 30), F32)]
    function(arrays)
    arrays[0][:] = 1
    function(arrays)
    np.testing.assert_allclose(cell.array, -0.64, rtol=1e-5)


def test_the_profile_says_what_was_interpreted_and_why(compilations, monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
    learner(lambda x, w: e.CUMULATIVE_SUM(x @ w, axis=0))[0](batch(9))
    report = profile.report()
    assert report.startswith("step fed float32[n0, 30]")
    assert "interpreted: cumulative_sum: it runs along a length that varies" in report
    assert "native: " in report


def test_everything_runs_without_llvmlite(compilations, monkeypatch):
    expected = losses(1500)
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    monkeypatch.setattr(tiers, "_native_obstacle", tiers._native_obstacle.__wrapped__)
    assert losses(1500) == pytest.approx(expected, rel=1e-4)
    assert "llvmlite is not installed" in profile.report()


def test_the_interpreter_keeps_equal_units_equal(monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "interpreter")
    function, cell, _ = learner()
    for rows in range(90, 110):
        function(batch(rows))
    assert (cell.array == cell.array[:, :1]).all()


@pytest.mark.parametrize(
    ("name", "value"), [("EXECUTOR", "gpu"), ("THREADS", "0"), ("THREADS", "x")]
)
def test_a_bad_setting_is_named(name, value, monkeypatch):
    monkeypatch.setenv(f"TAILRACE_{name}", value)
    with pytest.raises(ValueError, match=f"TAILRACE_{name} must be .* not '{value}'"):
        learner()[0](batch(1))


def test_threads_are_capped(monkeypatch):
    monkeypatch.setenv("TAILRACE_THREADS", "1")
    assert settings.threads() == 1


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_containers_quota_is_read(files, cores, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert settings._quota(str(tmp_path)) == cores


def test_feeds_of_many_widths_share_their_working_memory(compilations, monkeypatch):
    def trace(types):
        grown = e.EXP(x := e.parameter(types[0]))
        return Traced(e.Program([x], [], [e.reduce(e.MAX, grown / e.reduce(e.SUM, grown))]), [])

    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
    function, feeds = Function(trace, [True], "widths"), np.zeros(2048 * 500, F32)
    function([feeds.reshape(2048, 500)])
    tracemalloc.start()
    for width in (499, 498, 497):
        [share] = function([feeds[: 2048 * width].reshape(2048, width)])
        assert share == pytest.approx(1 / 2048 / width)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < feeds.nbytes


def product_in_a_child():
    square = np.ones((100, 100), F32)
    return blas.Arrays().matmul(square, square)[0, 0]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_another_threads_product_can_multiply():
    def multiply():
        with blas._limiting:
            has_begun.set()
            threading.Event().wait(0.2)

    has_begun = threading.Event()
    threading.Thread(target=multiply).start()
    has_begun.wait()
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(product_in_a_child).get(timeout=30) == 100


@pytest.mark.parametrize(
    ("trips", "calls", "compiles"), [(3, 5, False), (1000, 5, True), (10**7, 1, True)]
)
def test_a_loop_is_compiled_for_the_trips_that_it_makes(compilations, trips, calls, compiles):
    cell = Cell((), np.dtype("i8"))

    def trace(types):
        count, total = e.parameter(types[0]), e.parameter(e.type_of(cell.array))

        def trip(given):
            _, left, so_far = given
            return e.Outcome([left > 1, left - 1, so_far + left])

        new = e.while_loop(trip, [count > 0, count, total], []).results[2]
        return Traced(e.Program.simplified([count], [total], [], {total: new}), [cell])

    function = Function(trace, [False], "loop")
    for _ in range(calls):
        function([np.array(trips, "i8")])
    assert (cell.array, bool(compilations)) == (calls * trips * (trips + 1) // 2, compiles)
