import numpy as np
import pytest

from tailrace.datasets.dataset import Layout
from tailrace.models.upstrokes import with_upstrokes

DIGITS = list("0123456789")
DRAWINGS = Layout(784, picture_shape=(28, 28, 1), drawings=True)


def bare_lines():
    """A hundred upright strokes. The first half are ones, and a fifth of those are held back."""
    pictures = np.zeros((100, 28, 28), np.uint8)
    pictures[:, 4:24, 13:15] = 255
    return pictures.reshape(100, -1), np.repeat([1, 7], 50), np.arange(10, 100)


def test_some_training_ones_get_a_copy_with_a_stroke_down_to_the_left():
    given = inputs, _, rows = bare_lines()
    more, labels, chosen = with_upstrokes(*given, DIGITS, DRAWINGS, np.random.default_rng(0))
    assert 5 < len(more) - 100 < 25
    np.testing.assert_array_equal(more[:100], inputs)
    assert chosen.tolist() == [*rows, *range(100, len(more))]
    assert set(labels[100:]) == {1}
    for picture in more[100:].reshape(-1, 28, 28) > 128:
        stem = picture.sum(0).argmax()
        assert picture[:, : stem - 1].any() and not picture[:, stem + 3 :].any()


@pytest.mark.parametrize(
    ("classes", "layout"),
    [(list("012345678"), DRAWINGS), (DIGITS, Layout(784, picture_shape=(28, 28, 1)))],
)
def test_other_pictures_are_left_alone(classes, layout):
    assert len(with_upstrokes(*bare_lines(), classes, layout, np.random.default_rng(0))[0]) == 100
