import math
import multiprocessing
import threading

import numpy as np
import pytest

from tailrace import engine as e
from tailrace.executors import Cell, storage
from tailrace.executors.native import compiler, llvm, pool
from tailrace.executors.native.manifest import Outlook
from tailrace.executors.native.regions import NativeProgram
from tailrace.executors.native.target import NEON

N, F32 = e.Size(0), np.dtype("f4")
EDGES = [0, -0.0, 1, -1, 1e-30, 87, -87, 88.7, 89, -200, 3e38, -3e38, np.inf, -np.inf, np.nan]


def floats(*shape):
    return e.parameter(e.Type(F32, shape))


def run(feeds, results, arrays):
    sizes = [len(arrays[0])]
    program = e.Program(feeds, [], results)
    return NativeProgram(program, [], sizes, arrays, threads=2).bind(sizes)(arrays)


@pytest.fixture(params=["512", "256", "128"])
def any_width(request, monkeypatch):
    monkeypatch.setenv("TAILRACE_VECTOR_BITS", request.param)


@pytest.mark.parametrize(
    "name", ["exp", "expm1", "log", "log1p", "tanh", "sigmoid", "softplus", "sin", "cos"]
)
def test_polynomials_are_within_four_ulp(name, any_width):
    random = np.random.default_rng(0)
    anywhere = random.integers(0, 2**32, 50_000, np.uint32).view(F32)
    usual = random.normal(size=50_000) * 10 ** random.uniform(-3, 1.5, 50_000)
    turns = np.arange(7000) * np.pi / 2
    x = np.concatenate([EDGES, usual, turns, anywhere[np.abs(anywhere) > 1e-37]], dtype=F32)
    feed = floats(N)
    [actual] = run([feed], [e.PRIMITIVES[name](feed)], [x])
    with np.errstate(all="ignore"):
        expected = e.PRIMITIVES[name].evaluate(np, x.astype("f8")).astype(F32)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    errors = np.abs(actual[finite] - expected[finite])
    assert np.all(errors <= 4 * np.spacing(np.abs(expected[finite]) / 2) * 2 + np.finfo(F32).tiny)


def test_reductions_pass_over_nan_and_maximum_keeps_it(any_width):
    x, array = floats(N, 3), np.array([[np.nan, 1, 2], [np.nan] * 3, [5, 5, np.nan]], F32)
    nodes = [e.arg_extremum(x, 1, True), e.reduce(e.MAX, x), e.MAXIMUM(x, 0), e.MINIMUM(0, x)]
    first, largest, raised, lowered = run([x], nodes, [array])
    assert (first.tolist(), largest) == ([2, 0, 0], 5)
    np.testing.assert_array_equal(raised, array)
    np.testing.assert_array_equal(np.isnan(lowered), np.isnan(array))


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("poison", [None, np.inf, np.nan])
def test_skipping_zeros_changes_no_bit(poison, transposed, any_width):
    random = np.random.default_rng(0)
    sparse = (random.normal(size=(200, 200)) * (random.random((200, 200)) < 0.1)).astype(F32)
    other = random.normal(size=(200, 270)).astype(F32)
    other[77, 269] = 1 if poison is None else poison
    a, b = floats(N, 200), floats(N, 270)
    left = e.swap_last_axes(a) if transposed else e.take(a, 1, 0, 200)
    right = b if transposed else e.parameter(e.Type(F32, (200, 270)))
    program = e.Program([a, right], [], [left @ right])
    skipping, plain = (
        NativeProgram(program, [], [200], [sample, other], threads=1).bind([200])([sparse, other])
        for sample in (sparse, sparse + 1)
    )
    np.testing.assert_array_equal(skipping[0], plain[0])
    assert np.isfinite(skipping[0][:, -1]).any() == (poison is None)


def test_a_failed_check_changes_no_state_and_says_why():
    indices, table = e.parameter(e.Type(np.dtype("i4"), (N,))), floats(5, 40)
    updated = e.scatter_add(table, indices, e.gather(table, indices) + 1)
    cell, good = Cell((5, 40), F32), np.array([1, 1, 4], "i4")
    program = e.Program([indices], [table], [], {table: updated})
    step = NativeProgram(program, [cell], [3], [good], threads=2).bind([3])
    for bad in (5, -1, 2**31 - 1):
        with pytest.raises(e.EvaluationError, match=rf"index {bad} is not in \[0, 5\)"):
            step([np.array([0, bad, 1], "i4")])
    step([good])
    assert cell.array[:, 7].tolist() == [0, 2, 0, 0, 1]


def test_state_that_turns_infinite_is_reported_once():
    reports, x, w = [], floats(N, 37), floats(37)
    cell, ones = Cell((37,), F32, lambda: reports.append(1)), np.ones((2, 37), F32)
    program = e.Program([x], [w], [], {w: w + e.reduce(e.SUM, x, 0)})
    step = NativeProgram(program, [cell], [2], [ones], threads=1).bind([2])
    step([ones])
    assert not reports
    ones[1, 36] = np.inf
    step([ones]), step([ones])
    assert reports == [1]


def test_feeds_may_lie_anyhow_in_memory():
    x, values = floats(N, 20), np.arange(120, dtype=F32).reshape(6, 20)
    unaligned = np.frombuffer(b"x" + values.tobytes(), F32, offset=1).reshape(6, 20)
    repeated = np.broadcast_to(values[0], (6, 20))
    for array in (np.asfortranarray(values), values[::-1], values[::2], unaligned, repeated):
        np.testing.assert_array_equal(run([x], [x * 2], [array])[0], array * 2)


@pytest.mark.parametrize(
    "unfit",
    [
        np.ones((6, 19), F32),
        np.ones((5, 20), F32),
        np.ones(120, F32),
        np.ones((6, 20), "i4"),
        np.ones((6, 20), "f2"),
        np.ones((6, 20), ">f4"),
        None,
    ],
)
def test_a_feed_of_another_type_is_refused_before_it_is_read(unfit):
    x = floats(N, 20)
    step = NativeProgram(e.Program([x], [], [x * 2]), [], [6], [np.ones((6, 20), F32)], 1).bind([6])
    with pytest.raises(e.EvaluationError, match=r"needs float32\[n0, 20\], but got"):
        step([unfit])


def test_denormals_are_flushed_inside_only():
    x, tiny = floats(N), np.array([1e-40], F32)
    assert run([x], [x * 2], [tiny])[0] == 0
    assert tiny * 2 > 0


def training_step(threads):
    """A step that is large enough to be shared, its state, and a batch."""
    x, w = floats(N, 200), floats(200, 150)
    [grad] = e.gradients([e.TANH(x @ w)], [w])
    program = e.Program.simplified([x], [w], [], {w: w - 1e-4 * grad})
    cell, batch = Cell((200, 150), F32), np.random.default_rng(0).random((2000, 200), F32)
    native = NativeProgram(program, [cell], [2000], [batch], threads)
    assert ("threads" in native.summary[0]) == (threads > 1)
    return program, native.bind([2000]), cell, batch


def trained(threads=2):
    _, step, cell, batch = training_step(threads)
    for _ in range(20):
        step([batch])
    return cell.array.tobytes()


def test_the_bits_do_not_depend_on_who_has_the_workers():
    results = []
    callers = [threading.Thread(target=lambda: results.append(trained())) for _ in range(4)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert results == [trained()] * 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_trains_like_its_parent():
    expected = trained()
    with multiprocessing.get_context("fork").Pool(1) as children:
        assert children.apply_async(trained).get(timeout=60) == expected


def test_equal_columns_stay_equal():
    weights = np.frombuffer(trained(), F32).reshape(200, 150)
    assert weights.any() and (weights == weights[:, :1]).all()


def test_code_is_generated_for_neon():
    program = training_step(1)[0]
    _, code = compiler.compile_program(program, Outlook((100,), 2, (0,)), NEON)
    elf_machine, words = code[18], np.frombuffer(code, "<u4", math.floor(len(code) / 4))
    vector_multiply_adds = words & 0xFFE0FC00 == 0x4E20CC00
    assert elf_machine == 183 and vector_multiply_adds.any()


def test_the_pool_is_generated_for_neon():
    from tailrace.executors.native.codegen.runtime import write_runtime

    assert llvm.object_code(write_runtime(NEON), NEON)[18] == 183


def test_a_script_that_joins_all_its_threads_does_not_wait_for_the_workers():
    before = threading.enumerate()
    trained(threads=7)
    assert threading.enumerate() == before


def test_a_worker_that_cannot_be_started_changes_nothing(monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    expected = trained(threads=3)
    monkeypatch.setattr(pool, "_pools", [])
    monkeypatch.setattr(pool._thread, "start_new_thread", refuse)
    assert trained(threads=3) == expected


def test_a_size_that_once_ran_out_of_memory_can_be_tried_again(monkeypatch):
    def refuse(size):
        raise MemoryError

    x, many = floats(N, 20), np.ones((100_000, 20), F32)
    grown = e.EXP(x)
    program = e.Program([x], [], [grown / e.reduce(e.SUM, grown, 0)])
    native = NativeProgram(program, [], [4], [many[:4]], threads=1)
    native.bind([4])
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(storage, "aligned_zeros", refuse)
        native.bind([len(many)])
    np.testing.assert_allclose(native.bind([len(many)])([many])[0], 1e-5, rtol=1e-2)


def test_many_short_rows_and_then_a_long_one_need_no_room_for_many_long_rows():
    x, scratch = floats(N, e.Size(1), 2), storage.Scratch()
    pairs = e.EXP(x @ e.swap_last_axes(x))
    program = e.Program([x], [], [e.reduce(e.SUM, pairs * e.reduce(e.SUM, pairs, 0), [1, 2])])
    native = NativeProgram(program, [], [10, 10], [np.ones((1, 1, 2), F32)], 1, scratch)
    for rows, length in ((2000, 2), (1, 200), (2000, 2)):
        [result] = native.bind([rows, length])([np.zeros((rows, length, 2), F32)])
        assert result.tolist() == [rows * length**2] * rows
    assert len(scratch.room(0)) < 2000 * 200**2 // 10


def test_a_loop_never_reads_past_the_end_of_a_sequence():
    x, y, start = floats(N, 4), floats(e.Size(1), 4), floats(4)
    ends = e.scan(lambda given: e.Outcome([given[0] + given[1] * given[2]]), [start], [x, y], [])
    arrays = [np.ones(shape, F32) for shape in ((3, 4), (2, 4), (4,))]
    program = e.Program.simplified([x, y, start], [], ends.results)
    with pytest.raises(e.EvaluationError):
        NativeProgram(program, [], [3, 2], arrays, threads=1).bind([3, 2])(arrays)


def test_a_total_that_a_loop_carries_loses_no_late_terms():
    x, scales, start = floats(N, 200), floats(1000), floats(200)

    def trip(given):
        total, scale, x = given
        return e.Outcome([total + e.reduce(e.SUM, x * scale, 0)])

    ends = e.scan(trip, [start], [scales], [x], may_unroll=False).results
    arrays = [np.full((1000, 200), 0.1, F32), np.ones(1000, F32), np.zeros(200, F32)]
    np.testing.assert_allclose(run([x, scales, start], ends, arrays)[0], 1e5, rtol=1e-4)


def test_programs_that_read_alike_find_their_own_arrays():
    x, offsets, two = floats(N, 3), e.constant([1, 2, 3], F32), e.constant(2, F32)
    for other_two in (two, e.constant(2, F32)):
        [result] = run([x], [x * two * other_two + offsets], [np.ones((1, 3), F32)])
        assert result.tolist() == [[5, 6, 7]]
