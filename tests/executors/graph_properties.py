"""What must hold of every random graph. Each check gives counts of what it was able to compare."""

import ctypes
import math
import mmap
import os
from collections import Counter

import numpy as np
import pytest
from enclosures import Enclosure, Undecided, either_zero, exactly, opened, widened

from tailrace import engine as e
from tailrace.engine.bundles import seal
from tailrace.executors import Cell
from tailrace.executors.interpreter import Interpreter
from tailrace.executors.native.planning import convolutions, costs, schedule, splits, tiling
from tailrace.executors.native.regions import NativeProgram

CLOSE = 1e-3  # Bounds count as close if they are this near each other, relative to their array.
MOST_WORK = 1_500_000  # Elements of all nodes together, in the call with the most rows.
MEMORY = ctypes.CDLL(None)


def against_a_guard_page(array, at_start):
    """A copy that starts, or else ends, next to unreadable memory."""
    room, page = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE, mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for guard in (pages.ctypes.data, pages.ctypes.data + page + room):
        assert MEMORY.mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), 0) == 0
    start = page if at_start else page + room - array.nbytes
    copy = pages[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def assert_meet(actual, wanted, what):
    """Each pair of bounds overlaps. The counts say how much that proves."""
    counts = Counter()
    for number, (a, b) in enumerate(zip(actual, wanted, strict=True)):
        assert e.type_of(a.low) == e.type_of(b.low), f"{what}: output {number} has another type"
        if not (met := a.meets(b)).all():
            at = np.unravel_index(np.argmin(met), met.shape)
            raise AssertionError(
                f"{what}: {np.sum(~met)} of {met.size} in output {number} are wrong; at "
                f"{list(map(int, at))}, {a.low[at]!r} is not in [{b.low[at]!r}, {b.high[at]!r}]"
            )
        is_open = b.is_open
        counts["outputs"] += 1
        if not is_open.any():
            counts["outputs exact"] += 1
        elif b.low.dtype.kind == "f":
            low, high = b.low[is_open], b.high[is_open]
            scale = np.abs(b.low[np.isfinite(b.low)]).max(initial=0)
            counts["outputs close"] += np.mean(high / 2 - low / 2 <= CLOSE / 2 * scale) > 0.5
    return counts


def _plan_arbitrarily(graph, patch):
    """Small graphs would all get one thread and one tile."""
    pick, strategies = graph.pick, schedule.strategies
    place = pick(range(12))

    def one_strategy(*given):
        listed = list(strategies(*given))
        return [listed[place % len(listed)]]

    patch.setenv("TAILRACE_CACHE", os.devnull)  # Its keys know nothing of these changes.
    patch.setenv("TAILRACE_VECTOR_BITS", pick(["512", "256", "128"]))
    patch.setattr(schedule, "strategies", one_strategy)
    patch.setattr(schedule, "BARRIER_CYCLES", pick([1, 1, 4500]))
    patch.setattr(schedule, "CYCLES_PER_SHARED_BYTE", 0)
    patch.setattr(splits, "L1_BYTES", 0)
    patch.setattr(tiling, "CYCLES_PER_SHARED_ROW", 0)
    patch.setattr(tiling, "LONG_TILE", pick([48, 288]))
    patch.setattr(convolutions, "FEWEST_CHANNELS", pick([2, 2, 8]))
    patch.setattr(convolutions, "MOST_WASTE", pick([100, 100, 1.35]))
    patch.setattr(costs, "SPARSE_DENSITY", pick([0, 0.2]))


def _work(program, sizes):
    shapes = (x.shape for x in program.nodes if e.is_determined(x.type.shape))
    own = sum(math.prod(e.concrete(shape, sizes)) for shape in shapes)
    return own + 10 * sum(_work(body, sizes) for x in program.nodes for body in e.bodies(x))


def check_executors(graph):
    """Native code and the interpreter both keep within the bounds, at three numbers of rows."""
    program, pick, counts = graph.program(), graph.pick, Counter()
    program.check()
    cells = [Cell(x.shape, x.dtype) for x in program.state]
    most = pick([301, 1003, 129])
    most = next((n for n in (most, 129, 53) if _work(program, [n, 40]) <= MOST_WORK), 19)
    with pytest.MonkeyPatch.context() as patch:
        _plan_arbitrarily(graph, patch)
        sample = [graph.array(x.type, [20, 20]) for x in program.feeds]
        planned = [pick([1, 7, 100, 3000]), pick([1, 50])]
        native = NativeProgram(program, cells, planned, sample, threads=pick([1, 2, 3, 5]))
        interpreter = Interpreter(program, cells)
        for rows in (pick([1, 0, 3]), min(pick([15, 17, 100]), most), most):
            sizes = [rows, pick([2, 0, 1, 40])]
            runs = {
                "interpreter": lambda feeds, sizes=sizes: interpreter(sizes, feeds),
                "native": native.bind(sizes),
            }
            counts += _check_call(graph, program, cells, sizes, runs)
    summary = "\n".join(native.summary)
    counts["graphs on threads"] += "threads" in summary
    counts["graphs wholly native"] += "interpreted" not in summary
    return counts


def _check_call(graph, program, cells, sizes, runs):
    at_start = graph.maybe(4)
    feeds = [graph.array(x.type, sizes) for x in program.feeds]
    state = [graph.array(x.type, ()) for x in program.state]
    guarded = [against_a_guard_page(x, at_start) for x in feeds]
    after = dict(zip(program.state, map(exactly, state), strict=True))
    try:
        bounds = Enclosure(program, sizes)([*map(exactly, feeds), *after.values()])
        after |= zip(program.updates, bounds[len(program.results) :], strict=True)
    except Undecided:
        return Counter(["calls undecided"])
    except (ValueError, IndexError):
        bounds = None
    for name, run in runs.items():
        for cell, array in zip(cells, state, strict=True):
            cell.array[...] = array
        if bounds is None:
            with pytest.raises(e.EvaluationError):
                run(guarded)
        actual = [*([] if bounds is None else run(guarded)), *(cell.array for cell in cells)]
        wanted = [*(bounds or [])[: len(program.results)], *after.values()]
        counts = assert_meet(map(exactly, actual), wanted, f"{name} at sizes {sizes}")
        assert [x.tobytes() for x in guarded] == [x.tobytes() for x in feeds], "a feed has changed"
    return Counter(["calls refused"]) if bounds is None else counts + Counter(["calls"])


def _unsigned_sums(node, operands, bounds):
    """Leaving out `+ 0` keeps a -0 that the addition would have made 0."""
    if node.dtype.kind != "f" or node.primitive not in (e.ADD, e.MATMUL):
        return bounds
    return either_zero(bounds, (bounds.low == 0) | (bounds.high == 0))


def _real_numbers(node, operands, bounds):
    """Bounds on what exact arithmetic would give, where it has a finite answer."""
    if node.dtype.kind != "f":
        return bounds
    if node.primitive.elementwise:
        bounds = either_zero(widened(bounds, 1), (bounds.low == 0) | (bounds.high == 0))
    return opened(bounds, ~(np.isfinite(bounds.low) & np.isfinite(bounds.high)))


def check_rewrites(graph):
    """The simplifier keeps every value. The stabiliser keeps those that had not overflowed."""
    roots, counts = [*graph.results, *graph.updates.values()], Counter()
    inputs, sizes = [*graph.feeds, *graph.state], [graph.pick([3, 1, 0, 5]), 2]
    given = [exactly(graph.array(x.type, sizes)) for x in inputs]
    written = e.Program(inputs, (), seal(roots))
    rewritten = {"simplified": (e.Program.simplified(inputs, (), roots), _unsigned_sums)}
    if (stable := e.stabiliser()(roots)) != roots:
        rewritten["stabilised"] = e.Program(inputs, (), seal(stable)), _real_numbers
    for name, (program, loosen) in rewritten.items():
        program.check()
        try:
            before = Enclosure(written, sizes, loosen)(given)
        except (Undecided, ValueError, IndexError):
            continue
        try:
            assert_meet(Enclosure(program, sizes, loosen)(given), before, name)
        except Undecided:
            continue
        counts[f"graphs {name}"] += 1
    return counts


def check_gradients(graph, step=1e-6):
    """Each gradient gives the slope along a random direction, in a smooth graph.

    The central difference may be out by as much as the two one-sided ones differ, which covers
    curvature, kinks and jumps, and by the rounding of the values that it subtracts.
    """
    inputs, sizes = [*graph.feeds, *graph.state], [graph.pick([3, 1, 5]), 2]
    outputs = [x for x in (*graph.results, *graph.updates.values()) if x.dtype.kind == "f"]
    weights = [e.parameter(x.type) for x in outputs]
    grads = e.gradients(outputs, inputs, weights)
    grads = [e.full_like(x, 0) if y is None else y for x, y in zip(inputs, grads, strict=True)]
    backward = e.Program.simplified([*inputs, *weights], (), grads)
    backward.check()
    forward = Interpreter(program := e.Program.simplified(inputs, (), outputs), [])
    arrays, scales = ([graph.array(x.type, sizes) for x in xs] for xs in (inputs, weights))

    def terms(arrays):
        return np.concatenate([[0], *map(np.ravel, forward(sizes, arrays))])

    try:
        here, found = terms(arrays), Interpreter(backward, [])(sizes, [*arrays, *scales])
    except e.EvaluationError:  # Such as a singular matrix.
        return Counter()
    counts, scale = Counter(), np.concatenate([[0], *map(np.ravel, scales)])
    for i, (x, grad) in enumerate(zip(inputs, found, strict=True)):
        if x.dtype.kind != "f" or x not in program.reads:
            continue
        assert grad.shape == arrays[i].shape
        direction = graph.array(x.type, sizes)
        above, below = (
            terms(e.replaced(arrays, i, np.asarray(arrays[i] + side * step * direction))) - here
            for side in (1, -1)
        )
        slope, claimed = (above - below) @ scale / (2 * step), np.sum(grad * direction)
        rounding = 100 * np.finfo("f8").eps * (np.abs(here) + 1)
        error = (np.abs(above + below) + rounding) @ np.abs(scale) / step + 1e-7 * abs(slope)
        # From too far away, a staircase looks like a slope.
        if np.isfinite([slope, claimed, error]).all() and np.abs(above).max() < 0.1:
            assert abs(claimed - slope) <= error, f"input {i}: {claimed} is not {slope} ± {error}"
            counts["gradients"] += 1
            counts["gradients close"] += error <= CLOSE * abs(slope)
    return counts
