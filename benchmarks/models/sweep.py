"""Time a training step of each kind of model on tailrace and on its peers, side by side.

The target is twice the fastest peer's speed. Where that peer is above 45% of the peak, it is 80% of
the peak or 1.25 times the peer. On a GPU it is within 1.1 times JAX, and ahead of the others. Peers
that are not installed are left out.
"""

import argparse
import itertools
import statistics
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1]))

from problems import MODELS, SCALES, Problem
from racing import NEAR_PEAK, Worker, has, race
from worker import ENGINES

WORKER = Path(__file__).with_name("worker.py")
USUAL_PEERS = ["jax", "torch", "tensorflow", "tensorflow-xla"]
# Left alone, glibc gives large blocks back, which can double the time of a peer's step.
KEPT_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 32)}


def start_workers(args):
    def start(engine):
        if engine.startswith("tailrace"):
            return Worker(sys.executable, WORKER, engine, args.device)
        python = args.tf1 if engine == "tensorflow-1.15" else args.peers
        return Worker(python, WORKER, engine, args.device, **KEPT_MEMORY)

    engines = args.engines or [
        "tailrace-jax" if args.device == "gpu" else "tailrace",
        *(peer for peer in USUAL_PEERS if has(args.peers, peer)),
        *(["tensorflow-1.15"] if args.tf1 else []),
    ]
    workers = {engine: start(engine) for engine in engines}
    for worker in workers.values():
        worker.measure(None)
    return workers


def disagreements(results):
    """The engines whose losses stray from the last one's by over 2% of how far those move."""
    *_, last = results
    expected = np.array(results[last]["losses"])
    tolerance = 0.02 * np.ptp(expected) + 1e-4 * abs(expected)
    return [
        f"{engine} has the losses {result['losses']}, and {last} has {expected.tolist()}"
        for engine, result in results.items()
        if not (abs(result["losses"] - expected) <= tolerance).all()
    ]


def peaks(args):
    """The highest so far, for each model: one low reading would make a target easier."""
    if args.peak or args.device == "gpu":
        return itertools.repeat(args.peak and args.peak * 1e9)
    from peak import peak_flops

    readings = (max(peak_flops(), peak_flops()) for _ in itertools.count())
    return itertools.accumulate(readings, max)


def verdict(times, flops, peak, device):
    """How many times as fast tailrace is, and a report of that. None if a side is missing."""
    ours = [engine for engine in times if engine.startswith("tailrace")]
    peers = [engine for engine in times if engine not in ours]
    if not (ours and peers):
        return None, ""
    seconds, peer = times[ours[0]], min(peers, key=times.get)
    ratio, shares = times[peer] / seconds, ""
    is_met = ratio >= 2
    if device == "gpu":
        is_met = all(seconds <= times[x] * (1.1 if x == "jax" else 1) for x in peers)
    elif peak:
        our_share, their_share = flops / seconds / peak, flops / times[peer] / peak
        is_met |= their_share > NEAR_PEAK and (our_share >= 0.8 or ratio >= 1.25)
        shares = f"; of {peak / 1e9:.0f} GFLOP/s, ours {our_share:.0%}, theirs {their_share:.0%}"
    line = f"{ratio:5.2f}x {'met' if is_met else 'missed':6} {seconds * 1e3:8.3f} ms"
    return ratio, f"{line}, {peer} {times[peer] * 1e3:.3f}{shares}"


def judge(workers, name, peak, args):
    model = [name, args.size, args.seed]
    problem = Problem(*model)
    case = {"model": model, "seconds": args.seconds, "reads_losses": args.read_losses}
    results = race(workers, case, args.rounds)
    times = {engine: result["seconds"] for engine, result in results.items()}
    ratio, line = verdict(times, 2 * problem.multiply_adds, peak, args.device)
    each = ", ".join(
        f"{engine} {result['seconds'] * 1e3:.3f} ({result['first_call']:.2f} s)"
        for engine, result in results.items()
    )
    print(f"{name:12} {line} | {each} | sizes {problem.sizes}", flush=True)
    faults = [f"{name}: {fault}" for fault in disagreements(results)]
    return ratio, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
    parser.add_argument("--tf1", help="a Python that has TensorFlow 1.15")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, help="instead of the usual ones")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--peak", type=float, help="in GFLOP/s; a processor's is measured")
    parser.add_argument("--size", choices=SCALES, default="usual")
    parser.add_argument("--seed", type=int, help="moves the batch and the widths at random")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.4, help="for each engine, each round")
    parser.add_argument(
        "--read-losses", action="store_true", help="all wait for each loss, as Session.run does"
    )
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in MODELS]:
        parser.error(f"there is no model {unknown[0]}: choose from {', '.join(MODELS)}")
    if "tensorflow-1.15" in (args.engines or []) and not args.tf1:
        parser.error("tensorflow-1.15 needs --tf1")
    workers = start_workers(args)
    print("Milliseconds a step, and in brackets the first call. The sizes start with the batch.")
    names = args.names or [name for name in MODELS if name != "wide_mlp" or args.device == "gpu"]
    outcomes = [judge(workers, name, peak, args) for name, peak in zip(names, peaks(args))]
    if ratios := [ratio for ratio, _ in outcomes if ratio]:
        print(f"worst {min(ratios):.2f}x, geometric mean {statistics.geometric_mean(ratios):.2f}x")
    if faults := [fault for _, faults in outcomes for fault in faults]:
        sys.exit("\n".join(["The engines do not take the same steps:", *faults]))


if __name__ == "__main__":
    main()
