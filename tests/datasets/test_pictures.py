import io
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from tailrace.datasets.dataset import DataError, Layout
from tailrace.datasets.loading import load, load_like, read_inputs
from tailrace.datasets.pictures import BlankPicture, read_picture
from tailrace.datasets.pixels import local_median

DIGITS = Layout(784, picture_shape=(28, 28, 1), drawings=True)
STROKES = {
    "4": [(0.5, 0), (0, 0.65), (0.7, 0.65), (0.5, 0.65), (0.5, 0), (0.5, 1)],
    "7": [(0, 0), (0.7, 0), (0.25, 1)],
}


def drawn(digit="4", side=300, size=160, width=8, corner=(40, 90)):
    """Light strokes on black."""
    picture = Image.new("L", (side, side))
    points = [(corner[0] + x * size, corner[1] + y * size) for x, y in STROKES[digit]]
    ImageDraw.Draw(picture).line(points, 255, width, "curve")
    return picture


def encoded(picture, form="PNG", **options):
    file = io.BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()


def photographed(strokes, *, ink=(30, 50, 160), ruling=0.0, shadow=0.0, table=False):
    rows, columns = np.indices(strokes.size[::-1])
    paper = np.full((*rows.shape, 3), (235.0, 225.0, 200.0))
    paper[((rows + columns // 15) % 30 < 2) | ((columns - rows // 15) % 30 < 2)] *= 1 - ruling
    cover = np.asarray(strokes)[..., None] / 255
    colours = paper * (1 - cover) + np.array(ink) * cover
    if table:
        colours[(rows < 30 + columns // 20) | (columns > 260)] = (80, 50, 30)
    colours *= 1 - shadow / (1 + np.exp((250 - rows - columns) / 20))[..., None]
    colours += np.random.default_rng(0).normal(0, 3, colours.shape)
    return encoded(Image.fromarray(colours.clip(0, 255).astype(np.uint8)), "JPEG")


def transparent(colour):
    picture = Image.new("RGB", (300, 300), colour)
    picture.putalpha(drawn())
    return encoded(picture)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(drawn().rotate(90), "JPEG", exif=exif)


def marked(draw):
    picture = drawn()
    draw(ImageDraw.Draw(picture))
    return encoded(picture)


FOURS = {
    "light on dark": lambda: encoded(drawn()),
    "dark on light": lambda: encoded(ImageOps.invert(drawn())),
    "hairline": lambda: encoded(drawn(side=900, size=600, width=1)),
    "small in a large picture": lambda: encoded(drawn(side=2000, size=90, width=3)),
    "tiny": lambda: encoded(drawn(width=14).resize((28, 28), Image.Resampling.BOX)),
    "tight crop": lambda: encoded(drawn(width=18).crop(drawn(width=18).getbbox())),
    "black on nothing": lambda: transparent("black"),
    "white on nothing": lambda: transparent("white"),
    "rotation tag": turned,
    "16 bits": lambda: encoded(Image.fromarray(np.asarray(drawn()).astype(np.uint16) * 200 + 900)),
    "palette": lambda: encoded(drawn().convert("P"), "GIF"),
    "speck": lambda: marked(lambda pen: pen.ellipse((270, 20, 276, 26), 255)),
    "frame": lambda: marked(lambda pen: pen.rectangle((5, 5, 294, 294), outline=255, width=3)),
    "tinted paper": lambda: photographed(drawn()),
    "pencil in shadow": lambda: photographed(drawn(width=4), ink=(150, 150, 150), shadow=0.5),
    "squared paper": lambda: photographed(drawn(), ruling=0.45),
    "sheet on a table": lambda: photographed(drawn(), table=True),
}


@pytest.mark.parametrize("kind", FOURS)
def test_a_drawing_is_prepared_as_mnist_was(kind):
    levels = read_picture(FOURS[kind](), DIGITS).reshape(28, 28) / 255
    assert np.count_nonzero(levels.max(axis=1) > 0.1) in (19, 20)
    centre = (np.indices((28, 28)) * levels).sum(axis=(1, 2)) / levels.sum()
    assert np.abs(centre - 14).max() <= 0.5
    # The same shape, drawn at once in MNIST's proportions; rounding may shift it by a pixel.
    ideal = drawn(side=280, size=180, width=25, corner=(66, 44)).reduce(10)
    shifted = [np.roll(ideal, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    assert max(np.corrcoef(levels.ravel(), other.ravel())[0, 1] for other in shifted) > 0.85


def test_mnists_own_digits_pass_unchanged():
    for row in load("mnist").test.features[:30]:
        for levels in row, 255 - row:
            picture = Image.fromarray(levels.reshape(28, 28))
            assert_array_equal(read_picture(encoded(picture), DIGITS), row)


BLANKS = {
    "white": lambda: encoded(Image.new("RGB", (200, 100), "white")),
    "black": lambda: encoded(Image.new("L", (28, 28))),
    "transparent": lambda: encoded(Image.new("RGBA", (280, 280))),
    "one pixel": lambda: encoded(Image.new("L", (1, 1))),
    "a sliver": lambda: encoded(Image.new("L", (1, 3000))),
    "dust": lambda: encoded(drawn(size=2, width=2)),
    "paper": lambda: photographed(Image.new("L", (300, 300)), shadow=0.4),
    "squared paper": lambda: photographed(Image.new("L", (300, 300)), ruling=0.3),
}


@pytest.mark.parametrize("kind", BLANKS)
def test_a_blank_picture_is_reported(kind):
    with pytest.raises(BlankPicture):
        read_picture(BLANKS[kind](), DIGITS)


def scene(seed, strokes):
    """A sheet under a hard shadow with a corner, on a grained table, or both."""
    random, (rows, columns) = np.random.default_rng(seed), np.indices((300, 300)) / 300 - 0.5

    def beyond(angle, distance):
        depth = columns * np.cos(angle) + rows * np.sin(angle) - distance
        return (1 + np.tanh(depth / 0.008)) / 2

    levels, angle = 230 - 0.7 * np.asarray(strokes), random.uniform(0, 2 * np.pi)
    if seed % 3:
        for side in random.permutation(4)[: random.integers(1, 5)]:
            edge = beyond(side * np.pi / 2 + angle / 40, random.uniform(0.4, 0.48))
            levels += edge * (80 + 6 * np.sin(60 * rows) - levels)
    if seed % 3 < 2:
        shadow = beyond(angle, random.uniform(0, 0.3)) * beyond(angle + 1.3, -0.1)
        levels *= 1 - random.uniform(0.3, 0.55) * shadow
    levels += random.normal(0, 2, levels.shape)
    return encoded(Image.fromarray(levels.clip(0, 255).astype(np.uint8)), "JPEG")


@pytest.mark.parametrize("seed", range(10))
def test_shadows_and_tables_are_not_strokes(seed):
    with pytest.raises(BlankPicture):
        read_picture(scene(seed, Image.new("L", (300, 300))), DIGITS)
    seven = drawn("7", size=140, corner=(100, 80))
    found, plain = (read_picture(x, DIGITS) for x in (scene(seed, seven), encoded(seven)))
    is_under_corner = seed in (4, 9)  # The shadow's corner then thickens the stroke.
    assert np.corrcoef(found, plain)[0, 1] > (0.6 if is_under_corner else 0.8)


@pytest.mark.parametrize(("border", "mode"), [("edge", "nearest"), ("symmetric", "reflect")])
def test_the_local_median_is_scipys(border, mode):
    grey = np.random.default_rng(0).random((20, 31), np.float32)
    expected = ndimage.median_filter(grey, 7, mode=mode)
    assert_array_equal(local_median(grey, 7, border), expected)


def test_one_bad_picture_does_not_stop_the_others(tmp_path):
    drawn().save(tmp_path / "2.PNG")
    (tmp_path / "3.png").write_bytes(encoded(drawn())[:200])
    (tmp_path / "4.jpg").write_text("<html>Not found")
    Image.new("L", (9, 9)).save(tmp_path / "10.png")
    (tmp_path / "._2.PNG").write_text("resource fork")
    inputs = read_inputs([tmp_path], DIGITS)
    assert inputs.names == [str(tmp_path / name) for name in ("2.PNG", "3.png", "4.jpg", "10.png")]
    assert list(inputs.problems) == [1, 2, 3]
    for at, cause in (1, "3.png: .*truncated"), (2, "4.jpg: .*HTML"), (3, "10.png: it is blank"):
        assert re.search(cause, inputs.problems[at])
    with pytest.raises(DataError, match="did not learn from"):
        read_inputs([tmp_path], Layout(4))


def write_classes(folder, count):
    for digit in STROKES:
        (folder / digit).mkdir(parents=True)
        for number in range(count):
            picture = drawn(digit, 90 + number, 50, 3, (5 + 8 * number, 20))
            ImageOps.invert(picture).save(folder / digit / f"{number}.JPG")
    (folder / ".DS_Store").write_text("")
    (folder / ".thumbnails").mkdir()
    drawn().save(folder / ".thumbnails" / "a.png")


def test_split_folders_and_hidden_entries_are_not_classes(tmp_path):
    write_classes(tmp_path / "digits" / "training", 3)
    write_classes(tmp_path / "digits" / "testing", 1)
    data = load(tmp_path)
    assert data.classes == ("4", "7")
    assert data.layout == DIGITS
    assert (list(data.labels), list(data.test.labels)) == ([0, 0, 0, 1, 1, 1], [0, 1])
    assert_array_equal(data.features[3], read_picture(tmp_path / "digits/training/7/0.JPG", DIGITS))


def test_a_class_may_be_called_train(tmp_path):
    write_classes(tmp_path, 2)
    (tmp_path / "7").rename(tmp_path / "train")
    assert load(tmp_path).classes == ("4", "train")


def test_pictures_that_differ_only_in_colour_or_place_keep_it(tmp_path):
    for name, box in ("left", (2, 2, 4, 12)), ("right", (11, 2, 13, 12)):
        (tmp_path / name).mkdir()
        for number in range(6):
            picture = Image.new("RGB", (16, 16))
            ImageDraw.Draw(picture).rectangle(box, (200 + number, 0, 0))
            picture.save(tmp_path / name / f"{number}.png")
    data = load(tmp_path)
    assert data.layout.picture_shape == (16, 16, 3)
    assert_array_equal(data.features[-1], np.ravel(picture))


@pytest.mark.parametrize("header", ["", "file,digit\n"])
def test_labels_in_a_list(tmp_path, header):
    drawn("7").save(tmp_path / "a.png")
    drawn("4").save(tmp_path / "b.png")
    with pytest.raises(DataError, match="no labels"):
        load(tmp_path)
    (tmp_path / "labels.csv").write_text(header + "a.png,7\nb.png,4\n")
    assert list(load_like(tmp_path, DIGITS, "0123456789").labels) == [7, 4]
