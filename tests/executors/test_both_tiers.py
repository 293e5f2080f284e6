"""Cases in which the two tiers could agree and both be wrong, so each has its answer written."""

import numpy as np
import pytest

from tailrace import engine as e
from tailrace.executors import Cell
from tailrace.executors.interpreter import Interpreter
from tailrace.executors.native.regions import NativeProgram

N, F32, STRING = e.Size(0), np.dtype("f4"), np.dtype(object)


def given(dtype, *shape):
    return e.parameter(e.Type(np.dtype(dtype), shape))


@pytest.fixture(params=["interpreter", "native"])
def run(request):
    def run(feeds, results, updates=None, cells=(), rows=1):
        program = e.Program.simplified([*feeds], [*(updates or {})], results, updates)
        arrays = [*feeds.values()]
        if request.param == "interpreter":
            return Interpreter(program, cells)([rows], arrays)
        return NativeProgram(program, cells, [rows], arrays, threads=2).bind([rows])(arrays)

    return run


@pytest.mark.parametrize(("width", "axes"), [(784, None), (2, 0)])
def test_a_long_sum_keeps_its_late_terms(run, width, axes):
    x, array = given(F32, N, width), np.full((4_000_000 // width, width), 0.1, F32)
    [total] = run({x: array}, [e.reduce(e.SUM, x, axes)], rows=len(array))
    assert total.dtype == F32
    np.testing.assert_allclose(total, array.sum(axes, "f8"), rtol=1e-6)


@pytest.mark.parametrize(("rows", "expected"), [(1, 0), (5, 1)])
def test_a_branch_that_is_not_taken_may_slice_past_the_end(run, rows, expected):
    x = given(F32, N, 3)
    [result], _ = e.cond(
        e.length(x, 0) > 4,
        lambda given: e.Outcome([e.take(given[0], 0, 2, 2)]),
        lambda given: e.Outcome([e.full([2, 3], 0, F32)]),
        [x],
    )
    [array] = run({x: np.ones((rows, 3), F32)}, [result], rows=rows)
    assert array.tolist() == [[expected] * 3] * 2


def test_a_branch_ignores_what_only_the_other_side_reads(run):
    x, predicate = given(F32, 4, 3), given(bool)
    [result], _ = e.cond(
        predicate,
        lambda given: e.Outcome([e.cast(e.reduce(e.SUM, given[1]), F32)]),
        lambda given: e.Outcome([e.reduce(e.SUM, given[0])]),
        [x, e.NONZERO(x)],
    )
    assert run({x: np.ones((3, 4), F32).T, predicate: np.array(False)}, [result]) == [12]


def test_a_single_string_keeps_its_final_zeros(run):
    words, index = given(STRING, 2), given("i4")
    [rows], _ = e.scan(
        lambda row: e.Outcome([e.expand_dims(row[0], 0)]), [], [words], [], may_unroll=False
    )
    feeds = {words: np.array([b"a\0", b"b"], STRING), index: np.array(0, "i4")}
    picked, stacked = run(feeds, [e.expand_dims(e.gather(words, index), 0), rows])
    assert (picked.tolist(), stacked.tolist()) == ([b"a\0"], [[b"a\0"], [b"b"]])


@pytest.mark.parametrize(("dtype", "values"), [(F32, [1, 2]), (STRING, [b"a", b"b"])])
def test_two_pieces_of_state_can_swap(run, dtype, values):
    a, b, cells = given(dtype), given(dtype), [Cell((), dtype), Cell((), dtype)]
    cells[0].array[...], cells[1].array[...] = values
    run({}, [], {a: b, b: a}, cells)
    assert [cell.array.item() for cell in cells] == values[::-1]


def test_an_update_from_windows_sees_the_state_as_it_was(run):
    image, patches = given(F32, 1, 5, 2), given(F32, 4, 4)
    cells = [Cell(x.shape, F32) for x in (image, patches)]
    updates = {image: image + 1, patches: e.reshape(e.windows(image, [2], [1], [1]), [4, 4])}
    run({}, [], updates, cells)
    assert (cells[0].array == 1).all() and (cells[1].array == 0).all()


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "i8"])
def test_columns_from_a_fed_offset_are_read_to_the_edge_and_no_further(run, dtype):
    x, start = given(dtype, N, 100), given("i8")
    array, part = np.random.default_rng(0).integers(3, size=(4, 100)).astype(dtype), 67
    results = [e.take(x, 1, start, part)]
    for at in 0, 5, 33:
        [found] = run({x: array, start: np.array(at)}, results, rows=4)
        np.testing.assert_array_equal(found, array[:, at : at + part])
    for at in 34, 2**40, -(2**40):
        with pytest.raises(e.EvaluationError):
            run({x: array, start: np.array(at)}, results, rows=4)
