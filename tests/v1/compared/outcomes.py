"""Runs a script on TensorFlow 1.15 or on tailrace. Python 3.7 runs this too, as a server.

A script is plain data: `leaves` maps a name to its kind, static shape and array, `lines` lists
(name, expression, the names that it uses), and `optimizer` is an expression or None.
"""

import pickle
import sys

import numpy as np

STEPS = 3


def packed(value):
    """Without arrays, since the two NumPys cannot read each other's pickles."""
    if isinstance(value, (np.ndarray, np.generic)):  # fmt: skip
        return {"dtype": value.dtype.str, "shape": value.shape, "bytes": value.tobytes()}
    if isinstance(value, dict):
        return {key: packed(x) for key, x in value.items()}
    return [packed(x) for x in value] if isinstance(value, list) else value


def unpacked(value):
    if isinstance(value, dict) and "bytes" in value:
        return np.frombuffer(value["bytes"], value["dtype"]).reshape(value["shape"])
    if isinstance(value, dict):
        return {key: unpacked(x) for key, x in value.items()}
    return [unpacked(x) for x in value] if isinstance(value, list) else value


def _failure(error):
    return {"raises": type(error).__name__, "message": str(error)[:300]}


class Run:
    """A graph that is built a line at a time. Whatever fails is described, not raised."""

    def __init__(self, tf, config=None):
        self.tf, self.graph = tf, tf.Graph()
        self.session = tf.Session(graph=self.graph, config=config)
        self.names, self.feeds = {"tf": tf, "np": np}, {}

    def add_leaf(self, name, kind, shape, array):
        tf = self.tf
        with self.graph.as_default():
            if kind == "placeholder":
                self.names[name] = tf.placeholder(array.dtype, shape)
                self.feeds[self.names[name]] = array
            elif kind == "constant":
                self.names[name] = tf.constant(array)
            else:
                self.names[name] = tf.Variable(array, trainable=kind == "variable")

    def built(self, make):
        try:
            with self.graph.as_default(), self.graph.device("/cpu:0"):
                return make()
        except Exception as error:
            return _failure(error)

    def add_line(self, name, expression):
        self.names[name] = self.built(
            lambda: self.tf.convert_to_tensor(eval(expression, self.names))
        )

    def reset(self):
        self.session.run([x.initializer for x in self.graph.get_collection("variables")])

    def fetched(self, wanted, replaced=None):
        """The value of each tensor in a dict, from fresh variables. Other entries stay."""
        tensors = {key: x for key, x in wanted.items() if isinstance(x, self.tf.Tensor)}
        try:
            self.reset()
            values = self.session.run(tensors, {**self.feeds, **(replaced or {})})
            return {**wanted, **{key: np.asarray(x) for key, x in values.items()}}
        except Exception as error:
            if len(tensors) < 2:
                return {**wanted, **dict.fromkeys(tensors, _failure(error))}
        return {key: self.fetched({key: x}, replaced)[key] for key, x in wanted.items()}

    def loss(self, y):
        """Weighs each element differently."""
        tf = self.tf
        weights = tf.cast(tf.range(tf.size(y)) % 5, y.dtype.base_dtype) * 0.5 - 0.75
        return tf.reduce_sum(y * tf.reshape(weights, tf.shape(y)))

    def gradients(self, name, sources):
        tf, y = self.tf, self.names[name]
        sources = [x for x in sources if self.names[x].dtype.is_floating]

        def make():
            found = tf.gradients(self.loss(y), [self.names[x] for x in sources])
            return [None if x is None else tf.convert_to_tensor(x) for x in found]

        found = self.built(make) if y.dtype.is_floating and sources else []
        found = [found] * len(sources) if isinstance(found, dict) else found
        return {f"gradient {name} {sources[i]}": x for i, x in enumerate(found)}

    def trained(self, name, optimizer):
        def train():
            step = eval(optimizer, self.names).minimize(self.loss(self.names[name]))
            self.reset()
            for _ in range(STEPS):
                self.session.run(step, self.feeds)
            return np.concatenate(
                [np.ravel(x) for x in self.session.run(self.tf.trainable_variables())]
            )

        return self.built(train)


def started(tf, script, config=None):
    """The script's graph, and the tensors to compare, as far as its first line that fails."""
    run, wanted = Run(tf, config), {}
    for name, leaf in script["leaves"].items():
        run.add_leaf(name, *leaf)
    for name, expression, _ in script["lines"]:
        run.add_line(name, expression)
        wanted["value " + name] = y = run.names[name]
        if isinstance(y, dict):
            return run, wanted
        shape = None if y.shape.dims is None else tuple(y.shape.as_list())
        wanted["shape " + name] = y.dtype.base_dtype.name, shape
    for name, _, used in script["lines"]:
        wanted.update(run.gradients(name, used))
    wanted.update(run.gradients(name, [x for x in script["leaves"] if x not in used]))
    return run, wanted


def outcome(script, run, wanted):
    found = run.fetched(wanted)
    if script["optimizer"] and not any(isinstance(x, dict) for x in found.values()):
        found["training"] = run.trained(script["lines"][-1][0], script["optimizer"])
    return found


def serve():
    import tensorflow as tf

    assert tf.__version__.startswith("1.15"), tf.__version__
    # Its graph optimiser makes what a tensor holds depend on what else is fetched.
    config = tf.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    while sys.stdin.buffer.peek(1):
        script = unpacked(pickle.load(sys.stdin.buffer))
        run, wanted = started(tf, script, config)
        pickle.dump(packed(outcome(script, run, wanted)), sys.stdout.buffer)
        sys.stdout.flush()
        run.session.close()


if __name__ == "__main__":
    serve()
