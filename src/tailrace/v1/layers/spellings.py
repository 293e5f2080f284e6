"""The ways in which a layer's arguments may be written."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import initializers
from ..nn import activations
from ..ops import elementwise

_ACTIVATIONS = {
    "linear": None,
    "elu": activations.elu,
    "exponential": elementwise.exp,
    "relu": activations.relu,
    "selu": activations.selu,
    "sigmoid": elementwise.sigmoid,
    "softmax": activations.softmax,
    "softplus": activations.softplus,
    "softsign": activations.softsign,
    "tanh": elementwise.tanh,
}
_INITIALIZERS = {
    "zeros": initializers.zeros,
    "ones": initializers.ones,
    "identity": initializers.identity,
    "glorot_normal": initializers.glorot_normal,
    "glorot_uniform": initializers.glorot_uniform,
    "he_normal": initializers.he_normal,
    "he_uniform": initializers.he_uniform,
    "lecun_normal": initializers.lecun_normal,
    "lecun_uniform": initializers.lecun_uniform,
    # By name these are Keras's, whose spreads are narrower than those of `tf.initializers`.
    "random_normal": lambda: initializers.random_normal(stddev=0.05),
    "random_uniform": lambda: initializers.random_uniform(-0.05, 0.05),
    "truncated_normal": lambda: initializers.truncated_normal(stddev=0.05),
}


def _choice(kind: str, name: Any, choices: dict[str, Any]) -> Any:
    if name not in choices:
        raise ValueError(f"{kind} must be one of {', '.join(choices)}, not {name!r}")
    return choices[name]


def as_activation(activation: Any) -> Any:
    """A function, or None for no activation."""
    if activation is None or callable(activation):
        return activation
    return _choice("an activation that is not a function", activation, _ACTIVATIONS)


def as_initializer(initializer: Any) -> Any:
    if isinstance(initializer, str):
        return _choice("an initializer's name", initializer, _INITIALIZERS)()
    return initializer


def is_channels_first(data_format: str | None) -> bool:
    choices = {"channels_last": False, "channels_first": True}
    return bool(_choice("data_format", (data_format or "channels_last").lower(), choices))


def as_padding(padding: str, *others: str) -> str:
    choices = {name: name for name in ("valid", "same", *others)}
    return str(_choice("padding", str(padding).lower(), choices))


def per_axis(value: Any, rank: int, name: str) -> tuple[int, ...]:
    """One positive integer for each spatial axis."""
    listed = list(value) if isinstance(value, Iterable) else [value] * rank
    if len(listed) != rank or any(size is None or int(size) < 1 for size in listed):
        raise ValueError(f"{name} must be a positive integer or {rank} of them, not {value!r}")
    return tuple(map(int, listed))
