"""What tailrace lacks is refused by name, with the reason."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping
from typing import Any

from .locations import user_location

PACKAGE = "tailrace.v1"

# Each entry covers the names below it too, except for those that tailrace has.
OUT_OF_SCOPE = {
    "Estimators": "estimator feature_column contrib.estimator contrib.learn "
    "contrib.tensor_forest contrib.factorization contrib.boosted_trees python.estimator",
    "Keras models": "keras contrib.keras python.keras",
    "eager mode and TensorFlow 2": "GradientTape contrib.eager enable_eager_execution "
    "enable_v2_behavior function compat.v2",
    "parameter servers": "distribute train.ClusterSpec train.Server train.SyncReplicasOptimizer "
    "train.replica_device_setter",
    "complex numbers": "complex complex64 complex128 fft imag signal spectral",
}


class OutOfScope(ModuleNotFoundError):
    """An import of something that tailrace leaves out on purpose."""


def refuse_missing_names(module_name: str, lazy: Mapping[str, str] | None = None) -> None:
    """Give a public module a `__getattr__` that loads its submodules and explains other names.

    `lazy` lists, for modules that are slow to import, the names to take from them when first used.
    """
    module = sys.modules[module_name]
    homes = {name: home for home, names in (lazy or {}).items() for name in names.split()}

    def __getattr__(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        if name in homes:
            vars(module)[name] = getattr(importlib.import_module(homes[name], module_name), name)
            return vars(module)[name]
        full_name = f"{module_name}.{name}"
        try:
            return importlib.import_module(full_name)
        except ModuleNotFoundError as error:
            if error.name != full_name and not isinstance(error, OutOfScope):
                raise
        raise AttributeError(why_missing(full_name.removeprefix(f"{PACKAGE}.")))

    vars(module)["__getattr__"] = __getattr__
    vars(module).setdefault("__path__", [])  # TensorFlow has inner modules below some of these.
    vars(module)["__dir__"] = lambda: [*homes.keys() | vars(module)]


def excluded_subject(name: str) -> str | None:
    """The subject, of those that are out of scope, that a name below `tf` belongs to."""
    if name.startswith("keras.datasets."):  # These are only data that tailrace does not ship.
        return None
    for subject, names in OUT_OF_SCOPE.items():
        if any(f"{name}.".startswith(f"{entry}.") for entry in names.split()):
            return subject
    return None


def why_missing(name: str) -> str:
    if subject := excluded_subject(name):
        return f"tf.{name} is out of scope: tailrace runs graph programs, not {subject}"
    return f"tailrace does not have tf.{name}"


def refuse_arguments(function: str, **arguments: object) -> None:
    """Fail if any of these arguments, which tailrace cannot honour, is other than None or False."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            message = f"tailrace does not support the argument {name}={value!r} of {function}"
            raise NotImplementedError(user_location().annotate(message))


def either(**spellings: Any) -> Any:
    """The value of an argument that TensorFlow renamed, under whichever name it was given."""
    given = {name: value for name, value in spellings.items() if value is not None}
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} mean the same: give only one of them")
    return next(iter(given.values()), None)
