"""Time all that surrounds the training step beside TensorFlow, and one row beside ONNX Runtime."""

import argparse
import math
import subprocess
import sys
import time
from pathlib import Path

import usage_cases as cases
from racing import Worker, has
from usage_cases import np, tf

EXTRAS = ["onnx", "machine"]


def shown(seconds):
    return f"{seconds * 1e6:8.1f} us" if seconds < 1e-2 else f"{seconds * 1e3:8.1f} ms"


def line(name, ours, peers):
    best = min(peers, key=peers.get, default=None)
    ratio = f"{peers[best] / ours:7.2f}x" if best else ""
    return f"{ratio} {shown(ours)}  {name}" + (
        f" ({best}: {shown(peers[best]).strip()})" * bool(best)
    )


def sweep(families, args):
    pythons = {"tailrace": sys.executable, "tensorflow-1.15": args.tf1, "tensorflow": args.peers}
    workers = {
        engine: Worker(python, Path(cases.__file__), engine)
        for engine, python in pythons.items()
        if python and has(python, engine)
    }
    for family in families:
        for size in cases.FAMILIES[family][1]:
            case = {"name": family, "size": size * args.scale, "seconds": args.seconds}
            answers = {engine: worker.measure(case) for engine, worker in workers.items()}
            print(f"{family}, of size {case['size']:,}")
            for name, (seconds, figure) in answers.pop("tailrace").items():
                peers = {engine: answer[name][0] for engine, answer in answers.items()}
                # TensorFlow decodes a JPEG a little less exactly.
                agree = all(
                    math.isclose(figure, x[name][1], rel_tol=0.02) for x in answers.values()
                )
                print(
                    line(name, seconds, peers) + ("" if agree else "; RESULTS DIFFER"), flush=True
                )


def onnx_runtime(model, row, threads):
    """Its two ways to predict: the usual one, and with buffers that are bound once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    binding, given, [found] = session.io_binding(), row.copy(), session.run(None, {"x": row})
    binding.bind_input("x", "cpu", 0, np.float32, given.shape, given.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, found.shape, found.ctypes.data)

    def bound():
        given[...] = row
        session.run_with_iobinding(binding)
        return found

    return {"run": lambda: session.run(["y"], {"x": row})[0], "bound": bound}


def one_row(width, model, seconds):
    from tailrace.exporting.sessions import from_graph

    x, row, peers = tf.placeholder(tf.float32, [None, width]), cases.floats(1, width), {}
    chances, session = tf.nn.softmax(model(x)), tf.Session()
    run = cases.initialized(session)
    exported = from_graph(session, {"x": x}, {"y": chances}).SerializeToString()
    for threads in 1, 2:
        for way, job in onnx_runtime(exported, row, threads).items():
            np.testing.assert_allclose(job(), run(chances, {x: row}), rtol=1e-4)
            peers[f"{way}, {threads} of its threads"] = cases.steady(job, seconds)
    del job  # And with it the threads, which would go on spinning.
    return cases.steady(lambda: run(chances, {x: row}), 3 * seconds), peers


def onnx(args):
    print("one row, against ONNX Runtime")
    for name, (width, model) in cases.MODELS.items():
        with tf.Graph().as_default():
            print(line(name, *one_row(width, model, args.seconds)), flush=True)


def seconds(*commands):
    """To run the commands at the same time."""
    start = time.perf_counter()
    for process in [subprocess.Popen([sys.executable, *command]) for command in commands]:
        assert process.wait() == 0
    return time.perf_counter() - start


def train(steps):
    _, job = next(cases.step(tf.Session(), 100))
    for _ in range(steps):
        job()


def machine(_):
    """What tailrace costs the rest of the machine."""
    train(1000)
    start = time.process_time()
    time.sleep(1)
    print(f"{shown(time.process_time() - start)}  of processor time in an idle second")

    copy = [__file__, "--train"]
    apart, together = (min(seconds(*[copy] * count) for _ in range(2)) for count in (1, 2))
    print(f"{together / (2 * apart):8.2f} x   two copies at once, against one after the other")

    numpy, both = (
        min(seconds(["-c", f"import {names}"]) for _ in range(10))
        for names in ("numpy", "tailrace.v1")
    )
    print(f"{shown(both - numpy)}  to import tailrace.v1, beyond NumPy")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*cases.FAMILIES, *EXTRAS]
    parser.add_argument("parts", nargs="*", default=names, help=f"of {', '.join(names)}")
    parser.add_argument("--tf1", help="a Python that has TensorFlow 1.15")
    parser.add_argument("--peers", help="a Python that has today's TensorFlow")
    parser.add_argument("--seconds", type=float, default=0.08, help="to time each case for")
    parser.add_argument("--scale", type=int, default=1, help="multiplies every size")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(names):
        parser.error(f"there is no part named {min(unknown)}")
    if families := [x for x in args.parts if x in cases.FAMILIES]:
        sweep(families, args)
    for part in onnx, machine:
        if part.__name__ in args.parts:
            part(args)


if __name__ == "__main__":
    train(20_000) if "--train" in sys.argv else main()
