"""Native code keeps to its buffers, however feeds lie in memory and wherever indices point."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

import tailrace.v1 as tf

pytestmark = pytest.mark.usefixtures("native")
WIDTH = 19


@pytest.fixture(params=["512", "256", "128"])
def any_width(request, monkeypatch):
    monkeypatch.setenv("TAILRACE_VECTOR_BITS", request.param)


def fenced(array, at_end=True, offset=0):
    """A copy that touches unreadable memory at one end, and that nothing can write to."""
    if sys.platform == "win32":
        return array.copy()
    page, protect = mmap.PAGESIZE, ctypes.CDLL(None).mprotect
    room = (array.nbytes + offset) // page * page + page
    pages = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    start = page + (room - array.nbytes - offset if at_end else offset)
    copy = np.ndarray(array.shape, array.dtype, pages, start)
    copy[...], copy.flags.writeable = array, False
    for first, size, access in ((0, room + 2 * page, 0), (page, room, mmap.PROT_READ)):
        address = ctypes.c_void_p(pages.ctypes.data + first)
        assert protect(address, ctypes.c_size_t(size), access) == 0
    return copy


class Subclass(np.ndarray):
    pass


def layouts(values, path):
    """The same values, laid out in each way."""
    np.save(path, values)
    yield np.load(path, mmap_mode="r")
    yield values.tolist() if len(values) else values
    for end in (True, False):
        yield fenced(values, end)
        yield fenced(values, end, offset=1)
        yield fenced(values.T, end).T
        yield fenced(values[::-1, ::-1], end)[::-1, ::-1]
        yield fenced(values.repeat(2, 0), end)[::2]
        yield fenced(values.repeat(2, 1), end)[:, 1::2]
        yield fenced(values, end).view(Subclass)
        yield np.ma.masked_array(fenced(values, end))
        yield from (fenced(values.astype(x), end) for x in (">f4", ">i2", "u1", "f2", "f8"))


def test_feeds_may_lie_anyhow(any_width, session, tmp_path):
    random = np.random.default_rng(0)
    weights = random.integers(0, 3, (WIDTH, 5)).astype("f4")
    x, y = (tf.placeholder(tf.float32, [None, WIDTH]) for _ in range(2))
    fetches = [x @ weights, tf.matmul(x, y, transpose_a=True), tf.reduce_max(x * y, 1), x[:, ::-2]]
    for rows in (33, 0, 1, 150):
        a = (random.integers(0, 9, (rows, WIDTH)) * (random.random((rows, WIDTH)) < 0.2)).astype(
            "f4"
        )
        for fed in layouts(a, tmp_path / f"{rows}.npy"):
            found = session.run(fetches, {x: fed, y: fed})
            wanted = [a @ weights, a.T @ a, (a * a).max(1), a[:, ::-2]]
            for pair in zip(found, wanted, strict=True):
                np.testing.assert_array_equal(*pair, strict=True)


def test_one_row_may_stand_for_all(session):
    x = tf.placeholder(tf.float32, [None, WIDTH])
    repeated = np.broadcast_to(fenced(np.arange(WIDTH, dtype="f4")), (500, WIDTH))
    assert session.run(tf.reduce_sum(x), {x: repeated}) == 500 * sum(range(WIDTH))


def test_a_result_may_be_fed_back(session):
    x, state = tf.placeholder(tf.float32, [3, 3]), tf.Variable(np.zeros((3, 3), "f4"))
    step, start = state.assign(tf.transpose(x) + state), np.arange(9, dtype="f4").reshape(3, 3)
    session.run(state.initializer)
    first = session.run(step, {x: start})
    second = session.run(step, {x: first})
    np.testing.assert_array_equal([first, second], [start.T, start + start.T])


@pytest.mark.filterwarnings("ignore:Setting the (shape|dtype):DeprecationWarning")
def test_an_array_may_change_its_shape_and_dtype_between_calls(session):
    x = tf.placeholder(tf.float32, [None, None])
    sums, array = tf.reduce_sum(x, 1), fenced(np.ones((6, 8), "f4"))
    for shape in ((6, 8), (48, 1), (2, 24), (6, 8)):
        array.shape = shape
        assert session.run(sums, {x: array}).tolist() == [shape[1]] * shape[0]
    array.dtype = np.uint8
    assert session.run(sums, {x: array}).tolist() == array.sum(1).tolist()


ROWS = 7
USES = {
    "gather": lambda table, i: tf.gather(table, i),
    "gather from a feed": lambda table, i: tf.gather(tf.get_collection("fed")[0], i),
    "gather of columns": lambda table, i: tf.gather(tf.transpose(table), i, axis=1),
    "gather_nd": lambda table, i: tf.gather_nd(table, tf.stack([i, i * 0], 1)),
    "gather_nd of columns": lambda table, i: tf.gather_nd(table[:, :ROWS], tf.stack([i * 0, i], 1)),
    "scatter_update": lambda table, i: tf.scatter_update(table, i, rows_for(i)),
    "scatter_add": lambda table, i: tf.scatter_add(table, i, rows_for(i)).op,
    "scatter_nd": lambda table, i: tf.scatter_nd(i[:, None], rows_for(i), [ROWS, WIDTH]),
    "sparse labels": lambda table, i: tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=i, logits=rows_for(i)[:, :ROWS]
    ),
    "embedding": lambda table, i: trained(tf.train.GradientDescentOptimizer(1), table, i),
    "embedding with slots": lambda table, i: trained(tf.train.AdagradOptimizer(1), table, i),
}


def rows_for(indices):
    return tf.ones([tf.size(indices), WIDTH])


def trained(optimizer, table, indices):
    return optimizer.minimize(tf.reduce_sum(tf.nn.embedding_lookup(table, indices)))


def wild_indices(dtype):
    """Among them are some that would come back into range if an offset overflowed."""
    limits = np.iinfo(dtype)
    wild = [-1, ROWS, 2**25, 2**27, 2**30, 2**32, 2**32 + 1, 2**57, 2**62, limits.min, limits.max]
    for index in (x for x in wild if x <= limits.max):
        for place in (0, 36):
            indices = np.arange(37, dtype=dtype) % ROWS
            indices[place] = index
            yield fenced(indices)


@pytest.mark.parametrize("dtype", ["i4", "i8"])
@pytest.mark.parametrize("use", USES)
def test_an_index_out_of_range_is_refused_and_changes_nothing(session, use, dtype):
    start = np.arange(ROWS * WIDTH, dtype="f4").reshape(ROWS, WIDTH)
    table, i, fed = (
        tf.Variable(start),
        tf.placeholder(np.dtype(dtype), [None]),
        tf.placeholder(tf.float32, start.shape),
    )
    tf.add_to_collection("fed", fed)
    fetch = USES[use](table, i)
    session.run(tf.global_variables_initializer())
    for indices in wild_indices(dtype):
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(fetch, {i: indices, fed: fenced(start)})
    np.testing.assert_array_equal(table.eval(), start)
    session.run(fetch, {i: fenced(np.arange(ROWS, dtype=dtype)), fed: start})


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_one_hot_gives_zeros_for_an_index_out_of_range(session, dtype):
    i = tf.placeholder(np.dtype(dtype), [None])
    hot = tf.one_hot(i, ROWS)
    for indices in wild_indices(dtype):
        wanted = indices[:, None] == np.arange(ROWS)
        np.testing.assert_array_equal(session.run(hot, {i: indices}), wanted)


@pytest.mark.skipif(sys.platform == "win32", reason="untouched memory is not free there")
def test_offsets_past_32_bits_do_not_wrap(session):
    rows, width = 2**21 + 9, 1024
    table = np.frombuffer(mmap.mmap(-1, rows * width), np.uint8).reshape(rows, width)
    table[-1] = np.arange(width) % 251
    x, i = tf.placeholder(tf.uint8, [None, width]), tf.placeholder(tf.int32, [None])
    indices = np.array([rows - 1, 8] * 20, "i4")
    found = session.run(tf.gather(x, i), {x: table, i: indices})
    np.testing.assert_array_equal(found, table[indices])
