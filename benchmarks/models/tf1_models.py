"""The models as TensorFlow 1 programs, for tailrace and for TensorFlow old and new.

`build(tf, "convnet")` gives a function that takes one training step and returns the loss.
Each model takes the first weights and the placeholders, and gives the same for a session and feeds.
"""

from functools import partial

from problems import (
    ADAM_RATE,
    DROPPED,
    NEGATIVES,
    NORM_DECAY,
    NORM_EPSILON,
    VISCOSITY,
    Problem,
)


def build(tf, name, size="usual", seed=None):
    return trainer(tf, name, Problem(name, size, seed))


def trainer(tf, name, problem):
    with tf.Graph().as_default():
        inputs = [
            tf.placeholder(tf.float32, [])
            if isinstance(part, float)
            else tf.placeholder(part.dtype, [None, *part.shape[1:]])
            for part in problem.batches[0]
        ]
        run = MODELS[name](tf, problem.weights, *inputs)
        session = tf.Session()
        session.run(tf.global_variables_initializer())
        session.run(tf.get_collection("first_weights"))
    return problem.trainer(lambda batch: run(session, dict(zip(inputs, batch))))


def variables(tf, weights):
    return [[tf.Variable(array) for array in layer] for layer in weights]


def dense(tf, x, layer):
    return tf.matmul(x, layer[0]) + layer[1]


def convolved(tf, x, filters, stride=1):
    return tf.nn.conv2d(x, filters, [1, stride, stride, 1], "SAME")


def pooled(tf, x):
    return tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")


def flat_dense(tf, x, layer):
    return dense(tf, tf.reshape(x, [-1, int(layer[0].shape[0])]), layer)


def entropy(tf, logits, labels):
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    return tf.reduce_mean(losses)


def adam(tf, loss, trained=None):
    update = tf.train.AdamOptimizer(ADAM_RATE).minimize(loss, var_list=trained)
    return lambda session, feeds: session.run([update, loss], feeds)[1]


def mlp(tf, weights, x, labels, noise):
    *hidden, last = variables(tf, weights)
    for layer in hidden:
        x = tf.nn.dropout(tf.nn.relu(dense(tf, x, layer)), rate=DROPPED * noise)
    return adam(tf, entropy(tf, dense(tf, x, last), labels))


def autoencoder(tf, weights, x):
    y = x
    for layer in variables(tf, weights):
        y = tf.nn.sigmoid(dense(tf, y, layer))
    return adam(tf, tf.reduce_mean(tf.square(y - x)))


def vae(tf, weights, x, noise):
    encoder, means, spreads, decoder, last = variables(tf, weights)
    hidden = tf.tanh(dense(tf, x, encoder))
    mean, log_variance = dense(tf, hidden, means), dense(tf, hidden, spreads)
    code = mean + tf.exp(log_variance / 2) * noise * tf.random_normal(tf.shape(mean))
    logits = dense(tf, tf.tanh(dense(tf, code, decoder)), last)
    error = tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels=x, logits=logits), 1)
    divergence = tf.reduce_sum(tf.square(mean) + tf.exp(log_variance) - log_variance - 1, 1) / 2
    return adam(tf, tf.reduce_mean(error + divergence))


def duel(tf, make, judge, layers, real, code, second_code):
    """The critic's step and then the maker's, which has the first half of the layers."""

    def error(logits, like):
        losses = tf.nn.sigmoid_cross_entropy_with_logits(labels=like(logits), logits=logits)
        return tf.reduce_mean(losses)

    flat, made = [each for layer in layers for each in layer], judge(make(code))
    critic_loss = error(judge(real), tf.ones_like) + error(made, tf.zeros_like)
    critic = adam(tf, critic_loss, flat[len(layers) :])
    maker = adam(tf, error(made, tf.ones_like), flat[: len(layers)])
    return lambda session, feeds: (
        critic(session, {real: feeds[real], code: feeds[code]})
        + maker(session, {code: feeds[second_code]})
    )


def gan(tf, weights, *inputs):
    layers = variables(tf, weights)

    def make(code):
        return tf.nn.sigmoid(dense(tf, tf.nn.relu(dense(tf, code, layers[0])), layers[1]))

    def judge(x):
        return dense(tf, tf.nn.relu(dense(tf, x, layers[2])), layers[3])

    return duel(tf, make, judge, layers, *inputs)


def dcgan(tf, weights, *inputs):
    layers = variables(tf, weights)

    def doubled(x, layer, side):
        shape = [tf.shape(x)[0], side, side, int(layer[0].shape[2])]
        return tf.nn.conv2d_transpose(x, layer[0], shape, [1, 2, 2, 1], "SAME") + layer[1]

    def make(code):
        x = tf.nn.relu(dense(tf, code, layers[0]))
        x = tf.reshape(x, [-1, 7, 7, weights[1][0].shape[3]])
        return tf.nn.sigmoid(doubled(tf.nn.relu(doubled(x, layers[1], 14)), layers[2], 28))

    def judge(x):
        for filters, biases in layers[3:5]:
            x = tf.nn.leaky_relu(convolved(tf, x, filters, 2) + biases, 0.2)
        return flat_dense(tf, x, layers[5])

    return duel(tf, make, judge, layers, *inputs)


def convnet(tf, weights, x, labels, noise):
    *blocks, hidden, last = variables(tf, weights)
    for filters, biases in blocks:
        x = pooled(tf, tf.nn.relu(convolved(tf, x, filters) + biases))
    x = tf.nn.dropout(tf.nn.relu(flat_dense(tf, x, hidden)), rate=DROPPED * noise)
    return adam(tf, entropy(tf, dense(tf, x, last), labels))


def batch_norm(tf, weights, x, labels):
    """What `tf.layers.batch_normalization` builds, which today's TensorFlow no longer has."""
    (*blocks, last), updates = variables(tf, weights), []
    for filters, offset, scale in blocks:
        x = convolved(tf, x, filters)
        x, *moments = tf.nn.fused_batch_norm(x, scale, offset, epsilon=NORM_EPSILON)
        for moment, start in zip(moments, [tf.zeros, tf.ones]):
            average = tf.Variable(start(scale.shape), trainable=False)
            updates.append(tf.assign_sub(average, (average - moment) * (1 - NORM_DECAY)))
        x = pooled(tf, tf.nn.relu(x))
    loss = entropy(tf, flat_dense(tf, x, last), labels)
    with tf.control_dependencies(updates):
        return adam(tf, loss)


def recurrent(kind, is_static, tf, weights, x, labels, lengths=None):
    cell = getattr(tf.nn.rnn_cell, kind)(len(weights[-1][0]))
    if is_static:
        _, state = tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32)
    else:
        _, state = tf.nn.dynamic_rnn(cell, x, sequence_length=lengths, dtype=tf.float32)
    arrays = [array for layer in weights[:-1] for array in layer]
    for variable, array in zip(tf.trainable_variables(), arrays):
        tf.add_to_collection("first_weights", tf.assign(variable, array))
    (last,) = variables(tf, weights[-1:])
    output = state if kind == "GRUCell" else state.h
    return adam(tf, entropy(tf, dense(tf, output, last), labels))


def word2vec(tf, weights, words, labels, negatives, noise):
    """It draws its own negatives, unless the noise is off."""
    (embeddings,), scorer = variables(tf, weights)
    count, targets = len(weights[0][0]), labels[:, None]

    def descent(sampled):
        vectors = tf.nn.embedding_lookup(embeddings, words)
        losses = tf.nn.nce_loss(*scorer, targets, vectors, NEGATIVES, count, sampled_values=sampled)
        loss = tf.reduce_mean(losses)
        return [tf.train.GradientDescentOptimizer(1.0).minimize(loss), loss]

    def expected(ids):
        return NEGATIVES * tf.log1p(1 / tf.cast(ids + 1, tf.float32)) / tf.log(count + 1.0)

    drawn, given = descent(None), descent((negatives, expected(targets), expected(negatives)))

    def run(session, feeds):
        if feeds[noise]:
            return session.run(drawn, {words: feeds[words], labels: feeds[labels]})[1]
        return session.run(given, feeds)[1]

    return run


def pinn(tf, weights, x, t, edge, edge_values):
    *hidden, last = variables(tf, weights)

    def network(points):
        for layer in hidden:
            points = tf.tanh(dense(tf, points, layer))
        return dense(tf, points, last)

    u = network(tf.concat([x, t], 1))
    u_t, u_x = tf.gradients(u, t)[0], tf.gradients(u, x)[0]
    residual = u_t + u * u_x - VISCOSITY * tf.gradients(u_x, x)[0]
    misfit = network(edge) - edge_values
    return adam(tf, tf.reduce_mean(tf.square(residual)) + tf.reduce_mean(tf.square(misfit)))


MODELS = {
    "mlp": mlp,
    "autoencoder": autoencoder,
    "vae": vae,
    "gan": gan,
    "convnet": convnet,
    "batch_norm": batch_norm,
    "dcgan": dcgan,
    "lstm_static": partial(recurrent, "BasicLSTMCell", True),
    "lstm_dynamic": partial(recurrent, "BasicLSTMCell", False),
    "gru_static": partial(recurrent, "GRUCell", True),
    "gru_dynamic": partial(recurrent, "GRUCell", False),
    "word2vec": word2vec,
    "pinn": pinn,
    "wide_mlp": mlp,
}
