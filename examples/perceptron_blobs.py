"""A single sigmoid unit can draw only a straight line, which is enough to part two blobs."""

import numpy as np
import tensorflow as tf
from drawing import draw_boundary

random = np.random.default_rng(0)
classes = random.integers(2, size=(1000, 1))
points = random.normal(np.where(classes, [2.0, 1.5], [-1.0, -2.0]))

inputs = tf.placeholder(tf.float32, [None, 2])
labels = tf.placeholder(tf.float32, [None, 1])
weights = tf.Variable(tf.zeros([2, 1]))
bias = tf.Variable(0.0)
chances = tf.sigmoid(tf.matmul(inputs, weights) + bias)

loss = tf.losses.log_loss(labels, chances)
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(501):
        _, batch_loss = session.run([train, loss], {inputs: points, labels: classes})
        if step % 100 == 0:
            print(f"step {step:3}  loss {batch_loss:.3f}")

    def predict(places):
        return session.run(chances, {inputs: places})

    draw_boundary(predict, points, classes, "One sigmoid unit", "perceptron_blobs.png")
    print(f"accuracy {(predict(points).round() == classes).mean():.4f}")
