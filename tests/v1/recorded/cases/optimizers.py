"""Optimisers with dense and sparse gradients, clipping, decay, the global step and averages."""

import numpy as np

OPTIMIZERS = {
    "descent": lambda tf: tf.train.GradientDescentOptimizer(0.1),
    "momentum": lambda tf: tf.train.MomentumOptimizer(0.1, 0.9),
    "nesterov": lambda tf: tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    "adagrad": lambda tf: tf.train.AdagradOptimizer(1),
    "adadelta": lambda tf: tf.train.AdadeltaOptimizer(0.5, epsilon=0.01),
    "rms_prop": lambda tf: tf.train.RMSPropOptimizer(0.1),
    "rms_prop_momentum": lambda tf: tf.train.RMSPropOptimizer(0.1, 0.8, 0.5, 1.0),
    "centered": lambda tf: tf.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
    "adam": lambda tf: tf.train.AdamOptimizer(0.1),
    "adam_epsilon": lambda tf: tf.train.AdamOptimizer(lambda: 0.1, 0.5, 0.9, 1.0, name="A"),
    "lazy_adam": lambda tf: tf.contrib.opt.LazyAdamOptimizer(0.1),
    "nadam": lambda tf: tf.contrib.opt.NadamOptimizer(0.1),
    "proximal": lambda tf: tf.train.ProximalGradientDescentOptimizer(0.1, 0.5, 0.2),
    "proximal_adagrad": lambda tf: tf.train.ProximalAdagradOptimizer(0.1, 0.2, 0.5, 0.2),
    "ftrl": lambda tf: tf.train.FtrlOptimizer(0.1),
    "ftrl_shrinking": lambda tf: tf.train.FtrlOptimizer(
        0.1, -0.7, 0.2, 0.5, 0.2, linear_name="L", l2_shrinkage_regularization_strength=0.1
    ),
}


def three_steps(build):
    """`table` has a sparse gradient, with a row that is repeated and rows that come and go."""

    def case(tf, given):
        weights = tf.Variable(given.array(2), name="w")
        table = tf.Variable(given.array(4, 2), name="table")
        ids = given.value([0])
        optimizer = build(tf)
        rows = tf.gather(table, ids) if "Nadam" not in str(optimizer) else table
        train = optimizer.minimize(tf.reduce_sum(tf.square(rows * weights - 1)))
        for chosen in ([0, 2, 0], [1], [2, 0]):
            given.run(train, {ids: chosen})
        own = [x.name for x in optimizer.variables()]
        return given.run(tf.global_variables()), train.name, optimizer.get_slot_names(), own

    return case


def slot_names(tf, given):
    with tf.variable_scope("model"):
        weights = tf.get_variable("w", initializer=np.ones(2))
        loss = tf.reduce_sum(weights * weights)
        tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
    shared = tf.train.AdamOptimizer(0.1)
    with tf.name_scope("train"):
        steps = [shared.minimize(loss), shared.minimize(loss * 2)]
    steps.append(tf.train.AdamOptimizer(0.1).minimize(loss))
    for step in steps:
        given.run(step)
    return given.run(weights), [x.name for x in steps], shared.get_slot(weights, "v").name


def own_optimizer(tf, given):
    class Signs(tf.train.Optimizer):
        def _create_slots(self, var_list):
            for variable in var_list:
                self._zeros_slot(variable, "total", self._name)

        def _apply_sparse(self, grad, var):
            total = tf.scatter_add(self.get_slot(var, "total"), grad.indices, tf.sign(grad.values))
            return var.assign_sub(total).op

    table = tf.Variable(given.array(3, 2))
    given.run(Signs(False, "Signs").minimize(tf.gather(table, [2, 0, 2]) ** 2))
    return given.run(tf.global_variables())


def sparse_gradients(tf, given):
    table, mixed = tf.Variable(given.array(4, 2)), tf.Variable(given.array(4, 2))
    ids = given.value([[3, 0], [3, 3]])
    loss = tf.reduce_sum(tf.gather(table, ids) ** 2 * tf.gather(mixed, 1)) + tf.reduce_sum(mixed)
    sparse, dense = tf.gradients(loss, [table, mixed])
    [twice] = tf.gradients([loss, tf.gather(table, np.array([1]))], table)
    clipped, norm = tf.clip_by_global_norm([sparse, None], 1.0)
    value = given.run({"gradient": sparse})["gradient"]
    whole = [sparse, dense, twice, clipped[0], tf.clip_by_norm(sparse, 0.5)]
    return (
        [isinstance(x, tf.IndexedSlices) for x in (sparse, twice, clipped[0])],
        [value.values, value.indices, value.dense_shape],
        given.run([norm, *map(tf.convert_to_tensor, whole), tf.clip_by_value(sparse.values, 0, 1)]),
    )


def clipping(tf, given):
    x, y = given(2, 3), given(2)
    return (
        tf.clip_by_norm(x, 1),
        tf.clip_by_norm(x, 100.0),
        tf.clip_by_norm(x, 1.0, axes=[1]),
        tf.clip_by_norm(y * 0, 1.0),
        tf.clip_by_average_norm(x, 0.1),
        tf.global_norm([x, None, y]),
        tf.clip_by_global_norm([x, None, y], 0.5),
        tf.clip_by_global_norm((x, y), 50),
    )


def infinite_norm(tf, given):
    return given.run(tf.clip_by_global_norm([given.value([np.inf, 1])], 1.0)[0])


def schedule(name, *args, **options):
    def case(tf, given):
        step = given.value(0, "int64")
        first = [step] if name == "piecewise_constant" else [0.1, step]
        rate = getattr(tf.train, name)(*first, *args, **options)
        return [given.run(rate, {step: x}) for x in (0, 3, 10, 11, 25, 47)], rate.dtype.name

    return case


def global_step(tf, given):
    before = tf.train.get_global_step()
    with tf.name_scope("ignored"):
        step = tf.train.get_or_create_global_step()
    weight = tf.Variable(1.0)
    rate = tf.train.exponential_decay(0.1, step, 1, 0.5)
    train = tf.train.AdamOptimizer(rate).minimize(weight * weight, step)
    rates = [given.run([train, rate])[1] for _ in range(3)]
    return before, step, step is tf.train.get_global_step(), rates, given.run(weight), rate.name


def global_step_by_name(tf, given):
    tf.Variable(7, name="global_step", trainable=False)
    return given.run(tf.train.get_or_create_global_step())


def moving_averages(**options):
    def case(tf, given):
        weights, x = tf.Variable(given.array(2), name="w"), given(2, shape=[2])
        average = tf.train.ExponentialMovingAverage(0.9, **options)
        early_names = sorted(average.variables_to_restore())
        update, move = average.apply([weights, x]), weights.assign_add([1, 2])
        for _ in range(3):
            given.run(move)
            given.run(update)
        restored = sorted((key, x.name) for key, x in average.variables_to_restore().items())
        names = [update.name, average.average_name(x), tf.moving_average_variables()[0].name]
        return given.run(tf.global_variables()), early_names, restored, names

    return case


def scipy_optimizer(tf, given):
    a, b = tf.Variable(np.array([7.0, 7.0]), name="a"), tf.Variable(np.float64(2), name="b")
    loss, seen = tf.reduce_sum(a * a) + (b - given.value(1, "float64")) ** 2, []
    given.run([])
    results = []
    for options in (
        {"var_to_bounds": {a: ([1, -5], np.inf)}, "options": {"maxiter": 50}},
        {"equalities": [a[1] - 2], "inequalities": [b - 3], "method": "SLSQP"},
    ):
        optimizer = tf.contrib.opt.ScipyOptimizerInterface(loss, **options)
        optimizer.minimize(feed_dict=given.feeds, fetches=[loss], loss_callback=seen.append)
        results.append([np.round(x, 3) for x in given.run([a, b])])
    return results, seen[0]


CASES = {
    **{name: three_steps(build) for name, build in OPTIMIZERS.items()},
    **{
        case.__name__: case
        for case in (
            slot_names,
            own_optimizer,
            sparse_gradients,
            clipping,
            infinite_norm,
            global_step,
            global_step_by_name,
            scipy_optimizer,
        )
    },
    "exponential": schedule("exponential_decay", 10, 0.9),
    "staircase": schedule("exponential_decay", 10.5, 0.9, staircase=True),
    "natural": schedule("natural_exp_decay", 10, 0.5),
    "inverse_time": schedule("inverse_time_decay", 10, 0.5, True),
    "polynomial": schedule("polynomial_decay", 20, 0.01, 0.5),
    "cycling": schedule("polynomial_decay", 10, cycle=True),
    "cosine": schedule("cosine_decay", 20, 0.1),
    "restarts": schedule("cosine_decay_restarts", 7, m_mul=0.5, alpha=0.1),
    "even_restarts": schedule("cosine_decay_restarts", 7, t_mul=1.0),
    "linear_cosine": schedule("linear_cosine_decay", 30),
    "piecewise": schedule("piecewise_constant", [10, 30], [1.0, 0.5, 0.1]),
    "piecewise_mismatch": schedule("piecewise_constant", [10], [1.0]),
    "averages": moving_averages(),
    "early_averages": moving_averages(num_updates=3),
    "debiased_averages": moving_averages(zero_debias=True),
    "no_accumulator": lambda tf, given: tf.train.AdagradOptimizer(0.1, 0.0),
}
