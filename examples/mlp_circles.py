"""No straight line parts a circle from the one around it, but a 2-50-50-1 network bends its own."""

import numpy as np
import tensorflow as tf
from drawing import draw_boundary

random = np.random.default_rng(0)
classes = random.integers(2, size=(1000, 1))
angles = random.uniform(0, 2 * np.pi, size=(1000, 1))
radii = random.normal(np.where(classes, 1.0, 2.0), 0.15)
points = radii * np.hstack([np.cos(angles), np.sin(angles)])


def layer(below, width):
    weights = tf.Variable(tf.random_normal([int(below.shape[1]), width]))
    biases = tf.Variable(tf.zeros([width]))
    return tf.sigmoid(tf.matmul(below, weights) + biases)


tf.set_random_seed(0)
inputs = tf.placeholder(tf.float32, [None, 2])
labels = tf.placeholder(tf.float32, [None, 1])
chances = layer(layer(layer(inputs, 50), 50), 1)

loss = tf.losses.log_loss(labels, chances)
train = tf.train.GradientDescentOptimizer(0.3).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(1001):
        _, batch_loss = session.run([train, loss], {inputs: points, labels: classes})
        if step % 200 == 0:
            print(f"step {step:4}  loss {batch_loss:.3f}")

    def predict(places):
        return session.run(chances, {inputs: places})

    draw_boundary(predict, points, classes, "Two hidden layers of 50 units", "mlp_circles.png")
    print(f"accuracy {(predict(points).round() == classes).mean():.4f}")
