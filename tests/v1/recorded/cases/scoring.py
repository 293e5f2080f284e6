"""Losses and metrics."""

import numpy as np


def loss(function, *args, **options):
    def case(tf, given):
        given.ignore("name")
        return getattr(tf.losses, function)(
            given(3, 2, low=0, high=1), given(3, 2), *args, **options
        )

    return case


def contrib_loss(function, *args):
    def case(tf, given):
        given.ignore("name")
        labels = given.value(np.float32([[0, 1], [1, 0], [0, 1]]))
        value = getattr(tf.contrib.losses, function)(given(3, 2, low=0.1, high=0.9), labels, *args)
        return value, len(tf.losses.get_losses())

    return case


def softmax_loss(tf, given):
    labels, logits = given.value([[0, 1, 0], [1, 0, 0]]), given(2, 3)
    plain = tf.losses.softmax_cross_entropy(labels, logits)
    smoothed = tf.losses.softmax_cross_entropy(labels, logits, [1.0, 3.0], label_smoothing=0.2)
    return plain, smoothed, tf.losses.get_total_loss()


def metric(function, *operands, module=lambda tf: tf.metrics, **options):
    """Two batches: the operands, then the operands with the first of them reversed."""

    def case(tf, given):
        inputs = [given.value(operand) for operand in operands]
        value, update = getattr(module(tf), function)(*inputs, **options)
        seen = [given.run(value), given.run(update), given.run(value)]
        seen += [given.run(update, {inputs[0]: operands[0][::-1]}), given.run(value)]
        return seen, [f"{x.name} {x.shape}" for x in tf.local_variables()]

    return case


def metric_collections(tf, given):
    pairs = [tf.metrics.mean(given(3), None, ["values"], ["updates"]) for _ in range(2)]
    collected = [x.name for key in ("values", "updates") for x in tf.get_collection(key)]
    return collected, [x.name for x in tf.get_collection("metric_variables")], len(pairs)


ROWS = [[1.0], [0.0], [2.0]]
CLASSES = [0, 1, 2, 1, 1], [0, 2, 2, 1, 0]
ANSWERS = [1, 0, 1, 1, 0], [1, 1, 0, 1, 0]
CHANCES = ANSWERS[0], [0.9, 0.6, 0.3, 0.7, 0.1]
NUMBERS = [1.0, 2.0, 4.0], [1.5, 1.0, 4.25]
WEIGHTS = [1.0, 2.0, 0.0, 1.0, 0.5]
OUTCOMES = [f"{a}_{b}" for a in ("true", "false") for b in ("positives", "negatives")]
OUTCOMES += ["precision", "recall"]
ERRORS = ["mean_absolute_error", "mean_squared_error", "root_mean_squared_error"]

CASES = {
    "mean_squared_error": lambda tf, given: tf.losses.mean_squared_error(given(3, 2), given(3, 2)),
    "mean_squared_error of a column": lambda tf, given: tf.losses.mean_squared_error(
        given(3), given(3, 1)
    ),
    "absolute_difference": loss("absolute_difference", ROWS),
    "hinge_loss": loss("hinge_loss", reduction="none"),
    "huber_loss": loss("huber_loss", 2.0, 0.7),
    "cosine_distance": loss("cosine_distance", 1),
    "mean_pairwise_squared_error": loss("mean_pairwise_squared_error", ROWS),
    "sigmoid_cross_entropy": loss("sigmoid_cross_entropy", label_smoothing=0.1),
    "softmax_cross_entropy": softmax_loss,
    "softmax_cross_entropy of class numbers": lambda tf, given: tf.losses.softmax_cross_entropy(
        given.value([0, 1]), given(2, 3)
    ),
    **{
        f"contrib {function}": contrib_loss(function, [1.0, 0.0, 2.0])
        for function in ["mean_squared_error", "log_loss", "softmax_cross_entropy"]
    },
    "contrib sigmoid_cross_entropy": contrib_loss("sigmoid_cross_entropy"),
    "contrib hinge_loss": contrib_loss("hinge_loss"),
    "mean": metric("mean", NUMBERS[0], weights=[1.0, 0.0, 2.0]),
    "mean_tensor": lambda tf, given: given.run(tf.metrics.mean_tensor(given(2, shape=[2]))[1]),
    "accuracy": metric("accuracy", *CLASSES),
    "accuracy of a column": metric("accuracy", [[0], [1], [1]], [0, 2, 1], name="column"),
    "accuracy of one-hot labels": metric("accuracy", [[0, 1], [1, 0]], [1, 0]),
    **{name: metric(name, *ANSWERS, weights=WEIGHTS) for name in OUTCOMES},
    **{
        f"{name}_at_thresholds": metric(f"{name}_at_thresholds", *CHANCES, thresholds=[0.2, 0.65])
        for name in OUTCOMES
    },
    **{name: metric(name, *NUMBERS) for name in ERRORS},
    "mean_relative_error": metric("mean_relative_error", *NUMBERS, [2.0, 0.0, 1.0]),
    "mean_cosine_distance": metric("mean_cosine_distance", np.eye(2), np.eye(2) * 0.5, dim=1),
    "percentage_below": metric("percentage_below", NUMBERS[0], threshold=2.0),
    "auc": metric("auc", *CHANCES),
    "auc of precision": metric("auc", *CHANCES, WEIGHTS, curve="PR", summation_method="minoring"),
    "auc of scores": metric("auc", [0, 1], [0.5, 1.5]),
    "mean_iou": metric("mean_iou", *CLASSES, num_classes=4),
    "mean_per_class_accuracy": metric("mean_per_class_accuracy", *CLASSES, num_classes=4),
    "confusion_matrix": lambda tf, given: given.run(
        [
            tf.confusion_matrix(*map(given.value, CLASSES)),
            tf.math.confusion_matrix(*CLASSES, 4, tf.float32, weights=WEIGHTS),
        ]
    ),
    "confusion_matrix of too few classes": lambda tf, given: tf.confusion_matrix(
        *map(given.value, CLASSES), 2
    ),
    "metric collections": metric_collections,
    "streaming_recall": metric("streaming_recall", *CLASSES, module=lambda tf: tf.contrib.metrics),
    "contrib accuracy": lambda tf, given: given.run(
        tf.contrib.metrics.accuracy(*map(given.value, CLASSES))
    ),
}
