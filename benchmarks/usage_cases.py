"""What programs do through the TensorFlow 1 API around the training step, as cases to be timed.

Run as a worker, it reads a family's name a line, as JSON, and answers with each case's seconds and
a number that tells whether the engines did the same job. It keeps to Python 3.7, for 1.15.
"""

import itertools
import os
import sys
import tempfile
import time
import warnings

from networks import np
from racing import import_tensorflow, serve, steady_seconds

if sys.argv[1:2] in (["tensorflow"], ["tensorflow-1.15"]):
    tf = import_tensorflow(xla=False)
    tf.disable_v2_behavior()
else:
    import tailrace.v1 as tf

FAMILIES = {}
random = np.random.RandomState(0)


def family(*sizes):
    """A family yields (name, job). A job that is `once` is timed on its first and only call."""
    return lambda function: FAMILIES.setdefault(function.__name__, (function, sizes))[0]


def once(job):
    job.is_once = True
    return job


def floats(*shape):
    return random.random_sample(shape).astype("f4")


def initialized(session):
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    tf.train.start_queue_runners(session, tf.train.Coordinator())
    return session.run


def weights(*shape):
    return tf.Variable((floats(*shape) - 0.5) / np.prod(shape[:-1]) ** 0.5, dtype=tf.float32)


def dense(x, *widths):
    for number, (before, after) in enumerate(zip(widths, widths[1:])):
        x = tf.matmul(tf.nn.relu(x) if number else x, weights(before, after)) + weights(after)
    return x


def convnet(x):
    x = tf.reshape(x, [-1, 28, 28, 1])
    for before, after in (1, 32), (32, 64):
        x = tf.nn.conv2d(x, weights(5, 5, before, after), [1] * 4, "SAME") + weights(after)
        x = tf.nn.max_pool(tf.nn.relu(x), [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    return dense(tf.reshape(x, [-1, 3136]), 3136, 1024, 10)


MODELS = {
    "4-16-3": (4, lambda x: dense(x, 4, 16, 3)),
    "softmax regression": (784, lambda x: dense(x, 784, 10)),
    "784-128-10": (784, lambda x: dense(x, 784, 128, 10)),
    "784-1024-1024-10": (784, lambda x: dense(x, 784, 1024, 1024, 10)),
    "the convnet": (784, convnet),
}


@family(1)
def tiny(session, _):
    a, b, row = (tf.placeholder(tf.float32, shape) for shape in (None, [], [None, 3]))
    w, counter = tf.Variable(0.5), tf.Variable(0)
    total, loss, count = a + b, tf.square(w * a - b), tf.assign_add(counter, 1)
    step, sums = tf.train.GradientDescentOptimizer(0.01).minimize(loss), tf.reduce_sum(row, 1)
    run, x, y = initialized(session), np.float32(1.5), np.float64(2)
    yield "Python floats fed", lambda: run(total, {a: 1.5, b: 2.0})
    yield "NumPy scalars fed", lambda: run(total, {a: x, b: y})
    yield "lists fed", lambda: run(sums, {row: [[1.0, 2.0, 3.0], [4, 5, 6]]})
    yield "fetched and fed by name", lambda: run("add:0", {a.name: 1.5, b.name: 2.0})
    yield "a counter", lambda: run(count)
    yield "a variable's eval()", lambda: w.eval()
    yield "a step and its loss", lambda: run([step, loss], {a: x, b: y})[1]
    yield "a dict fetched", lambda: run({"sum": total, "step": step}, {a: x, b: y})["sum"]
    yield "nested fetches", lambda: run([step, [total, (loss, w)]], {a: x, b: y})[1][0]


@family(100)
def step(session, rows):
    x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
    loss = tf.losses.softmax_cross_entropy(y, dense(x, 784, 128, 10))
    train, run = tf.train.GradientDescentOptimizer(0.001).minimize(loss), initialized(session)
    inputs, targets = floats(2 * rows, 784), np.eye(10, dtype="f4")[random.randint(0, 10, 2 * rows)]

    def fed(part=slice(rows), convert=np.asarray):
        return {x: convert(inputs[part]), y: convert(targets[part])}

    for name, feeds in [
        ("784-128-10", [fed()]),
        ("fed float64", [fed(convert=np.float64)]),
        ("fed every other row", [fed(slice(None, None, 2))]),
        ("fed a list of rows", [fed(convert=list)]),
        ("fed lists of lists", [fed(convert=np.ndarray.tolist)]),
        ("a new batch size each time", [fed(slice(n)) for n in range(rows // 2, 3 * rows // 2)]),
    ]:
        turns = itertools.cycle(feeds)
        yield name, lambda turns=turns: run(train, next(turns))


@family(1, 10_000)
def prediction(session, rows):
    for name, (width, model) in MODELS.items():
        if rows == 1 or name != "the convnet":  # That takes seconds, and is timed among the models.
            x = tf.placeholder(tf.float32, [None, width])
            chances, feed = tf.nn.softmax(model(x)), {x: floats(rows, width)}
            run = initialized(session)
            yield name, lambda run=run, chances=chances, feed=feed: run(chances, feed)[0, 0]


def chain(session, nodes):
    """A function that builds a graph of so many nodes, its variables, and a way to run it."""
    x, w, b = tf.placeholder(tf.float32, [None, 8]), weights(8, 8), weights(8)
    feed, run = {x: floats(4, 8)}, initialized(session)

    def build():
        state = x
        for _ in range(nodes // 6):
            state = tf.tanh(tf.matmul(state, w) + b) * 0.5 + x
        return tf.reduce_sum(state)

    return build, [w, b], lambda fetches: run(fetches, feed)


@family(10_000)
def graph(session, nodes):
    (build, _, run), built = chain(session, nodes), []
    yield "building", once(lambda: built.append(build()))
    yield "its first run", once(lambda: run(built))
    yield "FileWriter with it", once(lambda: tf.summary.FileWriter("log", session.graph).close())


@family(1_000)  # At ten times this, TensorFlow takes a minute.
def gradients(session, nodes):
    build, variables, run = chain(session, nodes)
    loss, slopes = build(), []
    yield "tf.gradients", once(lambda: slopes.extend(tf.gradients(loss, variables)))
    yield "their first run", once(lambda: run(slopes)[1])


@family(100)
def growth(session, turns):
    x, w = tf.placeholder(tf.float32, [None, 20]), weights(20, 20)
    y, feed, run = dense(tf.matmul(x, w), 20, 20, 3), {x: floats(10, 20)}, initialized(session)
    loop = range(turns)
    yield "an argmax built each turn", once(lambda: [run(tf.argmax(y, 1), feed) for _ in loop][-1])
    yield "an assign built each turn", once(lambda: [run(w.assign(w * 0.99)) for _ in loop][-1])


@family(100)
def shapes(session, count):
    """Sentences of many lengths, each met ten times."""
    words = tf.placeholder(tf.int32, [None, None])
    scores = dense(tf.reduce_mean(tf.gather(weights(1000, 16), words), 1), 16, 2)
    feeds = [{words: random.randint(0, 1000, (8, 1 + length))} for length in range(count)] * 10
    run = initialized(session)
    yield "many lengths fed", once(lambda: [run(scores, feed) for feed in feeds][-1])


@family(500)
def many_variables(session, count):
    def build():
        for number in range(count):
            tf.get_variable(f"v{number}", [10, 10])

    yield "building", once(build)
    yield from stored(session)


@family(2_000)
def huge_variables(session, rows):
    tf.Variable(tf.truncated_normal([rows, 2000], stddev=0.1))
    tf.Variable(tf.random_normal([rows, 2000]))
    tf.get_variable("glorot", [rows, 2000])
    tf.Variable(tf.zeros([rows, 2000]))
    yield from stored(session)


def stored(session):
    savers = []
    yield "initialising", once(lambda: session.run(tf.global_variables_initializer()))
    yield "making a Saver", once(lambda: savers.append(tf.train.Saver()))
    yield "the first save", once(lambda: savers[0].save(session, "./model") and None)
    yield "the first restore", once(lambda: savers[0].restore(session, "./model"))
    yield "saving", lambda: savers[0].save(session, "./model") and None
    yield "restoring", lambda: savers[0].restore(session, "./model")


@family(4, 784)
def summaries(session, width):
    x = tf.placeholder(tf.float32, [None, width])
    loss = tf.reduce_mean(tf.square(dense(x, width, width // 2, 2) - 1))
    train = tf.train.GradientDescentOptimizer(1e-6).minimize(loss)
    scalars = tf.summary.merge([tf.summary.scalar(f"loss{n}", loss * n) for n in range(3)])
    for variable in tf.trainable_variables():
        tf.summary.histogram(variable.op.name, variable)
    writer, feed, run = tf.summary.FileWriter("log"), {x: floats(4, width)}, initialized(session)
    for name, merged in ("three scalars", scalars), ("and four histograms", tf.summary.merge_all()):
        yield name, lambda merged=merged: writer.add_summary(run([train, merged], feed)[1], 1)
    writer.close()


def example(width):
    def feature(**lists):
        return tf.train.Feature(**{kind: {"value": value} for kind, value in lists.items()})

    features = {
        "label": feature(int64_list=[random.randint(10)]),
        "numbers": feature(float_list=floats(width).tolist()),
        "pixels": feature(bytes_list=[random.bytes(width)]),
        "words": feature(int64_list=random.randint(0, 9999, random.randint(1, 9)).tolist()),
    }
    return tf.train.Example(features={"feature": features}).SerializeToString()


def features_of(width):
    return {
        "label": tf.FixedLenFeature([], tf.int64),
        "numbers": tf.FixedLenFeature([width], tf.float32),
        "pixels": tf.FixedLenFeature([], tf.string),
    }


def batches(session, dataset):
    element = tf.data.make_one_shot_iterator(dataset).get_next()
    return lambda: session.run(element) is None


@family(10, 784)
def records(session, width):
    serialised = [example(width) for _ in range(256)]
    with tf.io.TFRecordWriter("records") as writer:
        for record in serialised * 4:
            writer.write(record)
    strings, features = tf.placeholder(tf.string, [None]), features_of(width)
    fixed = tf.parse_example(strings, features)
    ragged = tf.parse_example(strings, {"words": tf.VarLenFeature(tf.int64)})["words"]

    def decoded(record):
        found = tf.parse_single_example(record, features)
        pixels = tf.reshape(tf.decode_raw(found["pixels"], tf.uint8), [width])
        return tf.cast(pixels, tf.float32) / 255, tf.cast(found["label"], tf.int32)

    _, record = tf.TFRecordReader().read(tf.train.string_input_producer(["records"]))
    queued = tf.train.shuffle_batch(decoded(record), 100, 400, 100)
    dataset, run = tf.data.TFRecordDataset("records").repeat(), initialized(session)
    yield "parse_example of 256", lambda: run(fixed, {strings: serialised})["numbers"]
    yield "of varying lengths", lambda: run(ragged, {strings: serialised}).values
    yield "map, then batch", batches(session, dataset.map(decoded).shuffle(100).batch(100))
    parsed = dataset.batch(100).map(lambda records: tf.parse_example(records, features))
    yield "batch, then map", batches(session, parsed)
    yield "a reader and shuffle_batch", drained(run, queued)
    yield "tf_record_iterator", lambda: len(list(tf.io.tf_record_iterator("records")))


def drained(run, batch):
    """TensorFlow's threads fill a queue while nothing is timed, so several batches are taken."""
    return lambda: len([run(batch) for _ in range(5)])


@family(4, 40)
def text(session, columns):
    np.savetxt("table.csv", floats(1000, columns), "%.4f", ",")

    def decoded(lines):
        return tf.stack(tf.decode_csv(lines, [[0.0]] * columns), -1)

    _, line = tf.TextLineReader().read(tf.train.string_input_producer(["table.csv"]))
    queued, lines = tf.train.batch([decoded(line)], 32), tf.data.TextLineDataset("table.csv")
    yield "a reader and batch", drained(initialized(session), queued)
    yield "map, then batch", batches(session, lines.repeat().map(decoded).batch(100))
    yield "batch, then map", batches(session, lines.repeat().batch(100).map(decoded))


@family(2, 784)
def pipelines(session, width):
    x, y = floats(2000, width), random.randint(0, 10, 2000)
    slices = tf.data.Dataset.from_tensor_slices((x, y)).repeat()
    generated = tf.data.Dataset.from_generator(lambda: zip(x, y), (tf.float32, tf.int64)).repeat()
    ragged = slices.map(lambda x, y: tf.range(y))
    for name, dataset in {
        "one element at a time": slices,
        "shuffle and batch": slices.shuffle(1000).batch(100).prefetch(1),
        "map": slices.map(lambda x, y: (x * 2 - 1, tf.one_hot(y, 10))).batch(100),
        "a random map": slices.map(lambda x, y: x + tf.random_normal([width])).batch(100),
        "filter": slices.filter(lambda x, y: y < 5).batch(100),
        "padded_batch": ragged.padded_batch(100, [None]),
        "from_generator": generated.batch(100),
    }.items():
        yield name, batches(session, dataset)
    queued = tf.train.batch(tf.train.slice_input_producer([x, y]), 32)
    queue, row = tf.FIFOQueue(10, tf.float32), tf.placeholder(tf.float32, [width])
    put, take, run = queue.enqueue(row), queue.dequeue(), initialized(session)
    yield "slice_input_producer", drained(run, queued)
    yield "enqueue and dequeue", lambda: run(put, {row: x[0]}) or run(take)


@family(64, 500)
def pictures(session, side):
    smooth = tf.image.resize_images(floats(side // 8, side // 8, 3) * 255, [side, side])
    pixels, data = tf.cast(smooth, tf.uint8), tf.placeholder(tf.string, [])
    jpeg, png = session.run([tf.image.encode_jpeg(pixels), tf.image.encode_png(pixels)])
    size = [side * 9 // 20] * 2

    def prepared(data):
        return tf.image.resize_images(tf.image.decode_jpeg(data, 3), size) / 255

    def augmented(data):
        picture = tf.random_crop(tf.image.decode_jpeg(data, 3), [*size, 3])
        picture = tf.image.random_flip_left_right(tf.cast(picture, tf.float32))
        return tf.image.per_image_standardization(tf.image.random_brightness(picture, 20))

    for name, tensor, file in [
        ("decode_jpeg", tf.image.decode_jpeg(data, 3), jpeg),
        ("decode_png", tf.image.decode_png(data, 3), png),
        ("decode_jpeg and resize", prepared(data), jpeg),
    ]:
        yield name, lambda tensor=tensor, file=file: session.run(tensor, {data: file})[0]
    files = tf.data.Dataset.from_tensors(jpeg).repeat()
    yield "that in a dataset", batches(session, files.map(prepared).batch(8))
    yield "crop, flip and standardise", batches(session, files.map(augmented).batch(8))
    listed = tf.data.Dataset.from_tensor_slices([jpeg] * 64).repeat()
    yield "resize, two calls at once", batches(session, listed.map(prepared, 2).batch(8))


@family(10_000)
def loops(session, trips):
    limit = tf.placeholder(tf.int32, [])
    _, total = tf.while_loop(lambda i, _: i < limit, lambda i, x: (i + 1, x * 0.5 + 1), (0, 0.0))
    values = tf.cast(tf.range(limit), tf.float32)
    sums, squares = tf.scan(tf.add, values), tf.map_fn(tf.square, values)
    yield "while_loop", lambda: session.run(total, {limit: trips})
    yield "scan", lambda: session.run(sums, {limit: trips})[-1]
    yield "map_fn", lambda: session.run(squares, {limit: trips})[-1]


def steady(job, seconds):
    def repeat(calls):
        for _ in range(calls):
            job()

    return steady_seconds(repeat, seconds)


def measure(name, size, seconds):
    random.seed(0)
    answers = {}
    with tempfile.TemporaryDirectory() as folder, tf.Graph().as_default(), tf.Session() as session:
        os.chdir(folder)
        for case, job in FAMILIES[name][0](session, size):
            start, result, end = time.perf_counter(), job(), time.perf_counter()
            taken = end - start if hasattr(job, "is_once") else steady(job, seconds)
            answers[case] = taken, float(0 if result is None else np.sum(result))
    return answers


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tf.logging.set_verbosity(tf.logging.ERROR)
    serve(lambda case: measure(**case))
