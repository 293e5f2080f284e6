import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import softmax
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import tailrace.v1 as tf
from tailrace.datasets.dataset import Examples
from tailrace.models import Diverged, Settings, train
from tailrace.models.settings import ACTIVATIONS, INITIALIZATIONS, OPTIMIZERS
from tailrace.models.splitting import originals, split


def accuracy(model, features, labels):
    return np.mean(model.probabilities(features).argmax(1) == labels)


def test_softmax_finds_the_optimum_of_logistic_regression(table):
    features, labels, _ = table
    expected = LogisticRegression(tol=1e-8).fit(scale(features), labels)
    model = train(*table, Settings("softmax", optimizer="adam"))
    np.testing.assert_allclose(model.layers[0].weights, expected.coef_.T, atol=0.03)
    np.testing.assert_allclose(
        model.probabilities(features), expected.predict_proba(scale(features)), atol=0.02
    )


def test_a_perceptron_moves_towards_the_row_that_it_got_wrong():
    features, labels = np.array([[1.0], [-1.0]]), np.array([0, 1])
    settings = Settings("perceptron", optimizer="sgd", rate=0.95, epochs=1, penalty=0)
    # The only step is halfway through training, where the rate has fallen to 0.5.
    weights, biases = train(features, labels, "ab", settings).layers[0]
    np.testing.assert_allclose(weights, [[0.5, -0.5]])
    np.testing.assert_allclose(biases, [0, 0])


def test_only_a_hidden_layer_separates_circles():
    features, labels = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    deep = train(features, labels, "ab", Settings(hidden=(32,), epochs=60))
    linear = train(features, labels, "ab", Settings("softmax", epochs=5))
    assert accuracy(deep, features, labels) > 0.98
    assert accuracy(linear, features, labels) < 0.7


@pytest.mark.parametrize(
    "choice",
    [{"activation": name} for name in ACTIVATIONS]
    + [{"optimizer": name} for name in OPTIMIZERS if name != "lbfgs"]
    + [{"initialization": name} for name in INITIALIZATIONS if name != "zeros"],
    ids=str,
)
def test_every_choice_learns(table, choice):
    model = train(*table, Settings(hidden=(32,), epochs=20, **choice))
    assert accuracy(model, *table[:2]) > 0.75
    assert vars(model.settings).items() >= choice.items()


def test_a_cnn_computes_what_its_layers_say(bars):
    features, labels, classes, layout = bars
    settings = Settings("cnn", channels=(4,), hidden=(8,), epochs=20, augment=True)
    model = train(features, labels, classes, settings, layout=layout)
    assert accuracy(model, features, labels) > 0.95
    convolution, hidden, last = model.layers
    maps = correlate(
        features[0].reshape(14, 14, 1) / 255, convolution.weights[..., 0, ::-1], "full"
    )
    maps = np.maximum(maps[4:-4, 4:-4] + convolution.biases, 0)
    pooled = maps.reshape(5, 2, 5, 2, 4).max(axis=(1, 3)).ravel()
    scores = np.maximum(pooled @ hidden.weights + hidden.biases, 0) @ last.weights + last.biases
    for row in features[:1], features[:1].astype(np.float32):
        np.testing.assert_allclose(model.probabilities(row)[0], softmax(scores), rtol=1e-4)


def test_a_seed_decides_the_model(bars):
    *data, layout = bars
    first, again, other = (
        train(*data, Settings(hidden=(8,), epochs=2, augment=True, seed=seed), layout=layout)
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first.layers[0].weights, again.layers[0].weights)
    assert not np.allclose(first.layers[0].weights, other.layers[0].weights)


def test_training_leaves_the_default_graph_alone(table):
    train(*table, Settings("softmax", epochs=1)).probabilities(table[0])
    assert tf.get_default_graph().get_operations() == []


def test_the_best_epoch_is_kept_and_a_drought_ends_training():
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(120, 20)), random.integers(0, 2, 120)
    settings = Settings(
        hidden=(32,), epochs=100, validation=0.5, patience=8, rate=0.05, penalty=0, seed=3
    )
    model = train(features, labels, "ab", settings)
    history = model.history
    best = history.epochs[history.best_epoch - 1]
    assert (history.ending, len(history.epochs)) == ("no improvement", history.best_epoch + 8)
    assert best.validation_accuracy == max(epoch.validation_accuracy for epoch in history.epochs)
    assert (history.training_rows, history.validation_rows) == (60, 60)
    # The labels are noise, so only rows that were trained on can be learnt.
    assert history.epochs[-1].accuracy > 0.95 > 0.75 > best.validation_accuracy
    _, held = split(Examples(features, labels), 0.5, np.random.default_rng(3))
    right = model.probabilities(features[held])[np.arange(60), labels[held]]
    assert -np.log(right).mean() == pytest.approx(best.validation_loss, rel=1e-4)


def test_progress_comes_within_epochs_and_after_each(table):
    reports = []
    model = train(*table, Settings("softmax", epochs=2, batch=3), progress=reports.append)
    assert [x.epoch for x in reports] == [1, 1, 2, 2]
    assert [x.done for x in reports] == pytest.approx([0.32, 0.5, 0.82, 1])
    assert [x.finished for x in reports[1::2]] == list(model.history.epochs)
    assert reports[0].finished is None


def interrupt_in(epoch):
    def progress(report):
        if report.epoch == epoch and not report.finished:
            raise KeyboardInterrupt

    return progress


def test_an_interrupt_keeps_the_best_model_so_far(table):
    settings = Settings("softmax", epochs=9, batch=3)
    model = train(*table, settings, progress=interrupt_in(4))
    assert (model.history.ending, model.history.best_epoch) == ("interrupted", 3)
    assert accuracy(model, *table[:2]) > 0.75
    with pytest.raises(KeyboardInterrupt):
        train(*table, settings, progress=interrupt_in(1))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"rate": 1e6}, "the rate of 1e.06 is too high"),
        ({"rate": 1e38, "epochs": 2, "batch": 150}, "the rate"),
        ({"penalty": 1e4}, "the penalty of 10000 is too high"),
    ],
)
def test_a_loss_that_is_not_finite_names_its_cause(table, choices, cause):
    with pytest.raises(Diverged, match=f"not finite.*{cause}"):
        train(*table, Settings(hidden=(8,), optimizer="sgd", **choices))


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_number_beyond_float32_gets_no_answer(table):
    model = train(*table, Settings(hidden=(8,), epochs=1))
    with pytest.raises(ValueError, match="row 2 holds a number too large"):
        model.probabilities(np.array([[0, 0, 0], [1e300, 0, 0]]))


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"model": "forest"}, "model must be one of softmax"),
        ({"model": "softmax", "hidden": (4,)}, "has no hidden layer"),
        ({"channels": (4,)}, "has no convolution"),
        ({"hidden": (4, 0)}, "each size in hidden"),
        ({"initialization": "zeros"}, "cannot start from zeros"),
        ({"rate": float("nan")}, "rate must be"),
        ({"epochs": 0}, "epochs must be"),
        ({"validation": 1}, "validation must be"),
        ({"seed": -1}, "seed must be"),
        ({"model": "cnn"}, "needs pictures"),
        ({"optimizer": "lbfgs"}, "softmax model alone"),
        ({"model": "softmax", "optimizer": "lbfgs", "batch": 8}, "takes no rate or batch"),
        ({"augment": True}, "not pictures"),
        ({"hidden": (10**5, 10**5)}, "10,000,600,000 weights"),
    ],
)
def test_bad_settings_are_refused(table, choices, message):
    with pytest.raises(ValueError, match=message):
        train(*table, Settings(**choices))


def test_bad_labels_are_refused(table):
    features, labels, classes = table
    with pytest.raises(ValueError, match="from 0 to 2"):
        train(features, labels + 1, classes)
    with pytest.raises(ValueError, match="150 rows need as many labels"):
        train(features, labels[1:], classes)


def test_a_split_takes_its_share_of_each_class_but_never_the_last_row():
    labels = np.repeat([0, 1, 3, 4], [100, 10, 1, 40])
    kept, held = split(Examples(np.eye(151), labels), 0.6, np.random.default_rng(0))
    assert np.bincount(labels[held]).tolist() == [60, 6, 0, 0, 24]
    assert sorted([*kept, *held]) == list(range(151))


def test_copies_of_training_rows_do_not_judge_the_epochs():
    random = np.random.default_rng(0)
    features, labels = random.normal(size=(100, 70)), random.integers(0, 2, 100)
    settings = Settings(hidden=(32,), epochs=5, validation=0.4, rate=0.03, batch=50)
    history = train(np.tile(features, (6, 1)), np.tile(labels, 6), "ab", settings).history
    assert (history.training_rows, history.validation_rows) == (360, 240)
    # The labels are noise, so only a copy of a training row could be known.
    assert history.epochs[-1].accuracy > 0.95 > 0.75 > history.epochs[-1].validation_accuracy


def test_rows_that_differ_in_any_one_cell_are_no_copies():
    features = np.random.default_rng(0).normal(size=(40, 200)).repeat(5, axis=0)
    features[np.arange(200), np.arange(200)] = np.nan
    parts = (Examples(rows, np.zeros(200, int)) for rows in (features, features[::-1]))
    assert originals(*parts).tolist() == [*range(200), *range(200)[::-1]]
