import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from tailrace.datasets import dataset
from tailrace.models import Diverged, Settings, SoftmaxClassifier, defaults, load, save, train

SKEWED = {"n_informative": 5, "n_classes": 4, "weights": [0.9, 0.07, 0.02], "random_state": 0}
DATA = {
    "wine": load_wine(return_X_y=True),
    "pixels": tuple(part[:300] for part in load_digits(return_X_y=True)),
    "rare classes": make_classification(600, 12, **SKEWED),
    "wider than long": make_classification(60, 150, **SKEWED | {"weights": None}),
}


@pytest.mark.parametrize("penalty", [None, 0.3, 1e6])
@pytest.mark.parametrize("name", DATA)
def test_it_finds_what_newtons_method_does(name, penalty, monkeypatch):
    monkeypatch.setattr(dataset, "CELLS_AT_ONCE", 5000)
    x, y = DATA[name]
    model = SoftmaxClassifier(optimizer="lbfgs", penalty=penalty).fit(x, y).model_
    inputs = model.preprocessing.transform(x).astype(float)
    looseness = 1 / (penalty * len(y)) if penalty else 1
    expected = LogisticRegression(C=looseness, solver="newton-cg", tol=1e-9).fit(inputs, y)
    found = model.probabilities(x)
    assert_allclose(found, expected.predict_proba(inputs), atol=0.01)
    last = model.history.epochs[-1]
    assert model.history.best_epoch == last.number < 100
    assert last.loss == pytest.approx(log_loss(y, found), rel=1e-4)
    assert last.accuracy == np.mean(found.argmax(1) == y)


@pytest.mark.filterwarnings("error")
def test_it_ends_where_the_optimum_is_at_the_start_or_at_infinity():
    labels = np.arange(40) % 2
    blank = train(np.ones((40, 2)), labels, "ab", Settings("softmax"))
    assert_array_equal(blank.probabilities(np.ones((1, 2))), [[0.5, 0.5]])
    apart = train(np.c_[labels * 1.0], labels, "ab", Settings("softmax", penalty=0))
    assert_allclose(apart.probabilities(np.c_[[0.0, 1.0]]), np.eye(2), atol=1e-3)
    assert (len(blank.history.epochs), apart.history.ending) == (1, "finished")


def test_it_is_chosen_for_small_tables_unless_steps_are_asked_for(table, bars, monkeypatch):
    def chosen(**choices):
        return train(*table, Settings("softmax", **choices)).settings.optimizer

    monkeypatch.setattr(defaults, "MOST_EPOCHS", 1)
    assert chosen() == chosen(penalty=1, validation=0.2, seed=4) == "lbfgs"
    assert {chosen(epochs=2), chosen(rate=1), chosen(batch=99), chosen(initialization="he")} == {
        "adam"
    }
    assert train(*bars[:3], Settings("softmax"), layout=bars[3]).settings.optimizer == "adam"
    monkeypatch.setattr(defaults, "LARGEST_SOLVED", 150 * 3 * 3 - 1)
    assert (chosen(), chosen(optimizer="lbfgs")) == ("adam", "lbfgs")


def test_epochs_and_validation_keep_their_meaning(table, tmp_path):
    reports, settings = [], Settings("softmax", optimizer="lbfgs", epochs=4, validation=0.2)
    model = train(*table, settings, progress=reports.append)
    history = model.history
    assert [report.done for report in reports] == [0.25, 0.5, 0.75, 1]
    assert (history.training_rows, history.validation_rows) == (120, 30)
    kept = history.epochs[history.best_epoch - 1]
    assert kept.validation_accuracy == max(epoch.validation_accuracy for epoch in history.epochs)
    overall = log_loss(table[1], model.probabilities(table[0]))
    assert 0.8 * kept.loss + 0.2 * kept.validation_loss == pytest.approx(overall, rel=1e-5)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.history, loaded.settings) == (history, model.settings)
    assert_array_equal(loaded.layers[0].weights, model.layers[0].weights)


def test_the_threads_of_blas_change_no_bit():
    x, y = make_classification(200, 3000, **SKEWED)
    with threadpool_limits(1):
        alone = SoftmaxClassifier().fit(x, y).model_.layers[0].weights
    with threadpool_limits(2):
        assert_array_equal(SoftmaxClassifier().fit(x, y).model_.layers[0].weights, alone)


def test_a_stream_goes_on_from_the_optimum_in_small_steps(table):
    x, y, _ = table
    classifier = SoftmaxClassifier().fit(x, y)
    before = classifier.predict_proba(x)
    assert_allclose(classifier.partial_fit(x, y).predict_proba(x), before, atol=0.15)
    with pytest.raises(ValueError, match="needs all the rows at once"):
        classifier.set_params(optimizer="lbfgs").partial_fit(x, y)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_infinite_pixels_are_refused(bars):
    features, labels, classes, layout = bars
    settings = Settings("softmax", optimizer="lbfgs")
    with pytest.raises(Diverged, match="huge or infinite"):
        train(np.where(features, np.inf, 0), labels, classes, settings, layout=layout)
