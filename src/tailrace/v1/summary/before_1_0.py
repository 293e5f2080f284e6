"""The summaries of 0.x. Their tag is taken as it is, whatever scope is open."""

from collections.abc import Iterable
from typing import Any

from ..framework import Tensor
from .operations import merge as merge_summary
from .operations import merge_all as merge_all_summaries
from .operations import tagged
from .writer import FileWriter

__all__ = [
    "histogram_summary",
    "image_summary",
    "merge_all_summaries",
    "merge_summary",
    "scalar_summary",
]

SummaryWriter = FileWriter


def scalar_summary(
    tags: Any, values: Any, collections: Iterable[str] | None = None, name: str | None = None
) -> Tensor:
    return tagged("ScalarSummary", name, tags, values, collections=collections)


def histogram_summary(
    tag: Any, values: Any, collections: Iterable[str] | None = None, name: str | None = None
) -> Tensor:
    return tagged("HistogramSummary", name, tag, values, collections=collections)


def image_summary(
    tag: Any,
    tensor: Any,
    max_images: int = 3,
    collections: Iterable[str] | None = None,
    name: str | None = None,
) -> Tensor:
    return tagged("ImageSummary", name, tag, tensor, collections=collections, max_images=max_images)
