"""Signatures: the inputs and outputs of a SavedModel, under keys of the author's choice."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tensorboard.compat.proto.meta_graph_pb2 import SignatureDef

from . import signature_constants as keys
from .utils import build_tensor_info

__all__ = [
    "build_signature_def",
    "classification_signature_def",
    "predict_signature_def",
    "regression_signature_def",
]


def build_signature_def(
    inputs: Mapping[str, Any] | None = None,
    outputs: Mapping[str, Any] | None = None,
    method_name: str | None = None,
) -> Any:
    return SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _of_tensors(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method_name: str) -> Any:
    sides = [
        {key: build_tensor_info(x) for key, x in (side or {}).items() if x is not None}
        for side in (inputs, outputs)
    ]
    if not all(sides):
        raise ValueError("a signature needs at least one input and one output")
    return build_signature_def(sides[0], sides[1], method_name)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    return _of_tensors(inputs, outputs, keys.PREDICT_METHOD_NAME)


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> Any:
    outputs = {keys.CLASSIFY_OUTPUT_CLASSES: classes, keys.CLASSIFY_OUTPUT_SCORES: scores}
    return _of_tensors({keys.CLASSIFY_INPUTS: examples}, outputs, keys.CLASSIFY_METHOD_NAME)


def regression_signature_def(examples: Any, predictions: Any) -> Any:
    outputs = {keys.REGRESS_OUTPUTS: predictions}
    return _of_tensors({keys.REGRESS_INPUTS: examples}, outputs, keys.REGRESS_METHOD_NAME)
