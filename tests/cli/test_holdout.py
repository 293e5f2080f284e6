import json

import numpy as np
import pytest

from tailrace import models
from tailrace.cli.holdout import parts_of
from tailrace.datasets.loading import load

X = np.random.default_rng(0).normal(size=(60, 4)).round(3)
Y = np.arange(60) % 2


def rows(examples):
    return set(map(tuple, examples.features.tolist()))


def test_copies_of_a_row_stay_on_one_side():
    np.savez("oversampled.npz", x=np.tile(X, (5, 1)), y=np.tile(Y, 5))
    training, test, _ = parts_of(load("oversampled.npz"), seed=0)
    assert not rows(training) & rows(test)
    assert (len(training.labels), len(test.labels)) == (240, 60)


@pytest.mark.parametrize("columns", [2, 7])
def test_rows_that_are_alike_by_chance_are_examples_of_their_own(columns):
    bits = np.random.default_rng(0).integers(0, 2, (2000, columns))
    np.savez("bits.npz", x=bits, y=bits[:, 0])
    training, test, _ = parts_of(load("bits.npz"), seed=0)
    assert len(test.labels) == 400
    assert rows(test) <= rows(training)


def test_test_rows_are_taken_out_of_the_training_rows(train):
    np.savez("all.npz", x=X, y=Y, x_test=X[10:30], y_test=Y[10:30])
    training, test, _ = parts_of(load("all.npz"), seed=0)
    assert rows(training) == set(map(tuple, X.tolist())) - rows(test)
    outcome = train("all.npz", "--json")
    assert json.loads(outcome.out)["training_rows"] == 40
    assert "Left out 20 training rows" in outcome.err


@pytest.mark.parametrize("test", ["./data.npz", "copy.npz"])
def test_the_training_data_is_no_test(train, test):
    np.savez("data.npz", x=X, y=Y)
    np.savez("copy.npz", x=X[::-1], y=Y[::-1])
    outcome = train("data.npz", "--test", test)
    assert outcome.status == 1
    assert "hold the training data" in outcome.err


def test_a_class_of_the_test_rows_alone_is_no_answer(train):
    np.savez("data.npz", x_train=X, y_train=Y, x_test=X[:9] + 1, y_test=np.arange(9) % 3)
    result = json.loads(train("data.npz", "--json", "--report", "report.html").out)
    assert result["classes"] == ["0", "1", "2"]
    assert models.load(result["out"]).classes == ("0", "1")
