"""`tailrace evaluate`: scores a model on labelled data."""

import argparse
import json

from tailrace import models
from tailrace.cli.answers import classify
from tailrace.cli.holdout import unseen_part
from tailrace.cli.outputs import check_output
from tailrace.cli.scores import Scores
from tailrace.cli.terminal import percent, say, say_table
from tailrace.datasets.loading import load_like

MOST_CLASSES_IN_MATRIX = 26


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `tailrace train`")
    add("data", metavar="DATA", help="as for `train`; if it has a test split, that is scored")
    add("--label", metavar="COLUMN", help="the label's column (default: as in training)")
    add("--report", metavar="FILE", help="also write a report, as one HTML file")
    add("--json", action="store_true", help="print one JSON object")


def run(options: argparse.Namespace) -> int:
    if options.report is not None:
        check_output("--report", options.report, [options.model, options.data])
    model = models.load(options.model)
    data = load_like(options.data, model.preprocessing.layout, model.classes, label=options.label)
    say(data.summary, aside=options.json)
    unseen = unseen_part(data, model)
    features, labels = unseen or (data.features, data.labels)
    if unseen:
        say("The model learned from this data: only the rows set aside are scored", aside=True)
    scores = Scores(data.classes, labels, *classify(model, features))
    if options.report:
        from tailrace.cli.report import write_report

        write_report(options.report, model, features, scores, options.data, data.summary)
    if options.json:
        details = {
            "per_class": [figures._asdict() for figures in scores.per_class()],
            "confusion": scores.confusion().tolist(),
        }
        print(json.dumps(scores.headline() | details))
    else:
        say(scores.sentence("row"))
        _say_details(scores)
    return 0


def _say_details(scores: Scores) -> None:
    figures = [(name, rows, *map(percent, shares)) for name, rows, *shares in scores.per_class()]
    say_table([("class", "rows", "precision", "recall", "F1"), *figures])
    if len(scores.classes) <= MOST_CLASSES_IN_MATRIX:
        counts = zip(scores.classes, scores.confusion(), strict=True)
        say_table([("true \\ answer", *scores.classes), *((name, *row) for name, row in counts)])
    else:
        say_table([("most confused", "answer", "rows"), *scores.commonest_confusions(20)])
