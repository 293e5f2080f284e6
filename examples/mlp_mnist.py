"""A 784-500-10 network, trained twice to show why weights must not all start out equal.

Hidden units that start alike get the same gradients and stay alike, so 500 do the work of one.
Glorot's rule starts them at random, on a scale that suits the layer's size.
"""

import tensorflow as tf
from drawing import draw_weights
from tensorflow.examples.tutorials.mnist import input_data

mnist = input_data.read_data_sets("MNIST_data", one_hot=True)


def glorot(shape):
    limit = (6 / sum(shape)) ** 0.5
    return tf.random_uniform(shape, -limit, limit)


def train_from(initial):
    """The hidden layer's weights and the test accuracy, after training."""
    images = tf.placeholder(tf.float32, [None, 784])
    labels = tf.placeholder(tf.float32, [None, 10])
    weights = tf.Variable(initial([784, 500]))
    hidden = tf.sigmoid(tf.matmul(images, weights) + tf.Variable(tf.zeros([500])))
    votes = tf.matmul(hidden, tf.Variable(initial([500, 10]))) + tf.Variable(tf.zeros([10]))
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels, votes))
    train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(3000):
            batch_images, batch_labels = mnist.train.next_batch(100)
            session.run(train, {images: batch_images, labels: batch_labels})
        guesses = session.run(votes, {images: mnist.test.images}).argmax(1)
        return session.run(weights), (guesses == mnist.test.labels.argmax(1)).mean()


rows, report = {}, []
for name, initial in ("zeros", tf.zeros), ("Glorot's rule", glorot):
    weights, accuracy = train_from(initial)
    strongest = (weights**2).sum(0).argsort()[-10:]
    rows[f"The ten strongest hidden units, starting from {name}"] = weights[:, strongest]
    report.append(f"from {name}: accuracy {accuracy:.4f}")
draw_weights(rows, "mlp_mnist.png")
print(*report, sep="\n")
