"""Reads a picture into a row of features."""

import io
import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from tailrace.datasets import pixels
from tailrace.datasets.dataset import Array, DataError, Layout
from tailrace.datasets.files import form_of

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow knows more, but hands some of them to other programs.
FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
# JPEG can be decoded at a fraction of its size, much sooner.
ENOUGH_PIXELS = 1000
# A photograph is shrunk roughly to this many times its final size, and from there with care.
MARGIN = 3


class BlankPicture(DataError):
    """Nothing is drawn on the picture."""


def read_picture(source: str | os.PathLike[str] | bytes, layout: Layout) -> Array:
    """One row of raw features, from a picture's path or content."""
    name = "the picture" if isinstance(source, bytes) else os.fspath(source)
    require_pictures(name, layout)
    picture = open_picture(source, layout)
    (row,) = picture_rows([picture], layout)
    if row is None or (not layout.drawings and picture.convert("L").getextrema() == (255, 255)):
        raise BlankPicture(f"{name}: it is blank")
    return row


def require_pictures(name: str, layout: Layout) -> None:
    if not layout.picture_shape or layout.picture_shape[2] not in (1, 3):
        raise DataError(f"{name}: the model did not learn from grey or colour pictures")


def picture_rows(pictures: Iterable["Image"], layout: Layout) -> list[Array | None]:
    """Opened pictures as raw features, or None for one that should hold a drawing and does not."""
    assert layout.picture_shape
    height, width, _ = layout.picture_shape
    found: list[Array | None] = []
    fitting: dict[int, Image] = {}  # These may be prepared already, which is told for all at once.
    for at, picture in enumerate(pictures):
        if layout.drawings and picture.size == (width, height):
            fitting[at] = picture
        found.append(None if at in fitting else _levels(picture, layout))
    if fitting:
        content = b"".join(_in_mode(picture, "L").tobytes() for picture in fitting.values())
        greys = np.frombuffer(content, np.uint8).reshape(-1, height, width)
        is_light = pixels.are_prepared(greys, layout.drawing_span)
        is_dark = is_light if is_light.all() else pixels.are_prepared(~greys, layout.drawing_span)
        for at, grey, light, dark in zip(fitting, greys, is_light, is_dark, strict=True):
            found[at] = grey if light else ~grey if dark else _levels(fitting[at], layout)
    return [None if levels is None else _in_range(levels.ravel(), layout) for levels in found]


def _levels(picture: "Image", layout: Layout) -> Array | None:
    from PIL.Image import Resampling

    assert layout.picture_shape
    height, width, channels = layout.picture_shape
    if layout.drawings:
        from tailrace.datasets.drawings import prepare  # It brings SciPy.

        return prepare(picture, (height, width), layout.drawing_span)
    picture = _in_mode(picture, "L" if channels == 1 else "RGB")
    return np.asarray(picture.resize((width, height), Resampling.LANCZOS, reducing_gap=MARGIN))


def _in_range(levels: Array, layout: Layout) -> Array:
    if layout.pixel_range == (0, 255):
        return levels
    black, white = layout.pixel_range
    return (black + levels * ((white - black) / 255)).astype(np.float32)


def _in_mode(picture: "Image", mode: str) -> "Image":
    return picture if picture.mode == mode else picture.convert(mode)


def open_picture(source: str | os.PathLike[str] | bytes, layout: Layout | None = None) -> "Image":
    """The picture as people see it: upright, opaque, and grey or RGB with 8 bits.

    It may come smaller than it is, but with detail enough for the layout.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    name = "the picture" if isinstance(source, bytes) else os.fspath(source)
    side = ENOUGH_PIXELS
    if layout and layout.picture_shape and not layout.drawings:
        side = MARGIN * max(layout.picture_shape)
    Image.init()
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # Of large sizes and odd EXIF tags.
            Image.open(
                io.BytesIO(source) if isinstance(source, bytes) else source,
                formats=[form for form in FORMATS if form in Image.OPEN],
            ) as picture,
        ):
            picture.draft(None, (side, side))
            ImageOps.exif_transpose(picture, in_place=True)  # It loads the pixels too.
    except UnidentifiedImageError:
        if not isinstance(source, bytes):
            form_of(name)  # It may know a more exact cause.
        raise DataError(f"{name}: it is not a picture in a known format") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise DataError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
    if picture.mode.startswith(("I", "F")):
        levels = np.nan_to_num(np.asarray(picture, np.float32))
        white = next((top for top in (1, 255, 65535) if levels.max() <= top), levels.max())
        return Image.fromarray(np.rint(levels.clip(0) * (255 / white)).astype(np.uint8))
    if picture.has_transparency_data:
        return _opaque(picture.convert("RGBA"))
    return _in_mode(picture, "L" if picture.mode in ("1", "L") else "RGB")


def _opaque(picture: "Image") -> "Image":
    """The picture on a background that continues its paper, or else sets off its ink."""
    from PIL import Image

    small = np.asarray(picture.reduce(max(max(picture.size) // 256, 1)))
    alpha = small[..., 3]
    solid = alpha > alpha.max() // 2
    colour = (255, 255, 255)
    if solid.any():
        colours = small[solid, :3]
        usual = np.median(colours, axis=0)
        box = solid.any(axis=0).sum() * solid.any(axis=1).sum()
        marked = (np.abs(colours - usual).max(axis=1) > 32).mean() > 0.002
        if solid.mean() > 0.75 or (marked and solid.sum() > 0.7 * box):
            colour = (int(usual[0]), int(usual[1]), int(usual[2]))
        elif (colours.mean(axis=1) > 150).mean() > 0.9:
            colour = (0, 0, 0)
    return Image.alpha_composite(Image.new("RGBA", picture.size, colour), picture).convert("RGB")
