"""Recurrent cells, their drivers, and losses over sequences."""

import copy

CASES = {}
LENGTHS = [3, 1]


def case(function, name=None):
    def filled(tf, given):
        given.ignore("name")
        results = function(tf, given)
        given.fill_variables()
        return results

    CASES[name or function.__name__] = filled
    return function


def own_cell(rnn, tf):
    class Leaky(rnn.RNNCell):
        state_size = output_size = 2

        def call(self, inputs, state):
            state = state * 0.5 + inputs @ tf.get_variable("w", [inputs.shape[1], 2])
            return tf.tanh(state), state

    return Leaky()


CELLS = {
    "basic": lambda rnn, tf: rnn.BasicRNNCell(2, "relu", name="plain"),
    "gru": lambda rnn, tf: rnn.GRUCell(2),
    "basic_lstm": lambda rnn, tf: rnn.BasicLSTMCell(2),
    "joined_state": lambda rnn, tf: rnn.BasicLSTMCell(2, 0.5, False, tf.sin),
    "lstm": lambda rnn, tf: rnn.LSTMCell(3, True, 0.5, num_proj=2, proj_clip=0.2),
    "block": lambda rnn, tf: rnn.LSTMBlockCell(2, use_peephole=True),
    "layer_norm": lambda rnn, tf: rnn.LayerNormBasicLSTMCell(3),
    "own": own_cell,
    "multi": lambda rnn, tf: rnn.MultiRNNCell([rnn.LSTMCell(2), rnn.GRUCell(1)]),
    "multi_joined": lambda rnn, tf: rnn.MultiRNNCell([rnn.GRUCell(1), own_cell(rnn, tf)], False),
    "multi_shared": lambda rnn, tf: rnn.MultiRNNCell([rnn.DropoutWrapper(rnn.GRUCell(2))] * 2),
    "residual": lambda rnn, tf: rnn.ResidualWrapper(rnn.DeviceWrapper(rnn.GRUCell(2), "/cpu:0")),
    "projections": lambda rnn, tf: rnn.OutputProjectionWrapper(
        rnn.InputProjectionWrapper(rnn.BasicRNNCell(2), 3, tf.tanh), 1
    ),
}


def over_time(make):
    def run(tf, given):
        cell = make(tf.contrib.rnn, tf)
        results = tf.nn.dynamic_rnn(cell, given(2, 3, 2), dtype=tf.float32)
        return results, cell.state_size, cell.output_size

    return run


for name, make in CELLS.items():
    case(over_time(make), name)


@case
def cells_list_their_variables(tf, given):
    cells = [CELLS[kind](tf.contrib.rnn, tf) for kind in ("lstm", "own", "multi")]
    for cell in cells:
        cell(given(1, 2), cell.zero_state(1, tf.float32))
    return [sorted(x.name for x in cell.trainable_variables) for cell in cells]


@case
def first_values(tf, given):
    for cell in (tf.nn.rnn_cell.GRUCell(2), tf.nn.rnn_cell.BasicLSTMCell(2)):
        cell(given(1, 2), cell.zero_state(1, tf.float32))
    return given.run([x for x in tf.global_variables() if "bias" in x.name])


@case
def sequence_length(tf, given):
    x, lengths = given(2, 4, 2, shape=[None, None, 2]), given.value(LENGTHS)
    cell = tf.nn.rnn_cell.LSTMCell(2)
    return tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32, scope="reader")


@case
def time_major_from_a_state(tf, given):
    cell, state = tf.nn.rnn_cell.LSTMCell(2), (given(2, 2), given(2, 2))
    state = tf.nn.rnn_cell.LSTMStateTuple(*state)
    return tf.nn.dynamic_rnn(cell, given(3, 2, 1), LENGTHS, state, time_major=True)


@case
def fed_state_and_batch_size(tf, given):
    cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(2) for _ in range(2)])
    start = cell.zero_state(given.value(2), tf.float32)
    outputs, end = tf.nn.dynamic_rnn(cell, given(2, 3, 1), initial_state=start)
    given.fill_variables()
    return outputs, given.run(outputs, {start: given.run(end)})


@case
def shared_between_two_runs(tf, given):
    results = []
    for reuse in (None, True):
        with tf.variable_scope("model", reuse=reuse):
            results += tf.nn.dynamic_rnn(
                tf.nn.rnn_cell.GRUCell(2), given(1, 2, 1), dtype=tf.float32
            )
    return results


@case
def a_second_cell_needs_its_own_scope(tf, given):
    for _ in range(2):
        tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), given(1, 2, 1), dtype=tf.float32)


@case
def needs_a_dtype(tf, given):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), given(1, 2, 1))


@case
def stepped_by_hand(tf, given):
    first = tf.nn.rnn_cell.BasicLSTMCell(2)
    cell = tf.nn.rnn_cell.MultiRNNCell([first, copy.deepcopy(first)])
    state = cell.zero_state(2, tf.float32)
    with tf.variable_scope("RNN"):
        for _ in range(2):
            output, state = cell(given(2, 1), state)
            tf.get_variable_scope().reuse_variables()
    return output, state


@case
def static(tf, given):
    steps, cell = tf.unstack(given(2, 3, 2), axis=1), tf.contrib.rnn.BasicLSTMCell(2)
    return [
        tf.contrib.rnn.static_rnn(cell, steps, dtype=tf.float32),
        tf.nn.static_rnn(cell, steps, dtype=tf.float32, sequence_length=given.value(LENGTHS)),
    ]


def both_ways(driver, lengths, is_static=False, is_stack=False):
    def run(tf, given):
        x, make = given(2, 3, 1), tf.nn.rnn_cell.GRUCell
        cells = [[make(1), make(2)] if is_stack else make(2) for _ in range(2)]
        function = getattr(tf.contrib.rnn if is_stack else tf.nn, driver)
        inputs = tf.unstack(x, axis=1) if is_static else x
        given_lengths = lengths and given.value(lengths)
        return function(*cells, inputs, sequence_length=given_lengths, dtype=tf.float32)

    case(run, driver + ("_with_lengths" if lengths else ""))


for lengths in (None, LENGTHS):
    both_ways("bidirectional_dynamic_rnn", lengths)
    both_ways("static_bidirectional_rnn", lengths, is_static=True)
both_ways("stack_bidirectional_dynamic_rnn", LENGTHS, is_stack=True)
both_ways("stack_bidirectional_rnn", None, is_static=True, is_stack=True)


@case
def dropout(tf, given):
    x, rnn, results = given(2, 3, 2), tf.nn.rnn_cell, []
    for variational in (False, True):
        cell = rnn.LSTMCell(2, name=f"cell_{variational}")
        cell = rnn.DropoutWrapper(cell, 0.7, given.value(0.6), 0.8, variational, 2, tf.float32, 5)
        results += tf.nn.dynamic_rnn(cell, x, dtype=tf.float32, parallel_iterations=1)
    given.fill_variables()
    return given.run([results, tf.gradients(results[0], x)])


@case
def masks_and_reversal(tf, given):
    lengths, x = given.value(LENGTHS), given(2, 4, 2)
    return [
        tf.sequence_mask(lengths),
        tf.sequence_mask([[1, 0], [2, 5]], 3, tf.float32),
        tf.reverse_sequence(x, lengths, 1),
        tf.reverse_sequence(x, [0, 2, 1, 2], seq_dim=2, batch_dim=1),
    ]


@case
def reversal_past_the_end(tf, given):
    return tf.reverse_sequence(given(2, 2), given.value(LENGTHS), 1)


@case
def sequence_loss(tf, given):
    arguments = given(2, 3, 4), given.value([[0, 3, 1], [2, 2, 0]]), [[1, 0.5, 0], [2, 0, 0]]
    flags = [(1, 1, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 0, 0), (0, 0, 1, 1), (0, 0, 1, 0)]
    arguments = list(map(tf.convert_to_tensor, arguments))
    return given.apart_from(
        "shape", [tf.contrib.seq2seq.sequence_loss(*arguments, *x) for x in flags]
    )


@case
def legacy_losses(tf, given):
    legacy = tf.contrib.legacy_seq2seq
    targets, weights = [given.value([0, 2]), given.value([1, 1])], [given(2, low=0), tf.ones([2])]
    arguments = [given(2, 3), given(2, 3)], targets, weights
    return given.apart_from(
        "shape",
        [
            legacy.sequence_loss_by_example(*arguments),
            legacy.sequence_loss_by_example(*arguments, False),
            legacy.sequence_loss(*arguments),
        ],
    )


@case
def legacy_decoders(tf, given):
    legacy, steps, make = tf.contrib.legacy_seq2seq, [given(2, 2)] * 3, tf.nn.rnn_cell.GRUCell
    return [
        legacy.rnn_decoder(steps, given(2, 2), make(2), lambda before, number: before * number),
        legacy.basic_rnn_seq2seq(steps[:2], steps[:2], make(1)),
    ]


@case
def legacy_buckets(tf, given):
    legacy, feeds_back = tf.contrib.legacy_seq2seq, given.value(True)
    symbols, weights = [given.value([0, 2]), given.value([1, 1])], [tf.ones([2])] * 2

    def model(read, written):
        cell = tf.nn.rnn_cell.BasicRNNCell(2)
        return legacy.embedding_rnn_seq2seq(read, written, cell, 3, 3, 2, None, feeds_back)

    results = legacy.model_with_buckets(symbols, symbols, symbols, weights, [(1, 1), (2, 2)], model)
    return given.apart_from("shape", results)
