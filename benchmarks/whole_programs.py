"""Time scripts from start to exit, on tailrace and on TensorFlow 1.15, and their peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tailrace import datasets

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))


def run(command, folder):
    """Its seconds, its peak megabytes and its last line."""
    environment = {**os.environ, "TAILRACE_CACHE": str(Path(folder, "cache"))}
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        output = process.stdout.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(output)
    return time.perf_counter() - start, usage.ru_maxrss >> 10, output.splitlines()[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", type=Path, default=PROGRAMS)
    parser.add_argument("--tf1", required=True, help="a Python that has TensorFlow 1.15")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for script in map(Path.resolve, args.scripts):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "MNIST_data").symlink_to(Path(datasets.__file__).with_name("mnist_files"))
            commands = [sys.executable, "-m", "tailrace", "run", script], [args.tf1, script]
            cold = run(commands[0], folder)
            turns = [[run(command, folder) for command in commands] for _ in range(args.rounds)]
        ours, theirs = map(min, zip(*turns, strict=True))
        print(
            f"{script.name}: {theirs[0] / ours[0]:.1f}x ({ours[0]:.2f} s against {theirs[0]:.2f}),"
            f" {theirs[0] / cold[0]:.1f}x with an empty cache; {ours[1]} MB against {theirs[1]};"
            f" {ours[2]!r} against {theirs[2]!r}",
            flush=True,
        )


if __name__ == "__main__":
    main()
