"""The Programs that runs lower to are small, general and repeatable, as a compiler needs them."""

import numpy as np
import pytest

import tailrace.v1 as tf
from tailrace import engine
from tailrace.v1.runtime.lowering import Lowering
from tailrace.v1.runtime.state import State

LOSSES = {
    "hand-written": lambda z, y: -tf.reduce_mean(tf.one_hot(y, 3) * tf.log(tf.nn.softmax(z))),
    "dense": lambda z, y: tf.reduce_mean(
        tf.nn.softmax_cross_entropy_with_logits(labels=tf.one_hot(y, 3), logits=z)
    ),
    "sparse": lambda z, y: tf.losses.sparse_softmax_cross_entropy(y, z),
    "log_loss": lambda z, y: tf.losses.log_loss(y, 1 / (1 + tf.exp(-z[:, 0]))),
    "reshaped": lambda z, y: tf.reduce_sum(tf.reshape(z, [tf.shape(y)[0], -1, 1])),
    "noisy": lambda z, y: tf.nn.l2_loss(z * tf.random_uniform(tf.shape(z))),
}


def lowered_step(loss):
    """A training step, for any number of rows."""
    x, y = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.int64, [None])
    w, b = tf.Variable(tf.zeros([2, 3])), tf.Variable(tf.zeros([3]))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss(tf.nn.relu(x @ w + b), y))
    state, rows = State(), engine.Size(0)
    state.initialized.update([w.op, b.op])
    feeds = [
        (x, engine.Type(np.dtype(np.float64), (rows, 2))),
        (y, engine.Type(np.dtype(np.int64), (rows,))),
    ]
    return Lowering(state, [step], feeds).finish().program


@pytest.mark.parametrize("name", LOSSES)
def test_one_program_serves_every_batch_size(name):
    program = lowered_step(LOSSES[name])
    program.check()
    assert program.is_determined
    assert not {engine.GATHER, engine.WATCH} & {node.primitive for node in program.nodes}


def test_program_does_not_depend_on_seeds_or_the_rest_of_the_graph():
    alone = str(lowered_step(LOSSES["noisy"]))
    tf.set_random_seed(5)
    assert str(lowered_step(LOSSES["noisy"])) == alone
