"""How a signature names a tensor."""

from __future__ import annotations

from typing import Any

from tensorboard.compat.proto.meta_graph_pb2 import TensorInfo

from ..framework import Graph, Symbolic, Tensor, get_default_graph
from ..framework.attributes import shape_field

__all__ = ["build_tensor_info", "get_tensor_from_tensor_info"]


def build_tensor_info(tensor: Any) -> Any:
    if not isinstance(tensor, Symbolic):
        raise TypeError(f"a signature takes dense tensors, not {tensor!r}")
    element = tensor.as_graph_element()
    number = element.dtype.as_datatype_enum
    return TensorInfo(name=element.name, dtype=number, tensor_shape=shape_field(element.shape))


def get_tensor_from_tensor_info(
    tensor_info: Any, graph: Graph | None = None, import_scope: str | None = None
) -> Tensor:
    if not tensor_info.name:
        raise ValueError("tailrace takes only the dense tensors of a signature")
    name = f"{import_scope}/{tensor_info.name}" if import_scope else tensor_info.name
    return (graph or get_default_graph()).get_tensor_by_name(name)
