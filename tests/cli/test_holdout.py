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


@pytest.mark.parametrize("seed", [0, 3])
def test_evaluating_the_training_file_scores_only_what_was_set_aside(
    command, train, write_table, seed
):
    random = np.random.default_rng(0)
    rows = [[*random.normal(size=30), "xy"[at % 2], "abc"[at % 3]] for at in range(60)]
    write_table("noise.csv", rows)
    options = "--label", "last", "--seed", seed, "--out", "model"
    trained = json.loads(train("noise.csv", *options, "--json").out)
    scored = json.loads(command("evaluate", "model", "noise.csv", "--json").out)
    assert (scored["rows"], scored["accuracy"]) == (12, trained["accuracy"])


def test_evaluating_rows_that_were_all_learned_from_is_refused(command, train, clusters):
    train(clusters(), "--test", clusters("test.csv", seed=1), "--out", "model")
    assert "learned from these rows" in command("evaluate", "model", "clusters.csv").err
    assert "on 100 rows" in command("evaluate", "model", "test.csv").out
