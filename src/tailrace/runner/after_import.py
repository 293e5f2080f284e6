"""Amends a module when, and only if, the program imports it."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

Amendment = Callable[[ModuleType], None]


def after_import(amendments: dict[str, Amendment]) -> None:
    """Call each function with the module of that name, once that has been imported."""
    sys.meta_path.insert(0, _AmendingFinder(amendments))
    for name, amend in amendments.items():
        if name in sys.modules:
            amend(sys.modules[name])


class _AmendingFinder:
    def __init__(self, amendments: dict[str, Amendment]) -> None:
        self._amendments = amendments

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._amendments else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_amend(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # A zip file's loader serves all of its modules.
                self._amendments[name](module)

        spec.loader.exec_module = execute_and_amend  # type: ignore[method-assign]
        return spec
