import csv
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from tailrace import cli

CENTRES = [(0, 0), (10, 0), (0, 10)]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `tailrace` in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tailrace", *map(str, arguments)])
        try:
            status = cli.main()
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def start():
    """Starts `tailrace` in a process of its own."""
    processes = []

    def run(*arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        line = [sys.executable, "-m", "tailrace", *map(str, arguments)]
        processes.append(subprocess.Popen(line, text=True, **streams))
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def write_table():
    def write(path, rows):
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path

    return write


@pytest.fixture
def clusters(write_table):
    """Writes a table of three clusters that lie far apart, sorted by class."""

    def write(path="clusters.csv", names=("ash", "birch", "cedar"), counts=(50, 30, 20), seed=0):
        random = np.random.default_rng(seed)
        rows = [
            [*random.normal(centre).round(4), name]
            for centre, name, count in zip(CENTRES, names, counts, strict=True)
            for _ in range(count)
        ]
        return write_table(path, [["x", "y", "label"], *rows])

    return write


@pytest.fixture
def train(command):
    """Trains a small model for a few steps."""
    quickly = ["--model", "softmax", "--epochs", "10", "--rate", "0.2"]
    return lambda *arguments: command("train", *quickly, *arguments)


@pytest.fixture(scope="session")
def digit_model(start, tmp_path_factory):
    """The file that `tailrace train` makes of MNIST in one epoch."""
    folder = tmp_path_factory.mktemp("digits")
    process = start("train", "--epochs=1", "--hidden=48", "--report=report.html", cwd=folder)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "on 10,000 test rows" in out
    return folder / "mnist-mlp.safetensors"
