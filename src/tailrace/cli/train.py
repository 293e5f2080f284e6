"""`tailrace train`: trains a classifier, scores it on rows that it never met, and saves it."""

import argparse
import contextlib
import dataclasses
import io
import json
import os
import shlex
import signal
import sys
import time
from collections.abc import Iterator

from tailrace import models
from tailrace.cli import placement
from tailrace.cli.answers import classify
from tailrace.cli.classifiers import INTERRUPTED
from tailrace.cli.holdout import checksum, parts_of
from tailrace.cli.outputs import check_output, unused_path
from tailrace.cli.scores import Scores
from tailrace.cli.terminal import say, training_progress, training_sentence
from tailrace.datasets.loading import load
from tailrace.datasets.rows import counted
from tailrace.executors import peers, using
from tailrace.executors.settings import executor
from tailrace.models.settings import ACTIVATIONS, INITIALIZATIONS, MODELS, OPTIMIZERS, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [DATA] [OPTIONS]"
    add = parser.add_argument
    add(
        "data",
        nargs="?",
        default="mnist",
        metavar="DATA",
        help="a table, arrays, a folder of pictures or of IDX files; or mnist (the default), "
        "blobs or circles",
    )
    add("--label", metavar="COLUMN", help="the column that holds the classes")
    add("--test", metavar="DATA", help="rows to score on (default: DATA's test split, or a fifth)")
    add("--out", metavar="FILE", help="the model file (default: a new DATA-MODEL.safetensors)")
    add("--report", metavar="FILE", help="also write a report, as one HTML file")
    add("--json", action="store_true", help="print one JSON object")
    placement.add_arguments(parser)

    add = parser.add_argument_group(
        "settings", "Those left out are chosen to suit the data."
    ).add_argument
    add("--model", choices=MODELS, help=f"(default: {Settings.model})")
    add("--hidden", type=_sizes, metavar="SIZES", help="of the hidden layers, such as 256,128")
    add("--channels", type=_sizes, metavar="SIZES", help="of a cnn's convolutions, such as 16,32")
    add("--activation", choices=ACTIVATIONS)
    add("--initialization", "--initialisation", choices=INITIALIZATIONS)
    add("--optimizer", "--optimiser", choices=OPTIMIZERS)
    add("--rate", "--learning-rate", type=float, help="the learning rate at its peak")
    add("--batch", "--batch-size", type=int, metavar="ROWS", help="rows in each step")
    add("--epochs", type=int, metavar="COUNT", help="passes over the training rows")
    add("--penalty", type=float, metavar="L2", help="times half the sum of the squared weights")
    add("--validation", type=float, metavar="SHARE", help="of the rows, held back to judge epochs")
    add("--patience", type=int, metavar="EPOCHS", help="stop after so many with no better model")
    add("--augment", action="store_true", help="distort the pictures anew in each epoch")
    add("--seed", type=int, help=f"for every random choice (default: {Settings.seed})")


def _sizes(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.replace(",", " ").split()))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected sizes such as 256,128, not {text!r}") from None


def run(options: argparse.Namespace) -> int:
    chosen = executor(placement.prepare(options))
    with (
        # Scoring and the report are small jobs, which several processes need not do in step.
        using("auto" if chosen == "jax" else chosen),
        contextlib.redirect_stdout(sys.stdout if peers.is_first() else io.StringIO()),
    ):
        return _train(options, chosen)


def _train(options: argparse.Namespace, executor: str) -> int:
    given = {field.name: getattr(options, field.name) for field in dataclasses.fields(Settings)}
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    out = _checked_paths(options, settings)
    data = load(options.data, label=options.label, test=options.test)
    say(data.summary, aside=options.json)
    training, test, left_out = parts_of(data, settings.seed)
    if left_out:
        say(f"Left out {counted(left_out, 'training row')} found among the test rows", aside=True)
    # Classes that only the test rows have come last, and the model must not offer them.
    classes = data.classes[: int(data.labels.max()) + 1]

    started = time.perf_counter()
    with training_progress() as progress:
        model = models.train(
            *training, classes, settings, layout=data.layout, progress=progress, executor=executor
        )
    seconds = time.perf_counter() - started

    with _without_interruption():
        history = model.history._replace(data_checksum=checksum(data))
        model = dataclasses.replace(model, history=history)
        scores = Scores(data.classes, test.labels, *classify(model, test.features))
        flaw = _flaw(model, scores)
        # Only a good model replaces a file, and only a file that the user named.
        path = unused_path(out) if flaw or options.out is None else out
        models.save(model, path)
    is_diverted = options.out not in (None, path)

    if not options.json:
        say(training_sentence(model))
        noun, how = ("test row", "") if data.test else ("row", " set aside")
        say(scores.sentence(noun, f"{how}, after {seconds:.1f} s"))
        say(f"Saved {path}")
    if flaw:
        spared = f", so {out} is left as it was and the model is in {path}" if is_diverted else ""
        say(f"tailrace train: {flaw}{spared}", aside=True)
    if options.report:
        from tailrace.cli.report import write_report

        contents = model, test.features, scores, options.data, data.summary
        peers.write_once(lambda: write_report(options.report, *contents))
    if options.json:
        print(json.dumps(scores.headline() | _facts(model, seconds, path, options.report)))
    elif options.report:
        say(f"Saved {options.report}")
    if data.layout.drawings and not (flaw or options.json):
        quoted = f'"{path}"' if sys.platform == "win32" else shlex.quote(path)
        say(f"Try it on your own handwriting: tailrace draw {quoted}")
    return INTERRUPTED if model.history.ending == "interrupted" else int(is_diverted)


def _checked_paths(options: argparse.Namespace, settings: Settings) -> str:
    """The model's path, once it is known that the run can end well."""
    stem = os.path.basename(os.path.abspath(options.data)).lstrip(".-").partition(".")[0]
    usual = f"{stem or 'data'}-{settings.model}.safetensors"
    out: str = unused_path(usual) if options.out is None else options.out
    check_output("--out", out, [options.data, options.test])
    if options.report is not None:
        check_output("--report", options.report, [options.data, options.test, out])
    return out


@contextlib.contextmanager
def _without_interruption() -> Iterator[None]:
    """A late or a second Ctrl-C must not cost the model."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _flaw(model: models.Model, scores: Scores) -> str | None:
    if model.history.ending == "interrupted":
        return "training was interrupted"
    if scores.accuracy <= scores.baseline < 1:
        remedy = "a lower --rate" if model.settings.rate else "--model mlp"
        return f"the model is no better than the baseline (check the label, or try {remedy})"
    return None


def _facts(model: models.Model, seconds: float, path: str, report: str | None) -> dict[str, object]:
    facts = model.history._asdict()
    del facts["data_checksum"]
    return facts | {
        "epochs": len(model.history.epochs),
        "seconds": round(seconds, 3),
        "settings": dataclasses.asdict(model.settings),
        "out": path,
        "report": report,
    }
