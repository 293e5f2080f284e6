"""Python 2's division, and those of its builtins that Python 3 dropped or changed."""

import builtins
import codecs
import functools
import importlib
import io
import itertools
import math
import operator
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

__all__ = [
    "StandardError",
    "__as_text_file__",
    "__decode__",
    "__divide__",
    "__divide_in_place__",
    "__with_binary_file__",
    "basestring",
    "cmp",
    "file",
    "filter",
    "input",
    "intern",
    "long",
    "map",
    "range",
    "raw_input",
    "reduce",
    "reload",
    "round",
    "unichr",
    "unicode",
    "xrange",
    "zip",
]

StandardError = Exception
basestring = unicode = str
file = open
intern = sys.intern
long = int
raw_input = builtins.input
reduce = functools.reduce
unichr = chr
xrange = builtins.range

# These keep their old names, because in Python 2 source the new ones make lists.
vars(itertools).update(
    izip=builtins.zip,
    imap=builtins.map,
    ifilter=builtins.filter,
    ifilterfalse=itertools.filterfalse,
    izip_longest=itertools.zip_longest,
)


def __divide__(left: Any, right: Any) -> Any:
    """`left / right`"""
    if _are_integers(left, right):
        return left // right
    # Tensors and classes of the time tell this division from the true one by these methods.
    for owner, method, other in (left, "__div__", right), (right, "__rdiv__", left):
        if hasattr(type(owner), method):
            quotient = getattr(owner, method)(other)
            if quotient is not NotImplemented:
                return quotient
    return left / right


def __divide_in_place__(left: Any, right: Any) -> Any:
    """`left /= right`"""
    if _are_integers(left, right):
        left //= right
        return left
    if hasattr(type(left), "__idiv__"):
        return left.__idiv__(right)
    if hasattr(type(left), "__itruediv__") and not hasattr(type(right), "__rdiv__"):
        left /= right
        return left
    return __divide__(left, right)


def _are_integers(*operands: Any) -> bool:
    if all(isinstance(operand, int) for operand in operands):
        return True
    # There are no arrays before NumPy's import, which a program may want to configure first.
    numpy = sys.modules.get("numpy")
    return numpy is not None and all(
        isinstance(operand, int | list | tuple | numpy.ndarray | numpy.generic)
        and numpy.asarray(operand).dtype.kind in "biu"
        for operand in operands
    )


def __with_binary_file__(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`pickle.load(file)` and `pickle.dump(value, file)`"""
    position = function.__name__ == "dump"
    if len(args) > position and isinstance(args[position], io.TextIOWrapper):
        return function(*args[:position], args[position].buffer, *args[position + 1 :], **kwargs)
    return function(*args, **kwargs)


def __as_text_file__(file: Any) -> Any:
    """Unlike a TextIOWrapper, these hold nothing back, and leave the file open."""
    if not isinstance(file, io.BufferedIOBase):
        return file
    return codecs.getwriter("utf-8")(file) if file.writable() else codecs.iterdecode(file, "utf-8")


def __decode__(data: Any, *args: Any, **kwargs: Any) -> Any:
    """`data.decode("utf-8")`, which has been done already if it was read as text."""
    return data if isinstance(data, str) else data.decode(*args, **kwargs)


def round(number: Any, ndigits: int = 0) -> float:
    """Always a float, and halves go away from zero."""
    from fractions import Fraction

    value = float(number)
    if not math.isfinite(value):
        return value
    unit = Fraction(10) ** -operator.index(ndigits)
    return math.copysign(math.floor(abs(Fraction(value)) / unit + Fraction(1, 2)) * unit, value)


def range(*bounds: int) -> list[int]:
    return list(builtins.range(*bounds))


def zip(*iterables: Iterable[Any]) -> list[tuple[Any, ...]]:
    return list(builtins.zip(*iterables, strict=False))


def map(function: Callable[..., Any] | None, *iterables: Iterable[Any]) -> list[Any]:
    rows = itertools.zip_longest(*iterables)
    if function is None:
        return [row if len(row) > 1 else row[0] for row in rows]
    return list(itertools.starmap(function, rows))


def filter(function: Callable[[Any], Any] | None, iterable: Iterable[Any]) -> Any:
    kept = list(builtins.filter(function, iterable))
    if isinstance(iterable, str):
        return "".join(kept)
    return tuple(kept) if isinstance(iterable, tuple) else kept


def cmp(left: Any, right: Any) -> int:
    return int(left > right) - int(left < right)


def input(prompt: object = "") -> Any:
    caller = sys._getframe(1)
    return eval(raw_input(prompt), caller.f_globals, caller.f_locals)


def reload(module: ModuleType) -> ModuleType:
    if module is not sys:
        return importlib.reload(module)
    # Programs reload sys only to get at this function, and ask it for what is now the default.
    vars(sys)["setdefaultencoding"] = lambda encoding: None
    return module
