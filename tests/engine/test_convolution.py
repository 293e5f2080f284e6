import tracemalloc

import numpy as np
import pytest
import scipy.signal

from tailrace import engine as e
from tailrace.executors.interpreter import Interpreter


def convolved_with_gradients(image, filter, seed, **steps):
    arrays = [image, filter, seed]
    x, w, g = feeds = [e.parameter(e.type_of(array)) for array in arrays]
    y = e.CONVOLUTION(x, w, **steps)
    return Interpreter(e.Program(feeds, [], [y, *e.gradients([y], [x, w], [g])]), [])([], arrays)


@pytest.mark.parametrize("elements", [1, 40, 200, 900])
def test_blocks_of_any_size_give_the_same(elements, monkeypatch):
    random = np.random.default_rng(0)
    arrays = [random.normal(size=x) for x in ((3, 9, 8, 2), (3, 2, 2, 4), (3, 5, 7, 4))]
    steps = {"strides": (2, 1), "dilations": (1, 2), "padding": ((1, 1), (0, 1))}
    whole = convolved_with_gradients(*arrays, **steps)
    monkeypatch.setattr(e.convolution, "WINDOW_ELEMENTS_AT_ONCE", elements)
    for found, wanted in zip(convolved_with_gradients(*arrays, **steps), whole, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-12)


def test_the_windows_of_one_large_picture_are_never_all_held():
    random = np.random.default_rng(0)
    image, filter, seed = (random.normal(size=(n, n)) for n in (200, 30, 171))
    arrays = image[None, ..., None], filter[..., None, None], seed[None, ..., None]
    tracemalloc.start()
    found = convolved_with_gradients(
        *arrays, strides=(1, 1), dilations=(1, 1), padding=((0, 0),) * 2
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < seed.size * filter.nbytes / 5
    wanted = [
        scipy.signal.correlate(image, filter, "valid"),
        scipy.signal.convolve(seed, filter),
        scipy.signal.correlate(image, seed, "valid"),
    ]
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours.squeeze(), theirs, atol=1e-9)
