"""The literal values are those that SciPy 1.2.3 gives."""

import numpy as np
import pytest
from PIL import Image

from tailrace.runner.dropped.scipy_misc import imread, imresize, imsave


def test_saving_stretches_anything_but_bytes():
    imsave("floats.png", [[-1.0, 0.0], [0.5, 1.0]])
    assert imread("floats.png").tolist() == [[0, 128], [191, 255]]
    imsave("bytes.png", np.array([[[10, 20, 30]]], np.uint8))
    assert imread("bytes.png").tolist() == [[[10, 20, 30]]]
    assert imread("bytes.png", mode="L").tolist() == [[18]]
    assert imread("bytes.png", flatten=True).tolist() == [[pytest.approx(18.15)]]


def test_a_palette_is_read_as_its_colors():
    picture = Image.new("P", (1, 1))
    picture.putpalette([10, 20, 30])
    picture.save("palette.png")
    assert imread("palette.png").tolist() == [[[10, 20, 30]]]


@pytest.mark.parametrize("size", [200, 2.0, (2, 4), [2, 4, 1]])
def test_resizing(size):
    assert imresize(np.array([[0.0, 1.0]]), size).tolist() == [[0, 64, 191, 255]] * 2


def test_an_array_that_is_no_picture():
    with pytest.raises(ValueError, match=r"\(5, 5, 2\)"):
        imsave("two.png", np.zeros((5, 5, 2)))
