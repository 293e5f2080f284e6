"""A thousand steps of softmax regression, on batches that `tf.data` shuffles."""

import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

digits = input_data.read_data_sets("MNIST_data", one_hot=True)
examples = tf.data.Dataset.from_tensor_slices((digits.train.images, digits.train.labels))
x, y = examples.shuffle(10000).repeat().batch(100).make_one_shot_iterator().get_next()
scores = tf.matmul(x, tf.Variable(tf.zeros([784, 10]))) + tf.Variable(tf.zeros([10]))
loss = tf.losses.softmax_cross_entropy(y, scores)
step = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(1000):
        session.run(step)
    guesses = session.run(scores, {x: digits.test.images}).argmax(1)
print("accuracy", (guesses == digits.test.labels.argmax(1)).mean())
