"""Queues with runners and with a program's own threads, and the sessions that look after them."""

import threading

import numpy as np
import pytest

import tailrace.v1 as tf


def test_reading_before_the_runners_start_says_so(session):
    batch = tf.train.batch([tf.train.range_input_producer(5, shuffle=False).dequeue()], 2)
    with pytest.raises(tf.errors.FailedPreconditionError, match="start_queue_runners"):
        batch.eval()
    tf.train.start_queue_runners()
    assert batch.eval().tolist() == [0, 1]


def test_a_wait_that_nobody_could_end_is_an_error(session, monkeypatch):
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.current_thread()])
    queue = tf.FIFOQueue(1, tf.int32, [])
    queue.enqueue(7).run()
    with pytest.raises(tf.errors.FailedPreconditionError, match="is full"):
        queue.enqueue(8).run()
    with pytest.raises(tf.errors.FailedPreconditionError, match="too few elements"):
        queue.dequeue_many(2).eval()
    assert queue.dequeue().eval() == 7


def test_surplus_values_of_an_enqueue_are_warned_of(session):
    with pytest.warns(tf.TailraceWarning, match="leaves out the rest of these 3"):
        tf.FIFOQueue(1, tf.int32).enqueue([1, 2, 3])


def test_an_epoch_limit_names_the_initializer_that_it_needs(session):
    name = tf.train.string_input_producer(["a"], num_epochs=1).dequeue()
    tf.train.start_queue_runners()
    with pytest.raises(tf.errors.FailedPreconditionError, match="local_variables_initializer"):
        name.eval()


def test_a_runners_fault_reaches_the_reader(session, tmp_path):
    _, line = tf.TextLineReader().read(tf.train.string_input_producer([str(tmp_path / "absent")]))
    batch = tf.train.batch([line], 2)
    nothing = tf.train.string_input_producer(tf.train.match_filenames_once(str(tmp_path / "*")))
    tf.train.start_queue_runners()
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        batch.eval()
    with pytest.raises(tf.errors.InvalidArgumentError, match="did any file match"):
        nothing.dequeue().eval()


def test_shuffle_batch_mixes_within_its_capacity_and_loses_nothing(session):
    x, y = tf.train.slice_input_producer([np.arange(40), np.arange(40) * 2], 1, shuffle=False)
    batch = tf.train.shuffle_batch([x, y], 8, capacity=11, min_after_dequeue=0, seed=1)
    tf.local_variables_initializer().run()
    tf.train.start_queue_runners()
    x, y = np.hstack([session.run(batch) for _ in range(5)])
    assert sorted(x) == list(range(40)) != x.tolist()
    assert (y == x * 2).all() and (x <= np.arange(40) + 10).all()
    with pytest.raises(tf.errors.OutOfRangeError):
        session.run(batch)


def test_runners_fill_a_queue_for_its_size_and_leave_it_full_at_a_stop(session):
    queue, coord = tf.FIFOQueue(3, tf.int32, []), tf.train.Coordinator()
    runner = tf.train.QueueRunner(queue, [queue.enqueue(1)])
    threads = runner.create_threads(session, coord, start=True)
    assert queue.size().eval() == 3 == queue.dequeue_many(3).eval().sum()
    coord.request_stop()
    coord.join(threads)
    assert queue.dequeue_up_to(99).eval().tolist() == [1, 1, 1]


def test_a_programs_own_thread_feeds_a_queue_while_training_runs(session):
    rows, queue = tf.placeholder(tf.float32, [None]), tf.FIFOQueue(2, tf.float32, [])
    fill, close, total = queue.enqueue_many(rows), queue.close(), tf.Variable(0.0)
    add = total.assign_add(tf.reduce_sum(queue.dequeue_up_to(7)))
    total.initializer.run()

    def feed():
        for start in range(0, 100, 10):
            session.run(fill, {rows: np.arange(start, start + 10) * 1.0})
        session.run(close)

    (thread := threading.Thread(target=feed)).start()
    with pytest.raises(tf.errors.OutOfRangeError):
        while True:
            session.run(add)
    thread.join()
    assert total.eval() == 4950


@pytest.mark.parametrize("closes_session", [False, True])
def test_a_blocked_enqueue_can_be_cancelled(session, closes_session):
    queue, coord = tf.FIFOQueue(1, tf.int32, []), tf.train.Coordinator()
    fill, size, cancel = queue.enqueue_many([[1, 2]]), queue.size(), queue.close(True)

    def feed():
        with coord.stop_on_exception():
            session.run(fill)

    (thread := threading.Thread(target=feed)).start()
    while not size.eval():
        pass
    session.close() if closes_session else cancel.run()
    with pytest.raises(tf.errors.CancelledError):
        coord.join([thread])


def test_a_coordinator_names_the_threads_that_will_not_stop():
    coord, release = tf.train.Coordinator(), threading.Event()
    (thread := threading.Thread(target=release.wait, name="straggler")).start()
    coord.request_stop(tf.errors.OutOfRangeError(None, None, "a clean stop"))
    with pytest.raises(RuntimeError, match="straggler"):
        coord.join([thread], stop_grace_period_secs=0)
    release.set()
    thread.join()


def counting_step():
    step = tf.train.get_or_create_global_step()
    return step, tf.group(step.assign_add(1))


def test_a_monitored_session_saves_and_summarises_until_the_input_ends(tmp_path):
    _, advance = counting_step()
    value = tf.train.range_input_producer(7, num_epochs=1, shuffle=False).dequeue()
    tf.summary.scalar("value", value)
    options = {"save_checkpoint_steps": 5, "save_summaries_steps": 3, "log_step_count_steps": None}
    with tf.train.MonitoredTrainingSession(checkpoint_dir=str(tmp_path), **options) as session:
        while not session.should_stop():
            session.run([advance, value])
    tf.summary.FileWriterCache.clear()
    saved = tf.train.get_checkpoint_state(str(tmp_path)).all_model_checkpoint_paths
    assert [x.rpartition("-")[2] for x in saved] == ["0", "5", "7"]
    events = tf.train.summary_iterator(next(tmp_path.glob("events*")))
    written = [(x.step, y.simple_value) for x in events for y in x.summary.value]
    assert written == [(1, 0), (4, 3), (7, 6)]
    assert not tf.get_default_graph().finalized


def test_hooks_feed_log_and_stop(caplog):
    x, feeds = tf.placeholder(tf.float32, name="x"), iter([1, 2, 3, np.nan])
    hooks = [
        tf.train.FeedFnHook(lambda: {x: next(feeds)}),
        tf.train.LoggingTensorHook({"seen": "x"}, 2, formatter=lambda found: f"x {found['seen']}"),
        tf.train.NanTensorHook(x),
    ]
    with (
        caplog.at_level("INFO", "tensorflow"),
        pytest.raises(tf.train.NanLossDuringTrainingError),
        tf.train.SingularMonitoredSession(hooks) as session,
    ):
        while True:
            session.run(x)
    assert caplog.messages == ["x 1.0", "x 3.0"]


def test_a_variable_that_nothing_initialises_is_named():
    tf.Variable(1, name="forgotten")
    with pytest.raises(RuntimeError, match="forgotten"):
        tf.train.MonitoredTrainingSession(scaffold=tf.train.Scaffold(init_op=tf.no_op()))


def test_other_workers_are_refused():
    with pytest.raises(NotImplementedError, match="is_chief"):
        tf.train.MonitoredTrainingSession(is_chief=False)
    with pytest.raises(NotImplementedError, match="is_chief"):
        tf.train.Supervisor(is_chief=False)


def test_a_supervisor_initialises_once_and_then_restores(tmp_path):
    step, advance = counting_step()
    value, starts = tf.train.range_input_producer(4, num_epochs=1).dequeue(), []
    for expected in (4, 8):
        sv = tf.train.Supervisor(logdir=str(tmp_path), save_model_secs=0, init_fn=starts.append)
        with sv.managed_session() as session:
            while not sv.should_stop():
                session.run([advance, value])
                sv.saver.save(session, sv.save_path, sv.global_step)
        assert tf.train.load_variable(str(tmp_path), step.op.name) == expected
    assert len(starts) == 1


def test_a_supervisor_saves_by_itself_and_raises_what_went_wrong(tmp_path):
    counting_step()
    tf.summary.scalar("queued", tf.train.range_input_producer(3).dequeue())
    sv = tf.train.Supervisor(logdir=str(tmp_path))
    with pytest.raises(KeyError, match="trouble"), sv.managed_session():
        while not (tmp_path / "checkpoint").exists() and not sv.coord.wait_for_stop(0.01):
            pass
        raise KeyError("trouble")
    assert tf.train.latest_checkpoint(str(tmp_path)).endswith("model.ckpt-0")
