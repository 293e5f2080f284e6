"""Runs random scripts on tailrace and on the real TensorFlow 1.15, and lists where they differ.

    python tests/v1/compared/compare.py PYTHON_OF_1_15 2000 --seed 1

Values, dtypes, static shapes, gradients and variables after training are compared. `--show` runs
the script of that number alone, and prints it.
"""

import argparse
import contextlib
import hashlib
import pickle
import random
import re
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import outcomes
from expressions import MAKERS, OPTIMIZERS
from verdicts import verdicts

import tailrace.v1 as tf

DTYPES = ["float32"] * 9 + ["float64"] * 3 + ["int32"] * 3 + ["int64", "float16", "uint8", "bool"]
ODD_FLOATS = [0.0, -0.0, 1, -1, 0.5, 2.5, 30, -30, 100, -100, 1e20, np.inf, -np.inf, np.nan]


class Value:
    def __init__(self, name, array):
        self.name, self.shape, self.rank, self.dtype = name, array.shape, array.ndim, array.dtype

    def __str__(self):
        return self.name


class Writer:
    """Writes a script, and runs each line on tailrace to learn the shape that the next one gets."""

    def __init__(self, seed, number):
        self.random, self.arrays = (
            random.Random(f"{seed} {number}"),
            np.random.default_rng([seed, number]),
        )
        self.numbers = self.pick(["real", "real", "halves", "odd"])
        self.leaves, self.lines, self.run = {}, [], outcomes.Run(tf)
        self.values = [self.new(self.dims(4), self.pick(DTYPES))]
        for _ in range(self.pick(range(2, 7))):
            if not self.add_line():
                break
        used = {name for *_, names in self.lines for name in names}
        leaves = {name: leaf for name, leaf in self.leaves.items() if name in used}
        trains = any(kind == "variable" for kind, *_ in leaves.values())
        optimizer = f"tf.train.{self.pick(OPTIMIZERS)}" if trains else None
        self.script = {"leaves": leaves, "lines": self.lines, "optimizer": optimizer}

    def add_line(self):
        x = self.pick([self.values[-1], *self.values[-2:]])
        makers = [
            make for kinds, ranks, make in MAKERS if x.dtype.kind in kinds and x.rank in ranks
        ]
        name, expression = f"y{len(self.lines)}", self.pick(makers)(self, x)
        self.lines.append((name, expression, sorted(set(re.findall(r"\b[xy]\d+\b", expression)))))
        self.run.add_line(name, expression)
        array = self.run.fetched({name: self.run.names[name]})[name]
        if isinstance(array, dict) or array.size > 2000 or array.ndim > 5:
            return False
        self.values.append(Value(name, array))
        return True

    def pick(self, options):
        return self.random.choice(options)

    def flag(self):
        return self.pick([False, True])

    def dim(self):
        return self.pick([1, 2, 3, 4, 5] * 4 + [17, 0])

    def dims(self, most=2):
        return [
            self.dim() for _ in range(self.pick([0, *range(1, most + 1), *range(1, most + 1), 2]))
        ]

    def axis(self, x):
        return self.pick(range(-x.rank, x.rank))

    def axes(self, x):
        some = self.random.sample(range(x.rank), self.pick(range(x.rank + 1)))
        return self.pick([None, some, self.axis(x) if x.rank else None])

    def leaf(self, array, kind=None):
        kinds = ["placeholder"] * 3 + ["constant"] + ["variable"] * 2 * (array.dtype.kind == "f")
        static = [self.pick([n, n, None]) for n in array.shape]
        name = f"x{len(self.leaves)}"
        self.leaves[name] = [kind or self.pick(kinds), self.pick([static] * 9 + [None]), array]
        self.run.add_leaf(name, *self.leaves[name])
        return Value(name, array)

    def new(self, shape, dtype, kind=None):
        dtype, normal = np.dtype(dtype), self.arrays.standard_normal(shape)
        if dtype.kind != "f":
            normal = normal > 0 if dtype.kind == "b" else np.floor(normal * 4)
            return self.leaf(np.array(np.abs(normal) if dtype.kind == "u" else normal, dtype), kind)
        array = np.array(np.rint(normal * 2) / 2 if self.numbers == "halves" else normal, dtype)
        if self.numbers == "odd":
            chosen = self.arrays.random(shape) < self.pick([0, 0.1, 0.5])
            array[chosen] = self.arrays.choice(ODD_FLOATS, np.sum(chosen))
        return self.leaf(array, kind)

    def like(self, x):
        alike = [y for y in self.values if (y.shape, y.dtype) == (x.shape, x.dtype) and y is not x]
        return self.pick(alike) if alike and self.flag() else self.new(x.shape, x.dtype)

    def beside(self, x):
        shape = [self.pick([n, n, 1]) for n in x.shape[self.pick(range(x.rank + 1)) :]]
        return self.new(shape, x.dtype) if self.flag() else self.like(x)

    def indices(self, shape, limit):
        """Now and then one is out of range."""
        end = max(limit, 1) + (self.random.random() < 0.05)
        return self.leaf(
            np.array(self.arrays.integers(end, size=shape), self.pick(["i4", "i4", "i8"]))
        )


class Oracle:
    """TensorFlow in a process of its own, which is started again if a script aborts it."""

    def __init__(self, python, folder):
        self.command, self.process, self.folder = [python, outcomes.__file__], None, folder

    def __call__(self, script):
        question = outcomes.packed(script)
        if self.folder is None:
            return outcomes.unpacked(self.ask(question))
        path = self.folder / hashlib.sha256(repr(question).encode()).hexdigest()
        if not path.exists():
            self.folder.mkdir(exist_ok=True)
            path.write_bytes(pickle.dumps(self.ask(question)))
        return outcomes.unpacked(pickle.loads(path.read_bytes()))

    def ask(self, question):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = self.process or subprocess.Popen(self.command, **pipes)
        try:
            pickle.dump(question, self.process.stdin, protocol=4)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except EOFError:
            if self.close() > 0:
                sys.exit(f"{' '.join(self.command)} failed")
            return None

    def close(self):
        process, self.process = self.process, None
        if process:
            process.communicate()
            return process.returncode


def show(script, *answers):
    with np.printoptions(threshold=60, linewidth=150):
        for name, (kind, shape, array) in script["leaves"].items():
            print(name, kind, shape, array.dtype, array.shape, array.ravel())
        print(
            *(f"{name} = {text}" for name, text, _ in script["lines"]),
            script["optimizer"],
            sep="\n",
        )
        for key in answers[0]:
            print(key, *(repr(x.get(key)) for x in answers), sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python")
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--answers", type=Path, help="a folder that keeps 1.15's, for a second run")
    parser.add_argument("--show", action="store_true")
    options, counts = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")
    with contextlib.closing(Oracle(options.python, options.answers)) as oracle:
        for number in [options.count] if options.show else range(options.count):
            script = Writer(options.seed, number).script
            if (theirs := oracle(script)) is None:
                counts["aborts TensorFlow"] += 1
                continue
            run, wanted = outcomes.started(tf, script)
            ours = outcomes.outcome(script, run, wanted)
            if options.show:
                show(script, ours, theirs)
            for verdict, detail in verdicts(script, run, wanted, ours, theirs):
                counts[verdict] += 1
                if verdict == "differs":
                    print(f"script {number}: {detail}", flush=True)
    for verdict, count in sorted(counts.items()):
        print(f"{count:7,} {verdict}")
    return counts["differs"] > 0


if __name__ == "__main__":
    sys.exit(main())
