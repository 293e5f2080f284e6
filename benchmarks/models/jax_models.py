"""The models in JAX: one compiled function a step, whose state is donated.

Each model takes the first weights, and gives its first state and a function from a state and a
batch to the next state and the loss.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from problems import ADAM_RATE, DROPPED, NEGATIVES, NORM_DECAY, NORM_EPSILON, VISCOSITY

LAYOUT = ("NHWC", "HWIO", "NHWC")
ON_CPU = jax.default_backend() == "cpu"


def trainer(name, problem):
    state, step = MODELS[name](problem.weights)
    state, step = jax.tree.map(jnp.array, state), jax.jit(step, donate_argnums=0)

    def run(batch):
        nonlocal state
        state, loss = step(state, *batch)
        return loss

    return problem.trainer(run)


def adam_state(weights):
    zeros = jax.tree.map(np.zeros_like, weights)
    return weights, zeros, zeros, np.int32(0)


def adam_update(state, grads):
    weights, means, squares, count = state
    count += 1
    rate = ADAM_RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, grads)
    squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, grads)
    weights = jax.tree.map(
        lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), weights, means, squares
    )
    return weights, means, squares, count


def adam_step(loss, state, *batch):
    value, grads = jax.value_and_grad(loss)(state[0], *batch)
    return adam_update(state, grads), value


def with_adam(loss):
    return lambda weights: (adam_state(weights), partial(adam_step, loss))


def with_adam_and_key(loss):
    def step(state, *batch):
        key = jax.random.fold_in(jax.random.key(0), state[-1])
        return adam_step(loss, state, *batch, key)

    return lambda weights: (adam_state(weights), step)


def dense(x, layer):
    return x.reshape(len(x), -1) @ layer[0] + layer[1]


def convolved(x, filters, stride=1):
    return lax.conv_general_dilated(x, filters, (stride, stride), "SAME", dimension_numbers=LAYOUT)


def doubled(x, filters):
    """On a processor, a product whose patches are added up takes half the time of XLA's own."""
    if not ON_CPU:
        return lax.conv_transpose(x, filters, (2, 2), "SAME", None, LAYOUT, transpose_kernel=True)
    rows, side, _, depth = x.shape
    patches = x.reshape(-1, depth) @ filters.reshape(-1, depth).T
    patches = patches.reshape(rows, side, side, 2, 2, 2, 2, -1)
    blocks = sum(
        jnp.pad(patches[:, :, :, i, :, j], [(0, 0), (i, 1 - i), (j, 1 - j), *[(0, 0)] * 3])
        for i in (0, 1)
        for j in (0, 1)
    )
    return blocks.swapaxes(2, 3).reshape(rows, 2 * side + 2, 2 * side + 2, -1)[:, 1:-1, 1:-1]


def pooled(x):
    rows, height, width, depth = x.shape
    return x.reshape(rows, height // 2, 2, width // 2, 2, depth).max((2, 4))


def dropout(x, noise, key):
    """A byte for each unit is enough for this rate, and quicker than `bernoulli`."""
    keep, words = 1 - DROPPED * noise, jax.random.bits(key, [-(-x.size // 4)])
    chances = lax.bitcast_convert_type(words, jnp.uint8).ravel()[: x.size].reshape(x.shape)
    return jnp.where(chances < 256 * keep, x / keep, 0)


def entropy(logits, labels):
    return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, 10)).sum() / len(labels)


def mlp(layers, x, labels, noise, key):
    for layer, part in zip(layers[:-1], jax.random.split(key, len(layers) - 1)):
        x = dropout(jax.nn.relu(dense(x, layer)), noise, part)
    return entropy(dense(x, layers[-1]), labels)


def autoencoder(layers, x):
    y = x
    for layer in layers:
        y = jax.nn.sigmoid(dense(y, layer))
    return jnp.square(y - x).mean()


def vae(layers, x, noise, key):
    encoder, means, spreads, decoder, last = layers
    hidden = jnp.tanh(dense(x, encoder))
    mean, log_variance = dense(hidden, means), dense(hidden, spreads)
    code = mean + jnp.exp(log_variance / 2) * noise * jax.random.normal(key, mean.shape)
    logits = dense(jnp.tanh(dense(code, decoder)), last)
    divergence = (mean * mean + jnp.exp(log_variance) - log_variance - 1).sum() / 2
    return ((jax.nn.softplus(logits) - logits * x).sum() + divergence) / len(x)


def duel(make, judge, weights):
    def critic_loss(critic, real, made):
        return (jax.nn.softplus(-judge(critic, real)) + jax.nn.softplus(judge(critic, made))).mean()

    def maker_loss(maker, critic, code):
        return jax.nn.softplus(-judge(critic, make(maker, code))).mean()

    def step(state, real, code, second_code):
        maker, critic = state
        critic, first = adam_step(critic_loss, critic, real, make(maker[0], code))
        maker, second = adam_step(maker_loss, maker, critic[0], second_code)
        return (maker, critic), first + second

    half = len(weights) // 2
    return (adam_state(weights[:half]), adam_state(weights[half:])), step


def dense_critic(layers, x):
    return dense(jax.nn.relu(dense(x, layers[0])), layers[1])


def dense_maker(layers, code):
    return jax.nn.sigmoid(dense_critic(layers, code))


def deep_maker(layers, code):
    x = dense(code, layers[0]).reshape(len(code), 7, 7, -1)
    for filters, biases in layers[1:]:
        x = doubled(jax.nn.relu(x), filters) + biases
    return jax.nn.sigmoid(x)


def deep_critic(layers, x):
    for filters, biases in layers[:-1]:
        x = convolved(x, filters, 2) + biases
        x = jnp.where(x > 0, x, 0.2 * x)  # JAX's `leaky_relu` has another slope at zero.
    return dense(x, layers[-1])


def convnet(layers, x, labels, noise, key):
    for filters, biases in layers[:2]:
        x = jax.nn.relu(pooled(convolved(x, filters)) + biases)
    x = dropout(jax.nn.relu(dense(x, layers[2])), noise, key)
    return entropy(dense(x, layers[3]), labels)


def batch_norm(weights):
    def loss(layers, x, labels):
        moments = []
        for filters, offset, scale in layers[:-1]:
            x = convolved(x, filters)
            mean = x.mean((0, 1, 2))
            variance = (x * x).mean((0, 1, 2)) - mean * mean
            x = jax.nn.relu(
                pooled((x - mean) * (scale * lax.rsqrt(variance + NORM_EPSILON))) + offset
            )
            moments.append([mean, variance])
        return entropy(dense(x, layers[-1]), labels), moments

    def step(state, *batch):
        adam, averages = state
        (value, moments), grads = jax.value_and_grad(loss, has_aux=True)(adam[0], *batch)
        averages = jax.tree.map(lambda a, m: a - (a - m) * (1 - NORM_DECAY), averages, moments)
        return (adam_update(adam, grads), averages), value

    return (adam_state(weights), [layer[1:] for layer in weights[:-1]]), step


def last_state(cell, start, x):
    """On a processor, it is slower to unroll, or to project all the inputs beforehand."""
    given = jnp.arange(x.shape[1]), x.swapaxes(0, 1)
    return lax.scan(lambda state, now: (cell(state, *now), None), start, given, unroll=not ON_CPU)[
        0
    ]


def lstm(layers, x, labels):
    def cell(state, _, row):
        memory, output = state
        admit, new, forget, show = jnp.split(dense(jnp.hstack([row, output]), layers[0]), 4, 1)
        memory = memory * jax.nn.sigmoid(forget + 1) + jax.nn.sigmoid(admit) * jnp.tanh(new)
        return memory, jnp.tanh(memory) * jax.nn.sigmoid(show)

    zeros = jnp.zeros((len(x), len(layers[1][0])))
    _, output = last_state(cell, (zeros, zeros), x)
    return entropy(dense(output, layers[1]), labels)


def gru(layers, x, labels, lengths=None):
    def cell(state, time, row):
        reset, keep = jnp.split(jax.nn.sigmoid(dense(jnp.hstack([row, state]), layers[0])), 2, 1)
        new = jnp.tanh(dense(jnp.hstack([row, reset * state]), layers[1]))
        new = keep * state + (1 - keep) * new
        return new if lengths is None else jnp.where(time < lengths[:, None], new, state)

    state = last_state(cell, jnp.zeros((len(x), len(layers[2][0]))), x)
    return entropy(dense(state, layers[2]), labels)


def word2vec(weights):
    """Only the rows that were looked up are differentiated, and they are updated in place."""

    def loss(vectors, rows, biases, ids):
        count = len(vectors)
        biases -= jnp.log(NEGATIVES * jnp.log1p(1 / (ids + 1)) / np.log(len(weights[0][0]) + 1))
        true = (vectors * rows[:count]).sum(1) + biases[:count]
        false = vectors @ rows[count:].T + biases[count:]
        return (jax.nn.softplus(-true).sum() + jax.nn.softplus(false).sum()) / count

    def step(tables, words, labels, negatives, _):
        ids = jnp.concatenate([labels, negatives])
        places = list(zip(tables, [words, ids, ids]))
        value, grads = jax.value_and_grad(loss, (0, 1, 2))(*(t[at] for t, at in places), ids)
        return [table.at[at].add(-grad) for (table, at), grad in zip(places, grads)], value

    return weights[0] + weights[1], step


def pinn(layers, x, t, edge, edge_values):
    """Forward derivatives, with the points along the last axis, are the quickest."""

    def network(points):
        units = points.T
        for weights, biases in layers[:-1]:
            units = jnp.tanh(weights.T @ units + biases[:, None])
        return (layers[-1][0].T @ units + layers[-1][1]).T

    def slope(function, at):
        return jax.jvp(function, [at], [jnp.ones_like(at)])

    (u, u_x), (_, u_xx) = slope(partial(slope, lambda x: network(jnp.hstack([x, t]))), x)
    _, u_t = slope(lambda t: network(jnp.hstack([x, t])), t)
    residual = u_t + u * u_x - VISCOSITY * u_xx
    return jnp.square(residual).mean() + jnp.square(network(edge) - edge_values).mean()


MODELS = {
    "mlp": with_adam_and_key(mlp),
    "autoencoder": with_adam(autoencoder),
    "vae": with_adam_and_key(vae),
    "gan": partial(duel, dense_maker, dense_critic),
    "convnet": with_adam_and_key(convnet),
    "batch_norm": batch_norm,
    "dcgan": partial(duel, deep_maker, deep_critic),
    "lstm_static": with_adam(lstm),
    "lstm_dynamic": with_adam(lstm),
    "gru_static": with_adam(gru),
    "gru_dynamic": with_adam(gru),
    "word2vec": word2vec,
    "pinn": with_adam(pinn),
    "wide_mlp": with_adam_and_key(mlp),
}
