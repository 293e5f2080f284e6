import numpy as np
import pytest

from tailrace.datasets.dataset import Layout


@pytest.fixture(scope="session")
def table():
    """Three overlapping classes, sorted, in columns of very different scales."""
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], 50)
    centres = np.array([[0, 0, 0], [2, 1, 0], [0, 3, 1]])
    features = (centres[labels] + random.normal(size=(150, 3))) * [1, 1000, 0.001] + [0, 5000, 0]
    return features, labels, ("ash", "elm", "oak")


@pytest.fixture(scope="session")
def bars():
    """Pictures of a lying or an upright bar, anywhere, and their layout."""
    random = np.random.default_rng(0)
    pictures, labels = np.zeros((96, 14, 14), np.uint8), np.arange(96) % 2
    for picture, label in zip(pictures, labels, strict=True):
        across, along = random.integers(2, 11), random.integers(1, 6)
        (picture.T if label else picture)[across : across + 2, along : along + 8] = 255
    layout = Layout(196, picture_shape=(14, 14, 1), drawings=True)
    return pictures.reshape(96, -1), labels, ("lying", "upright"), layout
