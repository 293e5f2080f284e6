"""Ctrl-C stops a run, leaves the variables wholly before or after it, and the session usable."""

import contextlib
import ctypes
import itertools
import os
import signal
import sys
import threading

import numpy as np
import pytest
from fault_tools import PATIENCE, Model

import tailrace.v1 as tf
from tailrace.executors import blas
from tailrace.executors.native import frame, interrupts, step

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="os.kill would end the process")


@pytest.fixture(autouse=True)
def usual_handler():
    """A shell starts background jobs with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def press():
    os.kill(os.getpid(), signal.SIGINT)


@contextlib.contextmanager
def interrupted_soon():
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, press).start()
        yield


def press_at(moment):
    """A tracer that raises between two instructions of the executors, as a handler could."""
    instructions = itertools.count()

    def trace(frame, event, _):
        if not frame.f_code.co_filename.endswith(("interpreter.py", "storage.py", "regions.py")):
            return None
        if event == "line" and next(instructions) == moment:
            raise KeyboardInterrupt
        return trace

    return trace


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_at_no_line_are_the_variables_half_stored(executor, session, dtype):
    variables = [tf.Variable(np.zeros(3, x)) for x in ("f4", dtype, "f4")]
    updates = [x.assign_add([1, 1, 1]) for x in variables[:2]]
    train = tf.group(*updates, tf.scatter_add(variables[2], [2, 0, 1], [1.0, 1, 1]))
    session.run(tf.global_variables_initializer())
    session.run(train)
    tracer = sys.gettrace()
    for moment in itertools.count():
        with np.errstate(), contextlib.suppress(KeyboardInterrupt):
            try:
                sys.settrace(press_at(moment))
                session.run(train)
                break
            finally:
                sys.settrace(tracer)
        assert len(np.unique(np.concatenate(session.run(variables)))) == 1


@pytest.fixture
def presses(native, monkeypatch):
    """Every step counts as long. Ctrl-C comes as the next few calls of native code begin."""
    pending, statuses = [], []

    def pressing(entry, *others):
        def call(address, arrays):
            if not pending:
                return entry(address, arrays)
            pending.pop()(address)
            statuses.append(entry(address, arrays))
            return statuses[-1]

        return interrupts.interruptible(call, *others)

    monkeypatch.setattr(step, "LONG", 0)
    monkeypatch.setattr(step, "interruptible", pressing)
    return pending, statuses


def before_the_step(_):
    signal.raise_signal(signal.SIGINT)


def once_it_stores(address):
    """The alarm for the first phases is silenced, as if they were over."""
    ctypes.c_int64.from_address(address.value + 8 * frame.ALARM).value = interrupts.SILENT
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("moment", "can_undo", "status", "steps"),
    [
        (before_the_step, False, frame.INTERRUPTED, 1),
        (once_it_stores, False, frame.DONE, 2),
        (once_it_stores, True, frame.DONE, 1),
    ],
)
def test_a_native_step_is_stopped_finished_or_undone(
    presses, monkeypatch, moment, can_undo, status, steps
):
    monkeypatch.setattr(step, "VERY_LONG", 0)
    monkeypatch.setattr(step, "UNDONE_BYTES_PER_MICROSECOND", np.inf if can_undo else 0)
    (pending, statuses), model, twin = presses, Model().step(), Model().step(steps)
    pending.append(moment)
    with pytest.raises(KeyboardInterrupt):
        model.step()
    assert statuses == [status] and model.state() == twin.state()
    assert model.step().state() == twin.step().state()


def test_a_native_step_does_no_more_work_after_ctrl_c(presses, session):
    def spoil(entry, *others):
        def call(address, arrays):
            results.append(arrays[-1])
            arrays[-1][...] = -1
            before_the_step(address)
            return entry(address, arrays)

        return interrupts.interruptible(call, *others)

    x, results = tf.placeholder(tf.float32, [None, 64]), []
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(step, "interruptible", spoil)
        session.run(tf.exp(x), {x: np.ones((5000, 64), "f4")})
    assert (results[0] == -1).all()


def test_a_handler_that_saves_and_goes_on_sees_a_whole_state_and_loses_no_step(presses):
    model, twin, saved = Model().step(), Model().step(), []
    signal.signal(signal.SIGINT, lambda *_: saved.append(model.state()))
    presses[0].append(before_the_step)
    model.step()
    assert saved == [twin.state()] and model.state() == twin.step().state()


def test_a_compilation_is_not_waited_for(native, monkeypatch, tmp_path):
    from llvmlite import binding

    def emit(*arguments, emit=binding.TargetMachine.emit_object):
        if not has_stopped.is_set():
            assert threading.current_thread() is not threading.main_thread()
            press()
            waits.append(has_stopped.wait(PATIENCE))
        return emit(*arguments)

    model, has_stopped, waits = Model(), threading.Event(), []
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path))
    monkeypatch.setattr(binding.TargetMachine, "emit_object", emit)
    with pytest.raises(KeyboardInterrupt):
        model.step()
    has_stopped.set()
    assert model.step().state() == Model().step().state() and waits == [True]


def test_an_endless_loop_stops_and_stores_nothing(executor, session):
    counter, end = tf.Variable(0, dtype=tf.int64), tf.placeholder(tf.int64, [])
    loop = tf.while_loop(lambda i: i < end, lambda _: counter.assign_add(1), [np.int64(0)])
    session.run(counter.initializer)
    session.run(loop, {end: np.array(2)})
    with interrupted_soon():
        session.run(loop, {end: np.array(2**62)})
    assert counter.eval() == 2


def test_a_blocked_queue_stops_and_keeps_its_elements(session):
    numbers, is_over = tf.FIFOQueue(5, tf.int32, shapes=[[]]), threading.Event()
    threading.Thread(target=is_over.wait, daemon=True).start()
    session.run(numbers.enqueue(7))
    pair = numbers.dequeue_many(2)
    with interrupted_soon():
        session.run(pair)
    is_over.set()
    session.run(numbers.enqueue(8))
    assert session.run(pair).tolist() == [7, 8]


@pytest.mark.parametrize("shape", [(700, 30), (2, 700, 30)])
def test_a_long_product_is_taken_in_pieces(monkeypatch, shape):
    class Watched(np.ndarray):
        def __matmul__(self, other):
            pieces.append(self.shape[-2])
            return np.asarray(self) @ other

    monkeypatch.setattr(blas, "LONGEST_UNBROKEN", 1)
    random, pieces = np.random.default_rng(0), []
    a, b = random.random(shape), random.random((30, 40))
    np.testing.assert_allclose(blas.Arrays().matmul(a.view(Watched), b), a @ b)
    assert max(pieces) == blas.FEWEST_ROWS
