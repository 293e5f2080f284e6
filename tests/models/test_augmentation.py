import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from tailrace.datasets.dataset import Layout
from tailrace.models.augmentation import WARPS, distorted, sources


@pytest.mark.parametrize(("dtype", "error"), [(np.uint8, 3), (np.float32, 1e-3)])
@pytest.mark.parametrize(("count", "shape"), [(1, (1, 5, 1)), (64, (8, 8, 1)), (75, (9, 6, 3))])
def test_each_picture_is_interpolated_as_by_scipy(dtype, error, count, shape):
    pictures = np.random.default_rng(0).integers(0, 256, (count, *shape)).astype(dtype)
    layout = Layout(pictures[0].size, picture_shape=shape, drawings=True)
    found = distorted(pictures.reshape(count, -1), layout, np.random.default_rng(1))
    places = sources(min(WARPS, count), *shape[:2], True, np.random.default_rng(1))
    assert found.dtype == dtype
    for row, channel in np.ndindex(count, shape[2]):
        picture = pictures[row, ..., channel].astype(float)
        expected = map_coordinates(picture, places[:, row % WARPS], order=1)
        np.testing.assert_allclose(found[row].reshape(shape)[..., channel], expected, atol=error)


@pytest.mark.parametrize("is_elastic", [False, True])
def test_warps_are_small_and_only_drawings_bend(is_elastic):
    places = sources(200, 28, 28, is_elastic, np.random.default_rng(0))[..., 9:19, 9:19]
    moves = places - np.indices((28, 28))[:, None, 9:19, 9:19]
    assert abs(moves.mean()) < 0.2
    assert 0.8 < moves.std() < 2
    assert (np.abs(np.diff(places, 2)).max() > 0.01) == is_elastic
