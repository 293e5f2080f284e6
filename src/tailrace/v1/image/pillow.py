"""The bytes of picture files as arrays, and back. Bad input raises ValueError."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image, ImageSequence, UnidentifiedImageError

from tailrace.engine import Array, DType

# Pillow knows more, but TensorFlow does not, and some of those run other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP")
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_PNG_DEPTH = 24  # Where a PNG's header has its bits per sample.
_TOO_LARGE = "To allow it, raise PIL.Image.MAX_IMAGE_PIXELS"


@contextmanager
def opened(data: bytes) -> Iterator[Image.Image]:
    """Only the header is read here. Pillow refuses more than twice MAX_IMAGE_PIXELS."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            yield picture
    except UnidentifiedImageError:
        problem = f"{len(data)} bytes that start with {data[:12]!r}"
        raise ValueError(f"expected a JPEG, PNG, GIF or BMP file, but got {problem}") from None
    except Image.DecompressionBombError as error:
        raise ValueError(f"the picture is too large: {error} {_TOO_LARGE}") from None
    except (EOFError, IndexError, OSError, SyntaxError, struct.error) as error:
        raise ValueError(f"the picture is damaged: {error}") from None


def own_channels(picture: Image.Image) -> int:
    if picture.mode == "P":
        return 4 if picture.format == "PNG" and picture.has_transparency_data else 3
    return 3 if picture.mode == "CMYK" or picture.format == "GIF" else len(picture.getbands())


def decode(data: bytes, channels: int, dtype: DType, ratio: int = 1) -> Array:
    """(height, width, channels), in 8 or 16 bits. An animation gives its first frame."""
    with opened(data) as picture:
        channels = channels or own_channels(picture)
        is_deep = picture.format == "PNG" and data[_PNG_DEPTH] == 16
        if picture.mode.startswith("I"):
            return _deep_grey(np.asarray(picture, np.uint16), channels, dtype)
        if is_deep and dtype == np.uint16:
            raise ValueError("a PNG with 16-bit colour or alpha can be read only as uint8")
        if picture.format in ("JPEG", "MPO"):
            picture = _shrunk(picture, _MODES[channels], ratio)
        elif picture.has_transparency_data:
            picture = picture.convert("RGBA")
        mode = _MODES[channels]
        pixels = np.asarray(picture if picture.mode == mode else picture.convert(mode))
    pixels = pixels.reshape(*pixels.shape[:2], channels)
    return pixels if dtype == np.uint8 else pixels * np.uint16(257)


def _shrunk(picture: Image.Image, mode: str, ratio: int) -> Image.Image:
    """JPEG's decoder gives grey, and small sizes, with less work than the whole."""
    if ratio == 1 and picture.mode == mode:
        return picture
    width, height = picture.size
    picture.draft(mode, (max(width // ratio, 1), max(height // ratio, 1)))
    size = -(-width // ratio), -(-height // ratio)
    return picture if picture.size == size else picture.resize(size, Image.Resampling.BOX)


def _deep_grey(levels: Array, channels: int, dtype: DType) -> Array:
    planes = [levels] * (3 if channels >= 3 else 1)
    planes += [np.full_like(levels, 0xFFFF)] * (channels - len(planes))
    return np.asarray(np.stack(planes, -1) >> (8 if dtype == np.uint8 else 0), dtype)


def decode_frames(data: bytes) -> Array:
    """(frames, height, width, 3). The limit on pixels holds for all the frames together."""
    with opened(data) as picture:
        count, frames = getattr(picture, "n_frames", 1), []
        for frame in ImageSequence.Iterator(picture):
            limit = Image.MAX_IMAGE_PIXELS
            if limit is not None and count * frame.width * frame.height > 2 * limit:
                size = f"{count} frames of {frame.width} by {frame.height}"
                raise ValueError(f"the picture is too large: it has {size}. {_TOO_LARGE}")
            frames.append(np.asarray(frame.convert("RGB")))
    return np.stack(frames)


def encode(pixels: Array, format: str, **options: Any) -> bytes:
    allowed = (1, 3) if format == "JPEG" else tuple(_MODES)
    if pixels.ndim != 3 or pixels.shape[2] not in allowed or not pixels.size:
        wanted = f"(height, width, channels) with channels in {allowed}"
        raise ValueError(f"needs the shape {wanted}, but got {pixels.shape}")
    is_grey = pixels.shape[2] == 1
    if pixels.dtype != np.uint8 and not is_grey:
        raise ValueError("only a grey PNG can be written with 16 bits")
    file = io.BytesIO()
    try:
        Image.fromarray(pixels[..., 0] if is_grey else pixels).save(file, format, **options)
    except OSError as error:
        raise ValueError(f"cannot write the shape {pixels.shape} as {format}: {error}") from None
    return file.getvalue()
