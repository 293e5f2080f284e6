"""`tensorflow.models.rnn.ptb.reader`, the Penn Treebank reader that was there before 1.0."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from tailrace import v1
from tailrace.engine import Array


def ptb_raw_data(data_path: str) -> tuple[list[int], list[int], list[int], int]:
    """The three texts as word numbers, the commonest word first, and the vocabulary's size."""
    texts = []
    for part in "train", "valid", "test":
        with open(os.path.join(data_path, f"ptb.{part}.txt"), encoding="utf-8") as file:
            texts.append(file.read().replace("\n", "<eos>").split())
    counts = Counter(texts[0])
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    numbers = {word: number for number, word in enumerate(ranked)}
    train, valid, test = ([numbers[x] for x in text if x in numbers] for text in texts)
    return train, valid, test, len(numbers)


def _rows(raw_data: Any, batch_size: int, num_steps: int) -> tuple[Array, int]:
    """The text as so many long rows, and how many batches they make."""
    length = len(raw_data) // batch_size
    if length <= num_steps:
        raise ValueError(f"{len(raw_data)} words are too few for {batch_size} rows of {num_steps}")
    rows = np.array(raw_data[: batch_size * length], np.int32).reshape(batch_size, length)
    return rows, (length - 1) // num_steps


def ptb_iterator(raw_data: Any, batch_size: int, num_steps: int) -> Iterator[tuple[Array, Array]]:
    rows, count = _rows(raw_data, batch_size, num_steps)
    for start in range(0, count * num_steps, num_steps):
        yield rows[:, start:][:, :num_steps], rows[:, start + 1 :][:, :num_steps]


def ptb_producer(raw_data: Any, batch_size: int, num_steps: int, name: str | None = None) -> Any:
    """The same batches, for ever, from a queue."""
    rows, count = _rows(raw_data, batch_size, num_steps)
    with v1.name_scope(name, "PTBProducer"):
        start = v1.train.range_input_producer(count, shuffle=False).dequeue() * num_steps
        window = v1.slice(rows, [0, start], [batch_size, num_steps + 1])
        return window[:, :-1], window[:, 1:]
