"""Activations, cross-entropies and the weighting of losses."""

REDUCTIONS = ["NONE", "SUM", "MEAN", "SUM_OVER_BATCH_SIZE", "SUM_BY_NONZERO_WEIGHTS"]
CHANCES = [[0.2, 0.8, 0.0], [0.0, 0.0, 1.0]]


def activation(name):
    return lambda tf, given: getattr(tf.nn, name)(given.value([[-3.0, 0.0, 0.5], [6.0, 7.0, -0.1]]))


def weighted(reduction):
    def case(tf, given):
        given.ignore("name")
        kind = getattr(tf.losses.Reduction, reduction)
        return [
            tf.losses.compute_weighted_loss(given(2, 3), weights, reduction=kind)
            for weights in (1.0, 0.0, 2, [[0.0], [3.0]], [[1.0, 0.0, 2.0]])
        ]

    return case


def total_loss(tf, given):
    tf.losses.log_loss([1.0, 0.0], given(2, low=0.1, high=0.9))
    tf.losses.log_loss([1.0], given(1, low=0.1, high=0.9), loss_collection=None)
    tf.add_to_collection(tf.GraphKeys.REGULARIZATION_LOSSES, given())
    return tf.losses.get_total_loss(), tf.losses.get_regularization_loss(), tf.losses.get_losses()


NAMES = "relu relu6 elu selu softplus softsign leaky_relu sigmoid tanh softmax log_softmax l2_loss"

CASES = {
    **{name: activation(name) for name in [*NAMES.split(), "zero_fraction", "l2_normalize"]},
    "softmax without a rank": lambda tf, given: tf.nn.softmax(given(2, 3, shape=None)) * 1,
    "softmax of columns": lambda tf, given: tf.nn.softmax(given(2, 3), 0) * 1,
    "l2_normalize rows": lambda tf, given: tf.nn.l2_normalize(given(2, 3), dim=1),
    "bias_add": lambda tf, given: tf.nn.bias_add(given(2, 2, 3), given(3)),
    "bias_add by channel": lambda tf, given: tf.nn.bias_add(given(1, 2, 1, 3), given(2), "NCHW"),
    "bias_add does not broadcast": lambda tf, given: tf.nn.bias_add(given(2, 3), [1.0]),
    "xw_plus_b": lambda tf, given: tf.nn.xw_plus_b(given(2, 3), given(3, 2), given(2)),
    "relu_layer": lambda tf, given: tf.nn.relu_layer(given(2, 3), given(3, 2), given(2)),
    "softmax cross-entropy": lambda tf, given: [
        function(labels=given.value(CHANCES), logits=given(2, 3))
        for function in (
            tf.nn.softmax_cross_entropy_with_logits,
            tf.nn.softmax_cross_entropy_with_logits_v2,
        )
    ],
    "softmax cross-entropy of sequences": lambda tf, given: (
        tf.nn.softmax_cross_entropy_with_logits_v2(given.value([CHANCES]), given(1, 2, 3))
    ),
    "softmax cross-entropy of huge logits": lambda tf, given: (
        tf.nn.softmax_cross_entropy_with_logits(labels=[[0, 1]], logits=given.value([[1e3, 0]]))
    ),
    "softmax cross-entropy by position": lambda tf, given: tf.nn.softmax_cross_entropy_with_logits(
        given(2, 3), CHANCES
    ),
    "sparse cross-entropy": lambda tf, given: tf.nn.sparse_softmax_cross_entropy_with_logits(
        labels=given.value([2, 0]), logits=given(2, 3)
    ),
    "sparse cross-entropy of a column": lambda tf, given: (
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[[2], [0]], logits=given(2, 3))
    ),
    "sparse cross-entropy out of range": lambda tf, given: (
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[2], logits=given(1, 2))
    ),
    "sigmoid cross-entropy": lambda tf, given: tf.nn.sigmoid_cross_entropy_with_logits(
        labels=given.value(CHANCES), logits=given.value([[-200.0, 0, 1], [200, -1, 20]])
    ),
    "weighted cross-entropy": lambda tf, given: tf.nn.weighted_cross_entropy_with_logits(
        given.value(CHANCES), given(2, 3), 3.0
    ),
    "log_loss": lambda tf, given: [
        tf.losses.log_loss(given.value(CHANCES), given(2, 3, low=0.1, high=0.9)),
        tf.losses.log_loss([1, 0], given(2, low=0.1, high=0.9, dtype="float64"), [1, 3], 0.01),
    ],
    "log_loss at the ends": lambda tf, given: [
        tf.losses.log_loss([1.0], [prediction]) for prediction in (0.0, 1.0, 1.5)
    ],
    "log_loss of a column and a vector": lambda tf, given: tf.losses.log_loss(
        given(2), given(2, 1)
    ),
    "sparse loss": lambda tf, given: [
        tf.losses.sparse_softmax_cross_entropy(given.value([2, 0]), given(2, 3)),
        tf.losses.sparse_softmax_cross_entropy([[2], [0]], given(2, 3), [[0.0], [2.0]]),
    ],
    **{"weighted " + reduction: weighted(reduction) for reduction in REDUCTIONS},
    "weights of a lower rank": lambda tf, given: tf.losses.compute_weighted_loss(
        given(2, 3), [1.0, 2.0, 3.0]
    ),
    "total loss": total_loss,
}
