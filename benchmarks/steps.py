"""Time a training step of dense networks on tailrace and on its peers, side by side.

With no options it times the five tutorial networks. Peers that are not installed are left out.
"""

import argparse
import itertools
import math
import random
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from peak import peak_flops
from racing import NEAR_PEAK, Worker, has, race

from tailrace.datasets.mnist import read_split, shipped_files

WORKER = Path(__file__).with_name("networks.py")
PEERS = ["numpy", "jax", "jax-loop", "torch", "tensorflow", "tensorflow-xla"]
SHORTEST_LOOPED = 10e-6  # Below this, a step is all dispatch, which a loop inside JAX leaves out.


def tutorial_cases(folder):
    images, (pixels, _) = str(Path(folder, "images.npy")), read_split(shipped_files(), "train")
    np.save(images, pixels[:20_000].reshape(-1, 784) / np.float32(255))
    digits, whole = {"images": images}, {"full_batch": True}
    return {
        "softmax, minibatch": {"widths": [784, 10], "batch": 100, **digits},
        "softmax, full batch": {"widths": [784, 10], "batch": 5500, **digits, **whole},
        "perceptron": {"widths": [2, 1], "batch": 5000, **whole},
        "2-50-50-1": {"widths": [2, 50, 50, 1], "batch": 5000, **whole},
        "784-500-10": {"widths": [784, 500, 10], "batch": 100, **digits},
    }.items()


def random_cases(count, seed):
    """Batches are drawn evenly in their logarithm, and widths half so and half evenly."""
    draw = random.Random(seed)

    def spread(highest):
        return int((highest + 1) ** draw.random())

    for _ in range(count):
        widths = [
            draw.choice([spread(2048), draw.randint(1, 2048)]) for _ in range(draw.randint(2, 6))
        ]
        case = {
            "widths": widths,
            "batch": spread(20_000),
            "density": draw.choice([1, 1, 0.2, 0.02]),
        }
        case["activation"] = draw.choice(["relu", "sigmoid", "tanh"])
        yield "{batch} x {widths} {activation}, density {density}".format(**case), case


def dense_flops(case):
    """Three products a layer, but the inputs need no gradient."""
    sizes = [n * m for n, m in itertools.pairwise(case["widths"])]
    return 2 * case["batch"] * (3 * sum(sizes) - sizes[0])


def best_times(workers, case, rounds):
    results = race(workers, case, rounds)
    for name, result in results.items():
        if not math.isclose(result["moved"], results["numpy"]["moved"], rel_tol=0.02, abs_tol=1e-6):
            sys.exit(f"{name} and numpy do not take the same steps on {case}: {results}")
    best = {name: result["seconds"] for name, result in results.items()}
    if best.get("jax-loop", math.inf) < SHORTEST_LOOPED:
        del best["jax-loop"]
    return best


def judge(workers, name, case, args):
    """Prints and returns how many times as fast tailrace is, and whether a peer nears the peak."""
    case = {"activation": "sigmoid", "seconds": args.seconds, **case}
    times = best_times(workers, case, args.rounds)
    ours, peer = times.pop("tailrace"), min(times, key=times.get)
    theirs, peak = times[peer], peak_flops()  # Anew, since the clock rate drifts.
    line = f"{theirs / ours:5.2f}x {ours * 1e6:10.1f} us, {peer} {theirs * 1e6:.1f}: {name}"
    our_share, their_share = (dense_flops(case) / seconds / peak for seconds in (ours, theirs))
    if is_near_peak := their_share > NEAR_PEAK:
        line += f" [of {peak / 1e9:.0f} GFLOP/s: ours {our_share:.0%}, theirs {their_share:.0%}]"
    print(line, flush=True)
    return theirs / ours, is_near_peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, metavar="N", help="time N random networks instead")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="for --random")
    parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
    parser.add_argument("--tf1", help="a Python that has TensorFlow 1.15")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.4, help="for each engine, each round")
    args = parser.parse_args()
    workers = {"tailrace": Worker(sys.executable, WORKER, "tailrace")}
    workers |= {peer: Worker(args.peers, WORKER, peer) for peer in PEERS if has(args.peers, peer)}
    if args.tf1:
        workers["tensorflow-1.15"] = Worker(args.tf1, WORKER, "tensorflow")
    print(f"seed {args.seed}; engines {', '.join(workers)}")
    with tempfile.TemporaryDirectory() as folder:
        cases = random_cases(args.random, args.seed) if args.random else tutorial_cases(folder)
        outcomes = [judge(workers, name, case, args) for name, case in cases]
    print(f"worst {min(ratio for ratio, _ in outcomes):.2f}x")
    if roomy := [ratio for ratio, is_near_peak in outcomes if not is_near_peak]:
        mean = statistics.geometric_mean(roomy)
        print(f"geometric mean {mean:.2f}x, of the {len(roomy)} with no peer near the peak")


if __name__ == "__main__":
    main()
