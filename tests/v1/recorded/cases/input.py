"""Datasets, queues, readers, Examples and monitored sessions."""

import contextlib
import gzip
import os
import tempfile

import numpy as np


def drain(tf, given, fetches, feeds=None, limit=40):
    """What run after run gives, and then how it ends."""
    found = []
    try:
        while len(found) < limit:
            found.append(given.run(fetches, feeds))
    except tf.errors.OpError as error:
        found.append(type(error).__name__)
    return found


def nested(show, value):
    if isinstance(value, dict):
        return {key: nested(show, part) for key, part in value.items()}
    return [nested(show, part) for part in value] if isinstance(value, tuple) else show(value)


def dataset(make):
    def case(tf, given):
        made = make(tf, tf.data.Dataset, given)
        iterator = made.make_initializable_iterator()
        given.run(iterator.initializer)
        shapes = nested(str, made.output_shapes), nested(repr, made.output_types)
        return shapes, drain(tf, given, iterator.get_next())

    return case


def queued(make):
    def case(tf, given):
        with folder():
            fetches = make(tf, given)
            given.run([])
            coord = tf.train.Coordinator()
            threads = tf.train.start_queue_runners(coord=coord)
            found = drain(tf, given, fetches)
            coord.request_stop()
            coord.join(threads)
        return [str(x.shape) for x in leaves(fetches)], found

    return case


def leaves(fetches):
    parts = [fetches[key] for key in sorted(fetches)] if isinstance(fetches, dict) else fetches
    return parts if isinstance(parts, (list, tuple)) else [parts]


@contextlib.contextmanager
def folder():
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as path:
        os.chdir(path)
        try:
            for name, data in [("a", b"h\n1,2\r\n\n3,4"), ("b", b"h\n5,6\n"), ("c", b"HabcdefF")]:
                with open(name, "wb") as file, gzip.open(name + ".gz", "wb") as packed:
                    file.write(data), packed.write(data)
            yield
        finally:
            os.chdir(before)


def in_folder(case):
    def wrapped(tf, given):
        with folder():
            return case(tf, given)

    return wrapped


def files(make):
    return in_folder(dataset(lambda tf, _, given: make(tf)))


def ragged():
    for count in (1, 3, 2):
        yield list(range(count)), "w" * count


def example(tf, **features):
    train = tf.train

    def feature(values):
        if isinstance(values[0], bytes):
            return train.Feature(bytes_list=train.BytesList(value=values))
        if isinstance(values[0], float):
            return train.Feature(float_list=train.FloatList(value=values))
        return train.Feature(int64_list=train.Int64List(value=values))

    features = train.Features(feature={key: feature(x) for key, x in features.items()})
    return train.Example(features=features)


def examples(tf):
    both = [example(tf, n=[-1], x=[0.5, 1.5], s=[b"a", b""]), example(tf, n=[2**40], s=[b"b"])]
    return [x.SerializeToString() for x in both]


def features(tf):
    return {
        "n": tf.FixedLenFeature([], tf.int64),
        "x": tf.FixedLenFeature([2, 1], tf.float32, [[7], [8]]),
        "s": tf.VarLenFeature(tf.string),
        "absent": tf.VarLenFeature(tf.float32),
    }


def parsed(tf, given):
    padded = {"s": tf.FixedLenSequenceFeature([], tf.string, True, "-")}
    results = [
        tf.parse_example(examples(tf), features(tf)),
        tf.parse_single_example(examples(tf)[0], features(tf)),
        tf.parse_example(examples(tf), padded),
    ]
    return [[str(x[key].shape) for key in sorted(x) if key in "nx"] for x in results], given.run(
        results
    )


def sequence(tf, given):
    message = tf.train.SequenceExample()
    message.context.feature["n"].int64_list.value.append(3)
    for row in ([1, 2], [3, 4]):
        message.feature_lists.feature_list["t"].feature.add().int64_list.value.extend(row)
        message.feature_lists.feature_list["v"].feature.add().float_list.value.extend(row[: row[0]])
    lists = {
        "t": tf.FixedLenSequenceFeature([2], tf.int64),
        "u": tf.FixedLenSequenceFeature([], tf.float32, allow_missing=True),
        "v": tf.VarLenFeature(tf.float32),
    }
    context = {"n": tf.FixedLenFeature([], tf.int64)}
    return given.run(tf.parse_single_sequence_example(message.SerializeToString(), context, lists))


def misparsed(key, shape, dtype):
    return lambda tf, given: given.run(
        tf.parse_single_example(examples(tf)[0], {key: tf.FixedLenFeature(shape, dtype)})
    )


def write_records(tf, compression=None):
    with tf.python_io.TFRecordWriter("r", compression) as writer:
        for record in examples(tf):
            writer.write(record)
    return "r"


def record_bytes(tf, given):
    with tf.io.TFRecordWriter("r") as writer:
        writer.write(example(tf, n=[1, -2]).SerializeToString())
        writer.write(example(tf, x=[0.5]).SerializeToString())
    with open("r", "rb") as file:
        return file.read(), str(example(tf, s=[b"a"])), list(tf.io.tf_record_iterator("r"))


def records(compression):
    return files(
        lambda tf: (
            tf.data.TFRecordDataset(write_records(tf, compression), compression)
            .map(lambda x: tf.parse_single_example(x, features(tf)))
            .batch(2)
        )
    )


def reinitialisable(tf, given):
    first, second = tf.data.Dataset.range(3), tf.data.Dataset.range(10, 12)
    iterator = tf.data.Iterator.from_structure(first.output_types, first.output_shapes)
    value = iterator.get_next()
    found = [value.name, drain(tf, given, value)]
    for made in (first, second, first):
        given.run(iterator.make_initializer(made))
        found.append(drain(tf, given, value))
    return found


def feedable(tf, given):
    handle = tf.placeholder(tf.string, [])
    value = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
    iterators = [tf.data.Dataset.range(x, x + 3).make_one_shot_iterator() for x in (0, 10)]
    first, second = given.run([x.string_handle() for x in iterators])
    return [given.run(value * 2, {handle: x}) for x in (first, second, first, first, second)]


def trained(tf, given):
    rows = tf.data.Dataset.from_tensor_slices((given.array(7, 3), given.array(7, 1)))
    x, y = rows.batch(3).repeat(2).make_one_shot_iterator().get_next()
    w = tf.Variable(given.array(3, 1))
    loss = tf.reduce_mean(tf.square(tf.matmul(x, w) - y))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    return given.run(tf.gradients(loss, x)), drain(tf, given, [loss, step]), given.run(w)


def in_control_flow(tf, given):
    small, large = (tf.data.Dataset.range(x, 99).make_one_shot_iterator() for x in (0, 50))
    flag = tf.placeholder(tf.bool, [])
    chosen = tf.cond(flag, small.get_next, large.get_next)
    total = tf.while_loop(lambda x: x < 10, lambda x: x + small.get_next(), [np.int64(0)])
    return [given.run(chosen, {flag: x}) for x in (True, False, True)], given.run(total)


def by_hand(tf, given):
    queue = tf.FIFOQueue(9, [tf.int32, tf.string], [[], []], names=["n", "s"])
    given.run(queue.enqueue_many({"n": [1, 2, 3, 4], "s": list("abcd")}))
    one = queue.dequeue()
    again = queue.enqueue({"n": one["n"] + 10, "s": one["s"]})
    found = [again.name, one["n"].name, given.run([again, one]), given.run(queue.size())]
    given.run(queue.close())
    found += [drain(tf, given, x) for x in (again, queue.dequeue_many(2), queue.dequeue_up_to(2))]
    return found, given.run(queue.is_closed())


def padding_queue(tf, given):
    queue = tf.PaddingFIFOQueue(5, [tf.int32], [[None]])
    for row in ([1], [2, 3]):
        given.run(queue.enqueue([row]))
    return given.run(queue.dequeue_many(2))


def names(tf, listed):
    return tf.train.string_input_producer(listed, num_epochs=1, shuffle=False)


def sliced(tf, given, **options):
    columns = [given.array(5, 2), list("abcde")]
    return tf.train.batch(tf.train.slice_input_producer(columns, 2, False), 4, **options)


def sparse_batch(tf, given):
    _, record = tf.TFRecordReader().read(names(tf, [write_records(tf)]))
    found = tf.train.batch(tf.parse_single_example(record, features(tf)), 2)
    return found["n"], found["s"].values, found["s"].indices, found["s"].dense_shape


def stored_shape(tf, given):
    def picture(*shape):
        pixels, shape = bytes(range(int(np.prod(shape)))), np.int32(shape).tobytes()
        return example(tf, pixels=[pixels], shape=[shape]).SerializeToString()

    wanted = {key: tf.FixedLenFeature([], tf.string) for key in ("pixels", "shape")}
    found = tf.parse_single_example(names(tf, [picture(2, 3), picture(1, 2)]).dequeue(), wanted)
    shape = tf.decode_raw(found["shape"], tf.int32)
    return tf.reshape(tf.decode_raw(found["pixels"], tf.uint8), shape)


def monitored(tf, given):
    step = tf.train.get_or_create_global_step()
    advance = tf.group(step.assign_add(1))
    tf.summary.scalar("one", 1.0)
    found = []
    for _ in range(2):
        hooks = [tf.train.StopAtStepHook(num_steps=5), tf.train.FinalOpsHook(step)]
        options = {"save_checkpoint_steps": 100, "save_summaries_steps": 100}
        with tf.train.MonitoredTrainingSession("", True, "m", hooks=hooks, **options) as session:
            while not session.should_stop():
                session.run(advance)
        found.append(hooks[1].final_ops_values)
    tf.summary.FileWriterCache.clear()
    return found, sorted(x for x in os.listdir("m") if "tfevents" not in x)


CASES = {
    "slices": dataset(
        lambda tf, D, given: D.from_tensor_slices(({"a": [1, 2], "b": ["x", "y"]}, given(2, 3)))
    ),
    "slices of unequal length": dataset(lambda tf, D, given: D.from_tensor_slices(([1], [1, 2]))),
    "tensors": dataset(lambda tf, D, given: D.from_tensors([[1, 2]]).repeat(2)),
    "batch across epochs": dataset(lambda tf, D, given: D.range(5).repeat(2).batch(4)),
    "batch of batches": dataset(lambda tf, D, given: D.range(9).batch(2, True).batch(3)),
    "batch of zero": lambda tf, given: given.run(
        tf.data.Dataset.range(3).batch(0).make_one_shot_iterator().get_next()
    ),
    "fed sizes": dataset(
        lambda tf, D, given: D.range(9).skip(given.value(2, "int64")).batch(given.value(3, "int64"))
    ),
    "take and skip": dataset(lambda tf, D, given: D.range(9, 0, -2).repeat().skip(7).take(6)),
    "repeat nothing": dataset(lambda tf, D, given: D.range(0).repeat()),
    "shard": dataset(lambda tf, D, given: D.range(4).repeat(3).shard(3, 1)),
    "zip": dataset(
        lambda tf, D, given: D.zip((D.range(9), (D.range(2).repeat(), D.range(7).batch(2))))
    ),
    "zip rows": dataset(lambda tf, D, given: D.zip((D.range(7), D.range(3).repeat())).batch(4)),
    "enumerate": dataset(lambda tf, D, given: D.range(2).concatenate(D.range(5, 7)).enumerate(3)),
    "cache": dataset(lambda tf, D, given: D.range(5).filter(lambda x: x > 1).cache().repeat(2)),
    "unbatch": dataset(
        lambda tf, D, given: D.range(5).batch(2).prefetch(1).apply(tf.data.experimental.unbatch())
    ),
    "map rows": dataset(
        lambda tf, D, given: (
            D.from_tensor_slices((given.array(5, 2, 3), [0, 2, 1, 2, 0]))
            .map(
                lambda x, y: {
                    "scaled": tf.transpose(x / tf.reduce_max(tf.abs(x), 0))[1:],
                    "label": tf.one_hot(y, 3),
                    "joined": tf.pad(tf.concat([x[0], [1.0]], 0), [[1, 0]]),
                    "word": tf.gather(["a", "b", "c"], y),
                    "fixed": tf.ones([2]),
                }
            )
            .batch(3)
        )
    ),
    "map elements": dataset(
        lambda tf, D, given: D.range(4).map(
            lambda x: (tf.range(x), tf.cond(x > 1, lambda: 1, lambda: 2))
        )
    ),
    "map captures": dataset(
        lambda tf, D, given: (lambda k: D.range(3).map(lambda x: x * k))(
            given.value(5, "int64") + 1
        )
    ),
    "map py_func": dataset(
        lambda tf, D, given: (
            D.range(3).map(lambda x: tf.py_func(lambda n: np.full(2, n), [x], [tf.int64])).batch(2)
        )
    ),
    "flat_map": dataset(
        lambda tf, D, given: D.range(4).flat_map(lambda n: D.range(n).map(lambda x: x + 10 * n))
    ),
    "interleave": dataset(
        lambda tf, D, given: D.range(1, 6).interleave(lambda n: D.from_tensors(n).repeat(n), 2, 2)
    ),
    "generator": dataset(
        lambda tf, D, given: D.from_generator(range, tf.float32, args=[3]).repeat(2).batch(4)
    ),
    "generator of another shape": dataset(
        lambda tf, D, given: D.from_generator(ragged, (tf.int32, tf.string), ([1], [])).take(2)
    ),
    "padded_batch": dataset(
        lambda tf, D, given: D.from_generator(ragged, (tf.int32, tf.string)).padded_batch(
            2, ([None], []), (-1, "")
        )
    ),
    "padded_batch too small": dataset(
        lambda tf, D, given: D.range(4).map(tf.range).padded_batch(2, [2])
    ),
    "lines": files(lambda tf: tf.data.TextLineDataset(["a", "b"])),
    "packed lines": files(lambda tf: tf.data.TextLineDataset("a.gz", "GZIP").batch(3)),
    "listed files": files(
        lambda tf: tf.data.TextLineDataset(tf.data.Dataset.list_files("[ab]", shuffle=False))
    ),
    "fixed records": files(lambda tf: tf.data.FixedLengthRecordDataset("c", 2, 1, 1)),
    "csv": files(lambda tf: tf.data.experimental.CsvDataset("b", [tf.int32, 0.0], header=True)),
    "records": records(None),
    "gzip records": records("GZIP"),
    "zlib records": records("ZLIB"),
    "record bytes": in_folder(record_bytes),
    "parse": parsed,
    "parse sequence": sequence,
    "parse missing": misparsed("none", [], "int64"),
    "parse other dtype": misparsed("n", [], "float32"),
    "parse other shape": misparsed("x", [3], "float32"),
    "reinitialisable": reinitialisable,
    "feedable": feedable,
    "trained": trained,
    "in control flow": in_control_flow,
    "queue by hand": by_hand,
    "padding queue": padding_queue,
    "line reader": queued(lambda tf, given: tf.TextLineReader(1).read(names(tf, ["a", "b"]))),
    "read_up_to": queued(
        lambda tf, given: tf.TextLineReader().read_up_to(names(tf, ["a", "b"]), 3)
    ),
    "file reader": queued(
        lambda tf, given: tf.WholeFileReader().read(names(tf, tf.train.match_filenames_once("./c")))
    ),
    "fixed reader": queued(
        lambda tf, given: tf.FixedLengthRecordReader(3, 1, 1, 2).read(names(tf, ["c"]))
    ),
    "record reader": queued(
        lambda tf, given: tf.TFRecordReader().read(names(tf, [write_records(tf)]))[0]
    ),
    "range producer": queued(
        lambda tf, given: tf.train.range_input_producer(3, 2, False).dequeue()
    ),
    "train.batch": queued(sliced),
    "smaller final batch": queued(
        lambda tf, given: sliced(tf, given, allow_smaller_final_batch=True)
    ),
    "enqueue_many": queued(
        lambda tf, given: tf.train.batch({"x": [1, 2, 3]}, 50, capacity=2, enqueue_many=True)["x"][
            ::25
        ]
    ),
    "dynamic_pad": queued(
        lambda tf, given: tf.train.batch(
            [tf.range(tf.train.range_input_producer(4, 1, False).dequeue())], 2, dynamic_pad=True
        )
    ),
    "sparse batch": queued(sparse_batch),
    "shape stored in the record": queued(stored_shape),
    "monitored": in_folder(monitored),
}
