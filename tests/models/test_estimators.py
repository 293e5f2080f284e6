import pickle

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine, make_circles
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tailrace.models import (
    ConvNetClassifier,
    Diverged,
    MLPClassifier,
    PerceptronClassifier,
    SoftmaxClassifier,
    load,
    save,
)

BRIEFLY = {"epochs": 4, "rate": 0.05}


@parametrize_with_checks(
    [
        SoftmaxClassifier(),
        SoftmaxClassifier(**BRIEFLY),
        PerceptronClassifier(**BRIEFLY),
        MLPClassifier(hidden=8, **BRIEFLY),
        ConvNetClassifier(channels=8, hidden=16, **BRIEFLY),
    ]
)
def test_the_contract_of_scikit_learn(estimator, check, monkeypatch):
    # The checks fit hundreds of shapes once each, which is not what compiling is for.
    monkeypatch.setenv("TAILRACE_EXECUTOR", "auto")
    check(estimator)


def test_unscaled_columns_and_text_labels_need_no_help(tmp_path):
    x, y = load_wine(return_X_y=True)
    names = np.array(["barolo", "grignolino", "barbera"])[y]
    classifier = SoftmaxClassifier(epochs=40).fit(x[::2], names[::2])
    assert classifier.score(x[1::2], names[1::2]) > 0.93
    save(classifier.model_, tmp_path / "wine")
    assert load(tmp_path / "wine").classes == ("barbera", "barolo", "grignolino")


def test_the_model_keeps_the_names_of_the_columns():
    x, y = load_wine(return_X_y=True, as_frame=True)
    model = SoftmaxClassifier(epochs=1).fit(x, y).model_
    assert model.preprocessing.layout.columns == tuple(x.columns)


def test_a_search_through_a_pipeline_finds_that_circles_need_width():
    pipeline = make_pipeline(PCA(), MLPClassifier(epochs=15, rate=0.05))
    grid = {"mlpclassifier__hidden": [1, [16, 8]]}
    search = GridSearchCV(pipeline, grid, cv=StratifiedKFold(2))
    search.fit(*make_circles(200, noise=0.05, factor=0.4, random_state=0))
    assert search.best_params_ == {"mlpclassifier__hidden": [16, 8]}
    assert search.best_score_ > 0.95


def test_pictures_may_come_flat_or_not():
    digits = load_digits()
    flat, square = (
        ConvNetClassifier(hidden=32, epochs=3, rate=0.02).fit(x[:500], digits.target[:500])
        for x in (digits.data, digits.images)
    )
    assert square.score(digits.images[500:700], digits.target[500:700]) > 0.7
    assert square.model_.preprocessing.layout.picture_shape == (8, 8, 1)
    np.testing.assert_array_equal(flat.model_.layers[0].weights, square.model_.layers[0].weights)


def test_a_stream_goes_on_after_pickling_as_if_it_had_not_paused(table, monkeypatch):
    monkeypatch.setenv("TAILRACE_EXECUTOR", "interpreter")
    x, y, _ = table
    original = MLPClassifier(hidden=16, rate=0.03).partial_fit(x[::5], y[::5], classes=[0, 1, 2])
    copy = pickle.loads(pickle.dumps(original))
    for start in list(range(5)) * 3:
        for classifier in original, copy:
            classifier.partial_fit(x[start::5], y[start::5])
    np.testing.assert_array_equal(copy.predict_proba(x), original.predict_proba(x))
    assert original.score(x, y) > 0.8


def test_a_stream_of_single_rows_finds_its_scaling():
    x, y = load_wine(return_X_y=True)
    classifier = SoftmaxClassifier()
    for row in np.random.default_rng(0).permutation(len(x)):
        classifier.partial_fit(x[[row]], y[[row]], classes=[0, 1, 2])
    np.testing.assert_allclose(classifier.model_.preprocessing.scale, 1 / x.std(axis=0))
    assert classifier.score(x, y) > 0.93


def test_partial_fit_goes_on_from_fit_and_heeds_new_parameters(table):
    x, y, _ = table
    classifier = MLPClassifier(hidden=8, epochs=3).fit(x, y)
    before = classifier.predict_proba(x)
    classifier.set_params(rate=1e-9).partial_fit(x, y)
    np.testing.assert_allclose(classifier.predict_proba(x), before, atol=1e-5)
    with pytest.raises(ValueError, match="weights of the shapes"):
        classifier.set_params(hidden=9).partial_fit(x, y)


def test_partial_fit_needs_all_the_classes_first(table):
    x, y, _ = table
    with pytest.raises(ValueError, match="needs `classes`"):
        SoftmaxClassifier().partial_fit(x, y)
    with pytest.raises(ValueError, match=r"y holds \[2\]"):
        SoftmaxClassifier().partial_fit(x, y, classes=[0, 1])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_training_that_diverges_leaves_the_good_model(table, method):
    x, y, _ = table
    classifier = MLPClassifier(hidden=8, epochs=3, optimizer="sgd").fit(x, y)
    before = classifier.predict_proba(x)
    with pytest.raises(Diverged):
        getattr(classifier.set_params(rate=1e12), method)(x, y)
    np.testing.assert_array_equal(classifier.predict_proba(x), before)
    assert classifier.set_params(rate=0.01).partial_fit(x, y).score(x, y) > 0.6
