"""The models in PyTorch, with fused Adam and with channels last.

Each model takes the first weights and a function to compile its losses with, and gives a function
that takes a step on a batch and returns the loss.
"""

import math
from functools import partial

import torch
from problems import ADAM_RATE, DROPPED, NEGATIVES, NORM_DECAY, NORM_EPSILON, VISCOSITY
from torch.nn import functional


def trainer(name, problem, device, is_compiled):
    def moved(part):
        return part if isinstance(part, float) else torch.from_numpy(part).to(device)

    layers = [[parameter(array, device) for array in layer] for layer in problem.weights]
    step = MODELS[name](layers, torch.compile if is_compiled else lambda loss: loss)
    return problem.trainer(lambda batch: step(*map(moved, batch)).detach())


def parameter(array, device):
    tensor = torch.tensor(array, device=device)
    if tensor.ndim == 4:
        tensor = tensor.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last)
    return tensor.requires_grad_()


def adam(loss, layers):
    trained = [tensor for layer in layers for tensor in layer]
    optimizer = torch.optim.Adam(trained, ADAM_RATE, fused=True)

    def step(*batch):
        value = loss(*batch)
        value.backward(inputs=trained)
        optimizer.step()
        optimizer.zero_grad()
        return value

    return step


def with_adam(loss):
    return lambda layers, compiled: adam(compiled(partial(loss, layers)), layers)


def dense(x, layer):
    return torch.addmm(layer[1], x, layer[0])


def planes(pictures):
    return pictures.permute(0, 3, 1, 2)


def flat(x):
    return x.permute(0, 2, 3, 1).flatten(1)


def mlp(layers, x, labels, noise):
    for layer in layers[:-1]:
        x = functional.dropout(dense(x, layer).relu_(), DROPPED * noise)
    return functional.cross_entropy(dense(x, layers[-1]), labels)


def autoencoder(layers, x):
    y = x
    for layer in layers:
        y = dense(y, layer).sigmoid_()
    return functional.mse_loss(y, x)


def vae(layers, x, noise):
    encoder, means, spreads, decoder, last = layers
    hidden = dense(x, encoder).tanh_()
    mean, log_variance = dense(hidden, means), dense(hidden, spreads)
    code = torch.addcmul(mean, (log_variance / 2).exp(), torch.randn_like(mean), value=noise)
    logits = dense(dense(code, decoder).tanh_(), last)
    error = functional.binary_cross_entropy_with_logits(logits, x, reduction="sum")
    return (error + (mean * mean + log_variance.exp() - log_variance - 1).sum() / 2) / len(x)


def duel(make, judge, layers, compiled):
    maker, critic = layers[: len(layers) // 2], layers[len(layers) // 2 :]

    def critic_loss(real, code):
        with torch.no_grad():
            made = make(maker, code)
        on_real, on_made = judge(critic, torch.cat([real, made])).chunk(2)
        return (functional.softplus(-on_real) + functional.softplus(on_made)).mean()

    def maker_loss(code):
        fixed = [[tensor.detach() for tensor in layer] for layer in critic]
        return functional.softplus(-judge(fixed, make(maker, code))).mean()

    first, second = adam(compiled(critic_loss), critic), adam(compiled(maker_loss), maker)
    return lambda real, code, second_code: first(real, code) + second(second_code)


def dense_critic(layers, x):
    return dense(dense(x, layers[0]).relu_(), layers[1])


def dense_maker(layers, code):
    return dense_critic(layers, code).sigmoid_()


def deep_maker(layers, code):
    x = planes(dense(code, layers[0]).relu_().view(len(code), 7, 7, -1))
    x = functional.conv_transpose2d(x, *layers[1], stride=2, padding=1).relu_()
    x = functional.conv_transpose2d(x, *layers[2], stride=2, padding=1).sigmoid_()
    return x.permute(0, 2, 3, 1)


def deep_critic(layers, x):
    x = planes(x)
    for layer in layers[:-1]:
        x = functional.leaky_relu_(functional.conv2d(x, *layer, stride=2, padding=1), 0.2)
    return dense(flat(x), layers[-1])


def convnet(layers, x, labels, noise):
    x = planes(x)
    for layer in layers[:2]:
        x = functional.max_pool2d(functional.conv2d(x, *layer, padding=2), 2).relu_()
    return mlp(layers[2:], flat(x), labels, noise)


def batch_norm(layers, compiled):
    averages = [[tensor.detach().clone() for tensor in layer[1:]] for layer in layers[:-1]]

    def loss(x, labels):
        x = planes(x)
        for (filters, offset, scale), moving in zip(layers, averages):
            x = functional.conv2d(x, filters, padding=1)
            x = functional.batch_norm(x, *moving, scale, offset, True, 1 - NORM_DECAY, NORM_EPSILON)
            x = functional.max_pool2d(x, 2).relu_()
        return functional.cross_entropy(dense(flat(x), layers[-1]), labels)

    return adam(compiled(loss), layers)


def lstm(layers, compiled):
    """The library's kernel. It orders the gates otherwise, and its second bias is held fixed."""
    (weights, _), last = layers
    hidden = len(last[0])
    network = torch.nn.LSTM(len(weights) - hidden, hidden, batch_first=True, device=weights.device)
    with torch.no_grad():
        admit, new, forget, show = weights.T.chunk(4)
        ordered = torch.cat([admit, forget, new, show])
        network.weight_ih_l0.copy_(ordered[:, :-hidden])
        network.weight_hh_l0.copy_(ordered[:, -hidden:])
        network.bias_ih_l0.zero_()
        network.bias_hh_l0.zero_()[hidden : 2 * hidden] = 1
    network.bias_hh_l0.requires_grad_(False)

    def loss(x, labels):
        _, (output, _) = network(x)
        return functional.cross_entropy(dense(output[0], last), labels)

    trained = [network.weight_ih_l0, network.weight_hh_l0, network.bias_ih_l0]
    return adam(compiled(loss), [trained, last])


def gru(layers, x, labels, lengths=None):
    """Written out, since the library's GRU resets after its product, and TensorFlow's before."""

    def projected(layer):
        for_inputs, for_state = layer[0].split([x.shape[2], len(layers[2][0])])
        return functional.linear(x.transpose(0, 1), for_inputs.T, layer[1]), for_state

    (gate_inputs, gate_weights), (inputs, weights) = map(projected, layers[:2])
    state = x.new_zeros(len(x), len(weights))
    for time, (for_gates, for_new) in enumerate(zip(gate_inputs, inputs)):
        reset, keep = torch.addmm(for_gates, state, gate_weights).sigmoid_().chunk(2, 1)
        new = torch.lerp(torch.addmm(for_new, reset * state, weights).tanh_(), state, keep)
        state = new if lengths is None else torch.where(time < lengths[:, None], new, state)
    return functional.cross_entropy(dense(state, layers[2]), labels)


def word2vec(layers, compiled):
    """Only the rows that were looked up are differentiated, and they are updated in place."""
    tables = [tensor.detach() for layer in layers for tensor in layer]
    ranks = torch.arange(len(tables[0]), device=tables[0].device) + 1
    log_expected = (NEGATIVES * (1 / ranks).log1p() / math.log(len(ranks) + 1)).log()

    @compiled
    def loss(vectors, rows, biases, ids):
        parts = [len(vectors), NEGATIVES]
        true_rows, false_rows = rows.split(parts)
        true_biases, false_biases = (biases - log_expected[ids]).split(parts)
        true = (vectors * true_rows).sum(1) + true_biases
        false = functional.linear(vectors, false_rows, false_biases)
        return (functional.softplus(-true).sum() + functional.softplus(false).sum()) / len(vectors)

    def step(words, labels, negatives, _):
        ids = torch.cat([labels, negatives])
        places = list(zip(tables, [words, ids, ids]))
        rows = [table.index_select(0, at).requires_grad_() for table, at in places]
        value = loss(*rows, ids)
        for (table, at), grad in zip(places, torch.autograd.grad(value, rows)):
            table.index_add_(0, at, grad, alpha=-1)
        return value

    return step


def pinn(layers, _):
    """The compiler cannot differentiate twice."""

    def network(points):
        for layer in layers[:-1]:
            points = dense(points, layer).tanh_()
        return dense(points, layers[-1])

    def loss(x, t, edge, edge_values):
        x, t = x.requires_grad_(), t.requires_grad_()
        u = network(torch.hstack([x, t]))
        u_x, u_t = torch.autograd.grad(u.sum(), [x, t], create_graph=True)
        (u_xx,) = torch.autograd.grad(u_x.sum(), x, create_graph=True)
        residual = u_t + u * u_x - VISCOSITY * u_xx
        return residual.square().mean() + functional.mse_loss(network(edge), edge_values)

    return adam(loss, layers)


MODELS = {
    "mlp": with_adam(mlp),
    "autoencoder": with_adam(autoencoder),
    "vae": with_adam(vae),
    "gan": partial(duel, dense_maker, dense_critic),
    "convnet": with_adam(convnet),
    "batch_norm": batch_norm,
    "dcgan": partial(duel, deep_maker, deep_critic),
    "lstm_static": lstm,
    "lstm_dynamic": lstm,
    "gru_static": with_adam(gru),
    "gru_dynamic": with_adam(gru),
    "word2vec": word2vec,
    "pinn": pinn,
    "wide_mlp": with_adam(mlp),
}
