"""Steps and dropped graphs leave nothing behind."""

import gc
import os
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from fault_tools import Model, together

import tailrace.v1 as tf
from tailrace.executors.native import llvm


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def growth(work, count):
    """The blocks that Python has allocated, for each time that the work is done."""
    work()
    work()
    gc.collect()
    before = sys.getallocatedblocks()
    for _ in range(count):
        work()
    gc.collect()
    return (sys.getallocatedblocks() - before) / count


def test_steps_leave_no_objects(executor):
    model = Model(rows=4, width=4)
    assert growth(lambda: model.session.run([model.train, model.loss], model.feeds), 1000) < 0.2


def test_dropped_graphs_leave_no_objects(executor):
    graphs = weakref.WeakSet()
    assert growth(lambda: graphs.add(Model(4, 4).step().session.graph), 20) < 40
    assert not graphs


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="the system does not list them")
def test_dropped_graphs_leave_no_code_files_or_threads(native):
    def held():
        gc.collect()
        lines = map(str.split, Path("/proc/self/maps").read_text().splitlines())
        ranges = [x[0].split("-") for x in lines if "x" in x[1] and len(x) == 5]
        code = sum(int(end, 16) - int(start, 16) for start, end in ranges)
        return np.array([code, *(len(os.listdir(f"/proc/self/{x}")) for x in ("fd", "task"))])

    Model().step()
    before, models = held(), [Model().step() for _ in range(6)]
    assert held()[0] > before[0]
    models.clear()
    # The thread that loaded the last code may not have ended yet.
    assert (held() - before <= [0, 0, 1]).all()


@pytest.mark.parametrize("closes", [True, False])
@pytest.mark.parametrize("name", ["auto", "interpreter", "native"])
def test_memory_is_freed_without_the_garbage_collector(monkeypatch, no_collector, name, closes):
    """It counts objects, not bytes, so a search over large models would run out of memory first."""
    monkeypatch.setenv("TAILRACE_EXECUTOR", name)
    x, variable = tf.placeholder(tf.float32, [None]), tf.Variable(1.0)
    looped = tf.while_loop(lambda y: y < 100, lambda y: y * 2 + variable, [tf.reduce_sum(x)])
    step, session = variable.assign_add(looped), tf.Session()
    session.run(variable.initializer)
    assert session.run(step, {x: np.ones(3)}) == 128
    memory = weakref.ref(session.state.cell(variable.op).array.base)
    session = session.close() or session if closes else None
    assert memory() is None


def test_code_that_is_dropped_during_a_compilation_is_unloaded_by_the_next(native):
    models = [Model(4, 4).step()]
    with llvm._in_llvm:
        together(lambda: (models.clear(), gc.collect()))
        engines = llvm._unwanted_engines.copy()
    assert engines and not any(engine.closed for engine in engines)
    Model(4, 4)
    assert all(engine.closed for engine in engines)
