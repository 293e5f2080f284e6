"""Each model's sizes, first weights, batches and cost, in NumPy, so that all engines share them.

Weights are laid out as TensorFlow has them. A random model's batches end in a number that scales
its noise. The cost counts the multiply-adds of the products and convolutions that a step needs:
none for the gradient of an input, and none skipped for being zero.
"""

import gzip
import itertools
import random
from pathlib import Path

import numpy as np

MNIST = Path(__file__).resolve().parents[2] / "src/tailrace/datasets/mnist_files"
SCALES = {"small": (0.25, 0.5), "usual": (1, 1), "large": (4, 2)}  # Of the batch, and of widths.
BATCHES = 20
ADAM_RATE, DROPPED = 1e-3, 0.25
NORM_EPSILON, NORM_DECAY = 1e-3, 0.99
NEGATIVES = 64
VISCOSITY = 0.01 / np.pi


class Problem:
    def __init__(self, name, size="usual", seed=None):
        self.random, self.sizes = np.random.RandomState(0), []
        self.scales = SCALES[size]
        self.jitter = None if seed is None else random.Random(f"{name} {seed}")
        self.weights, self.batches, self.multiply_adds = MODELS[name](self)
        self.is_random = isinstance(self.batches[0][-1], float)

    def quiet_batch(self):
        """The first batch with its noise off, on which all engines must agree."""
        return (*self.batches[0][:-1], 0.0) if self.is_random else self.batches[0]

    def trainer(self, run):
        """A function that gives `run` the next batch, or the one that it is given."""
        batches = itertools.cycle(self.batches)
        return lambda batch=None: run(batch or next(batches))

    def scaled(self, usual, scale):
        jitter = 2 ** self.jitter.uniform(-0.6, 0.6) if self.jitter else 1
        self.sizes.append(max(2, round(usual * scale * jitter)))
        return self.sizes[-1]

    def rows(self, usual):
        return self.scaled(usual, self.scales[0])

    def widths(self, *usual):
        return [self.scaled(width, self.scales[1]) for width in usual]

    def normal(self, *shape):
        return self.random.standard_normal(shape).astype("f4")

    def uniform(self, *shape):
        return self.random.uniform(-1, 1, shape).astype("f4")

    def layer(self, *shape, biases=None):
        fans = np.prod(shape[:-2]) * sum(shape[-2:])
        return [self.uniform(*shape) * float(6 / fans) ** 0.5, np.zeros(biases or shape[-1], "f4")]

    def dense(self, *widths):
        return [self.layer(n, m) for n, m in zip(widths, widths[1:])]


def digits(rows, *shape):
    """Batches of MNIST's pictures, and their labels."""

    def read(name, header, length):
        with gzip.open(MNIST / name) as file:
            return np.frombuffer(file.read(header + count * rows * length), "u1")[header:]

    count = min(BATCHES, 60_000 // rows)
    pictures = read("train-images-idx3-ubyte.gz", 16, 784) / np.float32(255)
    labels = read("train-labels-idx1-ubyte.gz", 8, 1).astype("i8")
    return list(zip(pictures.reshape(count, rows, *shape), labels.reshape(count, rows)))


def costs(layers, places=None):
    """One example's multiply-adds in each layer, whose weights are applied at so many places."""
    return [layer[0].size * count for layer, count in zip(layers, places or itertools.repeat(1))]


def trained(forward):
    """Three products a layer, but the inputs need no gradient."""
    return 3 * sum(forward) - forward[0]


def duelled(maker, critic):
    """The critic trains on real and made rows, and then the maker trains through the critic."""
    return sum(maker) + 2 * trained(critic) + trained(maker) + 2 * sum(critic)


def mlp(problem, rows=128, hidden=(256, 256)):
    rows, layers = problem.rows(rows), problem.dense(784, *problem.widths(*hidden), 10)
    return layers, [(x, y, 1.0) for x, y in digits(rows, 784)], rows * trained(costs(layers))


def wide_mlp(problem):
    return mlp(problem, 4096, (4096, 4096, 4096))


def autoencoder(problem):
    rows, (outer, inner) = problem.rows(256), problem.widths(256, 128)
    layers = problem.dense(784, outer, inner, outer, 784)
    return layers, [(x,) for x, _ in digits(rows, 784)], rows * trained(costs(layers))


def vae(problem):
    rows, (hidden, code) = problem.rows(100), problem.widths(500, 20)
    layers = [*problem.dense(784, hidden, code), *problem.dense(hidden, code, hidden, 784)]
    return layers, [(x, 1.0) for x, _ in digits(rows, 784)], rows * trained(costs(layers))


def duel_batches(problem, rows, code, *shape):
    pictures = digits(rows, *shape)
    return [(x, problem.uniform(rows, code), problem.uniform(rows, code)) for x, _ in pictures]


def gan(problem):
    rows, (code, hidden) = problem.rows(128), problem.widths(100, 256)
    maker, critic = problem.dense(code, hidden, 784), problem.dense(784, hidden, 1)
    cost = rows * duelled(costs(maker), costs(critic))
    return maker + critic, duel_batches(problem, rows, code, 784), cost


def dcgan(problem):
    rows, (code, thin, thick) = problem.rows(64), problem.widths(100, 64, 128)
    maker = problem.dense(code, 49 * thick)
    maker += [problem.layer(4, 4, thin, thick, biases=thin), problem.layer(4, 4, 1, thin, biases=1)]
    critic = [problem.layer(4, 4, 1, thin), problem.layer(4, 4, thin, thick)]
    critic += problem.dense(49 * thick, 1)
    cost = rows * duelled(costs(maker, [1, 49, 196]), costs(critic, [196, 49, 1]))
    return maker + critic, duel_batches(problem, rows, code, 28, 28, 1), cost


def convnet(problem):
    rows, (first, second, hidden) = problem.rows(50), problem.widths(32, 64, 1024)
    layers = [problem.layer(5, 5, 1, first), problem.layer(5, 5, first, second)]
    layers += problem.dense(49 * second, hidden, 10)
    cost = rows * trained(costs(layers, [784, 196, 1, 1]))
    return layers, [(x, y, 1.0) for x, y in digits(rows, 28, 28, 1)], cost


def batch_norm(problem):
    """Pictures of CIFAR's shape. Each block has a filter, an offset and a scale."""
    rows, depths = problem.rows(64), [3, *problem.widths(32, 64, 128)]
    layers = [[*problem.layer(3, 3, n, m), np.ones(m, "f4")] for n, m in zip(depths, depths[1:])]
    layers += problem.dense(16 * depths[-1], 10)
    labels = problem.random.randint(10, size=(BATCHES, rows), dtype="i8")
    batches = [(problem.normal(rows, 32, 32, 3), y) for y in labels]
    return layers, batches, rows * trained(costs(layers, [1024, 256, 64, 1]))


def recurrent(problem, gates):
    """Reads a digit a row at a time. `gates` says how many each of the cell's matrices makes."""
    rows, (hidden,) = problem.rows(128), problem.widths(128)
    layers = [problem.layer(28 + hidden, count * hidden) for count in gates]
    cost = 28 * sum(gates) * hidden * (2 * 28 + 3 * hidden) + 3 * hidden * 10
    return layers + problem.dense(hidden, 10), digits(rows, 28, 28), rows * cost


def lstm(problem):
    return recurrent(problem, [4])


def gru(problem):
    return recurrent(problem, [2, 1])


def ragged_gru(problem):
    layers, batches, cost = gru(problem)
    lengths = problem.random.randint(14, 29, (len(batches), len(batches[0][0])), "i4")
    return layers, [(*batch, each) for batch, each in zip(batches, lengths)], cost


def word2vec(problem):
    """Words follow Zipf's law. The negatives are for the engines that have no sampler."""
    rows, (words, width) = problem.rows(128), problem.widths(50_000, 128)

    def draw(count):
        return ((words + 1) ** problem.random.random_sample(count)).astype("i8") - 1

    scorer = [problem.uniform(words, width) / width**0.5, np.zeros(words, "f4")]
    batches = [(draw(rows), draw(rows), draw(NEGATIVES), 1.0) for _ in range(50 * BATCHES)]
    return [[problem.uniform(words, width)], scorer], batches, 3 * rows * width * (NEGATIVES + 1)


def pinn(problem):
    """Burgers' equation. Four values go through each layer: u, and its three derivatives."""
    rows, (hidden,) = problem.rows(10_000), problem.widths(20)
    layers, start = problem.dense(2, *[hidden] * 8, 1), problem.uniform(100, 1)
    inside = problem.uniform(rows, 1), abs(problem.uniform(rows, 1))
    batch = (*inside, np.hstack([start, 0 * start]), -np.sin(np.pi * start))
    return layers, [batch], (4 * rows + len(start)) * trained(costs(layers))


MODELS = {
    "mlp": mlp,
    "autoencoder": autoencoder,
    "vae": vae,
    "gan": gan,
    "convnet": convnet,
    "batch_norm": batch_norm,
    "dcgan": dcgan,
    "lstm_static": lstm,
    "lstm_dynamic": lstm,
    "gru_static": gru,
    "gru_dynamic": ragged_gru,
    "word2vec": word2vec,
    "pinn": pinn,
    "wide_mlp": wide_mlp,
}
