"""Convolutions: plain, transposed and depthwise."""

from __future__ import annotations

from typing import Any

from tailrace import engine
from tailrace.engine import UNKNOWN, Length, Node, Type, show

from ..framework import Tensor, apply, convert_to_tensor, define, either, name_scope
from ..ops.shaping import lengths_in, with_rank
from .sliding import Sliding, sliding_attrs

__all__ = [
    "atrous_conv2d",
    "atrous_conv2d_transpose",
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_backprop_input",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "convolution",
    "depthwise_conv2d",
    "depthwise_conv2d_native",
    "separable_conv2d",
]


def _image_type(*inputs: Node, strides: list[int], **_: Any) -> Type:
    return Type(inputs[-1].dtype, (UNKNOWN,) * len(strides))


def _window(filter: Node, sliding: Sliding) -> tuple[int, ...]:
    window = with_rank(filter, sliding.rank + 2).shape[:-2]
    if not engine.is_static(window):
        raise engine.RankUnknown if UNKNOWN in window else engine.SizeNeeded
    return engine.concrete(window)


def _check_channels(image: engine.Shape, filter: Node, axis: int) -> None:
    if engine.unify(image[-1], filter.shape[axis]) is None:
        raise ValueError(
            f"has {image[-1]} channels where the filter {show(filter.shape)} "
            f"expects {filter.shape[axis]}"
        )


def _convolve(input: Node, filter: Node, **attrs: Any) -> Node:
    sliding = Sliding(**attrs)
    x, window = sliding.to_engine(input), _window(filter, sliding)
    _check_channels(x.shape, filter, -2)
    if (padding := sliding.fixed_padding(engine.lengths(x)[1:-1], window)) is None:
        x = sliding.padded(x, window)
    return sliding.from_engine(engine.CONVOLUTION(x, filter, **sliding.steps(padding)))


def _with_rows(x: Node, rows: Length) -> Node:
    """A count of -1 leaves the rows open. One that data gives is checked, and not relied upon."""
    wanted, actual = engine.dim_of(rows), engine.as_node(engine.length(x, 0))
    message = "cannot make {} rows of output from {} of input"
    if wanted == UNKNOWN:
        count = engine.as_node(rows)
        return engine.check(x, engine.EQUAL(count, actual) | (count < 0), message, count, actual)
    if wanted != -1 and engine.unify(wanted, x.shape[0]) is None:
        raise ValueError(message.format(wanted, x.shape[0]))
    return x if wanted == -1 else engine.expect_shape(x, (wanted, *x.shape[1:]))


def _convolve_transposed(sizes: Node, filter: Node, input: Node, **attrs: Any) -> Node:
    """The adjoint of the convolution whose input has these sizes."""
    sliding, dims = Sliding(**attrs), lengths_in(sizes)
    x, window = sliding.to_engine(input), _window(filter, sliding)
    if len(dims) != x.rank:
        raise ValueError(f"needs an output shape of {x.rank} lengths, but got {len(dims)}")
    rows, *spatial, channels = (dims[axis] for axis in sliding.order)
    _check_channels(x.shape, filter, -1)
    _check_channels((engine.dim_of(channels),), filter, -2)
    x = _with_rows(x, rows)
    padding, margins = sliding.fixed_padding(spatial, window), sliding.margins(spatial, window)
    wanted = map(engine.as_node, spatial if padding else [whole for _, whole in margins])
    result = engine.TRANSPOSED_CONVOLUTION(x, filter, *wanted, **sliding.steps(padding))
    if padding is None:
        for axis, ((before, _), size) in enumerate(zip(margins, spatial, strict=True), 1):
            result = engine.take(result, axis, before, size)
    return sliding.from_engine(result)


def _convolve_depthwise(input: Node, filter: Node, **attrs: Any) -> Node:
    sliding = Sliding(**attrs)
    x, window = sliding.to_engine(input), _window(filter, sliding)
    _check_channels(x.shape, filter, -2)
    terms = engine.expand_dims(sliding.windows(sliding.padded(x, window), window), -1) * filter
    sums = engine.reduce(engine.SUM, terms, sliding.window_axes())
    dims = engine.lengths(sums)
    return sliding.from_engine(engine.reshape(sums, [*dims[:-2], engine.total(dims[-2:])]))


for _rank in (1, 2, 3):
    define(f"Conv{_rank}D", "input filter", types=_image_type)(_convolve)
    define(f"DepthwiseConv{_rank}dNative", "input filter", types=_image_type)(_convolve_depthwise)
    define(f"Conv{_rank}DBackpropInput", "input_sizes:index filter input", types=_image_type)(
        _convolve_transposed
    )


def convolve(
    rank: int,
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None,
    dilations: Any,
    name: str | None,
    depthwise: bool = False,
) -> Tensor:
    attrs = sliding_attrs(rank, padding, data_format, strides=strides, dilations=dilations)
    op_type = f"DepthwiseConv{rank}dNative" if depthwise else f"Conv{rank}D"
    return apply(op_type, name, input, filter, **attrs)


def convolve_transposed(
    rank: int,
    input: Any,
    filter: Any,
    output_shape: Any,
    strides: Any,
    padding: Any,
    data_format: str | None,
    dilations: Any,
    name: str | None,
) -> Tensor:
    attrs = sliding_attrs(rank, padding, data_format, strides=strides, dilations=dilations)
    name = name or f"conv{rank}d_transpose"
    return apply(f"Conv{rank}DBackpropInput", name, output_shape, filter, input, **attrs)


# `use_cudnn_on_gpu` chooses between kernels that compute the same.


def conv1d(
    value: Any = None,
    filters: Any = None,
    stride: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: Any = None,
    dilations: Any = None,
) -> Tensor:
    input = either(value=value, input=input)
    return convolve(1, input, filters, stride, padding, data_format, dilations, name or "conv1d")


def conv2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool | None = True,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    filter = either(filter=filter, filters=filters)
    return convolve(2, input, filter, strides, padding, data_format, dilations, name)


def conv3d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    padding: Any = None,
    data_format: str | None = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    filter = either(filter=filter, filters=filters)
    return convolve(3, input, filter, strides, padding, data_format, dilations, name)


def convolution(
    input: Any,
    filter: Any = None,
    padding: Any = None,
    strides: Any = None,
    dilation_rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: Any = None,
    dilations: Any = None,
) -> Tensor:
    """Over as many spatial axes as the input or the filter has."""
    filter = either(filter=filter, filters=filters)
    dilations = either(dilation_rate=dilation_rate, dilations=dilations)
    with name_scope(name, "convolution", [input, filter]) as scope:
        input = convert_to_tensor(input, name="input")
        filter = convert_to_tensor(filter, input.dtype, "filter")
        rank = input.shape.rank or filter.shape.rank
        if rank is None:
            raise ValueError("tf.nn.convolution needs the rank of its input or of its filter")
        return convolve(rank - 2, input, filter, strides, padding, data_format, dilations, scope)


def atrous_conv2d(
    value: Any, filters: Any, rate: Any, padding: str, name: str | None = None
) -> Tensor:
    return convolve(2, value, filters, 1, padding, None, rate, name or "convolution")


def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: str = "SAME",
    data_format: str | None = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    return convolve_transposed(
        1, input, filters, output_shape, strides, padding, data_format, dilations, name
    )


def _transposed(rank: int) -> Any:
    def function(
        value: Any = None,
        filter: Any = None,
        output_shape: Any = None,
        strides: Any = None,
        padding: str = "SAME",
        data_format: str | None = None,
        name: str | None = None,
        input: Any = None,
        filters: Any = None,
        dilations: Any = None,
    ) -> Tensor:
        input, filter = either(value=value, input=input), either(filter=filter, filters=filters)
        return convolve_transposed(
            rank, input, filter, output_shape, strides, padding, data_format, dilations, name
        )

    function.__name__ = function.__qualname__ = f"conv{rank}d_transpose"
    return function


conv2d_transpose, conv3d_transpose = _transposed(2), _transposed(3)


def conv2d_backprop_input(
    input_sizes: Any,
    filter: Any = None,
    out_backprop: Any = None,
    strides: Any = None,
    padding: Any = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
    filters: Any = None,
) -> Tensor:
    filter, name = either(filter=filter, filters=filters), name or "Conv2DBackpropInput"
    return convolve_transposed(
        2, out_backprop, filter, input_sizes, strides, padding, data_format, dilations, name
    )


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: int, padding: str, name: str | None = None
) -> Tensor:
    name = name or "atrous_conv2d_transpose"
    return convolve_transposed(2, value, filters, output_shape, 1, padding, None, rate, name)


def depthwise_conv2d_native(
    input: Any,
    filter: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    return convolve(2, input, filter, strides, padding, data_format, dilations, name, True)


def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: str,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    rate, name = either(rate=rate, dilations=dilations), name or "depthwise"
    return depthwise_conv2d_native(input, filter, strides, padding, data_format, rate, name)


def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: str,
    rate: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> Tensor:
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        pointwise = convert_to_tensor(pointwise_filter, name="pointwise_filter")
        pointwise.shape.assert_is_compatible_with([1, 1, None, None])
        maps = depthwise_conv2d(
            input, depthwise_filter, strides, padding, rate, None, data_format, dilations
        )
        return convolve(2, maps, pointwise, 1, "VALID", data_format, 1, scope)
