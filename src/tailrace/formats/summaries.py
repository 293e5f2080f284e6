"""Arrays as serialised Summary messages. Joining several of these merges them."""

import bisect
import io
import math
import operator
import sys
import wave
from collections.abc import Iterable

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary

from .tensors import Array, tensor_message


def scalar(tag: bytes, value: float) -> bytes:
    summary = Summary()
    summary.value.add(tag=tag, simple_value=value)
    return bytes(summary.SerializeToString())


def _bucket_limits() -> list[float]:
    """TensorFlow's: each a tenth further from zero than the last."""
    positive = [1e-12]
    while positive[-1] * 1.1 < 1e20:
        positive.append(positive[-1] * 1.1)
    positive.append(sys.float_info.max)
    return [*(-limit for limit in reversed(positive)), 0.0, *positive]


_LIMITS = _bucket_limits()
_LIMIT_ARRAY, _LAST_BUCKET = np.array(_LIMITS), len(_LIMITS) - 1
_FEW_VALUES = 24  # Python is done with these before NumPy has started.


def histogram(tag: bytes, values: Array) -> bytes:
    """A bucket holds what is below its limit. A run of empty buckets is written as one."""
    summary = Summary()
    result = summary.value.add(tag=tag).histo
    ordered, total, squares = _sorted_with_sums(values)
    low, high = (ordered[0], ordered[-1]) if len(ordered) else (_LIMITS[-1], _LIMITS[0])
    if not math.isfinite(total) and not np.isfinite(values).all():
        raise ValueError(f"{'Nan' if np.isnan(values).any() else 'Infinity'} in summary histogram")
    limits, counts, previous = [], [], -1
    for bucket, count in _filled_buckets(ordered):
        if bucket != previous + 1:
            limits.append(_LIMITS[bucket - 1])
            counts.append(0)
        limits.append(_LIMITS[previous := bucket])
        counts.append(count)
    if previous != _LAST_BUCKET:
        limits.append(_LIMITS[-1])
        counts.append(0)
    result.min, result.max, result.num = low, high, len(ordered)
    result.sum, result.sum_squares = total, squares
    result.bucket_limit.extend(limits)
    result.bucket.extend(counts)
    return bytes(summary.SerializeToString())


def _sorted_with_sums(values: Array) -> tuple[list[float] | Array, float, float]:
    if values.size <= _FEW_VALUES:
        listed = sorted(values.ravel().tolist())
        return listed, sum(listed), sum(map(operator.mul, listed, listed))
    ordered = np.sort(values, None).astype(np.float64)
    # Not `dot`: the threads of BLAS would spin through the next training step.
    return ordered, np.einsum("i->", ordered), np.einsum("i,i", ordered, ordered)


def _filled_buckets(ordered: list[float] | Array) -> Iterable[tuple[int, int]]:
    if isinstance(ordered, list):
        counts: dict[int, int] = {}
        for value in ordered:
            bucket = bisect.bisect(_LIMITS, value, 0, _LAST_BUCKET)
            counts[bucket] = counts.get(bucket, 0) + 1
        return counts.items()
    first, last = (bisect.bisect(_LIMITS, ordered.item(end), 0, _LAST_BUCKET) for end in (0, -1))
    below = np.concatenate([[0], ordered.searchsorted(_LIMIT_ARRAY[first:last]), [len(ordered)]])
    sizes = below[1:] - below[:-1]
    [filled] = sizes.nonzero()
    return zip((first + filled).tolist(), sizes[filled].tolist(), strict=True)


def _numbered(stem: bytes, batch: Array, most: int) -> list[tuple[bytes, Array]]:
    return [
        (b"%s/%d" % (stem, i) if most > 1 else stem, item) for i, item in enumerate(batch[:most])
    ]


def images(tag: bytes, batch: Array, most: int) -> bytes:
    """The first few of a batch of shape (images, height, width, channels), as PNG."""
    from PIL import Image

    if batch.ndim != 4 or batch.shape[3] not in (1, 3, 4) or 0 in batch.shape[1:]:
        raise ValueError(f"needs images with 1, 3 or 4 channels, not the shape {batch.shape}")
    summary = Summary()
    for name, image in _numbered(tag + b"/image", batch, most):
        height, width, channels = image.shape
        pixels = image if image.dtype == np.uint8 else _to_pixels(image.astype(np.float32))
        png = io.BytesIO()
        Image.fromarray(pixels[..., 0] if channels == 1 else pixels).save(png, "PNG")
        picture = summary.value.add(tag=name).image
        picture.height, picture.width, picture.colorspace = height, width, channels
        picture.encoded_image_string = png.getvalue()
    return bytes(summary.SerializeToString())


def _to_pixels(image: Array) -> Array:
    """Zero is black, or grey if any value is negative. A pixel that is not finite is red."""
    is_finite = np.isfinite(image).all(axis=-1, keepdims=True)
    finite = np.where(is_finite, image, 0)
    span, offset = (127, 128) if finite.min() < 0 else (255, 0)
    largest = np.abs(finite).max()
    pixels = finite * (span / largest if largest >= 1e-6 else 0) + offset
    return np.where(is_finite, pixels, [255, 0, 0, 255][: image.shape[-1]]).astype(np.uint8)


def audio(tag: bytes, batch: Array, rate: float, most: int) -> bytes:
    """The first few of a batch of shape (clips, frames) or (clips, frames, channels), as WAV."""
    if batch.ndim not in (2, 3) or not rate >= 1:
        raise ValueError(f"needs clips of rank 2 or 3 and a rate, not {batch.shape} and {rate}")
    summary = Summary()
    for name, clip in _numbered(tag + b"/audio", np.atleast_3d(batch), most):
        sound = summary.value.add(tag=name).audio
        sound.sample_rate, sound.content_type = rate, "audio/wav"
        sound.length_frames, sound.num_channels = clip.shape
        with wave.open(encoded := io.BytesIO(), "wb") as file:
            file.setparams((sound.num_channels, 2, round(rate), len(clip), "NONE", ""))
            samples = np.rint(np.nan_to_num(clip) * 2**15).clip(-(2**15), 2**15 - 1)
            file.writeframes(samples.astype(np.int16).tobytes())
        sound.encoded_audio_string = encoded.getvalue()
    return bytes(summary.SerializeToString())


def tensor(tag: bytes, array: Array, metadata: bytes) -> bytes:
    """`metadata` is a serialised SummaryMetadata, which names the plugin that shows the array."""
    summary = Summary()
    summary.value.add(tag=tag, tensor=tensor_message(array)).metadata.MergeFromString(metadata)
    return bytes(summary.SerializeToString())
