"""`tf.flags`: Abseil's flags, which parse the command line when one is first read."""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from absl import flags as _abseil

from .framework import either

_abseil.disclaim_key_flags()


class _Flags:
    """Stands for Abseil's FLAGS. As before 1.5, arguments that name no flag are left alone."""

    def __getattr__(self, name: str) -> Any:
        if name in _abseil.FLAGS:
            self._parse_flags()
        # Inside a class, Python renames the `FLAGS.__flags` that old programs print.
        return (
            _abseil.FLAGS.__dict__["__flags"]
            if name.endswith("__flags")
            else getattr(_abseil.FLAGS, name)
        )

    def _parse_flags(self) -> None:
        if not _abseil.FLAGS.is_parsed():
            _abseil.FLAGS(sys.argv, known_only=True)

    def flag_values_dict(self) -> dict[str, Any]:
        self._parse_flags()
        return _abseil.FLAGS.flag_values_dict()

    def __setattr__(self, name: str, value: Any) -> None:
        """Before 1.5 a program could keep values of its own here."""
        if name not in _abseil.FLAGS:
            _abseil.DEFINE_string(name, None, "Set by the program.")
        setattr(_abseil.FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_abseil.FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return _abseil.FLAGS[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_abseil.FLAGS)

    def __len__(self) -> int:
        return len(_abseil.FLAGS)

    def __dir__(self) -> list[str]:
        return dir(_abseil.FLAGS)

    def __str__(self) -> str:
        return str(_abseil.FLAGS)

    def __call__(self, argv: list[str], known_only: bool = False) -> list[str]:
        return _abseil.FLAGS(argv, known_only)


FLAGS = _Flags()


def _define(
    define: Callable[..., Any],
    name: str | None = None,
    default: Any = None,
    help: str | None = None,
    *rest: Any,
    flag_name: str | None = None,
    default_value: Any = None,
    docstring: str | None = None,
    **options: Any,
) -> None:
    """Before 1.5 the arguments had other names, and a default of any type was kept as it was."""
    name = either(name=name, flag_name=flag_name)
    default = either(default=default, default_value=default_value)
    help = either(help=help, docstring=docstring)
    try:
        define(name, default, help, *rest, **options)
    except _abseil.IllegalFlagValueError:
        if rest or options:
            raise
        flag = _abseil.FLAGS[define(name, None, help).name]
        flag.default = flag.value = default
        flag.using_default_value = True


DEFINE_string = functools.partial(_define, _abseil.DEFINE_string)
DEFINE_integer = functools.partial(_define, _abseil.DEFINE_integer)
DEFINE_float = functools.partial(_define, _abseil.DEFINE_float)
DEFINE_bool = DEFINE_boolean = functools.partial(_define, _abseil.DEFINE_boolean)


def __getattr__(name: str) -> Any:
    """The rest, such as DEFINE_enum and mark_flag_as_required, is Abseil's."""
    if name not in _abseil.__all__:
        raise AttributeError(f"tailrace does not have tf.flags.{name}")
    return getattr(_abseil, name)
