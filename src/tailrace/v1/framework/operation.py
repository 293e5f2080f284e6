"""Operations, which record what was asked for, and the tensors that they give."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from tailrace import engine

from .defaults import default_session
from .dtypes import as_dtype
from .locations import user_location
from .op_types import OpType
from .operators import OperatorNotAllowedInGraphError, Symbolic
from .shapes import TensorShape

if TYPE_CHECKING:
    from ..runtime.session import Session
    from .graph import Graph


class Operation:
    """One entry of a graph. Its `index` is greater than that of anything it depends on."""

    device = ""
    is_initializer = False
    custom_gradient: Callable[..., Sequence[Any]] | None = None
    """From the outputs' gradients to the inputs', in place of the true derivative."""

    def __init__(
        self,
        graph: Graph,
        op_type: OpType,
        name: str,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        control_inputs: Sequence[Operation],
    ) -> None:
        self.graph, self.op_type, self.type, self.name = graph, op_type, op_type.name, name
        self.inputs, self.attrs, self.control_inputs = inputs, attrs, list(control_inputs)
        self.location, self.index = user_location(), graph.version
        try:
            nodes = op_type.infer([tensor.node for tensor in inputs], attrs)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(self.describe(str(error))) from None
        self.outputs = [Tensor(self, position, node) for position, node in enumerate(nodes)]
        if op_type.writes and self.outputs:
            self.outputs[0].dtype = inputs[0].dtype

    def describe(self, problem: str, types: Sequence[engine.Type] | None = None) -> str:
        """A message that names the user's line, this operation and its inputs' shapes."""
        message = self.location.annotate(f'{self.type} "{self.name}" {problem}')
        types = types or [tensor.node.type for tensor in self.inputs]
        inputs = [f"{tensor.name} {type}" for tensor, type in zip(self.inputs, types, strict=True)]
        shown = ", ".join(inputs if len(inputs) <= 8 else [*inputs[:7], "..."])
        return f"{message}\n    inputs: {shown}" if inputs else message

    def run(
        self, feed_dict: Mapping[Any, Any] | None = None, session: Session | None = None
    ) -> None:
        (session or default_session()).run(self, feed_dict)

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    @property
    def node_def(self) -> Any:
        from .serialization import node_def

        return node_def(self)

    def get_attr(self, name: str) -> Any:
        if name not in self.attrs:
            raise ValueError(f"the operation {self.name!r} has no attribute {name!r}")
        return self.attrs[name]

    def __repr__(self) -> str:
        return f"<tf.Operation {self.name!r} type={self.type}>"


class Tensor(Symbolic):
    """One output of an operation. `node` holds what is known of it before any run."""

    device = ""
    variable: Tensor | None = None
    """If set, this is no value but that variable, which each operation reads for itself."""
    written_variable: Tensor | None = None
    """For an assignment's output, the variable that it stands for, once that has been looked up."""
    has_declared_shape = False

    def __init__(self, op: Operation, value_index: int, node: engine.Node) -> None:
        self.op, self.value_index, self.node = op, value_index, node
        self.graph, self.dtype = op.graph, as_dtype(node.dtype)

    def as_tensor(self) -> Tensor:
        return self

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def shape(self) -> TensorShape:
        return TensorShape.from_engine(self.node.type.shape)

    def set_shape(self, shape: Any) -> None:
        """Add to the static shape. A run fails if the value turns out otherwise."""
        node = engine.expect_shape(self.node, self.shape.merge_with(shape).to_engine())
        if node is not self.node:
            self.node, self.has_declared_shape = node, True

    # These three are private in TensorFlow, but programs use them.

    def _shape_as_list(self) -> list[int | None] | None:
        return None if self.shape.rank is None else self.shape.as_list()

    def _shape_tuple(self) -> tuple[int | None, ...] | None:
        return None if self.shape.rank is None else tuple(self.shape.as_list())

    def _rank(self) -> int | None:
        return self.shape.rank

    def consumers(self) -> list[Operation]:
        return [op for op in self.graph.get_operations() if self in op.inputs]

    def eval(
        self, feed_dict: Mapping[Any, Any] | None = None, session: Session | None = None
    ) -> Any:
        return (session or default_session()).run(self, feed_dict)

    def __bool__(self) -> NoReturn:
        raise OperatorNotAllowedInGraphError(
            f"{self!r} is neither true nor false until the graph runs: use tf.cond or tf.where, "
            "or `is not None`"
        )

    def __repr__(self) -> str:
        return f"<tf.Tensor {self.name!r} shape={self.shape} dtype={self.dtype.name}>"

    def __str__(self) -> str:
        shape = f", shape={self.shape}" if self.shape else ""
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name})'
