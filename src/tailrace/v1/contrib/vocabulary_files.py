"""A saved vocabulary is a pickle, as in TensorFlow. Here it is read as data, and runs no code."""

from __future__ import annotations

import collections
import importlib
import importlib.util
import inspect
import io
import os
import pickle
import re
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tailrace.drafts import write_atomically

_HOMES = re.compile(r"tailrace\.v1\.contrib\.vocabulary|tensorflow\.contrib\.learn\..*")
_LIBRARY = re.compile(r"[\\/](site|dist)-packages[\\/]")
# Beside its own classes, a vocabulary is made of these, under Python 3's names or Python 2's.
_PLAIN = {
    "Counter": collections.Counter,
    "OrderedDict": collections.OrderedDict,
    "defaultdict": collections.defaultdict,
    "_reconstructor": lambda kind, *_: object.__new__(kind),
    "bytes": bytes,
    "int": int,
    "long": int,
    "object": object,
    "set": set,
    "str": str,
}
_PLAIN_HOMES = {"builtins", "__builtin__", "collections", "copyreg", "copy_reg"}


class _Uncalled(NamedTuple):
    """Stands for one of the program's functions while the file is read, which could call it."""

    number: int


class _Writer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Words may have come out of an array, and NumPy's own way to rebuild them is not read."""
        if isinstance(value, np.str_ | np.bytes_ | np.integer):
            return type(value.item()), (value.item(),)
        return NotImplemented


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes, known: Iterable[Any]) -> None:
        super().__init__(io.BytesIO(data), encoding="utf-8")
        self.known = {x.__name__: x for x in known}
        self.functions: list[Any] = []

    def find_class(self, module: str, name: str) -> Any:
        if module in _PLAIN_HOMES and name in _PLAIN:
            return _PLAIN[name]
        if _HOMES.fullmatch(module) and name in self.known:
            return self.known[name]
        if _is_the_programs(module):
            found = vars(importlib.import_module(module)).get(name)
            classes = tuple(x for x in self.known.values() if isinstance(x, type))
            if isinstance(found, type) and issubclass(found, classes):
                return found
            if inspect.isfunction(found) and found.__module__ == module:
                self.functions.append(found)
                return _Uncalled(len(self.functions) - 1)
        raise pickle.UnpicklingError(
            f"it names {module}.{name}, which is neither part of a vocabulary nor a function that "
            "the program defines"
        )


def _is_the_programs(module: str) -> bool:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top == "tailrace":
        return False
    if top == "__main__":
        return True
    spec = importlib.util.find_spec(top)
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    return any(places) and not any(map(_LIBRARY.search, places))


def write_vocabulary(path: str, processor: Any) -> None:
    _Writer(data := io.BytesIO()).dump(processor)
    write_atomically(os.fspath(path), data.getvalue())


def read_vocabulary(path: str, kind: type[Any], *parts: Any) -> Any:
    """An object of a kind. It may hold the `parts`, and a tokeniser of the program's own."""
    with open(path, "rb") as file:
        reader = _Reader(file.read(), [kind, *parts])
    try:
        processor = reader.load()
        if not isinstance(processor, kind):
            raise pickle.UnpicklingError(f"it holds a {type(processor).__name__}")
        for key, value in vars(processor).items():
            if isinstance(value, _Uncalled):
                vars(processor)[key] = reader.functions[value.number]
    except Exception as error:  # Damage shows as nearly any kind.
        raise ValueError(f"cannot restore a vocabulary from {path}: {error}") from error
    return processor
