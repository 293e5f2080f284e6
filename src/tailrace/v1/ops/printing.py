"""`tf.Print` and `tf.print`, in TensorFlow's formats."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tailrace import engine
from tailrace.engine import Array, Node, Type

from ..framework import Operation, Symbolic, Tensor, define, nest, record, refuse_arguments

__all__ = ["Print", "print"]

_NOTHING = Type(np.dtype(bool), ())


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


def turns_to_print(first_n: int | None) -> Iterator[bool]:
    is_endless = first_n is None or first_n < 0
    return itertools.repeat(True) if is_endless else itertools.repeat(True, first_n or 0)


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
    attrs = {"message": message or "", "summarize": 3 if summarize is None else summarize}
    return record("Print", name, input_, data, turns=turns_to_print(first_n), **attrs).outputs[0]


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
