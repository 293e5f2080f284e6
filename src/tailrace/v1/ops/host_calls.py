"""`tf.py_func`, which calls Python during a run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tailrace.engine import Array, Node, Type

from .. import errors
from ..framework import (
    DType,
    Operation,
    as_dtype,
    define_special,
    nest,
    record,
)
from ..framework.literals import as_strings
from ..runtime.hosted import failure_of, host_outputs

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering

__all__ = ["numpy_function", "py_func"]

_ERRORS: list[tuple[Any, type[errors.OpError]]] = [
    ((ValueError, TypeError), errors.InvalidArgumentError),
    (StopIteration, errors.OutOfRangeError),
    (MemoryError, errors.ResourceExhaustedError),
    (NotImplementedError, errors.UnimplementedError),
    (Exception, errors.UnknownError),
]


def _result_types(*_: Node, Tout: Sequence[DType], **__: Any) -> list[Type]:
    return [Type(dtype.numpy, None) for dtype in Tout]


@define_special("PyFunc", "*input:any", _result_types, differentiable=False)
def _py_func(lowering: Lowering, op: Operation) -> list[Node]:
    types = _result_types(**op.attrs)
    return host_outputs(lowering, op, functools.partial(_call, op), types, may_wait=True)


def _call(op: Operation, arrays: Sequence[Array]) -> list[Array]:
    """Whatever goes wrong becomes the error that TensorFlow would raise for it."""
    wanted = op.attrs["Tout"]
    try:
        value = op.attrs["func"](*(x if x.ndim else x[()] for x in arrays))
        values = [] if value is None else value if isinstance(value, list | tuple) else [value]
        if len(values) != len(wanted) and wanted:
            raise ValueError(f"returned {len(values)} values, but Tout lists {len(wanted)}")
        return list(map(_returned_array, values, wanted))
    except Exception as error:
        raise failure_of(op, as_op_error(error)) from error


def as_op_error(error: Exception) -> errors.OpError:
    """What TensorFlow makes of an exception in the user's Python code."""
    kind = next(kind for cause, kind in _ERRORS if isinstance(error, cause))
    return kind(None, None, f"{type(error).__name__}: {error}")


def _returned_array(value: Any, dtype: DType) -> Array:
    array = as_strings(value) if dtype.numpy.hasobject else np.array(value)
    # NumPy has changed its rules of promotion, so a width that was right once may differ now.
    if array.size and array.dtype.kind != dtype.numpy.kind:
        raise TypeError(f"returned {array.dtype} where Tout says {dtype.name}")
    converted = array.astype(dtype.numpy, copy=False)
    if converted is not array and array.dtype.kind in "iu" and (converted != array).any():
        raise ValueError(f"returned {array[converted != array][0]}, which is no {dtype.name}")
    return converted


def py_func(
    func: Callable[..., Any],
    inp: Sequence[Any],
    Tout: Any,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Call `func` on arrays, once for each time that the operation runs, `stateful` or not."""
    if not callable(func):
        raise TypeError(f"tf.py_func needs a function, not {func!r}")
    if not isinstance(inp, list | tuple):
        raise TypeError(f"tf.py_func needs a list of inputs, not {inp!r}")
    op = record("PyFunc", name, inp, func=func, Tout=list(map(as_dtype, nest.flatten(Tout))))
    if not op.outputs:
        return op
    return list(op.outputs) if nest.is_sequence(Tout) else op.outputs[0]


def numpy_function(
    func: Callable[..., Any], inp: Sequence[Any], Tout: Any, name: str | None = None
) -> Any:
    return py_func(func, inp, Tout, name=name)
