"""Runs a case on either TensorFlow 1.15 or tailrace, and describes the outcome as plain data."""

import runpy
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent


def families():
    return sorted(path.stem for path in (FOLDER / "cases").glob("*.py"))


def cases(family):
    return runpy.run_path(str(FOLDER / "cases" / (family + ".py")))["CASES"]


def answers_path(family):
    return FOLDER / "answers" / (family + ".json")


class Given:
    """A case's inputs and its session."""

    def __init__(self, tf, session):
        self.feeds, self.ignored = {}, set()
        self._tf, self._session = tf, session
        self._random = np.random.RandomState(0)
        self._initialized = set()

    def array(self, *dims, low=-2, high=2, dtype="float32"):
        return np.round(self._random.uniform(low, high, dims), 3).astype(dtype)

    def __call__(self, *dims, shape="open rows", **options):
        return self.value(self.array(*dims, **options), shape=shape)

    def value(self, value, dtype=None, shape="open rows"):
        array = np.asarray(value, dtype)
        if dtype is None and not hasattr(value, "dtype"):
            array = array.astype({"f": "float32", "i": "int32"}.get(array.dtype.kind, array.dtype))
        if shape == "open rows":
            shape = [None, *array.shape[1:]] if array.ndim else []
        tensor = self._tf.placeholder(array.dtype, shape)
        self.feeds[tensor] = array
        return tensor

    def ignore(self, *aspects):
        self.ignored.update(aspects)

    def apart_from(self, aspects, results):
        self.ignore(*aspects.split())
        return results

    def run(self, fetches, feeds=None):
        for variable in self._tf.global_variables() + self._tf.local_variables():
            if variable not in self._initialized:
                self._initialized.add(variable)
                self._session.run(variable.initializer, self.feeds)
        return self._session.run(fetches, {**self.feeds, **(feeds or {})})

    def fill_variables(self):
        self.run([])
        for variable in self._tf.trainable_variables():
            variable.load(self.array(*variable.shape.as_list(), low=-1, high=1), self._session)


def observe(tf, case):
    with tf.Graph().as_default(), tf.Session() as session:
        given = Given(tf, session)
        try:
            return _describe(tf, given, _leaves(case(tf, given)))
        except (ValueError, TypeError, tf.errors.OpError) as error:
            return {"raises": type(error).__name__, "message": str(error)}


def _leaves(result):
    if isinstance(result, dict):
        result = [result[key] for key in sorted(result)]
    if isinstance(result, (list, tuple)):
        return [leaf for part in result for leaf in _leaves(part)]
    return [result]


def _describe(tf, given, leaves):
    tensors = [leaf for leaf in leaves if isinstance(leaf, (tf.Tensor, tf.Variable))]
    fetched = iter(given.run(tensors) if tensors else [])
    values = {tensor: next(fetched) for tensor in tensors}
    outcome = {"results": []}
    for leaf in leaves:
        if isinstance(leaf, (tf.Tensor, tf.Variable)):
            facts = {"name": leaf.name, "dtype": leaf.dtype.name, "shape": str(leaf.shape)}
            facts["value"] = _plain(values[leaf])
            leaf = {key: fact for key, fact in facts.items() if key not in given.ignored}
        outcome["results"].append(_plain(leaf))
    if tf.global_variables():
        outcome["variables"] = [f"{x.name} {x.shape}" for x in tf.global_variables()]
    floats = [x for x in tensors if x.dtype.is_floating]
    sources = [x for x in [*given.feeds, *tf.trainable_variables()] if x.dtype.is_floating]
    if floats and sources and "gradients" not in given.ignored:
        weights = [given.array(*np.shape(values[x]), dtype=values[x].dtype) for x in floats]
        gradients = tf.gradients(floats, sources, weights)
        found = iter(given.run([tf.convert_to_tensor(x) for x in gradients if x is not None]))
        outcome["gradients"] = [None if x is None else _plain(next(found)) for x in gradients]
    return outcome


def _plain(value):
    """As JSON can hold it, with floats cut to seven digits."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return float(f"{value:.7g}") if isinstance(value, float) else value
