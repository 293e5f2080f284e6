"""Wrote the files beside it. They stand for what users have stored, so never write them again."""

import json
from pathlib import Path

import numpy as np

from tailrace.datasets.dataset import Layout
from tailrace.models import Settings, save, train

FOLDER = Path(__file__).parent
RANDOM = np.random.default_rng(0)


def record(name, rows, settings, layout):
    model = train(rows, np.arange(len(rows)) % 3, ["ash", "elm", "oak"], settings, layout=layout)
    with open(FOLDER / f"{name}.json", "x") as file:
        answers = model.probabilities(rows[:3].astype(float))
        json.dump({"rows": rows[:3].tolist(), "probabilities": answers.tolist()}, file)
    save(model, FOLDER / f"{name}.safetensors")


if __name__ == "__main__":
    table = np.column_stack([RANDOM.normal(5, 9, 30), np.arange(30) % 2, RANDOM.random(30)])
    table[1, 0] = table[2, 1] = np.nan
    columns = Layout(3, ("height", "soil", "shade"), {1: ("clay", "sand", "peat")})
    record("softmax", table, Settings("softmax", epochs=3, rate=0.1), columns)
    record("mlp", table, Settings(hidden=(4, 3), activation="tanh", epochs=3), columns)
    pictures = RANDOM.integers(0, 256, (30, 13 * 14), np.uint8)
    settings = Settings("cnn", channels=(3, 4), hidden=(6,), epochs=1)
    record("cnn", pictures, settings, Layout(13 * 14, picture_shape=(13, 14, 1)))
