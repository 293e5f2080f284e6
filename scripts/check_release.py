"""Installs the last commit in each way that a user can, and runs its main jobs there.

Every environment is new, and outside the checkout. uv builds them, so a second run downloads
nothing. Give it the oldest Python that is supported, and the newest that there is:

    python scripts/check_release.py python3.11 python3.15
"""

import argparse
import email
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
MOST_WHEEL_BYTES = 13e6  # MNIST is 11.3 million of them.
CASES = ("oldest", "newest", "sdist", "git", "no-llvmlite")
# With the commands below, these call on every dependency.
OLD_SCRIPT = """
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

tf.app.flags.DEFINE_integer("steps", 1, "")
mnist = input_data.read_data_sets("MNIST_data", one_hot=True, seed=0)
x, y = tf.placeholder(tf.float32, [None, 784]), tf.placeholder(tf.float32, [None, 10])
logits = tf.layers.dense(tf.layers.dense(x, 32, tf.nn.relu), 10)
loss = tf.losses.softmax_cross_entropy(y, logits)
step = tf.train.AdamOptimizer(0.005).minimize(loss)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in xrange(tf.app.flags.FLAGS.steps):
        session.run(step, dict(zip([x, y], mnist.train.next_batch(100))))
    summary = session.run(tf.summary.image("digit", tf.reshape(x, [-1, 28, 28, 1])),
                          {x: mnist.test.images[:1]})
    tf.summary.FileWriter("logs", session.graph).add_summary(summary)
    saved = tf.train.Saver().save(session, "./net")
with tf.Session(graph=tf.Graph()) as session:
    tf.train.import_meta_graph(saved + ".meta").restore(session, saved)
    guesses = session.run(logits.name, {x.name: mnist.test.images}).argmax(1)
print (guesses == mnist.test.labels.argmax(1)).mean()
"""
NEW_SCRIPT = """
import cramjam, tqdm
from PIL import Image, ImageDraw
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from tailrace.models import MLPClassifier

assert bytes(cramjam.snappy.decompress_raw(b"\\x01\\x00a")) == b"a"
picture = Image.new("RGB", (200, 200), "white")
ImageDraw.Draw(picture).line([(50, 50), (145, 50), (90, 165)], "navy", 9)
picture.save("seven.png")
print(cross_val_score(MLPClassifier(epochs=30), *load_wine(return_X_y=True), cv=2).mean())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("oldest", metavar="OLDEST_PYTHON")
    parser.add_argument("newest", metavar="NEWEST_PYTHON")
    parser.add_argument("--only", action="append", choices=CASES, help="may be repeated")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="work in FOLDER/release-check, and leave it"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve() / "release-check"
        for name in [x for x in os.environ if x.startswith(("TAILRACE_", "PYTHON"))]:
            del os.environ[name]
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        clone = emptied(folder / "clone")
        run("git", "clone", "-q", REPOSITORY, clone)
        uv("build", clone)
        [wheel], [sdist] = clone.glob("dist/*.whl"), clone.glob("dist/*.tar.gz")
        check_contents(wheel, sdist, clone)
        floors = ["--resolution=lowest-direct", "-r", clone / "pyproject.toml", "--extra=onnx"]
        sources = {
            "oldest": [*floors, "--extra=jax", wheel],
            "newest": [f"{wheel}[onnx,jax]"],
            "sdist": [f"{sdist}[onnx]"],
            "git": [f"tailrace[onnx] @ git+{REPOSITORY.as_uri()}"],
            "no-llvmlite": [f"{wheel}[onnx]"],
        }
        for case in options.only or CASES:
            python = options.newest if case == "newest" else options.oldest
            check_case(case, python, sources[case], emptied(folder / case))


def check_contents(wheel: Path, sdist: Path, clone: Path) -> None:
    tracked = set(run("git", "ls-files", cwd=clone).stdout.splitlines())
    package = {name.removeprefix("src/") for name in tracked if name.startswith("src/")}
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        [info] = {name.partition("/")[0] for name in names - package}
        metadata = email.message_from_bytes(archive.read(f"{info}/METADATA"))
        licences = [archive.read(f"{info}/licenses/{x}") for x in metadata.get_all("License-File")]
    assert package <= names, f"the wheel lacks {package - names}"
    assert wheel.stat().st_size < MOST_WHEEL_BYTES
    assert all(words in b"".join(licences) for words in (b"MIT License", b"LeCun", b"CC BY-SA"))
    changes = (clone / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^## (\S+)", changes)[0] == metadata["Version"]
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert packed == tracked | {"PKG-INFO"}, f"the sdist differs by {packed ^ tracked}"
    for path, count in (wheel, len(names)), (sdist, len(packed)):
        print(f"{path.name}: {count} files, {path.stat().st_size / 1e6:.1f} MB", flush=True)


def check_case(case: str, base_python: str, source: list[str | Path], folder: Path) -> None:
    uv("venv", "--python", base_python, folder / "venv")
    programs = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    python, tailrace = shutil.which("python", path=programs), programs / "tailrace"
    uv("pip", "install", "--python", python, "--only-binary=llvmlite", *source)
    if case == "no-llvmlite":
        uv("pip", "uninstall", "--python", python, "llvmlite")
    os.environ["TAILRACE_CACHE"] = str(folder / "cache")
    (folder / "old.py").write_text(OLD_SCRIPT, encoding="utf-8")
    (folder / "new.py").write_text(NEW_SCRIPT, encoding="utf-8")

    script = run(tailrace, "run", "--profile", "old.py", "--steps=1500", cwd=folder)
    is_native = bool(re.search(r"(?m)^ +native +1,\d+ calls", script.stderr))
    assert is_native == (case != "no-llvmlite"), script.stderr
    assert "Warning" not in script.stderr, script.stderr
    assert float(script.stdout.split()[-1]) > 0.94, script.stdout
    if case in ("oldest", "newest"):
        script = run(tailrace, "run", "--executor=jax", "old.py", "--steps=300", cwd=folder)
        assert float(script.stdout.split()[-1]) > 0.9, script.stdout
    assert float(run(python, "new.py", cwd=folder).stdout) > 0.9
    settings = "--hidden=64 --epochs=2 --out=m.safetensors --report=m.html --json"
    trained = json.loads(run(tailrace, "train", *settings.split(), cwd=folder).stdout)
    assert trained["accuracy"] > 0.93, trained
    answer = run(tailrace, "predict", "m.safetensors", "seven.png", cwd=folder).stdout
    assert "seven.png,7," in answer, answer
    run(tailrace, "export", "m.safetensors", cwd=folder)

    listed = json.loads(uv("pip", "list", "--python", python, "--format=json"))
    shown = [f"{x['name']} {x['version']}" for x in listed if x["name"] in ("numpy", "llvmlite")]
    versions = ", ".join([run(python, "--version").stdout.strip(), *shown])
    print(f"{case}: passed on {versions}", flush=True)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def uv(*arguments: object) -> str:
    return run(sys.executable, "-m", "uv", *arguments).stdout


def run(*command: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    words = list(map(str, command))
    result = subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result


if __name__ == "__main__":
    main()
