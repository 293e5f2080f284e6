"""Tiny networks that TensorFlow 1.15 and tailrace can both build, in Python that 3.7 can run.

Each has the placeholders "x" and "labels", perhaps "training" and "lengths", and the operations
"output", "loss" and "train".
"""

import numpy as np

ROWS, STEPS, CLASSES = 4, 3, 3


def _finish(tf, logits, optimizer, one_hot=False):
    labels = tf.placeholder(tf.int32, [None], name="labels")
    tf.add_to_collection("outputs", tf.nn.softmax(logits, name="output"))
    if one_hot:
        targets = tf.one_hot(labels, CLASSES)
        losses = tf.nn.softmax_cross_entropy_with_logits_v2(labels=targets, logits=logits)
    else:
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(losses, name="loss")
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        tf.group(optimizer.minimize(loss, tf.train.create_global_step()), name="train")


def mlp(tf):
    x = tf.placeholder(tf.float32, [None, 5], name="x")
    hidden = tf.layers.dense(x, 4, tf.nn.relu)
    with tf.variable_scope("resources", use_resource=True):
        logits = tf.layers.dense(hidden, CLASSES)
    _finish(tf, logits, tf.train.AdamOptimizer(0.05), one_hot=True)


def convnet(tf):
    x = tf.placeholder(tf.float32, [None, 6, 6, 2], name="x")
    training = tf.placeholder_with_default(False, [], name="training")
    x = tf.layers.conv2d(x, 3, 3, padding="same")
    x = tf.nn.relu(tf.layers.batch_normalization(x, momentum=0.5, training=training))
    x = tf.layers.conv2d(tf.layers.max_pooling2d(x, 2, 2), 2, 2, activation=tf.nn.elu)
    x = tf.layers.flatten(tf.layers.average_pooling2d(x, 2, 1, "same"))
    # A rate that is too small to drop anything, so that the answers do not depend on the mask.
    x = tf.layers.dropout(x, 1e-7, training=training)
    _finish(tf, tf.layers.dense(x, CLASSES), tf.train.MomentumOptimizer(0.1, 0.9))


def static_lstm(tf):
    x = tf.placeholder(tf.float32, [None, STEPS - 1, 2], name="x")
    cell = tf.nn.rnn_cell.BasicLSTMCell(CLASSES)
    outputs, _ = tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32)
    _finish(tf, outputs[-1], tf.train.GradientDescentOptimizer(0.5))


def dynamic_lstm(tf):
    x = tf.placeholder(tf.float32, [None, None, 2], name="x")
    lengths = tf.placeholder(tf.int32, [None], name="lengths")
    outputs, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(CLASSES), x, lengths, dtype=x.dtype)
    logits = tf.reduce_sum(outputs, 1) + state.c
    _finish(tf, logits, tf.train.GradientDescentOptimizer(0.5))


def nested_loops(tf):
    """A branch in a loop in a loop, whose trips depend on the data, behind the trained part."""
    x = tf.placeholder(tf.float32, [None, CLASSES], name="x")

    def halve(row):
        def trip(row):
            return tf.cond(row[0] > 0, lambda: row / 2, lambda: row * -0.4)

        return tf.while_loop(lambda row: tf.norm(row) > 0.5, trip, [row])

    sums = tf.scan(tf.add, tf.map_fn(halve, x))
    _finish(tf, tf.layers.dense(sums, CLASSES), tf.train.RMSPropOptimizer(0.1))


NETWORKS = {x.__name__: x for x in (mlp, convnet, static_lstm, dynamic_lstm, nested_loops)}


def feeds_for(graph, training=False, scope=""):
    """The same numbers on every call, for those placeholders that the graph has."""
    shape = graph.get_tensor_by_name(f"{scope}x:0").shape.as_list()
    shape = [ROWS] + [size or STEPS for size in shape[1:]]
    values = {
        "x": np.random.RandomState(0).normal(size=shape).astype(np.float32),
        "labels": np.arange(ROWS, dtype=np.int32) % CLASSES,
        "lengths": np.int32([3, 1, 2, 3]),
        "training": training,
    }
    present = {op.name for op in graph.get_operations()}
    return {f"{scope}{key}:0": x for key, x in values.items() if scope + key in present}


def observe(session):
    feeds = feeds_for(session.graph)
    output, loss = session.run(["output:0", "loss:0"], feeds)
    for _ in range(2):
        session.run("train", feeds_for(session.graph, training=True))
    return {"output": output, "loss": loss, "trained": session.run("output:0", feeds)}
