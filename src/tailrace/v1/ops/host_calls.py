"""Operations that call Python during a run: `tf.py_func`, `tf.Print` and `tf.print`."""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Type

from .. import errors
from ..framework import (
    DType,
    Operation,
    Symbolic,
    Tensor,
    as_dtype,
    define,
    define_special,
    nest,
    record,
    refuse_arguments,
)
from ..framework.literals import as_strings
from .hosted import failure_of, host_outputs

if TYPE_CHECKING:
    from ..runtime.lowering import Lowering

__all__ = ["Print", "numpy_function", "print", "py_func"]

_NOTHING = Type(np.dtype(bool), ())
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


def _element(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, np.floating):
        short = f"{value:.6g}" if value.itemsize < 8 else f"{value:.15g}"
        return (
            short if type(value)(short) == value else f"{value:.{9 if value.itemsize < 8 else 17}g}"
        )
    return str(int(value))


def _leading(array: Array, limit: int, is_whole: bool = True) -> str:
    """The first elements, with brackets around each inner row that they reach."""
    if array.ndim <= 1:
        return " ".join(map(_element, array.ravel()[:limit])) + "..." * (array.size > limit)
    size = max(array[:1].size, 1)
    shown = array[: -(-limit // size)]
    rows = "".join(f"[{_leading(row, limit - i * size, False)}]" for i, row in enumerate(shown))
    return rows + "..." * (is_whole and array.size > limit)


@define("Print", "input *data:any", effect=True, outputs=1)
def _print(
    input: Node, *data: Node, message: str, turns: Iterator[bool], summarize: int
) -> list[Node]:
    def write(*arrays: Array) -> bool:
        if next(turns, False):
            shown = (_leading(x, x.size if summarize < 0 else summarize) for x in arrays)
            sys.stderr.write(message + "".join(f"[{text}]" for text in shown) + "\n")
        return True

    return [input, engine.host(write, _NOTHING, *data)]


def Print(
    input_: Any,
    data: Sequence[Any],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`, which prints the first elements of the data to standard error when it runs."""
    if not isinstance(data, list | tuple):
        raise TypeError(f"tf.Print needs a list of data, not {data!r}")
    is_limited = first_n is not None and first_n >= 0
    turns = itertools.repeat(True, first_n or 0) if is_limited else itertools.repeat(True)
    attrs = {"message": message or "", "summarize": 3 if summarize is None else summarize}
    return record("Print", name, input_, data, turns=turns, **attrs).outputs[0]


def _edges(array: Array, limit: int, depth: int = 0) -> str:
    """The first and last entries along each axis."""
    if not np.ndim(array):
        return f'"{_element(array)}"' if isinstance(array, bytes) and depth else _element(array)
    is_cut = 0 <= 2 * limit < len(array)
    kept = [*array[:limit], *array[len(array) - limit :]] if is_cut else array
    entries = [_edges(entry, limit, depth + 1) for entry in kept]
    entries[limit:limit] = ["..."] * is_cut
    separator = "\n" * (array.ndim - 1) + " " * (depth + 1 if array.ndim > 1 else 1)
    return f"[{separator.join(entries)}]"


class _Verbatim(str):
    __repr__ = str.__str__


@define("PrintV2", "*inputs:any", effect=True, outputs=0)
def _print_v2(*inputs: Node, write: Callable[..., bool]) -> Node:
    return engine.host(write, _NOTHING, *inputs)


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation:
    """An operation that prints tensors, and whatever else is among them, to an open stream."""
    if not hasattr(output_stream or sys.stderr, "write"):
        refuse_arguments("tf.print", output_stream=output_stream)

    def write(*arrays: Array) -> bool:
        texts = (_Verbatim(_edges(x if x.ndim else x[()], summarize)) for x in arrays)
        filled = nest.map_structure(lambda x: next(texts) if isinstance(x, Symbolic) else x, inputs)
        (output_stream or sys.stderr).write(sep.join(map(str, filled)) + end)
        return True

    tensors = [x for x in nest.flatten(inputs) if isinstance(x, Symbolic)]
    return record("PrintV2", name, tensors, write=write)
