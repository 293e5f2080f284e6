import subprocess
import sys

import pytest

HEAVY = {"sklearn", "scipy", "PIL", "llvmlite", "jinja2", "onnx", "jax", "tqdm", "tensorboard"}


@pytest.mark.parametrize(
    ("line", "also"),
    [
        ("--help", {"numpy"}),
        ("train clusters.csv --epochs 1 --executor interpreter", set()),
        ("predict model clusters.csv", set()),
        ("evaluate model clusters.csv", set()),
        ("inspect model", set()),
    ],
)
def test_a_command_imports_only_what_it_needs(train, clusters, line, also, monkeypatch):
    train(clusters(), "--out", "model")
    monkeypatch.setenv("TAILRACE_EXECUTOR", "native" if "--executor" in line else "auto")
    command = [sys.executable, "-X", "importtime", "-m", "tailrace", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {entry.rpartition(" ")[2] for entry in log.splitlines()}
    assert "tailrace.cli" in imported
    assert not imported & (HEAVY | also)
