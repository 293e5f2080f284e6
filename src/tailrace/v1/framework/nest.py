"""Nested lists, tuples and dicts: taken apart into their leaves, and put together again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()))


def is_sequence(value: Any) -> bool:
    return _holds_parts(value.__class__)


@functools.lru_cache(256)  # Asking whether something is a Mapping is slow, and each run may do it.
def _holds_parts(kind: type) -> bool:
    return issubclass(kind, (list, tuple, Mapping, *_VIEWS))


def _keys(mapping: Mapping[Any, Any]) -> list[Any]:
    """Sorted where they can be, so that equal dicts give their leaves in the same order."""
    try:
        return sorted(mapping)
    except TypeError:
        return list(mapping)


def flatten(structure: Any) -> list[Any]:
    if not is_sequence(structure):
        return [structure]
    is_mapping = structure.__class__ is not list and isinstance(structure, Mapping)
    leaves = []
    for part in map(structure.get, _keys(structure)) if is_mapping else structure:
        if _holds_parts(part.__class__):
            leaves += flatten(part)
        else:
            leaves.append(part)
    return leaves


def pack_sequence_as(structure: Any, flat_sequence: Iterable[Any]) -> Any:
    leaves, wanted = list(flat_sequence), len(flatten(structure))
    if len(leaves) != wanted:
        raise ValueError(f"the structure has {wanted} leaves, but {len(leaves)} were given")
    return _pack(structure, iter(leaves))


def _pack(structure: Any, leaves: Iterator[Any]) -> Any:
    kind = structure.__class__
    if not _holds_parts(kind):
        return next(leaves)
    if kind is list or kind is tuple:
        return kind([_pack(part, leaves) for part in structure])
    if isinstance(structure, Mapping):
        packed = {key: _pack(structure[key], leaves) for key in _keys(structure)}
        factory = [structure.default_factory] if hasattr(structure, "default_factory") else []
        return kind(*factory, {key: packed[key] for key in structure})
    parts = [_pack(part, leaves) for part in structure]
    if kind in _VIEWS:
        return parts
    return kind(*parts) if hasattr(structure, "_fields") else kind(parts)


def map_structure(func: Callable[..., Any], *structure: Any) -> Any:
    columns = zip(*map(flatten, structure), strict=True)
    return pack_sequence_as(structure[0], [func(*leaves) for leaves in columns])


def _outline(structure: Any, check_types: bool) -> Any:
    if not is_sequence(structure):
        return "."
    if isinstance(structure, Mapping):
        return {key: _outline(structure[key], check_types) for key in structure}
    parts = [_outline(part, check_types) for part in structure]
    return tuple(parts) if check_types and isinstance(structure, tuple) else parts


def assert_same_structure(nest1: Any, nest2: Any, check_types: bool = True) -> None:
    """With `check_types`, a list is not the same as a tuple."""
    first, second = _outline(nest1, check_types), _outline(nest2, check_types)
    if first != second:
        raise ValueError(f"the two structures differ: {first} and {second}".replace("'.'", "."))
