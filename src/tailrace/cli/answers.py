"""What a model makes of raw rows."""

from tailrace.datasets.dataset import Array
from tailrace.models import Model


def classify(model: Model, features: Array) -> tuple[Array, Array]:
    """Each row's likeliest class, and its probability."""
    probabilities = model.probabilities(features)
    return probabilities.argmax(axis=1), probabilities.max(axis=1)


def seen(model: Model, row: Array) -> Array:
    """One row as the network gets it: a picture from 0 to 1, or standardised columns."""
    values = model.preprocessing.transform(row.reshape(1, -1))
    return values.reshape(model.preprocessing.layout.picture_shape or -1)
