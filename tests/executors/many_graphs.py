"""Holds many random graphs to every property, and prints counts.

    python tests/executors/many_graphs.py 20000 --seed 1 --log graphs.jsonl

Each graph adds a line to the log, so the same command goes on from where it stopped. A graph that
crashes or hangs counts as failed. `--show` runs the graph of that number alone, and prints it.
"""

import argparse
import faulthandler
import json
import random
import subprocess
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
from graph_properties import check_executors, check_gradients, check_rewrites
from random_graphs import Graph

LONGEST_SECONDS = 120
SMOOTH_EVERY = 4  # One graph in so many is smooth, and is differentiated too.


def graph_of(seed, number):
    return Graph(random.Random(f"{seed} {number}"), is_smooth=number % SMOOTH_EVERY == 0)


def check(graph):
    with np.errstate(all="ignore"):
        counts = check_executors(graph) + check_rewrites(graph)
        return counts + check_gradients(graph) if graph.is_smooth else counts


def record(log, **outcome):
    with log.open("a") as file:
        file.write(json.dumps(outcome, default=int) + "\n")


def outcomes(log):
    return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []


def work(log, seed, count):
    for number in range(len(outcomes(log)), count):
        faulthandler.dump_traceback_later(LONGEST_SECONDS, exit=True)
        start, counts, fault = time.process_time(), {}, None
        try:
            counts = check(graph_of(seed, number))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # Those of pytest are not Exceptions.
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{type(error).__name__} in {place.name}: {error}"[:200]
        record(log, seed=seed, counts=counts, fault=fault, seconds=time.process_time() - start)


def report(done):
    faults = {number: x["fault"] for number, x in enumerate(done) if x["fault"]}
    for number, fault in faults.items():
        print(f"graph {number}: {fault}")
    for name, count in sorted(sum((Counter(x["counts"]) for x in done), Counter()).items()):
        print(f"{count:9,} {name}")
    each = sum(x["seconds"] for x in done) / len(done)
    print(f"{len(done):,} graphs, {len(faults)} failed, {each * 1000:.0f} ms of CPU each")
    return bool(faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    log, seed, count = options.log, options.seed, options.count
    if options.show:
        print(graph := graph_of(seed, count), flush=True)
        return print(check(graph))
    if log is None or any(x["seed"] != seed for x in outcomes(log)):
        parser.error("needs a --log that is new, or of the same seed")
    if options.worker:
        return work(log, seed, count)
    while len(outcomes(log)) < count:
        if status := subprocess.call([sys.executable, *sys.argv, "--worker"]):
            record(log, seed=seed, counts={}, fault=f"ended with status {status}", seconds=0)
    return report(outcomes(log))


if __name__ == "__main__":
    sys.exit(main())
