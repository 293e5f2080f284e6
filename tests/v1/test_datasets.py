"""`tf.data`, beyond what recorded answers can show: shuffling, speed-ups and faults."""

import threading

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace import engine
from tailrace.executors import function
from tailrace.v1.data import streams
from tailrace.v1.data.functions import ElementFunction

Dataset = tf.data.Dataset


def drain(session, fetches):
    found = []
    with pytest.raises(tf.errors.OutOfRangeError, match="End of sequence"):
        while True:
            found.append(session.run(fetches))
    return found


def listed(session, dataset):
    return drain(session, dataset.make_one_shot_iterator().get_next())


def one_by_one(dataset):
    return dataset.filter(lambda *_: True)


@pytest.fixture
def programs(monkeypatch):
    """Each Program that is made."""
    made, tiers = [], function.Tiers
    monkeypatch.setattr(function, "Tiers", lambda *x: made.append(x[0]) or tiers(*x))
    return made


def test_a_training_step_is_one_pure_program_for_every_batch_size(session, programs):
    x = (
        Dataset.from_tensor_slices(np.ones((7, 2), "f"))
        .batch(3)
        .make_one_shot_iterator()
        .get_next()
    )
    w = tf.Variable([1.0, 2.0])
    step = tf.train.GradientDescentOptimizer(1).minimize(tf.reduce_sum(x * w))
    session.run(w.initializer)
    programs.clear()
    assert len(drain(session, step)) == 3
    [program] = [x for x in programs if x.nodes]
    assert program.is_determined and all(x.primitive is not engine.HOST for x in program.nodes)
    assert w.eval().tolist() == [-6, -5]


def test_each_operation_runs_once_when_steps_divide_a_run(session):
    count, noise = tf.Variable(0.0), tf.random_uniform([])
    counted = count.assign_add(1)
    queue = tf.FIFOQueue(2, [tf.float32] * 2, [[], []])
    with tf.control_dependencies([queue.enqueue([counted, noise])]):
        back = queue.dequeue()
    session.run(count.initializer)
    fetches = [back[0] + counted, back[1] - noise, tf.group(counted), count]
    assert session.run(fetches) == [2, 0, None, 1]


def test_a_python_function_before_a_step_is_called_once_and_its_result_is_not_shared(session):
    arrays, queue = iter([np.array([1, 2])]), tf.FIFOQueue(1, tf.int64)
    value = tf.py_func(lambda: next(arrays), [], tf.int64)
    fetched, doubled, _ = session.run([value, value * 2, queue.enqueue(value)])
    fetched[0] = 9
    assert (doubled.tolist(), queue.dequeue().eval().tolist()) == ([2, 4], [1, 2])


def test_a_map_looks_words_up_in_a_table(session):
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"])
    lines = Dataset.from_tensor_slices(["b a", "b"])
    numbers = lines.map(lambda x: table.lookup(tf.string_split([x]).values))
    tf.tables_initializer().run()
    assert listed(session, numbers.padded_batch(2, [None], -1))[0].tolist() == [[1, 0], [1, -1]]


def test_a_gradient_passes_through_what_an_earlier_stage_computed(session):
    w = tf.Variable(3.0)
    loss = tf.square(w * 2)
    queue = tf.FIFOQueue(1, tf.float32)
    step = tf.train.GradientDescentOptimizer(0.125).minimize(loss)
    session.run(w.initializer)
    assert session.run([loss, step, queue.enqueue(loss)])[0] == 36
    assert session.run([w, queue.dequeue()]) == [0, 36]


def test_feeding_an_iterators_outputs_takes_nothing_from_it(session):
    x, y = Dataset.zip((Dataset.range(3),) * 2).make_one_shot_iterator().get_next()
    assert session.run(x + y, {x: 10, y: 20}) == 30
    assert session.run(x + y, {x: 10}) == 10
    assert session.run(x + y) == 2


def test_a_dataset_shares_no_memory_with_what_is_fed_or_fetched(session):
    given, data = tf.placeholder(tf.int64, [2]), np.array([1, 2])
    iterator = Dataset.from_tensors(given).repeat().make_initializable_iterator()
    value = iterator.get_next()
    session.run(iterator.initializer, {given: data})
    data[0] = session.run(value)[1] = 9
    assert session.run(value).tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"cannot feed a value of shape \(3,\)"):
        session.run(iterator.initializer, {given: [1, 2, 3]})


def test_each_session_has_its_own_position():
    value = Dataset.range(5).make_one_shot_iterator().get_next()
    first, second = tf.Session(), tf.Session()
    assert [x.run(value) for x in (first, first, second)] == [0, 1, 0]


def test_threads_share_an_iterator_and_lose_nothing(session):
    value = Dataset.range(600).make_one_shot_iterator().get_next() * 2
    found = []
    threads = [threading.Thread(target=lambda: found.extend(drain(session, value))) for _ in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(found) == list(range(0, 1200, 2))


@pytest.mark.parametrize("size", [1, 7, 50, 1000])
@pytest.mark.parametrize(
    "source",
    [
        lambda: Dataset.range(50),
        lambda: one_by_one(Dataset.range(50)),
        lambda: Dataset.from_tensor_slices(np.arange(20)).concatenate(Dataset.range(20, 50)),
    ],
)
def test_a_shuffle_keeps_each_element_and_looks_no_further_than_its_buffer(session, source, size):
    first, second = listed(session, source().shuffle(size, seed=1).batch(50).repeat(2))
    assert sorted(first) == sorted(second) == list(range(50))
    assert (first < np.arange(50) + size).all()
    assert (first.tolist() != second.tolist()) == (size > 1)


def test_exchanging_many_rows_at_once_is_exchanging_them_in_turn():
    buffer, expected, plain = np.arange(5), [], list(range(5))
    for arrival, place in enumerate(np.random.default_rng(0).integers(5, size=40), 5):
        expected.append(plain[place])
        plain[place] = arrival
    found = streams._exchange(buffer, np.arange(5, 45), np.random.default_rng(0))
    assert (found.tolist(), buffer.tolist()) == (expected, plain)


def test_what_decides_a_shuffles_order(session):
    def epochs(**options):
        dataset = Dataset.range(30).shuffle(30, **options).batch(30).repeat(2)
        return [x.tolist() for x in listed(session, dataset)]

    assert epochs(seed=3) == epochs(seed=3) != epochs(seed=4)
    assert epochs() != epochs()
    first, second = epochs(reshuffle_each_iteration=False)
    assert first == second != sorted(first)


ROW_WISE = {
    "scale": lambda x, y: tf.cast(x, tf.float64) / 255 - [1, 2, 3],
    "scalar against matrix": lambda x, y: x * tf.cast(y, tf.float32),
    "one_hot": lambda x, y: tf.one_hot(y, 4),
    "reshape": lambda x, y: tf.reshape(x, [-1])[::-2],
    "moments": lambda x, y: tf.nn.moments(x, [0]),
    "argmax": lambda x, y: tf.argmax(x, 1),
    "tile": lambda x, y: tf.tile(tf.transpose(x), [2, 1]),
    "lookup": lambda x, y: tf.gather(tf.eye(4), y),
    "checked": lambda x, y: 12 // (y + 1),
}


@pytest.mark.parametrize("name", ROW_WISE)
def test_a_map_of_slices_runs_on_whole_batches_with_the_same_result(session, name, monkeypatch):
    x = np.random.default_rng(0).normal(size=(6, 2, 3)).astype("f")
    rows = Dataset.from_tensor_slices((x, [3, 0, 2, 1, 1, 0]))
    expected = listed(session, one_by_one(rows).map(ROW_WISE[name]).batch(3))
    monkeypatch.setattr(ElementFunction, "bind", lambda *_: None)
    np.testing.assert_allclose(listed(session, rows.map(ROW_WISE[name]).batch(3)), expected, 1e-5)


def test_a_map_with_random_numbers_or_python_runs_for_each_element(session):
    calls = []
    noisy = Dataset.range(8).map(lambda x: tf.random_uniform([])).batch(8)
    assert len(set(listed(session, noisy)[0])) == 8
    noted = Dataset.range(8).map(lambda x: tf.py_func(lambda n: calls.append(n) or n, [x], x.dtype))
    assert listed(session, noted.take(3)) == calls == [0, 1, 2]


def test_a_map_sees_a_variable_change(session):
    scale = tf.Variable(np.int64(1))
    value = Dataset.range(1, 9).map(lambda x: x * scale).make_one_shot_iterator().get_next()
    session.run(scale.initializer)
    assert value.eval() == 1
    scale.load(10)
    assert value.eval() == 20


def test_a_fault_in_a_batched_map_names_its_operation(session):
    value = Dataset.range(3).map(lambda x: 1 // x).batch(3).make_one_shot_iterator().get_next()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"Dataset\.map/floordiv"):
        value.eval()


def test_a_failure_is_never_taken_for_the_end(session):
    def faulty():
        yield 1
        raise KeyError("spoilt")

    iterator = Dataset.from_generator(faulty, tf.int32).make_initializable_iterator()
    value = iterator.get_next()
    for _ in range(2):
        iterator.initializer.run()
        assert value.eval() == 1
        with pytest.raises(tf.errors.UnknownError, match="KeyError: 'spoilt'"):
            value.eval()
        with pytest.raises(tf.errors.FailedPreconditionError, match=r"cannot go on .*spoilt"):
            value.eval()


def test_mistakes_are_named(session):
    numbers = Dataset.range(4)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"shapes \[0\] and \[1\]"):
        numbers.map(tf.range).batch(2).make_one_shot_iterator().get_next().eval()
    with pytest.raises(tf.errors.FailedPreconditionError, match="run its initializer"):
        numbers.make_initializable_iterator().get_next().eval()
    with pytest.raises(tf.errors.InvalidArgumentError, match="string_handle"):
        tf.data.Iterator.from_string_handle("train", tf.int64).get_next().eval()
    with pytest.raises(TypeError, match=r"tf\.float32, but got tf\.int64|float32.*int64"):
        tf.data.Iterator.from_structure(tf.float32).make_initializer(numbers)
    with pytest.raises(AttributeError, match=r"does not have tf\.data\.Dataset\.window"):
        numbers.window(2)
    with pytest.raises(NotImplementedError, match="filename"):
        numbers.cache("file")


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda x: x[:-3], "offset 21 is cut short"),
        (lambda x: x[:25], "offset 21 is cut short"),
        (lambda x: x[:34] + b"?" + x[35:], "offset 21 fails its checksum"),
        (lambda x: b"these are not records", "length of the record at offset 0"),
    ],
)
def test_a_corrupt_record_names_its_file_and_offset(session, tmp_path, spoil, problem):
    with tf.io.TFRecordWriter(path := tmp_path / "data.tfrecord") as writer:
        writer.write(b"first")
        writer.write(b"second")
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(tf.errors.DataLossError, match=rf"data\.tfrecord.*{problem}"):
        list(tf.io.tf_record_iterator(path))
    with pytest.raises(tf.errors.DataLossError, match=rf"data\.tfrecord.*{problem}"):
        tf.data.TFRecordDataset([path]).batch(2).make_one_shot_iterator().get_next().eval()


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB"])
def test_a_compressed_file_is_finished_without_close_and_checked_when_read(tmp_path, compression):
    path, record = tmp_path / "packed", np.random.default_rng(0).bytes(30_000) * 3
    tf.io.TFRecordWriter(path, compression).write(record)
    assert list(tf.io.tf_record_iterator(path, compression)) == [record]
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(tf.errors.DataLossError, match="packed"):
        list(tf.io.tf_record_iterator(path, compression))
