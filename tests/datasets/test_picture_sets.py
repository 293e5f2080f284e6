import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw

from tailrace.datasets import mnist, picture_sets
from tailrace.datasets.dataset import DataError
from tailrace.datasets.loading import load
from tailrace.datasets.pictures import read_picture


@pytest.fixture(params=["in turn", "on threads"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(picture_sets, "LARGE_FILE", 0 if request.param == "on threads" else 2**30)
    monkeypatch.setattr(picture_sets, "PICTURES_AT_ONCE", 5)
    monkeypatch.setattr(picture_sets, "SAMPLE_SIZE", 6)
    for name in "ab":
        (tmp_path / name).mkdir()
    return tmp_path


def test_photographs_of_each_format_come_whole_upright_and_in_order(folder):
    colours = np.random.default_rng(0).integers(0, 4, (12, 9, 14, 3), np.uint8) * 80
    for at, levels in enumerate(colours):
        form = ["png", "gif", "bmp", "tiff", "webp", "ppm"][at % 6]
        picture, tags = Image.fromarray(levels), Image.Exif()
        if at > 5 and form in ("png", "webp"):
            picture, tags[0x0112] = picture.rotate(90, expand=True), 6
        picture.save(folder / "ab"[at // 6] / f"{at}.{form}", lossless=True, exif=tags)
    filters = list(warnings.filters)
    assert_array_equal(load(folder).features, colours.reshape(12, -1))
    assert warnings.filters == filters
    (folder / "a" / "1.gif").write_bytes(b"GIF89a")
    with pytest.raises(DataError, match=r"1\.gif"):
        load(folder)


def test_drawings_are_prepared_together_as_they_are_alone(folder):
    images, labels = mnist.read_split(mnist.shipped_files(), "test")
    digits = np.r_[images[labels == 0][:8], images[labels == 1][:8]]
    paths = [folder / "ab"[at // 8] / f"{at}.png" for at in range(16)]
    for at, (path, digit) in enumerate(zip(paths, digits, strict=True)):
        Image.fromarray(255 - digit if at % 3 else digit).save(path)
    for path, side in (paths[1], 28), (paths[3], 60):
        ImageDraw.Draw(ring := Image.new("L", (side, side))).ellipse((2, 2, 13, 16), outline=255)
        ring.save(path)
    data = load(folder)
    assert_array_equal(data.features[4:], digits[4:].reshape(12, -1))
    assert_array_equal(data.features, [read_picture(path, data.layout) for path in paths])
