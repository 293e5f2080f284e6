"""Decoders, attention and beam search."""

CASES = {}
WORDS, END = 4, 1


def case(function, name=None):
    def filled(tf, given):
        given.ignore("name")
        results = function(tf, given)
        given.fill_variables()
        return results

    CASES[name or function.__name__] = filled
    return function


MECHANISMS = {
    "luong": lambda s, *memory: s.LuongAttention(2, *memory, scale=True),
    "bahdanau": lambda s, *memory: s.BahdanauAttention(3, *memory),
    "both": lambda s, *memory: [
        s.BahdanauAttention(2, *memory, normalize=True),
        s.LuongAttention(2, *memory),
    ],
}


def attending(kind):
    def build(tf, given):
        s = tf.contrib.seq2seq
        mechanism = MECHANISMS[kind](s, given(2, 3, 2), given.value([3, 2]))
        size = {"luong": 3, "bahdanau": None, "both": [1, 2]}[kind]
        cell = s.AttentionWrapper(tf.nn.rnn_cell.GRUCell(2), mechanism, size, kind == "luong")
        state = cell.zero_state(2, tf.float32).clone(cell_state=given(2, 2))
        given.ignore("shape")
        helper = s.TrainingHelper(given(2, 3, 1), given.value([3, 1]))
        decoder = s.BasicDecoder(cell, helper, state, tf.layers.Dense(WORDS))
        outputs, state, lengths = s.dynamic_decode(decoder, impute_finished=kind != "both")
        history = state.alignment_history.stack() if kind == "luong" else []
        return outputs, state.cell_state, state.alignments, state.time, history, lengths

    return build


for kind in MECHANISMS:
    case(attending(kind), kind)


@case
def attention_in_dynamic_rnn(tf, given):
    s = tf.contrib.seq2seq
    cell = s.AttentionWrapper(tf.nn.rnn_cell.LSTMCell(2), s.BahdanauAttention(2, given(2, 3, 2)), 2)
    return tf.nn.dynamic_rnn(cell, given(2, 3, 1), given.value([2, 3]), dtype=tf.float32)[0]


@case
def greedy(tf, given):
    s, cell = tf.contrib.seq2seq, tf.nn.rnn_cell.GRUCell(WORDS)
    helper = s.GreedyEmbeddingHelper(tf.get_variable("table", [WORDS, 2]), given.value([0, 2]), END)
    return s.dynamic_decode(s.BasicDecoder(cell, helper, given(2, WORDS)), True, True, 4)


@case
def sampling_at_its_extremes(tf, given):
    s, cell, table = tf.contrib.seq2seq, tf.nn.rnn_cell.GRUCell(WORDS), given(WORDS, 2)
    helpers = [
        s.SampleEmbeddingHelper(table, [0, 2], END, softmax_temperature=1e-5),
        s.ScheduledEmbeddingTrainingHelper(given(2, 3, 2), [3, 2], table, 0.0),
    ]
    given.ignore("shape", "gradients")
    decoders = [s.BasicDecoder(cell, helper, given(2, WORDS)) for helper in helpers]
    return [s.dynamic_decode(decoder, maximum_iterations=3)[0] for decoder in decoders]


def searching(penalty, attends):
    def build(tf, given):
        s, cell = tf.contrib.seq2seq, tf.nn.rnn_cell.GRUCell(2)
        state = s.tile_batch(given(2, 2), 3)
        if attends:
            memory = s.tile_batch((given(2, 3, 2), given.value([3, 2])), 3)
            cell = s.AttentionWrapper(cell, s.LuongAttention(2, *memory), initial_cell_state=state)
            state = cell.zero_state(6, tf.float32)
        table, layer = tf.get_variable("table", [WORDS, 2]), tf.layers.Dense(WORDS)
        decoder = s.BeamSearchDecoder(cell, table, [0, 2], END, state, 3, layer, penalty)
        outputs, state, lengths = s.dynamic_decode(decoder, maximum_iterations=4)
        given.ignore("shape", "gradients")
        return outputs, state.log_probs, state.lengths, lengths

    return build


case(searching(0.0, False), "beams")
case(searching(0.8, True), "beams_with_attention")


@case
def raw_rnn(tf, given):
    cell, inputs, lengths = tf.nn.rnn_cell.GRUCell(2), given(2, 2), given.value([3, 1])

    def loop(time, output, state, total):
        if output is None:
            return time >= lengths, inputs, cell.zero_state(2, tf.float32), None, 0.0
        return time >= lengths, output, state, output * 2, total + tf.reduce_sum(output)

    history, state, total = tf.nn.raw_rnn(cell, loop)
    given.ignore("shape")
    return history.stack(), state, total


def legacy(feeds_back, **options):
    def build(tf, given):
        steps = [given.value([number, 3 - number]) for number in range(3)]
        flag = given.value(True) if feeds_back else False
        given.ignore("shape")
        return tf.contrib.legacy_seq2seq.embedding_attention_seq2seq(
            steps, steps[:2], tf.nn.rnn_cell.GRUCell(2), 4, 4, 1, feed_previous=flag, **options
        )

    return build


case(legacy(False, num_heads=2, initial_state_attention=True), "legacy_attention")
case(legacy(True), "legacy_attention_fed_back")
