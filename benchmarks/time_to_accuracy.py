"""Seconds from MNIST's arrays in memory to a model that gets 97% of the test digits right.

    python benchmarks/time_to_accuracy.py --peers PYTHON [--tune] [CONTENDER ...]

PYTHON is an interpreter that has scikit-learn, JAX and PyTorch. Every contender gets the same
float32 arrays, and trains one hidden layer with Adam at a rate that rises briefly and then falls.
Its recipe is the quickest, of one grid for all, to reach the goal on held-back training rows with
each of three seeds; `--tune` searches again. Each timed run is a new process. The clock covers
building, compiling and training, but neither imports nor scoring. Those that can keep compiled
code on disk do so, and their first run, which starts with none, is shown apart.
"""

import argparse
import gc
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np

GOAL = 0.97
HELD_BACK = 10_000
WARM_UP = 0.05
GRID = {"hidden": (64, 128, 256), "batch": (64, 128, 256, 512), "rate": (0.006, 0.015)}
MOST_EPOCHS = 4


class Recipe(NamedTuple):
    hidden: int
    batch: int
    rate: float
    epochs: int


RECIPES = {
    "tailrace": Recipe(128, 64, 0.015, 1),
    "jax": Recipe(128, 64, 0.015, 1),
    "pytorch": Recipe(64, 128, 0.015, 2),
    "scikit-learn": Recipe(64, 128, 0.015, 2),
    # Only the epochs count here: the fewest after which the defaults reach the goal.
    "scikit-learn-defaults": Recipe(100, 200, 0.001, 7),
}


def plan(rows, recipe, seed):
    """The rows of each step, and its rate."""
    random, whole = np.random.default_rng(seed), rows // recipe.batch * recipe.batch
    order = np.concatenate([random.permutation(rows)[:whole] for _ in range(recipe.epochs)])
    batches = order.reshape(-1, recipe.batch)
    moments = (np.arange(len(batches)) + 0.5) / len(batches)
    return batches, recipe.rate * np.minimum(moments / WARM_UP, (1 - moments) / (1 - WARM_UP))


# Each contender imports its library, and gives a function that trains and returns a predictor.


def with_tailrace(cache):
    os.environ["TAILRACE_CACHE"] = cache
    import tailrace.executors.native.regions  # noqa: F401 (the first hot step would import it)
    from tailrace.models import MLPClassifier

    def fit(x, y, recipe, seed):
        return MLPClassifier(**recipe._asdict(), validation=0, random_state=seed).fit(x, y).predict

    return fit


def with_jax(cache):
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    def scores(weights, x):
        return jax.nn.relu(x @ weights[0] + weights[1]) @ weights[2] + weights[3]

    def loss(weights, x, y):
        return -jnp.mean(jnp.sum(jax.nn.one_hot(y, 10) * jax.nn.log_softmax(scores(weights, x)), 1))

    def run(weights, x, y, batches, rates):
        def step(state, given):
            (weights, means, squares), (rows, rate) = state, given
            grads = jax.grad(loss)(weights, x[rows], y[rows])
            means = [0.9 * m + 0.1 * g for m, g in zip(means, grads, strict=True)]
            squares = [0.999 * s + 0.001 * g * g for s, g in zip(squares, grads, strict=True)]
            parts = zip(weights, means, squares, strict=True)
            return ([w - rate * m / (jnp.sqrt(s) + 1e-8) for w, m, s in parts], means, squares), 0

        zeros = [jnp.zeros_like(w) for w in weights]
        return jax.lax.scan(step, (weights, zeros, zeros), (batches, rates))[0][0]

    def fit(x, y, recipe, seed):
        random, weights = np.random.default_rng(seed), []
        for shape in itertools.pairwise([x.shape[1], recipe.hidden, 10]):
            limit = np.sqrt(6 / sum(shape))
            weights += [random.uniform(-limit, limit, shape), np.zeros(shape[1])]
        batches, rates = plan(len(x), recipe, seed)
        steps = np.arange(1, len(rates) + 1)
        rates *= np.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
        weights = jax.block_until_ready(jax.jit(run)(weights, x, y, batches, rates))
        return lambda x: np.asarray(scores(weights, x)).argmax(1)

    jnp.zeros(1).block_until_ready()  # Starting the backend counts as importing.
    return fit


def with_pytorch(cache):
    import torch
    from torch import nn

    torch.set_flush_denormal(True)
    torch.optim.Adam([torch.zeros(1)])  # The first optimiser imports much more.

    def fit(x, y, recipe, seed):
        torch.manual_seed(seed)
        hidden = recipe.hidden
        network = nn.Sequential(nn.Linear(x.shape[1], hidden), nn.ReLU(), nn.Linear(hidden, 10))
        optimizer = torch.optim.Adam(network.parameters(), fused=True)
        x, y = torch.from_numpy(x), torch.from_numpy(y)
        batches, rates = plan(len(x), recipe, seed)
        for rows, rate in zip(torch.from_numpy(batches), rates.tolist(), strict=True):
            optimizer.param_groups[0]["lr"] = rate
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(x.index_select(0, rows)), y[rows]).backward()
            optimizer.step()
        return lambda x: network(torch.from_numpy(x)).argmax(1).numpy()

    return fit


def with_scikit_learn(cache):
    from sklearn import set_config
    from sklearn.neural_network import MLPClassifier

    set_config(assume_finite=True)

    def fit(x, y, recipe, seed):
        network = MLPClassifier(
            (recipe.hidden,), batch_size=recipe.batch, shuffle=False, random_state=seed
        )
        batches, rates = plan(len(x), recipe, seed)
        # It has no schedule for Adam, so the rate is set from outside, twenty times in all.
        for part in np.array_split(np.arange(len(rates)), 20):
            owner = getattr(network, "_optimizer", network)
            owner.learning_rate_init = float(rates[part].mean())
            rows = batches[part].ravel()
            network.partial_fit(x[rows], y[rows], classes=np.arange(10))
        return network.predict

    return fit


def with_scikit_learn_defaults(cache):
    import warnings

    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore", ConvergenceWarning)

    def fit(x, y, recipe, seed):
        return MLPClassifier(max_iter=recipe.epochs, random_state=seed).fit(x, y).predict

    return fit


CONTENDERS = {
    "tailrace": with_tailrace,
    "jax": with_jax,
    "pytorch": with_pytorch,
    "scikit-learn": with_scikit_learn,
    "scikit-learn-defaults": with_scikit_learn_defaults,
}


def measure(fit, training, scoring, recipe, seed):
    gc.collect()  # What importing left behind is not for the clock.
    start = time.perf_counter()
    predict = fit(*training, recipe, seed)
    seconds = time.perf_counter() - start
    return seconds, float(np.mean(predict(scoring[0]) == scoring[1]))


def tune(fit, x, y, candidates):
    """Each candidate gets more epochs until it reaches the goal or is slower than the best."""
    training, held = (x[:-HELD_BACK], y[:-HELD_BACK]), (x[-HELD_BACK:], y[-HELD_BACK:])
    best, best_seconds = None, float("inf")
    for recipes in candidates:
        for recipe in recipes:
            times = []
            for seed in range(3):
                seconds, accuracy = measure(fit, training, held, recipe, seed)
                times.append(seconds)
                # The first run may have compiled, so only the second can show it to be too slow.
                if accuracy < GOAL or (seed and min(times) > best_seconds):
                    break
            if accuracy >= GOAL:
                if min(times) < best_seconds:
                    best, best_seconds = recipe, min(times)
                break
    return best


def candidates_for(name):
    if name == "scikit-learn-defaults":
        return [[RECIPES[name]._replace(epochs=epochs) for epochs in range(1, 20)]]
    grid = itertools.product(*GRID.values())
    return [[Recipe(*point, epochs) for epochs in range(1, MOST_EPOCHS + 1)] for point in grid]


def work(name, folder, recipe, seed):
    """In a process of its own: times a recipe, or finds one if there is none."""
    fit = CONTENDERS[name](os.path.join(folder, f"{name}-{'timing' if recipe else 'tuning'}"))
    x, y, *test = np.load(os.path.join(folder, "mnist.npz")).values()
    if recipe is None:
        return tune(fit, x, y, candidates_for(name))
    return measure(fit, (x, y), test, Recipe(*recipe), seed)


def write_arrays(folder):
    from tailrace.datasets import mnist

    arrays = []
    for split in ("train", "test"):
        images, labels = mnist.read_split(mnist.shipped_files(), split)
        arrays += [images.reshape(len(images), -1) / np.float32(255), labels.astype(np.int64)]
    np.savez(os.path.join(folder, "mnist.npz"), *arrays)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CONTENDER", help=", ".join(CONTENDERS))
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--tune", action="store_true", help="search for the recipes again")
    parser.add_argument("--runs", type=int, default=5, help="after the first, each with a new seed")
    parser.add_argument("--work", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        return print(json.dumps(work(*options.work)))
    if unknown := set(options.names) - set(CONTENDERS):
        parser.error(f"there is no contender {', '.join(sorted(unknown))}")

    def ask(name, *task):
        python = sys.executable if name == "tailrace" else options.peers
        command = [python, __file__, "--work", json.dumps([name, *task])]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    print(f"{'':22} {'first s':>8} {'median s':>9} {'test accuracy':>16}  recipe")
    with tempfile.TemporaryDirectory() as folder:
        write_arrays(folder)
        for name in options.names or CONTENDERS:
            recipe = Recipe(*ask(name, folder, None, None)) if options.tune else RECIPES[name]
            runs = [ask(name, folder, recipe, seed) for seed in range(options.runs + 1)]
            (first, *later), accuracies = zip(*runs, strict=True)
            span = f"{min(accuracies):.2%} to {max(accuracies):.2%}"
            missed = "" if statistics.median(accuracies) >= GOAL else "  MISSED THE GOAL"
            print(
                f"{name:22} {first:8.3f} {statistics.median(later):9.3f} {span}  {recipe}{missed}"
            )


if __name__ == "__main__":
    main()
