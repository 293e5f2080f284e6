"""Python's operators on tensors and variables. The op families say what each one builds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from .dtypes import DType
    from .graph import Graph
    from .operation import Tensor
    from .shapes import TensorShape

overloads: dict[str, Callable[..., Tensor]] = {}


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for a value that a tensor has only when the graph runs."""


def _unary(name: str) -> Callable[[Symbolic], Tensor]:
    return lambda self: overloads[name](self)


def _binary(name: str) -> Callable[[Symbolic, Any], Tensor]:
    return lambda self, other: overloads[name](self, other)


def _reflected(name: str) -> Callable[[Symbolic, Any], Tensor]:
    return lambda self, other: overloads[name](other, self)


class Symbolic:
    """Something that stands for a tensor in a graph. `==` is identity, so that it can be a key."""

    graph: Graph
    dtype: DType
    __array_priority__ = 100  # Makes `array * tensor` come here.

    def as_tensor(self) -> Tensor:
        """The tensor that an operation takes when it is given this."""
        raise NotImplementedError

    def as_graph_element(self) -> Tensor:
        """The tensor that is meant when this is fetched, fed or written to."""
        return self.as_tensor()

    @property
    def shape(self) -> TensorShape:
        return self.as_graph_element().shape

    def get_shape(self) -> TensorShape:
        return self.shape

    def __iter__(self) -> Iterator[Tensor]:
        raise OperatorNotAllowedInGraphError(
            f"cannot iterate over {self!r} while building the graph: use tf.unstack or tf.map_fn"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError(f"{self!r} has no value to make an array of: fetch it first")

    __neg__, __abs__, __invert__ = _unary("neg"), _unary("abs"), _unary("invert")
    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __div__, __rdiv__ = _binary("div"), _reflected("div")  # Python 2's `/`.
    __truediv__, __rtruediv__ = _binary("truediv"), _reflected("truediv")
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _reflected("floordiv")
    __mod__, __rmod__ = _binary("mod"), _reflected("mod")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __and__, __rand__ = _binary("and"), _reflected("and")
    __or__, __ror__ = _binary("or"), _reflected("or")
    __xor__, __rxor__ = _binary("xor"), _reflected("xor")
    __lt__, __le__ = _binary("lt"), _binary("le")
    __gt__, __ge__ = _binary("gt"), _binary("ge")
    __getitem__ = _binary("getitem")
