"""The report: one HTML file that needs no script, no network and no other file."""

import dataclasses
import os
from typing import NamedTuple

import numpy as np

from tailrace import __version__
from tailrace.cli.answers import seen
from tailrace.cli.pages import render
from tailrace.cli.report.boundary import boundary
from tailrace.cli.report.charts import Series, curves
from tailrace.cli.report.weights import weight_pictures, weight_table
from tailrace.cli.scores import Scores
from tailrace.cli.terminal import training_sentence
from tailrace.datasets.dataset import Array
from tailrace.drafts import write_atomically
from tailrace.models import Model

MOST_MISTAKEN_PICTURES, MOST_MISTAKEN_ROWS, MOST_COLUMNS = 30, 12, 12


class Mistake(NamedTuple):
    label: str
    answer: str
    confidence: float
    # The picture that the model saw, or the first cells of the row.
    content: Array | list[str]


def write_report(
    path: str, model: Model, features: Array, scores: Scores, source: str, summary: str
) -> None:
    """`features` are the raw rows that were scored; `source` and `summary` say whence they came."""
    layout, epochs = model.preprocessing.layout, model.history.epochs
    losses: Series = {
        "training": [epoch.loss for epoch in epochs],
        "validation": [epoch.validation_loss for epoch in epochs],
    }
    accuracies: Series = {
        "training": [epoch.accuracy for epoch in epochs],
        "validation": [epoch.validation_accuracy for epoch in epochs],
    }
    name = os.path.basename(os.path.abspath(source))
    page = render(
        "report.html",
        version=__version__,
        source=name,
        # A report gets passed around, and the path of its data is nobody else's business.
        summary=summary.replace(source, name, 1),
        model=model,
        training=training_sentence(model),
        parameters=sum(array.size for layer in model.layers for array in layer),
        settings=_settings(model),
        scores=scores,
        curves=[curves("loss", losses), curves("accuracy", accuracies)],
        boundary=boundary(model, features, scores),
        weights=weight_pictures(model) if layout.picture_shape else weight_table(model),
        columns=_raw_columns(model)[:MOST_COLUMNS],
        mistakes=_worst_mistakes(model, features, scores),
    )
    write_atomically(os.fspath(path), page)


def _settings(model: Model) -> dict[str, str]:
    def text(value: object) -> str:
        match value:
            case bool():
                return "yes" if value else "no"
            case float():
                return f"{value:.3g}"
            case tuple():
                return ",".join(map(str, value))
        return str(value)

    settings = dataclasses.asdict(model.settings)
    return {name: text(value) for name, value in settings.items() if value is not None}


def _raw_columns(model: Model) -> list[str]:
    """The names that the columns have before text is spread over one-hot columns."""
    layout = dataclasses.replace(model.preprocessing.layout, categories={})
    return dataclasses.replace(model.preprocessing, layout=layout).names


def _worst_mistakes(model: Model, features: Array, scores: Scores) -> list[Mistake]:
    layout = model.preprocessing.layout

    def cell(at: int, value: float) -> str:
        if np.isnan(value):
            return ""
        return layout.categories[at][int(value)] if at in layout.categories else f"{value:g}"

    return [
        Mistake(
            scores.classes[scores.labels[row]],
            scores.classes[scores.answers[row]],
            scores.confidence[row],
            seen(model, features[row])
            if layout.picture_shape
            else [cell(at, value) for at, value in enumerate(features[row, :MOST_COLUMNS])],
        )
        for row in scores.mistakes[
            : MOST_MISTAKEN_PICTURES if layout.picture_shape else MOST_MISTAKEN_ROWS
        ]
    ]
