"""Making, reshaping, joining, slicing, indexing and sorting tensors."""

import numpy as np


def sliced(key):
    return lambda tf, given: given(3, 2, 4)[key]


def sliced_by_tensors(tf, given):
    x, one, minus_two = given(4, 3), given.value(1), given.value(-2)
    return x[one], x[minus_two, one:], x[:minus_two], x[one::-1], x[:, tf.constant(2)]


def shape_arithmetic(tf, given):
    x = given(2, 3, 2)
    rows = tf.shape(x)[0]
    return tf.reshape(x, [rows, 6]), tf.zeros([rows, 2]), tf.reshape(x * 2, tf.shape(x))


def static_shapes(tf, given):
    shape, unknown = given(1, 6).shape, tf.TensorShape(None)
    facts = [shape, shape[1:], shape[0], shape[1] * 2, 13 // shape[1], shape[0] + 1, unknown[:2]]
    facts += [shape.merge_with([4, None]), shape.concatenate([2]), unknown, unknown.with_rank(1)]
    facts += [shape[0] == 1, shape[1] == 6, shape[1] > 7, shape[1:] == [6], shape.num_elements()]
    facts += [shape.is_compatible_with([3, 6]), shape.is_compatible_with([3, 5]), shape.as_list()]
    facts += [tf.TensorShape(3), tf.TensorShape([]), shape.ndims, bool(unknown), shape.dims]
    return [text(fact) for fact in facts for text in (str, repr)]


def dtype_facts(tf, given):
    spellings = ["float", "double", float, bool, np.uint8, np.dtype("f2"), "string", 3]
    return [
        [repr(x), str(x), x.as_datatype_enum, x.is_floating, x.is_integer, x == np.float32]
        for x in map(tf.as_dtype, spellings)
    ]


CASES = {
    "reshape of nothing, with a length left open": lambda tf, given: given.run(
        [tf.reshape(given(4, 0, 3), shape) for shape in ([-1, 0], [0, 2, -1])]
    ),
    "roll of nothing": lambda tf, given: given.run(tf.roll(given(0, 2), 1, 0)),
    "tile by zero": lambda tf, given: tf.tile(given(3, 2), [0, 2]),
    "partition of an unknown rank": lambda tf, given: given.run(
        tf.dynamic_partition(given(3, 2, shape=None), [1, 0, 1], 2)
    ),
    "static shapes that another input tells": lambda tf, given: [
        str(x.shape)
        for x in (
            tf.scatter_nd([[0]], given(1, 2, shape=None), [3, 2]),
            tf.scatter_nd(given.value([[0]], shape=None), given(1, 2), [3, 2]),
            tf.tensor_scatter_add(given(3, 2), given.value([[0]], shape=None), given(1, 2)),
            tf.scatter_add(tf.Variable([1.0, 2]), given.value([0], shape=None), [1.0]),
            tf.bincount(given.value([0], shape=None)),
            tf.batch_gather(given(2, 3), [[0], [1]]),
            tf.broadcast_to(given(2, 3), tf.shape(given(2, 3, shape=[2, None]))),
            tf.nn.bias_add(given(2, 1, shape=[2, None]), [1.0]),
            tf.nn.fused_batch_norm(given(1, 2, 2, 1, shape=[1, 2, 2, None]), [1.0], [1.0])[0],
            tf.matrix_diag_part(given(2, 0)),
            tf.where(given(2, shape=None) > 0, given(2, shape=None), [1.0, 2]),
            tf.reverse_sequence(given(1, 2), [2], 1, 0),
            tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[0], logits=given(1, 2)),
        )
    ],
    "batch normalisation of no rows": lambda tf, given: given.apart_from(
        "name",
        tf.nn.fused_batch_norm(given(0, 2, 2, 3), given(3, shape=[3]), given(3, shape=[3]))[0],
    ),
    "constants": lambda tf, given: [
        tf.constant(value)
        for value in [1, 1.0, 2**40, [1, 2.0], True, "ab", [b"a", "b"], [], np.ones(2), np.int8(1)]
    ],
    "constants with a shape": lambda tf, given: [
        tf.constant([1, 2], shape=[2, 2]),
        tf.constant(0.1, shape=(3,)),
        tf.constant(np.arange(4), tf.float32, [2, 2]),
        tf.constant(1, tf.float64),
    ],
    "constant too large for its shape": lambda tf, given: tf.constant([1, 2, 3], shape=[2]),
    "constant of ragged rows": lambda tf, given: tf.constant([[1], [2, 3]]),
    "constant of None": lambda tf, given: tf.constant(None),
    "constant float as int": lambda tf, given: tf.constant(1.5, tf.int32),
    "convert_to_tensor": lambda tf, given: [
        tf.convert_to_tensor([[given(), 1], [2, 3]]),
        tf.convert_to_tensor(given(1, 3).shape[1], name="length"),
        tf.convert_to_tensor(tf.TensorShape([2, 3]), name="shape"),
        tf.convert_to_tensor(1, preferred_dtype=tf.float32),
        tf.convert_to_tensor(1.5, preferred_dtype=tf.int32),
    ],
    "convert_to_tensor does not cast": lambda tf, given: tf.convert_to_tensor(given(), tf.int32),
    "fills": lambda tf, given: [
        tf.zeros([2, 1]),
        tf.zeros(2, tf.int32),
        tf.zeros([]),
        tf.zeros([2.0, 1]),
        tf.zeros([1], tf.string),
        tf.ones(tf.TensorShape([2]), tf.bool),
        tf.fill([2, 2], given()),
        tf.zeros_like(given(2, 2)),
        tf.ones_like(given(2, shape=None), tf.int32),
    ],
    "zeros of an unknown length": lambda tf, given: tf.zeros([None, 2]),
    "ranges": lambda tf, given: [
        tf.range(3),
        tf.range(5, 0, -2),
        tf.range(0, 1, 0.25),
        tf.range(3, dtype=tf.float32),
        tf.range(tf.shape(given(3))[0]),
        tf.range(1, given.value(8), 3),
        tf.linspace(0.0, 1.0, 5),
        tf.linspace(2.0, 3.0, 1),
    ],
    "range the wrong way": lambda tf, given: tf.range(3, given.value(1)),
    "eye": lambda tf, given: given.apart_from("name", [tf.eye(2), tf.eye(2, 3, [2], tf.int32)]),
    "meshgrid": lambda tf, given: given.apart_from(
        "name", tf.meshgrid([1, 2], [3, 4, 5]) + tf.meshgrid([1, 2], [3], indexing="ij")
    ),
    "placeholder_with_default": lambda tf, given: tf.placeholder_with_default(given(2) * 2, None),
    "shape, size and rank": lambda tf, given: [
        function(given(2, 3, shape=shape))
        for function in (tf.shape, tf.size, tf.rank)
        for shape in ([2, 3], [None, 3], None)
    ],
    "shape arithmetic": shape_arithmetic,
    "static shapes": static_shapes,
    "dtypes": dtype_facts,
    "reshape": lambda tf, given: [
        tf.reshape(given(2, 6), [-1, 2, 3]),
        tf.reshape(given(2, 6, shape=[2, 6]), [3, -1]),
        tf.reshape(given(2, 3, shape=None), [-1, 2]),
        tf.reshape(given(2, 3), given.value([3, -1], shape=[2])),
        tf.reshape(given(1), []),
    ],
    "reshape that cannot fit": lambda tf, given: tf.reshape(tf.zeros([5]), [2, -1]),
    "reshape that cannot fit the feed": lambda tf, given: tf.reshape(given(5), [-1, 2]),
    "expand_dims": lambda tf, given: [tf.expand_dims(given(2), axis) for axis in (0, -1, [1])],
    "squeeze": lambda tf, given: [
        tf.squeeze(given(1, 2, 1)),
        tf.squeeze(given(2, 1)),
        tf.squeeze(given(1, 2, 1), [0]),
        tf.squeeze(given(1, 2, 1), squeeze_dims=-1),
    ],
    "squeeze a long axis": lambda tf, given: tf.squeeze(given(2, 1), 0),
    "transpose": lambda tf, given: [
        tf.transpose(given(2, 3)),
        tf.transpose(given(2, 1, 3), [2, 0, 1]),
        tf.transpose(given(2, 3, shape=None)),
    ],
    "broadcast_to": lambda tf, given: tf.broadcast_to(given(3, shape=[3]), [2, 3]),
    "ensure_shape": lambda tf, given: tf.ensure_shape(given(2, 3, shape=None), [None, 3]),
    "concat": lambda tf, given: [
        tf.concat([given(1, 2), given(2, 2)], 0),
        tf.concat([given(2, 1), [[1, 2], [3, 4]]], -1),
        tf.concat([given(2, 1, shape=None), given(2, 2)], 1),
    ],
    "concat of one": lambda tf, given: given.apart_from("name", tf.concat([given(2)], 0)),
    "concat that cannot fit": lambda tf, given: tf.concat([given(1, 2), given(1, 3)], 0),
    "stack": lambda tf, given: [tf.stack([given(2), given(2)], axis) for axis in (0, 1, -1)],
    "unstack": lambda tf, given: tf.unstack(given(2, 3), axis=1) + tf.unstack(given(2), 2),
    "unstack an unknown length": lambda tf, given: tf.unstack(given(2)),
    "split": lambda tf, given: tf.split(given(2, 4), 2, 1) + tf.split(given(4), 2),
    "split by sizes": lambda tf, given: tf.split(given(2, 4), [1, -1, 1], axis=1),
    "split unevenly": lambda tf, given: tf.split(given(2, 3), 2, 1),
    "split a feed unevenly": lambda tf, given: tf.split(given(3), 2),
    "tile": lambda tf, given: tf.tile(given(2, 2), [2, 3]),
    "pad": lambda tf, given: [
        tf.pad(given(2, 3), [[1, 0], [2, 1]], mode) for mode in ("CONSTANT", "reflect", "SYMMETRIC")
    ],
    "pad with a value": lambda tf, given: tf.pad(given(2, 2), [[0, 0], [1, 1]], constant_values=7),
    "reverse": lambda tf, given: tf.reverse(given(2, 3), [0, -1]),
    "slice": lambda tf, given: [
        tf.slice(given(3, 4), [1, 1], [2, -1]),
        tf.slice(given(3, 4), [0, 1], [-1, 2]),
        tf.slice(given(3), [given.value(1)], [given.value(-1)]),
    ],
    "slice beyond the end": lambda tf, given: tf.slice(given(3), [2], [2]),
    "strided_slice": lambda tf, given: [
        tf.strided_slice(given(3, 4), [0, 0], [3, -1], [1, 2]),
        tf.strided_slice(given(3, 4), [1], [2]),
    ],
    "index": sliced(1),
    "index from the end": sliced(np.s_[-1, :, -2]),
    "index ranges": sliced(np.s_[1:, :5, 1:-1]),
    "index backwards": sliced(np.s_[::-1, :, 3:0:-2]),
    "index nothing": sliced(np.s_[:, 2:1]),
    "index new axes": sliced(np.s_[None, ..., None, 0]),
    "index by tensors": sliced_by_tensors,
    "index beyond the end": sliced(np.s_[:, 2]),
    "index beyond the feed": sliced(3),
    "index by a float": sliced(1.0),
    "gather": lambda tf, given: [
        tf.gather(given(4, 2), given.value([[3, 0], [3, 1]])),
        tf.gather(given(2, 3, 2), [[2], [0]], axis=1),
        tf.gather(given(2, 3), 1, axis=-1),
    ],
    "gather in batches": lambda tf, given: given.apart_from(
        "name shape",
        [
            tf.gather(given(2, 3, 2), [[2, 2], [0, 1]], batch_dims=1),
            tf.batch_gather(given(2, 3), [[2], [0]]),
        ],
    ),
    "gather out of range": lambda tf, given: tf.gather(given(2), given.value([-1])),
    "gather_nd": lambda tf, given: [
        tf.gather_nd(given(2, 3, 2), given.value([[1, 2], [0, 0], [1, 2]])),
        tf.gather_nd(given(2, 3), [[[1]], [[0]]]),
    ],
    "gather_nd out of range": lambda tf, given: tf.gather_nd(given(2, 3), given.value([[0, 3]])),
    "scatter_nd": lambda tf, given: tf.scatter_nd([[0, 1], [1, 0], [0, 1]], given(3), [2, 2]),
    "where": lambda tf, given: [
        tf.where(given(2, 3) > 0, given(2, 3), given(2, 3)),
        tf.where(given.value([True, False]), given(2, 2), given(2, 2)),
        tf.where(given(2, 3) > 0),
        tf.where_v2(given(2, 3) > 0, given(2, 3), 0.0),
    ],
    "where does not broadcast": lambda tf, given: tf.where(given(2) > 0, given(2), 0.0),
    "boolean_mask": lambda tf, given: [
        tf.boolean_mask(given(3, 2), given.value([True, False, True])),
        tf.boolean_mask(given(2, 2), given(2, 2) > 0),
        tf.boolean_mask(given(2, 2), [False, True], axis=1),
    ],
    "one_hot": lambda tf, given: [
        tf.one_hot(given.value([-1, 1, 3]), 3),
        tf.one_hot(given.value([[0], [1]], "uint8"), 2, 5, -1, axis=0),
        tf.one_hot(1, 2, dtype=tf.int64),
        tf.one_hot([1], 2, 0.9, 0.1),
    ],
    "segments": lambda tf, given: [
        tf.unsorted_segment_sum(given(4, 2), given.value([2, 0, -1, 2]), 3),
        tf.segment_sum(given(3, 2), given.value([0, 0, 2])),
        tf.segment_mean(given(3), given.value([0, 0, 2])),
    ],
    "unsorted_segment_mean": lambda tf, given: given.apart_from(
        "name", tf.unsorted_segment_mean(given(3, 2), [2, 0, 2], 3)
    ),
    "top_k": lambda tf, given: [
        tf.nn.top_k(given(2, 4), 2),
        tf.nn.top_k(given.value([1, 3, 3, 2, 3]), 3).indices,
    ],
    "in_top_k": lambda tf, given: [
        tf.nn.in_top_k(given.value([[1.0, 3, 2], [2, 2, 1], [np.nan, 0, 1]]), [2, 1, 2], k)
        for k in (1, 2)
    ],
    "sort": lambda tf, given: given.apart_from(
        "name shape",
        [
            tf.sort(given(2, 3)),
            tf.sort(given(3, 2), 0, "DESCENDING"),
            tf.argsort(given(2, 3)),
        ],
    ),
    "unique": lambda tf, given: [
        tf.unique(given.value([4, 1, 4, 7, 1, 0])),
        tf.unique_with_counts(["b", "a", "b"]),
        tf.unique(tf.zeros([0], tf.int32)),
    ],
}
