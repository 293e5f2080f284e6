"""What tailrace lacks is refused by name, with the reason."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from .locations import user_location

_PACKAGE = "tailrace.v1"

OUT_OF_SCOPE = {
    "Estimators": "estimator feature_column contrib.estimator contrib.learn.Estimator "
    "contrib.learn.DNNClassifier contrib.learn.LinearRegressor contrib.tensor_forest "
    "contrib.factorization",
    "Keras models": "keras keras.Model keras.Sequential keras.backend keras.layers keras.losses "
    "keras.metrics keras.models keras.optimizers contrib.keras",
    "eager mode and TensorFlow 2": "GradientTape contrib.eager enable_eager_execution "
    "enable_v2_behavior function compat.v2",
    "parameter servers": "distribute train.ClusterSpec train.Server train.SyncReplicasOptimizer "
    "train.replica_device_setter",
    "complex numbers": "complex complex64 complex128 fft imag signal spectral",
}


def refuse_missing_names(module_name: str) -> None:
    """Give a public module a `__getattr__` that loads its submodules and explains other names."""
    module = sys.modules[module_name]

    def __getattr__(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        full_name = f"{module_name}.{name}"
        try:
            return importlib.import_module(full_name)
        except ModuleNotFoundError as error:
            if error.name != full_name:
                raise
        raise AttributeError(_why_missing(full_name.removeprefix(f"{_PACKAGE}.")))

    vars(module)["__getattr__"] = __getattr__


def _why_missing(name: str) -> str:
    for subject, names in OUT_OF_SCOPE.items():
        if name in names.split():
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
