"""Reads a picture into a row of features."""

import io
import os
import warnings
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
    row = picture_row(picture, layout)
    if row is None or (not layout.drawings and picture.convert("L").getextrema() == (255, 255)):
        raise BlankPicture(f"{name}: it is blank")
    return row


def require_pictures(name: str, layout: Layout) -> None:
    if not layout.picture_shape or layout.picture_shape[2] not in (1, 3):
        raise DataError(f"{name}: the model did not learn from grey or colour pictures")


def picture_row(picture: "Image", layout: Layout) -> Array | None:
    """An opened picture as raw features, or None if it should hold a drawing and does not."""
    from PIL.Image import Resampling

    assert layout.picture_shape
    height, width, channels = layout.picture_shape
    if layout.drawings:
        levels = _drawing(picture, (height, width), layout.drawing_span)
        if levels is None:
            return None
    else:
        picture = picture.convert("L" if channels == 1 else "RGB")
        levels = np.asarray(
            picture.resize((width, height), Resampling.LANCZOS, reducing_gap=MARGIN)
        )
    if layout.pixel_range == (0, 255):
        return levels.ravel()
    black, white = layout.pixel_range
    return (black + levels.ravel() * ((white - black) / 255)).astype(np.float32)


def _drawing(picture: "Image", shape: tuple[int, int], span: float) -> Array | None:
    if picture.size == shape[::-1]:
        levels = np.asarray(picture.convert("L"))
        for candidate in (levels, 255 - levels):
            if pixels.is_prepared(candidate, span):
                return candidate
    from tailrace.datasets.drawings import prepare  # It brings SciPy.

    return prepare(picture, shape, span)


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
            ) as file,
        ):
            file.draft(None, (side, side))
            picture = ImageOps.exif_transpose(file)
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
    return picture.convert("L" if picture.mode in ("1", "L") else "RGB")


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
