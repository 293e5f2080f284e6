import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

EXAMPLES = Path(__file__).parent.parent / "examples"
# The range of each accuracy that a program prints, around what TensorFlow 1.15 gets.
ACCURACIES = {
    "softmax_minibatch": [(0.89, 0.93)],
    "softmax_fullbatch": [(0.90, 0.91)],
    "perceptron_blobs": [(0.98, 1)],
    "mlp_circles": [(0.98, 1)],
    "mlp_mnist": [(0.1, 0.6), (0.9, 0.96)],
}


@pytest.mark.parametrize("name", ACCURACIES)
def test_learns_and_draws(tmp_path, tmp_path_factory, name):
    command = [sys.executable, "-m", "tailrace", "run", EXAMPLES / f"{name}.py"]
    environment = os.environ | {"TAILRACE_CACHE": str(tmp_path_factory.getbasetemp() / "cache")}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    accuracies = map(float, re.findall(r"accuracy (\S+)", output))
    for accuracy, (lowest, highest) in zip(accuracies, ACCURACIES[name], strict=True):
        assert lowest <= accuracy <= highest
    assert os.listdir(tmp_path) == [f"{name}.png"]
    red, _, blue, _ = imread(tmp_path / f"{name}.png").T
    assert (red > blue + 0.2).mean() > 0.01
    assert (blue > red + 0.2).mean() > 0.01
