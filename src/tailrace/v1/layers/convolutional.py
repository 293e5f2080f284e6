"""Convolutional layers."""

from __future__ import annotations

from typing import Any

from tailrace.engine import span

from ..framework import Tensor
from ..nn.convolutions import convolve, convolve_transposed
from ..nn.sliding import format_name
from ..ops.shaping import shape
from .base import InputSpec, as_function
from .core import Affine
from .spellings import as_padding, is_channels_first, per_axis

__all__ = [
    "Conv1D",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "SeparableConv1D",
    "SeparableConv2D",
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "separable_conv1d",
    "separable_conv2d",
]


class Conv(Affine):
    """The further arguments are those of `Affine`."""

    rank: int
    _paddings: tuple[str, ...] = ()

    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(activation, use_bias, *args, **kwargs)
        self.filters: Any = None if filters is None else int(filters)
        self.padding = as_padding(padding, *self._paddings)
        self.kernel_size = per_axis(kernel_size, self.rank, "kernel_size")
        self.strides = per_axis(strides, self.rank, "strides")
        self.dilation_rate = per_axis(dilation_rate, self.rank, "dilation_rate")
        self.data_format, self._channels_first = data_format, is_channels_first(data_format)
        self._format = format_name(self.rank, self._channels_first)
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def build(self, input_shape: Any) -> None:
        axis = 1 if self._channels_first else -1
        channels = self._known_length(input_shape, axis)
        self.input_spec = InputSpec(ndim=self.rank + 2, axes={axis: channels})
        self._add_bias(self._add_kernels(channels))

    def _add_kernels(self, channels: int) -> int:
        """Make the kernels, and tell how many channels they give."""
        self.kernel = self._add("kernel", [*self.kernel_size, channels, self.filters])
        return int(self.filters)

    def call(self, inputs: Any) -> Any:
        return self._finish(self._convolve(inputs), self._format)

    def _convolve(self, x: Tensor) -> Tensor:
        padding: Any = self.padding.upper()
        if self.padding == "causal":
            past = [span(self.kernel_size[0], self.dilation_rate[0]) - 1, 0]
            padding = self._in_order([0, 0], [past], [0, 0])
        x.graph.unbuilt += 1  # The rate of dilation.
        return convolve(
            self.rank, x, self.kernel, self.strides, padding, self._format, self.dilation_rate, None
        )

    def _in_order(self, rows: Any, spatial: list[Any], channels: Any) -> list[Any]:
        return [rows, channels, *spatial] if self._channels_first else [rows, *spatial, channels]


class Conv1D(Conv):
    rank, _paddings = 1, ("causal",)


class Conv2D(Conv):
    rank = 2


class Conv3D(Conv):
    rank = 3


class _ConvTranspose(Conv):
    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, kernel_size, strides, padding, data_format, 1, *args, **kwargs)

    def _add_kernels(self, channels: int) -> int:
        self.kernel = self._add("kernel", [*self.kernel_size, self.filters, channels])
        return int(self.filters)

    def _convolve(self, x: Tensor) -> Tensor:
        spatial = []
        for i, (size, stride) in enumerate(zip(self.kernel_size, self.strides, strict=True)):
            axis = i + (2 if self._channels_first else 1)
            places = x.shape[axis].value or shape(x)[axis]
            overhang = max(size - stride, 0) if self.padding == "valid" else 0
            spatial.append(places * stride + overhang)
        sizes, padding = self._in_order(-1, spatial, self.filters), self.padding.upper()
        return convolve_transposed(
            self.rank, x, self.kernel, sizes, self.strides, padding, self._format, 1, None
        )


class Conv2DTranspose(_ConvTranspose):
    rank = 2


class Conv3DTranspose(_ConvTranspose):
    rank = 3


class _SeparableConv(Conv):
    """With None for `filters` it stops after the depthwise half, as contrib's layer can."""

    def __init__(
        self,
        filters: Any,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = None,
        pointwise_initializer: Any = None,
        *,
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        if unused := [key for key in kwargs if key.startswith("kernel_")]:
            raise TypeError(f"a separable convolution has two kernels, and no {unused[0]}")
        geometry = kernel_size, strides, padding, data_format, dilation_rate
        super().__init__(filters, *geometry, activation, use_bias, **kwargs)
        self.depth_multiplier = int(depth_multiplier)
        self._settings |= {
            "depthwise_kernel": (
                depthwise_initializer,
                depthwise_regularizer,
                depthwise_constraint,
            ),
            "pointwise_kernel": (
                pointwise_initializer,
                pointwise_regularizer,
                pointwise_constraint,
            ),
        }

    def _add_kernels(self, channels: int) -> int:
        depthwise = [*self.kernel_size, channels, self.depth_multiplier]
        self.depthwise_kernel = self._add("depthwise_kernel", depthwise)
        maps = channels * self.depth_multiplier
        if self.filters is None:
            return maps
        self.pointwise_kernel = self._add(
            "pointwise_kernel", [*[1] * self.rank, maps, self.filters]
        )
        return int(self.filters)

    def _convolve(self, x: Tensor) -> Tensor:
        geometry = self.strides, self.padding.upper(), self._format, self.dilation_rate
        maps = convolve(self.rank, x, self.depthwise_kernel, *geometry, "depthwise", depthwise=True)
        if self.filters is None:
            return maps
        kernel = self.pointwise_kernel
        return convolve(self.rank, maps, kernel, 1, "VALID", self._format, 1, "separable_conv2d")


class SeparableConv1D(_SeparableConv):
    rank = 1


class SeparableConv2D(_SeparableConv):
    rank = 2


conv1d, conv2d, conv3d = map(as_function, (Conv1D, Conv2D, Conv3D))
conv2d_transpose, conv3d_transpose = map(as_function, (Conv2DTranspose, Conv3DTranspose))
separable_conv1d, separable_conv2d = map(as_function, (SeparableConv1D, SeparableConv2D))
