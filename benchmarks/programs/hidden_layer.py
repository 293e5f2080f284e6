"""Ten thousand steps of a 784-500-10 network: a run that is mostly arithmetic."""

import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

digits = input_data.read_data_sets("MNIST_data")
x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.int64, [None])
scores = tf.layers.dense(tf.layers.dense(x, 500, tf.nn.sigmoid), 10)
loss = tf.losses.sparse_softmax_cross_entropy(y, scores)
step = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(10_000):
        images, labels = digits.train.next_batch(100)
        session.run(step, {x: images, y: labels})
    guesses = session.run(scores, {x: digits.test.images}).argmax(1)
print("accuracy", (guesses == digits.test.labels).mean())
