"""The op types that TensorFlow's own gradients are made of, so that its training steps run.

Most are the gradient of an op type that tailrace has, and are left to the engine to work out.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from tailrace import engine
from tailrace.engine import SELECT, SUM, UNKNOWN, Length, Node, Type

from ..framework import OP_TYPES, define, integer
from ..framework.op_types import all_unshaped, as_nodes
from ..nn import activations
from ..ops import rearranging as rearranging
from ..ops.shaping import lengths_in


def _forward(op_type: str, *inputs: Node, **attrs: Any) -> Node:
    return as_nodes(OP_TYPES[op_type].compose(*inputs, **attrs))[0]


def _adjoints(forward: Callable[..., Node], grad: Node, *inputs: Node) -> list[Node]:
    watched = [engine.WATCH(x) if x.dtype.kind == "f" else x for x in inputs]
    found = engine.gradients([forward(*watched)], watched, [grad])
    return [engine.full_like(x, 0) if y is None else y for x, y in zip(inputs, found, strict=True)]


def _zeros(shape: Node, like: Node) -> Node:
    """For a linear operation, any input of the right shape serves."""
    return engine.full(lengths_in(shape), 0, like.dtype)


def _define_gradient(
    name: str, inputs: str, op_type: str, parts: Callable[..., tuple[Node, list[Node], int]]
) -> None:
    """`parts` gives the gradient, the forward inputs, and the position of the one in question."""

    @define(name, inputs, types=lambda *x, **_: Type(x[-1].dtype, None))
    def compose(*nodes: Node, **attrs: Any) -> Node:
        grad, operands, position = parts(*nodes)
        forward = functools.partial(_forward, op_type, **attrs)
        return _adjoints(forward, grad, *operands)[position]


for _name in ("Relu", "Relu6", "Softplus", "Softsign"):
    _define_gradient(f"{_name}Grad", "gradients features", _name, lambda dy, x: (dy, [x], 0))
for _name in ("Conv2D", "DepthwiseConv2dNative"):
    _define_gradient(
        f"{_name}BackpropFilter",
        "input filter_sizes:index out_backprop",
        _name,
        lambda x, sizes, dy: (dy, [x, _zeros(sizes, dy)], 1),
    )
_define_gradient(
    "DepthwiseConv2dNativeBackpropInput",
    "input_sizes:index filter out_backprop",
    "DepthwiseConv2dNative",
    lambda sizes, filter, dy: (dy, [_zeros(sizes, dy), filter], 0),
)
_define_gradient("MaxPoolGrad", "input output grad", "MaxPool", lambda x, y, dy: (dy, [x], 0))
_define_gradient("LRNGrad", "grad input output", "LRN", lambda dy, x, y: (dy, [x], 0))
_define_gradient(
    "AvgPoolGrad", "shape:index grad", "AvgPool", lambda shape, dy: (dy, [_zeros(shape, dy)], 0)
)
_define_gradient(
    "StridedSliceGrad",
    "shape:index begin:index end:index strides:index dy",
    "StridedSlice",
    lambda shape, begin, end, strides, dy: (dy, [_zeros(shape, dy), begin, end, strides], 0),
)

# These are given the forward operation's output, and not its input.
define("SigmoidGrad", "y dy")(lambda y, dy: dy * y * (1 - y))
define("TanhGrad", "y dy")(lambda y, dy: dy * (1 - y * y))
define("SqrtGrad", "y dy")(lambda y, dy: dy * 0.5 / y)
define("RsqrtGrad", "y dy")(lambda y, dy: dy * -0.5 * y * y * y)
define("ReciprocalGrad", "y dy")(lambda y, dy: -dy * y * y)
define("EluGrad", "dy y")(lambda dy, y: SELECT(y < 0, dy * (y + 1), dy))
define("LeakyReluGrad", "dy x")(lambda dy, x, alpha: SELECT(x > 0, dy, dy * alpha))


@define("SeluGrad", "dy y")
def _selu_gradient(dy: Node, y: Node) -> Node:
    scale, alpha = activations.SELU_SCALE, activations.SELU_ALPHA
    return dy * SELECT(y < 0, y + scale * alpha, scale)


@define("BiasAddGrad", "out_backprop")
def _bias_gradient(grad: Node, *, data_format: str) -> Node:
    channels = 1 if data_format == "NCHW" else grad.rank - 1
    return engine.reduce(SUM, grad, [axis for axis in range(grad.rank) if axis != channels])


@define("BatchNormGradient", "grad x scale *statistics", types=all_unshaped(3))
def _batch_norm_gradient(
    grad: Node, x: Node, scale: Node, *statistics: Node, **attrs: Any
) -> list[Node]:
    def forward(*inputs: Node) -> Node:
        return _forward("FusedBatchNormV3", *inputs, *statistics, **attrs)

    return _adjoints(forward, grad, x, scale, engine.full_like(scale, 0))


@define("CrossEntropyAndGradient", "features labels", types=all_unshaped(2))
def _cross_entropy(logits: Node, labels: Node) -> list[Node]:
    loss = _forward("SoftmaxCrossEntropyWithLogits", logits, labels)
    return [loss, engine.softmax(logits, -1) - labels]


@define("SparseCrossEntropyAndGradient", "features labels:index", types=all_unshaped(2))
def _sparse_cross_entropy(logits: Node, labels: Node) -> list[Node]:
    loss = _forward("SparseSoftmaxCrossEntropyWithLogits", logits, labels)
    hits = engine.EQUAL(engine.positions(logits, -1, labels.dtype), engine.expand_dims(labels, -1))
    return [loss, engine.softmax(logits, -1) - engine.cast(hits, logits.dtype)]


# Arithmetic on shapes


@define("BroadcastGradientArgs", "s0 s1", types=lambda x, y: [Type(x.dtype, (UNKNOWN,))] * 2)
def _broadcast_axes(*shapes: Node) -> list[Node]:
    """For each shape, the axes to sum over.

    A length that data decides is taken not to be broadcast. If it is, the next Reshape fails.
    """
    dims = [[engine.dim_of(size) for size in lengths_in(shape)] for shape in shapes]
    rank = max(map(len, dims))
    padded = [[1] * (rank - len(shape)) + shape for shape in dims]
    found = [[axis for axis, size in enumerate(shape) if size == 1] for shape in padded]
    return [engine.constant(axes, shapes[0].dtype) for axes in found]


@define("ShapeN", "*input", types=lambda *x, out_type: [Type(out_type.numpy, None)] * len(x))
def _shapes(*inputs: Node, **attrs: Any) -> list[Node]:
    return [_forward("Shape", x, **attrs) for x in inputs]


@define("ConcatOffset", "concat_dim:index *shape", types=lambda _, *x: [y.type for y in x])
def _offsets(concat_dim: Node, *shapes: Node) -> list[Node]:
    dims = [lengths_in(shape) for shape in shapes]
    axis, origin = engine.positive_axis(integer(concat_dim), len(dims[0])), [0] * len(dims[0])
    starts: Sequence[Length] = [0, *itertools.accumulate(shape[axis] for shape in dims[:-1])]
    vectors = [engine.to_vector(engine.replaced(origin, axis, start)) for start in starts]
    return [engine.cast(vector, shapes[0].dtype) for vector in vectors]
