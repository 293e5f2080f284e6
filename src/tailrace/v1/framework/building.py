"""Turns a call of the API into operations: converts its arguments, and names what it builds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from tailrace import engine
from tailrace.engine import Array, Node

from . import dtypes
from .dtypes import DType, as_dtype
from .graph import Graph, graph_of
from .literals import as_array
from .locations import user_location
from .op_types import OP_TYPES, define
from .operation import Operation, Tensor
from .operators import Symbolic
from .refusals import refuse_arguments
from .scopes import name_scope

LARGEST_REPEATED = 1000
_CONVERTERS: dict[type | tuple[type, ...], Callable[..., Any]] = {}


@define("Const", "")
def _const(*, value: Array) -> Node:
    if value.size > LARGEST_REPEATED and not any(value.strides):
        # A saved graph gives one value for any shape, and nothing may spell that out in advance.
        return engine.full(value.shape, value.flat[0], value.dtype)
    return engine.constant(value)


@define("Pack", "*values")
def _pack(*values: Node, axis: int) -> Node:
    shape = None
    for value in values:
        shape = engine.unify_shapes(shape, value.type.shape)
    return engine.stack([engine.expect_shape(value, shape) for value in values], axis)


def record(op_type: str, name: str | None, /, *arguments: Any, **attrs: Any) -> Operation:
    """Build an operation from one argument for each input that its type declares.

    Arguments that are not tensors yet become constants, named after the operation and the input.
    """
    declared = OP_TYPES[op_type].inputs
    groups = [
        list(argument) if input.is_list else [argument]
        for input, argument in zip(declared, arguments, strict=True)
    ]
    graph = graph_of(value for group in groups for value in group)
    full_name = graph.claim_name(name or op_type)
    inputs: list[Tensor] = []
    shared: DType | None = None
    for input, group in zip(declared, groups, strict=True):
        if input.is_list and not input.dtype:
            shared = shared or first_dtype(group)
        for position, value in enumerate(group):
            if isinstance(value, Symbolic):
                is_written = len(inputs) < OP_TYPES[op_type].writes
                tensor = value.as_graph_element() if is_written else value.as_tensor()
            else:
                label = f"{input.name}_{position}" if input.is_list else input.name
                wanted = _index_dtype(value) if input.dtype == "index" else None
                with graph.scopes.changed(name=full_name):
                    tensor = _argument(graph, value, wanted if input.dtype else shared, label)
            if not input.dtype:
                shared = shared or tensor.dtype.base_dtype
                if tensor.dtype.base_dtype is not shared:
                    raise TypeError(
                        user_location().annotate(
                            f'{op_type} "{full_name}" needs inputs of one dtype, but got '
                            f"{shared.name} and {tensor.dtype.base_dtype.name}: use tf.cast"
                        )
                    )
            inputs.append(tensor)
    return graph.add_operation(op_type, full_name, inputs, attrs)


def apply(op_type: str, name: str | None, /, *arguments: Any, **attrs: Any) -> Tensor:
    """`record`, for an operation whose first output is the answer."""
    return record(op_type, name, *arguments, **attrs).outputs[0]


@contextmanager
def operands(name: str, x: Any, y: Any) -> Iterator[tuple[str, Tensor, Tensor]]:
    """Open a scope, and give it with both operands in the dtype of whichever is a tensor."""
    with name_scope(name, values=[x, y]) as scope:
        graph = graph_of([x, y])
        first = _argument(graph, x, first_dtype([x, y]), "x")
        yield scope, first, _argument(graph, y, first.dtype, "y")


def _argument(graph: Graph, value: Any, dtype: DType | None, label: str) -> Tensor:
    """Convert an argument of the operation whose name scope is open."""
    try:
        return _convert(graph, value, dtype, label)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        problem = f'"{graph.scopes.name}" cannot take its argument {label}: {error}'
        raise kind(user_location().annotate(problem)) from None


def _index_dtype(value: Any) -> DType | None:
    """An empty list would otherwise hold floats."""
    return dtypes.int32 if isinstance(value, list | tuple) and not value else None


def first_dtype(values: Sequence[Any]) -> DType | None:
    """The dtype of the first tensor in a nested list."""
    symbolic = _first_symbolic(values)
    return None if symbolic is None else symbolic.dtype.base_dtype


def _first_symbolic(value: Any) -> Symbolic | None:
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, int | float) and (found := _first_symbolic(item)) is not None:
                return found
    return value if isinstance(value, Symbolic) else None


def _convert(graph: Graph, value: Any, dtype: DType | None, name: str | None) -> Tensor:
    if isinstance(value, Symbolic):
        return value.as_tensor()
    for kind, converter in _CONVERTERS.items():
        if isinstance(value, kind):
            return _convert(
                graph, converter(value, dtype=dtype, name=name, as_ref=False), dtype, name
            )
    if (inner := _first_symbolic(value)) is not None:
        with inner.graph.as_default():
            return apply("Pack", name or "packed", value, axis=0)
    attrs = {"value": as_array(value, dtype)}
    return graph.add_operation("Const", graph.claim_name(name or "Const"), (), attrs).outputs[0]


def convert_to_tensor(
    value: Any,
    dtype: Any = None,
    name: str | None = None,
    preferred_dtype: Any = None,
    dtype_hint: Any = None,
) -> Tensor:
    """A tensor as it is, a variable's value, a list of tensors stacked, or else a constant."""
    graph = graph_of([value])
    if dtype is None:
        hint = preferred_dtype if dtype_hint is None else dtype_hint
        if hint is not None:
            try:
                return _convert(graph, value, as_dtype(hint), name)
            except TypeError:
                pass
        return _convert(graph, value, None, name)
    wanted = as_dtype(dtype).base_dtype
    tensor = _convert(graph, value, wanted, name)
    if tensor.dtype.base_dtype is not wanted:
        raise ValueError(f"expected {wanted.name}, but got {tensor!r}: use tf.cast")
    return tensor


def register_tensor_conversion_function(
    base_type: type | tuple[type, ...], conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Teach every operation to take a type of the caller's own. The first one that fits is used."""
    refuse_arguments(
        "tf.register_tensor_conversion_function", priority=None if priority == 100 else priority
    )
    _CONVERTERS[base_type] = conversion_func


def constant_value(tensor: Any) -> Any:
    """The value, if it can be told without running the graph; else None."""
    if not isinstance(tensor, Symbolic):
        return tensor
    value = tensor.as_tensor().node.value
    return None if value is None else value.copy()[()]


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    refuse_arguments("tf.get_static_value", partial=partial)
    return constant_value(tensor)


def is_tensor(x: Any) -> bool:
    return isinstance(x, Symbolic)
