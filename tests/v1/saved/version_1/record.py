"""Wrote the files beside it. They stand for what users have stored, so never write them again."""

import json
from pathlib import Path

import numpy as np

import tailrace.v1 as tf

FOLDER = Path(__file__).parent
FEEDS = {"x:0": np.sin(np.arange(32)).reshape(2, 4, 4, 1), "labels:0": [2, 0], "training:0": False}


def answers(session):
    """The output before and after a step of training."""
    before = session.run("output:0", FEEDS)
    session.run("train", FEEDS)
    return [before.tolist(), session.run("output:0", FEEDS).tolist()]


if __name__ == "__main__":
    tf.set_random_seed(0)
    x = tf.placeholder(tf.float32, [None, 4, 4, 1], "x")
    labels, training = (
        tf.placeholder(tf.int32, [None], "labels"),
        tf.placeholder(tf.bool, [], "training"),
    )
    y = tf.layers.max_pooling2d(tf.layers.conv2d(x, 2, 3, padding="same", activation=tf.tanh), 2, 2)
    y, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), tf.reshape(y, [-1, 2, 4]), dtype=tf.float32)
    scores = tf.layers.dense(tf.layers.dropout(tf.layers.flatten(y), training=training), 3)
    tf.nn.softmax(scores, name="output")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, scores)
    tf.train.MomentumOptimizer(0.5, 0.9).minimize(loss, name="train")
    with tf.Session() as session, open(FOLDER / "answers.json", "x") as file:
        session.run(tf.global_variables_initializer())
        tf.train.Saver().save(session, FOLDER / "model", write_state=False)
        json.dump(answers(session), file)
