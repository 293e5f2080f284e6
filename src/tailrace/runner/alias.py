"""Makes `tensorflow` and the modules under it other names for those of `tailrace.v1`."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

ALIAS = "tensorflow"
PACKAGE = "tailrace.v1"


def install_alias() -> None:
    """From now on `import tensorflow` gives tailrace, even where TensorFlow is installed."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
        for name in list(filter(is_aliased, sys.modules)):
            del sys.modules[name]


def is_aliased(name: str) -> bool:
    return name.partition(".")[0] == ALIAS


def resolve_module(name: str) -> ModuleType:
    """The module that a name such as `tensorflow.nn` stands for."""
    if name == ALIAS:
        return importlib.import_module(PACKAGE)
    parent_name, _, child = name.rpartition(".")
    try:
        module = resolve_member(resolve_module(parent_name), child)
    except AttributeError as error:
        raise ModuleNotFoundError(f"No module named {name!r}: {error}", name=name) from None
    if not isinstance(module, ModuleType):
        raise ModuleNotFoundError(f"No module named {name!r}: it is not a module", name=name)
    return module


def resolve_member(module: ModuleType, name: str) -> object:
    """An attribute, else a submodule; else the AttributeError that says why we lack the name."""
    submodule = f"{module.__name__}.{name}"
    if hasattr(module, name) or not hasattr(module, "__path__") or not find_spec(submodule):
        return getattr(module, name)
    return importlib.import_module(submodule)


class _AliasFinder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not is_aliased(name):
            return None
        # Deriving from importlib.abc.Loader would add 6 ms of imports to every run.
        return ModuleSpec(name, self, origin=resolve_module(name).__name__)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever it finds here, and leaves the real module's own name and spec.
        sys.modules[module.__name__] = resolve_module(module.__name__)


_FINDER = _AliasFinder()
