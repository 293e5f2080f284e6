"""Stands in for `scipy.misc`, whose picture functions SciPy 1.3 removed. They need Pillow."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["bytescale", "imread", "imresize", "imsave", "toimage"]

Array = np.ndarray[Any, Any]


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> Array:
    from PIL import Image

    with Image.open(name) as picture:
        palette_colors = "RGBA" if "transparency" in picture.info else "RGB"
        converted = picture.convert(mode or (palette_colors if picture.mode == "P" else None))
    if flatten:
        converted = converted.convert("F")
    return np.array(converted.convert("L") if converted.mode == "1" else converted)


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr, channel_axis=2).save(name, format)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> Array:
    """An integer size is a percentage, a float is a fraction, and a pair is (height, width)."""
    from PIL import Image

    picture = toimage(arr, mode=mode)
    if np.ndim(size) == 0:
        fraction = size / 100 if isinstance(size, int | np.integer) else size
        size = (picture.height * fraction, picture.width * fraction)
    method = Image.Resampling["BICUBIC" if interp == "cubic" else interp.upper()]
    return np.array(picture.resize((int(size[1]), int(size[0])), method))


def toimage(
    arr: Any,
    high: int = 255,
    low: int = 0,
    cmin: float | None = None,
    cmax: float | None = None,
    *,
    mode: str | None = None,
    channel_axis: int | None = None,
) -> "Image":
    from PIL import Image

    pixels = np.asarray(arr)
    if pixels.ndim == 3 and {3, 4} & set(pixels.shape):
        if channel_axis is None:
            channel_axis = pixels.shape.index(3 if 3 in pixels.shape else 4)
        pixels = np.moveaxis(pixels, channel_axis, 2)
    elif pixels.ndim != 2:
        raise ValueError(f"a picture has no channel axis, or 3 or 4 channels, not {pixels.shape}")
    if mode == "F":
        return Image.fromarray(pixels.astype(np.float32))
    picture = Image.fromarray(bytescale(pixels, cmin, cmax, high, low))
    if mode not in (None, picture.mode):
        raise ValueError(f"mode={mode!r} is not supported for an array of shape {pixels.shape}")
    return picture


def bytescale(
    data: Array,
    cmin: float | None = None,
    cmax: float | None = None,
    high: int = 255,
    low: int = 0,
) -> Array:
    """Stretch the values from cmin..cmax (their own range by default) to bytes, unless they are."""
    if data.dtype == np.uint8:
        return data
    darkest = float(data.min() if cmin is None else cmin)
    brightest = float(data.max() if cmax is None else cmax)
    stretched = (data - darkest) * ((high - low) / (brightest - darkest or 1)) + low
    return np.asarray(stretched.clip(low, high) + 0.5, np.uint8)
