"""Children of a process that trains, and its exit."""

import multiprocessing
import os
import threading

import pytest
from fault_tools import PATIENCE, Model, run_script

import tailrace.v1 as tf
from tailrace.executors import settings

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")


def in_a_fork(job):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(job()))
    child.start()
    try:
        assert ours.poll(PATIENCE / 4)
        return ours.recv()
    finally:
        child.kill()
        child.join()


def trained():
    return Model().step(5).state()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_child_trains_like_its_parent(native, method):
    expected = trained()
    with multiprocessing.get_context(method).Pool(1) as children:
        assert children.apply_async(trained).get(PATIENCE) == expected


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="threads cannot be counted")
def test_a_forked_child_goes_on_with_workers_of_its_own(native, monkeypatch):
    def go_on():
        idle = len(os.listdir("/proc/self/task"))
        model.step(3)
        return idle, len(os.listdir("/proc/self/task")), model.state()

    monkeypatch.setattr(settings, "threads", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    model = Model().step(2)
    idle, busy, state = in_a_fork(go_on)
    assert (idle, busy) == (1, 2) and state == model.step(3).state()


@needs_fork
def test_a_child_forked_while_a_thread_trains_has_a_whole_step(executor):
    def train():
        while not stop.is_set():
            model.step()

    model, twin, stop = Model().step(), Model(), threading.Event()
    (thread := threading.Thread(target=train)).start()
    try:
        found = [in_a_fork(lambda: model.step().state()) for _ in range(4)]
    finally:
        stop.set()
        thread.join()
    while found:
        state = twin.step().state()
        if state[-1] == found[0][-1]:
            assert found[0] == state
            found = [x for x in found if x != state]


@needs_fork
def test_a_child_forked_while_a_thread_compiles_can_compile(native, monkeypatch, tmp_path):
    from llvmlite import binding

    def held_up(*arguments):
        monkeypatch.setattr(binding, "parse_assembly", parse)
        with binding.ffi.lib._lock:
            has_begun.set()
            threading.Event().wait(0.2)
        return parse(*arguments)

    model, has_begun, parse = Model(), threading.Event(), binding.parse_assembly
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path))
    monkeypatch.setattr(binding, "parse_assembly", held_up)
    (thread := threading.Thread(target=model.step)).start()
    has_begun.wait(PATIENCE)
    found = in_a_fork(lambda: Model(width=8).step().state())
    thread.join()
    assert found == Model(width=8).step().state()


@needs_fork
def test_a_child_can_restart_an_iterator_that_a_thread_was_waiting_in(session):
    def numbers():
        if os.getpid() == parent:
            has_begun.set()
            may_go_on.wait(PATIENCE)
        yield 7

    parent, has_begun, may_go_on = os.getpid(), threading.Event(), threading.Event()
    iterator = tf.data.Dataset.from_generator(numbers, tf.int32).make_initializable_iterator()
    number = iterator.get_next()
    session.run(iterator.initializer)
    (thread := threading.Thread(target=session.run, args=[number])).start()
    try:
        has_begun.wait(PATIENCE)
        assert in_a_fork(lambda: session.run(iterator.initializer) or session.run(number)) == 7
    finally:
        may_go_on.set()
        thread.join()


EXIT = """
import threading
from fault_tools import Model, tf
from llvmlite import binding
from tailrace.executors.native import llvm, target

def forever(job):
    threading.Thread(target=lambda: [job() for _ in iter(int, 1)], daemon=True).start()

model = Model().step()
with model.session.graph.as_default():
    empty = tf.FIFOQueue(1, tf.int32, shapes=[[]]).dequeue()
    batch = tf.train.batch([tf.train.range_input_producer(10).dequeue()], 4)
    tf.train.start_queue_runners(model.session)
model.session.run(batch)
forever(lambda: model.session.run(empty))
tf.summary.FileWriter({folder!r}).add_summary(tf.Summary(), 1)

def emit(*arguments, emit=binding.TargetMachine.emit_object):
    is_compiling.set()
    return emit(*arguments)

is_compiling, binding.TargetMachine.emit_object = threading.Event(), emit
square = "define float @f%d(float %%a) {{ %%b = fmul float %%a, %%a ret float %%b }}"
text = " ".join(square % number for number in range(600))
forever(model.step)
forever(lambda: llvm.object_code(text, target.current_target()))
is_compiling.wait()
raise SystemExit(7)
"""


def test_the_exit_is_clean_whatever_is_under_way(native, tmp_path):
    result = run_script(EXIT.format(folder=str(tmp_path)))
    assert (result.returncode, result.stderr) == (7, "")
