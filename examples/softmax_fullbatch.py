"""Softmax regression that sees the same 5,000 digits at every step, so its loss falls smoothly."""

import tensorflow as tf
from drawing import draw_weights
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)

images = tf.placeholder(tf.float32, [None, 784])
labels = tf.placeholder(tf.float32, [None, 10])
weights = tf.Variable(tf.zeros([784, 10]))
biases = tf.Variable(tf.zeros([10]))
chances = tf.nn.softmax(tf.matmul(images, weights) + biases)

# Cross-entropy, written out: how surprised the model is by the right answer, on average.
surprise = -tf.reduce_sum(labels * tf.log(chances), axis=1)
loss = tf.reduce_mean(surprise)
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    batch_images, batch_labels = mnist.train.next_batch(5000, shuffle=False)
    snapshots = {}
    for step in range(1, 301):
        _, batch_loss = session.run([train, loss], {images: batch_images, labels: batch_labels})
        if step in (1, 30, 300):
            print(f"step {step:3}  loss {batch_loss:.3f}")
            snapshots[f"Each digit's weights after step {step}"] = session.run(weights)

    draw_weights(snapshots, "softmax_fullbatch.png")
    guesses = session.run(chances, {images: mnist.test.images}).argmax(1)
    print(f"accuracy {(guesses == mnist.test.labels.argmax(1)).mean():.4f}")
