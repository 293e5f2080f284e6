"""The ways in which a library is amended."""

import functools
import importlib
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any


def add_names(owner: object, **values: object) -> None:
    """What the installed release still has stays as it is."""
    for name, value in values.items():
        if name not in vars(owner):
            setattr(owner, name, value)


def add_lazy_names(module: ModuleType, homes: Mapping[str, str]) -> None:
    """Each name's home, a `module` or a `module:member`, is imported when the name is used."""
    usual = vars(module).get("__getattr__")

    def find(name: str) -> Any:
        if name in homes:
            home, _, member = homes[name].partition(":")
            found = importlib.import_module(home)
            return getattr(found, member) if member else found
        if usual:
            return usual(name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find


def add_module(parent: ModuleType, name: str, home: str, names: str) -> None:
    """A module that has gone, with those of its names that mean the same in their new home."""
    module = ModuleType(f"{parent.__name__}.{name}")
    add_lazy_names(module, {member: f"{home}:{member}" for member in names.split()})
    vars(parent)[name] = sys.modules.setdefault(module.__name__, module)


def take_old_keywords(owner: object, name: str, **new_names: str) -> None:
    """Let a function or a method take keyword arguments under their former names too."""
    function: Callable[..., Any] = getattr(owner, name)

    @functools.wraps(function)
    def renaming(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{new_names.get(key, key): x for key, x in kwargs.items()})

    setattr(owner, name, renaming)
