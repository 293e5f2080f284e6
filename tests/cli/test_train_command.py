import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tailrace import models

OLD, BESIDE = Path("m.safetensors"), "m-2.safetensors"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


@pytest.fixture
def training_calls(monkeypatch):
    calls, train = [], models.train

    def record(features, labels, *rest, **named):
        calls.append((features, labels))
        return train(features, labels, *rest, **named)

    monkeypatch.setattr(models, "train", record)
    return calls


def test_a_stratified_fifth_is_kept_from_training(train, clusters, training_calls):
    status, out, err = train(clusters(), "--json")
    result = json.loads(out)
    assert (status, result["accuracy"], result["baseline"], result["rows"]) == (0, 1, 0.5, 20)
    assert result["seconds"] > 0
    assert np.bincount(training_calls[0][1]).tolist() == [40, 24, 16]
    assert "100 rows" in err.splitlines()[0]


def test_memorised_rows_do_not_raise_the_score(command, write_table):
    random = np.random.default_rng(0)
    rows = [[*random.normal(size=80).round(3), "ab"[row % 2]] for row in range(150)]
    write_table("noise.csv", [[*(f"x{at}" for at in range(80)), "label"], *rows])
    result = json.loads(command("train", "noise.csv", "--epochs", "30", "--json").out)
    assert models.load(result["out"]).history.epochs[-1].accuracy > 0.99
    assert result["accuracy"] < 0.8


def test_the_test_file_is_scored_and_not_trained_on(train, clusters, training_calls):
    clusters("swapped.csv", names=("ash", "cedar", "birch"), counts=(6, 2, 2), seed=1)
    result = json.loads(train(clusters(), "--test", "swapped.csv", "--json").out)
    assert (result["accuracy"], result["rows"], len(training_calls[0][0])) == (0.6, 10, 100)


def test_every_setting_reaches_the_model(command, clusters):
    line = "--hidden 7,5 --activation tanh --initialisation he --optimiser momentum --rate 0.03"
    line += " --batch 9 --epochs 3 --penalty 0.001 --validation 0.25 --patience 2 --seed 4"
    assert command("train", *line.split(), clusters(), "--out", "m").status == 0
    assert models.load("m").settings == models.Settings(
        "mlp", (7, 5), None, "tanh", "he", "momentum", 0.03, 9, 3, 0.001, 0.25, 2, False, 4
    )


def test_only_a_named_file_is_replaced(train, clusters):
    first = Path("clusters-softmax.safetensors")
    assert f"Saved {first}" in train(clusters()).out
    before = first.read_bytes()
    assert "Saved clusters-softmax-2.safetensors" in train("clusters.csv", "--seed", "1").out
    assert first.read_bytes() == before
    assert train("clusters.csv", "--seed", "2", "--out", first).status == 0
    assert models.load(first).settings.seed == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--out nowhere/m", "there is no folder"),
        ("--report nowhere/r.html", "there is no folder"),
        ("--out .", "not the folder"),
        ("--out new/", "not the folder"),
        ("--out ./clusters.csv", "would overwrite"),
        ("--report clusters.csv", "would overwrite"),
        ("--out m --report m", "would overwrite"),
        (f"--out {'m' * 250}", "cannot write"),
        ("--test missing.csv", "missing.csv"),
        ("--label colour", "colour"),
        ("--hidden 3", "no hidden layer"),
        ("--hidden many", "expected sizes"),
        ("--epochs 0", "epochs must be"),
        ("--model tree", "invalid choice"),
        ("--verbose", "unrecognized arguments"),
    ],
)
def test_a_mistake_gets_one_line_before_training(train, clusters, training_calls, line, cause):
    status, out, err = train(clusters(), *line.split())
    assert status in (1, 2)
    assert (out, err.count("\n"), training_calls) == ("", 1, [])
    assert cause in err
    assert os.listdir() == ["clusters.csv"]


@pytest.mark.parametrize("option", ["--out", "--report"])
def test_a_file_is_replaced_only_by_one_of_its_kind(train, clusters, option):
    before = Path(clusters()).read_bytes()
    status, _, err = train(option, "clusters.csv")
    assert (status, Path("clusters.csv").read_bytes()) == (1, before)
    assert "clusters.csv exists but is no" in err
    assert [train("clusters.csv", option, "twice").status for _ in range(2)] == [0, 0]


def test_a_diverged_run_leaves_the_old_file(command, clusters):
    OLD.write_text("old")
    status, _, err = command("train", clusters(), f"--out={OLD}", "--optimizer=sgd", "--rate=1e30")
    assert (status, OLD.read_text()) == (1, "old")
    assert "rate" in err.splitlines()[-1]
    assert sorted(os.listdir()) == ["clusters.csv", OLD.name]


def test_a_useless_model_is_saved_beside_the_old_file(train, clusters):
    OLD.write_text("old")
    clusters("swapped.csv", names=("birch", "cedar", "ash"))
    status, _, err = train(clusters(), "--test", "swapped.csv", "--out", OLD)
    assert (status, OLD.read_text()) == (1, "old")
    assert "no better than the baseline" in err
    assert models.load(BESIDE).classes == ("ash", "birch", "cedar")


@posix_only
@pytest.mark.parametrize("is_taken", [False, True])
def test_ctrl_c_keeps_the_best_model(start, clusters, is_taken):
    if is_taken:
        OLD.write_text("old")
    process = start("train", clusters(), "--epochs", "10000000", "--out", OLD, "--json")
    next(line for line in process.stderr if line.startswith("epoch 1/"))
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    result = json.loads(out)
    assert (process.returncode, result["out"]) == (130, BESIDE if is_taken else OLD.name)
    assert models.load(result["out"]).history.ending == "interrupted"
    assert "Traceback" not in err
    assert not is_taken or OLD.read_text() == "old"


def test_a_pipe_gets_plain_lines(train, clusters):
    _, out, err = train(clusters(names=("\x1b[2Jash", "birch", "cedar")), "--epochs", "100")
    assert all(line.isprintable() for line in (out + err).split("\n"))
    assert len(err.splitlines()) == 21
    assert r"\x1b[2Jash" in out


@posix_only
def test_a_terminal_gets_a_bar(start, clusters):
    screen, terminal = os.openpty()
    process = start("train", clusters(), "--epochs", "2", "--json", stderr=terminal)
    assert json.loads(process.communicate()[0])["epochs"] == 2
    assert b"\r  0% |" in os.read(screen, 2**16)
    os.close(screen)
    os.close(terminal)


def test_the_other_commands_load_nothing_of_these():
    code = "import sys, tailrace.cli; print([m for m in sys.modules if 'tailrace.' in m])"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded == "['tailrace.cli.placement', 'tailrace.cli']\n"
