"""How a node that TensorFlow wrote becomes an operation of tailrace's."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace import engine
from tailrace.engine import Node, Type

from ..framework import Tensor, TensorShape, constant_value, convert_to_tensor, define
from ..framework.signatures import REQUIRED, SIGNATURES
from ..nn.sliding import sliding_attrs
from ..ops.printing import turns_to_print
from . import dilation as dilation
from . import gradient_ops as gradient_ops

Attrs = dict[str, Any]


class Call(NamedTuple):
    """An operation to build. `outputs` says which of its outputs stands for each of the node's."""

    op_type: str
    inputs: Sequence[Tensor]
    attrs: Attrs
    outputs: Sequence[int] | None = None
    shapes: Sequence[TensorShape] = ()  # What the attributes tell, and the inputs do not.


Translation = Callable[[list[Tensor], Attrs], Call]
TRANSLATIONS: dict[str, Translation] = {}

# Op types that take the same inputs and attributes as another.
RENAMED = {
    **dict.fromkeys(["LoopCond", "NextIteration", "PreventGradient", "Snapshot"], "Identity"),
    **dict.fromkeys(["ControlTrigger", "TensorArrayCloseV3"], "NoOp"),
    **{f"Assign{x}VariableOp": f"Assign{x}" for x in ("", "Add", "Sub")},
    **{f"Resource{x}": x for x in SIGNATURES if "Apply" in x or x.startswith("Scatter")},
    "BatchMatMul": "BatchMatMulV2",
    "BiasAddV1": "BiasAdd",
    "Inv": "Reciprocal",
    "Mod": "TruncateMod",
    "ReadVariableOp": "Identity",
    "VarIsInitializedOp": "IsVariableInitialized",
}


def is_known(op_type: str) -> bool:
    return op_type in TRANSLATIONS or RENAMED.get(op_type, op_type) in SIGNATURES


def translate(op_type: str, inputs: list[Tensor], attrs: Attrs) -> Call:
    if op_type in TRANSLATIONS:
        return TRANSLATIONS[op_type](inputs, attrs)
    if op_type == "Const" or op_type in RENAMED:
        attrs.pop("dtype", None)  # It repeats that of the value, or of a resource variable.
        attrs.pop("message", None)
    return _shared(RENAMED.get(op_type, op_type), inputs, attrs)


def _shared(op_type: str, inputs: Sequence[Tensor], attrs: Attrs) -> Call:
    """A file may leave out the attributes that have their default values."""
    signature = SIGNATURES[op_type]
    attrs = signature.defaults | signature.essential(attrs)
    for name, value in attrs.items():
        if value is REQUIRED:
            raise KeyError(name)
        if name not in signature.defaults:
            raise NotImplementedError(f"tailrace does not support its attribute {name}={value!r}")
    return Call(op_type, inputs, attrs)


def _translation(op_types: str) -> Callable[[Translation], Translation]:
    def enter(translation: Translation) -> Translation:
        TRANSLATIONS.update(dict.fromkeys(op_types.split(), translation))
        return translation

    return enter


@_translation("Placeholder PlaceholderV2")
def _placeholder(inputs: list[Tensor], attrs: Attrs) -> Call:
    return _shared("Placeholder", inputs, {"shape": TensorShape(None)} | attrs)


@_translation("Variable VariableV2")
def _variable(inputs: list[Tensor], attrs: Attrs) -> Call:
    attrs["shape"].assert_is_fully_defined()
    type = Type(attrs["dtype"].numpy, attrs["shape"].to_engine())
    use_resource = "_use_resource" in attrs
    return Call(
        "VariableV2", [], {"type": type, "initial_value": None, "use_resource": use_resource}
    )


@_translation("VarHandleOp")
def _resource_variable(inputs: list[Tensor], attrs: Attrs) -> Call:
    return _variable(inputs, attrs | {"_use_resource": True})


@_translation("VariableShape")
def _variable_shape(inputs: list[Tensor], attrs: Attrs) -> Call:
    return _shared("Shape", inputs, attrs)


TRANSLATIONS["IdentityN"] = lambda inputs, attrs: Call("IdentityN", inputs, {})


@_translation("Div")
def _divide(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("RealDiv" if inputs[0].dtype.is_floating else "TruncateDiv", inputs, {})


@_translation("Concat")
def _concat(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("ConcatV2", [*inputs[1:], inputs[0]], {})


@_translation("Gather ResourceGather")
def _gather(inputs: list[Tensor], attrs: Attrs) -> Call:
    count = attrs.get("batch_dims", 0)
    return Call("GatherV2", [*inputs, convert_to_tensor(count)], {"batch_dims": count})


def _top(op_type: str, inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call(op_type, [*inputs, convert_to_tensor(attrs["k"])], {})


for _name in ("InTopK", "TopK"):
    TRANSLATIONS[_name] = functools.partial(_top, f"{_name}V2")


@_translation("LeakyRelu")
def _leaky_relu(inputs: list[Tensor], attrs: Attrs) -> Call:
    alpha = convert_to_tensor(attrs.get("alpha", 0.2), inputs[0].dtype)
    return Call("LeakyRelu", [*inputs, alpha], {})


@_translation("Assert")
def _assert(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("Assert", inputs, {"summarize": attrs.get("summarize", 3), "paired": False})


@_translation("Print")
def _print(inputs: list[Tensor], attrs: Attrs) -> Call:
    turns = turns_to_print(attrs.get("first_n"))
    settings = {"message": attrs.get("message", ""), "summarize": attrs.get("summarize", 3)}
    return Call("Print", inputs, {"turns": turns, **settings})


# Networks


@_translation("SoftmaxCrossEntropyWithLogits")
def _cross_entropy(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("CrossEntropyAndGradient", inputs, {})


@_translation("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("SparseCrossEntropyAndGradient", inputs, {})


def _normalizing(op_type: str, inputs: list[Tensor], attrs: Attrs, outputs: list[int]) -> Call:
    """While training, the fourth and fifth inputs are empty or say nothing new."""
    used = inputs[:3] if attrs.get("is_training", True) else inputs[:5]
    if attrs.get("exponential_avg_factor", 1) != 1:
        raise NotImplementedError("tailrace does not support its attribute exponential_avg_factor")
    settings = {
        "epsilon": attrs.get("epsilon", 1e-4),
        "data_format": attrs.get("data_format", "NHWC"),
    }
    return Call(op_type, used, settings, outputs)


@_translation("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(inputs: list[Tensor], attrs: Attrs) -> Call:
    """The last three outputs are for the gradient, which here computes them again."""
    return _normalizing("FusedBatchNormV3", inputs, attrs, [0, 1, 2, 1, 2, 1])


@_translation("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def _batch_norm_gradient(inputs: list[Tensor], attrs: Attrs) -> Call:
    return _normalizing("BatchNormGradient", inputs, attrs, [0, 1, 2, 1, 2])


@define("GlobalBatchNorm", "t m v beta gamma")
def _global_batch_norm(x: Node, *others: Node, epsilon: float, scaled: bool) -> Node:
    mean, variance, offset, scale = others
    factor = 1 / engine.SQRT(variance + epsilon)
    return (x - mean) * (factor * scale if scaled else factor) + offset


@_translation("BatchNormWithGlobalNormalization")
def _old_batch_norm(inputs: list[Tensor], attrs: Attrs) -> Call:
    settings = {"epsilon": attrs["variance_epsilon"], "scaled": attrs["scale_after_normalization"]}
    return Call("GlobalBatchNorm", inputs, settings)


def _by_blocks(op_type: str, inputs: list[Tensor], attrs: Attrs) -> Call:
    order = attrs.get("data_format", "NHWC")
    return Call(op_type, inputs, sliding_attrs(2, "VALID", order, strides=attrs["block_size"]))


for _name in ("DepthToSpace", "SpaceToDepth"):
    TRANSLATIONS[_name] = functools.partial(_by_blocks, _name)


# A TensorArray is a handle and a flow there, and only the flow here. The importer adds the
# attributes of the node that made the array to those of each node that uses it.


@_translation("TensorArrayV3")
def _array(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("TensorArray", inputs, {"dtype": attrs["dtype"]}, [0, 0])


@define("TensorArraySize", "flow", types=lambda flow: Type(np.dtype(np.int32), ()))
def _length(buffer: Node) -> Node:
    return engine.cast(engine.as_node(engine.length(buffer, 0)), np.int32)


@_translation("TensorArraySizeV3")
def _size(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("TensorArraySize", inputs[1:], {})


def _counted_to(indices: Tensor) -> Tensor | None:
    """The limit, if the indices are 0, 1, 2 and so on."""
    if indices.op.type != "Range":
        return None
    start, limit, delta = indices.op.inputs
    return limit if (constant_value(start), constant_value(delta)) == (0, 1) else None


def _growth(attrs: Attrs) -> Attrs:
    return {"grows": attrs.get("dynamic_size", False)}


def _element(attrs: Attrs) -> Attrs:
    shape = attrs.get("element_shape", TensorShape(None))
    return {"element": Type(attrs["dtype"].numpy, shape.to_engine())}


@_translation("TensorArrayWriteV3")
def _write(inputs: list[Tensor], attrs: Attrs) -> Call:
    _, index, value, flow = inputs
    return Call("TensorArrayWrite", [flow, index, value], _growth(attrs))


@_translation("TensorArrayScatterV3")
def _scatter(inputs: list[Tensor], attrs: Attrs) -> Call:
    _, indices, value, flow = inputs
    if _counted_to(indices) is not None:
        return Call("TensorArrayUnstack", [flow, value], _growth(attrs))
    return Call("TensorArrayScatter", [flow, indices, value], _growth(attrs))


@_translation("TensorArrayGatherV3 TensorArrayReadV3")
def _read(inputs: list[Tensor], attrs: Attrs) -> Call:
    _, indices, flow = inputs
    limit = _counted_to(indices)
    if limit is not None and limit.op.type == "TensorArraySize" and limit.op.inputs[0] is flow:
        shape = TensorShape([None]).concatenate(attrs.get("element_shape"))
        return Call("TensorArrayStack", [flow], _element(attrs), shapes=[shape])
    return Call("TensorArrayRead", [flow, indices], _element(attrs))


@_translation("TensorArrayConcatV3")
def _concatenate(inputs: list[Tensor], attrs: Attrs) -> Call:
    return Call("TensorArrayConcat", inputs[1:], _element(attrs))
