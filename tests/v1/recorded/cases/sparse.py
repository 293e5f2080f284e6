"""Sparse tensors, segments and the special functions."""

import numpy as np

INDICES = [[0, 1], [0, 3], [2, 0], [3, 2]]


def matrix(tf, given, indices=INDICES, shape=(5, 4)):
    return tf.SparseTensor(indices, given(len(indices)), shape)


def fed(tf, given, values=(1.5, -2, 3, 4), dtype="float32", shape=None):
    sparse = tf.sparse_placeholder(dtype, shape)
    value = np.array(INDICES), np.array(values, dtype), np.array([5, 4])
    given.feeds.update((part, value[i]) for i, part in enumerate(parts(sparse)))
    return sparse


def parts(sparse):
    return [sparse.indices, sparse.values, sparse.dense_shape]


def loosely(case, ignored="name shape"):
    return lambda tf, given: given.apart_from(ignored, case(tf, given))


def feeding(tf, given):
    x, y = tf.sparse_placeholder(tf.string, name="x"), tf.sparse_placeholder(tf.int32, [3, 2])
    feeds = {x: tf.SparseTensorValue([[0, 1]], ["a"], [1, 2]), y: ([[2, 1]], [7], [3, 2])}
    found = given.run({"x": x, "y": [y, tf.sparse_tensor_to_dense(y)]}, feeds)
    return [found, type(found["x"]).__name__, [part.name for part in parts(x)], str(y.shape)]


def words(tf, rows, shape):
    indices = [[i, 0, k] for i, row in enumerate(rows) for k in range(len(row))]
    return tf.SparseTensor(indices, list("".join(rows)), shape)


def distances(tf, given):
    guess = words(tf, ["bear", "", "kitten", "ab"], [5, 1, 1])
    truth = words(tf, ["beers", "x", "sitting", ""], [4, 1, 1])
    return [tf.edit_distance(guess, truth), tf.edit_distance(guess, truth, normalize=False)]


def embeddings(tf, given):
    table, ids = given(6, 2), fed(tf, given, [5, 0, 5, 2], "int64", [None, None])
    full = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], [1, 3, 1], [3, 2])
    weights = tf.SparseTensor(full.indices, given(3, low=0.5), [3, 2])
    return [
        tf.nn.embedding_lookup_sparse(table, *pair, combiner=combiner)
        for pair in ((ids, None), (full, weights))
        for combiner in ("sum", "mean", "sqrtn")
    ]


def safe_embeddings(tf, given):
    table, ids = given(6, 2), fed(tf, given, [5, -1, 5, 2], "int64", [None, None])
    weights = tf.SparseTensor(ids.indices, [2.0, 1, -1, 3], ids.dense_shape)
    return [
        tf.nn.safe_embedding_lookup_sparse(table, ids),
        tf.nn.safe_embedding_lookup_sparse(table, ids, weights, "sqrtn", default_id=1),
        tf.nn.safe_embedding_lookup_sparse(table, tf.sparse_reshape(ids, [5, 2, 2]), None, "sum"),
    ]


def embedding_step(tf, given):
    table = tf.Variable(given.array(6, 2))
    rows = tf.nn.embedding_lookup_sparse(table, fed(tf, given, [5, 0, 5, 2], "int64"), None)
    step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(rows * rows))
    return [given.run(step), given.run(step), given.run(table)]


def filled(tf, given):
    sparse, were_empty = tf.sparse_fill_empty_rows(fed(tf, given), 9.0)
    return [parts(sparse), were_empty]


def special(name, points):
    def case(tf, given):
        function = getattr(tf, name)
        return [function(given.value(points, dtype)) for dtype in ("float32", "float64")]

    return case


CASES = {
    "feeding and fetching": feeding,
    "unequal parts": lambda tf, given: tf.SparseTensor([[0, 1]], [1, 2], [2, 2]),
    "sparse_to_dense": lambda tf, given: [
        tf.sparse_to_dense(INDICES, [4, 4], 1.0, -1.0),
        tf.sparse_to_dense(given.value([1, 3]), [5], ["a", "b"], "-"),
        tf.sparse_to_dense(2, [3], True, False),
        tf.sparse_to_dense([2, 0, 2], [3], [1, 2, 3], validate_indices=False),
    ],
    "to dense": loosely(
        lambda tf, given: [
            tf.sparse_tensor_to_dense(matrix(tf, given)),
            tf.sparse.to_dense(fed(tf, given), 7.0),
            tf.sparse_to_indicator(fed(tf, given, [2, 0, 1, 1], "int64"), 3),
            parts(tf.sparse.from_dense([[0, 2], [3, 0]])),
        ],
        "name shape gradients",
    ),
    "out of order": lambda tf, given: tf.sparse_to_dense([2, 0], [3], 1),
    "out of bounds": lambda tf, given: tf.sparse_to_dense([[0, 3]], [2, 3], 1),
    "matmul": loosely(
        lambda tf, given: [
            tf.sparse_tensor_dense_matmul(matrix(tf, given), given(4, 2)),
            tf.sparse.matmul(fed(tf, given), given(2, 5), True, True),
            tf.sparse_matmul(given(2, 3), given(2, 3), transpose_b=True),
        ]
    ),
    "matmul of unequal sides": lambda tf, given: tf.sparse.matmul(fed(tf, given), given(5, 2)),
    "reduce_sum": loosely(
        lambda tf, given: [
            tf.sparse_reduce_sum(matrix(tf, given)),
            tf.sparse_reduce_sum(fed(tf, given), 1),
            tf.sparse_reduce_sum(matrix(tf, given), [0], keep_dims=True),
        ]
    ),
    "add": loosely(
        lambda tf, given: [
            tf.sparse_add(given(5, 4), matrix(tf, given)),
            parts(tf.sparse_add(fed(tf, given), matrix(tf, given, [[0, 0], [2, 0]]))),
            parts(tf.sparse_add(matrix(tf, given), matrix(tf, given, [[0, 3]]), 1.0)),
        ]
    ),
    "scaling": loosely(
        lambda tf, given: [
            parts(matrix(tf, given) * given(4)),
            parts(fed(tf, given) / given(5, 1, low=1)),
        ]
    ),
    "scaling by a number": lambda tf, given: given.run(matrix(tf, given) * 2.0),
    "arrangements": loosely(
        lambda tf, given: [
            parts(tf.sparse_reorder(matrix(tf, given, INDICES[::-1]))),
            parts(tf.sparse_transpose(fed(tf, given))),
            parts(tf.sparse_transpose(matrix(tf, given), [1, 0])),
            parts(tf.sparse_reshape(fed(tf, given), [2, -1, 2])),
            parts(tf.sparse_retain(matrix(tf, given), [True, False, False, True])),
        ]
    ),
    "concat": loosely(
        lambda tf, given: [
            parts(tf.sparse_concat(axis, [fed(tf, given), matrix(tf, given)])) for axis in (0, -1)
        ],
        "name shape gradients",
    ),
    "fill_empty_rows": loosely(filled),
    "edit_distance": distances,
    "embedding_lookup_sparse": loosely(embeddings),
    "safe_embedding_lookup_sparse": loosely(safe_embeddings),
    "a step on sparse embeddings": embedding_step,
    "sorted segments": loosely(
        lambda tf, given: [
            tf.segment_max(given(5, 2), [0, 0, 2, 2, 2]),
            tf.segment_min(given.value([1.0, 1, 3, 2]), given.value([0, 0, 0, 2])),
        ]
    ),
    "segment_prod": loosely(
        lambda tf, given: tf.segment_prod(given.value([2, 3, 4]), [0, 0, 2]),
    ),
    "unsorted segments": loosely(
        lambda tf, given: [
            *(
                getattr(tf, "unsorted_segment_" + name)(given(5, 2), [2, 0, -1, 2, 2], 4)
                for name in ("max", "min", "prod", "sqrt_n")
            ),
            tf.unsorted_segment_max([[1, 5], [3, 2]], [[0, 2], [2, 0]], 3),
        ]
    ),
    "segments of chosen rows": loosely(
        lambda tf, given: [
            function(given(4, 2), [3, 0, 3], [0, 0, 2], num_segments=count)
            for function in (
                tf.sparse_segment_sum,
                tf.sparse_segment_mean,
                tf.sparse_segment_sqrt_n,
            )
            for count in (None, 4)
        ]
    ),
    "cumprod": lambda tf, given: [
        tf.cumprod(given(3, 2)),
        tf.cumprod(given(2, 4), 1, exclusive=True),
        tf.cumprod(given(2, 3), -1, reverse=True),
        tf.cumprod([2, 3, 4], exclusive=True, reverse=True),
    ],
    "erf": special("erf", [-30, -2.5, -0.5, -1e-3, 0, 0.3, 0.7, 1.5, 5]),
    "erfc": special("erfc", [-30, -2.5, -0.5, 0, 0.3, 1.5, 5]),
    "lgamma": special("lgamma", [-9.3, -2.5, -0.2, 0.01, 1, 1.5, 2, 7.9, 8, 300]),
    "digamma": special("digamma", [-3.3, -2.5, -0.2, 0.1, 1, 1.5, 7.9, 8, 300]),
}
