import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

from tailrace.datasets.dataset import Layout
from tailrace.models import MLPClassifier, Settings, SoftmaxClassifier, network, train, training

EXECUTORS = ["interpreter", "native"]


def by_hand(model, features):
    x = model.preprocessing.transform(features).astype(np.float64)
    for weights, biases in model.layers[:-1]:
        x = np.tanh(x @ weights + biases)
    powers = np.exp(x @ model.layers[-1].weights + model.layers[-1].biases)
    return powers / powers.sum(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def fitted(table):
    return MLPClassifier(hidden=8, activation="tanh", epochs=3).fit(*table[:2])


@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8, np.int64])
def test_rows_of_any_type_alone_or_in_portions(fitted, table, executor, dtype, monkeypatch):
    monkeypatch.setattr(network, "VALUES_AT_ONCE", 64 * 8)
    model, x = pickle.loads(pickle.dumps(fitted.model_)), np.abs(table[0] / 30).astype(dtype)
    for rows in x, x[:1], x[::-2], x[:0]:
        found = model.probabilities(rows, executor)
        assert_allclose(found, by_hand(model, rows), atol=1e-6)
        assert_allclose(found.sum(axis=1), 1, atol=1e-12)


def test_a_row_in_double_precision_does_not_depend_on_its_neighbours(fitted, table):
    together = fitted.model_.probabilities(table[0], "interpreter")
    alone = [fitted.model_.probabilities(row[None], "native")[0] for row in table[0]]
    assert_allclose(alone, together, atol=1e-13)


@pytest.mark.parametrize("executor", EXECUTORS)
def test_gaps_among_numbers_and_categories(executor):
    x = np.c_[np.arange(12) % 3, np.arange(12.0)]  # The categories' mean is a category.
    layout, settings = Layout(2, categories={0: ("a", "b", "c")}), Settings("softmax", epochs=3)
    model = train(x, np.arange(12) % 3, "abc", settings, layout=layout)
    x[0, 0] = x[1, 1] = x[2] = np.nan
    for rows in x, x[2:3]:
        assert_allclose(model.probabilities(rows, executor), by_hand(model, rows), atol=1e-6)


@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_the_quick_path_refuses_what_scikit_learn_does(fitted, executor, rows, value, monkeypatch):
    monkeypatch.setattr(fitted, "executor", executor)
    x = np.ones((rows, 3), np.float32)
    x[-1, 1] = value
    with pytest.raises(ValueError, match=r"contains (NaN|infinity)"):
        fitted.predict(x)


def test_the_quick_path_keeps_the_other_checks(fitted):
    with pytest.raises(NotFittedError):
        MLPClassifier().predict(np.ones((1, 3)))
    with pytest.raises(ValueError, match="0 sample"):
        fitted.predict(np.ones((0, 3)))
    x, y = load_wine(return_X_y=True, as_frame=True)
    with pytest.warns(UserWarning, match="valid feature names"):
        SoftmaxClassifier(epochs=1).fit(x, y).predict(x.to_numpy())


def test_softmax_regression_finds_what_logistic_regression_does():
    x, y = load_wine(return_X_y=True)
    expected = LogisticRegression().fit(scale(x), y).predict_log_proba(scale(x))
    found = SoftmaxClassifier(epochs=300, rate=0.1).fit(x, y).predict_log_proba(x)
    assert_allclose(np.exp(found), np.exp(expected), atol=0.02)


def test_classes_are_named_as_the_commands_read_them(table):
    model = SoftmaxClassifier(epochs=1).fit(table[0], table[1] * 1.0).model_
    assert model.classes == ("0", "1", "2")


def test_ctrl_c_keeps_the_best_model_and_stops_a_search(table, monkeypatch):
    reports = training._solved

    def interrupted(*arguments):
        yield next(reports(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "_solved", interrupted)
    classifier = SoftmaxClassifier()
    for estimator in classifier, GridSearchCV(classifier, {"penalty": [0.1]}):
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(*table[:2])
    assert classifier.model_.history.ending == "interrupted"
    assert classifier.score(*table[:2]) > 0.5


def test_the_parameter_chooses_the_executor_for_every_method(table, monkeypatch):
    x, y, _ = table
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native")
    monkeypatch.setitem(sys.modules, "tailrace.executors.native.regions", None)
    classifier = SoftmaxClassifier(epochs=2, executor="interpreter").fit(x, y).partial_fit(x, y)
    copy = pickle.loads(pickle.dumps(classifier))
    assert_array_equal(*(model.partial_fit(x, y).predict(x) for model in (classifier, copy)))
    for method in "fit", "partial_fit", "score":
        with pytest.raises(ImportError):
            getattr(copy.set_params(executor=None), method)(x, y)
    with pytest.raises(ValueError, match="executor must be one of"):
        SoftmaxClassifier(executor="gpu").fit(x, y)


def test_jax_learns_what_the_interpreter_does(table):
    pytest.importorskip("jax")
    x, y, _ = table
    found, expected = (
        MLPClassifier(hidden=8, epochs=2, batch=50, executor=name).fit(x, y).predict_proba(x)
        for name in ("jax", "interpreter")
    )
    assert_allclose(found, expected, atol=1e-5)
