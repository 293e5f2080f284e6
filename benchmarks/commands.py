"""The estimators, the readers and the commands, each beside what people would otherwise use.

    python benchmarks/commands.py [fit] [predict] [read] [start] [growth]

fit      The same network, batch and epochs as scikit-learn's MLPClassifier; or the default
         softmax model beside LogisticRegression. "cold" starts with no compiled code on disk.
predict  One model through the estimator, the loaded file and ONNX Runtime, beside scikit-learn's
         estimator of the same shape. A figure is the median of many calls.
read     Each reader in a new process, from a file to an array, without its imports.
start    Whole commands on tiny inputs, and the heavy libraries that each imported.
growth   Time and memory at the usual size and at ten times that.

A ratio is the peer's time over ours. It needs onnx, onnxruntime, pandas, pyarrow and polars.
"""

import argparse
import gc
import importlib
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

HEAVY = ("numpy", "sklearn", "scipy", "PIL", "llvmlite", "jinja2", "onnx", "google.protobuf")
# The data, the hidden layers (none for softmax regression), the batch and the epochs.
CASES = [
    ("iris", None, None, None),
    ("iris", (100,), 16, 150),
    ("wide", None, None, None),
    ("mid", None, None, None),
    ("mid", (100,), 128, 5),
    ("mnist", (512,), 128, 1),
]


def examples(name, rows=20_000):
    from sklearn import datasets

    from tailrace.datasets import mnist

    if name == "iris":
        return datasets.load_iris(return_X_y=True)
    if name == "wide":
        return datasets.load_breast_cancer(return_X_y=True)
    if name == "mid":
        return datasets.make_classification(rows, 40, n_informative=20, n_classes=5, random_state=0)
    images, labels = mnist.read_split(mnist.shipped_files(), "train")
    return images.reshape(len(images), -1) / np.float32(255), np.array(labels)


def estimators(name, hidden, batch, epochs):
    """Ours and scikit-learn's. Ours standardises a table by itself."""
    from sklearn import linear_model, neural_network, pipeline, preprocessing

    from tailrace.models import MLPClassifier, SoftmaxClassifier

    if hidden:
        ours = MLPClassifier(hidden=hidden, batch=batch, epochs=epochs, validation=0)
        peer = neural_network.MLPClassifier(
            hidden, batch_size=batch, max_iter=epochs, n_iter_no_change=epochs, random_state=0
        )
    else:
        ours, peer = SoftmaxClassifier(), linear_model.LogisticRegression()
    scaled = pipeline.make_pipeline(preprocessing.StandardScaler(), peer)
    return ours, peer if name == "mnist" else scaled


def seconds_of(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def usual_seconds(function, *arguments):
    """The median call in a tenth of a second, after as long for warming up."""
    for _ in range(2):
        times, end = [], time.perf_counter() + 0.1
        while len(times) < 3 or time.perf_counter() < end:
            times.append(seconds_of(function, *arguments))
    return statistics.median(times)


def title(name, hidden, *_):
    return f"{name} {f'mlp {hidden[0]}' if hidden else 'softmax'}"


def fit(folder):
    from threadpoolctl import threadpool_limits

    import tailrace.executors.native.regions  # noqa: F401 (imports are not for the clock)

    print(f"{'fit, ms':18} {'cold':>8} {'warm':>8} {'sklearn':>8} {'ratios':>13}  accuracies")
    for number, case in enumerate(CASES):
        os.environ["TAILRACE_CACHE"] = str(folder / f"cold-{number}")
        (x, y), (ours, peer) = examples(case[0]), estimators(*case)
        held = np.arange(len(y)) % 6 == 0
        training = x[~held], y[~held]
        gc.collect()
        cold, *warm = (seconds_of(ours.fit, *training) for _ in range(3))
        with threadpool_limits(1):
            theirs = seconds_of(peer.fit, *training)
        # SciPy's and NumPy's threads can get in each other's way, which would flatter us.
        with threadpool_limits(None if case[1] else 1):
            theirs = min(theirs, seconds_of(peer.fit, *training))
        scores = " ".join(f"{model.score(x[held], y[held]):.3f}" for model in (ours, peer))
        figures = " ".join(f"{1e3 * seconds:8.1f}" for seconds in (cold, min(warm), theirs))
        print(
            f"{title(*case):18} {figures} {theirs / cold:6.2f} {theirs / min(warm):6.2f}  {scores}"
        )


def predict(folder):
    from threadpoolctl import threadpool_limits

    from tailrace import models

    names = ("predict", "proba", "loaded", "onnx", "sklearn")
    print(f"{'predict, us':18} {'rows':>6}", *(f"{name:>9}" for name in names), " onnx sklearn")
    cases = [(title(*case), case[0], *estimators(*case)) for case in CASES]
    for name, data, ours, peer in [
        *cases,
        ("mnist cnn", "mnist", models.ConvNetClassifier(epochs=1), None),
    ]:
        x, y = examples(data)
        x = x.astype(np.float32)  # All that the exported model takes.
        with threadpool_limits(1):
            for estimator in filter(lambda x: x is not None, (ours, peer)):
                estimator.fit(x[:1000], y[:1000])
        models.save(ours.model_, folder / "model")
        loaded = models.load(folder / "model")
        for rows in (1, 1000 if peer is None else 10_000):
            batch = np.resize(x, (rows, x.shape[1]))
            calls = ours.predict, ours.predict_proba, loaded.probabilities
            times = [usual_seconds(call, batch) for call in calls]
            times.append(min(onnx_seconds(loaded, batch, threads) for threads in (1, 0)))
            times.append(np.nan if peer is None else usual_seconds(peer.predict_proba, batch))
            ratios = (f"{theirs / max(times[:3]):6.2f}" for theirs in times[3:])
            print(f"{name:18} {rows:6}", *(f"{1e6 * x:9.1f}" for x in times), *ratios)


def onnx_seconds(model, batch, threads):
    import onnxruntime

    from tailrace.exporting.sessions import from_classifier

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(from_classifier(model).SerializeToString(), options)
    arguments = ["probabilities"], {"features": batch}
    np.testing.assert_allclose(session.run(*arguments)[0], model.probabilities(batch), atol=1e-4)
    return usual_seconds(session.run, *arguments)


def write_data(folder, kind, rows):
    """A thousand different rows, repeated."""
    from PIL import Image

    from tailrace.datasets import mnist

    path, random = folder / f"{kind}-{rows}", np.random.default_rng(0)
    images, labels = (x[:1000] for x in mnist.read_split(mnist.shipped_files(), "train"))
    if path.exists():
        return path
    if kind in ("digits", "photos"):
        for number in range(rows):
            place = path / str(labels[number % 1000])
            place.mkdir(parents=True, exist_ok=True)
            if kind == "digits":
                Image.fromarray(images[number % 1000]).save(place / f"{number}.png")
            else:
                blots = Image.fromarray(random.integers(0, 256, (12, 16, 3), np.uint8))
                blots.resize((640, 480)).save(place / f"{number}.jpg")
        return path
    if kind == "pixels":
        cells = np.c_[labels, images.reshape(1000, -1)].astype(str)
    else:
        cells = np.c_[labels.astype(str), random.normal(size=(1000, 20)).round(5).astype(str)]
    if kind == "mixed":
        cells[:, :4] = random.choice(["ash", "elm", "holm oak"], (1000, 4))
        cells[::50, 6] = ""
    with open(path, "w") as file:
        print("label", *(f"x{at}" for at in range(1, cells.shape[1])), sep=",", file=file)
        file.writelines(["".join(",".join(row) + "\n" for row in cells.tolist())] * (rows // 1000))
    return path


def with_pillow(path):
    from PIL import Image

    rows = []
    for picture in map(Image.open, sorted(Path(path).glob("*/*"))):
        picture.draft(None, (96, 96))
        rows.append(np.asarray(picture if picture.width <= 64 else picture.resize((32, 32))))
    return np.stack(rows)


def work(task, argument):
    """In a process of its own: the seconds that a task takes, and the MiB that it adds."""
    if task in ("fit", "predict"):
        (x, y), ours = examples("mid", argument), estimators("mid", (100,), 128, 5)[0]
        ours.fit(x[:12_800], y[:12_800]).predict(np.resize(x, (50_000, 40)))  # It compiles.
        function, arguments = (ours.fit, [x, y]) if task == "fit" else (ours.predict, [x])
    elif task == "pillow":
        importlib.import_module("PIL.Image")
        function, arguments = with_pillow, [argument]
    else:
        module = importlib.import_module(task)
        function, arguments = getattr(module, "load", None) or module.read_csv, [argument]
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far. Linux only.
    before = peak_memory()
    return seconds_of(function, *arguments), peak_memory() - before


def peak_memory():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def ask(task, argument):
    command = [sys.executable, __file__, "--work", json.dumps([task, argument], default=str)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


OURS = "tailrace.datasets.loading"


def read(folder):
    print("read: seconds, MiB and ratio")
    sizes = {"pixels": 60_000, "numbers": 600_000, "mixed": 600_000, "digits": 5000, "photos": 300}
    for kind, rows in sizes.items():
        path = write_data(folder, kind, rows)
        peers = ["pillow"] if path.is_dir() else ["pandas", "pyarrow.csv", "polars"]
        ours, memory = ask(OURS, path)
        figures = [f"{kind:8} {rows:7}  tailrace {ours:5.2f} {memory:4.0f}"]
        for peer in peers:
            seconds, memory = ask(peer, path)
            figures.append(f"{peer} {seconds:5.2f} {memory:4.0f} {seconds / ours:5.2f}")
        print(*figures, sep=" | ")


def growth(folder):
    print("growth: seconds and MiB, then at ten times the rows")
    for kind, rows in {"fit": 25_600, "predict": 50_000, "pixels": 60_000, "mixed": 60_000}.items():
        is_read = kind not in ("fit", "predict")
        figures = (
            ask(OURS, write_data(folder, kind, size)) if is_read else ask(kind, size)
            for size in (rows, 10 * rows)
        )
        print(
            f"{kind:8} {rows:7}", *(f"{x:6.3f} {memory:5.0f}" for x, memory in figures), sep=" | "
        )


def start(folder):
    write_data(folder, "numbers", 1000), write_data(folder, "digits", 100)
    (folder / "script.py").write_text("import tensorflow as tf\ntf.Session().run(tf.ones(1))\n")
    commands = [
        "--help",
        "train --help",
        "predict --help",
        "export --help",
        "run script.py",
        "check script.py",
        "train numbers-1000 --model softmax --out table.safetensors",
        "predict table.safetensors numbers-1000",
        "evaluate table.safetensors numbers-1000",
        "inspect table.safetensors",
        "export table.safetensors --out table.onnx",
        "train digits-100 --model softmax --out digits.safetensors",
        "predict digits.safetensors digits-100/5/0.png",
        "draw digits.safetensors",
    ]
    print(
        f"start, ms of CPU time\n{1e3 * started(folder, '-c', 'import numpy')[0]:5.0f} import numpy"
    )
    for command in commands:
        seconds, heavy = started(folder, "-m", "tailrace", *command.split())
        print(f"{1e3 * seconds:5.0f} {command:60}", *heavy)


def started(folder, *arguments):
    """The least CPU time of three runs, after one that fills the caches and lists the imports."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "OPENBLAS_NUM_THREADS": "1"}
    times = []
    with open(folder / "imports", "w") as log:
        for flags in (["-X", "importtime"], [], [], []):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [sys.executable, *flags, *arguments]
            with subprocess.Popen(
                command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log
            ) as process:
                if "draw" in arguments:  # It has started once it prints its address.
                    process.stdout.readline()
                    process.terminate()
                assert process.communicate()[0] or not process.returncode or "draw" in arguments
            times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    imported = {line.rpartition(" ")[2] for line in (folder / "imports").read_text().splitlines()}
    return min(times), [name for name in HEAVY if name in imported]


def main():
    parts = {part.__name__: part for part in (fit, predict, read, start, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--work", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations")
    if options.work:
        return print(json.dumps(work(*options.work)))
    if unknown := set(options.names) - set(parts):
        parser.error(f"there is no part {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TAILRACE_CACHE"] = os.path.join(folder, "cache")
        for name in options.names or parts:
            parts[name](Path(folder))
            print(flush=True)


if __name__ == "__main__":
    main()
