"""Operations whose output is a serialised Summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from tensorboard.compat.proto.summary_pb2 import SummaryMetadata

from tailrace.formats import summaries

from ..framework import (
    GraphKeys,
    Tensor,
    apply,
    convert_to_tensor,
    dtypes,
    get_collection,
    name_scope,
    nest,
    user_location,
)
from ..ops.control import identity
from ..runtime.afterwards import define_encoding

__all__ = ["audio", "histogram", "image", "merge", "merge_all", "scalar", "tensor_summary", "text"]


def _bytes(string: Any) -> bytes:
    return string if isinstance(string, bytes) else bytes(string.item())


def _scalars(tags: Any, values: Any) -> bytes:
    """Before 1.0 one operation could hold several."""
    tags = np.asarray(tags, object)
    if tags.size == values.size == 1:
        return summaries.scalar(tags.item(), values.item())
    if tags.size != values.size:
        raise ValueError(f"needs one number for each tag, but got the shape {values.shape}")
    return b"".join(map(summaries.scalar, tags.flat, values.ravel().tolist()))


def _histogram(tag: Any, values: Any) -> bytes:
    return summaries.histogram(_bytes(tag), values)


def _images(tag: Any, tensor: Any, *, max_images: int) -> bytes:
    return summaries.images(_bytes(tag), tensor, max_images)


def _audio(tag: Any, tensor: Any, sample_rate: Any, *, max_outputs: int) -> bytes:
    return summaries.audio(_bytes(tag), tensor, float(sample_rate), max_outputs)


def _tensor(tag: Any, tensor: Any, metadata: Any) -> bytes:
    array = np.asarray(tensor, object if isinstance(tensor, bytes) else None)
    return summaries.tensor(_bytes(tag), array, _bytes(metadata))


def _merged(*inputs: Any) -> bytes:
    return b"".join([x if isinstance(x, bytes) else b"".join(x.flat) for x in inputs])


define_encoding("ScalarSummary", "tags:any values:any", _scalars)
define_encoding("HistogramSummary", "tag:any values:any", _histogram)
define_encoding("ImageSummary", "tag:any tensor:any", _images)
define_encoding("AudioSummaryV2", "tag:any tensor:any sample_rate:any", _audio)
define_encoding("TensorSummaryV2", "tag:any tensor:any serialized_summary_metadata:any", _tensor)
define_encoding("MergeSummary", "*inputs", _merged)


def tagged(
    op_type: str,
    name: str | None,
    tag: Any,
    values: Any,
    *rest: Any,
    collections: Iterable[str] | None,
    **attrs: Any,
) -> Tensor:
    """A summary under exactly this tag."""
    with name_scope(name, op_type, [values]) as scope:
        values = convert_to_tensor(values, name="values")
        if op_type != "TensorSummaryV2" and not (
            values.dtype.is_floating or values.dtype.is_integer
        ):
            message = f"{op_type} needs numbers, but got {values!r}: use tf.cast"
            raise TypeError(user_location().annotate(message))
        if values.variable is not None:  # A plain value lets the encoding wait until after the run.
            values = identity(values, "values")
            values.graph.unbuilt -= 1
        tag = convert_to_tensor(tag, dtypes.string, "tag")
        summary = apply(op_type, scope, tag, values, *rest, **attrs)
    keys = [GraphKeys.SUMMARIES] if collections is None else collections
    summary.graph.add_to_collections(keys, summary)
    return summary


def _named(
    op_type: str, name: str, family: str | None, values: Any, *rest: Any, **options: Any
) -> Tensor:
    """A summary whose tag is its unique name. TensorFlow gives the family twice in the tag."""
    prefix = "" if family is None else f"{_clean(family)}/"
    with name_scope(prefix + _clean(name), values=[values]) as scope:
        return tagged(op_type, scope, prefix + scope[:-1], values, *rest, **options)


def _clean(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a summary's first argument is its name, not {name!r}")
    return re.sub(r"[^-/\w.]", "_", name, flags=re.ASCII).lstrip("/")


def scalar(
    name: str, tensor: Any, collections: Iterable[str] | None = None, family: str | None = None
) -> Tensor:
    return _named("ScalarSummary", name, family, tensor, collections=collections)


def histogram(
    name: str, values: Any, collections: Iterable[str] | None = None, family: str | None = None
) -> Tensor:
    return _named("HistogramSummary", name, family, values, collections=collections)


def image(
    name: str,
    tensor: Any,
    max_outputs: int = 3,
    collections: Iterable[str] | None = None,
    family: str | None = None,
) -> Tensor:
    options = {"collections": collections, "max_images": max_outputs}
    return _named("ImageSummary", name, family, tensor, **options)


def audio(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Iterable[str] | None = None,
    family: str | None = None,
) -> Tensor:
    options = {"collections": collections, "max_outputs": max_outputs}
    return _named("AudioSummaryV2", name, family, tensor, sample_rate, **options)


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: Iterable[str] | None = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    metadata = SummaryMetadata()
    metadata.MergeFrom(summary_metadata or SummaryMetadata())
    metadata.MergeFrom(
        SummaryMetadata(summary_description=summary_description, display_name=display_name)
    )
    serialised = metadata.SerializeToString()
    return _named("TensorSummaryV2", name, family, tensor, serialised, collections=collections)


def text(name: str, tensor: Any, collections: Iterable[str] | None = None) -> Tensor:
    if getattr(tensor, "dtype", dtypes.string) not in (dtypes.string, dtypes.string.reference):
        raise ValueError(f"tf.summary.text needs strings, but got {tensor!r}")
    metadata = SummaryMetadata(plugin_data={"plugin_name": "text"})
    return tensor_summary(name, tensor, collections=collections, summary_metadata=metadata)


def merge(
    inputs: Sequence[Any], collections: Iterable[str] | None = None, name: str | None = None
) -> Tensor:
    # Programs pass what `tf.get_collection` gave them inside another list.
    inputs = nest.flatten(list(inputs))
    with name_scope(name and _clean(name), "Merge", inputs):
        parts = [convert_to_tensor(x, dtypes.string) for x in inputs]
        if not parts:
            raise ValueError("tf.summary.merge needs at least one summary")
        summary = apply("MergeSummary", name and _clean(name), parts)
    summary.graph.add_to_collections(collections or [], summary)
    return summary


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    found = get_collection(key, scope)
    return merge(found, name=name) if found else None
