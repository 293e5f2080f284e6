"""Distributions, rearrangements, and the helpers that programs use outside the graph."""

CASES = {}


def case(function):
    def unnamed(tf, given):
        given.ignore("name")
        return function(tf, given)

    CASES[function.__name__] = unnamed
    return function


def measures(tf, first, second, value):
    divergence = tf.distributions.kl_divergence(first, second)
    return first.log_prob(value), first.prob(value), first.entropy(), first.mode(), divergence


@case
def normal(tf, given):
    first = tf.distributions.Normal(given(2, 2), given(2, low=1, shape=[2]))
    results = measures(tf, first, tf.contrib.distributions.Normal(0.5, 2.0), given(2, 2))
    return results, first.cdf(0.3), first.variance(), first.sample(3, seed=1)


@case
def diagonal_normal(tf, given):
    make = tf.contrib.distributions.MultivariateNormalDiag
    first = make(given(2, 3), given(2, 3, low=1))
    return measures(tf, first, make(tf.zeros(3)), given(2, 3)), first.stddev()


@case
def uniform(tf, given):
    x = tf.distributions.Uniform(-1.0, given(2, low=1))
    return x.log_prob(0.5), x.cdf(0.5), x.mean(), x.stddev(), x.sample([2, 1], seed=3)


@case
def bernoulli(tf, given):
    first = tf.distributions.Bernoulli(given(3))
    second = tf.distributions.Bernoulli(probs=given(3, low=0.1, high=0.9))
    return measures(tf, first, second, [1, 0, 1]), second.sample(seed=2)


@case
def categorical(tf, given):
    first, second = tf.distributions.Categorical(given(2, 3)), [0.2, 0.3, 0.5]
    certain = tf.distributions.Categorical(probs=[[0.0, 1.0], [1.0, 0.0]]).sample(2)
    return measures(tf, first, tf.distributions.Categorical(probs=second), [2, 0]), certain


@case
def dealt_out_and_merged(tf, given):
    given.ignore("shape")
    parts = tf.dynamic_partition(given(4, 2), given.value([1, 0, 1, 1]), 3)
    return parts, tf.dynamic_stitch([[2], given.value([0, 3, 1])], parts[:2])


@case
def rearranged(tf, given):
    x = given(2, 3)
    given.ignore("shape")
    return (
        [tf.roll(x, [1, -1], [0, 1]), tf.repeat(x, [2, 0, 1], 1), tf.repeat(x, 2), x[x > 0]],
        [tf.tensor_scatter_update(x, [[1, 2]], given(1)), tf.tensor_scatter_sub(x, [[0]], x[1:])],
        [
            tf.invert_permutation([2, 0, 1]),
            tf.setdiff1d([4, 1, 4, 2], [1]),
            tf.accumulate_n([x, x]),
        ],
    )


@case
def counted(tf, given):
    given.ignore("gradients", "shape")
    numbers = given.value([1, 3, 1])
    return (
        tf.bincount(numbers, minlength=5),
        tf.bincount(numbers, maxlength=2),
        tf.bincount(numbers, given(3)),
        tf.histogram_fixed_width(given(9), [-1.0, 1.0], 4),
    )


@case
def hessian(tf, given):
    given.ignore("gradients")
    x = given(2, 2, shape=[2, 2])
    return tf.hessians(tf.reduce_sum(tf.sin(x @ x)), x)


@case
def parts_of_a_variable(tf, given):
    given.ignore("gradients")
    v = tf.Variable(given.array(3, 2))
    rows = tf.IndexedSlices(given(1, 2), tf.constant([2]))
    changes = v[0].assign(given(2)), tf.assign(v[1:, -1], [7.0, 8.0]), v.scatter_sub(rows)
    return [given.run(change) for change in changes]


@case
def wrong_rank(tf, given):
    tf.assert_rank_at_least(given(2, 2), 1)
    return tf.assert_rank(given(2), 2)


@case
def vocabulary(tf, given):
    texts = ["the cat's HTTPServer, the end", "CamelCase end-game the end"]
    results = []
    for least in 0, 1:
        words = tf.contrib.learn.preprocessing.VocabularyProcessor(5, least)
        rows = list(words.fit_transform(texts))
        results += [rows, list(words.reverse(rows)), len(words.vocabulary_)]
    return results


@case
def settings(tf, given):
    values = tf.contrib.training.HParams(rate=0.5, sizes=[1], name="a", deep=False)
    values.parse("rate=2,sizes=[3,4],deep=true").parse_json('{"name": "b"}')
    values.add_hparam("steps", 3)
    return values.to_json(sort_keys=True), values.get("absent", 1), "rate" in values


@case
def unknown_setting(tf, given):
    return tf.contrib.training.HParams(rate=0.5).parse("rat=1")


@case
def padded(tf, given):
    pad, rows = tf.keras.preprocessing.sequence.pad_sequences, [[1, 2, 3], [], [4]]
    return pad(rows), pad(rows, 2), pad(rows, 2, "float32", "post", "post", -1)


@case
def surroundings(tf, given):
    cards = tf.config.experimental.list_physical_devices("GPU")
    return cards, tf.version.VERSION, tf.nest.flatten([1, (2,)]), given(2, 3)._shape_as_list()


@case
def pooled_with_positions(tf, given):
    x, pool = given(2, 3, 3, 2), tf.nn.max_pool_with_argmax
    window = [1, 2, 2, 1]
    return (
        pool(x, window, window, "SAME"),
        pool(x, window, [1] * 4, "VALID", include_batch_in_index=True),
        tf.nn.crelu(x[:, 0, 0]),
    )


@case
def random_field(tf, given):
    crf, scores, lengths = tf.contrib.crf, given(3, 4, 3), given.value([4, 2, 1])
    tags = given.value([[0, 2, 1, 1], [1, 0, 0, 0], [2, 0, 0, 0]])
    likelihood, transitions = crf.crf_log_likelihood(scores, tags, lengths)
    given.fill_variables()
    given.ignore("shape")
    by_arrays = crf.viterbi_decode(*given.run([scores[0], transitions]))
    return likelihood, crf.crf_decode(scores, transitions, lengths), by_arrays
