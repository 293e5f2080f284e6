"""ONNX from some inputs and outputs of a session's graph, or from a classifier."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from onnx import helper

import tailrace.v1 as tf
from tailrace import engine
from tailrace.engine import Array, Node
from tailrace.models import Model
from tailrace.models.network import Network
from tailrace.models.predictor import transformed
from tailrace.v1.runtime.feeds import check_feed, fed_array
from tailrace.v1.runtime.lowering import Lowering

from .programs import to_model


class Function(NamedTuple):
    inputs: Sequence[Node]
    outputs: Sequence[Node]
    state: dict[Node, Array]


class _LoweringWithConstants(Lowering):
    """Some feeds are known now, so that a branch on one of them, as on `training`, is settled."""

    def __init__(self, constants: Mapping[tf.Tensor, Array], *arguments: Any) -> None:
        self._constants = {x: engine.constant(value) for x, value in constants.items()}
        super().__init__(*arguments)

    def _lower_all(self, given: Mapping[tf.Tensor, Node]) -> None:
        super()._lower_all({**given, **self._constants})


def _lower(
    session: tf.Session,
    inputs: Sequence[tf.Tensor],
    outputs: Sequence[tf.Tensor],
    fixed: Mapping[tf.Tensor, Any],
) -> Function:
    constants = {x: fed_array(x, value) for x, value in fixed.items()}
    for tensor, value in constants.items():
        check_feed(tensor, engine.type_of(value))
    for tensor in inputs:
        if tensor.shape.rank is None:
            raise ValueError(
                f"the input {tensor.name} has no known rank: give its shape or a value"
            )
    if both := [x.name for x in outputs if x in inputs or x in constants]:
        raise ValueError(f"{both[0]} cannot be both an input and an output")
    feeds = [(x, x.node.type) for x in [*inputs, *constants]]
    program, cells = _LoweringWithConstants(constants, session.state, outputs, feeds).finish()
    if any(old.type != engine.STREAM for old in program.updates):
        raise ValueError(
            "the outputs change variables, which ONNX cannot: if an input turns training on, "
            "give it a value"
        )
    state = {node: cell.array for node, cell in zip(program.state, cells, strict=True)}
    return Function(program.feeds[: len(inputs)], program.results, state)


def from_graph(
    session: tf.Session,
    inputs: Mapping[str, tf.Tensor],
    outputs: Mapping[str, tf.Tensor],
    fixed: Mapping[tf.Tensor, Any] | None = None,
) -> Any:
    """An ONNX model with these names, and the variables' present values. `fixed` is built in."""
    if shared := inputs.keys() & outputs.keys():
        raise ValueError(f"an input and an output cannot both be named {min(shared)}")
    function = _lower(session, [*inputs.values()], [*outputs.values()], fixed or {})
    results = dict(zip(outputs, function.outputs, strict=True))
    if unranked := [name for name, x in results.items() if x.type.shape is None]:
        raise ValueError(f"the output {unranked[0]} has no known rank, which ONNX asks for")
    return to_model(dict(zip(inputs, function.inputs, strict=True)), results, function.state)


def from_classifier(model: Model) -> Any:
    """From rows of raw "features" to "probabilities". The metadata names columns and classes."""
    preprocessing, layout = model.preprocessing, model.preprocessing.layout
    network = Network(model.settings, preprocessing, len(model.classes), model.layers)
    with network.session.graph.as_default():
        features = tf.placeholder(tf.float32, [None, layout.width])
        scores = network.scores(transformed(preprocessing, features, tf.float32, has_gaps=True))
        outputs = {"probabilities": tf.nn.softmax(scores)}
    result = from_graph(network.session, {"features": features}, outputs)
    facts = {
        "classes": model.classes,
        "columns": layout.columns,
        "categories": layout.categories or None,
        "picture_shape": layout.picture_shape,
        "pixel_range": layout.picture_shape and layout.pixel_range,
    }
    helper.set_model_props(result, {key: json.dumps(x) for key, x in facts.items() if x})
    return result
