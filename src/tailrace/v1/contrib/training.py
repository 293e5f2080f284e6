"""`tf.contrib.training`, of which there is only the holder of settings."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, Self

from ..framework import refuse_arguments, refuse_missing_names

__all__ = ["HParams"]

_SETTING = re.compile(r"\s*(\w+)\s*=\s*(?:\[([^\]]*)\]|([^,\[]*))\s*(?:,|$)")
_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


class HParams:
    """Named settings, each of which keeps the type that it was first given."""

    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        refuse_arguments("HParams", hparam_def=hparam_def, model_structure=model_structure)
        self._names: list[str] = []
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"the name {name!r} is taken")
        self._names.append(name)
        setattr(self, name, value)

    def del_hparam(self, name: str) -> None:
        if name in self:
            self._names = [x for x in self._names if x != name]
            delattr(self, name)

    def _kind(self, name: str) -> tuple[type, bool]:
        """The type of the setting's elements, and whether it is a list."""
        if name not in self:
            raise ValueError(f"there is no hyperparameter {name!r} among {self._names}")
        value = getattr(self, name)
        is_list = isinstance(value, list | tuple)
        return type(value[0] if is_list else value), is_list

    def set_hparam(self, name: str, value: Any) -> None:
        kind, is_list = self._kind(name)
        if is_list != isinstance(value, list | tuple):
            raise ValueError(f"{name} takes {'a list' if is_list else 'one value'}, not {value!r}")

        def fitted(x: Any) -> Any:
            if kind is float and type(x) is int:
                return float(x)
            if not isinstance(x, kind) and kind is not type(None):
                raise ValueError(f"{name} takes values of type {kind.__name__}, not {x!r}")
            return x

        setattr(self, name, [fitted(x) for x in value] if is_list else fitted(value))

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> Self:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def parse(self, values: str) -> Self:
        """Take settings written as in `rate=0.1,sizes=[3,4]`."""
        if rest := _SETTING.sub("", values).strip():
            raise ValueError(f"cannot read {rest!r} as name=value")
        for name, listed, single in _SETTING.findall(values):
            kind, is_list = self._kind(name)
            words = re.findall(r"[^\s,]+", listed or single) if is_list or listed else [single]
            parsed = [_TRUTHS.get(x.lower(), x) if kind is bool else kind(x) for x in words]
            self.set_hparam(name, parsed if is_list or listed else parsed[0])
        return self

    def parse_json(self, values_json: str) -> Self:
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        plain = {name: value for name, value in self.values().items() if not callable(value)}
        return json.dumps(plain, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._names}

    def get(self, key: str, default: Any = None) -> Any:
        return self.values().get(key, default)

    def __contains__(self, key: str) -> bool:
        return key in self._names

    def __str__(self) -> str:
        return str(sorted(self.values().items()))

    def __repr__(self) -> str:
        return f"HParams({self})"


refuse_missing_names(__name__)
