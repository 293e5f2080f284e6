"""Dense networks trained by gradient descent, written once for each engine.

Run as a worker, it reads one case a line, as JSON, and answers with the step's time and how far
three steps move the weights. It keeps to Python 3.7, so that TensorFlow 1.15 can run it.
"""

import itertools
import os
import sys

if sys.version_info >= (3, 8):
    os.environ.pop("OPENBLAS_CORETYPE", None)  # Left set, it could keep NumPy from its best code.

import numpy as np
from racing import import_tensorflow, serve, steady_seconds

RATE = 0.01
FED_BYTES = 64 << 20  # Batches take turns, as in an epoch, so that no engine finds them in cache.


def make_problem(case):
    """The batches, and a list of each layer's first weights and biases."""
    random, widths, rows = np.random.RandomState(0), case["widths"], case["batch"]
    count = 1 if case.get("full_batch") else min(200, max(1, FED_BYTES // (4 * rows * widths[0])))
    if case.get("images"):
        x = np.load(case["images"])[: count * rows]
    else:
        x = random.standard_normal((count * rows, widths[0])).astype("f4")
        x *= random.random_sample(x.shape) < case.get("density", 1)
    scores = x @ random.standard_normal((widths[0], widths[-1])).astype("f4")
    y = scores > 0 if widths[-1] == 1 else scores == scores.max(1, keepdims=True)
    y = (y / np.maximum(y.sum(1, keepdims=True), 1)).astype("f4")
    layers = [
        [(random.standard_normal((n, m)) / (n + m) ** 0.5).astype("f4"), np.zeros(m, "f4")]
        for n, m in zip(widths, widths[1:])
    ]
    return list(zip(np.split(x, count), np.split(y, count))), layers


def forward(x, layers, activation):
    """Every layer's input, and the last one's scores."""
    inputs = []
    for weights, biases in layers:
        inputs.append(activation(x) if inputs else x)
        x = inputs[-1] @ weights + biases
    return inputs, x


# Each engine takes the problem, and gives a function that takes so many steps and one that reads
# the layers back.


def session_engine(tf, batches, layers, activation):
    x, y = (tf.placeholder(tf.float32, [None, part.shape[1]]) for part in batches[0])
    variables = [[tf.Variable(array) for array in layer] for layer in layers]
    _, scores = forward(x, variables, getattr(tf.nn, activation))
    binary = scores.shape[1] == 1
    entropy = (
        tf.nn.sigmoid_cross_entropy_with_logits
        if binary
        else tf.nn.softmax_cross_entropy_with_logits_v2
    )
    step = tf.train.GradientDescentOptimizer(RATE).minimize(
        tf.reduce_mean(entropy(labels=y, logits=scores))
    )
    session = tf.Session()
    session.run(tf.global_variables_initializer())

    def train(steps):
        for inputs, targets in itertools.islice(itertools.cycle(batches), steps):
            session.run(step, feed_dict={x: inputs, y: targets})

    return train, lambda: session.run(variables)


def tailrace_engine(*problem):
    import tailrace.v1 as tf

    with tf.Graph().as_default():
        return session_engine(tf, *problem)


def tensorflow_engine(*problem, xla=False):
    tf = import_tensorflow(xla)
    with tf.Graph().as_default():
        return session_engine(tf, *problem)


def jax_engine(batches, layers, activation, looped=False):
    """The batches are on the device and the weights are donated. Looped, Python is left out too."""
    import jax

    def loss(layers, x, y):
        _, scores = forward(x, layers, getattr(jax.nn, activation))
        if scores.shape[1] == 1:
            return (jax.nn.softplus(scores) - scores * y).mean()
        return -(jax.nn.log_softmax(scores) * y).sum() / len(x)

    def step(layers, batch):
        return jax.tree.map(
            lambda old, grad: old - RATE * grad, layers, jax.grad(loss)(layers, *batch)
        )

    def loop(layers, stacked, steps):
        def body(number, layers):
            return step(layers, [part[number % len(part)] for part in stacked])

        return jax.lax.fori_loop(0, steps, body, layers)

    compiled = jax.jit(loop if looped else step, donate_argnums=0)
    data = jax.device_put([np.stack(parts) for parts in zip(*batches)] if looped else batches)
    layers = jax.tree.map(jax.numpy.array, layers)

    def train(steps):
        nonlocal layers
        if looped:
            layers = compiled(layers, data, steps)
        else:
            for batch in itertools.islice(itertools.cycle(data), steps):
                layers = compiled(layers, batch)
        jax.block_until_ready(layers)

    return train, lambda: jax.tree.map(np.array, layers)


def torch_engine(batches, layers, activation):
    import torch

    layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in layers]
    flat = [tensor for layer in layers for tensor in layer]
    batches = [[torch.from_numpy(part) for part in batch] for batch in batches]
    losses = torch.nn.functional
    loss = losses.binary_cross_entropy_with_logits if len(flat[-1]) == 1 else losses.cross_entropy

    def train(steps):
        for x, y in itertools.islice(itertools.cycle(batches), steps):
            grads = torch.autograd.grad(
                loss(forward(x, layers, getattr(torch, activation))[1], y), flat
            )
            with torch.no_grad():
                torch._foreach_add_(flat, grads, alpha=-RATE)

    return train, lambda: [[tensor.detach().numpy() for tensor in layer] for layer in layers]


def logistic(z):
    return 1 / (1 + np.exp(-z))


# Each function, and its slope in terms of its value.
ACTIVATIONS = {
    "relu": (lambda z: np.maximum(z, 0), lambda a: a > 0),
    "sigmoid": (logistic, lambda a: a - a * a),
    "tanh": (np.tanh, lambda a: 1 - a * a),
}


def chances(scores):
    if scores.shape[1] == 1:
        return logistic(scores)
    powers = np.exp(scores - scores.max(1, keepdims=True))
    powers /= powers.sum(1, keepdims=True)
    return powers


def numpy_engine(batches, layers, activation):
    function, slope = ACTIVATIONS[activation]

    def train(steps):
        for x, y in itertools.islice(itertools.cycle(batches), steps):
            inputs, scores = forward(x, layers, function)
            error = chances(scores) - y
            error *= RATE / len(x)
            for (weights, biases), below in zip(layers[::-1], inputs[::-1]):
                earlier = None if below is x else error @ weights.T * slope(below)
                weights -= below.T @ error
                biases -= error.sum(0)
                error = earlier

    return train, lambda: layers


ENGINES = {
    "tailrace": tailrace_engine,
    "tensorflow": tensorflow_engine,
    "tensorflow-xla": lambda *problem: tensorflow_engine(*problem, xla=True),
    "jax": jax_engine,
    "jax-loop": lambda *problem: jax_engine(*problem, looped=True),
    "torch": torch_engine,
    "numpy": numpy_engine,
}


def measure(engine, case):
    """How far the first weights move tells whether the engines do the same job."""
    batches, layers = make_problem(case)
    train, read = ENGINES[engine](batches, layers, case["activation"])
    before = layers[0][0].copy()
    train(3)
    moved = float(np.linalg.norm(read()[0][0] - before))
    return {"seconds": steady_seconds(train, case["seconds"]), "moved": moved}


if __name__ == "__main__":
    serve(lambda case: measure(sys.argv[1], case))
