"""contrib.layers, contrib.framework and slim."""

import tempfile


def layer(function, image, *args, ignore=(), **options):
    def case(tf, given):
        given.ignore(*ignore)
        outputs = getattr(tf.contrib.layers, function)(given(*image), *args, **options)
        given.fill_variables()
        return outputs, names(tf.model_variables())

    return case


def names(items):
    return [item.name for item in items]


def network(tf, given):
    slim, x = tf.contrib.slim, given(2, 4, 4, 1)
    options = {"weights_regularizer": slim.l2_regularizer(0.1), "outputs_collections": "ends"}
    with slim.arg_scope([slim.conv2d, slim.fully_connected], activation_fn=tf.tanh, **options):
        with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm) as inner:
            x = slim.repeat(x, 2, slim.conv2d, 2, [3, 3], scope="conv1")
        x = slim.repeat(slim.max_pool2d(x, 2), 1, slim.conv2d, 1, 1)
        x = slim.stack(slim.flatten(x), slim.fully_connected, [3, 2], variables_collections=["fc"])
    with slim.arg_scope(inner):
        x = slim.fully_connected(slim.dropout(x, is_training=False), 2, activation_fn=None)
    given.fill_variables()
    ends = list(slim.utils.convert_collection_to_dict("ends"))
    penalty = given.run(tf.losses.get_regularization_loss())
    return slim.softmax(x), ends, penalty, names(tf.get_collection("fc"))


def reuse(tf, given):
    dense, x = tf.contrib.layers.fully_connected, given(2, 3)
    outputs = [dense(x, 2, scope="shared", reuse=flag) for flag in (None, True)]
    for flag in (None, True):
        with tf.variable_scope("critic", reuse=flag):
            outputs.append(tf.contrib.layers.linear(dense(x, 2, biases_initializer=None), 1))
    given.fill_variables()
    return outputs


def batch_norm(*image, **options):
    def case(tf, given):
        given.ignore("name")
        x, training = given(*image), given.value(True)
        y = tf.contrib.layers.batch_norm(x, 0.8, scale=True, is_training=training, **options)
        given.fill_variables()
        updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS) + tf.get_collection("own")
        given.run([y, updates])
        inferred = given.run([y, updates], {training: False})[0]
        return given.run(tf.global_variables()), y, inferred, len(updates)

    return case


def finding_variables(tf, given):
    slim = tf.contrib.slim
    with tf.variable_scope("a"):
        slim.model_variable("w", [1])
        slim.variable("bw", [2], device="/cpu:0")
    with slim.arg_scope([slim.model_variable], trainable=False):
        slim.model_variable("w", [1])
    found = [
        slim.get_variables("a"),
        slim.get_model_variables(),
        slim.get_trainable_variables(),
        slim.get_variables_by_name("w"),
        slim.get_variables_by_suffix("w"),
        slim.get_variables_to_restore(exclude=["a/b"]),
        [slim.get_unique_variable("a/w")],
        tf.contrib.framework.filter_variables(tf.global_variables(), ["w"], ["^a/w"]),
    ]
    return [" ".join(names(x)) for x in found], slim.model_analyzer.analyze_vars(found[0])


def own_function(tf, given):
    framework = tf.contrib.framework

    @framework.add_arg_scope
    def pair(first=1, second=2):
        return first, second

    with framework.arg_scope([pair], first=3), framework.arg_scope([pair], second=4):
        inside = pair(), pair(first=5)
    return inside, pair()


def training(make_step):
    def case(tf, given):
        slim = tf.contrib.slim
        y = slim.fully_connected(given(4, 3), 2, tf.tanh, slim.batch_norm, scope="layer")
        step = make_step(tf, tf.reduce_mean(tf.square(y - 0.5)))
        given.fill_variables()
        losses = [given.run(step) for _ in range(3)]
        summaries = names(tf.get_collection(tf.GraphKeys.SUMMARIES))
        return losses, given.run(tf.global_variables()), summaries

    return case


def partial_restore(tf, given):
    saved = tf.Variable([1.0, 2.0], name="saved")
    with tempfile.TemporaryDirectory() as folder:
        given.run([])
        session = tf.get_default_session()
        path = tf.train.Saver().save(session, folder + "/model")
        variables = [saved, tf.Variable(3.0, name="new")]
        given.run(saved.assign([0, 0]))
        tf.contrib.slim.assign_from_checkpoint_fn(path, variables, True)(session)
    return given.run(variables)


def embed_sequence(tf, given):
    given.ignore("name")
    embedded = tf.contrib.layers.embed_sequence(given.value([[0, 2, 2]]), 3, 2)
    given.fill_variables()
    return embedded


IMAGE = (1, 4, 4, 2)
CASES = {
    "fully_connected": layer("fully_connected", (2, 3), 2),
    "conv1d": layer("conv1d", (1, 4, 2), 2, 3),
    "conv2d": layer("conv2d", IMAGE, 2, 3, 2),
    "convolution": layer("convolution", IMAGE, 1, 2, padding="VALID", rate=2),
    "conv2d_transpose": layer("conv2d_transpose", (1, 2, 2, 2), 1, 3, 2),
    "separable_conv2d": layer("separable_conv2d", IMAGE, 2, 3, 1, 2),
    "depthwise only": layer("separable_conv2d", IMAGE, None, 3, 2, 2),
    "max_pool2d": layer("max_pool2d", IMAGE, [2, 2]),
    "avg_pool2d": layer("avg_pool2d", IMAGE, 3, padding="SAME", scope="pool"),
    "flatten": layer("flatten", (2, 2, 2)),
    "bias_add": layer("bias_add", (2, 3)),
    "layer_norm": layer("layer_norm", (2, 2, 3)),
    "instance_norm": layer("instance_norm", (2, 2, 2, 2), ignore=["name"]),
    "unit_norm": layer("unit_norm", (2, 3), 1, ignore=["name", "shape"]),
    "maxout": layer("maxout", (2, 6), 2, ignore=["shape"]),
    "one_hot_encoding": lambda tf, given: tf.contrib.slim.one_hot_encoding(given.value([1, 0]), 3),
    "dropout": lambda tf, given: given.run(tf.contrib.layers.dropout(given(3, 3), 0.7, seed=1)),
    "embed_sequence": embed_sequence,
    "network": network,
    "reuse": reuse,
    "batch_norm of rows": batch_norm(4, 2),
    "batch_norm of sequences": batch_norm(2, 2, 2),
    "batch_norm of images": batch_norm(2, 2, 2, 2),
    "batch_norm in place": batch_norm(2, 2, 2, 2, updates_collections=None, epsilon=1e-5),
    "batch_norm in its own collection": batch_norm(2, 2, 2, updates_collections="own"),
    "finding variables": finding_variables,
    "own function": own_function,
    "optimize_loss": training(
        lambda tf, loss: tf.contrib.layers.optimize_loss(
            loss, tf.train.get_or_create_global_step(), 0.1, "Momentum", clip_gradients=0.5
        )
    ),
    "create_train_op": training(
        lambda tf, loss: tf.contrib.slim.learning.create_train_op(
            loss,
            tf.train.GradientDescentOptimizer(0.1),
            clip_gradient_norm=0.2,
            gradient_multipliers={"layer/weights": 2.0},
        )
    ),
    "partial restore": partial_restore,
}
