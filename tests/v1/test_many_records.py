"""Records that are read and parsed many at a time give what they give one by one."""

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace.formats.examples import Examples, Irregular
from tailrace.formats.messages import CLASSES

LISTS = {"f": "float_list", "i": "int64_list", "s": "bytes_list"}


def serialised(**features):
    """A key's first letter says its kind. Each entry is written by itself, to fix their order."""
    entries = b"".join(
        CLASSES["Features"](feature={key: {LISTS[key[0]]: {"value": values}}}).SerializeToString()
        for key, values in features.items()
    )
    return CLASSES["BytesList"](value=[entries]).SerializeToString()


def random_features(random, longest):
    def count():
        return random.integers(longest)

    features = {
        "f": random.random(6, "f4").tolist(),
        "floats": random.random(2 * count(), "f4").tolist(),
        "i": [int(random.integers(-(2**63), 2**63)) >> int(random.integers(64))],
        "ids": (random.integers(-9, 10**6, count()) // 7 ** random.integers(8)).tolist(),
        "id2": [1, 2],
        "s": [random.bytes(count()) + b"\0"],
        "strings": [random.bytes(3) for _ in range(random.integers(3))],
    }
    keys = random.permutation(list(features)).tolist()
    return {key: features[key] for key in keys if key in ("f", "s") or random.random() < 0.8}


FEATURES = {
    "f": tf.FixedLenFeature([2, 3], tf.float32),
    "floats": tf.FixedLenSequenceFeature([2], tf.float32, True, -1.0),
    "i": tf.FixedLenFeature([], tf.int64, 77),
    "ids": tf.VarLenFeature(tf.int64),
    "inone": tf.VarLenFeature(tf.int64),
    "s": tf.FixedLenFeature([], tf.string),
    "strings": tf.VarLenFeature(tf.string),
}


@pytest.mark.parametrize("longest", [3, 200, 9000])  # Lengths of one, two and three bytes.
def test_a_batch_of_examples_gives_what_was_written(session, longest):
    random = np.random.default_rng(longest)
    written = [random_features(random, longest) for _ in range(40)]
    records = [serialised(**x) for x in written]
    found = session.run(tf.parse_example(records, FEATURES))
    assert found["f"].reshape(40, 6).tolist() == [x["f"] for x in written]
    assert found["i"].tolist() == [x.get("i", [77])[0] for x in written]
    assert found["s"].tolist() == [x["s"][0] for x in written]
    for key in ("ids", "inone", "strings"):
        rows = [x.get(key, []) for x in written]
        places = [[row, at] for row, values in enumerate(rows) for at in range(len(values))]
        assert found[key].indices.tolist() == places
        assert found[key].values.tolist() == [value for values in rows for value in values]
        assert found[key].dense_shape.tolist() == [40, max(map(len, rows))]
    rows = [x.get("floats", []) for x in written]
    width = max(map(len, rows))
    assert found["floats"].shape == (40, width // 2, 2)
    assert found["floats"].reshape(40, -1).tolist() == [x + [-1] * (width - len(x)) for x in rows]
    column = Examples(records, [b"ids"]).column(b"ids", np.dtype(np.int64))
    assert column.values.tolist() == found["ids"].values.tolist()


def test_changed_bytes_are_refused_or_read_as_the_library_reads_them():
    random, outcomes = np.random.default_rng(0), set()
    whole = serialised(ids=[1, 300, -1], idt=[5], f=[1.5], s=[b"abc"])
    for _ in range(1500):
        record = bytearray(whole)
        record[random.integers(len(whole))] = random.choice([0, 2, 10, 18, 26, 115, 128, 255])
        try:
            column = Examples([bytes(record), whole], [b"ids"]).column(b"ids", np.dtype(np.int64))
            features = CLASSES["Example"].FromString(record).features.feature
        except Irregular:
            outcomes.add("refused")
        except Exception as error:  # As in TensorFlow, a feature that is not wanted is not checked.
            assert type(error).__name__ == "DecodeError"
        else:
            outcomes.add("read")
            assert column.values.tolist() == [*features["ids"].int64_list.value, 1, 300, -1]
    assert outcomes == {"refused", "read"}


@pytest.mark.parametrize(
    ("odd", "problem"),
    [
        (serialised(f=[1.0]), "has 1 values"),
        (serialised(fx=[1.0]), "is missing"),
        (serialised(f=[1.0, 2.0])[:-1], "not a serialised Example"),
        (b"", "is missing"),
    ],
)
def test_one_bad_example_among_many_is_explained(session, odd, problem):
    records = [serialised(f=[1.0, 2.0])] * 20
    parsed = tf.parse_example([*records, odd, *records], {"f": tf.FixedLenFeature([2], tf.float32)})
    with pytest.raises(tf.errors.InvalidArgumentError, match=problem):
        session.run(parsed)


def test_joined_examples_are_merged(session):
    records = [serialised(i=[1]) + serialised(i=[n]) for n in range(20)]
    parsed = tf.parse_example(records, {"i": tf.FixedLenFeature([], tf.int64)})
    assert parsed["i"].eval().tolist() == list(range(20))


def written_records(path, pixels):
    with tf.io.TFRecordWriter(path) as writer:
        for number, row in enumerate(pixels):
            writer.write(serialised(i=[number], s=[row]))
    return str(path)


def decoded(record):
    kinds = {"i": tf.FixedLenFeature([], tf.int64), "s": tf.FixedLenFeature([], tf.string)}
    found = tf.parse_single_example(record, kinds)
    return found["i"], tf.cast(tf.decode_raw(found["s"], tf.uint8), tf.int32) * 2


def until(error, session, tensors):
    found = []
    with pytest.raises(error):
        while True:
            found.append(session.run(tensors))
    return found


def elements_of(dataset):
    return dataset.make_one_shot_iterator().get_next()


@pytest.mark.parametrize("lengths", [[3], [1, 2, 3]], ids=["equal", "unequal"])
def test_shuffled_records_keep_their_parts_together(session, tmp_path, lengths):
    pixels = [bytes([n % 256]) * lengths[n % len(lengths)] for n in range(300)]
    dataset = tf.data.TFRecordDataset(written_records(tmp_path / "records", pixels))
    element = elements_of(dataset.shuffle(50).map(decoded).cache().repeat(2).shuffle(50))
    found = until(tf.errors.OutOfRangeError, session, element)
    assert sorted(n for n, _ in found) == sorted([*range(300)] * 2)
    assert all(row.tolist() == [2 * x for x in pixels[n]] for n, row in found)


def test_records_before_damage_are_handed_out(session, tmp_path):
    path = written_records(tmp_path / "records", [b"ab"] * 20)
    (tmp_path / "records").write_bytes((tmp_path / "records").read_bytes()[:-3])
    from_dataset = elements_of(tf.data.TFRecordDataset(path).map(decoded))[0]
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer([path]))
    from_queue = tf.train.batch([decoded(record)[0]], 1)[0]
    tf.train.start_queue_runners()
    for numbers in from_dataset, from_queue:
        assert until(tf.errors.DataLossError, session, numbers) == list(range(19))


@pytest.mark.parametrize("bad", ["x", "9"], ids=["not a number", "a bad index"])
def test_a_bad_line_fails_in_its_own_turn(session, tmp_path, bad):
    def looked_up(line):
        return tf.gather([10, 11, 12], tf.decode_csv(line, [[0]])[0])

    (tmp_path / "lines").write_text("\n".join([*"012" * 5, bad, *"210" * 5]))
    names = [str(tmp_path / "lines")]
    from_dataset = elements_of(tf.data.TextLineDataset(names).map(looked_up))
    key, line = tf.TextLineReader().read(tf.train.string_input_producer(names, 1))
    keys, from_queue = tf.train.batch([key, looked_up(line)], 1)
    tf.local_variables_initializer().run()
    tf.train.start_queue_runners()
    for values in from_dataset, from_queue[0]:
        assert until(tf.errors.InvalidArgumentError, session, values) == [10, 11, 12] * 5
    rest = until(tf.errors.OutOfRangeError, session, [keys[0], from_queue[0]])
    assert rest == [[f"{names[0]}:{17 + n}".encode(), 12 - n % 3] for n in range(15)]


def test_random_numbers_and_variables_are_fresh_for_each_record(session, tmp_path):
    (tmp_path / "lines").write_text("1\n" * 40)
    _, line = tf.TextLineReader().read(tf.train.string_input_producer([str(tmp_path / "lines")]))
    [one], scale = tf.decode_csv(line, [[0.0]]), tf.Variable(2.0)
    batch = tf.train.batch([one * scale, one * tf.random_uniform([], seed=1)], 10)
    scale.initializer.run()
    tf.train.start_queue_runners()
    first = session.run(batch)
    scale.load(3.0)
    second = session.run(batch)
    assert (first[0].tolist(), second[0].tolist()) == ([2] * 10, [3] * 10)
    assert len({*first[1], *second[1]}) == 20


@pytest.mark.parametrize(
    ("line", "row"),
    [
        (" 1e2 ,-inf\r\n", [100, -np.inf]),
        ("1e99,", [np.inf, 8]),
        ('"3",4', [3, 4]),
        ("-99,4", [7, 4]),
        ("", None),
        ("1_0,2", None),
        ("1,2#3", None),
        ("1,2\n3,4", None),
        ("1,2,3", None),
    ],
)
def test_an_odd_line_among_floats(session, line, row):
    columns = tf.decode_csv(["0.1,2", line], [[7.0], [8.0]], na_value="-99")
    if row is None:
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(columns)
    else:
        assert np.transpose(session.run(columns)).tolist() == [[np.float32(0.1), 2], row]
