"""Softmax regression learns to read digits, from a hundred of them at a time."""

import tensorflow as tf
from drawing import draw_weights
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)

# Each pixel casts a weighted vote for or against each of the ten digits.
images = tf.placeholder(tf.float32, [None, 784])
labels = tf.placeholder(tf.float32, [None, 10])
weights = tf.Variable(tf.zeros([784, 10]))
biases = tf.Variable(tf.zeros([10]))
votes = tf.matmul(images, weights) + biases

loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels, votes))
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(1001):
        batch_images, batch_labels = mnist.train.next_batch(100)
        _, batch_loss = session.run([train, loss], {images: batch_images, labels: batch_labels})
        if step % 200 == 0:
            print(f"step {step:4}  loss {batch_loss:.3f}")

    draw_weights({"Each digit's weights": session.run(weights)}, "softmax_minibatch.png")
    guesses = session.run(votes, {images: mnist.test.images}).argmax(1)
    print(f"accuracy {(guesses == mnist.test.labels.argmax(1)).mean():.4f}")
