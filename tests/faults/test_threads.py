"""Many threads on one session, and many sessions."""

import queue
import threading
import time

import numpy as np
import pytest
from fault_tools import PATIENCE, Model, together

import tailrace.v1 as tf


def test_threads_that_compile_and_train_at_once_equal_one_that_does_it_all(executor):
    shared, alone = Model(), Model().step(40)
    assert together(*[lambda: shared.step(10)] * 4) == [shared] * 4
    assert shared.state() == alone.state()


def test_sessions_that_compile_at_once_do_not_meet(native, tmp_path, monkeypatch):
    monkeypatch.setenv("TAILRACE_CACHE", str(tmp_path))
    widths = [20, 20, 33]
    found = together(*(lambda n=n: Model(width=n).step(5).state() for n in widths))
    assert found == [Model(width=n).step(5).state() for n in widths]


def test_a_prediction_sees_whole_steps_while_the_graph_grows(executor):
    model, twin = Model(), Model()
    losses = [twin.step(min(n, 1)).session.run(twin.loss, twin.feeds) for n in range(61)]

    def predict():
        return [model.session.run([model.steps, model.loss], model.feeds) for _ in range(60)]

    def extend():
        return [model.session.run(model.steps * 0 + n) for n in range(5)]

    _, seen, sums = together(lambda: model.step(60), predict, extend)
    assert [loss for _, loss in seen] == pytest.approx([losses[n] for n, _ in seen], rel=1e-5)
    assert sums == list(range(5))


def test_a_thread_that_has_waited_goes_before_the_next_step(session):
    counter = tf.Variable(0)
    step, turns = counter.assign_add(1), session.state.turns
    session.run(counter.initializer)
    session.run(step)
    seen = queue.Queue()
    with turns.lock:
        threading.Thread(target=lambda: seen.put(session.run(counter)), daemon=True).start()
        while not (turns.others and turns._door.acquire(blocking=False) is False):
            if turns._door._is_owned():
                turns._door.release()
            time.sleep(0.001)
    assert session.run(step) == 2
    assert seen.get(timeout=PATIENCE) == 1


def test_closing_ends_other_threads_runs_with_a_clear_error(executor):
    model = Model().step()

    def close():
        while model.session.run(model.steps) < 10:
            pass
        model.session.close()

    *failures, _ = together(*[lambda: model.step(10**9)] * 2, close)
    assert [str(error) for error in failures] == ["this session is closed"] * 2


@pytest.mark.parametrize("has_shape", [True, False])
def test_a_py_func_may_wait_for_another_threads_run(executor, session, has_shape):
    asked, batches, total = queue.Queue(), queue.Queue(), tf.Variable(0.0)

    def next_batch():
        asked.put(True)
        return batches.get(timeout=PATIENCE / 4)

    batch = tf.py_func(next_batch, [], tf.float32)
    batch.set_shape([2] if has_shape else None)
    step, made = total.assign_add(tf.reduce_sum(tf.transpose(batch))), tf.fill([2], total + 1)
    session.run(total.initializer)
    found, _ = together(
        lambda: [session.run(step) for _ in range(3)],
        lambda: [batches.put(asked.get() and session.run(made)) for _ in range(3)],
    )
    assert found == [2, 8, 26]


def test_a_loop_may_wait_for_another_threads_enqueue(executor, session):
    numbers, x = tf.FIFOQueue(1, tf.int32, shapes=[[]]), tf.placeholder(tf.int32, [])
    put = numbers.enqueue(x * 2)
    _, total = tf.while_loop(
        lambda i, _: i < x, lambda i, total: (i + 1, total + numbers.dequeue()), (0, 0)
    )
    found, _ = together(
        lambda: session.run(total, {x: 5}), lambda: [session.run(put, {x: n}) for n in range(5)]
    )
    assert found == 20


def test_no_update_is_lost_while_a_py_func_waits(executor, session):
    def slowly(x):
        time.sleep(0.001)
        return x + 1

    counter = tf.Variable(0)
    steps = [
        counter.assign(tf.reshape(tf.py_func(slowly, [counter * 1], tf.int32), [])),
        counter.assign_add(1),
    ]
    session.run(counter.initializer)
    together(*(lambda x=x: [(session.run(x), slowly(0)) for _ in range(25)] for x in steps * 2))
    assert counter.eval() == 100


def test_a_py_func_may_run_its_own_loop_at_another_size(executor, session):
    def again(rows):
        return np.float32(session.run(total, {x: np.ones(1), trips: 1}) if len(rows) > 1 else 0)

    def body(i, total):
        inner = tf.reshape(tf.py_func(again, [x], tf.float32), [])
        return i + 1, total + inner + tf.reduce_sum(tf.ones_like(x))

    x, trips = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, [])
    _, total = tf.while_loop(lambda i, _: i < trips, body, (0, 0.0))
    assert session.run(total, {x: np.ones(5), trips: 3}) == 18
