"""`tailrace predict`: a class for each picture, or each row of a table."""

import argparse
import csv
import json
import re
import sys

import numpy as np

from tailrace import models
from tailrace.cli.answers import classify, seen
from tailrace.cli.terminal import printable, say
from tailrace.datasets.dataset import Array
from tailrace.datasets.loading import read_inputs

# Spreadsheets run a cell that starts like this. A signed number, such as the label -1, is harmless.
FORMULA = re.compile(r"\s*([=@]|[+-](?!\d+(\.\d+)?$))")
FIELDS = ("input", "label", "probability")
SHADES = " .:+*#@"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `tailrace train`")
    add("inputs", nargs="+", metavar="INPUT", help="a picture, a folder, a table or an array")
    add("--json", action="store_true", help="print a JSON list instead of CSV")
    add("--show", action="store_true", help="show on standard error what the model saw")


def run(options: argparse.Namespace) -> int:
    model = models.load(options.model)
    inputs = read_inputs(options.inputs, model.preprocessing.layout)
    for note in inputs.notes:
        say(f"tailrace predict: {note}", aside=True)
    answers, confidence = classify(model, inputs.features)
    labels: list[str | None] = [model.classes[answer] for answer in answers.tolist()]
    probabilities: list[float | None] = confidence.round(6).tolist()
    for at in range(len(labels)) if options.show else sorted(inputs.problems):
        if problem := inputs.problems.get(at):
            say(f"tailrace predict: {problem}", aside=True)
            labels[at] = probabilities[at] = None
        else:
            say(f"{inputs.names[at]}: {labels[at]} ({confidence[at]:.1%})", aside=True)
            for line in _seen_lines(model, inputs.features[at]):
                say(line, aside=True)
    if options.json:
        rows = zip(inputs.names, labels, probabilities, strict=True)
        results = [dict(zip(FIELDS, row, strict=True)) for row in rows]
        for at, problem in inputs.problems.items():
            results[at]["problem"] = problem
        print(json.dumps(results))
    else:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(FIELDS)
        cells = {label: _cell(label or "") for label in set(labels)}
        names = map(_cell, inputs.names)
        writer.writerows(zip(names, map(cells.get, labels), probabilities, strict=True))
    return 1 if inputs.problems else 0


def _cell(text: str) -> str:
    text = printable(text)
    return f"'{text}" if FORMULA.match(text) else text


def _seen_lines(model: models.Model, row: Array) -> list[str]:
    values = seen(model, row)
    if values.ndim == 1:
        columns = zip(model.preprocessing.names, values, strict=True)
        return [f"  {value:+6.2f}  {name}" for name, value in columns]
    levels = np.rint(values.mean(axis=2).clip(0, 1) * (len(SHADES) - 1)).astype(int)
    # A character is about twice as tall as it is wide.
    edge = f"+{'--' * levels.shape[1]}+"
    return [edge, *(f"|{''.join(2 * SHADES[level] for level in line)}|" for line in levels), edge]
