"""Branches, loops, TensorArrays and calls to Python."""

import numpy as np

CASES = {}


def case(function):
    def unnamed(tf, given):
        given.ignore("name")
        return function(tf, given)

    CASES[function.__name__] = unnamed
    return function


def second_order(tf, y, xs):
    return [y, *tf.gradients(y, xs)]


@case
def cond_takes_each_side(tf, given):
    x, w = given(2, 3), tf.Variable(given.array(3, 3))
    return [
        tf.cond(given.value(flag), lambda: (tf.tanh(x @ w), x * 2), lambda: (x * x, tf.exp(x)))
        for flag in (True, False)
    ]


@case
def cond_of_second_order(tf, given):
    x, w = given(2, 3), tf.Variable(given.array(3, 3))
    y = tf.cond(given.value(True), lambda: tf.sin(x @ w) * x, lambda: x)
    return second_order(tf, y, [x, w])


@case
def cond_leaks_no_nan(tf, given):
    x = given.value([-1.0, 0.0])
    return tf.cond(tf.reduce_min(x) > 0, lambda: tf.sqrt(x) * tf.log(x), lambda: x * 3)


@case
def cond_raises_nothing_on_the_other_side(tf, given):
    x, loose = given(3), given(2, 2, shape=None)
    flag, index = given.value(False), given.value(7)
    return [
        tf.cond(flag, lambda: tf.gather(x, index), lambda: x[0]),
        tf.cond(flag, lambda: tf.cast(1 // (index - 7), tf.float32), lambda: x[1]),
        tf.cond(flag, lambda: tf.reduce_sum(loose + x), lambda: x[2]),
    ]


@case
def cond_raises_on_the_side_taken(tf, given):
    x, loose = given(3), given(2, 2, shape=None)
    return tf.cond(given.value(True), lambda: tf.reduce_sum(loose + x), lambda: x[2])


@case
def cond_with_shapes_that_differ(tf, given):
    x = given(4, 2)
    return [tf.cond(given.value(flag), lambda: x[:1] * 2, lambda: x * x) for flag in (True, False)]


@case
def cond_structures(tf, given):
    x, flag = given(2), given.value(True)
    single = tf.cond(flag, lambda: [x], lambda: [-x])
    strict = tf.cond(flag, lambda: [x], lambda: [-x], strict=True)
    nested = tf.cond(flag, lambda: {"a": x, "b": (1, 2.0)}, lambda: {"a": -x, "b": (3, 4.0)})
    constant = tf.cond(tf.constant(False), lambda: x, lambda: -x)
    return isinstance(single, list), isinstance(strict, list), single, nested, constant


@case
def cond_needs_equal_dtypes(tf, given):
    return tf.cond(given.value(True), lambda: tf.constant(1), lambda: tf.constant(1.0))


@case
def cond_needs_equal_structures(tf, given):
    return tf.cond(given.value(True), lambda: (1, 2), lambda: (1, 2, 3))


@case
def cond_writes_only_where_taken(tf, given):
    flag, a, b = tf.placeholder(tf.bool, []), tf.Variable(1.0), tf.Variable(10.0)
    step = tf.cond(flag, lambda: tf.assign_add(a, 1.0), lambda: tf.assign(b, b * 2))
    grouped = tf.cond(flag, lambda: tf.group(a.assign(a * 3)), tf.no_op)
    return [
        [given.run(fetch, {flag: value}), given.run([a, b])]
        for fetch in (step, grouped)
        for value in (True, False, False, True)
    ]


@case
def cond_around_an_optimizer(tf, given):
    flag, x, w = tf.placeholder(tf.bool, []), given(4, 2), tf.Variable(given.array(2, 1))
    loss = tf.reduce_sum(tf.square(x @ w))
    optimizer = tf.train.AdamOptimizer(0.1)
    train = tf.cond(flag, lambda: optimizer.minimize(loss), tf.no_op)
    return [[given.run(train, {flag: on}), given.run(w)] for on in (True, False, True)]


@case
def batch_normalization_by_hand(tf, given):
    training, x = tf.placeholder(tf.bool), given(5, 3)
    mean, variance = tf.nn.moments(x, [0], name="moments")
    mean, variance = tf.identity(mean, "mean"), tf.identity(variance, "variance")
    averages = tf.train.ExponentialMovingAverage(0.5)

    def updated():
        with tf.control_dependencies([averages.apply([mean, variance])]):
            return tf.identity(mean), tf.identity(variance)

    used = tf.cond(training, updated, lambda: (averages.average(mean), averages.average(variance)))
    y = tf.nn.batch_normalization(x, used[0], used[1], None, None, 1e-3)
    fetches = [y, tf.gradients(y * x, x)[0]]
    return [given.run(fetches, {training: flag}) for flag in (True, False, True, False)]


@case
def variables_made_in_branches(tf, given):
    x = given(2, 3)

    def layer(name):
        return lambda: x @ tf.get_variable(name, [3, 2])

    y = tf.cond(given.value(False), layer("a"), layer("b"))
    given.fill_variables()
    return y


@case
def case_and_switch_case(tf, given):
    x, y = given(), given.value(1)
    pairs = [(y > 1, lambda: x), (y > 0, lambda: x * 2), (y > -1, lambda: x * 3)]
    return [
        tf.case(pairs, lambda: -x),
        tf.case(pairs[:1], lambda: -x),
        tf.case({y < 0: lambda: x, y > 0: lambda: x * x}, exclusive=True),
        tf.switch_case(y, [lambda: y, lambda: y * 5, lambda: y * 7]),
        tf.switch_case(y + 5, {0: lambda: y, 1: lambda: y * 5}),
    ]


@case
def case_that_is_not_exclusive(tf, given):
    y = given.value(1)
    return tf.case([(y > 0, lambda: y), (y > -1, lambda: -y)], lambda: y, exclusive=True)


@case
def while_with_a_count(tf, given):
    x, w = given(2, 3), tf.Variable(given.array(3, 3))

    def repeated(count):
        return tf.while_loop(lambda i, h: i < count, lambda i, h: (i + 1, tf.tanh(h @ w)), [0, x])

    return repeated(3), repeated(given.value(4)), repeated(given.value(0))


@case
def while_that_data_ends(tf, given):
    x = given.value(1.5)
    ended = tf.while_loop(lambda y: y < 100, lambda y: y * x, [x])
    limited = tf.while_loop(lambda y: y < 100, lambda y: y * x, [x], maximum_iterations=3)
    frozen = tf.while_loop(lambda y: y < 100, lambda y: y * x, [x], back_prop=False)
    return ended, limited, given.run(frozen)


@case
def while_with_a_growing_shape(tf, given):
    x = given(1, 2)
    shapes = [tf.TensorShape([]), tf.TensorShape([None, 2])]

    def body(i, rows):
        return i + 1, tf.concat([rows, tf.sin(rows) * x], 0)

    def grown(count):
        _, rows = tf.while_loop(lambda i, _: i < count, body, [0, x], shapes)
        return str(rows.shape), tf.reduce_sum(rows * rows, 0)

    return grown(2), grown(given.value(3))


@case
def while_needs_shapes_that_stay(tf, given):
    x = given(2, shape=[2])
    return tf.while_loop(lambda y: y[0] < 3, lambda y: tf.concat([y, y], 0), [x])


@case
def loops_and_branches_within_each_other(tf, given):
    x, w, count = given(2, 2), tf.Variable(given.array(2, 2)), given.value(4)

    def outer(i, h):
        def inner():
            return tf.while_loop(lambda j, g: j < i, lambda j, g: (j + 1, tf.sin(g @ w)), (0, h))[1]

        return i + 1, tf.cond(tf.equal(i % 2, 1), inner, lambda: h * x)

    return tf.while_loop(lambda i, h: i < count, outer, (0, x))


@case
def while_writes_variables(tf, given):
    total = tf.Variable(0)

    def body(i):
        with tf.control_dependencies([total.assign_add(i)]):
            return i + 1

    def counted(count):
        return tf.while_loop(lambda i: i < count, body, [0], parallel_iterations=1)

    loops = [counted(4), counted(given.value(6))]
    return [[given.run(loop), given.run(total)] for loop in loops * 2]


@case
def gradients_inside_a_loop(tf, given):
    target, count = given(3), given.value(3)

    def body(i, x):
        return i + 1, x - 0.1 * tf.gradients(tf.reduce_sum((x - target) ** 4), x)[0]

    return given.run(tf.while_loop(lambda i, x: i < count, body, [0, target * 0.5]))


@case
def random_numbers_in_a_loop(tf, given):
    def draw(row):
        return row + tf.random_uniform([2], seed=3)

    draws = tf.map_fn(draw, given(3, 2, shape=[3, 2]), parallel_iterations=1)
    return given.run(draws), given.run(draws)


@case
def map_fn(tf, given):
    x, y, w = given(3, 2, shape=[3, 2]), given(3, shape=[3]), tf.Variable(given.array(2))
    return [
        tf.map_fn(lambda row: tf.sin(row * w), given(3, 2)),
        tf.map_fn(lambda pair: pair[0] * pair[1], (x, y), tf.float32),
        tf.map_fn(lambda v: (v * v, v > 0), y, (tf.float32, tf.bool)),
        tf.map_fn(lambda row: tf.map_fn(lambda v: v * v, row), x),
        tf.map_fn(lambda row: tf.reduce_sum(tf.boolean_mask(row, row > 0) ** 2), x),
        tf.map_fn(lambda v: v + 1, np.arange(3)),
    ]


@case
def map_fn_needs_one_shape(tf, given):
    return tf.map_fn(tf.range, given.value([1, 2]))


@case
def scan(tf, given):
    x, fixed, w = given(4, 2), given(3, 2, shape=[3, 2]), tf.Variable(given.array(2))
    return given.apart_from(
        "shape",
        [
            tf.scan(lambda a, row: tf.tanh(a * w + row), x),
            tf.scan(lambda a, row: a * row, fixed, reverse=True),
            tf.scan(lambda a, row: a * row + w, fixed, tf.ones([2]), reverse=True),
            tf.scan(lambda a, rows: (a[1] + rows[0], a[0] * rows[1]), (x, -x), (w, w * w)),
        ],
    )


@case
def folds(tf, given):
    x = given(4, 2, shape=[4, 2])
    return [
        tf.foldl(lambda a, row: a * 2 + row, x),
        tf.foldr(lambda a, row: a * row - 1, x),
        tf.foldl(lambda a, row: a + tf.reduce_max(row), x, 1.0),
    ]


@case
def tensor_array(tf, given):
    x = given(3, 2, shape=[3, 2])
    array = tf.TensorArray(tf.float32, 3, clear_after_read=False)
    array = array.write(0, x[2]).write(given.value(2), x[0] * 2).write(1, x[1] * x[1])
    rows = tf.TensorArray(tf.float32, 3, clear_after_read=False).unstack(x)
    spread = tf.TensorArray(tf.float32, 3).scatter([2, 0, 1], x)
    return given.apart_from(
        "shape",
        [
            [array.read(1), array.stack(), array.size()],
            [rows.read(given.value(1)), rows.gather([2, 0]), rows.concat(), spread.stack()],
        ],
    )


@case
def tensor_arrays_in_loops(tf, given):
    x, results = given(4, 2), []
    for count, grows in [(3, False), (3, True), (given.value(4), False), (given.value(4), True)]:
        source = tf.TensorArray(tf.float32, 4).unstack(x)

        def body(i, h, array, source=source):
            h = tf.tanh(h + source.read(i))
            return i + 1, h, array.write(i, h)

        array = tf.TensorArray(tf.float32, 0 if grows else count, dynamic_size=grows)
        ends = tf.while_loop(lambda i, *_, n=count: i < n, body, [0, tf.zeros([2]), array])
        results += [ends[2].stack(), ends[2].size()]
    return given.apart_from("shape", results)


@case
def tensor_array_written_in_a_branch(tf, given):
    x = given(5)

    def body(i, array):
        return i + 1, tf.cond(x[i] > 0, lambda: array.write(array.size(), x[i]), lambda: array)

    array = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    return given.run(tf.while_loop(lambda i, _: i < 5, body, [0, array])[1].stack())


@case
def tensor_array_keeps_its_size(tf, given):
    return tf.TensorArray(tf.float32, 2).write(given.value(2), 1.0).stack()


@case
def py_func(tf, given):
    given.ignore("gradients")
    x = given(2, 3)
    return [
        tf.py_func(lambda a: a**3, [x], tf.float32),
        tf.py_func(lambda a, b: (a[a > 0] * b, a.argmax()), [x, 2.0], [tf.float32, tf.int64]),
        tf.py_func(lambda text: text.upper() + b"!", ["abc"], tf.string),
        tf.map_fn(lambda row: tf.py_func(lambda a: np.sort(a), [row], tf.float32), x),
    ]


@case
def py_func_of_unknown_shape_in_a_model(tf, given):
    x, w, calls = given(4, 3), tf.Variable(given.array(3, 2)), []

    def noted(a):
        calls.append(a)
        return a[:2] * len(calls)

    first = tf.py_func(noted, [x], tf.float32)
    second = tf.py_func(noted, [tf.transpose(tf.transpose(first))], tf.float32)
    loss = tf.reduce_mean(tf.nn.softmax(tf.matmul(second, w))[:, 0])
    fetches = [loss, tf.gradients(loss, w)[0]]
    return given.run(fetches), len(calls), given.run(fetches), len(calls)


@case
def py_func_that_fails(tf, given):
    return tf.py_func(lambda: {}["missing"], [], tf.float32)


@case
def py_func_of_another_dtype(tf, given):
    return tf.py_func(lambda: np.int32(1), [], tf.float32)


@case
def assert_in_a_loop(tf, given):
    def body(i):
        with tf.control_dependencies([tf.Assert(i < 2, [i])]):
            return i + 1

    count = given.value(4)
    return tf.while_loop(lambda i: i < count, body, [0])
