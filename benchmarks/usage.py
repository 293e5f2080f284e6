"""Time the other ways in which programs call a step, and what it costs the rest of the machine."""

import itertools
import subprocess
import sys
import time

import numpy as np
from networks import steady_seconds

import tailrace.v1 as tf

x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
scores = tf.layers.dense(tf.layers.dense(x, 128, tf.nn.relu), 10)
loss = tf.losses.softmax_cross_entropy(y, scores)
step = tf.train.GradientDescentOptimizer(0.001).minimize(loss)
session = tf.Session()
session.run(tf.global_variables_initializer())
random = np.random.default_rng(0)
inputs, targets = (
    random.random((200, 784), "f4"),
    np.eye(10, dtype="f4")[random.integers(0, 10, 200)],
)


def runner(fetches, *feeds):
    def train(steps):
        for feed in itertools.islice(itertools.cycle(feeds), steps):
            session.run(fetches, feed)

    return train


def batch(rows=slice(100), dtype="f4"):
    return {x: inputs.astype(dtype)[rows], y: targets.astype(dtype)[rows]}


def seconds(*commands):
    """To run the commands at the same time."""
    start = time.perf_counter()
    for process in [subprocess.Popen([sys.executable, *command]) for command in commands]:
        assert process.wait() == 0
    return time.perf_counter() - start


def main():
    ways = {
        "a step of 784-128-10 on 100 rows": runner(step, batch()),
        "with the loss fetched": runner([step, loss], batch()),
        "fed float64": runner(step, batch(dtype="f8")),
        "fed every other row": runner(step, batch(slice(None, None, 2))),
        "50 to 150 rows, changing at every call": runner(
            step, *(batch(slice(n)) for n in range(50, 151))
        ),
        "predicting one row": runner(scores, {x: inputs[:1]}),
        "a run that does nothing": runner(tf.no_op(), {}),
    }
    for name, train in ways.items():
        print(f"{steady_seconds(train, 1) * 1e6:8.1f} us  {name}")

    runner(step, batch())(100)
    start = time.process_time()
    time.sleep(1)
    print(f"{(time.process_time() - start) * 1e3:8.1f} ms  of processor time in an idle second")

    copy = [__file__, "--train"]
    apart, together = (min(seconds(*[copy] * count) for _ in range(3)) for count in (1, 2))
    print(f"{together / (2 * apart):8.2f} x   two copies at once, against one after the other")

    numpy, both = (
        min(seconds(["-c", f"import {names}"]) for _ in range(20))
        for names in ("numpy", "tailrace.v1")
    )
    print(f"{(both - numpy) * 1e3:8.1f} ms  to import tailrace.v1, beyond NumPy")


if __name__ == "__main__":
    runner(step, batch())(20_000) if "--train" in sys.argv else main()
