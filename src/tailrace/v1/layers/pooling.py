"""Pooling layers."""

from __future__ import annotations

from typing import Any

from ..framework import Tensor
from ..nn.pooling import pool_windows
from ..nn.sliding import format_name
from .base import InputSpec, Layer, as_function
from .spellings import as_padding, is_channels_first, per_axis

__all__ = [
    "AveragePooling1D",
    "AveragePooling2D",
    "AveragePooling3D",
    "MaxPooling1D",
    "MaxPooling2D",
    "MaxPooling3D",
    "average_pooling1d",
    "average_pooling2d",
    "average_pooling3d",
    "max_pooling1d",
    "max_pooling2d",
    "max_pooling3d",
]


class Pooling(Layer):
    kind: str
    rank: int

    def __init__(
        self,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.pool_size = per_axis(pool_size, self.rank, "pool_size")
        self.strides = per_axis(strides, self.rank, "strides")
        self.padding, self.data_format = as_padding(padding), data_format
        self._format = format_name(self.rank, is_channels_first(data_format))
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Any) -> Tensor:
        geometry = self.pool_size, self.strides, self.padding.upper(), self._format
        return pool_windows(self.kind, self.rank, inputs, *geometry, None)


class MaxPooling1D(Pooling):
    kind, rank = "Max", 1


class MaxPooling2D(Pooling):
    kind, rank = "Max", 2


class MaxPooling3D(Pooling):
    kind, rank = "Max", 3


class AveragePooling1D(Pooling):
    kind, rank = "Avg", 1


class AveragePooling2D(Pooling):
    kind, rank = "Avg", 2


class AveragePooling3D(Pooling):
    kind, rank = "Avg", 3


max_pooling1d, average_pooling1d = as_function(MaxPooling1D), as_function(AveragePooling1D)
max_pooling2d, average_pooling2d = as_function(MaxPooling2D), as_function(AveragePooling2D)
max_pooling3d, average_pooling3d = as_function(MaxPooling3D), as_function(AveragePooling3D)
