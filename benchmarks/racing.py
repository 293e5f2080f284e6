"""Times engines side by side, each in a process that reads a case a line, as JSON, and answers.

It keeps to Python 3.7, so that TensorFlow 1.15 can run the workers' half.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

NEAR_PEAK = 0.45  # A peer that is above this share of the peak leaves no room to be twice as fast.


class Worker:
    """An engine in a process of its own, so that its threads and imports touch no other."""

    def __init__(self, *command, **settings):
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        environment = {"TF_CPP_MIN_LOG_LEVEL": "3", **settings, **os.environ}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        self.process = subprocess.Popen(command, text=True, env=environment, **pipes)

    def measure(self, case):
        time.sleep(0.15)  # Lets the last engine's threads stop spinning.
        print(json.dumps(case), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            self.errors.seek(0)
            sys.exit(self.errors.read())
        return json.loads(answer)


def has(python, engine):
    probe = f"import importlib.util as u; exit(not u.find_spec({engine.split('-')[0]!r}))"
    return subprocess.run([python, "-c", probe]).returncode == 0


def race(workers, case, rounds):
    """Each engine's answer with the fewest seconds. They take turns, because speed drifts."""
    laps = [{name: each.measure(case) for name, each in workers.items()} for _ in range(rounds)]
    return {
        name: min((lap[name] for lap in laps), key=lambda answer: answer["seconds"])
        for name in workers
    }


# The workers' half.


def serve(measure):
    for line in sys.stdin:
        print(json.dumps(measure(json.loads(line))), flush=True)


def import_tensorflow(xla):
    if xla:
        os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
    import tensorflow.compat.v1 as tf

    return tf


def seconds_each(train, steps):
    start = time.perf_counter()
    train(steps)
    return (time.perf_counter() - start) / steps


def steady_seconds(train, seconds):
    """The median of five timings, after as long again to compile and warm up."""
    steps, warm = 1, time.perf_counter() + seconds
    for _ in range(4):
        steps = max(1, min(10 * steps, int(seconds / 5 / seconds_each(train, steps))))
    while time.perf_counter() < warm:
        steps = max(1, int(seconds / 5 / seconds_each(train, steps)))
    return statistics.median(seconds_each(train, steps) for _ in range(5))
