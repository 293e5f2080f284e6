"""A model whose state shows whether a step was whole, and ways to run things that may hang."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np

import tailrace.v1 as tf

PATIENCE = 120  # Seconds after which something has hung, even on a crowded machine.


class Model:
    """A network that is large enough for threads, and a count of its steps."""

    def __init__(self, rows=600, width=128, depth=1):
        random = np.random.default_rng(0)
        with tf.Graph().as_default():
            self.x = hidden = tf.placeholder(tf.float32, [None, width])
            for _ in range(depth):
                start = random.standard_normal((width, width), np.float32) * width**-0.5
                hidden = tf.tanh(hidden @ tf.Variable(start))
            self.loss, self.steps = tf.reduce_mean(hidden**2), tf.Variable(0)
            self.train = tf.train.GradientDescentOptimizer(0.5).minimize(self.loss, self.steps)
            self.variables, self.session = tf.global_variables(), tf.Session()
            self.session.run(tf.global_variables_initializer())
        self.feeds = {self.x: random.random((rows, width), np.float32)}

    def step(self, count=1):
        for _ in range(count):
            self.session.run(self.train, self.feeds)
        return self

    def state(self):
        return [value.tobytes() for value in self.session.run(self.variables)]


def together(*jobs):
    """Each job's result or exception, from a thread of its own."""
    results = [None] * len(jobs)

    def work(number):
        try:
            results[number] = jobs[number]()
        except Exception as error:
            results[number] = error

    threads = [threading.Thread(target=work, args=[i], daemon=True) for i in range(len(jobs))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(PATIENCE)
        assert not thread.is_alive(), results
    return results


def run_script(text):
    """In a process of its own, which can import this module."""
    options = {"capture_output": True, "text": True, "timeout": PATIENCE}
    return subprocess.run([sys.executable, "-c", text], cwd=Path(__file__).parent, **options)
