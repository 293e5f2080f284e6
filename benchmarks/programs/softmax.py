"""A thousand steps of softmax regression: a run that is mostly start-up."""

import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

digits = input_data.read_data_sets("MNIST_data")
x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.int64, [None])
scores = tf.nn.xw_plus_b(x, tf.Variable(tf.zeros([784, 10])), tf.Variable(tf.zeros([10])))
loss = tf.losses.sparse_softmax_cross_entropy(y, scores)
step = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(1000):
        session.run(step, {(x, y): digits.train.next_batch(100)})
    guesses = session.run(scores, {x: digits.test.images}).argmax(1)
print("accuracy", (guesses == digits.test.labels).mean())
