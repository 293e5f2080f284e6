"""Operations that decode and encode JPEG, PNG, GIF and BMP.

As in TensorFlow, a decoder goes by what the bytes are: `decode_jpeg` reads a PNG too.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from tailrace.engine import UNKNOWN, Array, Node, Type

from ..framework import DType, Tensor, apply, as_dtype, dtypes, name_scope, refuse_arguments
from ..ops.shaping import ensure_shape, with_rank
from ..runtime.hosted import STRING, define_host, from_strings, one_string, strings
from .levels import convert_image_dtype

__all__ = [
    "decode_bmp",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "encode_jpeg",
    "encode_png",
    "extract_jpeg_shape",
    "is_jpeg",
]


def _one_of(name: str, value: Any, allowed: Collection[Any]) -> Any:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {list(allowed)}, not {value!r}")
    return value


def _picture_type(contents: Node, *, channels: int, dtype: DType = dtypes.uint8, **_: Any) -> Type:
    with_rank(strings(contents), 0)
    return Type(dtype.numpy, (UNKNOWN, UNKNOWN, channels or UNKNOWN))


@define_host("DecodeJpeg", "contents", _picture_type, decoder=True)
@define_host("DecodePng", "contents", _picture_type, decoder=True)
@define_host("DecodeBmp", "contents", _picture_type, decoder=True)
def _decode(
    contents: Array, *, channels: int, dtype: DType = dtypes.uint8, ratio: int = 1
) -> Array:
    from . import pillow

    return pillow.decode(one_string(contents), channels, dtype.numpy, ratio)


def decode_jpeg(
    contents: Any,
    channels: int | None = 0,
    ratio: int | None = 1,
    fancy_upscaling: bool | None = True,
    try_recover_truncated: bool | None = False,
    acceptable_fraction: float | None = 1,
    dct_method: str | None = "",
    name: str | None = None,
) -> Tensor:
    """`dct_method` is a hint, and the accurate one is always used."""
    refuse_arguments("tf.image.decode_jpeg", try_recover_truncated=try_recover_truncated)
    if fancy_upscaling is not None and not fancy_upscaling:
        refuse_arguments("tf.image.decode_jpeg", fancy_upscaling=0)
    _one_of("dct_method", dct_method or "", ["", "INTEGER_FAST", "INTEGER_ACCURATE"])
    channels = _one_of("channels", channels or 0, [0, 1, 3, 4])
    ratio = _one_of("ratio", ratio or 1, [1, 2, 4, 8])
    return apply("DecodeJpeg", name, contents, channels=channels, ratio=ratio)


def decode_png(
    contents: Any, channels: int | None = 0, dtype: Any = dtypes.uint8, name: str | None = None
) -> Tensor:
    dtype = _one_of("dtype", as_dtype(dtype or dtypes.uint8), [dtypes.uint8, dtypes.uint16])
    channels = _one_of("channels", channels or 0, range(5))
    return apply("DecodePng", name, contents, channels=channels, dtype=dtype)


def decode_bmp(contents: Any, channels: int | None = 0, name: str | None = None) -> Tensor:
    return apply("DecodeBmp", name, contents, channels=_one_of("channels", channels or 0, range(5)))


def _frames_type(contents: Node) -> Type:
    frame = _picture_type(contents, channels=3)
    return Type(frame.dtype, (UNKNOWN, *(frame.shape or ())))


@define_host("DecodeGif", "contents", _frames_type, decoder=True)
def _decode_gif(contents: Array) -> Array:
    from . import pillow

    return pillow.decode_frames(one_string(contents))


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    return apply("DecodeGif", name, contents)


def _any_picture_type(contents: Node, *, expand_animations: bool, **attrs: Any) -> Type:
    still = _picture_type(contents, **attrs)
    return Type(still.dtype, None) if expand_animations else still


@define_host("DecodeImage", "contents", _any_picture_type, decoder=True)
def _decode_any(contents: Array, *, expand_animations: bool, channels: int, dtype: DType) -> Array:
    if not (expand_animations and one_string(contents).startswith(b"GIF")):
        return _decode(contents, channels=channels, dtype=dtype)
    _one_of("for a GIF, channels", channels, [0, 3])
    frames = _decode_gif(contents)
    return frames if dtype is dtypes.uint8 else frames * np.uint16(257)


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """A GIF has an axis of frames in front, so the rank is unknown if `expand_animations`."""
    read_as = dtypes.uint8 if as_dtype(dtype) is dtypes.uint8 else dtypes.uint16
    attrs = {"channels": _one_of("channels", channels or 0, [0, 1, 3, 4]), "dtype": read_as}
    with name_scope(name, "decode_image", [contents]):
        levels = apply("DecodeImage", None, contents, expand_animations=expand_animations, **attrs)
        return convert_image_dtype(levels, dtype)


@define_host("IsJpeg", "contents", from_strings(bool))
def _is_jpeg(contents: Array) -> bool:
    return one_string(contents).startswith(b"\xff\xd8\xff")


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    return apply("IsJpeg", name or "is_jpeg", contents)


@define_host("ExtractJpegShape", "contents", lambda _, output_type: Type(output_type.numpy, (3,)))
def _extract_shape(contents: Array, *, output_type: DType) -> list[int]:
    from . import pillow

    with pillow.opened(one_string(contents)) as picture:
        return [picture.height, picture.width, len(picture.getbands())]


def extract_jpeg_shape(
    contents: Any, output_type: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    return apply("ExtractJpegShape", name, contents, output_type=as_dtype(output_type))


def _file_type(image: Node, *, format: str, **_: Any) -> Type:
    if image.dtype != np.uint8 and (image.dtype != np.uint16 or format == "JPEG"):
        raise TypeError(f"needs uint8, but got {image.dtype}: use tf.image.convert_image_dtype")
    with_rank(image, 3)
    return Type(STRING, ())


@define_host("EncodeJpeg", "image", _file_type)
@define_host("EncodePng", "image", _file_type)
def _encode(image: Array, **options: Any) -> bytes:
    from . import pillow

    return pillow.encode(image, **options)


def encode_jpeg(
    image: Any,
    format: str = "",
    quality: int = 95,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
    name: str | None = None,
) -> Tensor:
    refuse_arguments("tf.image.encode_jpeg", xmp_metadata=xmp_metadata or None)
    if not 0 <= quality <= 100:
        raise ValueError(f"quality must be in [0, 100], not {quality}")
    per_inch = {"in": 1, "cm": 2.54}[_one_of("density_unit", density_unit, ["in", "cm"])]
    if _one_of("format", format, ["", "grayscale", "rgb"]):
        image = ensure_shape(image, [None, None, 3 if format == "rgb" else 1])
    return apply(
        "EncodeJpeg",
        name,
        image,
        format="JPEG",
        quality=quality,
        progressive=progressive,
        optimize=optimize_size,
        subsampling="4:2:0" if chroma_downsampling else "4:4:4",
        dpi=(x_density * per_inch, y_density * per_inch),
    )


def encode_png(image: Any, compression: int = -1, name: str | None = None) -> Tensor:
    level = _one_of("compression", compression, range(-1, 10))
    return apply("EncodePng", name, image, format="PNG", compress_level=level)
