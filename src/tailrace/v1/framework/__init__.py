"""Graphs, operations and tensors, and what it takes to add a kind of operation.

A family of the API declares its op types with `define` and builds them with `apply`.
"""

from .building import (
    apply,
    constant_value,
    convert_to_tensor,
    record,
    register_tensor_conversion_function,
)
from .dtypes import DType, as_dtype
from .graph import Graph, GraphKeys, get_default_graph, graph_of
from .indexed_slices import IndexedSlices
from .locations import TailraceWarning, user_location
from .op_types import OP_TYPES, OpType, define, define_special, integer, integers, unshaped
from .operation import Operation, Tensor
from .operators import Symbolic, overloads
from .refusals import either, refuse_arguments, refuse_missing_names
from .scopes import add_to_collection, control_dependencies, get_collection, init_scope, name_scope
from .shapes import Dimension, TensorShape

__all__ = [
    "OP_TYPES",
    "DType",
    "Dimension",
    "Graph",
    "GraphKeys",
    "IndexedSlices",
    "OpType",
    "Operation",
    "Symbolic",
    "TailraceWarning",
    "Tensor",
    "TensorShape",
    "add_to_collection",
    "apply",
    "as_dtype",
    "constant_value",
    "control_dependencies",
    "convert_to_tensor",
    "define",
    "define_special",
    "either",
    "get_collection",
    "get_default_graph",
    "graph_of",
    "init_scope",
    "integer",
    "integers",
    "name_scope",
    "overloads",
    "record",
    "refuse_arguments",
    "refuse_missing_names",
    "register_tensor_conversion_function",
    "unshaped",
    "user_location",
]
